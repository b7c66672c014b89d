// A list of the kernel's files, to walk through and choose from.

import { element } from "../../dom.js";
import { button, formatted, note, textInput } from "./forms.js";
import { icon } from "./icons.js";

function sizeText(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 4);
  return `${formatted(bytes / 1000 ** power, power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export class FileList {
  /** `send` asks the kernel for a listing, and `onPick` gets a path that was clicked or typed. */
  constructor({ send, onPick, placeholder }) {
    Object.assign(this, { send, onPick });
    const path = textInput("Path", "", { placeholder, required: "" });
    const onsubmit = (event) => {
      event.preventDefault();
      onPick(path.value);
    };
    this.folder = element("span");
    this.up = button("Up", () => this.enter(this.parent), { title: "Go to the folder above" });
    this.list = element("div", { class: "rotlab-entries" });
    const typing = element("form", { onsubmit }, path, element("button", { class: "rotlab-button" }, "Open"));
    this.node = element("div", { class: "rotlab-files" }, element("header", {}, this.up, this.folder), this.list, typing);
    this.enter(".");
  }

  enter(name) {
    this.send({ kind: "list", name });
  }

  receive({ folder, parent, entries, leftOut }) {
    this.parent = parent;
    this.up.disabled = !parent;
    this.folder.textContent = this.folder.title = folder;
    const row = ({ name, path, isFolder, size }) => {
      const onclick = () => (isFolder ? this.enter(path) : this.onPick(path));
      const texts = [element("span", {}, name), element("small", {}, size === null ? "" : sizeText(size))];
      return element("button", { type: "button", onclick }, icon(isFolder ? "folder" : "file"), ...texts);
    };
    this.list.replaceChildren(...entries.map(row));
    if (!entries.length) this.list.append(note("There is nothing to open in this folder."));
    if (leftOut) this.list.append(note(`${formatted(leftOut)} more are not listed. Type the path of one.`));
    this.list.scrollTop = 0;
  }
}
