// What the user should know before trusting the count.

import { element, oncePerFrame, rebuild } from "../../dom.js";
import { button, formatted } from "./forms.js";

// Candidates this far under the threshold are worth a word if there are so many, and such a share of the count.
const [JUST_UNDER, FEWEST, LEAST_SHARE] = [0.1, 2, 0.05];
// A round that gains or loses this share of the count is shown as a warning.
const LARGE_CHANGE = 0.25;

function changeText({ gained, lost, moved, before }) {
  const parts = Object.entries({ gained, lost, "changed class": moved }).filter(([, number]) => number);
  if (!parts.length) return "Teaching changed no other hit.";
  const list = parts.map(([word, number]) => `${formatted(number)} ${word}`).join(", ");
  return `Teaching took the count from ${formatted(before)} to ${formatted(before + gained - lost)}: ${list}.`;
}

export class Advice {
  constructor({ review, kernel }) {
    Object.assign(this, { review, kernel, repaint: oncePerFrame(() => this.paint()) });
    this.node = element("div", { class: "rotlab-advice", "aria-live": "polite" });
  }

  /** Each has its `text`, whether it `warns`, and perhaps a button that `undoes` the last step. */
  remarks() {
    const { all, count, threshold, state } = this.review;
    const { change, quality, isPoor, givenCount, examples, classes } = state;
    const remarks = [];
    if (change) {
      const turnover = Math.max(change.gained, change.lost);
      const warns = turnover > 2 && turnover > LARGE_CHANGE * change.before;
      remarks.push({ topic: "round", text: changeText(change), warns, undoes: change.isLastStep && turnover + change.moved > 0 });
    }
    if (isPoor) {
      const text =
        `Do not trust this count yet: the marks hardly tell objects from ground (expected F1 ${quality.toFixed(1)}). ` +
        "Judge doubtful hits, or mark a patch as complete.";
      remarks.push({ topic: "quality", text, warns: true });
    }
    let under = 0;
    for (const hit of all) {
      if (hit.score >= threshold) break;
      if (hit.status === "unreviewed" && hit.score >= threshold - JUST_UNDER) under += 1;
    }
    if (under >= Math.max(FEWEST, LEAST_SHARE * count)) {
      const text = `${formatted(under)} more lie just under the threshold. Lower it, or judge those marked “Missed?”.`;
      remarks.push({ topic: "under", text });
    }
    if (givenCount && examples?.length && classes.length === 1) {
      const text = "The hits that you opened stay counted. To count another kind of object, add a class or start afresh.";
      remarks.push({ topic: "given", text });
    }
    return remarks;
  }

  paint() {
    const remarks = this.remarks();
    const line = ({ topic, text, warns = false, undoes }) => {
      const undo = undoes ? [button("Undo", () => this.kernel.edit({ kind: "undo" }))] : [];
      return element("p", { "data-topic": topic, "data-warns": warns }, element("span", {}, text), ...undo);
    };
    rebuild(this.node, remarks, () => remarks.map(line));
  }
}
