// The keyboard, and the card that lists it.

import { element } from "../../dom.js";

const CARD = [
  ["N", "Next unreviewed hit"],
  ["A R", "Accept or reject, and go on"],
  ["U", "Clear the verdict"],
  ["J K", "Next or previous hit"],
  ["Z", "Undo"],
  ["B C M", "Box, circle, missed object"],
  ["Enter", "Place that shape mid-map"],
  ["[ ]", "Turn an added object"],
  ["← ↑ ↓ →", "Pan"],
  ["+ − 0", "Zoom in, out, to the whole"],
  ["H", "Hide or show the outlines"],
];
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const PAN_PIXELS = 80;
const FINE_PAN_PIXELS = 6;

export function keyCard() {
  const keys = (names) => element("div", {}, ...names.split(" ").map((name) => element("kbd", {}, name)));
  const rows = CARD.flatMap(([names, meaning]) => [keys(names), element("span", {}, meaning)]);
  return element("div", { class: "rotlab-key-card rotlab-floating", hidden: "" }, ...rows);
}

export function keyHandler({ map, gallery, review, tool, send }) {
  const { camera, gestures } = map;
  const judging = (status) => () => {
    // With nothing selected, the first press only shows the hit that the next would judge.
    if (review.selected && review.selected.status !== "added") review.judge(review.selected, status);
    review.goToUnreviewed();
  };
  const turning = (degrees) => () => {
    const hit = review.selected;
    if (hit?.status !== "added") return;
    review.add({ ...hit, angle: (hit.angle + degrees + 360) % 360, hasFront: 1 }, { replacing: hit });
  };
  const remove = () => review.selected && review.judge(review.selected, "rejected");
  const actions = {
    n: () => review.goToUnreviewed(),
    a: judging("accepted"),
    r: judging("rejected"),
    u: () => review.selected && review.judge(review.selected, "unreviewed"),
    delete: remove,
    backspace: remove,
    j: () => review.step(1),
    k: () => review.step(-1),
    z: () => send({ kind: "undo" }),
    b: () => tool.set("box"),
    c: () => tool.set("circle"),
    m: () => tool.set("add"),
    enter: () => (tool.get() === "pan" ? review.goToUnreviewed() : gestures.placeAtCentre()),
    "[": turning(5),
    "]": turning(-5),
    "+": () => camera.step({ factor: 1.5 }),
    "=": () => camera.step({ factor: 1.5 }),
    "-": () => camera.step({ factor: 1 / 1.5 }),
    0: () => camera.fly(camera.whole),
    h: () => map.toggleMarkers(),
    "?": () => map.toggleCard(),
    escape: () => {
      gestures.abandon();
      tool.set("pan");
      review.select(null);
    },
  };
  return (event) => {
    const key = event.key.toLowerCase();
    const isChord = (event.ctrlKey || event.metaKey) && key !== "z";
    const ownsKey = key === "enter" ? "input, button" : key in ARROWS ? "input, [role=slider]" : "input";
    if (isChord || event.target.closest(ownsKey)) return;
    if (key in ARROWS) {
      const [right, down] = ARROWS[key];
      const pixels = event.shiftKey ? FINE_PAN_PIXELS : PAN_PIXELS;
      if (gallery.node.contains(event.target)) review.step(right + down * gallery.columns);
      else camera.step({ right: right * pixels, down: down * pixels });
    } else if (key in actions) actions[key]();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
}
