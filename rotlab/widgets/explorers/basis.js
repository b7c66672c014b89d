// The board of BasisExplorer. It holds all P kernels, so K and the angle need no word from Python.

import { Chart, logTicks, roundTicks } from "./chart.js";
import {
  Board, PREVIEWS_MARKUP, cardMarkup, chartMarkup, counted, figureMarkup, keyMarkup, statisticMarkup,
} from "./board.js";
import { combined, difference, paintPhoto, paintSigned, pictureOf, unpacked } from "./pictures.js";

const GALLERY_RUN = 18;
const MARKUP = `
  <div class="statistics">
    ${statisticMarkup("error", "Approximation error", "first")}
    ${statisticMarkup("optimum", "SVD optimum")}
    ${statisticMarkup("energy", "Energy kept")}
    ${statisticMarkup("cost", "Cost K / P")}
  </div>
  ${PREVIEWS_MARKUP}
  ${cardMarkup("half", "One rotation", '<span data-part="sample"></span>', `<div class="equation round">
    ${figureMarkup("rotated", "Template")}<em>=</em>${figureMarkup("approximation", "Approximation")}<em>+</em>
    ${figureMarkup("residual", "Residual")}</div>`)}
  ${cardMarkup("half", "Error", keyMarkup("first", "Fourier basis") + keyMarkup("reference", "SVD"),
    chartMarkup("errors", "The error against the number of kernels"))}
  ${cardMarkup("", "Eigenimages", '<span data-part="page"></span>', '<div class="gallery round" data-part="gallery"></div>')}
  ${cardMarkup("third", "Autocorrelation", keyMarkup("reference", "exact") + keyMarkup("first", "K kernels"),
    chartMarkup("autocorrelation", "The template's likeness to its own rotations"))}
  ${cardMarkup("third", "Its spectrum", keyMarkup("first", "kept") + keyMarkup("reference", "dropped"),
    chartMarkup("spectrum", "The eigenvalue of each frequency"))}
  ${cardMarkup("third", "Inner products", '<span data-part="matrix-size"></span>',
    figureMarkup("matrix", "Each row is the one above, shifted", "matrix"))}`;

const COSINES = Float64Array.from({ length: 360 }, (_, degrees) => Math.cos((degrees * Math.PI) / 180));

/** The weights of the first `count` kernels at any angle: equation 15 of Uenohara and Kanade. */
function weightsAt({ amplitudes, frequencies, is_sine }, count, degrees) {
  return amplitudes.subarray(0, count).map((amplitude, kernel) => {
    const phase = (frequencies[kernel] * degrees * Math.PI) / 180;
    return amplitude * (is_sine[kernel] ? Math.sin(phase) : Math.cos(phase));
  });
}

function drawErrors(chart, { errors, optimum }, kept) {
  const x = { low: 1, high: errors.length, log: true, ticks: logTicks(errors.length), label: "kernels kept, K" };
  chart.begin(x, { low: 0, high: 1, ticks: [0, 0.25, 0.5, 0.75, 1] });
  chart.line("reference", optimum, (index) => index + 1);
  chart.line("first", errors, (index) => index + 1);
  chart.rule(kept);
  chart.dot("first", kept, errors[kept - 1]);
}

function drawAutocorrelation(chart, { autocorrelation, eigenvalues, frequencies }, kept, angle) {
  const count = autocorrelation.length;
  const approximate = new Float64Array(361);
  for (const frequency of frequencies.subarray(0, kept)) {
    const size = eigenvalues[frequency] / count;
    for (let degrees = 0; degrees <= 360; degrees++) approximate[degrees] += size * COSINES[((frequency | 0) * degrees) % 360];
  }
  const low = Math.min(0, ...autocorrelation, ...approximate);
  const x = { low: 0, high: 360, ticks: [0, 90, 180, 270, 360], label: "angle in degrees" };
  chart.begin(x, { low, high: 1, ticks: roundTicks(low, 1, 3) });
  chart.line("reference", [...autocorrelation, autocorrelation[0]], (index) => (360 * index) / count);
  chart.line("first", approximate, Number);
  chart.rule(angle);
  chart.dot("first", angle, approximate[angle]);
}

