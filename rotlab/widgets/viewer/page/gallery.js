// Hits turned upright. Only the rows in view exist, so 50,000 hits cost no more than 20.

import { element, oncePerFrame } from "../../dom.js";
import { dropdown } from "./forms.js";
import { poseOf } from "./hits.js";
import { ORDERS } from "./order.js";
import { captionOf, verdictButtons } from "./verdict.js";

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
    this.order = dropdown("Order", ORDERS, review.order, (order) => this.reorder(order));
    const next = { title: "Go to the next unreviewed hit (N)", onclick: () => this.reviewNext() };
    this.next = element("button", next, "Review next ", element("kbd", {}, "N"));
    this.sheet = element("div", { class: "rotlab-sheet" });
    const role = { role: "listbox", "aria-multiselectable": true, "aria-label": "Hits" };
    this.list = element("div", { class: "rotlab-chips", tabindex: 0, onscroll: this.repaint, ...role }, this.sheet);
    this.heading = element("header", {}, this.order, this.next);
    this.empty = element("p", { class: "rotlab-empty" }, "Hits appear here, turned upright, for you to accept or reject.");
    this.node = element("div", { class: "rotlab-gallery" }, this.heading, this.list, this.empty);
  }

  reorder(order) {
    this.review.order = order;
    this.list.scrollTop = 0;
    this.review.refresh();
  }

  reviewNext() {
    this.list.focus({ preventScroll: true });
    this.review.goToUnreviewed();
  }

  /** Forget every picture, since the bands or the contrast have changed, or messages may have been lost. */
  reset() {
    this.close();
    this.sheet.replaceChildren();
    Object.assign(this, { cells: new Map(), chips: new Map(), asked: "", timer: 0 });
    this.repaint();
  }

  /** As in a list of files: Ctrl adds a hit to the selection, and Shift all up to it. */
  pick(hit, event) {
    const { review } = this;
    const ends = [review.selection[0], hit].map((one) => review.queue.indexOf(one));
    if (event.ctrlKey || event.metaKey) review.toggle(hit);
    else if (!event.shiftKey || ends[0] < 0) review.goTo(hit);
    else review.select([review.selection[0], ...review.queue.slice(Math.min(...ends), Math.max(...ends) + 1)]);
  }

  selectInView() {
    const { top, bottom } = this.list.getBoundingClientRect();
    const isSeen = ({ node }) => {
      const box = node.getBoundingClientRect();
      return top < box.top + box.height / 2 && box.top + box.height / 2 < bottom;
    };
    this.review.select([...this.cells.values()].filter(isSeen).map((cell) => cell.hit));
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
    const buttons = verdictButtons(this.review, () => (this.review.selection.includes(cell.hit) ? this.review.selection : [cell.hit]));
    for (const button of buttons) button.tabIndex = -1;
    const properties = { class: "rotlab-chip", role: "option", onclick: (event) => this.pick(cell.hit, event) };
    cell.node = element("div", properties, cell.image, cell.label, ...buttons);
    this.sheet.append(cell.node);
    return cell;
  }

  /** Scroll to a newly selected hit, but leave the user free to scroll away from it. */
  follow(pitch) {
    const { list, review } = this;
    const key = review.selected && review.selected.status !== "added" ? keyOf(review.selected) : null;
    if (key && key !== this.followed) {
      const top = Math.floor(Math.max(review.queue.indexOf(review.selected), 0) / this.columns) * pitch;
      list.scrollTop = Math.min(Math.max(list.scrollTop, top + pitch - list.clientHeight), top);
    }
    this.followed = key;
  }

  paint() {
    const { list, review } = this;
    const { queue } = review;
    if (!this.node.clientWidth) return;
    this.empty.hidden = queue.length > 0;
    this.heading.hidden = list.hidden = !queue.length;
    this.next.disabled = !queue.some((hit) => hit.status === "unreviewed");
    const columns = (this.columns = Math.max(Math.floor((list.clientWidth + GAP) / (SMALLEST_CELL + GAP)), 1));
    const pitch = (list.clientWidth + GAP) / columns;
    this.sheet.style.height = `${Math.ceil(queue.length / columns) * pitch}px`;
    this.follow(pitch);
    const first = Math.floor(list.scrollTop / pitch) * columns;
    const end = (Math.ceil((list.scrollTop + list.clientHeight) / pitch) + 1) * columns;
    const old = this.cells;
    this.cells = new Map();
    queue.slice(first, end).forEach((hit, offset) => {
      const [key, number] = [keyOf(hit), first + offset];
      if (this.cells.has(key)) return;
      const cell = Object.assign(old.get(key) ?? this.newCell(), { hit });
      old.delete(key);
      this.cells.set(key, cell);
      const [left, top] = [(number % columns) * pitch, Math.floor(number / columns) * pitch];
      cell.node.style.cssText = `left: ${left}px; top: ${top}px; width: ${pitch - GAP}px`;
      cell.label.style.color = review.hasClasses ? review.colourOf(hit.label) : "";
      const status = review.isMiss(hit) ? "miss" : hit.status;
      Object.assign(cell.node.dataset, { status, number, row: hit.row, col: hit.col, label: hit.label });
      cell.node.setAttribute("aria-selected", review.selection.includes(hit));
      cell.label.textContent = captionOf(hit, review);
      const verdict = hit.status === "added" ? [] : [hit.status];
      const name = review.hasClasses ? [review.nameOf(hit.label)] : [];
      cell.node.title = [cell.label.textContent, ...name, ...verdict].join(", ");
      cell.node.setAttribute("aria-label", cell.node.title);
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
