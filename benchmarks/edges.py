"""Edge accuracy on BSDS500: rotlab beside scikit-image's Canny, scored in the same way.

Edge maps are thinned, then matched one to one with each person's boundaries within 0.75% of the image's
diagonal. The F-measure pools all images at one setting. rotlab's constants were chosen on the even-numbered
images of the sorted list, and the others are reported. Canny gets its best setting on the reported images.
"""

from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

import numpy as np
from scipy import io, ndimage, sparse, spatial
from scipy.sparse.csgraph import maximum_flow
from skimage import color, feature, morphology
from skimage.io import imread

import rotlab

from .harness import report

type Scene = tuple[np.ndarray, list[spatial.KDTree]]


def load(data: Path) -> list[Scene]:
    """Each image, with the boundary pixels that each person marked."""
    scenes = []
    for path in sorted((data / "edges" / "images").glob("*.jpg")):
        people = io.loadmat(data / "edges" / "groundTruth" / f"{path.stem}.mat")["groundTruth"][0]
        scenes.append((imread(path), [spatial.KDTree(np.argwhere(p["Boundaries"][0, 0])) for p in people]))
    return scenes


def most_pairs(marked: np.ndarray, found: np.ndarray, n_marked: int, n_found: int) -> np.ndarray:
    """Which found pixels have a partner in a largest one-to-one choice among the possible pairs.

    As a flow this is many times quicker than SciPy's own bipartite matchers are on chains of pixels.
    """
    source, sink = n_marked + n_found, n_marked + n_found + 1
    starts = np.concatenate([np.full(n_marked, source), marked, n_marked + np.arange(n_found)])
    ends = np.concatenate([np.arange(n_marked), n_marked + found, np.full(n_found, sink)])
    graph = sparse.csr_array((np.ones(len(starts), np.int32), (starts, ends)), (sink + 1, sink + 1))
    return maximum_flow(graph, source, sink).flow[[sink]].toarray()[0, n_marked:source] < 0


def tally(edges: np.ndarray, people: list[spatial.KDTree]) -> np.ndarray:
    """Found pixels that match anyone, all found pixels, marked pixels that are matched, all marked pixels."""
    found = spatial.KDTree(np.argwhere(morphology.thin(edges)))
    is_right, recalled = np.zeros(found.n, bool), 0
    for marked in people:
        near = marked.sparse_distance_matrix(found, 0.0075 * np.hypot(*edges.shape), output_type="ndarray")
        matched = most_pairs(near["i"], near["j"], marked.n, found.n)
        is_right |= matched
        recalled += matched.sum()
    return np.array([is_right.sum(), found.n, recalled, sum(marked.n for marked in people)])


def score(detect: Callable[[np.ndarray], np.ndarray], scenes: Iterable[Scene]) -> dict[str, float]:
    right, found, recalled, marked = sum(tally(detect(image), people) for image, people in scenes)
    precision, recall = right / max(found, 1), recalled / marked
    return {
        "F": 2 * precision * recall / max(precision + recall, 1e-9),
        "precision": precision,
        "recall": recall,
    }


def canny(image: np.ndarray, sigma: float, level: float, ratio: float, is_relative: bool) -> np.ndarray:
    """Canny with a fixed high threshold, or like rotlab with one in proportion to the RMS gradient."""
    grey = color.rgb2gray(image)
    high = 0.45 * level / sigma**0.75
    if is_relative:
        smooth = ndimage.gaussian_filter(grey, sigma)
        high = 1.8 * level * np.sqrt(np.mean(ndimage.sobel(smooth, 0) ** 2 + ndimage.sobel(smooth, 1) ** 2))
    return feature.canny(grey, sigma, ratio * high, high)


def best_canny(scenes: list[Scene], sigma: float, is_relative: bool) -> dict[str, float]:
    """Climb over the high threshold and the low one's ratio to it until no step helps."""
    results: dict[tuple[int, int], dict[str, float]] = {}
    best, previous = (0, 0), None
    while best != previous:
        previous = up, across = best
        for key in {best, (up - 1, across), (up + 1, across), (up, across - 1), (up, min(across + 1, 2))}:
            if key not in results:
                setting = {"level": 1.15 ** key[0], "ratio": 0.7 * 1.19 ** key[1]}
                results[key] = score(
                    lambda image, setting=setting: canny(image, sigma, is_relative=is_relative, **setting),
                    scenes,
                )
        best = max(results, key=lambda key: results[key]["F"])
    return results[best]


def run(data: Path) -> None:
    scenes = load(data)[1::2]
    methods = {
        "rotlab, defaults": lambda image: rotlab.detect_edges(image),
        "rotlab, grey": lambda image: rotlab.detect_edges(color.rgb2gray(image)),
        "rotlab, grey, one scale": lambda image: rotlab.detect_edges(color.rgb2gray(image), scales=2),
    }
    rows = [
        {"method": name, **score(lambda image, detect=detect: detect(image).edge.values, scenes)}
        for name, detect in methods.items()
    ]
    for is_relative, sigma in product((False, True), (1.5, 2, 2.5, 3, 4)):
        name = f"Canny, sigma {sigma}, best {'relative' if is_relative else 'fixed'} thresholds"
        rows.append({"method": name, **best_canny(scenes, sigma, is_relative)})
    report(f"Boundary F-measure on {len(scenes)} held-out BSDS500 images", rows)
