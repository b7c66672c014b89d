"""A template's pixels and weights, ready to be turned and resized."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .. import limits
from ..geometry.boxes import Footprint
from ..kernels.nodata import continued
from ..kernels.refinement import Pattern
from ..kernels.resampling import shrink, turning, warp_about

# Cubic sampling reaches two pixels, and a turned mask's soft edge one more.
_MARGIN = 3


@dataclass(frozen=True, eq=False)
class Stencil:
    """(band, dy, dx) `planes` and (dy, dx) `weights` about their common middle.

    The planes are finite everywhere, and near the weighted pixels they continue those, so that
    nothing outside a mask can be sampled. A disc's weights do not turn. `means` and `spread` take the
    planes back to the units of the pixels that they were made from.
    """

    planes: np.ndarray
    weights: np.ndarray
    is_disc: bool
    means: np.ndarray = field(default_factory=lambda: np.zeros(1))
    spread: float = 1.0

    @classmethod
    def of(cls, pixels: np.ndarray, mask: np.ndarray) -> Stencil:
        """From a template, scaled to zero mean and unit variance under its boolean mask."""
        values = pixels[:, mask] if not mask.all() else pixels.reshape(len(pixels), -1)
        means = values.mean(axis=1, dtype=float)
        spread = math.sqrt(np.mean((values - means[:, None]) ** 2)) or 1.0
        planes = (pixels - means.astype(np.float32)[:, None, None]) / np.float32(spread)
        stencil = cls.continuing(planes, mask.astype(np.float32), _is_disc(mask))
        return replace(stencil, means=means, spread=spread)

    @classmethod
    def continuing(
        cls, planes: np.ndarray, weights: np.ndarray, is_disc: bool, known: np.ndarray | None = None
    ) -> Stencil:
        known = weights > 0 if known is None else known
        if not known.all():
            planes = continued(planes, known, _MARGIN)
            planes[np.isnan(planes)] = 0
        return cls(planes, weights, is_disc)

    @cached_property
    def radius(self) -> float:
        """The distance of the furthest weighted pixel from the middle."""
        counts, (height, width) = self.weights > 0, self.weights.shape
        rows = np.flatnonzero(counts.any(axis=1))
        inset = np.minimum(counts.argmax(axis=1), counts[:, ::-1].argmax(axis=1))[rows]
        return float(np.hypot(rows - (height - 1) / 2, (width - 1) / 2 - inset).max())

    @property
    def footprint(self) -> Footprint:
        """The least box about the middle that holds the mask."""
        counts = self.weights > 0
        spans = np.asarray(counts.any(axis=1)), np.asarray(counts.any(axis=0))
        height, width = (len(used) - 2 * int(min(used.argmax(), used[::-1].argmax())) for used in spans)
        return Footprint(height, width, self.is_disc)

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern.of(self.planes, self.weights)

    @cached_property
    def energy(self) -> float:
        """The weighted sum of squares about each band's mean."""
        flat, weights = self.planes.reshape(len(self.planes), -1), self.weights.ravel()
        weighted = flat * weights
        return float(
            np.vecdot(weighted, flat).sum() - (weighted.sum(axis=1) ** 2).sum() / max(weights.sum(), 1e-9)
        )

    def resized(self, zoom: float) -> Stencil:
        """The stencil as an image with `zoom` pixels for each of its own would show it."""
        if zoom == 1:
            return self
        stack = np.concatenate([self.planes, self.weights[None]])
        # A sensor averages over its pixels. A tent of this width blurs by what the coarser one adds.
        factor = max(math.sqrt(max(zoom**-2 - 1, 0) / 2), 1)
        if factor > 1:
            stack, _ = shrink(stack, factor, (-stack.shape[1] / 2, -stack.shape[2] / 2))
        shape = max(round(self.weights.shape[0] * zoom), 1), max(round(self.weights.shape[1] * zoom), 1)
        middle = (np.array(stack.shape[1:]) - 1) / 2
        stack = warp_about(
            np.pad(stack, ((0, 0), (1, 1), (1, 1)), "edge"), np.eye(2) / (zoom * factor), middle + 1, shape
        )
        mask = stack[-1] > 0.5
        if self.is_disc:
            mask = distances(mask.shape) <= min(
                math.sqrt(self.weights.sum() / math.pi) * zoom, min(shape) / 2
            )
        if mask.sum() < 4:
            raise ValueError(
                f"At {zoom:.3g} times its size the template covers under 4 pixels. "
                "Use a finer image or larger scales."
            )
        return Stencil.of(stack[:-1], mask)

    def turned_shape(self, distortion: np.ndarray | None = None) -> tuple[int, int]:
        """The least shape that holds every turn, with the stencil's own parity on each axis."""
        if self.is_disc and distortion is None:
            return self.weights.shape
        reach = (self.radius + 1) * (np.ones(2) if distortion is None else np.hypot(*distortion.T))
        sides = self.weights.shape
        rows, cols = (
            2 * math.ceil(far - (side % 2 + 1) / 2 - 1e-9) + side % 2
            for far, side in zip(reach, sides, strict=True)
        )
        return rows, cols

    def turned(
        self, angles: np.ndarray, shape: tuple[int, int], distortion: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weighted zero-mean (angle, band, dy, dx) kernels, and their (angle or 1, dy, dx) weights.

        A kernel's product with a window, over the root of the window's weighted variance, is the
        score. `distortion` takes the stencil's (row, col) steps to those of the result.
        """
        inverse = np.eye(2) if distortion is None else np.linalg.inv(distortion)
        matrices, middle = turning(-angles) @ inverse, (np.array(self.weights.shape) - 1) / 2
        margin = _MARGIN + 2
        planes = np.pad(self.planes, ((0, 0), (margin, margin), (margin, margin)), "edge")
        kernels = warp_about(planes, matrices, middle + margin, shape, outside=0)
        still = np.pad(self.weights, margin)[None]
        weights = warp_about(
            still, inverse[None] if self.is_disc else matrices, middle + margin, shape, outside=0
        )[:, 0]
        # Cubic sampling rings beside an edge, and weights must not be negative.
        weights = np.clip(weights, 0, 1, out=weights)
        weights[weights < 0.02] = 0
        flat, counts = kernels.reshape(len(angles), len(planes), -1), weights.reshape(len(weights), 1, -1)
        flat -= (np.vecdot(flat, counts) / np.maximum(counts.sum(axis=2), 1e-9))[:, :, None]
        weighted = flat * counts
        weighted /= np.sqrt(np.maximum(np.vecdot(weighted, flat).sum(axis=1), 1e-20))[:, None, None]
        return weighted.reshape(kernels.shape), weights


def whole_turn(count: int) -> np.ndarray:
    return np.arange(count) * (360 / count)


def unit_rotations(
    stencil: Stencil, angles: np.ndarray, distortion: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit-norm (angle, band, dy, dx) rotations, the gain that makes each give a score, and their masks."""
    shape = stencil.turned_shape(distortion)
    pixels = len(angles) * len(stencil.planes) * shape[0] * shape[1]
    if pixels > limits.STACK_PIXELS:
        raise ValueError(
            f"{len(angles)} rotations of {shape[0]} x {shape[1]} pixels are past the limit of "
            f"{limits.STACK_PIXELS:,} values. Lower n_angles; find itself needs no such stack."
        )
    kernels, masks = stencil.turned(angles, shape, distortion)
    flat = kernels.reshape(len(angles), -1)
    gains = np.sqrt(np.vecdot(flat, flat))
    flat /= np.maximum(gains, 1e-20)[:, None]
    return kernels, gains, masks


def distances(shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's distance from the middle."""
    down, right = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in shape)
    return np.sqrt(down[:, None] ** 2 + right**2)


def _is_disc(mask: np.ndarray) -> bool:
    """Whether the mask is all the pixels within some distance of its middle, to a fraction of a pixel."""
    if mask.all() and max(mask.shape) > 3:
        return False
    radii = distances((mask.shape[0] + 2, mask.shape[1] + 2))
    padded = np.zeros(radii.shape, bool)
    padded[1:-1, 1:-1] = mask
    return bool(radii[padded].max() < radii[~padded].min() + 0.25)
