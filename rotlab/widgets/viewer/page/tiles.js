// The image: asks for the tiles in view, keeps the recent ones, and stands others in for those to come.

const KEPT_TILES = 160;
const REQUEST_MS = 60;

export class Tiles {
  constructor(scene, camera, send, onChange) {
    Object.assign(this, { scene, camera, send, onChange, cache: new Map(), asked: "", timer: 0, share: 0, look: 0 });
  }

  /** Forget every tile, since the bands or the contrast have changed, or messages may have been lost. */
  reset(look) {
    this.forget();
    Object.assign(this, { look, asked: "" });
    this.onChange();
  }

  async receive({ place, share, look }, bytes) {
    const bitmap = await createImageBitmap(new Blob([bytes]));
    if (look !== this.look) return bitmap.close();
    const old = this.cache.get(String(place));
    if (old?.share >= share) return bitmap.close();
    old?.bitmap.close();
    this.cache.set(String(place), { bitmap, share });
    for (const [key, tile] of this.cache) {
      if (this.cache.size <= KEPT_TILES) break;
      tile.bitmap.close();
      this.cache.delete(key);
    }
    this.onChange();
  }

  /** The level and the places of the tiles that a view needs, the most central first. */
  needed({ row, col, zoom }) {
    const { matrix: [a, b, c, d], offset, fileShape, tile, topLevel } = this.scene;
    const exact = Math.log2(1 / (zoom * Math.min(devicePixelRatio, 2)));
    const level = Math.min(Math.max(Math.floor(exact + 0.25), 0), topLevel);
    const [down, across] = [this.camera.height / 2 / zoom, this.camera.width / 2 / zoom];
    const [rows, cols] = [[a, b], [c, d]].map(([byRow, byCol], axis) => {
      const centre = byRow * row + byCol * col + offset[axis] + 0.5;
      const reach = Math.abs(byRow) * down + Math.abs(byCol) * across;
      const inside = (pixel) => Math.min(Math.max(pixel, 0), fileShape[axis] - 1);
      return [centre - reach, centre + reach].map((pixel) => Math.floor(inside(pixel) / (tile << level)));
    });
    const places = [];
    for (let i = rows[0]; i <= rows[1]; i++) for (let j = cols[0]; j <= cols[1]; j++) places.push([level, i, j]);
    const distance = ([, i, j]) => Math.hypot(2 * i - rows[0] - rows[1], 2 * j - cols[0] - cols[1]);
    return places.sort((p, q) => distance(p) - distance(q));
  }

  draw(context) {
    const { camera, scene } = this;
    const [a, b, c, d] = scene.matrix;
    const places = this.needed(camera);
    const shares = places.map((place) => this.cache.get(String(place))?.share ?? 0);
    this.share = shares.reduce((sum, share) => sum + share, 0) / shares.length;
    // From the file's pixel corners to the screen.
    const toScreen = new DOMMatrix()
      .translate(camera.x(0), camera.y(0))
      .scale(camera.zoom)
      .multiply(new DOMMatrix([d, b, c, a, scene.offset[1], scene.offset[0]]).inverse())
      .translate(-0.5, -0.5);
    context.save();
    context.setTransform(context.getTransform().multiply(toScreen));
    context.imageSmoothingEnabled = camera.zoom < 6;
    places.forEach((place, number) => {
      if (shares[number] < 1) this.drawStandIns(context, place);
      this.drawPart(context, place, place);
    });
    context.restore();
    this.timer ||= setTimeout(() => this.request(), REQUEST_MS);
  }

  drawStandIns(context, place) {
    const [level, row, col] = place;
    for (let up = this.scene.topLevel - level; up > 0; up--) {
      const coarser = (steps) => [level + steps, row >> steps, col >> steps];
      const isHidden = up > 1 && this.cache.get(String(coarser(up - 1)))?.share === 1;
      if (!isHidden) this.drawPart(context, coarser(up), place);
    }
    for (let quarter = 0; level > 0 && quarter < 4; quarter++) {
      const finer = [level - 1, 2 * row + (quarter >> 1), 2 * col + (quarter & 1)];
      this.drawPart(context, finer, finer);
    }
  }

  /** Draw what the tile at `source` holds of the ground of the tile at `target`. */
  drawPart(context, source, [level, row, col]) {
    const key = String(source);
    const tile = this.cache.get(key);
    if (!tile) return;
    this.cache.delete(key); // a Map keeps the order of insertion, so the oldest come first
    this.cache.set(key, tile);
    const { tile: size, fileShape } = this.scene;
    const [side, step] = [size << level, 1 << source[0]];
    const [top, left] = [row * side, col * side];
    const [height, width] = [Math.min(side, fileShape[0] - top), Math.min(side, fileShape[1] - left)];
    const overlap = 0.7 / (this.camera.zoom * devicePixelRatio); // or the background would show in the joints
    const from = [left / step - source[2] * size, top / step - source[1] * size, width / step, height / step];
    context.drawImage(tile.bitmap, ...from, left, top, width + overlap, height + overlap);
  }

  request() {
    this.timer = 0;
    const { camera } = this;
    const needed = this.needed(camera.destination ?? camera);
    if (String(needed.toSorted()) === this.asked) return;
    this.asked = String(needed.toSorted());
    const places = needed.filter((place) => this.cache.get(String(place))?.share !== 1);
    this.send({ kind: "tiles", places, visible: camera.window });
  }

  close() {
    clearTimeout(this.timer);
    this.send({ kind: "tiles", places: [], visible: [0, 0, ...this.scene.shape] });
    this.forget();
  }

  forget() {
    for (const tile of this.cache.values()) tile.bitmap.close();
    this.cache.clear();
  }
}
