"""The other ways to find a turned template, each at its best."""

import corrmatch
import cv2
import numpy as np
from scipy import ndimage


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
    pixels = pixels[tuple(ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True))]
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