function drawSpectrum(chart, { eigenvalues, frequencies }, kept) {
  const largest = Math.max(...eigenvalues);
  const last = Math.max(eigenvalues.findLastIndex((value) => value > 0.004 * largest) + 2, 8);
  const bars = Array.from(eigenvalues.subarray(0, last + 1), (value, frequency) => [frequency, value]);
  const high = bars.length - 1;
  const ticks = roundTicks(0, high).filter(Number.isInteger);
  const x = { low: -0.7, high: high + 0.7, ticks, label: "cycles a turn" };
  chart.begin(x, { low: 0, high: largest, ticks: roundTicks(0, largest, 3) });
  const used = new Set(frequencies.subarray(0, kept));
  chart.bars("reference", bars.filter(([frequency]) => !used.has(frequency)));
  chart.bars("first", bars.filter(([frequency]) => used.has(frequency)));
}

function render({ model, el }) {
  const board = new Board(model, el, MARKUP, ["n_basis", "angle"], draw);
  const { parts } = board;
  const charts = Object.fromEntries(["errors", "autocorrelation", "spectrum"].map((name) => [name, new Chart(parts[name])]));
  charts.errors.onDrag((count) => board.choose("n_basis", Math.round(count)));
  charts.autocorrelation.onDrag((degrees) => board.choose("angle", Math.min(Math.round(degrees), 359)));
  const template = unpacked(model.get("template"));
  let cells, shownFit, shownRun;

  /** The strongest kernels, and then the run of weaker ones in which K falls. */
  function drawGallery(fit, kept, weights) {
    const count = fit.errors.length;
    const run = Math.max(Math.floor((kept - 1) / GALLERY_RUN), 1);
    const indices = [...fit.errors.keys()].filter((index) => [0, run].includes(Math.floor(index / GALLERY_RUN)));
    if (fit !== shownFit || run !== shownRun) {
      cells = board.gallery(parts.gallery, fit.kernels, indices);
      indices.forEach((index, place) => {
        const [cell, frequency] = [cells[place], fit.frequencies[index]];
        cell.lastChild.textContent = frequency ? `${fit.is_sine[index] ? "sin" : "cos"} ${frequency}` : "mean";
        cell.title = `Keep ${counted(index + 1, "kernel")}`;
        cell.onclick = () => board.choose("n_basis", index + 1);
      });
      const gap = run > 1 ? `${GALLERY_RUN} and ${run * GALLERY_RUN + 1} to ` : "";
      board.write({ page: `1 to ${gap}${indices.at(-1) + 1} of ${count}; numbers are cycles a turn, bars the weights at this angle` });
      shownRun = run;
    }
    const largest = Math.max(...fit.amplitudes);
    indices.forEach((index, place) => {
      cells[place].classList.toggle("dropped", index >= kept);
      board.showWeight(cells[place], (weights[index] ?? 0) / largest);
    });
  }

  function draw(fit) {
    const count = fit.errors.length;
    const [kept, angle] = [Math.min(model.get("n_basis"), count), model.get("angle")];
    // After a change of P the weaker kernels come a moment later, and bring a repaint with them.
    if (kept > fit.kernels.scales.length) return;
    const [error, weights] = [fit.errors[kept - 1], weightsAt(fit, kept, angle)];
    drawErrors(charts.errors, fit, kept);
    drawAutocorrelation(charts.autocorrelation, fit, kept, angle);
    drawSpectrum(charts.spectrum, fit, kept);
    const [rotated, approximation] = [pictureOf(template.turned, angle), combined(fit.kernels, 0, weights)];
    paintPhoto(parts.rotated, rotated, template.levels, template.gain);
    paintPhoto(parts.approximation, approximation, template.levels, template.gain);
    paintSigned(parts.residual, difference(rotated, approximation), 128 / template.gain);
    drawGallery(fit, kept, weights);
    if (fit !== shownFit) paintSigned(parts.matrix, pictureOf(fit.inner_products, 0), 1);
    shownFit = fit;
    board.write({
      error: error.toFixed(3),
      "error-note": `over ${counted(count, "rotation")}`,
      optimum: fit.optimum[kept - 1].toFixed(3),
      "optimum-note": `the least for ${counted(kept, "kernel")}`,
      energy: `${(100 * (1 - error ** 2)).toFixed(1)}%`,
      "energy-note": "1 − error²",
      cost: `${((100 * kept) / count).toFixed(1)}%`,
      "cost-note": `${counted(kept, "correlation")} for ${count}`,
      sample: (angle * count) % 360 ? `between two of the ${count} samples` : `one of the ${count} samples`,
      "rotated-note": `turned ${angle}°`,
      "approximation-note": counted(kept, "kernel"),
      "residual-note": "what is lost",
      "matrix-size": `${count} × ${count}`,
    });
    board.expectPreviews(`${count} ${kept}`);
    Object.assign(board.root.dataset, { nAngles: count, nBasis: kept, angle, error });
  }

  return () => board.close();
}

export default { render };
