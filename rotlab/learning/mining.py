"""Mining the sample for more objects of the class, and for the background that is most like them."""

import math

import numpy as np

from ..geometry.poses import NO_POSES, Poses
from ..geometry.square_view import SquareView
from ..matchers.learned.detector import size_penalty
from ..matchers.learned.field import STAY, Filter
from ..matchers.learned.scoring import best_of_rivals, with_half_turns
from ..matchers.learned.screen import SCALE_STEP
from . import settings
from .alignment import likeness
from .marks import Marks, boxes_of_regions
from .outline import OutlineFitter, TrainingSet


class Miner:
    """Keeps a pool of the best finds under the latest filter, one for each object and none on a mark."""

    def __init__(self, fitter: OutlineFitter, marks: Marks, view: SquareView) -> None:
        self.fitter, self.sample = fitter, fitter.sample
        self._marks, self._marked = marks, boxes_of_regions(marks.examples, view)
        self._candidates = self._pool = NO_POSES

    def run(self) -> tuple[TrainingSet, bool]:
        """The last training set, and whether the class is rare: a steady outline that few finds share."""
        fitter = self.fitter
        steadiness = fitter.steadiness()
        self._look_for_sizes()
        self._use_symmetry()
        fitter.take_up_negatives()
        self._rank(Poses.joined([self._pool, self._candidates]), fitter.anchor, settings.POOL)
        if fitter.has_several:
            return self._sifted(), False
        first_pool, nearest = self._pool, self._split()[0][:5]
        is_rare = steadiness > settings.STEADY and nearest.score[:3].sum() / 3 < settings.COMMON * steadiness
        training = self._self_trained(max(settings.KIN, steadiness + 0.05) if is_rare else 0)
        if self._are_another_kind(nearest) or self._are_another_kind(
            training.objects[len(fitter.examples) :]
        ):
            self._pool = first_pool
            return self._training_set(0), True
        return training, is_rare

    def _look_for_sizes(self) -> None:
        """A first look, with an open mind about size. Sizes at which finds are as good become usual too."""
        fitter, sample = self.fitter, self.sample
        smallest, largest = sample.sizes
        sample.resize(smallest / settings.SCREENED, largest * settings.SCREENED)
        screen = fitter.screen(fitter.examples, np.ones(len(fitter.examples)))
        candidates = sample.candidates(screen, 3 * settings.CANDIDATES)
        self._rank(candidates[: settings.CANDIDATES], fitter.anchor, settings.POOL // 4)
        pool = self._split()[0]
        pool = pool.replace(score=pool.score + size_penalty(pool.scale, sample.sizes)).best_first()
        is_small, is_large = pool.scale < smallest / SCALE_STEP, pool.scale > largest * SCALE_STEP

        def level(chosen: np.ndarray) -> float:
            """Of the second to the fifth best, so that it takes several."""
            return float(pool.score[chosen][1:5].sum()) / 4

        usual = level(~is_small & ~is_large)
        # The mean of examples that disagree is a blob, which any small patch of foliage fits.
        is_rigid = fitter.agreement > settings.KIN
        if is_rigid and level(is_small) > max(settings.KIN, settings.SMALLER_AS_GOOD * usual):
            smallest = float(np.median(pool.scale[is_small][:10]))
        as_good = settings.SMALLER_AS_GOOD if fitter.has_several else settings.LARGER_AS_GOOD
        if level(is_large) > max(settings.KIN, as_good * usual):
            largest = min(float(np.median(pool.scale[is_large][:10])), sample.sizes[1])
        sample.resize(smallest, largest)
        is_usual = size_penalty(candidates.scale, sample.sizes) < math.log(settings.SCREENED) ** 2
        self._candidates = candidates[is_usual][: settings.CANDIDATES]
        self._rank(self._candidates, fitter.anchor, settings.POOL // 6)

    def _use_symmetry(self) -> None:
        """Move to the objects' mirror axis, if any. Their mean is free of any one's shadow and neighbours."""
        fitter, most = self.fitter, settings.ADOPTED[0]
        alike = self.sample.climb(
            self._pool[self._pool.score > settings.SURE][:most], fitter.anchor, range(1, 3)
        )
        axis = fitter.alignment.mirror_axis(Poses.joined([fitter.examples, alike])[: most + 1])
        if axis is not None:
            (down, right), turn = axis
            fitter.move_to_axis(down, right, turn)
            self._pool, self._candidates = (
                self._pool.moved(down, right, turn),
                self._candidates.moved(down, right, turn),
            )

    def _self_trained(self, least: float) -> TrainingSet:
        """Adopt ever more of the surest finds, if the best has more than this evidence."""
        if self._split()[0].score.max(initial=0) <= least:
            return self._training_set(0)
        fitter, (first, second, last) = self.fitter, settings.ADOPTED
        self._rescore(fitter.anchored(fitter.fit(self._training_set(first, least))))
        # The screen's candidates get a second chance, now that the class is better known.
        scorer = fitter.anchored(fitter.fit(self._training_set(second, least)))
        self._rank(Poses.joined([self._pool, self._candidates]), scorer, settings.POOL)
        return self._training_set(last, least)

    def _training_set(self, most: int, least: float = 0) -> TrainingSet:
        """The examples and up to `most` sure finds, against finds that are surely not objects."""
        pool, refused = self._split()
        # Where the best finds are very like the examples, the others must be fairly like them too. Where
        # none is sure, as among trees, the very best will do.
        best = pool.score.max(initial=0)
        adopted = pool[pool.score > max(min(settings.SURE, 0.85 * best), 0.6 * best, least - 0.1)][:most]
        # What lies between is left alone: in a full harbour most of the pool is boats.
        return self.fitter.training_set(
            adopted, refused, pool[pool.score < settings.BACKGROUND][: settings.HARD]
        )

    def _sifted(self) -> TrainingSet:
        """Tell the pool's look-alikes from its objects, and return a training set against the former.

        The examples are fitted against the whole pool, objects and all. Each member is then scored as if
        it had been left out, and set beside the examples, which are scored in the same way.
        """
        fitter, (pool, refused) = self.fitter, self._split()
        pool, weakest = pool[: settings.SIFTED], pool[settings.SIFTED :][-100:]
        training, start = fitter.training_set(NO_POSES, refused, pool), len(fitter.negatives) + len(refused)
        fit = fitter.fit(training, held_out=start + len(pool))
        evidence = fit.held_out_negatives(fitter.features(training.background[: start + len(pool)]))[
            start:, 0
        ]
        level = np.median(fit.held_out_examples(fitter.features(fitter.examples)))
        deviation = 1.5 * np.median(abs(evidence - np.median(evidence))) if len(pool) else 0
        cut = min(settings.SIFT_BACKGROUND * level, level - settings.SIFT_DEVIATIONS * deviation)
        # A few examples may all be of one look, and must not turn the class's other looks into background.
        kin = settings.SURE + settings.SIFT_REACH * (len(fitter.examples) - settings.SEVERAL)
        is_background = ((evidence < cut) & (pool.score < kin)) | (pool.score < settings.BACKGROUND)
        hard = Poses.joined([pool[is_background], weakest])
        fitter.set_anchor(fitter.training_set(NO_POSES, refused, hard))
        sure = pool[~is_background & (evidence > settings.SIFT_SURE * level)]
        return fitter.training_set(sure[: settings.ADOPTED[-1]], refused, hard)

    def _are_another_kind(self, finds: Poses) -> bool:
        """Whether the finds are far more like each other than like any example."""
        if len(finds) < 2:
            return False
        examples, others = map(self.fitter.alignment.describe, (self.fitter.examples, finds))
        among = likeness(others, others)[np.triu_indices(len(finds), 1)].mean()
        return bool(among - likeness(examples, others).mean(axis=1).max() > settings.OTHER_KIND)

    def _split(self) -> tuple[Poses, Poses]:
        """The pool's members that may be objects, and the best of those that the marks rule out."""
        is_refused = self._marks.is_refused(self._pool, self._marked)
        return self._pool[~is_refused], self._pool[is_refused][: settings.MOST_REFUSED]

    def _rank(self, poses: Poses, scorer: Filter, count: int) -> None:
        """Fill the pool from the best `count` of some rough poses."""
        poses = best_of_rivals(
            self.sample.climb(with_half_turns(poses), scorer, STAY), self.sample.optics.cell
        )
        self._keep(self.sample.climb(poses[:count], scorer, range(1)))

    def _rescore(self, scorer: Filter) -> None:
        """Any pose may turn round, and the hopeful ones climb one more round."""
        poses = self.sample.climb(with_half_turns(self._pool), scorer, STAY).best_of(2)
        hopeful = poses.score > settings.KIN / 2
        self._keep(poses.updated(hopeful, self.sample.climb(poses[hopeful], scorer, range(1))))

    def _keep(self, poses: Poses) -> None:
        alignment = self.fitter.alignment
        poses = alignment.one_each(poses)
        # Part of an example, seen from another side, must not pass for a second object of its kind.
        poses = poses[~alignment.on_any(poses, self.fitter.examples, 1.3)]
        self._pool = poses[~alignment.on_any(poses, self.fitter.negatives)]
