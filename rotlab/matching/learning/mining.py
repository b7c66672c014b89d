"""From a few examples to the whole class, by rounds of finding more objects and harder ground."""

from __future__ import annotations

import numpy as np

from ...kernels.features import DOUBLED, VALID
from ...kernels.poses import ANGLE, COL, ROW, SCALE, SCORE
from ...kernels.resampling import turning
from ...kernels.suppression import survivors
from ..region import Region
from .alignment import mirror_axis, moved, reframed
from .discriminant import discriminant
from .field import Filter
from .knobs import K
from .layout import Layout
from .model import LearnedModel, best_of_rivals, with_half_turns
from .survey import Survey


class Miner:
    def __init__(self, survey: Survey, region: Region, examples: np.ndarray, negatives: np.ndarray) -> None:
        self.survey, self.region, self.marks, self.negatives = survey, region, examples, negatives
        self.generator = np.random.default_rng(0)
        self.cell = cell = survey.optics.cell
        axis = mirror_axis(survey, examples[0], region)
        self.turn = 0.0 if axis is None else axis[ANGLE] - examples[0, ANGLE]
        self.layout = Layout.over(
            region.height / cell, region.width / cell, region.is_round, None if axis is None else self.turn
        )
        self.examples = examples[:1] if axis is None else axis[None]
        poses = survey.random_poses(3 * K.nr, self.generator)
        ground = self.describe(poses)
        self.channels = np.flatnonzero(abs(ground[::8, :, :VALID]).max(axis=(0, 1)) > 0).tolist()
        texture = (
            np.einsum("ijk,ijk->i", ground[..., 4:VALID], ground[..., 4:VALID]).astype(float) ** 2 + 1e-12
        )
        self.ground = ground[
            self.generator.choice(len(ground), K.nr, replace=False, p=texture / texture.sum())
        ]

    def describe(self, poses: np.ndarray) -> np.ndarray:
        return self.layout.folded(self.survey.describe(poses, self.layout.points))

    def upright(self, poses: np.ndarray) -> np.ndarray:
        return moved(poses, np.zeros(2), -self.turn)

    def objects(self, poses: np.ndarray) -> np.ndarray:
        region = self.region
        return poses[survivors(self.upright(poses), (region.height, region.width, region.is_round), 0.3)]

    def near(self, poses: np.ndarray, marks: np.ndarray, share: float) -> np.ndarray:
        offsets = (poses[None, :, :2] - marks[:, None, :2]) @ turning(marks[:, ANGLE] - self.turn)
        limits = share * marks[:, SCALE, None, None] * [self.region.height, self.region.width]
        return (abs(offsets) < limits).all(axis=2).any(axis=0)

    def rank(self, candidates: np.ndarray, judge: Filter, count: int) -> np.ndarray:
        poses = best_of_rivals(self.survey.climb(with_half_turns(candidates), judge, range(0)), self.cell)[
            :count
        ]
        return self.survey.climb(poses, judge, range(2))

    def response(self, judge: Filter, folded: np.ndarray) -> np.ndarray:
        return folded.reshape(len(folded), -1) @ judge.weights[: folded.shape[1]].ravel()

    def run(self) -> LearnedModel:
        survey, layout = self.survey, self.layout
        E = self.describe(self.examples)
        target, ground, shares = E[0], self.ground, np.ones(len(self.ground))
        judge = discriminant(layout, target, ground, shares, self.channels, K.lam)
        screen = discriminant(layout, target, ground, shares, list(K.sch), K.slam)
        cand = survey.candidates(screen, K.ncand)
        pool = self.rank(cand, judge, K.nclimb)
        log = []
        for r, k in enumerate(K.rounds):
            found = self.objects(pool)
            found = found[~self.near(found, self.examples, 0.4)]
            so = found[:, SCORE] - self.response(judge, self.ground).mean()
            log.append(np.column_stack([found[:, :4], so]))
            base, top = np.median(so[len(so) // 2 :]), so[:3].mean()
            kk = min(k, int((so - base > K.cut * (top - base)).sum()))
            positives = np.concatenate([self.examples, found[:kk]])
            weights = np.r_[np.full(len(E), K.exw), np.ones(kk)].astype(np.float32)
            P = self.describe(positives)
            target = np.tensordot(weights / weights.sum(), P, 1)
            ng = max(int((so - base > K.ncut * (top - base)).sum()), kk)
            hard = found[ng : ng + K.nh]
            q = positives[self.generator.integers(0, len(positives), 100)]
            a, u = self.generator.uniform(0, 2 * np.pi, 100), self.generator.uniform(0.3, 0.6, 100)
            offsets = (
                np.column_stack([np.sin(a) * self.region.height, np.cos(a) * self.region.width]) * u[:, None]
            )
            q = moved(q, offsets @ turning(self.turn))
            ground = np.concatenate([self.ground, self.describe(np.concatenate([hard, q]))])
            shares = np.r_[np.ones(len(self.ground)), np.full(len(hard), K.hw), np.full(len(q), K.pert)]
            judge = discriminant(layout, target, ground, shares, self.channels, K.lam)
            if r == K.rescreen:
                screen = discriminant(
                    layout, target, self.ground, np.ones(len(self.ground)), list(K.sch), K.slam
                )
                cand = survey.candidates(screen, K.ncand)
                pool = self.rank(cand, judge, K.nclimb)
            else:
                pool = survey.climb(pool, judge, range(1, 2))
        screen = discriminant(layout, target, self.ground, np.ones(len(self.ground)), list(K.sch), K.slam)
        found = self.objects(pool)
        zero = self.response(judge, self.ground).mean()
        log.append(np.column_stack([found[:, :4], found[:, SCORE] - zero]))
        own = survey.climb(self.examples, judge, range(3))[0]
        raw = survey.describe(positives, layout.points)
        lengths = 1 / np.sqrt(
            np.maximum(1 - np.square(raw[..., :VALID]).sum(axis=(1, 2)), 1e-6)
            / (K.n0 * np.square(layout.points[:, 2]).sum())
        )
        typical = np.median(raw.reshape(len(raw), -1) @ screen.weights.ravel() * lengths)
        screen = Filter(screen.points, screen.weights / np.float32(typical))
        threshold = zero + 0.6
        K.dump = dict(
            log=log,
            zero=zero,
            own=own[SCORE] - zero,
            cells=survey.cells,
            sym=layout.is_symmetric,
            npos=len(positives),
            thr=0.6,
        )
        optics = survey.optics._replace(cell=self.cell * own[SCALE])
        return LearnedModel(
            optics,
            reframed(screen, own, self.marks[0], self.cell),
            K.__dict__.get("sfloor", 0.45),
            reframed(judge, own, self.marks[0], self.cell),
            threshold,
        )
