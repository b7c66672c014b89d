// What the two explorers' boards share: their markup, their repainting and the row of image previews.

import { element, oncePerFrame, watchAppearance } from "../dom.js";
import { hasGaps, paintRgba, paintSigned, pictureOf, unpacked } from "./pictures.js";

// Markup is made only from this package's own words. Whatever comes from the user goes through `write`.
export const figureMarkup = (name, caption, kind = "") =>
  `<figure class="${kind}"><canvas data-part="${name}" role="img" aria-label="${caption}"></canvas>
   <figcaption>${caption}<small data-part="${name}-note"></small></figcaption></figure>`;

export const statisticMarkup = (name, label, kind = "") =>
  `<div class="statistic ${kind}"><span>${label}</span><b data-part="${name}">–</b>
   <small data-part="${name}-note"></small></div>`;

export const keyMarkup = (kind, label) => `<span class="key ${kind}">${label}</span>`;

export const cardMarkup = (kind, title, aside, body) =>
  `<section class="card ${kind}"><header><h4>${title}</h4><span>${aside}</span></header>${body}</section>`;

export const chartMarkup = (name, label) =>
  `<div class="chart" data-part="${name}" role="img" aria-label="${label}"></div>`;

export const PREVIEWS_MARKUP = `<section class="card previews" data-part="previews" hidden>
  <header><h4>On an image</h4><span class="gap-key">no data, or too near it or the border</span></header>
  <div data-part="preview-list"></div></section>`;

const DISCONNECTED_MARKUP = `<p class="disconnected" role="status">
  The kernel that drew this has stopped. Run the cell again.</p>`;

/** Nodata is clear in every preview, and the style sheet hatches what lies behind it. */
function paintPreview(canvas, rgba) {
  paintRgba(canvas, rgba);
  canvas.classList.toggle("gaps", hasGaps(rgba));
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export class Board {
  /** `draw(fit)` runs at most once a frame, after a change of size, of `fit` or of one of the `traits`. */
  constructor(model, el, markup, traits, draw) {
    this.model = model;
    this.root = el.appendChild(element("div", { class: "rotlab-board waiting" }));
    this.root.innerHTML = DISCONNECTED_MARKUP + markup;
    this.parts = {};
    for (const part of this.root.querySelectorAll("[data-part]")) this.parts[part.dataset.part] = part;
    const paint = () => {
      if (!this.fit || !this.root.clientWidth) return false;
      this.root.classList.remove("waiting");
      draw(this.fit);
      return true;
    };
    // JupyterLab hides the page for part of a frame to change its theme, too briefly to count as a resize.
    this.repaint = oncePerFrame(() => paint() || requestAnimationFrame(paint));
    this.listeners = [
      ["change:fit", () => this.receive()],
      ["change:scene", () => this.showScene()],
      ["change:previews", () => this.showPreviews()],
      ...traits.map((trait) => [`change:${trait}`, this.repaint]),
    ];
    for (const [event, listener] of this.listeners) model.on(event, listener);
    this.stopWatching = watchAppearance(this.root, this.repaint);
    this.figures = [];
    this.receive();
    this.showScene();
  }

  receive() {
    this.fit = unpacked(this.model.get("fit"));
    this.repaint();
  }

  write(texts) {
    for (const [name, text] of Object.entries(texts)) this.parts[name].textContent = text;
  }

  /** Set a trait, and so the slider that is linked to it. */
  choose(trait, value) {
    if (this.model.get(trait) === value) return;
    this.model.set(trait, value);
    this.model.save_changes();
  }

  /** Fill `holder` with the kernels of these `indices`, and return their cells. */
  gallery(holder, kernels, indices) {
    // Cells are reused, since a new canvas costs far more than its picture.
    while (holder.children.length > indices.length) holder.lastChild.remove();
    return indices.map((index, place) => {
      const parts = () => [element("canvas"), element("i", {}, element("u")), element("small")];
      const cell = holder.children[place] ?? holder.appendChild(element("div", {}, ...parts()));
      if (cell.kernels !== kernels || cell.index !== index) {
        paintSigned(cell.firstChild, pictureOf(kernels, index), 110 * kernels.scales[index]);
      }
      return Object.assign(cell, { kernels, index });
    });
  }

  /** Show a weight from -1 to 1 as the bar under a gallery's cell. */
  showWeight(cell, weight) {
    const bar = cell.querySelector("u");
    bar.style.transform = `scaleX(${weight})`;
    bar.className = weight < 0 ? "negative" : "";
  }

  /** Dim the previews that were not made for these settings. They stay until their successors come. */
  expectPreviews(settings) {
    this.settings = settings;
    const outdated = this.figures.filter((figure) => figure.dataset.settings !== settings);
    for (const figure of this.figures) figure.classList.toggle("stale", outdated.includes(figure));
    this.root.dataset.previews = this.figures.length && !outdated.length ? settings : "";
  }

  showScene() {
    const scene = unpacked(this.model.get("scene"));
    this.parts.previews.hidden = !scene;
    if (!scene) return;
    const list = this.parts["preview-list"];
    list.innerHTML = ["Image", ...scene.captions].map((caption) => figureMarkup("", caption)).join("");
    list.style.setProperty("--aspect", scene.rgba.shape[1] / scene.rgba.shape[0]);
    paintPreview(list.querySelector("canvas"), scene.rgba);
    list.querySelector("small").textContent = scene.note;
    this.figures = Array.from(list.children).slice(1);
    this.showPreviews();
  }

  showPreviews() {
    const previews = unpacked(this.model.get("previews"));
    this.figures.forEach((figure, index) => {
      const picture = previews?.pictures[index];
      if (!picture) return;
      paintPreview(figure.firstChild, picture.rgba);
      const ramp = picture.ramp ? ["0", element("i", { class: "ramp" }), `${picture.ramp}`, element("br")] : [];
      figure.querySelector("small").replaceChildren(...ramp, picture.note);
      figure.dataset.settings = previews.settings;
    });
    this.expectPreviews(this.settings);
  }

  close() {
    this.fit = null;
    this.stopWatching();
    for (const [event, listener] of this.listeners) this.model.off(event, listener);
  }
}
