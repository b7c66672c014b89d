// Small SVG charts. They take their colours from the style sheet, and so follow the theme.

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = { left: 34, right: 12, top: 8, bottom: 34 };

/** About `count` round numbers from `low` to `high`. */
export function roundTicks(low, high, count = 4) {
  const rough = (high - low) / count || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high + 1e-9; n++) ticks.push(+(n * step).toPrecision(6));
  return ticks;
}

export function logTicks(high) {
  return [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000].filter((tick) => tick <= high);
}

export class Chart {
  /** It fills `holder`, whose size the style sheet sets. */
  constructor(holder) {
    this.svg = holder.appendChild(document.createElementNS(SVG, "svg"));
  }

  /** Wipe the chart and draw its axes, each `{low, high, ticks}`; `x` has a `label` and may be `log`; `y` may have a `format`. */
  begin(x, y) {
    const { clientWidth: width, clientHeight: height } = this.svg.parentElement;
    const [left, right] = [MARGIN.left, Math.max(width - MARGIN.right, MARGIN.left + 1)];
    const [top, bottom] = [MARGIN.top, Math.max(height - MARGIN.bottom, MARGIN.top + 1)];
    const [warp, unwarp] = x.log ? [Math.log, Math.exp] : [Number, Number];
    const perPixel = (warp(x.high) - warp(x.low) || 1) / (right - left);
    this.x = (value) => left + (warp(value) - warp(x.low)) / perPixel;
    this.y = (value) => bottom - ((bottom - top) * (Math.min(value, y.high) - y.low)) / (y.high - y.low);
    this.valueAt = (pixel) => Math.max(x.low, Math.min(x.high, unwarp(warp(x.low) + (pixel - left) * perPixel)));
    Object.assign(this, { left, right, top, bottom });
    this.svg.replaceChildren();
    for (const tick of y.ticks) {
      this.add("path", "grid", { d: `M${left} ${Math.round(this.y(tick)) + 0.5}H${right}` });
      this.text(left - 6, this.y(tick) + 3.5, y.format?.(tick) ?? tick, "end");
    }
    for (const tick of x.ticks) this.text(this.x(tick), bottom + 15, tick, "middle");
    this.text((left + right) / 2, bottom + 30, x.label, "middle");
  }

  add(tag, kind, attributes) {
    const shape = this.svg.appendChild(document.createElementNS(SVG, tag));
    shape.setAttribute("class", kind);
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    return shape;
  }

  text(x, y, words, anchor) {
    this.add("text", "", { x, y, "text-anchor": anchor }).textContent = words;
  }

  /** `values[index]` against `position(index)`. */
  line(kind, values, position) {
    const points = Array.from(values, (value, index) => {
      return `${this.x(position(index)).toFixed(1)},${this.y(value).toFixed(1)}`;
    });
    return this.add("polyline", `line ${kind}`, { points: points.join(" ") });
  }

  /** Bars up from the axis, at whole-numbered `[x, y]` points. */
  bars(kind, points) {
    const d = points.map(([x, y]) => `M${this.x(x).toFixed(1)} ${this.bottom}V${this.y(y).toFixed(1)}`);
    const width = Math.max(1, Math.min(14, 0.7 * (this.x(1) - this.x(0))));
    this.add("path", `bars ${kind}`, { d: d.join(""), "stroke-width": width });
  }

  rule(x) {
    this.add("path", "rule", { d: `M${this.x(x)} ${this.top}V${this.bottom}` });
  }

  dot(kind, x, y, radius = 4.5) {
    return this.add("circle", `dot ${kind}`, { cx: this.x(x), cy: this.y(y), r: radius });
  }

  /** Call `choose` with the x value under the pointer while it is pressed. */
  onDrag(choose) {
    const follow = (event) => choose(this.valueAt(event.clientX - this.svg.getBoundingClientRect().left));
    this.svg.classList.add("draggable");
    this.svg.onpointerdown = (event) => {
      this.svg.setPointerCapture(event.pointerId);
      follow(event);
    };
    this.svg.onpointermove = (event) => this.svg.hasPointerCapture(event.pointerId) && follow(event);
  }
}
