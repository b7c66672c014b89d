// The page's copy of the review. Changes show at once, and the kernel's answer then confirms them.

import { typed } from "../../dom.js";
import { distance } from "./shapes.js";

const STATUSES = ["unreviewed", "accepted", "rejected", "added"];
const POSE_LENGTH = 8;
const SCORE = 5;

export function poseOf(hit) {
  return [hit.row, hit.col, hit.height, hit.width, hit.angle, hit.score, hit.isRound, hit.hasFront];
}

/** Every hit is made here, so that loops over many thousands meet one shape of object. */
function hitAt(numbers, start, status) {
  return {
    row: numbers[start],
    col: numbers[start + 1],
    height: numbers[start + 2],
    width: numbers[start + 3],
    angle: numbers[start + 4],
    score: numbers[start + 5],
    isRound: numbers[start + 6],
    hasFront: numbers[start + 7],
    status,
    isExample: false,
  };
}

/** Hits are made in order of score, the order of every later loop, so that those read memory in sequence. */
function hitsIn(bytes, statusOf) {
  const numbers = typed(Float64Array, bytes);
  const hits = new Array(numbers.length / POSE_LENGTH).fill(null);
  const order = [...hits.keys()].sort((a, b) => numbers[a * POSE_LENGTH + SCORE] - numbers[b * POSE_LENGTH + SCORE]);
  for (const number of order) hits[number] = hitAt(numbers, number * POSE_LENGTH, statusOf(number));
  return hits;
}

export class Review {
  constructor(send, onChange, onFocus) {
    Object.assign(this, { send, onChange, onFocus, candidates: [], all: [], shown: [], counts: {} });
    Object.assign(this, { threshold: 0, selected: null, example: null, isWeakestFirst: true });
  }

  receive({ statuses, example, focus }, [markBytes, coveredBytes, candidateBytes]) {
    if (candidateBytes) this.candidates = hitsIn(candidateBytes, () => "unreviewed");
    const marks = hitsIn(markBytes, (number) => STATUSES[statuses[number]]);
    const covered = new Set(typed(Int32Array, coveredBytes));
    this.example = marks[example] ?? null;
    if (this.example) this.example.isExample = true;
    this.all = this.candidates.filter((_, number) => !covered.has(number)).concat(marks);
    this.all.sort((a, b) => a.score - b.score || a.row - b.row || a.col - b.col);
    const place = focus ? hitAt(focus, 0) : this.selected;
    this.selected = place && this.nearest(place, 0.35 * Math.min(place.height, place.width), this.all);
    this.refresh();
    if (focus && this.selected) this.onFocus(this.selected);
  }

  refresh() {
    const counts = Object.fromEntries(STATUSES.map((status) => [status, 0]));
    const { threshold } = this;
    this.shown = this.all.filter((hit) => {
      if (hit.status === "unreviewed") return hit.score >= threshold;
      counts[hit.status] += 1;
      return true;
    });
    counts.unreviewed = this.shown.length - counts.accepted - counts.rejected - counts.added;
    if (!this.isWeakestFirst) this.shown.reverse();
    if (this.selected && !this.shown.includes(this.selected)) this.selected = null;
    this.counts = counts;
    this.onChange();
  }

  nearest(point, within, hits = this.shown) {
    let best = null;
    for (const hit of hits) {
      if (Math.abs(hit.row - point.row) > within || distance(hit, point) > within) continue;
      [best, within] = [hit, distance(hit, point)];
    }
    return best;
  }

  select(hit) {
    this.selected = hit;
    this.onChange();
  }

  goTo(hit) {
    if (!hit) return;
    this.select(hit);
    this.onFocus(hit);
  }

  /** Move the selection through the gallery's order. */
  step(count) {
    const number = this.selected ? this.shown.indexOf(this.selected) + count : 0;
    this.goTo(this.shown[Math.min(Math.max(number, 0), this.shown.length - 1)]);
  }

  goToUnreviewed() {
    const isWaiting = (hit) => hit.status === "unreviewed";
    const later = this.shown.slice(this.shown.indexOf(this.selected) + 1);
    this.goTo(later.find(isWaiting) ?? this.shown.find(isWaiting));
  }

  judge(hit, status) {
    this.send({ kind: "judge", pose: poseOf(hit), status });
    if (hit.status !== "added") this.replace(hit, hitAt(poseOf(hit), 0, status));
    else if (status !== "accepted") this.replace(hit, null);
  }

  /** Add a drawn shape, or put it in the place of the added object that it was made from. */
  add(shape, { canBeExample = false, replacing = null }) {
    const hit = hitAt(poseOf({ ...shape, score: 1 }), 0, "added");
    hit.isExample = replacing ? replacing.isExample : canBeExample && !this.example;
    this.send({ kind: "add", pose: poseOf(hit), canBeExample, replacing: replacing && poseOf(replacing) });
    this.selected = hit;
    this.replace(replacing, hit);
  }

  replace(old, hit) {
    const number = this.all.findIndex((other) => old && other.row === old.row && other.col === old.col);
    if (number >= 0 && this.selected === this.all[number]) this.selected = hit;
    this.all = this.all.toSpliced(number < 0 ? this.all.length : number, 1, ...(hit ? [hit] : []));
    this.refresh();
  }
}
