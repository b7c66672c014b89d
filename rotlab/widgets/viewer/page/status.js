// The line under the map: what the search is doing, and whether the review is safe.

import { element, oncePerFrame } from "../../dom.js";
import { button, formatted } from "./forms.js";

const BUSY = ["learning", "searching", "refining"];
const PHASES = {
  idle: (_, { fileShape: [rows, cols], resolution }) => {
    const size = `${formatted(cols)} × ${formatted(rows)} pixels`;
    return resolution ? `${size} of ${Number(resolution.toPrecision(3))} m` : size;
  },
  learning: () => "Studying the example…",
  searching: (percent) => `Searching, ${percent}%`,
  refining: (percent) => `Learning from your review${percent ? `, ${percent}%` : "…"}`,
  done: (_, __, ground) => `Searched the whole ${ground}`,
  resumed: (percent) => `Resumed from the file${percent < 100 ? `, ${percent}% searched` : ""}`,
  undone: () => "The earlier hits are back",
  stopped: (percent, _, ground) => (percent < 100 ? `Stopped at ${percent}% of the ${ground}` : "Stopped learning"),
  failed: (percent, _, ground) => `The search failed${percent < 100 ? ` at ${percent}% of the ${ground}` : ""}`,
};
const TROUBLES = {
  gone: "The kernel is gone, so nothing more can be changed or saved. Run the cell again.",
  offline: "The kernel cannot be reached, so nothing can be changed or saved until it is back.",
  slow: "Waiting for the kernel. Your last changes have not reached it yet.",
};

export class Status {
  constructor({ model, review, kernel }) {
    Object.assign(this, { model, review, kernel, repaint: oncePerFrame(() => this.paint()) });
    [this.phase, this.notice, this.saving] = ["phase", "notice", "saving"].map((name) => element("span", { class: `rotlab-${name}` }));
    this.fill = element("div");
    this.bar = element("div", { class: "rotlab-progress", role: "progressbar", "aria-label": "Search" }, this.fill);
    this.button = button("", () => kernel.edit({ kind: BUSY.includes(this.node.dataset.phase) ? "stop" : "search" }));
    this.node = element("div", { class: "rotlab-status", role: "status" }, this.bar, this.phase, this.button, this.notice, this.saving);
    for (const name of ["search", "notice", "saving"]) model.on(`change:${name}`, this.repaint);
  }

  savingText() {
    const saving = this.model.get("saving");
    if (!saving) return this.review.state.canUndo ? "Not saved to a file" : "";
    return this.kernel.status === "ready" ? saving : "Saving…";
  }

  paint() {
    const { model, kernel, review } = this;
    const { phase, progress } = model.get("search");
    const [percent, isBusy, trouble] = [Math.floor(100 * progress), BUSY.includes(phase), TROUBLES[kernel.status]];
    const ground = review.state.area.length ? "area" : "image";
    this.phase.textContent = this.phase.title = trouble ?? PHASES[phase](percent, model.get("scene"), ground);
    this.notice.textContent = this.notice.title = trouble ? "" : model.get("notice");
    this.saving.textContent = this.saving.title = trouble ? "" : this.savingText();
    this.bar.hidden = !isBusy || Boolean(trouble);
    this.bar.setAttribute("aria-valuenow", percent);
    this.fill.style.width = percent ? `${percent}%` : "";
    this.button.textContent = isBusy ? "Stop" : "Search again";
    this.button.hidden = ["idle", "done"].includes(phase) || !kernel.isReachable;
    Object.assign(this.node.dataset, { phase, kernel: kernel.status });
  }
}
