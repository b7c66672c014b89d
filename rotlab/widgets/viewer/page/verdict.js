// The card under the selected hit: its numbers, its class and the buttons for a verdict.

import { element, rebuild } from "../../dom.js";
import { dropdown, formatted } from "./forms.js";
import { iconButton } from "./icons.js";

const EDGE_PIXELS = 8;

/** Accept and reject buttons for whichever hits `current` gives. A second press takes the verdict back. */
export function verdictButtons(review, current) {
  const giving = (status) => (event) => {
    event.stopPropagation();
    const hits = current();
    review.judge(hits, hits.every((hit) => hit.status === status) ? "unreviewed" : status);
  };
  return [iconButton("accept", "Accept (A)", giving("accepted")), iconButton("reject", "Reject (R)", giving("rejected"))];
}

export function captionOf(hit, review) {
  if (hit.status === "added") return hit.isExample ? "Example" : "Added";
  return `${review.isMiss(hit) ? "Missed? " : ""}${hit.score.toFixed(2)}`;
}

function factsOf({ angle, height, width }, resolution) {
  const sides = (scale, digits) => [height, width].map((side) => formatted(side * scale, digits(side * scale))).join(" × ");
  const metres = resolution ? [`${sides(resolution, (length) => (length < 1 ? 3 : 1))} m`] : [];
  return [`${formatted(angle, 1)}°`, `${sides(1, () => 1)} px`, ...metres].join(" · ");
}

export class Verdict {
  constructor(review) {
    this.review = review;
    [this.caption, this.classes, this.facts] = [element("strong"), element("span"), element("div", { class: "rotlab-facts" })];
    const top = element("div", {}, this.caption, this.classes, ...verdictButtons(review, () => review.selection));
    this.node = element("div", { class: "rotlab-verdict rotlab-floating" }, top, this.facts);
  }

  place(hits, camera, scene) {
    const { node, review } = this;
    node.hidden = !hits.length;
    if (node.hidden) return;
    const [hit, isAlone] = [hits[0], hits.length === 1];
    const shared = (name) => (hits.every((other) => other[name] === hit[name]) ? hit[name] : "");
    node.dataset.status = shared("status");
    this.caption.textContent = isAlone ? captionOf(hit, review) : `${formatted(hits.length)} selected`;
    this.facts.textContent = isAlone ? factsOf(hit, scene.resolution) : "";
    const { classes } = review.state;
    const names = Object.fromEntries(classes.map(({ label, name }) => [label, name]));
    const move = (label) => review.classify(review.selection, Number(label));
    rebuild(this.classes, classes, () => (review.hasClasses ? [dropdown("Move to a class", names, "", move)] : []));
    if (review.hasClasses) this.classes.firstChild.value = shared("label");
    const [x, y] = isAlone ? this.beside(hit, camera) : [camera.width / 2, camera.height];
    const within = (start, size, side) => Math.round(Math.max(Math.min(start, side - size - EDGE_PIXELS), EDGE_PIXELS));
    const [left, top] = [within(x - node.offsetWidth / 2, node.offsetWidth, camera.width), within(y, node.offsetHeight, camera.height)];
    node.style.transform = `translate(${left}px, ${top}px)`;
  }

  /** The middle of the card's top edge. It keeps clear of the hit and of its front handle. */
  beside(hit, camera) {
    const { node } = this;
    const reach = (Math.hypot(hit.height, hit.isRound ? 0 : hit.width) / 2) * camera.zoom + 12;
    const [x, y] = [camera.x(hit.col), camera.y(hit.row)];
    const facesDown = hit.status === "added" && hit.angle > 90 && hit.angle < 270;
    const isAbove = facesDown || y + reach + node.offsetHeight > camera.height;
    const top = isAbove ? y - reach - node.offsetHeight : y + reach;
    node.hidden = x < 0 || x > camera.width || y < 0 || y > camera.height;
    return [x, top];
  }
}
