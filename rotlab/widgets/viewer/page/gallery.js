// Hits turned upright. Only the rows in view exist, so 50,000 hits cost no more than 20.

import { element, oncePerFrame } from "../../dom.js";
import { verdictButtons } from "./icons.js";
import { poseOf } from "./review.js";

const SMALLEST_CELL = 78;
const GAP = 6;
const KEPT_CHIPS = 600;
const REQUEST_MS = 50;

const keyOf = (hit) => poseOf(hit).slice(0, 5).map((value) => value.toFixed(2)).join();

export class Gallery {
  constructor({ review, send }) {
    Object.assign(this, { review, send, cells: new Map(), chips: new Map(), columns: 1, timer: 0, asked: "" });
    this.followed = null;
    this.repaint = oncePerFrame(() => this.paint());
    this.order = element("button", { title: "Reverse the order", onclick: () => this.reverse() });
    const next = { title: "Go to the next unreviewed hit (N)", onclick: () => this.reviewNext() };
    this.next = element("button", next, "Review next ", element("kbd", {}, "N"));
    this.sheet = element("div", { class: "rotlab-sheet" });
    const list = { class: "rotlab-chips", tabindex: 0, role: "listbox", "aria-label": "Hits", onscroll: this.repaint };
    this.list = element("div", list, this.sheet);
    this.heading = element("header", {}, this.order, this.next);
    this.empty = element("p", { class: "rotlab-empty" }, "Hits appear here, turned upright, for you to accept or reject.");
    this.node = element("div", { class: "rotlab-gallery" }, this.heading, this.list, this.empty);
  }

  reverse() {
    this.review.isWeakestFirst = !this.review.isWeakestFirst;
    this.list.scrollTop = 0;
    this.review.refresh();
  }

  reviewNext() {
    this.list.focus({ preventScroll: true });
    this.review.goToUnreviewed();
  }

  receive({ key }, bytes) {
    if (this.chips.has(key)) return;
    this.chips.set(key, URL.createObjectURL(new Blob([bytes])));
    for (const [old, address] of this.chips) {
      if (this.chips.size <= KEPT_CHIPS) break;
      if (this.cells.has(old)) continue;
      URL.revokeObjectURL(address);
      this.chips.delete(old);
    }
    this.repaint();
  }

  newCell() {
    const cell = { image: element("img", { alt: "", draggable: false }), label: element("span") };
    const buttons = verdictButtons(this.review, () => cell.hit);
    for (const button of buttons) button.tabIndex = -1;
    const properties = { class: "rotlab-chip", role: "option", onclick: () => this.review.goTo(cell.hit) };
    cell.node = element("div", properties, cell.image, cell.label, ...buttons);
    this.sheet.append(cell.node);
    return cell;
  }

  /** Scroll to a newly selected hit, but leave the user free to scroll away from it. */
  follow(pitch) {
    const { list, review } = this;
    const key = review.selected && review.selected.status !== "added" ? keyOf(review.selected) : null;
    if (key && key !== this.followed) {
      const top = Math.floor(review.shown.indexOf(review.selected) / this.columns) * pitch;
      list.scrollTop = Math.min(Math.max(list.scrollTop, top + pitch - list.clientHeight), top);
    }
    this.followed = key;
  }

  paint() {
    const { list, review } = this;
    const { shown } = review;
    this.empty.hidden = shown.length > 0;
    this.heading.hidden = list.hidden = !shown.length;
    this.order.textContent = review.isWeakestFirst ? "Weakest first ↑" : "Strongest first ↓";
    this.next.disabled = !review.counts.unreviewed;
    const columns = (this.columns = Math.max(Math.floor((list.clientWidth + GAP) / (SMALLEST_CELL + GAP)), 1));
    const pitch = (list.clientWidth + GAP) / columns;
    this.sheet.style.height = `${Math.ceil(shown.length / columns) * pitch}px`;
    this.follow(pitch);
    const first = Math.floor(list.scrollTop / pitch) * columns;
    const end = (Math.ceil((list.scrollTop + list.clientHeight) / pitch) + 1) * columns;
    const old = this.cells;
    this.cells = new Map();
    shown.slice(first, end).forEach((hit, offset) => {
      const [key, number] = [keyOf(hit), first + offset];
      if (this.cells.has(key)) return;
      const cell = Object.assign(old.get(key) ?? this.newCell(), { hit });
      old.delete(key);
      this.cells.set(key, cell);
      const [left, top] = [(number % columns) * pitch, Math.floor(number / columns) * pitch];
      cell.node.style.cssText = `left: ${left}px; top: ${top}px; width: ${pitch - GAP}px`;
      Object.assign(cell.node.dataset, { status: hit.status, number });
      cell.node.setAttribute("aria-selected", hit === review.selected);
      cell.label.textContent = hit.isExample ? "Example" : hit.status === "added" ? "Added" : hit.score.toFixed(2);
      cell.node.setAttribute("aria-label", hit.status === "added" ? cell.label.textContent : `${hit.score.toFixed(2)}, ${hit.status}`);
      if (!cell.image.src && this.chips.has(key)) cell.image.src = this.chips.get(key);
    });
    for (const cell of old.values()) cell.node.remove();
    this.timer ||= setTimeout(() => this.request(), REQUEST_MS);
  }

  request() {
    this.timer = 0;
    const inView = String([...this.cells.keys()]);
    const lacking = [...this.cells].filter(([key]) => !this.chips.has(key));
    if (inView !== this.asked && lacking.length) {
      this.send({ kind: "chips", poses: Object.fromEntries(lacking.map(([key, { hit }]) => [key, poseOf(hit)])) });
    }
    this.asked = inView;
  }

  close() {
    clearTimeout(this.timer);
    for (const address of this.chips.values()) URL.revokeObjectURL(address);
  }
}
