// The board of ManifoldExplorer. It holds every member's approximation, so pointing needs no word from Python.

import { element } from "../dom.js";
import { Chart, logTicks, roundTicks } from "./chart.js";
import {
  Board, PREVIEWS_MARKUP, cardMarkup, chartMarkup, counted, figureMarkup, keyMarkup, statisticMarkup,
} from "./board.js";
import { difference, paintSigned, pictureOf } from "./pictures.js";
import { Scatter } from "./scatter.js";

const MARKUP = `
  <div class="statistics">
    ${statisticMarkup("error", "Error on the samples", "first")}
    ${statisticMarkup("between", "Error between them", "second")}
    ${statisticMarkup("optimum", "SVD optimum")}
    ${statisticMarkup("terms", "Polynomial terms")}
  </div>
  ${cardMarkup("expansion", "Error against distance", '<span data-part="orders"></span>',
    chartMarkup("expansion", "The error of each order of the expansion against the distance from its centre"))}
  ${PREVIEWS_MARKUP}
  ${cardMarkup("half tall", "The unfolded bank", '<span data-part="axes"></span>', `<div class="scatter">
    <canvas data-part="scatter" tabindex="0" role="img" aria-label="The unfolded bank. The arrow keys turn it."></canvas>
    </div><small data-part="hint"></small>`)}
  ${cardMarkup("half", "One member", '<span data-part="parameters"></span>', `<div class="equation blocky">
    ${figureMarkup("filter", "Filter")}<em>=</em>${figureMarkup("approximation", "Approximation")}<em>+</em>
    ${figureMarkup("residual", "Residual")}</div>`)}
  ${cardMarkup("half", "Error", keyMarkup("first point", "on") + keyMarkup("second point", "between") + keyMarkup("reference", "SVD"),
    chartMarkup("errors", "The error against the number of kernels, with earlier settings drawn faintly"))}
  ${cardMarkup("", "Kernels", '<span data-part="page"></span>', '<div class="gallery blocky" data-part="gallery"></div>')}`;

const errorText = (error) => (error < 100 ? error.toFixed(3) : error.toPrecision(3));

function drawErrors(chart, fit, tried) {
  const high = Math.max(fit.optimum.length, 2);
  const x = { low: 1, high, log: true, ticks: logTicks(high), label: "kernels; faint dots are earlier settings" };
  chart.begin(x, { low: 0, high: 1, ticks: [0, 0.25, 0.5, 0.75, 1] });
  chart.line("reference", fit.optimum, (index) => index + 1);
  for (const [settings, [rank, error, between]] of tried) {
    for (const dot of [chart.dot("second faint", rank, between, 3.5), chart.dot("first faint", rank, error, 3.5)]) {
      dot.appendChild(document.createElementNS(dot.namespaceURI, "title")).textContent = settings;
    }
  }
  chart.rule(fit.rank);
  chart.dot("second", fit.rank, fit.error_between, 6.5);
  chart.dot("first", fit.rank, fit.error);
  if (fit.error_between > 1) chart.text(chart.x(fit.rank) - 10, chart.top + 12, `${errorText(fit.error_between)} ↑`, "end");
}

const orderColour = (order) => `--kind: oklch(0.68 0.17 ${(30 + 97 * order) % 360})`;

/** Figure 2 of Cai, Li and Zheng: the higher the order, the further the expansion follows the manifold. */
function drawExpansion(chart, { distances, taylor, least_squares }) {
  const [high, count] = [distances.at(-1), distances.length];
  const x = { low: 0, high, ticks: roundTicks(0, high), label: "distance along the manifold from the centre" };
  chart.begin(x, { low: -3, high: 1, ticks: [-3, -2, -1, 0, 1], format: (power) => 1 / 10 ** -power });
  const line = (kind, errors) => chart.line(kind, errors.map((error) => Math.max(Math.log10(error), -3)), (at) => distances[at]);
  line("reference", least_squares);
  for (let order = 1; order <= taylor.shape[0]; order++) {
    line("order", taylor.subarray((order - 1) * count, order * count)).style.cssText = orderColour(order);
  }
}

