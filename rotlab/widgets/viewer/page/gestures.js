// What the pointer does on the map. A gesture is an object with `move(point)` and `end(isClick)`.

import { angleTowards, distance, handles, offsetIn, reshaped } from "./shapes.js";

export const TOOLS = ["pan", "box", "circle", "add"];
const CLICK_PIXELS = 4;
const GRIP_PIXELS = 11;

export class Gestures {
  constructor({ canvas, camera, review, tool, onChange }) {
    Object.assign(this, { canvas, camera, review, tool, onChange, pointers: new Map(), gesture: null });
    // `draft` is the shape under the pointer. A box stays one between its drag and the click for its width.
    Object.assign(this, { draft: null, isAwaitingWidth: false, start: null });
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", () => this.abandon());
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("dblclick", ({ offsetX, offsetY }) => {
      camera.fly({ ...camera.at(offsetX, offsetY), zoom: 2 * camera.zoom });
    });
  }

  abandon() {
    this.pointers.clear();
    Object.assign(this, { gesture: null, isAwaitingWidth: false });
    this.sketch(null);
  }

  sketch(shape) {
    this.draft = shape && { ...shape, status: "added" };
    this.onChange();
  }

  /** Put the tool's shape in the middle of the map, for those who use no pointer. */
  placeAtCentre() {
    const { row, col, zoom } = this.camera;
    const isRound = Number(this.tool.get() === "circle");
    const shape = { row, col, height: 64 / zoom, width: 64 / zoom, angle: 0, isRound, hasFront: 0 };
    this.finish(this.tool.get() === "add" ? this.stamp({ row, col }) : shape);
  }

  finish(shape) {
    const isAdding = this.tool.get() === "add";
    this.abandon();
    if (shape) this.review.add(shape, { canBeExample: !isAdding });
    if (shape && !isAdding) this.tool.set("pan");
  }

  stamp(point) {
    const size = 48 / this.camera.zoom;
    const like = this.review.example ?? this.review.all.at(-1) ?? { height: size, width: size, isRound: 1 };
    return { ...like, ...point, angle: 0, hasFront: 0 };
  }

  press(event) {
    if (event.button > 1) return;
    const { offsetX: x, offsetY: y } = event;
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, { x, y });
    this.start = { x, y };
    const point = this.camera.at(x, y);
    if (this.pointers.size > 1) this.gesture = null;
    else if (event.button === 1) this.gesture = this.panning(point);
    else if (this.isAwaitingWidth) this.gesture = this.widening(point);
    else if (this.tool.get() === "pan") this.gesture = this.editing(point) ?? this.panning(point);
    else this.gesture = this.drawing(point);
  }

  move({ pointerId, offsetX: x, offsetY: y }) {
    const last = this.pointers.get(pointerId);
    const point = this.camera.at(x, y);
    if (!last) return this.hover(point);
    const other = [...this.pointers.values()].find((pointer) => pointer !== last);
    this.pointers.set(pointerId, { x, y });
    if (other) {
      const spread = (pointer) => Math.hypot(pointer.x - other.x, pointer.y - other.y) || 1;
      return this.camera.zoomAbout(other.x, other.y, spread({ x, y }) / spread(last));
    }
    if (this.start && Math.hypot(x - this.start.x, y - this.start.y) > CLICK_PIXELS) this.start = null;
    if (!this.start) this.gesture?.move(point);
  }

  release({ pointerId }) {
    if (!this.pointers.delete(pointerId)) return;
    this.gesture?.end(this.start !== null);
    this.gesture = null;
  }

  wheel(event) {
    // Until the map is clicked, the wheel scrolls the notebook past it.
    if (!event.ctrlKey && !this.canvas.closest(".rotlab-viewer").matches(":focus-within")) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const rate = event.ctrlKey && Math.abs(pixels) < 50 ? 0.01 : 0.003; // a pinch on a touchpad
    this.camera.zoomAbout(event.offsetX, event.offsetY, Math.exp(-pixels * rate));
  }

  hover(point) {
    if (this.isAwaitingWidth) this.sketch(reshaped(this.draft, "width", point));
    const role = this.tool.get() === "pan" ? (this.roleAt(point) ?? (this.hitAt(point) && "hit")) : "draw";
    const cursors = { draw: "crosshair", centre: "move" };
    this.canvas.style.cursor = role ? (cursors[role] ?? "pointer") : "";
  }

  hitAt(point) {
    const slack = 7 / this.camera.zoom;
    const size = Math.max(this.review.shown.at(-1)?.height ?? 0, this.review.shown.at(-1)?.width ?? 0);
    const hit = this.review.nearest(point, 2 * size + slack);
    return hit && (this.holds(hit, point) || distance(hit, point) < slack) ? hit : null;
  }

  holds(hit, point) {
    const { forward, right } = offsetIn(hit, point);
    return Math.abs(forward) < hit.height / 2 && Math.abs(right) < hit.width / 2;
  }

  roleAt(point) {
    const { selected } = this.review;
    if (selected?.status !== "added") return null;
    const isNear = (grip) => distance(grip, point) * this.camera.zoom < GRIP_PIXELS;
    return handles(selected, this.camera.zoom).find(isNear)?.role ?? (this.holds(selected, point) ? "centre" : null);
  }

  panning(anchor) {
    const { camera, review } = this;
    return {
      move: ({ row, col }) => camera.pan((anchor.col - col) * camera.zoom, (anchor.row - row) * camera.zoom),
      end: (isClick) => isClick && review.select(this.hitAt(anchor)),
    };
  }

  editing(anchor) {
    const role = this.roleAt(anchor);
    const hit = this.review.selected;
    const moved = ({ row, col }) => ({ ...hit, row: hit.row + row - anchor.row, col: hit.col + col - anchor.col });
    return role && {
      move: (point) => this.sketch(role === "centre" ? moved(point) : reshaped(hit, role, point)),
      end: (isClick) => {
        if (!isClick) this.review.add(this.draft, { replacing: hit });
        this.sketch(null);
      },
    };
  }

  widening(point) {
    const move = (to) => this.sketch(reshaped(this.draft, "width", to));
    // A click on the box's own axis, where the drag ended, keeps it square.
    const isOnAxis = Math.abs(offsetIn(this.draft, point).right) * this.camera.zoom < CLICK_PIXELS;
    if (isOnAxis) this.sketch({ ...this.draft, width: this.draft.height });
    else move(point);
    return { move, end: () => this.finish(this.draft) };
  }

  drawing(anchor) {
    const tool = this.tool.get();
    const shapeTo = (point) => {
      const [length, angle] = [Math.max(distance(anchor, point), 2), angleTowards(anchor, point)];
      if (tool === "add") return { ...this.stamp(anchor), angle, hasFront: 1 };
      if (tool === "circle") return { ...anchor, height: 2 * length, width: 2 * length, angle: 0, isRound: 1, hasFront: 0 };
      const centre = { row: (anchor.row + point.row) / 2, col: (anchor.col + point.col) / 2 };
      return { ...centre, height: length, width: 0.6 * length, angle, isRound: 0, hasFront: 1 };
    };
    return {
      move: (point) => this.sketch(shapeTo(point)),
      end: (isClick) => {
        if (isClick) return this.finish(tool === "add" ? this.stamp(anchor) : null);
        if (tool !== "box") return this.finish(this.draft);
        this.isAwaitingWidth = true;
        this.onChange();
      },
    };
  }
}
