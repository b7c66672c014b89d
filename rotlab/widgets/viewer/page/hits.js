// Hits as the kernel sends them: rows of numbers, in the order of `Outline` in outlines.py.

import { typed } from "../../dom.js";

export const STATUSES = ["unreviewed", "accepted", "rejected", "added"];
const POSE_LENGTH = 9;
const SCORE = 5;

export function poseOf(hit) {
  return [hit.row, hit.col, hit.height, hit.width, hit.angle, hit.score, hit.isRound, hit.hasFront, hit.label];
}

/** Every hit is made here, so that loops over many thousands meet one shape of object. */
export function hitAt(numbers, start = 0, status = "unreviewed") {
  return {
    row: numbers[start],
    col: numbers[start + 1],
    height: numbers[start + 2],
    width: numbers[start + 3],
    angle: numbers[start + 4],
    score: numbers[start + 5],
    isRound: numbers[start + 6],
    hasFront: numbers[start + 7],
    label: numbers[start + 8],
    status,
    isExample: false,
  };
}

/** Hits are made in order of score, the order of every later loop, so that those read memory in sequence. */
export function hitsIn(bytes, statusOf) {
  const numbers = typed(Float64Array, bytes);
  const hits = new Array(numbers.length / POSE_LENGTH).fill(null);
  const order = [...hits.keys()].sort((a, b) => numbers[a * POSE_LENGTH + SCORE] - numbers[b * POSE_LENGTH + SCORE]);
  for (const number of order) hits[number] = hitAt(numbers, number * POSE_LENGTH, statusOf(number));
  return hits;
}

export const placeOf = (hit) => `${hit.row},${hit.col}`;
