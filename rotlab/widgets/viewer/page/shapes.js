// The geometry of a hit: an oriented box or ellipse whose angle is counter-clockwise from up, in degrees.

const RADIANS = Math.PI / 180;

/** The ground `forward` pixels ahead of a hit's centre and `right` pixels to its right. */
export function pointOn(hit, forward, right) {
  const [cos, sin] = [Math.cos(hit.angle * RADIANS), Math.sin(hit.angle * RADIANS)];
  return { row: hit.row - forward * cos - right * sin, col: hit.col - forward * sin + right * cos };
}

/** The inverse of `pointOn`. */
export function offsetIn(hit, point) {
  const [cos, sin] = [Math.cos(hit.angle * RADIANS), Math.sin(hit.angle * RADIANS)];
  const [down, across] = [point.row - hit.row, point.col - hit.col];
  return { forward: -down * cos - across * sin, right: across * cos - down * sin };
}

export function holds(hit, point) {
  const { forward, right } = offsetIn(hit, point);
  return Math.abs(forward) < hit.height / 2 && Math.abs(right) < hit.width / 2;
}

/** Whether a point lies in a polygon that is given as rings of [row, col]. */
export function ringsHold(rings, { row, col }) {
  let isInside = false;
  for (const ring of rings) {
    ring.forEach(([top, left], number) => {
      const [bottom, right] = ring.at(number - 1);
      if (top > row !== bottom > row && col < left + ((right - left) * (row - top)) / (bottom - top)) isInside = !isInside;
    });
  }
  return isInside;
}

/** The corners of the upright rectangle between two points. */
export function rectangle(from, to) {
  return [[from.row, from.col], [from.row, to.col], [to.row, to.col], [to.row, from.col]];
}

export function distance(from, to) {
  return Math.hypot(to.row - from.row, to.col - from.col);
}

export function angleTowards(from, to) {
  return (Math.atan2(from.col - to.col, from.row - to.row) / RADIANS + 360) % 360;
}

/** Where a shape can be gripped. The front handle stands off the shape, at the end of a stalk. */
export function handles(hit, zoom) {
  const [ahead, aside] = [hit.height / 2, hit.width / 2];
  return [
    { role: "front", ...pointOn(hit, ahead + 24 / zoom, 0) },
    { role: "length", ...pointOn(hit, -ahead, 0) },
    { role: "width", ...pointOn(hit, 0, aside) },
    { role: "width", ...pointOn(hit, 0, -aside) },
  ];
}

/** A shape after its handle with this role is dragged to a point. */
export function reshaped(hit, role, point) {
  if (role === "front") return { ...hit, angle: angleTowards(hit, point), hasFront: 1 };
  const { forward, right } = offsetIn(hit, point);
  const size = (half) => Math.max(2 * Math.abs(half), 3);
  if (hit.isRound) return { ...hit, height: size(distance(hit, point)), width: size(distance(hit, point)) };
  return role === "length" ? { ...hit, height: size(forward) } : { ...hit, width: size(right) };
}
