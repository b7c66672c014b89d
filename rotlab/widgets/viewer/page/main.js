// Joins the viewer's parts to each other and to the kernel.

import { element, watchAppearance } from "../../dom.js";
import { Advice } from "./advice.js";
import { Audit } from "./audit.js";
import { Classes } from "./classes.js";
import { Dialogs } from "./dialogs.js";
import { keepKeys } from "./focus.js";
import { Dialog } from "./forms.js";
import { Gallery } from "./gallery.js";
import { poseOf } from "./hits.js";
import { Kernel } from "./kernel.js";
import { keyHandler } from "./keys.js";
import { MapView } from "./map.js";
import { Review } from "./review.js";
import { Side } from "./side.js";
import { Status } from "./status.js";
import { Summary } from "./summary.js";
import { Toolbar } from "./toolbar.js";

const PONDERING_MS = 200;

function render({ model, el }) {
  const scene = model.get("scene");
  // The kernel prepares both verdicts on a hit that the user stays on.
  let pondering = 0;
  const consider = () => {
    const hit = review.selected;
    if (hit?.status === "unreviewed" && kernel.status === "ready") send({ kind: "consider", pose: poseOf(hit) });
  };
  const onChange = () => {
    parts.forEach((part) => part.repaint());
    clearTimeout(pondering);
    pondering = setTimeout(consider, PONDERING_MS);
  };
  const renewPictures = () => {
    map.tiles.reset(model.get("look").number);
    gallery.reset();
  };
  const greet = () => {
    renewPictures();
    kernel.edit({ kind: "hello" });
  };
  const kernel = new Kernel(model, { onChange, onReturn: greet });
  const send = (content) => kernel.send(content);
  const review = new Review({ kernel, colours: scene.colours, onChange, onFocus: (hit) => map.focusOn(hit) });
  const onFrame = (points) => (points ? map.frame(points) : map.camera.fly(map.camera.whole));
  const audit = new Audit({ review, kernel, onChange, onFrame, onReport: () => dialogs.output("report") });
  const map = new MapView({ scene, review, audit, send, onChange });
  const dialog = new Dialog();
  const dialogs = new Dialogs({ model, dialog, review, kernel, camera: map.camera });
  const gallery = new Gallery({ review, send });
  const [summary, classes, advice] = [new Summary({ review }), new Classes({ review, dialogs }), new Advice({ review, kernel })];
  const side = new Side({ map, audit, gallery, summary, classes, advice });
  const toolbar = new Toolbar({ map, review, audit, kernel, dialogs });
  const status = new Status({ model, review, kernel });
  const parts = [side, toolbar, map, summary, classes, advice, gallery, audit, status];

  const ifOwn = (receive) => (content) => content.view === kernel.view && receive(content);
  const receivers = {
    review: (content, buffers) => {
      review.receive(content, buffers);
      audit.follow();
    },
    tile: (content, [bytes]) => map.tiles.receive(content, bytes),
    chip: (content, [bytes]) => gallery.receive(content, bytes),
    position: ifOwn(({ text }) => (map.position.textContent = text)),
    listing: ifOwn((content) => dialogs.files.receive(content)),
    suggestion: ifOwn((content) => dialogs.suggest(content)),
  };
  model.on("msg:custom", (content, buffers) => receivers[content.kind](content, buffers));
  model.on("change:look", renewPictures);

  const root = element("div", { class: "rotlab-viewer rotlab-frame", tabindex: -1 });
  root.append(toolbar.node, map.node, dialog.node, side.node, status.node);
  root.addEventListener("pointerdown", ({ target }) => dialog.node.contains(target) || dialog.close());
  el.append(root);
  const watchers = [map, summary, gallery].map((part) => watchAppearance(part.node, part.repaint));
  watchers.push(keepKeys(root, keyHandler({ map, gallery, review, audit, dialog, kernel })));
  review.refresh();
  greet();
  return () => {
    clearTimeout(pondering);
    watchers.forEach((stop) => stop());
    for (const part of [map, gallery, kernel]) part.close();
  };
}

export default { render };
