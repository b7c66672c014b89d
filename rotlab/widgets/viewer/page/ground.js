// What the map shows besides hits: search areas, complete patches, quadrats, and what a round changed.

import { hitAt } from "./hits.js";
import { dot, strokeOverShadow, traceOutline } from "./markers.js";

const VEIL = "rgba(10, 12, 16, 0.5)";
const COMPLETE = "#3ee68b";
const CHANGE_PIXELS = 5;

function traceRings(context, camera, rings) {
  for (const [first, ...others] of rings) {
    context.moveTo(camera.x(first[1]), camera.y(first[0]));
    for (const [row, col] of others) context.lineTo(camera.x(col), camera.y(row));
    context.closePath();
  }
}

function strokeRings(context, camera, rings, colour, dashes = []) {
  context.beginPath();
  traceRings(context, camera, rings);
  context.setLineDash(dashes);
  strokeOverShadow(context, colour, 1.5);
  context.setLineDash([]);
}

function veilAllBut(context, camera, rings) {
  context.beginPath();
  context.rect(0, 0, camera.width, camera.height);
  traceRings(context, camera, rings);
  Object.assign(context, { fillStyle: VEIL }).fill("evenodd");
  strokeRings(context, camera, rings, "#fff");
}

/** `ring` is the shape that is being drawn, if any. */
export function drawGround(context, camera, { area, complete }, ring) {
  if (area.length) veilAllBut(context, camera, area);
  strokeRings(context, camera, complete, COMPLETE, [9, 5]);
  if (ring) strokeRings(context, camera, [ring], "#fff", [5, 4]);
}

/** A plus beside each object that the last round gained, and a dotted outline with a minus for each that it lost. */
export function drawChange(context, camera, change) {
  for (const [kind, poses] of Object.entries(change?.poses ?? {})) {
    for (const hit of poses.map((pose) => hitAt(pose))) {
      const [x, y] = [camera.x(hit.col), camera.y(hit.row)];
      if (kind === "lost") {
        context.beginPath();
        traceOutline(context, camera, { ...hit, hasFront: 0 });
        context.setLineDash([2, 4]);
        strokeOverShadow(context, "#fff", 1);
        context.setLineDash([]);
      }
      context.beginPath();
      for (const [right, down] of kind === "lost" ? [[1, 0]] : [[1, 0], [0, 1]]) {
        context.moveTo(x - right * CHANGE_PIXELS, y - down * CHANGE_PIXELS);
        context.lineTo(x + right * CHANGE_PIXELS, y + down * CHANGE_PIXELS);
      }
      strokeOverShadow(context, "#fff", 2);
    }
  }
}

/** The quadrat in hand with a dot for each of its objects, or else all of the quadrats. */
export function drawQuadrats(context, camera, { quadrat, quadrats, review }, showsDots) {
  if (quadrat) veilAllBut(context, camera, quadrat.rings);
  else strokeRings(context, camera, quadrats.flatMap((one) => one.rings), "#fff");
  const objects = showsDots ? (quadrat ? [quadrat] : quadrats).flatMap((one) => one.objects) : [];
  for (const [row, col, label] of objects) {
    if (quadrat) dot(context, camera.x(col), camera.y(row), 7, "#14171c");
    dot(context, camera.x(col), camera.y(row), quadrat ? 5 : 2.5, review.colourOf(label));
  }
}
