"""From a few examples to the whole class, by rounds of finding more objects and harder ground."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...kernels.poses import SCALE, SCORE
from ..region import Region
from .calibration import threshold
from .field import Filter
from .frame import Frame, moved, reframed
from .knobs import K
from .marks import aligned, likeliest
from .model import LearnedModel, best_of_rivals, with_half_turns
from .survey import Survey


class Miner:
    """One run of learning. Poses are scored by evidence: 0 for ordinary ground, 1 for the typical object."""

    def __init__(
        self, survey: Survey, regions: Sequence[Region], marks: np.ndarray, negatives: np.ndarray
    ) -> None:
        self.survey, self.first_mark, self.negatives = survey, marks[0], negatives
        self.generator = np.random.default_rng(0)
        self.frame = frame = Frame(survey, regions[0])
        self.ordinary_poses = survey.textured_poses(K.nr, frame.layout.points, self.generator)
        self.ordinary = frame.describe(self.ordinary_poses)
        self.examples, self.rejected = marks[:1], negatives[:0]
        self.anchor = self._fit(self.examples, np.ones(1))
        if len(marks) > 1:
            others = [aligned(frame, self.anchor, *pair) for pair in zip(marks[1:], regions[1:], strict=True)]
            self.examples = np.vstack([marks[0], *others])
            self.anchor = self._fit(self.examples, np.ones(len(marks)))
        screen = frame.fit_screen(frame.describe(self.examples).mean(axis=0), self.ordinary)
        self.candidates = survey.candidates(screen, K.ncand)
        self.pool = self._ranked(self.candidates, self.anchor, K.nfirst)

    def run(self) -> LearnedModel:
        self._use_symmetry()
        self.rejected = likeliest(self.frame, self.anchor, self.negatives)
        self.anchor = judge = self._fit(self.examples, np.ones(len(self.examples)))
        self.pool = self._ranked(np.concatenate([self.pool, self.candidates]), judge, K.nclimb)
        log = [self.pool]
        unbiased = self.pool[:, SCORE]
        for number, most in enumerate(K.rounds):
            objects, weights, hard = self._lesson(most, number == 0)
            general = self._fit(objects, weights, hard)
            judge = _blend(general, self.anchor, K.anchor if number < len(K.rounds) - 1 else K.fanchor)
            if number == K.rescreen:
                self.candidates = self.survey.candidates(self._screen(objects, weights), K.ncand)
            if number in K.refill:
                self.pool = self._ranked(np.concatenate([self.pool, self.candidates]), judge, K.nclimb)
            else:
                self.pool = self._rescored(judge, number % 2)
            log.append(self.pool)
        own = self.survey.climb(self.examples, judge, range(3))
        level = threshold(self.pool[:, SCORE], unbiased, own[:, SCORE].min())
        for _ in range(K.corrections):
            rejected = likeliest(self.frame, judge, self.negatives)
            rejected = rejected[rejected[:, SCORE] > level - 0.08]
            if not len(rejected):
                break
            self.rejected = np.concatenate([self.rejected, rejected, rejected])
            self.anchor = self._fit(self.examples, np.ones(len(self.examples)))
            judge = _blend(self._fit(objects, weights, hard), self.anchor, K.fanchor)
            own = self.survey.climb(self.examples, judge, range(3))
            level = min(level, 0.9 * own[:, SCORE].min())
        K.dump = dict(
            log=log,
            own=own[0, SCORE],
            cells=self.survey.cells,
            sym=self.frame.layout.is_symmetric,
            npos=len(objects),
            thr=level,
            like=K.like,
        )
        return self._model(judge, level, self._screen(objects, weights), objects, own[0])

    def _fit(self, objects: np.ndarray, weights: np.ndarray, hard: np.ndarray | None = None) -> Filter:
        """The discriminant of weighted objects against ordinary ground, the rejected poses and `hard` ones."""
        frame = self.frame
        others = self.rejected if hard is None else np.concatenate([self.rejected, hard])
        ground = np.concatenate([frame.describe(others), self.ordinary])
        shares = np.ones(len(ground))
        shares[: len(self.rejected)] = K.rw
        return frame.fit(np.average(frame.describe(objects), 0, weights), ground, shares, K.lam / 300)

    def _screen(self, objects: np.ndarray, weights: np.ndarray) -> Filter:
        return self.frame.fit_screen(np.average(self.frame.describe(objects), 0, weights), self.ordinary)

    def _unmarked(self, poses: np.ndarray) -> np.ndarray:
        poses = self.frame.one_each(poses)
        return poses[~self.frame.on_any(poses, np.concatenate([self.examples, self.rejected]))]

    def _ranked(self, poses: np.ndarray, judge: Filter, count: int) -> np.ndarray:
        """The objects among the best `count` of some rough poses, best first."""
        poses = self.survey.climb(with_half_turns(poses), judge, range(0))
        poses = best_of_rivals(poses, self.survey.optics.cell)[:count]
        return self._unmarked(self.survey.climb(poses, judge, range(1)))

    def _rescored(self, judge: Filter, step: int) -> np.ndarray:
        """The pool under a new judge. Any pose may turn round, and the hopeful ones climb one more round."""
        both = self.survey.climb(with_half_turns(self.pool), judge, range(0)).reshape(2, -1, 6)
        poses = both[both[..., SCORE].argmax(axis=0), np.arange(len(self.pool))]
        hopeful = poses[:, SCORE] > K.hope
        poses[hopeful] = self.survey.climb(poses[hopeful], judge, range(step, step + 1))
        return self._unmarked(poses)

    def _use_symmetry(self) -> None:
        """Move to the objects' mirror axis. The nearest likenesses average the first example's shadow away."""
        alike = self.pool[: K.nf][self.pool[: K.nf, SCORE] > K.g0]
        objects = np.concatenate([self.examples, self.survey.climb(alike, self.anchor, range(1, 3))])
        if (axis := self.frame.mirror_axis(objects[: K.nf + 1])) is not None:
            self.frame = Frame(self.survey, self.frame.region, axis[1])
            self.examples, self.pool, self.candidates = (
                moved(poses, *axis) for poses in (self.examples, self.pool, self.candidates)
            )
            self.ordinary = self.frame.describe(self.ordinary_poses)
            self.anchor = self._fit(self.examples, np.ones(len(self.examples)))

    def _lesson(self, most: int, is_first: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The examples and up to `most` sure finds, their weights, and poses that are surely not objects."""
        evidence = self.pool[:, SCORE]
        sure = evidence[:most] > max(K.g0 if is_first else K.g1, K.cut * evidence[:3].sum() / 3)
        objects = np.concatenate([self.examples, self.pool[:most][sure]])
        weights = np.ones(len(objects))
        weights[: len(self.examples)] = max(K.exw, K.exs * sure.sum())
        # What lies between is left alone: in a full harbour most of the pool is boats.
        hard = self.pool[evidence < (K.ncut0 if is_first else K.ncut)][: K.nh]
        return objects, weights, np.concatenate([hard, self.frame.beside(objects, K.npert, self.generator)])

    def _model(
        self, judge: Filter, level: float, screen: Filter, objects: np.ndarray, found: np.ndarray
    ) -> LearnedModel:
        """The filters moved to the first mark, so that its object is found exactly where it was marked."""
        responses = self.survey.respond(objects, screen)
        floor = min(K.sfloor * np.median(responses), K.sown * responses[: len(self.examples)].min())
        optics = self.survey.optics
        screen, judge = (reframed(one, found, self.first_mark, optics.cell) for one in (screen, judge))
        return LearnedModel(
            optics._replace(cell=optics.cell * found[SCALE]),
            screen._replace(zero=float(floor)),
            judge._replace(zero=judge.zero + level),
            self.survey.sizes,
        )


def _blend(general: Filter, anchor: Filter, share: float) -> Filter:
    weights = (1 - share) * general.weights + share * anchor.weights
    return Filter(general.points, weights, (1 - share) * general.zero + share * anchor.zero)
