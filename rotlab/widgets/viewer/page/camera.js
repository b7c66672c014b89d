// Which part of the square view is on screen. Pixel centres are integers, as in Python.

const CLOSEST = 32;
const FLIGHT_MS = 320;

export class Camera {
  constructor([rows, cols], onChange) {
    Object.assign(this, { rows, cols, onChange, width: 0, height: 0, flight: 0, destination: null });
    Object.assign(this, { row: (rows - 1) / 2, col: (cols - 1) / 2, zoom: 1 });
  }

  x(col) {
    return (col - this.col) * this.zoom + this.width / 2;
  }

  y(row) {
    return (row - this.row) * this.zoom + this.height / 2;
  }

  at(x, y) {
    return {
      row: (y - this.height / 2) / this.zoom + this.row,
      col: (x - this.width / 2) / this.zoom + this.col,
    };
  }

  /** The top, left, bottom and right of the ground in view. */
  get window() {
    const [first, last] = [this.at(0, 0), this.at(this.width, this.height)];
    return [first.row, first.col, last.row, last.col].map(Math.round);
  }

  /** The view of the whole image. */
  get whole() {
    const zoom = Math.min(this.width / this.cols, this.height / this.rows, CLOSEST);
    return { row: (this.rows - 1) / 2, col: (this.cols - 1) / 2, zoom };
  }

  limited(zoom) {
    return Math.min(Math.max(zoom, this.whole.zoom * 0.8), CLOSEST);
  }

  jump(view) {
    cancelAnimationFrame(this.flight);
    this.destination = null;
    this.place(view);
  }

  place({ row = this.row, col = this.col, zoom = this.zoom }) {
    this.zoom = this.limited(zoom);
    this.row = Math.min(Math.max(row, 0), this.rows - 1);
    this.col = Math.min(Math.max(col, 0), this.cols - 1);
    this.onChange();
  }

  pan(right, down) {
    this.jump({ row: this.row + down / this.zoom, col: this.col + right / this.zoom });
  }

  /** Zoom, keeping the ground under (x, y) still. */
  zoomAbout(x, y, factor) {
    const zoom = this.limited(this.zoom * factor);
    const { row, col } = this.at(x, y);
    this.jump({ row: row - (y - this.height / 2) / zoom, col: col - (x - this.width / 2) / zoom, zoom });
  }

  /** Steps add up even while an earlier one is still under way. */
  step({ right = 0, down = 0, factor = 1 }) {
    const { row, col, zoom } = this.destination ?? this;
    this.fly({ row: row + down / zoom, col: col + right / zoom, zoom: zoom * factor });
  }

  fly({ row, col, zoom }) {
    const from = { row: this.row, col: this.col, zoom: this.zoom };
    const to = { row, col, zoom: this.limited(zoom) };
    const screens = (Math.hypot(row - from.row, col - from.col) * Math.min(from.zoom, to.zoom)) / this.width;
    // A long flight shows only a blur of tiles that have not arrived.
    if (screens > 4 || matchMedia("(prefers-reduced-motion: reduce)").matches) return this.jump(to);
    cancelAnimationFrame(this.flight);
    this.destination = to;
    const start = performance.now();
    const advance = () => {
      const time = Math.min((performance.now() - start) / FLIGHT_MS, 1);
      const between = (a, b) => a + (b - a) * (1 - (1 - time) ** 3);
      if (time === 1) return this.jump(to);
      // Easing the ground's width with its centre moves every point in a straight line.
      const zoom = 1 / between(1 / from.zoom, 1 / to.zoom);
      this.place({ row: between(from.row, row), col: between(from.col, col), zoom });
      this.flight = requestAnimationFrame(advance);
    };
    advance();
  }
}
