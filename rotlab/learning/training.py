"""Learning one class from its marks: its outline, its appearance, and then how to weigh and cut them."""

import math
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from ..geometry.boxes import Boxes
from ..geometry.poses import Poses
from ..geometry.square_view import SquareView
from ..geometry.suppression import survivors
from ..imaging.scene import Scene
from ..matchers.learned.detector import Detector
from ..matchers.learned.field import STAY, Field, Filter
from ..matchers.learned.memory import Memory, signatures
from ..matchers.learned.scoring import Scorer
from ..templates.region import Region
from ..tiling.scheduler import map_here
from ..tiling.window import Window
from . import settings
from .appearance import Appearance, learned_appearance
from .calibration import Observations, calibrated
from .marks import MOST_MARKS, Marks, boxes_of_regions, poses_of
from .mining import Miner
from .outline import Outline, OutlineFitter
from .sample import Sample

# A screen passes all but this share of the finds that come within the margin of the threshold.
_LOST_SHARE, _MARGIN = 0.03, 0.1


class Training(NamedTuple):
    """A detector, and what the user should know about it."""

    detector: Detector
    reference: Region  # the example whose box is the detector's frame
    quality: float | None
    has_twin: bool  # whether a negative looks just like an example
    found: Boxes  # the objects in the sample
    doubtful: Poses  # the finds nearest the threshold, whose marking would teach the most


def trained(scene: Scene, marks: Marks) -> Training:
    marks, fitter = _with_sound_reference(scene, marks)
    view, sample, reference = scene.view, fitter.sample, marks.examples[0]
    training_set, is_rare = Miner(fitter, marks, view).run()
    outline = fitter.finished(training_set)
    appearance = learned_appearance(sample, marks, view, fitter.textured)
    unweighted = Detector(
        reference.footprint,
        sample.optics,
        outline.screen,
        outline.filter,
        appearance.filter,
        threshold=0.0,
        sizes=sample.sizes,
        scales=sample.scales,
        stretch=1.0 if reference.is_round else settings.MOST_STRETCH,
    )
    finds, cues, prior_weights = _finds(sample, unweighted, is_rare=is_rare)
    marked = boxes_of_regions([*marks.examples, *marks.odd_examples, *marks.negatives], view)
    is_free = ~Boxes.joined([marked, marks.others]).any_covers(finds.row, finds.col, 0.9)
    on_marks, marked_cues = finds[~is_free], cues[~is_free]
    finds, cues = finds[is_free], cues[is_free]
    seen = _observations(finds, cues, unweighted, outline, appearance, marks, view)
    weights, threshold, quality = calibrated(seen, prior_weights, is_rare=is_rare)
    threshold += settings.PER_DECADE * min(-math.log10(sample.share), settings.MOST_DECADES)

    margins = cues @ weights - seen.penalties - threshold
    kept = survivors(seen.boxes, margins, 0.3, groups=0)
    finds, is_refused = finds.replace(score=margins)[kept], seen.is_refused[kept]
    detector = _with_floors(sample, _weighted(unweighted, weights), finds, cues[kept] * weights)
    refused, finds = finds[is_refused & (finds.score > -_MARGIN)][:MOST_MARKS], finds[~is_refused]
    clearest = Poses.joined([poses_of(marks.examples[:1], reference, view), finds[finds.score > 0][:10]])
    on_marks = on_marks.replace(score=marked_cues @ weights - unweighted.penalty(on_marks) - threshold)
    detector = detector._replace(
        threshold=threshold,
        gauge=_gauge(on_marks[on_marks.score > 0], marks, view),
        colour_share=_colour_share(sample, detector, clearest) if len(scene.array) == 3 else 0.0,
        memory=_memory(scene, marks, refused),
    )
    doubtful = finds[np.argsort(abs(finds.score), kind="stable")[:3]]
    found = reference.footprint.at(finds[finds.score > 0])
    return Training(detector, reference, quality, bool(np.isnan(outline.negatives).any()), found, doubtful)


def _with_sound_reference(scene: Scene, marks: Marks) -> tuple[Marks, OutlineFitter]:
    """The others are aligned with the first example, so if it is unlike them, the second takes its place."""
    fitter = OutlineFitter(Sample(scene, marks), marks, scene.view)
    if fitter.has_several and fitter.agreement < settings.SURE:
        first, *others = marks.examples
        trial = OutlineFitter(fitter.sample, marks._replace(examples=others[:6]), scene.view)
        if trial.agreement > fitter.agreement + settings.WRONG_FIRST:
            # It still teaches, since it may be a light car among dark ones.
            marks = marks._replace(examples=[*others, first])
            return marks, OutlineFitter(Sample(scene, marks), marks, scene.view)
    return marks, fitter


