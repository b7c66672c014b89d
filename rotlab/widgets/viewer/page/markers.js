// Hits on the map: outlines where they are large enough to read, dots where they are not.

import { handles, pointOn } from "./shapes.js";

// These lie on the image, so they do not follow the theme.
const COLOURS = { unreviewed: "#ffd23f", accepted: "#3ee68b", rejected: "#ff5d6c", added: "#4cc9ff" };
const SHADOW = "rgba(0, 0, 0, 0.35)";
const MOST_OUTLINES = 500;
const MOST_ROUND_DOTS = 1000;
// Past this many, outlines are hairlines, which cost a fraction of wide strokes to fill.
const MOST_BOLD_OUTLINES = 100;
const SMALLEST_OUTLINE = 9;

export function traceOutline(context, camera, hit) {
  const [ahead, aside] = [hit.height / 2, hit.width / 2];
  const screen = (forward, right) => {
    const { row, col } = pointOn(hit, forward, right);
    return [camera.x(col), camera.y(row)];
  };
  context.moveTo(...screen(hit.isRound ? 0 : ahead, aside));
  if (hit.isRound) {
    const turn = (-hit.angle * Math.PI) / 180;
    context.ellipse(...screen(0, 0), aside * camera.zoom, ahead * camera.zoom, turn, 0, 2 * Math.PI);
  } else {
    for (const corner of [[ahead, -aside], [-ahead, -aside], [-ahead, aside]]) context.lineTo(...screen(...corner));
    context.closePath();
  }
  if (!hit.hasFront) return;
  const tip = Math.min(6 / camera.zoom, 0.4 * aside);
  context.moveTo(...screen(ahead, tip));
  context.lineTo(...screen(ahead + tip, 0));
  context.lineTo(...screen(ahead, -tip));
}

export function strokeOverShadow(context, colour, width) {
  for (const [strokeStyle, lineWidth] of [[SHADOW, width + 2], [colour, width]]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  }
}

export function dot(context, x, y, radius, colour) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: colour, strokeStyle: SHADOW, lineWidth: 1.5 }).stroke();
  context.fill();
}

export class Markers {
  constructor(camera, review) {
    Object.assign(this, { camera, review, layer: document.createElement("canvas"), pixels: null });
  }

  /** With one class, colour tells the verdict. With several it tells the class, and a dot tells a verdict. */
  colourOf(hit) {
    return hit.status === "rejected" || !this.review.hasClasses ? COLOURS[hit.status] : this.review.colourOf(hit.label);
  }

  draw(context, hits) {
    const { camera } = this;
    const [first, last] = [camera.at(0, 0), camera.at(camera.width, camera.height)];
    const inView = hits.filter(({ row, col, height, width }) => {
      const reach = (height + width) / 2;
      return row > first.row - reach && row < last.row + reach && col > first.col - reach && col < last.col + reach;
    });
    if (inView.length > MOST_ROUND_DOTS) return this.drawSpecks(context, inView);
    for (const hit of inView) {
      const [size, colour] = [Math.max(hit.height, hit.width) * camera.zoom, this.colourOf(hit)];
      if (size < SMALLEST_OUTLINE || inView.length > MOST_OUTLINES) {
        dot(context, camera.x(hit.col), camera.y(hit.row), 2.5, colour);
        continue;
      }
      context.beginPath();
      traceOutline(context, camera, hit);
      context.setLineDash(hit.status === "rejected" ? [4, 5] : []);
      if (inView.length <= MOST_BOLD_OUTLINES) strokeOverShadow(context, colour, size < 18 ? 1.5 : 2);
      else Object.assign(context, { strokeStyle: colour, lineWidth: 1 / devicePixelRatio }).stroke();
      context.setLineDash([]);
      const isConfirmed = hit.status === "accepted" || hit.status === "added";
      if (isConfirmed && this.review.hasClasses) dot(context, camera.x(hit.col), camera.y(hit.row), 2.5, colour);
    }
  }

  /** Writing pixels costs a small part of what a path for each of many thousands would. */
  drawSpecks(context, hits) {
    const { camera, layer } = this;
    const { width, height } = camera;
    if (this.pixels?.width !== width || this.pixels.height !== height) {
      this.pixels = new ImageData(width, height);
      Object.assign(layer, { width, height });
    }
    const words = new Uint32Array(this.pixels.data.buffer).fill(0);
    const bytesOf = (colour) => [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
    const wordOf = (colour) => new Uint32Array(Uint8Array.of(...bytesOf(colour), 255).buffer)[0];
    const inks = new Map([...Object.values(COLOURS), ...this.review.colours].map((colour) => [colour, wordOf(colour)]));
    const side = hits.length > 20 * MOST_ROUND_DOTS ? 1 : 2;
    for (const hit of hits) {
      const x = Math.floor(camera.x(hit.col));
      const y = Math.floor(camera.y(hit.row));
      if (x < 0 || y < 0 || x > width - side || y > height - side) continue;
      const ink = inks.get(this.colourOf(hit));
      for (let i = 0; i < side; i++) for (let j = 0; j < side; j++) words[(y + i) * width + x + j] = ink;
    }
    layer.getContext("2d").putImageData(this.pixels, 0, 0);
    context.drawImage(layer, 0, 0);
  }

  /** The selected hit, or a shape that is being drawn. An added object has handles if it is alone. */
  drawActive(context, hit, isAlone) {
    const { camera } = this;
    const colour = this.colourOf(hit);
    const screen = ({ row, col }) => [camera.x(col), camera.y(row)];
    const grips = hit.status === "added" && isAlone ? handles(hit, camera.zoom) : [];
    context.beginPath();
    traceOutline(context, camera, { ...hit, hasFront: hit.hasFront && !grips.length });
    if (grips.length) {
      context.moveTo(...screen(pointOn(hit, hit.height / 2, 0)));
      context.lineTo(...screen(grips[0]));
    }
    context.setLineDash(this.review.isMiss(hit) ? [7, 6] : []);
    strokeOverShadow(context, isAlone ? colour : "#fff", grips.length ? 2 : 3.5);
    context.setLineDash([]);
    for (const grip of grips.slice(1)) dot(context, ...screen(grip), 4, "#fff");
    if (!grips.length) return;
    dot(context, ...screen(grips[0]), 8, hit.hasFront ? colour : "#fff");
    const arrow = { ...grips[0], angle: hit.angle };
    context.beginPath();
    for (const [forward, right] of [[5, 0], [-3.5, 4], [-1.5, 0], [-3.5, -4]]) {
      context.lineTo(...screen(pointOn(arrow, forward / camera.zoom, right / camera.zoom)));
    }
    Object.assign(context, { fillStyle: "#0b2433" }).fill();
  }
}
