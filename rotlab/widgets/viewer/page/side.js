// The column beside the map: the count and the classes, over either the review or the audit.

import { element, oncePerFrame } from "../../dom.js";

export class Side {
  constructor({ map, audit, gallery, summary, classes, advice }) {
    Object.assign(this, { audit, repaint: oncePerFrame(() => this.paint()) });
    const tab = (name, isAudit) => {
      const onclick = () => {
        map.gestures.choose("pan");
        map.node.focus({ preventScroll: true });
        audit.open(isAudit);
      };
      return element("button", { role: "tab", onclick }, name);
    };
    this.tabs = [tab("Review", false), tab("Audit", true)];
    summary.heading.append(element("div", { class: "rotlab-segments", role: "tablist" }, ...this.tabs));
    this.reviewing = [summary.scores, advice.node, gallery.node];
    const parts = [summary.node, classes.node, summary.scores, gallery.node, advice.node, audit.node];
    this.node = element("div", { class: "rotlab-side" }, ...parts);
  }

  paint() {
    const { isOpen, node } = this.audit;
    this.tabs.forEach((tab, number) => tab.setAttribute("aria-selected", Boolean(number) === isOpen));
    for (const part of this.reviewing) part.hidden = isOpen;
    node.hidden = !isOpen;
  }
}