function expansionKeys(highest) {
  const orders = Array.from({ length: highest }, (_, index) => index + 1);
  return [
    ...orders.map((order) => element("span", { class: "key", style: orderColour(order) }, `order ${order}`)),
    element("span", { class: "key reference" }, `least squares, order ${highest}`),
  ];
}

function render({ model, el }) {
  const board = new Board(model, el, MARKUP, ["member"], draw);
  const { parts } = board;
  const [chart, expansionChart] = [new Chart(parts.errors), new Chart(parts.expansion)];
  const scatter = new Scatter(parts.scatter, (member) => board.choose("member", member), board.repaint);
  const tried = new Map();
  let cells, shownFit;

  function drawFit(fit) {
    if (fit.bank !== shownFit?.bank) tried.clear();
    const about = fit.expansion ? `, Taylor about ${fit.centre}` : "";
    tried.set(`D = ${fit.dimension}, O = ${fit.order}${about}`, [fit.rank, fit.error, fit.error_between]);
    cells = board.gallery(parts.gallery, fit.kernels, [...fit.kernels.scales.keys()]);
    parts.expansion.parentElement.hidden = !fit.expansion;
    if (fit.expansion) parts.orders.replaceChildren(...expansionKeys(fit.order));
    const overfits = !fit.expansion && fit.error_between > 1.5 * fit.error + 0.02;
    const used = fit.dimension_used;
    board.write({
      error: errorText(fit.error),
      "error-note": fit.expansion
        ? `under 0.1 on ${fit.errors.filter((error) => error < 0.1).length} of ${fit.errors.length}`
        : `over ${counted(fit.errors.length, "filter")}`,
      between: errorText(fit.error_between),
      "between-note": overfits ? "overfitted: lower D or O" : "on filters it never saw",
      optimum: errorText(fit.optimum[fit.rank - 1]),
      "optimum-note": `the least for ${counted(fit.rank, "kernel")}`,
      terms: fit.n_terms.toLocaleString("en"),
      "terms-note": `${counted(fit.rank, "correlation")} for ${fit.errors.length}`,
      axes: (used > 3 ? `3 of ${used} axes` : used > 1 ? `${used} axes` : "1 axis") + (used < fit.dimension ? "; it has no more" : ""),
      hint: `Point at a member; drag to turn. Colour is ${fit.coloured_by}.`,
      page: `${cells.length < fit.rank ? `the first ${cells.length} of` : "all"} ${fit.rank}; bars are this member's weights`,
    });
    shownFit = fit;
  }

  function draw(fit) {
    if (fit !== shownFit) drawFit(fit);
    const member = Math.min(model.get("member"), fit.errors.length - 1);
    drawErrors(chart, fit, tried);
    if (fit.expansion) drawExpansion(expansionChart, fit.expansion);
    scatter.draw(fit, member);
    const [filter, residual] = [pictureOf(fit.filters, member), pictureOf(fit.residuals, member)];
    const limit = 140 * fit.filters.scales[member];
    paintSigned(parts.filter, filter, limit);
    paintSigned(parts.approximation, difference(filter, residual), limit);
    paintSigned(parts.residual, residual, limit);
    cells.forEach((cell, kernel) => board.showWeight(cell, fit.weights[member * cells.length + kernel]));
    board.write({
      parameters: fit.labels[member],
      "filter-note": `member ${member}`,
      "approximation-note": `D = ${fit.dimension}, O = ${fit.order}`,
      "residual-note": `error ${errorText(fit.errors[member])}`,
    });
    const { bank, dimension, order, method, error, n_terms: nTerms, error_between: errorBetween } = fit;
    board.expectPreviews(fit.settings);
    Object.assign(board.root.dataset, { bank, dimension, order, method, member, nTerms, error, errorBetween });
  }

  return () => board.close();
}

export default { render };
