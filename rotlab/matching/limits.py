"""The limits of matching, set well above real use, and the checks of numbers that users pass."""

import math
from numbers import Integral, Real

TEMPLATE_SIDE = 4096
TEMPLATE_BANDS = 64
ANGLES = 3600
STACK_PIXELS = 1 << 30
HITS = 5_000_000
SCALE_RATIO = 16


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (math.isfinite(value) and low <= float(value) <= high):
        wanted = (
            "finite"
            if low == -math.inf
            else f"at least {low:g}"
            if high == math.inf
            else f"from {low:g} to {high:g}"
        )
        raise ValueError(f"{name} must be {wanted}, not {value}.")
    return float(value)


def count(name: str, value: object, most: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be from 1 to the limit of {most:,}, not {value}.")
    return int(value)
