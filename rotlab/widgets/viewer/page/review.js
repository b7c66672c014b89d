// The page's copy of the review. Changes show at once, and the kernel's answer then confirms them.

import { typed } from "../../dom.js";
import { hitAt, hitsIn, placeOf, poseOf, STATUSES } from "./hits.js";
import { doubtfulFirst } from "./order.js";
import { distance } from "./shapes.js";

const BLANK = { classes: [], modes: {}, options: {}, area: [], complete: [], lowest: 0 };

export class Review {
  /** `all` hits rise in score. Those on the map are `shown`, and those in the gallery are its `queue`. */
  constructor({ kernel, colours, onChange, onFocus }) {
    Object.assign(this, { kernel, colours, onChange, onFocus, state: BLANK, threshold: 0, order: "doubtful" });
    Object.assign(this, { candidates: [], all: [], shown: [], queue: [], counts: {}, classCounts: new Map() });
    // New marks go to the class with this `label`. A selection that `isDrawn` was not picked by the user.
    Object.assign(this, { label: 0, selection: [], isDrawn: false, hasNewCandidates: false });
    // Hits keep their place in the gallery after a verdict, until a search reorders it anyway.
    this.justJudged = new Set();
  }

  get selected() {
    return this.selection.length === 1 ? this.selection[0] : null;
  }

  get hasClasses() {
    return this.state.classes.length > 1;
  }

  get count() {
    return this.shown.length - this.counts.rejected;
  }

  colourOf(label) {
    return this.colours[Math.max(this.state.classes.findIndex((one) => one.label === label), 0) % this.colours.length];
  }

  nameOf(label) {
    return this.state.classes.find((one) => one.label === label)?.name ?? "";
  }

  isMiss(hit) {
    return hit.status === "unreviewed" && hit.score < this.threshold;
  }

  receive(state, [markBytes, hiddenBytes, candidateBytes]) {
    if (candidateBytes) {
      this.candidates = hitsIn(candidateBytes, () => "unreviewed");
      this.hasNewCandidates = true;
      this.justJudged.clear();
    }
    // An answer to an earlier change would take back the later ones for a moment.
    if (!this.kernel.acknowledge(state.answered)) return;
    const marks = hitsIn(markBytes, (number) => STATUSES[state.statuses[number]]);
    const hidden = new Set(typed(Int32Array, hiddenBytes));
    for (const number of state.examples) marks[number].isExample = true;
    this.all = this.candidates.filter((_, number) => !hidden.has(number)).concat(marks);
    this.all.sort((a, b) => a.score - b.score || a.row - b.row || a.col - b.col);
    const reply = state.view === this.kernel.view ? state : {};
    Object.assign(this, { state, threshold: state.threshold, label: reply.label ?? this.label });
    if (!this.nameOf(this.label)) this.label = state.classes[0].label;
    this.reselect(reply.focus ?? reply.select);
    this.refresh();
    if (reply.focus && this.selected) this.onFocus(this.selected);
  }

  /** Find the selected hits among the new ones, or else the hit at a pose that the kernel points out. */
  reselect(pose) {
    const byPlace = new Map(this.selection.length > 1 ? this.all.map((hit) => [placeOf(hit), hit]) : []);
    // A hit that a round of teaching has dropped stays selected, since the user may be about to judge it.
    const keeps = (hit) => !pose && hit.status === "unreviewed" && (this.hasNewCandidates || hit.isDropped) && this.state.change;
    const again = (hit) => byPlace.get(placeOf(hit)) ?? this.successorOf(hit) ?? (keeps(hit) ? { ...hit, isDropped: true } : []);
    this.selection = [...new Set((pose ? [hitAt(pose)] : this.selection).flatMap(again))];
    this.hasNewCandidates = false;
  }

  successorOf(old) {
    let [best, within] = [null, 0.35 * Math.min(old.height, old.width)];
    for (const hit of this.all) {
      if (Math.abs(hit.row - old.row) > within || distance(hit, old) > within) continue;
      [best, within] = [hit, distance(hit, old)];
    }
    return best;
  }

