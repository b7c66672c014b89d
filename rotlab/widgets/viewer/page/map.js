// The map: the image, the hits, and what floats over them.

import { element, freshContext, oncePerFrame } from "../../dom.js";
import { Camera } from "./camera.js";
import { Gestures } from "./gestures.js";
import { drawChange, drawGround, drawQuadrats } from "./ground.js";
import { iconButton } from "./icons.js";
import { keyCard } from "./keys.js";
import { Markers } from "./markers.js";
import { Tiles } from "./tiles.js";
import { Verdict } from "./verdict.js";

const POSITION_MS = 80;
const MOST_HIGHLIGHTS = 1000;
const HINTS = {
  box: "Drag from the object’s tail to its nose",
  width: "Move sideways, then click to set the width",
  circle: "Drag outwards from the object’s centre",
  add: "Click a missed object, or drag from its centre to its front",
  area: "Drag a rectangle to search in, or click a polygon’s corners",
  patch: "Outline ground on which every object is counted, and nothing else",
  audit: "Click to put a dot on the centre of each object, or to remove one",
  first: "Zoom in on one object, then mark it with Box or Circle",
  front: "Drag the arrow to the object’s front to get headings",
};

/** A round length of at most `pixels` on screen: its label and its true width. */
function scaleBar(resolution, zoom, pixels) {
  const perPixel = (resolution ?? 1) / zoom;
  const decade = 10 ** Math.floor(Math.log10(pixels * perPixel));
  const length = decade * [5, 2, 1].find((step) => step * decade <= pixels * perPixel);
  const units = resolution ? [["km", 1000], ["m", 1], ["cm", 0.01], ["mm", 0.001]] : [["px", 1]];
  const [unit, size] = units.find(([, size]) => length >= size) ?? units.at(-1);
  return [`${(length / size).toLocaleString("en")} ${unit}`, length / perPixel];
}

export class MapView {
  constructor({ scene, review, audit, send, onChange }) {
    Object.assign(this, { scene, review, audit, send, showsMarkers: true, pointer: null, positionTimer: 0 });
    const repaint = (this.repaint = oncePerFrame(() => this.paint()));
    const camera = (this.camera = new Camera(scene.shape, repaint));
    const canvas = (this.canvas = element("canvas", { onpointermove: (event) => this.locate(event) }));
    this.tiles = new Tiles(scene, camera, send, repaint);
    this.markers = new Markers(camera, review);
    this.gestures = new Gestures({ canvas, camera, review, audit, onChange });
    const floating = (name, ...children) => element("div", { class: `rotlab-${name} rotlab-floating` }, ...children);
    this.hint = floating("hint");
    this.position = floating("position");
    this.scale = element("div", { class: "rotlab-scale" });
    this.verdict = new Verdict(review);
    this.card = keyCard();
    const buttons = floating(
      "zoom",
      iconButton("closer", "Zoom in (+)", () => camera.step({ factor: 2 })),
      iconButton("further", "Zoom out (−)", () => camera.step({ factor: 0.5 })),
      iconButton("whole", "Show the whole image (0)", () => camera.fly(camera.whole)),
      iconButton("keys", "Keyboard shortcuts (?)", () => this.toggleCard()),
    );
    const properties = { class: "rotlab-map", tabindex: 0, role: "application", "aria-label": "Map. Press ? for keys." };
    this.node = element("div", properties, canvas, this.verdict.node, this.hint, this.scale, this.position, buttons, this.card);
    canvas.addEventListener("pointerdown", () => this.node.focus({ preventScroll: true }));
  }

  toggleMarkers() {
    this.showsMarkers = !this.showsMarkers;
    this.repaint();
  }

  toggleCard() {
    this.card.hidden = !this.card.hidden;
  }

