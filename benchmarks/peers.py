"""The other ways to find a turned template, each at its best."""

from collections.abc import Iterator

import corrmatch
import cv2
import numpy as np
from scipy import ndimage

_FRAME = 8


def _continued(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """With the nearest pixel of the mask in place of each outside it."""
    return pixels[tuple(ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True))]


def _turned(
    pixels: np.ndarray, mask: np.ndarray, angle: float, is_disc: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A weighted zero-mean kernel that gives the score over the root of the variance, and its weights."""
    height, width = mask.shape
    grow = [0 if is_disc else int(np.ceil((np.hypot(height, width) - side) / 2)) + 1 for side in mask.shape]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
    turn[:, 2] += grow[::-1]
    size = width + 2 * grow[1], height + 2 * grow[0]
    weights = mask if is_disc else cv2.warpAffine(mask, turn, size, flags=cv2.INTER_LINEAR)
    turned = cv2.warpAffine(pixels, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    turned -= (turned * weights).sum() / weights.sum()
    return turned * weights / np.sqrt((turned**2 * weights).sum()), weights


def opencv_loop(
    image: np.ndarray, pixels: np.ndarray, mask: np.ndarray, *, is_disc: bool, n_angles: int = 360
) -> tuple[np.ndarray, np.ndarray]:
    """The exhaustive best score by `TM_CCORR`, and the image position of its first pixel.

    A disc is normalised once. Any other mask needs two more correlations at each angle.
    """
    image = image.astype(np.float32) - np.float32(image.mean())
    # What lies outside the mask must not be interpolated into the turned template.
    pixels = _continued(pixels, mask)
    pixels, mask, squares = pixels.astype(np.float32), mask.astype(np.float32), image**2

    def gain(weights: np.ndarray) -> np.ndarray:
        sums = cv2.matchTemplate(image, weights, cv2.TM_CCORR)
        variance = cv2.matchTemplate(squares, weights, cv2.TM_CCORR) - sums**2 / weights.sum()
        return np.where(variance > 0.05 * weights.sum(), 1 / np.sqrt(np.maximum(variance, 1e-9)), 0)

    best = None
    for angle in np.arange(n_angles) * (360 / n_angles):
        kernel, weights = _turned(pixels, mask, angle, is_disc)
        score = cv2.matchTemplate(image, kernel, cv2.TM_CCORR)
        if not is_disc:
            score *= gain(weights)
        best = score if best is None else cv2.max(best, score, best)
    return best * gain(mask) if is_disc else best, (np.array(kernel.shape) - 1) / 2


def corrmatch_find(
    image: np.ndarray, pixels: np.ndarray, *, threshold: float = 0.8, levels: int = 3
) -> np.ndarray:
    """(row, col, angle) of its hits, at settings that suit it. It takes 8-bit grey rectangles."""
    compiled = corrmatch.Template(np.ascontiguousarray(pixels)).compile(
        corrmatch.CompileConfig(max_levels=levels)
    )
    options = corrmatch.MatchConfig(
        rotation="enabled", min_score=threshold, beam_width=100, max_image_levels=levels
    )
    hits = compiled.matcher(options).match_topk(np.ascontiguousarray(image), 100)
    down, right = (np.array(pixels.shape) - 1) / 2
    return np.array([(hit.y + down, hit.x + right, -hit.angle_deg) for hit in hits]).reshape(-1, 3)


def _turned_pictures(
    pixels: np.ndarray, mask: np.ndarray, step: float
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Each angle, with the picture and its mask turned by it in a frame that has room for any filter."""
    mask = np.pad(mask, _FRAME)
    pixels = _continued(np.pad(pixels, _FRAME), mask).astype(float)
    # Beyond the mask the picture runs on smoothly, so that no peer takes a feature from there.
    for _ in range(60):
        pixels = np.where(mask, pixels, ndimage.uniform_filter(pixels, 5))
    pixels, mask, (height, width) = pixels.round().astype(np.uint8), 255 * mask.astype(np.uint8), mask.shape
    for angle in np.arange(0, 360, step):
        turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
        turned = cv2.warpAffine(
            pixels, turn, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        yield angle, turned, cv2.warpAffine(mask, turn, (width, height), flags=cv2.INTER_NEAREST)


def _one_for_each_place(hits: np.ndarray, distance: float) -> np.ndarray:
    """(row, col, angle, score) of the hits that no better one lies near, best first."""
    hits, kept = hits[np.argsort(-hits[:, 3], kind="stable")], []
    while len(hits):
        kept.append(hits[0])
        hits = hits[np.hypot(*(hits[:, :2] - hits[0, :2]).T) > distance]
    return np.reshape(kept, (-1, 4))


class Linemod:
    """OpenCV's LINE-2D (Hinterstoisser et al., 2012), with a template for each `step` degrees.

    `spreads` are its T at each level of its pyramid.
    """

    def __init__(
        self, pixels: np.ndarray, mask: np.ndarray, step: float, spreads: tuple[int, ...], features: int
    ) -> None:
        self._detector = cv2.linemod.Detector([cv2.linemod.ColorGradient.create(10, features, 30)], spreads)
        self._poses, self._radius = [], min(pixels.shape) / 2
        for angle, turned, _ in _turned_pictures(pixels, mask, step):
            # Given a mask, it takes features from the mask's rim alone. So the mask is left out.
            number, (left, top, _, _) = self._detector.addTemplate([cv2.merge(3 * [turned])], "part", None)
            if number >= 0:
                self._poses.append([(turned.shape[0] - 1) / 2 - top, (turned.shape[1] - 1) / 2 - left, angle])

    def find(self, colour_image: np.ndarray, threshold: float) -> np.ndarray:
        matches = self._detector.match([colour_image], threshold)[0]
        hits = np.array([(hit.y, hit.x, 0, hit.similarity) for hit in matches]).reshape(-1, 4)
        hits[:, :3] += np.array(self._poses)[[hit.template_id for hit in matches]]
        return _one_for_each_place(hits, self._radius)


class Hough:
    """OpenCV's generalised Hough transform (Ballard, 1981), once for each `step` degrees on shared edges."""

    def __init__(self, pixels: np.ndarray, mask: np.ndarray, step: float) -> None:
        self._templates, self._radius = {}, min(pixels.shape) / 2
        for angle, turned, turned_mask in _turned_pictures(pixels, mask, step):
            self._templates[angle] = self._edges(turned)
            self._templates[angle]["edges"] &= turned_mask
        # One transform serves every angle, so that its accumulator is allocated once.
        self._transform = cv2.createGeneralizedHoughBallard()
        self._transform.setLevels(90)
        self._transform.setDp(2)
        self._transform.setMinDist(self._radius)

    @staticmethod
    def _edges(image: np.ndarray) -> dict[str, np.ndarray]:
        """By keyword, since OpenCV would take three plain arrays for a picture and two results."""
        slopes = {"dx": cv2.Sobel(image, cv2.CV_32F, 1, 0), "dy": cv2.Sobel(image, cv2.CV_32F, 0, 1)}
        return {"edges": cv2.Canny(image, 100, 200), **slopes}

    def find(self, image: np.ndarray, share: float) -> np.ndarray:
        """Hits for which this share of the template's edge pixels vote."""
        edges, hits = self._edges(image), []
        for angle, template in self._templates.items():
            transform, count = self._transform, np.count_nonzero(template["edges"])
            transform.setTemplate(**template)
            transform.setVotesThreshold(int(share * count))
            places, votes = transform.detect(**edges)
            if places is not None:
                places, votes = places.reshape(-1, 4), votes.reshape(-1, 3)
                hits += [
                    (y, x, angle, vote / count) for (x, y, *_), vote in zip(places, votes[:, 0], strict=True)
                ]
        return _one_for_each_place(np.reshape(hits, (-1, 4)), self._radius)
