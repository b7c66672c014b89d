// Joins the viewer's parts to each other and to the kernel.

import { watchAppearance } from "../../dom.js";
import { Gallery } from "./gallery.js";
import { TOOLS } from "./gestures.js";
import { keyHandler } from "./keys.js";
import { MapView } from "./map.js";
import { Review } from "./review.js";
import { statusLine } from "./status.js";
import { Summary } from "./summary.js";

function render({ model, el }) {
  // One viewer can be shown in several places, each looking at its own part of the image.
  const view = Math.random().toString(36).slice(2);
  const send = (content) => model.send({ ...content, view });
  const tool = {
    get: () => TOOLS[model.get("tool")],
    set: (name) => {
      model.set("tool", TOOLS.indexOf(name));
      model.save_changes();
    },
  };
  const repaint = () => parts.forEach((part) => part.repaint());
  const review = new Review(send, repaint, (hit) => map.focusOn(hit));
  const map = new MapView({ scene: model.get("scene"), review, tool, send });
  const summary = new Summary({ model, review });
  const gallery = new Gallery({ review, send });
  const parts = [map, summary, gallery];

  const receivers = {
    review: (content, buffers) => review.receive(content, buffers),
    tile: (content, [bytes]) => map.tiles.receive(content, bytes),
    chip: (content, [bytes]) => gallery.receive(content, bytes),
    position: (content) => content.view === view && (map.position.textContent = content.text),
  };
  const applyThreshold = () => {
    review.threshold = model.get("threshold");
    review.refresh();
  };
  model.on("msg:custom", (content, buffers) => receivers[content.kind](content, buffers));
  model.on("change:threshold", applyThreshold);
  model.on("change:lowest", summary.repaint);
  model.on("change:tool", () => {
    map.gestures.abandon();
    // A tool that was chosen by its button is then used on the map.
    if (el.parentElement?.matches(":focus-within")) map.node.focus({ preventScroll: true });
  });

  // The keys work from the toolbar and the slider too, whose box this joins only after it is rendered.
  const onKey = keyHandler({ map, gallery, review, tool, send });
  const takeKeys = () => {
    const box = el.closest(".rotlab-viewer");
    box?.setAttribute("data-lm-suppress-shortcuts", "true"); // or JupyterLab would take A for "insert a cell"
    box?.addEventListener("keydown", onKey);
  };
  el.append(...parts.map((part) => part.node), statusLine(model));
  const watchers = parts.map((part) => watchAppearance(part.node, part.repaint));
  watchers.push(watchAppearance(map.node, takeKeys));
  applyThreshold();
  send({ kind: "hello" });
  return () => {
    watchers.forEach((stop) => stop());
    map.close();
    gallery.close();
  };
}

export default { render };
