// The order in which hits are offered for review.

export const ORDERS = { doubtful: "Most doubtful first", weakest: "Weakest first", strongest: "Strongest first" };
// Candidates that score at most this much under the threshold are offered as likely misses.
const MISS_DEPTH = 0.2;

/**
 * A verdict teaches most, and is likeliest to be a correction, where the score is nearest the threshold.
 * So the order runs outwards from it on both sides. Hits for which `isSettled` holds come last.
 */
export function doubtfulFirst(ascending, threshold, isSettled) {
  const [order, settled] = [[], []];
  let above = ascending.findIndex((hit) => hit.score >= threshold);
  if (above < 0) above = ascending.length;
  let below = above - 1;
  while (below >= 0 || above < ascending.length) {
    const under = below < 0 ? Infinity : threshold - ascending[below].score;
    const over = above < ascending.length ? ascending[above].score - threshold : Infinity;
    const hit = under < over ? ascending[below--] : ascending[above++];
    if (hit.status !== "unreviewed") (isSettled(hit) ? settled : order).push(hit);
    else if (hit.score >= threshold - MISS_DEPTH) order.push(hit);
  }
  return order.concat(settled);
}
