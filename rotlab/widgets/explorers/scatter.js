// A bank's members at their unfolded coordinates, in three dimensions that can be turned.

import { freshContext, themed } from "../dom.js";

const GLIDE_MILLISECONDS = 280;
const ARROW_TURNS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };

export class Scatter {
  /** `point(member)` is called as the pointer passes a member, and `repaint()` when the view has changed. */
  constructor(canvas, point, repaint) {
    Object.assign(this, { canvas, repaint, spin: 0.3, tilt: 1.0, places: [] });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pointAt(event, point);
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) this.turn(event.movementX, event.movementY);
      else this.pointAt(event, point);
    };
    canvas.onkeydown = (event) => {
      if (!ARROW_TURNS[event.key]) return;
      event.preventDefault();
      event.stopPropagation();
      this.turn(...ARROW_TURNS[event.key]);
    };
  }

  pointAt({ offsetX, offsetY }, point) {
    const gaps = this.places.map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    const least = Math.min(...gaps);
    if (least < 24) point(gaps.indexOf(least));
  }

  turn(right, down) {
    this.spin += right / 100;
    this.tilt -= down / 100;
    this.repaint();
  }

  /** The (member, 3) coordinates to draw now. New ones glide from the old, which shows what an axis adds. */
  glidingTo(points) {
    if (points !== this.target) {
      const glides = this.now?.length === points.length && !matchMedia("(prefers-reduced-motion)").matches;
      Object.assign(this, { target: points, source: glides ? this.now : points, start: performance.now() });
    }
    const left = Math.max(1 - (performance.now() - this.start) / GLIDE_MILLISECONDS, 0) ** 3;
    this.now = points.map((value, index) => value + left * (this.source[index] - value));
    if (this.now.some((value, index) => value !== points[index])) this.repaint();
    return this.now;
  }

  /** `points` lie within the unit ball, `links` are pairs of members, and `colours` are RGBA bytes. */
  draw({ points, links, colours }, chosen) {
    const { canvas } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    const context = Object.assign(freshContext(canvas), { lineWidth: 1 });
    const [now, reach] = [this.glidingTo(points), 0.5 * Math.min(0.9 * width, height) - 8];
    this.places = Array.from({ length: now.length / 3 }, (_, member) => {
      const [first, second, third] = now.subarray(3 * member, 3 * member + 3);
      const across = first * Math.cos(this.spin) - second * Math.sin(this.spin);
      const away = first * Math.sin(this.spin) + second * Math.cos(this.spin);
      const up = away * Math.cos(this.tilt) + third * Math.sin(this.tilt);
      const near = third * Math.cos(this.tilt) - away * Math.sin(this.tilt);
      const zoom = reach / (1 - 0.15 * near);
      return [width / 2 + zoom * across, height / 2 - zoom * up, near];
    });
    for (let link = 0; link < links.length; link += 2) {
      const [from, to] = [this.places[links[link]], this.places[links[link + 1]]];
      context.strokeStyle = `rgb(135 142 155 / ${0.42 + 0.13 * (from[2] + to[2])})`;
      context.beginPath();
      context.moveTo(from[0], from[1]);
      context.lineTo(to[0], to[1]);
      context.stroke();
    }
    const size = Math.max(1.5, Math.min(5.5, 42 / Math.sqrt(this.places.length)));
    const circle = (member, extra) => {
      const [x, y, near] = this.places[member];
      context.beginPath();
      context.arc(x, y, size * (1 + 0.25 * near) + extra, 0, 2 * Math.PI);
    };
    for (const member of [...this.places.keys()].sort((a, b) => this.places[a][2] - this.places[b][2])) {
      context.fillStyle = `rgb(${colours.subarray(4 * member, 4 * member + 3).join(" ")})`;
      circle(member, 0);
      context.fill();
    }
    Object.assign(context, { strokeStyle: themed(canvas, "text"), lineWidth: 2 });
    circle(chosen, 4);
    context.stroke();
  }
}