  /** Bring a hit to the middle, at a size at which it can be judged. */
  focusOn(hit) {
    const size = Math.max(hit.height, hit.width);
    const { zoom } = this.camera.destination ?? this.camera;
    const isReadable = size * zoom > 60 && size * zoom < 0.6 * this.camera.height;
    const closer = isReadable ? zoom : 110 / size;
    // Near the image's edge the hit goes off centre, so that ground fills the map.
    const inside = (centre, side, pixels) => {
      const half = Math.min(pixels / 2 / closer, side / 2);
      const slack = Math.max(1.2 * size - Math.min(centre, side - centre), 0);
      return Math.min(Math.max(centre, half - slack), side - half + slack);
    };
    const { rows, cols, width, height } = this.camera;
    this.camera.fly({ row: inside(hit.row, rows, height), col: inside(hit.col, cols, width), zoom: closer });
  }

  /** Fill most of the map with some [row, col] points. */
  frame(points) {
    const [rows, cols] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const [top, left, bottom, right] = [Math.min(...rows), Math.min(...cols), Math.max(...rows), Math.max(...cols)];
    const zoom = 0.66 * Math.min(this.camera.height / (bottom - top), this.camera.width / (right - left));
    this.camera.fly({ row: (top + bottom) / 2, col: (left + right) / 2, zoom });
  }

  /** Only the kernel knows the map's projection. */
  locate({ offsetX, offsetY }) {
    this.pointer = [offsetX, offsetY];
    this.positionTimer ||= setTimeout(() => {
      const { row, col } = this.camera.at(...this.pointer);
      if (!this.gestures.gesture) this.send({ kind: "position", at: [row, col] });
      this.positionTimer = 0;
    }, POSITION_MS);
  }

  paint() {
    const { camera, canvas, review } = this;
    if (!canvas.clientWidth || !canvas.clientHeight) return;
    const isFirst = !camera.width;
    Object.assign(camera, { width: canvas.clientWidth, height: canvas.clientHeight });
    if (isFirst) camera.jump(this.scene.opensWhole ? camera.whole : { zoom: 0.5 });
    const context = freshContext(canvas);
    this.tiles.draw(context);
    if (this.audit.isOpen) drawQuadrats(context, camera, this.audit, this.showsMarkers);
    else this.drawReview(context);
    const [label, width] = scaleBar(this.scene.resolution, camera.zoom, 110);
    this.scale.textContent = label;
    this.scale.style.width = `${width}px`;
    this.hint.textContent = this.hintText();
    // The card would lie in the way of a tool, and take a click that was meant for the ground under it.
    const isDrawing = this.gestures.draft || this.gestures.tool !== "pan";
    this.verdict.place(isDrawing || this.audit.isOpen ? [] : review.selection, camera, this.scene);
    const { row, col, zoom } = camera;
    const isSettled = this.tiles.share === 1 && !camera.destination;
    Object.assign(this.node.dataset, { row, col, zoom, settled: isSettled, drawn: review.shown.length, tool: this.gestures.tool });
  }

  drawReview(context) {
    const { camera, review, markers } = this;
    const { draft, ring } = this.gestures;
    drawGround(context, camera, review.state, ring);
    if (this.showsMarkers) {
      markers.draw(context, review.shown);
      drawChange(context, camera, review.state.change);
      const isAlone = review.selection.length === 1;
      if (!draft) for (const hit of review.selection.slice(0, MOST_HIGHLIGHTS)) markers.drawActive(context, hit, isAlone);
    }
    if (draft) markers.drawActive(context, draft, true);
  }

  hintText() {
    const { review, tiles } = this;
    if (this.gestures.isAwaitingWidth) return HINTS.width;
    if (this.audit.isOpen) return this.audit.quadrat ? HINTS.audit : "";
    if (this.gestures.tool !== "pan") return HINTS[this.gestures.tool];
    if (tiles.share < 1 && this.camera.zoom < 0.1) return `Reading the image: ${Math.floor(100 * tiles.share)}%`;
    if (review.selected?.isExample && !review.selected.hasFront) return HINTS.front;
    if (review.hasClasses && !review.all.some((hit) => hit.label === review.label)) {
      return `Mark one of “${review.nameOf(review.label)}” with Box or Circle`;
    }
    return review.all.length ? "" : HINTS.first;
  }

  close() {
    clearTimeout(this.positionTimer);
    this.tiles.close();
  }
}
