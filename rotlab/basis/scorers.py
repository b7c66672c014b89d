"""From a basis to lazy maps of a (band, y, x) image: one way for a disc, and one for a mask that turns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import DataNode, TaskRef

from ..imaging.bands import luminance
from ..imaging.operand import Operand
from ..kernels.correlation import Correlator
from ..kernels.family import family_maximum
from ..kernels.masked import MaskedScore
from ..kernels.normalised import Family, SteeredScore, mask_family
from ..matchers.stencil import whole_turn
from ..tiling.blocks import from_blocks
from ..tiling.maps import map_chunks, map_windows
from ..tiling.window import Window

# Windows with less than this share of their tile's variance are scored in float64.
_TOLERANCE = 3e-4
_ANGLES_IN_A_CHUNK = 24
_CHUNK = 512


class Scorer(ABC):
    """The maps of a family of rotations, under their (angle or 1, dy, dx) masks."""

    def __init__(self, family: Family, masks: np.ndarray) -> None:
        self.kernels, self.support = Correlator(family.kernels), masks.max(axis=0) > 0
        self.angles = whole_turn(len(family.weights))

    def responses(self, image: da.Array) -> da.Array:
        """(kernel, y, x) correlations."""
        return self._mapped(Correlator.__call__, self.kernels, image, len(self.kernels.kernels))

    @abstractmethod
    def scores(self, image: da.Array) -> da.Array:
        """(angle, y, x) scores."""

    @abstractmethod
    def best(self, image: da.Array) -> da.Array:
        """The (2, y, x) best score and its angle."""

    def _mapped(
        self, method: Callable[..., np.ndarray], owner: Any, image: da.Array, layers: int, chunk: int = _CHUNK
    ) -> da.Array:
        """The (layer, y, x) results of `method(owner, pixels)`."""
        halo = max(self.support.shape) // 2
        return map_windows(
            _on_chunk,
            image,
            layers=(layers,),
            halo=halo,
            boundary="nan",
            dtype=np.float32,
            arguments=(method, owner, self.kernels.kernels.shape[1], self.support),
            chunks=map_chunks(image, halo, chunk),
        )


def _on_chunk(
    block: np.ndarray,
    window: Window,
    method: Callable[..., np.ndarray],
    owner: Any,
    bands: int,
    support: np.ndarray,
) -> np.ndarray:
    operand = Operand.of(luminance(block) if len(block) != bands else block, window.shape, support)
    return operand.blank(method(owner, operand.pixels))


class DiscScorer(Scorer):
    """A disc's K kernels lie inside it, so their responses give the score at every angle."""

    def __init__(self, family: Family, masks: np.ndarray, frequency: int) -> None:
        super().__init__(family, masks)
        self._score, count = SteeredScore(family, mask_family(masks, self.angles, 0), 0), len(self.angles)
        # The sweep needs about three angles for each period of the top frequency.
        fitting = [step for step in range(1, 6) if count % (2 * step) == 0 and count >= 3 * frequency * step]
        self._stride = max(fitting, default=1)

    def scores(self, image: da.Array) -> da.Array:
        moments = self._mapped(DiscScorer._moments, self, image, self._score.planes)
        source, key = moments.name, f"scorer-{moments.name}"

        def recipe(part: int, row: int, col: int) -> tuple[Any, ...]:
            angles = slice(part * _ANGLES_IN_A_CHUNK, (part + 1) * _ANGLES_IN_A_CHUNK)
            return DiscScorer._scores, TaskRef(key), TaskRef((source, 0, row, col)), angles

        chunks = da.core.normalize_chunks(_ANGLES_IN_A_CHUNK, self.angles.shape) + moments.chunks[1:]
        shared = {key: DataNode(key, self)}
        return from_blocks(f"score-{source}", chunks, np.float32, recipe, [moments], shared)

    def best(self, image: da.Array) -> da.Array:
        return self._mapped(DiscScorer._best, self, image, 2, 2 * _CHUNK)

    def _moments(self, pixels: np.ndarray) -> np.ndarray:
        out = np.empty((self._score.planes, *self.kernels.output_shape(pixels)), np.float32)
        for rows, cols, moments in self._score.moments(pixels, _TOLERANCE):
            out[:, rows, cols] = moments
        return out

    def _scores(self, moments: np.ndarray, angles: slice) -> np.ndarray:
        return self._score.scores(moments, self._score.tables(angles))

    def _best(self, pixels: np.ndarray) -> np.ndarray:
        best = self._score.best(pixels, self._stride, _TOLERANCE)
        best[1] *= 360 / len(self.angles)
        return best


class TurningScorer(Scorer):
    """Any other mask's K kernels spill out of it, where a bright neighbour outweighs a nearly blank window.

    So each approximated rotation is cut back to its own mask, and correlated by itself. It then differs from
    the `exact` one by at most `error` under that mask, which bounds the score's error by Cauchy-Schwarz.
    """

    def __init__(self, family: Family, masks: np.ndarray, exact: np.ndarray, error: float) -> None:
        super().__init__(family, masks)
        self._parts = []
        for start in range(0, len(masks), _ANGLES_IN_A_CHUNK):
            part = slice(start, start + _ANGLES_IN_A_CHUNK)
            weights = masks[part, None]
            residual = np.tensordot(family.weights[part], family.kernels, 1) - exact[part]
            residual -= np.average(residual, (2, 3), np.broadcast_to(weights, residual.shape), keepdims=True)
            # `error` is a mean over all angles, and the sharp right angles lose more.
            norms = np.sqrt((weights * residual**2).sum(axis=(1, 2, 3), keepdims=True))
            residual *= weights * np.minimum(error / np.maximum(norms, 1e-20), 1)
            self._parts.append((exact[part] + residual, masks[part]))

    def scores(self, image: da.Array) -> da.Array:
        return da.concatenate(
            [self._mapped(_masked_scores, part, image, len(part[0])) for part in self._parts]
        )

    def best(self, image: da.Array) -> da.Array:
        return self._mapped(TurningScorer._best, self, image, 2)

    def _best(self, pixels: np.ndarray) -> np.ndarray:
        best = np.full((2, *self.kernels.output_shape(pixels)), -np.inf, np.float32)
        for number, part in enumerate(self._parts):
            for rows, cols, scores in MaskedScore(*part).tiles(pixels, _TOLERANCE):
                score, index = family_maximum(scores, np.eye(len(scores)))
                angle = self.angles[number * _ANGLES_IN_A_CHUNK + index]
                np.copyto(best[:, rows, cols], [score, angle], where=score > best[0, rows, cols])
        return best


def _masked_scores(part: tuple[np.ndarray, np.ndarray], pixels: np.ndarray) -> np.ndarray:
    """The kernels' spectra are made for each chunk, since those of all angles would fill memory."""
    out = np.empty((len(part[0]), *np.subtract(pixels.shape[1:], part[1].shape[1:]) + 1), np.float32)
    for rows, cols, scores in MaskedScore(*part).tiles(pixels, _TOLERANCE):
        out[:, rows, cols] = scores
    return out
