// The count, and the histogram of scores that stands on the threshold slider.

import { element, freshContext, oncePerFrame, themed } from "../../dom.js";
import { intervalText } from "./audit.js";
import { formatted } from "./forms.js";

const BIN = 0.02;

export class Summary {
  /** `node` has the count, and `scores` the verdicts, the histogram and the slider. */
  constructor({ review }) {
    Object.assign(this, { review, counted: null, repaint: oncePerFrame(() => this.paint()) });
    [this.count, this.noun] = [element("strong", { "aria-live": "polite" }), element("span")];
    this.heading = element("header", {}, this.count, this.noun);
    this.trust = element("p", { class: "rotlab-trust" });
    this.node = element("div", { class: "rotlab-summary" }, this.heading, this.trust);
    this.legend = element("div", { class: "rotlab-legend" });
    this.threshold = element("span", { class: "rotlab-cut" });
    this.canvas = element("canvas", { role: "img", "aria-label": "Histogram of scores" });
    const slider = { type: "range", max: 1, step: 0.01, "aria-label": "Threshold", title: "The least score" };
    this.slider = element("input", { ...slider, oninput: () => review.setThreshold(this.slider.valueAsNumber) });
    this.scores = element("div", { class: "rotlab-scores" }, this.legend, this.canvas, this.slider, this.threshold);
  }

  trustText() {
    const { audit, quality } = this.review.state;
    if (audit?.result) return `Audited estimate: ${intervalText(audit.result.total)}`;
    if (typeof quality !== "number") return "";
    // The estimate is too rough to promise a perfect count.
    return `Not audited. Expected F1 ${quality > 0.9 ? "over 0.9" : `about ${quality.toFixed(1)}`}.`;
  }

  paint() {
    const { count, counts, threshold, state, kernel } = this.review;
    this.count.textContent = formatted(count);
    this.noun.textContent = count === 1 ? "object" : "objects";
    this.trust.textContent = this.trustText();
    this.threshold.textContent = `score ≥ ${threshold.toFixed(2)}`;
    Object.assign(this.slider, { min: Math.floor(100 * state.lowest + 1e-6) / 100, value: threshold, disabled: !kernel.isReachable });
    const entry = ([status, number]) => element("span", { "data-status": status }, `${formatted(number)} ${status}`);
    this.legend.replaceChildren(...Object.entries(counts).map(entry));
    this.legend.classList.toggle("rotlab-plain", this.review.hasClasses);
    if (this.canvas.clientWidth) this.paintHistogram();
    Object.assign(this.node.dataset, { count, threshold, ...counts });
  }

  paintHistogram() {
    const { canvas, review } = this;
    const context = freshContext(canvas);
    const [width, height, lowest] = [canvas.clientWidth, canvas.clientHeight, Math.min(review.state.lowest, 0.99)];
    const share = (score) => (score - lowest) / (1 - lowest);
    if (this.counted?.hits !== review.all || this.counted.lowest !== lowest) {
      const bins = new Uint32Array(Math.max(Math.round((1 - lowest) / BIN), 1));
      for (const hit of review.all) {
        if (hit.status !== "added") bins[Math.min(Math.floor(share(hit.score) * bins.length), bins.length - 1)] += 1;
      }
      this.counted = { hits: review.all, lowest, bins };
    }
    const { bins } = this.counted;
    const [tallest, pitch, cut] = [Math.max(...bins, 1), width / bins.length, share(review.threshold) * width];
    context.beginPath();
    bins.forEach((count, number) => {
      // Weak candidates outnumber objects many times over, and would flatten a linear scale.
      const bar = count && Math.max(Math.sqrt(count / tallest) * (height - 2), 2);
      context.roundRect(number * pitch + 0.5, height - bar, pitch - 1, bar, [2, 2, 0, 0]);
    });
    context.save();
    context.clip();
    Object.assign(context, { fillStyle: themed(canvas, "line") }).fillRect(0, 0, cut, height);
    Object.assign(context, { fillStyle: themed(canvas, "accent") }).fillRect(cut, 0, width, height);
    context.restore();
    Object.assign(context, { fillStyle: themed(canvas, "muted") }).fillRect(Math.round(cut) - 0.5, 0, 1, height);
  }
}
