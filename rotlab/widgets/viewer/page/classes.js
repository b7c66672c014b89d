// The list of classes, with the colour, key and count of each.

import { element, oncePerFrame, rebuild } from "../../dom.js";
import { formatted } from "./forms.js";
import { iconButton } from "./icons.js";

export class Classes {
  constructor({ review, dialogs }) {
    Object.assign(this, { review, dialogs, repaint: oncePerFrame(() => this.paint()) });
    this.node = element("div", { class: "rotlab-classes" });
  }

  row({ label, name }, number) {
    const { review, dialogs } = this;
    const swatch = element("kbd", { style: `background: ${review.colourOf(label)}` }, number < 9 ? String(number + 1) : "");
    const properties = { "data-label": label, title: `New marks go to “${name}”`, onclick: () => review.choose(label) };
    const choice = element("button", properties, ...(review.hasClasses ? [swatch] : []), element("span", {}, name), element("strong"));
    return element("div", {}, choice, iconButton("rename", `Rename or remove “${name}”`, () => dialogs.nameClass(label)));
  }

  paint() {
    const { node, review, dialogs } = this;
    const { classes } = review.state;
    rebuild(node, classes, () => [
      ...classes.map((one, number) => this.row(one, number)),
      element("button", { class: "rotlab-link", "aria-label": "Add a class", onclick: () => dialogs.nameClass() }, "+ Class"),
    ]);
    for (const choice of node.querySelectorAll("[data-label]")) {
      const label = Number(choice.dataset.label);
      choice.setAttribute("aria-pressed", review.hasClasses && label === review.label);
      choice.lastChild.textContent = review.hasClasses ? formatted(review.classCounts.get(label)) : "";
    }
  }
}
