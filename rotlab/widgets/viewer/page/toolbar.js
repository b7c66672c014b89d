// The row of tools, the mode, and the buttons that open dialogs.

import { element, oncePerFrame, rebuild } from "../../dom.js";
import { button, dropdown } from "./forms.js";
import { icon, iconButton } from "./icons.js";

const TOOLS = {
  pan: ["Pan", "Move about and select hits (Esc)"],
  box: ["Box", "Drag from an object’s tail to its nose, then click to set the width (B)"],
  circle: ["Circle", "Drag outwards from an object’s centre (C)"],
  add: ["Add", "Click a missed object, or drag from its centre towards its front (M)"],
  area: ["Area", "Draw the ground to search and count on (S)"],
  patch: ["Complete", "Outline a patch in which the count is exactly right (P)"],
};

export class Toolbar {
  constructor({ map, review, audit, kernel, dialogs }) {
    Object.assign(this, { map, review, audit, kernel, repaint: oncePerFrame(() => this.paint()) });
    this.tools = Object.entries(TOOLS).map(([tool, [name, title]]) => {
      const properties = { title, "aria-label": name, "data-tool": tool, onclick: () => this.choose(tool) };
      return element("button", properties, icon(tool), element("span", {}, name));
    });
    this.mode = element("span");
    this.undo = iconButton("undo", "Undo (Z)", () => kernel.edit({ kind: "undo" }));
    this.controls = element(
      "fieldset",
      {},
      element("div", { class: "rotlab-segments" }, ...this.tools),
      this.mode,
      iconButton("options", "Search options", () => dialogs.options()),
      iconButton("display", "Bands and contrast", () => dialogs.display()),
      this.undo,
      button("File", () => dialogs.file(), { class: "rotlab-button rotlab-last" }),
      button("Export", () => dialogs.output("export"), { title: "Write the counted hits to a file" }),
    );
    this.node = element("div", { class: "rotlab-toolbar" }, this.controls);
  }

  choose(tool) {
    if (this.audit.isOpen) this.audit.open(false);
    this.map.gestures.choose(tool);
    this.map.node.focus({ preventScroll: true });
  }

  paint() {
    const { modes, mode, canUndo } = this.review.state;
    for (const tool of this.tools) tool.setAttribute("aria-pressed", tool.dataset.tool === this.map.gestures.tool);
    const titles = Object.fromEntries(Object.entries(modes).map(([name, { title }]) => [name, title]));
    const choose = (name) => this.kernel.edit({ kind: "configure", changes: { mode: name } });
    rebuild(this.mode, titles, () => [dropdown("Mode", titles, mode, choose)]);
    if (this.kernel.status === "ready") Object.assign(this.mode.firstChild, { value: mode, title: modes[mode]?.purpose ?? "" });
    this.undo.disabled = !canUndo;
    this.controls.disabled = !this.kernel.isReachable;
  }
}