def _observations(
    finds: Poses,
    cues: np.ndarray,
    detector: Detector,
    outline: Outline,
    appearance: Appearance,
    marks: Marks,
    view: SquareView,
) -> Observations:
    """The cues of finds and marks as a filter that was not fitted to them would give them."""
    flattery = (outline.adopted.cover(finds.row, finds.col, 0.6) * outline.flattery[:, None]).max(
        axis=0, initial=0
    )
    examples = boxes_of_regions(marks.examples, view)
    is_exhaustive = shapely.intersects_xy(marks.complete or shapely.Polygon(), examples.col, examples.row)
    return Observations(
        cues - flattery[:, None] * [1, 0, 0],
        detector.footprint.at(finds),
        detector.penalty(finds),
        marks.is_refused(finds, examples),
        _with_outline(outline.examples, appearance.examples),
        is_exhaustive[: settings.MOST_HELD_OUT],
        _with_outline(outline.negatives, appearance.negatives)[np.isfinite(outline.negatives)],
    )


def _gauge(finds: Poses, marks: Marks, view: SquareView) -> tuple[float, float]:
    """The factors on scale and stretch that give the finds on the examples the sizes of their marks.

    A ship's wake or a crown's shadow draws every find of the class out in the same way.
    """
    on_examples = boxes_of_regions(marks.examples, view).cover(finds.row, finds.col, 0.5)
    is_found = on_examples.any(axis=1)
    if not is_found.any():
        return 1.0, 1.0
    best = finds[np.where(on_examples, finds.score, -np.inf)[is_found].argmax(axis=1)]
    reference = marks.examples[0]
    marked, found = boxes_of_regions(marks.examples, view)[is_found], reference.footprint.at(best)
    is_crosswise = abs(np.cos(np.radians(marked.angle - found.angle))) < math.sqrt(0.5)
    sides = np.where(is_crosswise, [marked.width, marked.height], [marked.height, marked.width])
    ratios = np.median(sides / [found.height, found.width], axis=1)
    height, width = ratios.clip(1 / settings.MOST_GAUGE, settings.MOST_GAUGE)
    return math.sqrt(height * width), 1.0 if reference.is_round else math.sqrt(height / width)


def _colour_share(sample: Sample, detector: Detector, objects: Poses) -> float:
    """How much of some objects' evidence a grey image would lack."""
    descriptors = sample.describe(objects, detector.outline.points).mean(axis=0)
    parts = (descriptors * detector.outline.weights).sum(axis=0)
    # The second channel is the tint. If it is colour that outlines the objects, all the others are too.
    edges = detector.optics.mixing[0]
    colour = parts[1] if abs(edges.sum()) > 0.5 * abs(edges).sum() else parts.sum()
    whole = parts.sum() - detector.outline.zero
    if (appearance := detector.appearance) is not None:
        rings, shading = sample.pooled(objects, detector.footprint)
        parts = np.vecdot(rings, appearance.rings).mean(axis=0) + np.vecdot(shading, appearance.shading).mean(
            axis=0
        )
        colour, whole = colour + parts[~appearance.palette.is_grey].sum(), whole + parts.sum()
    return float(np.clip(colour / max(whole, 1e-3), 0, 1))


def _with_outline(outline: np.ndarray, appearance: np.ndarray) -> np.ndarray:
    """(mark, trial, cue) evidence, from the outline's for each mark and the appearance's for each trial."""
    return np.dstack([np.broadcast_to(outline[:, None], appearance.shape[:2]), appearance])


def _weighted(detector: Detector, weights: np.ndarray) -> Detector:
    """With a weight on each cue. Cues that have none are dropped."""
    outline, appearance = detector.outline, detector.appearance
    assert appearance is not None
    by_outline, by_rings, by_shading = weights.astype(np.float32)
    return detector._replace(
        outline=Filter(outline.points, outline.weights * by_outline, float(outline.zero * by_outline)),
        appearance=appearance._replace(
            rings=appearance.rings * by_rings, shading=appearance.shading * by_shading
        )
        if by_rings or by_shading
        else None,
    )