  refresh() {
    const { all, threshold, order } = this;
    this.shown = all.filter((hit) => hit.status !== "unreviewed" || hit.score >= threshold);
    const counts = (this.counts = { unreviewed: this.shown.length, accepted: 0, rejected: 0, added: 0 });
    const byLabel = [];
    for (const { status, label } of this.shown) {
      if (status !== "rejected") byLabel[label] = (byLabel[label] ?? 0) + 1;
      if (status === "unreviewed") continue;
      counts[status] += 1;
      counts.unreviewed -= 1;
    }
    this.classCounts = new Map(this.state.classes.map(({ label }) => [label, byLabel[label] ?? 0]));
    if (order === "doubtful") this.queue = doubtfulFirst(all, threshold, (hit) => !this.justJudged.has(placeOf(hit)));
    else this.queue = order === "weakest" ? this.shown : this.shown.toReversed();
    this.onChange();
  }

  setThreshold(value) {
    if (this.kernel.edit({ kind: "threshold", value })) this.threshold = value;
    this.selection = this.selection.filter((hit) => !this.isMiss(hit));
    this.refresh();
  }

  select(hits) {
    Object.assign(this, { selection: [...new Set(hits)], isDrawn: false });
    this.onChange();
  }

  choose(label) {
    this.label = label;
    this.onChange();
  }

  toggle(hit) {
    const { selection } = this;
    if (hit) this.select(selection.includes(hit) ? selection.filter((other) => other !== hit) : [...selection, hit]);
  }

  goTo(hit) {
    if (!hit) return;
    this.select([hit]);
    this.onFocus(hit);
  }

  /** Move the selection through the gallery's order. */
  step(count) {
    const number = this.selection.length ? this.queue.indexOf(this.selection.at(-1)) + count : 0;
    this.goTo(this.queue[Math.min(Math.max(number, 0), this.queue.length - 1)]);
  }

  goToUnreviewed() {
    const isWaiting = (hit) => hit.status === "unreviewed";
    const later = this.queue.slice(this.queue.indexOf(this.selection.at(-1)) + 1);
    this.goTo(later.find(isWaiting) ?? this.queue.find(isWaiting));
  }

  /** An added object has no verdict to give or clear. Rejecting it removes it. */
  judge(hits, status) {
    const changed = status === "rejected" ? hits : hits.filter((hit) => hit.status !== "added");
    const judged = (hit) => (hit.status === "added" ? null : { status });
    this.change({ kind: "judge", status }, changed, judged);
  }

  classify(hits, label) {
    this.change({ kind: "classify", label }, hits, (hit) => ({ label, status: hit.status === "added" ? "added" : "accepted" }));
  }

  /** Send a request about some hits, and give each the fields that it will then have, or remove it. */
  change(request, hits, fieldsOf) {
    if (!hits.length || !this.kernel.edit({ ...request, poses: hits.map(poseOf) })) return;
    const successors = new Map(hits.map((hit) => [placeOf(hit), fieldsOf(hit) ? { ...hit, ...fieldsOf(hit) } : []]));
    const rows = new Set(hits.map((hit) => hit.row)); // far quicker to look up than a place
    const updated = (hit) => (rows.has(hit.row) && successors.get(placeOf(hit))) || hit;
    for (const place of successors.keys()) this.justJudged.add(place);
    Object.assign(this, { all: this.all.flatMap(updated), selection: this.selection.flatMap(updated) });
    this.refresh();
  }

  /** Add a drawn shape, or put it in the place of the added object that it was made from. */
  mark(shape, replacing = null) {
    const hit = hitAt(poseOf({ label: this.label, ...shape, score: 1 }), 0, "added");
    if (!this.kernel.edit({ kind: "mark", pose: poseOf(hit), replacing: replacing && poseOf(replacing) })) return;
    hit.isExample = replacing?.isExample ?? !this.all.some((other) => other.isExample && other.label === hit.label);
    this.all = [...this.all.filter((other) => !replacing || placeOf(other) !== placeOf(replacing)), hit];
    Object.assign(this, { selection: [hit], isDrawn: true });
    this.refresh();
  }

  /** Only the kernel can measure the object, and tell whether it is counted already. */
  addAt(stamp) {
    this.isDrawn = this.kernel.edit({ kind: "addAt", pose: poseOf({ ...stamp, score: 1 }) });
  }
}
