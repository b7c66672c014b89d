// The line under the map: what the search is doing, and where the review is saved.

import { element } from "../../dom.js";

const PHASES = {
  idle: (_, { fileShape: [rows, cols], resolution }) => {
    const size = `${cols.toLocaleString("en")} × ${rows.toLocaleString("en")} pixels`;
    return resolution ? `${size} of ${Number(resolution.toPrecision(3))} m` : size;
  },
  learning: () => "Studying the example…",
  searching: (percent) => `Searching, ${percent}%`,
  refining: (percent) => `Learning from your review${percent ? `, ${percent}%` : "…"}`,
  done: () => "Searched the whole image",
  resumed: (percent) => `Resumed from the file${percent < 100 ? `, ${percent}% searched` : ""}`,
  stopped: (percent) => (percent < 100 ? `Stopped at ${percent}% of the image` : "Stopped learning"),
  failed: (percent) => `The search failed${percent < 100 ? ` at ${percent}% of the image` : ""}`,
};

export function statusLine(model) {
  const [phaseText, notice] = [element("span"), element("span", { class: "rotlab-notice" })];
  const fill = element("div");
  const bar = element("div", { class: "rotlab-progress", role: "progressbar", "aria-label": "Search" }, fill);
  const node = element("div", { class: "rotlab-status", role: "status" }, bar, phaseText, notice);
  const update = () => {
    const { phase, progress } = model.get("search");
    const percent = Math.floor(100 * progress);
    phaseText.textContent = PHASES[phase](percent, model.get("scene"));
    notice.textContent = notice.title = model.get("notice");
    bar.hidden = !["learning", "searching", "refining"].includes(phase);
    bar.setAttribute("aria-valuenow", percent);
    fill.style.width = percent ? `${percent}%` : "";
    node.dataset.phase = phase;
  };
  model.on("change:search", update);
  model.on("change:notice", update);
  update();
  return node;
}
