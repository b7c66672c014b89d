// What each key does, and the card that lists them.

import { element } from "../../dom.js";

const CARD = [
  ["N", "Next unreviewed hit"],
  ["A R", "Accept or reject, and go on"],
  ["U", "Clear the verdict"],
  ["1 … 9", "Move to a class, or choose one"],
  ["J K", "Next or previous hit"],
  ["Shift", "With a click or drag: select several"],
  ["Z", "Undo"],
  ["B C M", "Box, circle, missed object"],
  ["S P", "Search area, complete patch"],
  ["Enter", "Place that shape mid-map"],
  ["[ ]", "Turn an added object"],
  ["← ↑ ↓ →", "Pan"],
  ["+ − 0", "Zoom in, out, to the whole"],
  ["H", "Hide or show the outlines"],
];
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const TOOL_KEYS = { b: "box", c: "circle", m: "add", s: "area", p: "patch" };
const PAN_PIXELS = 80;
const FINE_PAN_PIXELS = 6;

export function keyCard() {
  const keys = (names) => element("div", {}, ...names.split(" ").map((name) => (name === "…" ? name : element("kbd", {}, name))));
  const rows = CARD.flatMap(([names, meaning]) => [keys(names), element("span", {}, meaning)]);
  return element("div", { class: "rotlab-key-card rotlab-floating", hidden: "" }, ...rows);
}

function reviewKeys({ map: { gestures }, review }) {
  const judging = (status) => () => {
    // With nothing selected, the first press only shows the hit that the next would judge.
    const hits = review.selection.filter((hit) => hit.status !== "added");
    review.judge(hits, status);
    if (hits.length > 1) review.select([]);
    else review.goToUnreviewed();
  };
  const turning = (degrees) => () => {
    const hit = review.selected;
    if (hit?.status === "added") review.mark({ ...hit, angle: (hit.angle + degrees + 360) % 360, hasFront: 1 }, hit);
  };
  const remove = () => review.judge(review.selection, "rejected");
  return {
    ...Object.fromEntries(Object.entries(TOOL_KEYS).map(([key, tool]) => [key, () => gestures.choose(tool)])),
    n: () => review.goToUnreviewed(),
    a: judging("accepted"),
    r: judging("rejected"),
    u: () => review.judge(review.selection, "unreviewed"),
    delete: remove,
    backspace: remove,
    j: () => review.step(1),
    k: () => review.step(-1),
    enter: () => (gestures.tool === "pan" ? review.goToUnreviewed() : gestures.placeAtCentre()),
    "[": turning(5),
    "]": turning(-5),
    escape: () => {
      gestures.choose("pan");
      review.select([]);
    },
  };
}

function auditKeys({ map: { camera }, audit }) {
  return {
    enter: () => audit.confirm(),
    m: () => audit.toggle(camera, camera.zoom),
    j: () => audit.show(audit.number + 1),
    k: () => audit.show(audit.number - 1),
  };
}

/** A function that acts on a key, and says whether it did. */
export function keyHandler(parts) {
  const { map, gallery, review, audit, dialog, kernel } = parts;
  const { camera } = map;
  const chooseClass = (number) => () => {
    const label = review.state.classes[number]?.label;
    if (label === undefined) return;
    // After drawing an example, a digit is the start of the next class, and no correction of this one.
    if (audit.isOpen || review.isDrawn || !review.selection.length) return review.choose(label);
    review.classify(review.selection, label);
    if (review.selected) review.goToUnreviewed();
    else review.select([]);
  };
  const undo = () => kernel.edit({ kind: "undo" });
  const always = {
    ...Object.fromEntries([..."123456789"].map((digit, number) => [digit, chooseClass(number)])),
    z: undo,
    "+": () => camera.step({ factor: 1.5 }),
    "=": () => camera.step({ factor: 1.5 }),
    "-": () => camera.step({ factor: 1 / 1.5 }),
    0: () => camera.fly(camera.whole),
    h: () => map.toggleMarkers(),
    "?": () => map.toggleCard(),
  };
  const [reviewing, auditing] = [reviewKeys(parts), auditKeys(parts)].map((keys) => ({ ...always, ...keys }));
  const arrow = (event, [right, down]) => () => {
    const pixels = event.shiftKey ? FINE_PAN_PIXELS : PAN_PIXELS;
    if (gallery.node.contains(event.target)) review.step(right + down * gallery.columns);
    else camera.step({ right: right * pixels, down: down * pixels });
  };
  const actionFor = (event, isChord) => {
    const [key, { target }] = [event.key.toLowerCase(), event];
    if (key === "escape" && dialog.isOpen) return () => dialog.close();
    if (dialog.node.contains(target) || target.matches("input:not([type=range])")) return null;
    if (isChord) {
      const isPlain = (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.altKey;
      return isPlain && { z: undo, a: () => gallery.selectInView() }[key];
    }
    if (key in ARROWS) return !target.matches("input, select") && arrow(event, ARROWS[key]);
    return !(key === "enter" && target.matches("button, select")) && (audit.isOpen ? auditing : reviewing)[key];
  };
  return (event, isChord) => {
    const action = actionFor(event, isChord);
    if (action) action();
    return Boolean(action);
  };
}
