"""Rotational symmetry, read from the spectrum of a template's rotations."""

import numpy as np

from ..kernels.harmonics import harmonics
from ..matchers.stencil import Stencil, unit_rotations, whole_turn

_LARGEST_RADIUS = 32
_ANGLES = 256
# A turn leaves a template unchanged when it moves less than this share of the energy.
_UNCHANGED = 0.02


def rotational_symmetry(stencil: Stencil) -> int:
    """The largest n such that nearly all energy is at multiples of n cycles a turn; 0 if at none."""
    stencil = stencil.resized(min(_LARGEST_RADIUS / stencil.radius, 1))
    energy = harmonics(unit_rotations(stencil, whole_turn(_ANGLES))[0], count=1).eigenvalues
    energy[1:] *= 2
    energy /= energy.sum()
    turning = energy[1:].sum()
    if turning < _UNCHANGED / 2:
        return 0
    frequencies = np.arange(len(energy))
    # Against the energy that turns, so that a gear's round body does not hide its teeth or its keyway.
    allowed = max(2 * _UNCHANGED * turning, _UNCHANGED / 4)
    return max(n for n in range(1, _ANGLES // 4) if energy[frequencies % n != 0].sum() <= allowed)
