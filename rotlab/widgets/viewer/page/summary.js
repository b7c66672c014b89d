// The count, and the histogram of scores that stands on the threshold slider.

import { element, freshContext, oncePerFrame, themed } from "../../dom.js";

const BIN = 0.02;

export class Summary {
  constructor({ model, review }) {
    Object.assign(this, { model, review, counted: null, repaint: oncePerFrame(() => this.paint()) });
    this.count = element("strong");
    this.noun = element("span");
    this.threshold = element("span", { class: "rotlab-cut" });
    this.legend = element("div", { class: "rotlab-legend" });
    this.canvas = element("canvas", { role: "img", "aria-label": "Histogram of scores" });
    const heading = element("header", { "aria-live": "polite" }, this.count, this.noun, this.threshold);
    this.node = element("div", { class: "rotlab-summary" }, heading, this.legend, this.canvas);
  }

  paint() {
    const { counts, shown, threshold } = this.review;
    const count = shown.length - counts.rejected;
    this.count.textContent = count.toLocaleString("en");
    this.noun.textContent = count === 1 ? "object" : "objects";
    this.threshold.textContent = `score ≥ ${threshold.toFixed(2)}`;
    const entry = ([status, number]) => element("span", { "data-status": status }, `${number.toLocaleString("en")} ${status}`);
    this.legend.replaceChildren(...Object.entries(counts).map(entry));
    this.paintHistogram();
    Object.assign(this.node.dataset, { count, threshold, ...counts });
  }

  paintHistogram() {
    const { canvas, review } = this;
    const context = freshContext(canvas);
    const [width, height, lowest] = [canvas.clientWidth, canvas.clientHeight, this.model.get("lowest")];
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
