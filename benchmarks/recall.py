"""How many peaks of an exhaustive search `find` returns, on real scenes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage, spatial

import rotlab
from rotlab.geometry.poses import Poses
from rotlab.matchers.intensity.climbing import exact_scores

from .harness import report
from .peers import opencv_loop

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
MARGIN = 0.02
SIDE = 640


@dataclass
class Case:
    kind: str
    scene: str
    image: np.ndarray
    pixels: np.ndarray
    mask: np.ndarray
    peaks: np.ndarray  # row, col, score; best first
    spacing: float


def regions(image: np.ndarray, box: pd.Series, random: np.random.Generator) -> dict[str, rotlab.Region]:
    """A labelled object as a box, a disc and a sliver, and the scene's finest texture and a random place."""
    row, col, angle = box.cy, box.cx, box.angle_deg
    detail = ndimage.uniform_filter(ndimage.laplace(image.astype(float)) ** 2, 31)
    grain = detail / (
        ndimage.uniform_filter(image**2.0, 31) - ndimage.uniform_filter(image * 1.0, 31) ** 2 + 30
    )
    fine = np.add(np.unravel_index(grain[40:-40, 40:-40].argmax(), np.subtract(image.shape, 80)), 40)
    long, anywhere = max(box.height, box.width), random.uniform(70, np.subtract(image.shape, 70))
    return {
        "object, box": rotlab.Region(row, col, box.height, box.width, angle),
        "object, disc": rotlab.Region.circle(round(row), round(col), max(long // 2, 8)),
        "thin": rotlab.Region(row, col, long, max(long / 7, 6), angle + 90 * (box.width > box.height)),
        "fine texture": rotlab.Region.circle(*fine, random.integers(10, 25)),
        "anywhere": rotlab.Region(*anywhere, *random.uniform(15, 90, 2), random.uniform(0, 360)),
    }


def cases(data: Path, seed: int) -> Iterator[Case]:
    random = np.random.default_rng(seed)
    for table in sorted((data / "aerial").glob("*.csv")):
        scene = next(path for path in table.parent.glob(f"{table.stem}.*") if path.suffix in (".png", ".jpg"))
        image, labels = np.array(Image.open(scene).convert("L")), pd.read_csv(table).fillna({"angle_deg": 0})
        size = np.maximum(labels.width, labels.height)
        inset = np.minimum.reduce(
            [labels.cx, labels.cy, image.shape[1] - labels.cx, image.shape[0] - labels.cy]
        )
        box = labels[(size < 190) & (inset > size)].sample(random_state=random).iloc[0].copy()
        top, left = np.clip(
            np.array([box.cy, box.cx], int) - SIDE // 2, 0, np.maximum(np.subtract(image.shape, SIDE), 0)
        )
        image, box.cy, box.cx = image[top : top + SIDE, left : left + SIDE], box.cy - top, box.cx - left
        for kind, region in regions(image, box, random).items():
            template = rotlab.Template.cut(image, region)
            best, start = opencv_loop(
                image, template.pixels[0], template.mask, is_disc=region.is_round, n_angles=180
            )
            spacing = max(min(template.shape) // 2, 5)
            is_peak = (best == ndimage.maximum_filter(best, 2 * spacing + 1, mode="constant", cval=2)) & (
                best > 0.2
            )
            peaks = np.column_stack([np.argwhere(is_peak) + start, best[is_peak]])
            yield Case(
                kind,
                table.stem,
                image,
                template.pixels[0],
                template.mask,
                peaks[np.argsort(-peaks[:, 2])],
                spacing,
            )


def returned(case: Case, peaks: np.ndarray, hits: pd.DataFrame) -> np.ndarray:
    """Whether each peak has a hit of its own height nearer than any other peak can be."""
    near = spatial.distance.cdist(peaks[:, :2], hits[["row", "col"]]) <= case.spacing
    return (near & (hits.score.to_numpy() >= peaks[:, 2:] - 2 * MARGIN)).any(axis=1)


def exact_peaks(case: Case, template: rotlab.Template, peaks: np.ndarray) -> np.ndarray:
    """The peaks with their best exact score at every second degree and half pixel round them."""
    down, right, angles = np.meshgrid([-0.5, 0, 0.5], [-0.5, 0, 0.5], np.arange(0, 360, 2))
    peaks, image = peaks.copy(), case.image[None].astype(np.float32)
    for peak in peaks:
        peak[2] = exact_scores(
            image, template.stencil.pattern, Poses.at(peak[0] + down, peak[1] + right, angles)
        ).max()
    return peaks


def count(case: Case) -> Iterator[dict]:
    """Turning a template blurs it, which flatters one that is mostly single-pixel detail. So a peak of
    the loop that is not returned is scored again exactly, to tell a loss from a difference of scores.
    """
    template = rotlab.Template(case.pixels, case.mask)
    # Overlap is allowed so that every peak must be found, not only those that suppression would keep.
    for threshold in (*THRESHOLDS, None):
        hits = rotlab.find(
            case.image, template, threshold=threshold, top=None if threshold else 30, max_overlap=1
        )
        least = (threshold or hits.score.min()) + MARGIN
        peaks = case.peaks[case.peaks[:, 2] >= least]
        absent = exact_peaks(case, template, peaks[~returned(case, peaks, hits)])
        lost = (~returned(case, absent, hits) & (absent[:, 2] >= least)).sum()
        yield {
            "kind": case.kind,
            "search": f"threshold {threshold}" if threshold else "top 30",
            "peaks": len(peaks),
            "returned": len(peaks) - len(absent),
            "score lower": len(absent) - lost,
            "lost": lost,
        }


def summarise(counts: pd.DataFrame) -> None:
    for key in ("search", "kind"):
        sums = counts.groupby(key, as_index=False).sum(numeric_only=True)
        sums["% of all"] = 100 * sums.returned / sums.peaks
        sums["% of exact"] = 100 * sums.returned / (sums.returned + sums.lost)
        report(f"Isolated peaks of OpenCV's loop, by {key}", sums.to_dict("records"))


def run(data: Path) -> None:
    summarise(pd.DataFrame(row for case in cases(data, seed=8) for row in count(case)))
