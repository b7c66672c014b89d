// What the pointer does on the map. A gesture is an object with `move(point)` and `end(isClick)`.

import { angleTowards, distance, handles, holds, offsetIn, rectangle, reshaped, ringsHold } from "./shapes.js";

const GROUND_TOOLS = ["area", "patch"];
const CLICK_PIXELS = 4;
const GRIP_PIXELS = 11;
const DOUBLE_CLICK_MS = 500;

export class Gestures {
  constructor({ canvas, camera, review, audit, onChange }) {
    Object.assign(this, { canvas, camera, review, audit, onChange, tool: "pan", pointers: new Map(), gesture: null });
    // `draft` is the shape under the pointer. A box stays one between its drag and the click for its width.
    Object.assign(this, { draft: null, isAwaitingWidth: false, start: null });
    // The `corners` of a polygon that is being clicked out, and the `ring` that is drawn for it or for a drag.
    Object.assign(this, { corners: [], ring: null });
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", () => this.abandon());
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("dblclick", ({ offsetX, offsetY }) => {
      if (this.tool !== "pan" || audit.isOpen || performance.now() < this.drawnAt + DOUBLE_CLICK_MS) return;
      camera.fly({ ...camera.at(offsetX, offsetY), zoom: 2 * camera.zoom });
    });
  }

  choose(tool) {
    this.tool = tool;
    this.abandon();
  }

  abandon() {
    this.pointers.clear();
    Object.assign(this, { gesture: null, isAwaitingWidth: false, corners: [], ring: null });
    this.sketch(null);
  }

  sketch(shape) {
    this.draft = shape && { label: this.review.label, ...shape, status: "added" };
    this.onChange();
  }

  /** Put the tool's shape in the middle of the map, for those who use no pointer. */
  placeAtCentre() {
    const { row, col, zoom, width, height } = this.camera;
    const middle = () => rectangle(this.camera.at(width / 4, height / 4), this.camera.at(0.75 * width, 0.75 * height));
    if (GROUND_TOOLS.includes(this.tool)) return this.enclose(this.corners.length > 2 ? this.corners : middle());
    const isRound = Number(this.tool === "circle");
    const shape = { row, col, height: 64 / zoom, width: 64 / zoom, angle: 0, isRound, hasFront: 0 };
    this.finish(this.tool === "add" ? this.stamp({ row, col }) : shape);
  }

  finish(shape) {
    if (!shape) return this.abandon();
    if (this.tool === "add") this.review.addAt(shape);
    else this.review.mark(shape);
    this.leaveTool(this.tool === "add" ? "add" : "pan");
  }

  enclose(corners) {
    this.review.kernel.edit({ kind: this.tool, corners });
    this.leaveTool("pan");
  }

  leaveTool(next) {
    this.drawnAt = performance.now();
    this.choose(next);
  }

  /** What Add gives if the kernel finds no better fit. */
  stamp(point) {
    const { all, label } = this.review;
    const own = all.filter((hit) => hit.label === label);
    const size = 48 / this.camera.zoom;
    const like = own.find((hit) => hit.isExample) ?? own.at(-1) ?? { height: size, width: size, isRound: 1 };
    return { ...like, ...point, label, angle: 0, hasFront: 0 };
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
    else if (this.audit.isOpen) this.gesture = this.panning(point, () => this.audit.toggle(point, this.camera.zoom));
    else if (GROUND_TOOLS.includes(this.tool)) this.gesture = this.enclosing(point);
    else if (this.tool === "pan" && event.shiftKey) this.gesture = this.gathering(point);
    else if (this.tool === "pan") this.gesture = this.editing(point) ?? this.panning(point, () => this.pick(point));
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
    if (this.corners.length) this.outline([...this.corners, [point.row, point.col]]);
    const role = this.tool === "pan" && !this.audit.isOpen ? (this.roleAt(point) ?? (this.hitAt(point) && "hit")) : "draw";
    const cursors = { draw: "crosshair", centre: "move" };
    this.canvas.style.cursor = role ? (cursors[role] ?? "pointer") : "";
  }

  outline(ring) {
    this.ring = ring;
    this.onChange();
  }

  /** The nearest hit that is under a point, or whose dot is. */
  hitAt(point) {
    const slack = 7 / this.camera.zoom;
    const isUnder = (hit) =>
      Math.abs(hit.row - point.row) < hit.height + hit.width + slack && (holds(hit, point) || distance(hit, point) < slack);
    return this.review.shown.filter(isUnder).sort((a, b) => distance(a, point) - distance(b, point))[0] ?? null;
  }

  pick(point) {
    const hit = this.hitAt(point);
    this.review.select(hit ? [hit] : []);
  }

  roleAt(point) {
    const { selected } = this.review;
    if (selected?.status !== "added") return null;
    const isNear = (grip) => distance(grip, point) * this.camera.zoom < GRIP_PIXELS;
    return handles(selected, this.camera.zoom).find(isNear)?.role ?? (holds(selected, point) ? "centre" : null);
  }

  panning(anchor, onClick) {
    const { camera } = this;
    return {
      move: ({ row, col }) => camera.pan((anchor.col - col) * camera.zoom, (anchor.row - row) * camera.zoom),
      end: (isClick) => isClick && onClick?.(),
    };
  }

  gathering(anchor) {
    const { review } = this;
    return {
      move: (point) => this.outline(rectangle(anchor, point)),
      end: (isClick) => {
        if (isClick) review.toggle(this.hitAt(anchor));
        else review.select(review.shown.filter((hit) => ringsHold([this.ring], hit)));
        this.outline(null);
      },
    };
  }

  /** A drag gives a rectangle. Clicks give a polygon, which a click on its first or last corner closes. */
  enclosing(anchor) {
    const { corners, camera } = this;
    const isOn = ([row, col]) => distance({ row, col }, anchor) * camera.zoom < GRIP_PIXELS;
    return {
      move: (point) => corners.length || this.outline(rectangle(anchor, point)),
      end: (isClick) => {
        if (!isClick && !corners.length) return this.enclose(this.ring);
        if (corners.length > 2 && (isOn(corners[0]) || isOn(corners.at(-1)))) return this.enclose(corners);
        corners.push([anchor.row, anchor.col]);
        this.outline(corners);
      },
    };
  }

  editing(anchor) {
    const role = this.roleAt(anchor);
    const hit = this.review.selected;
    const moved = ({ row, col }) => ({ ...hit, row: hit.row + row - anchor.row, col: hit.col + col - anchor.col });
    return role && {
      move: (point) => this.sketch(role === "centre" ? moved(point) : reshaped(hit, role, point)),
      end: (isClick) => {
        if (isClick) this.pick(anchor);
        else this.review.mark(this.draft, hit);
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
    const { tool } = this;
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
