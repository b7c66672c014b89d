"""Checks of the numbers that users pass."""

import math
from numbers import Integral, Real


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Refuse anything but a finite number from `low` to `high`."""
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (math.isfinite(value) and low <= float(value) <= high):
        bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {'finite' if low == -math.inf else bounds}, not {value}.")
    return float(value)


def check_count(name: str, value: object, least: int, most: int) -> int:
    """Refuse anything but a whole number from `least` to `most`."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to the limit of {most:,}, not {value}.")
    return int(value)
