"""Zero-mean normalised correlation of a turning template, from a few kernels times weights.

The numerator is the template's family. The variance under a mask that turns with it comes from
the mask's own family, applied to the pixels and to their squares. A disc's family is one kernel.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import sweep
from .correlation import DOUBLE_NOISE, SINGLE_NOISE, Correlator, centred, centred_precisely
from .family import STRIP, padded_weights
from .harmonics import harmonics


class Family(NamedTuple):
    """Members as `weights @ kernels`. Odd kernels change sign when their member makes a half turn."""

    kernels: np.ndarray  # (kernel, band, dy, dx)
    weights: np.ndarray  # (angle, kernel)
    is_odd: np.ndarray


class SteeredScore:
    """Scores of a `template` family, each member already divided by its norm, under a `mask` family.

    The mask's first kernel must be its mean over all angles. A truncated template spills outside
    its mask, where it would answer to a bright neighbour of a blank window; so no window may
    claim less than `leak` times the variance under that mean mask.
    """

    def __init__(self, template: Family, mask: Family, leak: float) -> None:
        order = np.argsort(template.is_odd, kind="stable")
        self.template = Correlator(template.kernels[order])
        self.mask = Correlator(mask.kernels)
        # Kernels travel in pairs, so it saves work to correlate a single band with both families at once.
        riders = [self.mask.kernels] * (template.kernels.shape[1] == 1)
        self._first = Correlator(np.concatenate([self.template.kernels, *riders]))
        self._weights, self._evens = template.weights[:, order], int((~template.is_odd).sum())
        self._mask_weights, self._mask_is_lopsided = mask.weights, bool(mask.is_odd.any())
        self._areas = self.mask.kernels.sum(axis=(1, 2, 3), dtype=float)
        self._leak = leak * float(mask.weights[:, 0].mean())
        self.bands = template.kernels.shape[1]
        self.planes = len(order) + (self.bands + 1) * len(mask.kernels) + 1

    def tables(self, angles: np.ndarray | slice = slice(None), *, whole_turn: bool = False) -> sweep.Tables:
        """What a sweep of these rows of the weights needs. Say if they divide a turn evenly."""
        weights, squares = self._weights[angles], self._mask_weights[angles]
        sums = squares / np.sqrt(squares @ self._areas)[:, None]
        count = len(weights)
        half = count // 2 if whole_turn and count % 2 == 0 else 0
        variances = count if self._mask_is_lopsided or not half else half
        if squares.shape[1] == 1:
            variances = 1
        even, odd, sums, squares = map(
            padded_weights,
            (
                *np.hsplit(weights[: half or count], [self._evens if half else weights.shape[1]]),
                sums[:variances],
                squares[:variances],
            ),
        )
        return sweep.Tables(even, odd, sums, squares, self.bands, half, count, variances)

    def moments(self, block: np.ndarray, tolerance: float) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Each tile's rows and columns of the output, with the (plane, y, x) moments for a sweep.

        Where a window holds less than `tolerance` of its tile's variance, float64 takes over.
        """
        kernels, masks = len(self.template.kernels), len(self.mask.kernels)
        for rows, cols, pixels, shape in self.template.pieces(block):
            output = self.template.output_shape(pixels)
            moments = sweep.empty_moments(self.planes, *output)
            planes, means = centred(pixels, with_squares=True)
            spectra = Correlator.spectrum(planes, shape)
            self._first.respond(spectra[:-1], output, moments[: len(self._first.kernels)])
            for start in range(len(self._first.kernels), self.planes - 1, masks):
                index = (start - kernels) // masks
                self.mask.respond(spectra[index : index + 1], output, moments[start : start + masks])
            typical = means[-1] * self._areas[0]
            flat = moments.reshape(self.planes, -1)
            lowest = sweep.bound_variances(
                flat, kernels, masks, self._areas[0], self._leak, SINGLE_NOISE * typical
            )
            if tolerance and lowest < tolerance * typical:
                self._mend(pixels, moments, typical, tolerance)
            yield rows, cols, moments

    def direct_moments(self, blocks: np.ndarray) -> np.ndarray:
        """The moments of (block, band, y, x) pixels little larger than the kernels, one under another."""
        kernels, masks = (part.kernels.reshape(len(part.kernels), -1) for part in (self.template, self.mask))
        planes = np.concatenate([blocks, (blocks**2).sum(axis=1, keepdims=True)], axis=1, dtype=np.float32)
        windows = np.moveaxis(sliding_window_view(planes, self.mask.kernel_shape, axis=(2, 3)), 1, 3)
        flat = windows.reshape(-1, self.bands + 1, masks.shape[1])
        stacked = sweep.empty_moments(self.planes, len(blocks) * windows.shape[1], windows.shape[2])
        moments = stacked.reshape(self.planes, -1)
        moments[: len(kernels)] = kernels @ flat[:, :-1].reshape(len(flat), -1).T
        moments[len(kernels) : -1] = (masks @ flat.transpose(1, 2, 0)).reshape(-1, len(flat))
        sweep.bound_variances(moments, len(kernels), len(masks), self._areas[0], self._leak, 0.0)
        return stacked

    def _mend(self, pixels: np.ndarray, moments: np.ndarray, typical: float, tolerance: float) -> None:
        """Redo in float64 what float32 could not resolve, with each window's own mean taken off."""
        planes = centred_precisely(pixels)
        mean_mask = Correlator(self.mask.kernels[:1])
        *sums, squares = (mean_mask.respond_precisely(plane[None])[0] for plane in planes)
        local = np.array(sums) / self._areas[0]
        variance = squares - (local**2).sum(axis=0) * self._areas[0]
        noise = DOUBLE_NOISE * typical
        lowest = variance.min(where=variance > noise, initial=np.inf)
        kernels, masks = len(self.template.kernels), len(self.mask.kernels)
        if lowest < tolerance * typical:
            *sums, squares = (self.mask.respond_precisely(plane[None]) for plane in planes)
            for band, (mean, own) in enumerate(zip(local, sums, strict=True)):
                level = mean * self._areas[:, None, None]
                squares += mean * (level - 2 * own)
                moments[kernels + band * masks :][:masks] = own - level
            moments[-1 - masks : -1] = squares
        if lowest < 10 * tolerance**2 * typical:
            rounding = self.template.kernels.sum(axis=(2, 3), dtype=float)
            moments[:kernels] = self.template.respond_precisely(planes[:-1]) - np.tensordot(
                rounding, local, 1
            )
        moments[-1] = np.where(variance > noise, np.maximum(variance * self._leak, noise), np.inf)

    def scores(self, moments: np.ndarray, tables: sweep.Tables) -> np.ndarray:
        """(angle, y, x) scores."""
        flat = np.require(moments, np.float32, ["C", "W"]).reshape(self.planes, -1)
        out = np.empty((tables.angles, -(-flat.shape[1] // STRIP) * STRIP), np.float32)
        sweep.all_scores(flat, tables, sweep.scratch(tables, self.planes), out)
        return np.clip(out[:, : flat.shape[1]], -1, 1).reshape(-1, *moments.shape[1:])

    def best(self, block: np.ndarray, stride: int, tolerance: float) -> np.ndarray:
        """A disc's (2, y, x) best score over a whole turn and its index, sweeping every `stride`-th angle."""
        tables = self.tables(slice(None, None, stride), whole_turn=True)
        fine = np.pad(self._weights, ((0, 0), (0, 3))).astype(np.float32, order="C")
        work = sweep.scratch(tables, self.planes)
        out = np.empty((2, *self.template.output_shape(block)), np.float32)
        for rows, cols, moments in self.moments(block, tolerance):
            flat = moments.reshape(self.planes, -1)
            tile = np.empty((2, flat.shape[1] + STRIP), np.float32)
            sweep.best_over_angle(flat, tables, fine, work, tile)
            out[:, rows, cols] = tile[:, : flat.shape[1]].reshape(2, *moments.shape[1:])
        np.clip(out[0], -1, 1, out=out[0])
        return out

    def peaks(
        self,
        moments: np.ndarray,
        tables: sweep.Tables,
        neighbours: np.ndarray,
        floors: np.ndarray,
        summit_share: float,
        flank: float,
    ) -> np.ndarray:
        """(row, col, fractional angle index, height, summit) of the peaks that reach their (y, x) floors."""
        flat, work, width = (
            moments.reshape(self.planes, -1),
            sweep.scratch(tables, self.planes),
            floors.shape[1],
        )
        wanted, out = np.full(floors.size + STRIP, np.inf, np.float32), np.empty((floors.size, 5))
        wanted[: floors.size].reshape(floors.shape)[:] = floors
        arguments = flat, width, tables, neighbours, wanted, float(summit_share), flank, work
        while (count := sweep.peaks_over_angle(*arguments, out)) > len(out):
            out = np.empty((count, 5))
        return out[:count].copy()


def cyclic_neighbours(count: int) -> np.ndarray:
    return (np.arange(count)[:, None] + np.array([-1, 0, 1])) % count


def mask_family(masks: np.ndarray, angles: np.ndarray, lost: float) -> Family:
    """Masks over a whole turn as kernels that lose at most the share `lost`, with weights at `angles`."""
    if len(masks) == 1:
        return Family(masks[:, None], np.ones((len(angles), 1), np.float32), np.zeros(1, bool))
    # Masks are not negative, so their mean is always the strongest kernel and comes first.
    found = harmonics(masks[:, None], energy=1 - max(lost, 1e-8))
    return Family(found.kernels, found.weights(angles), found.frequencies % 2 == 1)
