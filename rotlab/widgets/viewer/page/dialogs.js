// The viewer's dialogs: files, classes, the search's options and the display.

import { element } from "../../dom.js";
import { FileList } from "./files.js";
import { button, dropdown, field, note, numberInput, textInput } from "./forms.js";

const CONTRASTS = { automatic: "Automatic", full: "Full range", strong: "Strong", local: "Fit to this view" };
const OUTPUTS = {
  export: ["Export the counted hits", "hits.gpkg", "Export", "A .gpkg, .geojson, .csv, .shp, .kml or .parquet file."],
  saveReview: ["Save the review", "review.gpkg", "Save", "Every later change is saved there too."],
  saveTemplate: ["Save the template", "template.rotlab", "Save", "It can search other images with no further marking."],
  report: ["Write the report", "report.html", "Write", "One HTML file with the counts, the map and the method."],
};

export class Dialogs {
  constructor({ model, dialog, review, kernel, camera }) {
    Object.assign(this, { model, dialog, review, kernel, camera, files: null, name: null, lastNames: {} });
  }

  file() {
    const { state } = this.review;
    const entry = (text, action, isEnabled = true) => Object.assign(button(text, action), { disabled: !isEnabled });
    const editing = (kind) => () => this.kernel.edit({ kind }) && this.dialog.close();
    const entries = [
      entry("Save the review as…", () => this.output("saveReview")),
      entry("Save the template…", () => this.output("saveTemplate"), state.hasTemplate),
      entry("Load a template…", () => this.loadTemplate()),
      entry("Write the report…", () => this.output("report")),
      entry("Clear the search area", editing("clearAreas"), state.area.length),
      entry("Clear the complete patches", editing("clearPatches"), state.complete.length),
      entry("Start afresh…", () => this.startAfresh()),
    ];
    this.dialog.open("File", [element("nav", {}, ...entries)]);
  }

  /** Ask for the name of a file to write. The kernel suggests one that is free. */
  output(kind) {
    const [title, usual, action, about] = OUTPUTS[kind];
    const name = (this.name = textInput("File name", this.lastNames[kind] ?? usual, { required: "" }));
    this.dialog.open(title, [field("File name", name), note(about)], action, () => {
      this.lastNames[kind] = name.value;
      return this.kernel.edit({ kind, name: name.value });
    });
    if (!this.lastNames[kind]) this.kernel.send({ kind: "suggest", name: usual });
  }

  suggest({ asked, name }) {
    if (this.name?.value === asked && name !== asked) this.name.value = name;
  }

  loadTemplate() {
    const onPick = (name) => this.kernel.edit({ kind: "loadTemplate", name }) && this.dialog.close();
    this.files = new FileList({ send: (content) => this.kernel.send(content), onPick, placeholder: "Or type a path" });
    this.dialog.open("Load a template", [note("A .rotlab file, or a picture of the object."), this.files.node]);
  }

  startAfresh() {
    const about = note("This clears all hits, marks, classes and areas, and the audit. Undo brings them back.");
    this.dialog.open("Start afresh", [about], "Clear the review", () => this.kernel.edit({ kind: "afresh" }));
  }

  /** Name a new class, or with a `label` rename or remove one. */
  nameClass(label = null) {
    const { review, kernel, dialog } = this;
    const name = textInput("Class name", label === null ? "" : review.nameOf(label), { required: "", maxlength: 60 });
    if (label === null) {
      const add = () => kernel.edit({ kind: "addClass", name: name.value }) && review.select([]);
      return dialog.open("Add a class", [field("Name", name)], "Add", add);
    }
    const remove = button("Remove it and its objects", () => kernel.edit({ kind: "removeClass", label }) && dialog.close());
    const children = [field("Name", name), ...(review.hasClasses ? [remove] : [])];
    dialog.open("Change the class", children, "Rename", () => kernel.edit({ kind: "renameClass", label, name: name.value }));
  }

  options() {
    const { options, mode } = this.review.state;
    const share = (label, value) => numberInput(label, value, { min: 0, max: 1, required: "" });
    const range = (ends, labels, placeholder) => labels.map((label, end) => numberInput(label, ends?.[end], { placeholder }));
    const [overlap, visible] = [share("Overlap", options.max_overlap), share("Visible share", options.min_visible)];
    const angles = range(options.angles, ["Least angle", "Greatest angle"], "any");
    const scales = range(options.scales, ["Least size", "Greatest size"], "auto");
    // Both ends of a range are needed, or neither.
    for (const ends of [angles, scales]) {
      for (const end of ends) end.oninput = () => ends.forEach((one) => (one.required = ends.some(({ value }) => value)));
    }
    const valueOf = (ends) => (ends[0].value ? ends.map((end) => end.valueAsNumber) : null);
    const reversal = element("input", { type: "checkbox", "aria-label": "Light and dark may swap" });
    reversal.checked = !options.polarity;
    const children = [
      field("Overlap, at most", overlap),
      note("The share of two hits’ joint area. Parts that lie across each other need about 0.8."),
      field("Angles, degrees", angles[0], "to", angles[1]),
      field("Sizes, × the example’s", scales[0], "to", scales[1]),
      field("Visible share, at least", visible),
      ...(mode === "edges" ? [field("Light and dark may swap", reversal)] : []),
    ];
    this.dialog.open("Search options", children, "Apply", () => {
      const shares = { max_overlap: overlap.valueAsNumber, min_visible: visible.valueAsNumber };
      const ranges = { angles: valueOf(angles), scales: valueOf(scales) };
      return this.kernel.edit({ kind: "configure", changes: { ...shares, ...ranges, polarity: !reversal.checked } });
    });
  }

  display() {
    const [look, names] = [this.model.get("look"), { ...this.model.get("scene").bands }];
    const apply = () => {
      const isGrey = kind.value === "grey";
      for (const select of bands.slice(1)) select.hidden = isGrey;
      const chosen = bands.slice(0, isGrey ? 1 : 3).map((select) => Number(select.value));
      this.kernel.edit({ kind: "look", bands: chosen, contrast: contrast.value, visible: this.camera.window });
    };
    const kind = dropdown("Show", { colour: "Red, green, blue", grey: "One band" }, look.bands.length > 1 ? "colour" : "grey", apply);
    const bands = ["Red or grey", "Green", "Blue"].map((label, number) => {
      const select = dropdown(label, names, look.bands[number] ?? (number in names ? number : 0), apply);
      return Object.assign(select, { hidden: number >= look.bands.length });
    });
    const contrast = dropdown("Contrast", CONTRASTS, look.contrast, apply);
    const choices = 1 in names ? [field("Show", kind), field("Bands", ...bands)] : [];
    this.dialog.open("Display", [...choices, field("Contrast", contrast), note("The search always uses every band as it is.")]);
  }
}
