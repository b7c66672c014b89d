"""All that is known about one class of object."""

from typing import NamedTuple

import numpy as np

from ...geometry.boxes import Footprint
from ...geometry.poses import Poses
from ...kernels.suppression import LONG
from .appearance import AppearanceFilter
from .field import Filter, Optics
from .memory import NO_MEMORY, Memory

# The evidence asked for each factor of e by which a pose is smaller than the example. The best F1 on the
# tuning scenes was within 0.005 from 0.15 to 0.3.
_SMALLNESS = 0.2
# The evidence granted for each factor of e by which a long object is lengthened, and that asked for its
# square. More than 0.2 joined rows of solar panels, and less split buses.
_WHOLENESS, _LENGTH_DOUBT = 0.2, 0.2


class Detector(NamedTuple):
    """Filters in the frame of the class's example. Lengths are in the template's pixels.

    A pose's evidence is the sum of the outline's and the appearance's responses, less a penalty for an
    unusual size or aspect. It is 0 for ordinary background and about 1 for the clearest objects.
    """

    footprint: Footprint
    optics: Optics
    screen: Filter  # proposes poses by their edges; its zero is the least response that is proposed
    outline: Filter
    appearance: AppearanceFilter | None
    threshold: float  # the evidence that scores 0.5
    sizes: tuple[float, float]  # the size ratios that carry no penalty
    scales: tuple[float, float]  # and those that are searched
    stretch: float = 1.0  # the greatest, whose inverse is the least
    colour_share: float = 0.0  # of a typical object's evidence, what a grey image would lack
    memory: Memory = NO_MEMORY
    gauge: tuple[float, float] = (1.0, 1.0)  # the factors from a pose's scale and stretch to its object's

    @property
    def is_long(self) -> bool:
        """Whether the object has two ends that can lie at any distance, as a bus or a pier has."""
        return self.stretch > 1 and max(self.footprint[:2]) >= LONG * min(self.footprint[:2])

    def penalty(self, poses: Poses) -> np.ndarray:
        """The extra evidence asked of each pose for its size and aspect."""
        # Any part of a crown has the crown's colour, so appearance alone would tile it with small hits.
        penalty = (self.appearance is not None) * _SMALLNESS * np.maximum(-np.log(poses.scale), 0)
        if not self.is_long:
            return penalty + size_penalty(poses.scale, self.sizes) + np.log(poses.stretch) ** 2
        along = poses.stretch if self.footprint.height > self.footprint.width else 1 / poses.stretch
        # Half of a long bus is a good short bus, so the whole must be favoured, or both halves would count.
        lengthening = 2 * np.log(along)
        return (
            penalty
            + size_penalty(poses.scale / along, self.sizes)
            + _LENGTH_DOUBT * lengthening**2
            - _WHOLENESS * lengthening
        )

    def zoomed(self, zoom: float) -> Detector:
        """For an image with so many pixels for each of the template's."""
        optics = self.optics._replace(cell=self.optics.cell * zoom)
        return self._replace(footprint=self.footprint.zoomed(zoom), optics=optics)

    def recoded(self, gain: float, offset: float) -> Detector:
        """For an image whose values, times `gain` plus `offset`, are in the units that were learned."""
        optics, appearance = self.optics, self.appearance
        optics = optics._replace(mixing=optics.mixing * gain, means=(optics.means - offset) / gain)
        if appearance is not None:
            palette = appearance.palette
            palette = palette._replace(axes=palette.axes * gain, means=(palette.means - offset) / gain)
            appearance = appearance._replace(palette=palette)
        return self._replace(optics=optics, appearance=appearance)

    def without_colour(self) -> Detector:
        """For one band of luminance. What is left of the evidence is scaled up to what all of it was."""
        gain, appearance = 1 / (1 - self.colour_share), self.appearance
        optics = self.optics._replace(
            mixing=self.optics.mixing.sum(axis=1, keepdims=True) * [[1], [0]],
            means=self.optics.means.mean(keepdims=True),
        )
        outline = Filter(
            self.outline.points, self.outline.weights * np.float32(gain), self.outline.zero * gain
        )
        if appearance is not None:
            palette = appearance.palette
            kept = palette.is_grey[:, None] * np.float32(gain)
            palette = palette._replace(
                axes=palette.axes.sum(axis=1, keepdims=True), means=palette.means.mean(keepdims=True)
            )
            appearance = appearance._replace(
                palette=palette, rings=appearance.rings * kept, shading=appearance.shading * kept
            )
        return self._replace(optics=optics, outline=outline, appearance=appearance, colour_share=0.0)


def size_penalty(scales: np.ndarray, sizes: tuple[float, float]) -> np.ndarray:
    """The extra evidence asked of an object for being smaller or larger than is usual in its class."""
    return np.log(scales / np.clip(scales, *sizes)) ** 2