def _cues(sample: Sample, detector: Detector, poses: Poses) -> np.ndarray:
    """The (pose, cue) evidence, without any penalty."""

    def of(field: Field, own: Poses) -> np.ndarray:
        assert detector.appearance is not None
        outline = field.climb(own, detector.outline, sample.query, STAY).score
        return np.column_stack(
            [outline, field.appearance_evidence(own, detector.appearance, detector.footprint)]
        )

    cues = np.empty((len(poses), 3))
    for chosen, part in sample.shared_out(poses, of):
        cues[chosen] = part
    return cues


def _finds(sample: Sample, unweighted: Detector, *, is_rare: bool) -> tuple[Poses, np.ndarray, np.ndarray]:
    """The poses that a search of the sample weighs, their cues, and the weights that they were found by."""
    scorer = Scorer(_weighted(unweighted, np.array(settings.CUE_WEIGHTS)), sample.query)

    def blobs(field: Field, window: Window, floor: float) -> Poses:
        return scorer.appearance_peaks(field, window, floor).replace(label=1)

    def best(found: Poses, count: int) -> Poses:
        found = found.best_first()
        return found[found.score >= settings.WEAKEST_PEAK * found.score[:20].min(initial=np.inf)][:count]

    def rough_in(field: Field, own: Poses) -> Poses:
        return scorer.rough(field, own[own.label == 0], own[own.label == 1])

    screens = [*([] if is_rare else [blobs]), *(screen.candidates for screen in scorer.screens)]
    pairs = list(product(screens, sample.searched))
    peaks = Poses.joined(map_here(lambda pair: pair[0](pair[1], pair[1].core, 0.0), pairs))
    counts = enumerate((settings.EDGE_PEAKS, settings.APPEARANCE_PEAKS))
    peaks = Poses.joined(best(peaks[peaks.label == label], count) for label, count in counts)
    rough = sample.each_field(peaks, rough_in)
    cues = _cues(sample, unweighted, rough)
    if is_rare or len(rough) < 10:
        weights = np.array([1.0, 0, 0])
    else:
        # Round rings say little about a long object.
        elongation = max(unweighted.footprint[:2]) / min(unweighted.footprint[:2])
        weights = (
            np.array(settings.CUE_WEIGHTS) / [1, elongation**1.5, elongation**1.5] / (cues.std(axis=0) + 1e-6)
        )
        weights /= max(np.sort(cues @ weights)[-10], 1e-3)
    scorer = Scorer(_weighted(unweighted, weights), sample.query)
    rough = rough.replace(score=cues[:, 0] * weights[0] - unweighted.penalty(rough))
    finds = sample.each_field(rough, partial(scorer.refined, needed=settings.CUT + 0.05))
    return finds, _cues(sample, unweighted, finds), weights


def _with_floors(sample: Sample, detector: Detector, finds: Poses, cues: np.ndarray) -> Detector:
    """With screens that pass the finds near the threshold, which are given best first, and little else."""
    is_near = finds.score > -_MARGIN
    by_edges, by_appearance = finds[is_near & (finds.label == 0)], is_near & (finds.label == 1)
    responses = sample.respond(by_edges.replace(stretch=1), detector.screen)
    floor = (
        min(detector.screen.zero, 0.8 * float(np.quantile(responses, _LOST_SHARE)))
        if len(responses)
        else detector.screen.zero
    )
    detector = detector._replace(screen=detector.screen._replace(zero=max(floor, 0.02)))
    if detector.appearance is None:
        return detector
    evidence, objects = cues[:, 1:].sum(axis=1), np.flatnonzero(finds.score > 0)
    floor = 0.7 * float(np.quantile(evidence[by_appearance], _LOST_SHARE)) if by_appearance.any() else np.inf
    ceiling = float(np.quantile(evidence[objects], 0.9)) if len(objects) else float(evidence.max(initial=0))
    return detector._replace(appearance=detector.appearance._replace(floor=max(floor, 0.0), ceiling=ceiling))


def _memory(scene: Scene, marks: Marks, refused: Poses) -> Memory:
    """Of every mark, and of the finds on complete ground that might pass."""
    reference, examples = marks.examples[0], [*marks.examples, *marks.odd_examples]
    poses = Poses.joined([poses_of([*examples, *marks.negatives], reference, scene.view), refused])
    boxes = reference.footprint.at(poses)
    windows = (
        Window.around(row, col, math.sqrt(area) / 2 + 3)
        for row, col, area in zip(boxes.row, boxes.col, boxes.height * boxes.width, strict=True)
    )
    seen = [signatures(scene.pyramid(window), boxes[n : n + 1]) for n, window in enumerate(windows)]
    return Memory(
        poses.replace(score=0, label=0), np.arange(len(poses)) < len(examples), np.concatenate(seen)
    )
