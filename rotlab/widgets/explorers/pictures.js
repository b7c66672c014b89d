// Arrays from the kernel, drawn on canvases. No colour here depends on the theme.

import { typed } from "../dom.js";

const ARRAY_TYPES = { int8: Int8Array, uint8: Uint8Array, int32: Int32Array, float32: Float32Array };

/** A message with each array that `packed` in packing.py made turned into a typed array with a `shape`. */
export function unpacked(message) {
  if (message === null || typeof message !== "object" || Array.isArray(message)) return message;
  if (message.dtype) return Object.assign(typed(ARRAY_TYPES[message.dtype], message.data), { shape: message.shape });
  return Object.fromEntries(Object.entries(message).map(([key, value]) => [key, unpacked(value)]));
}

/** The sum of a stack's pictures from `first` on, each times its weight, as (band, y, x). */
export function combined(stack, first, weights) {
  const size = stack.levels.length / stack.scales.length;
  const sum = new Float32Array(size);
  weights.forEach((weight, index) => {
    const factor = weight * stack.scales[first + index];
    const levels = stack.levels.subarray((first + index) * size, (first + index + 1) * size);
    for (let pixel = 0; pixel < size; pixel++) sum[pixel] += factor * levels[pixel];
  });
  return Object.assign(sum, { shape: stack.levels.shape.slice(1) });
}

export function pictureOf(stack, index) {
  return combined(stack, index, [1]);
}

export function difference(first, second) {
  return Object.assign(first.map((value, pixel) => value - second[pixel]), { shape: first.shape });
}

export function paintRgba(canvas, rgba, [height, width] = rgba.shape) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const bytes = new Uint8ClampedArray(rgba.buffer, rgba.byteOffset, rgba.length);
  canvas.getContext("2d").putImageData(new ImageData(bytes, width, height), 0, 0);
}

/** One band as grey or three as colour. Zero is drawn at `levels`, which run from 0 to 255. */
export function paintPhoto(canvas, values, levels, gain) {
  const [bands, height, width] = values.shape;
  const size = height * width;
  const rgba = new Uint8ClampedArray(4 * size).fill(255);
  for (let channel = 0; channel < 3; channel++) {
    const band = channel % bands;
    for (let pixel = 0; pixel < size; pixel++) {
      rgba[4 * pixel + channel] = levels[band] + gain * values[band * size + pixel];
    }
  }
  paintRgba(canvas, rgba, [height, width]);
}

/**
 * Orange above zero and blue below, and clear at zero. Bands of opposite signs would cancel in a mean, so this is
 * their RMS, with the sign of the strongest band.
 */
export function paintSigned(canvas, values, limit) {
  const [bands, height, width] = values.shape;
  const size = height * width;
  const [squares, energies] = [new Float32Array(size), new Float64Array(bands)];
  for (let band = 0; band < bands; band++) {
    for (let pixel = 0; pixel < size; pixel++) {
      const square = values[band * size + pixel] ** 2;
      squares[pixel] += square;
      energies[band] += square;
    }
  }
  const strongest = values.subarray(size * energies.indexOf(Math.max(...energies)));
  const rgba = new Uint8ClampedArray(4 * size);
  for (let pixel = 0; pixel < size; pixel++) {
    const isAbove = strongest[pixel] > 0;
    rgba[4 * pixel] = isAbove ? 240 : 30;
    rgba[4 * pixel + 1] = isAbove ? 100 : 120;
    rgba[4 * pixel + 2] = isAbove ? 20 : 240;
    rgba[4 * pixel + 3] = (255 * Math.sqrt(squares[pixel] / bands)) / limit;
  }
  paintRgba(canvas, rgba, [height, width]);
}

export const hasGaps = (rgba) => rgba.some((value, index) => index % 4 === 3 && !value);
