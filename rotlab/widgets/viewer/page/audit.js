// The audit: a walk through random quadrats, in each of which the user corrects the dots.

import { element, oncePerFrame, rebuild } from "../../dom.js";
import { button, field, formatted, note, numberInput } from "./forms.js";
import { distance, ringsHold } from "./shapes.js";

const DOT_PIXELS = 10;

export function intervalText({ estimate, low, high }) {
  return `${formatted(estimate)} (${formatted(Math.floor(low))} to ${formatted(Math.ceil(high))})`;
}

export class Audit {
  /** `number` is that of the quadrat in hand, or -1 while the panel shows the start or the result. */
  constructor({ review, kernel, onChange, onFrame, onReport }) {
    Object.assign(this, { review, kernel, onChange, onFrame, onReport, isOpen: false, number: -1, seed: null });
    this.node = element("div", { class: "rotlab-audit" });
    this.repaint = oncePerFrame(() => this.paint());
  }

  get quadrats() {
    return this.review.state.audit?.quadrats ?? [];
  }

  get quadrat() {
    return this.quadrats[this.number];
  }

  open(isOpen) {
    this.isOpen = isOpen;
    this.review.select([]);
    if (isOpen) this.showUnchecked();
  }

  /** Follow the kernel's review, in which quadrats may have been drawn, or a check undone. */
  follow() {
    const seed = this.review.state.audit?.seed ?? null;
    const isNew = seed !== this.seed;
    this.seed = seed;
    if (this.isOpen && (isNew || (!this.quadrat && this.quadrats.some((one) => !one.isChecked)))) this.showUnchecked();
  }

  show(number) {
    if (!this.quadrats[number]) return;
    this.number = number;
    this.onFrame(this.quadrat.rings.flat());
    this.onChange();
  }

  showUnchecked() {
    const waiting = [...this.quadrats.keys()].filter((number) => !this.quadrats[number].isChecked);
    const next = waiting.find((number) => number > this.number) ?? waiting[0];
    if (next !== undefined) return this.show(this.quadrat?.isChecked === false ? this.number : next);
    this.number = -1;
    if (this.quadrats.length) this.onFrame(null);
    this.onChange();
  }

  /** Remove the dot under a point, or put one there. */
  toggle({ row, col }, zoom) {
    if (!this.quadrat) return;
    const { objects, rings } = this.quadrat;
    const gap = (one) => distance({ row: one[0], col: one[1] }, { row, col }) * zoom;
    const [nearest] = objects.filter((one) => gap(one) < DOT_PIXELS).sort((a, b) => gap(a) - gap(b));
    if (nearest) this.record({ objects: objects.filter((one) => one !== nearest) });
    else if (ringsHold(rings, { row, col })) this.record({ objects: [...objects, [row, col, this.review.label]] });
  }

  confirm() {
    if (this.quadrat && this.record({ isChecked: true })) this.showUnchecked();
  }

  record(changes) {
    const { objects, isChecked } = { ...this.quadrat, ...changes };
    const isSent = this.kernel.edit({ kind: "quadrat", quadrat: this.number, objects, isChecked });
    if (isSent) Object.assign(this.quadrat, changes);
    return isSent;
  }

  paint() {
    const { quadrat, quadrats, review, number } = this;
    const { audit, classes } = review.state;
    const checked = quadrats.map((one) => one.isChecked);
    rebuild(this.node, [number, quadrat?.objects, checked, audit?.result, audit?.problem, audit?.isOutdated, classes], () => {
      if (quadrat) return this.checking();
      return quadrats.length ? this.result(audit.result) : this.start(audit?.isOutdated);
    });
    const dots = JSON.stringify(quadrat?.objects ?? []);
    Object.assign(this.node.dataset, { number, dots, ring: JSON.stringify(quadrat?.rings[0] ?? []) });
  }

  start(isOutdated) {
    const count = numberInput("Quadrats", 20, { min: 2, max: 10000, step: 1, required: "" });
    const draw = () => count.reportValidity() && this.kernel.edit({ kind: "audit", count: count.valueAsNumber });
    return [
      ...(isOutdated ? [note("The search area or the classes have changed since the last audit, so it no longer holds.")] : []),
      note("Check some small random squares in full, and the count gains a 95% interval. Finish the review first."),
      field("Quadrats", count),
      element("footer", {}, button("Start the audit", draw, { class: "rotlab-button rotlab-primary" })),
    ];
  }

  steps() {
    const step = ({ isChecked }, number) => {
      const state = { "data-checked": isChecked, "aria-current": number === this.number };
      return element("button", { title: `Quadrat ${number + 1}`, tabindex: -1, onclick: () => this.show(number), ...state });
    };
    return element("div", { class: "rotlab-steps" }, ...this.quadrats.map(step));
  }

  checking() {
    const { quadrat, review, number } = this;
    const tally = ({ label, name }) => `${name}: ${quadrat.objects.filter((one) => one[2] === label).length}`;
    const back = button("Back", () => this.show(number - 1));
    back.disabled = !number;
    return [
      element("h3", {}, `Quadrat ${number + 1} of ${this.quadrats.length}`),
      this.steps(),
      element("p", {}, review.state.classes.map(tally).join(" · ")),
      note("Every object whose centre is inside needs one dot.", review.hasClasses ? " New dots take the chosen class." : ""),
      element("footer", {}, back, button("Checked (Enter)", () => this.confirm(), { class: "rotlab-button rotlab-primary" })),
    ];
  }

  result(result) {
    const { hasClasses, state } = this.review;
    if (!result) return [note(state.audit.problem ?? "Working out the interval…"), this.steps()];
    const rows = [...(hasClasses ? result.classes : []), { ...result.total, class: hasClasses ? "All" : "Objects" }];
    const line = (row) =>
      element("p", { class: "rotlab-estimate" }, element("span", {}, row.class), element("strong", {}, intervalText(row)));
    const caveat = "The hits have changed since the draw, so this goes by the quadrats alone. A new audit is narrower.";
    const again = button("New audit", () => this.kernel.edit({ kind: "audit", count: this.quadrats.length }));
    return [
      element("h3", {}, "Estimate and 95% interval"),
      ...rows.map(line),
      this.steps(),
      ...(result.hasSameHits ? [] : [note(caveat)]),
      element("footer", {}, again, button("Write the report", this.onReport, { class: "rotlab-button rotlab-primary" })),
    ];
  }
}
