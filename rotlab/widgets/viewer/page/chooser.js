// What the viewer shows until it has an image.

import { element } from "../../dom.js";
import { FileList } from "./files.js";
import { keepKeys } from "./focus.js";
import { field, note, textInput } from "./forms.js";

function render({ model, el }) {
  const given = model.get("review");
  const review = textInput("Review file", given, { placeholder: "the image’s name, then -review.gpkg" });
  review.disabled = Boolean(given);
  const send = (content) => model.send({ ...content, review: review.value });
  const files = new FileList({ send, onPick: (name) => send({ kind: "open", name }), placeholder: "Or type a path or a URL" });
  const sample = ([name, about]) => {
    const properties = { class: "rotlab-sample", onclick: () => send({ kind: "sample", name }) };
    return element("button", properties, element("strong", {}, name), element("span", {}, about));
  };
  const own = element("section", {}, element("h3", {}, "Open an image"), files.node, field("Review is saved to", review));
  const generated = Object.entries(model.get("samples")).map(sample);
  const samples = element("section", {}, element("h3", {}, "Or try a sample"), ...generated, note("These are generated pictures."));
  const root = element("div", { class: "rotlab-chooser rotlab-frame", tabindex: -1 }, own, samples);
  model.on("msg:custom", (content) => files.receive(content));
  el.append(root);
  return keepKeys(root, () => false);
}

export default { render };
