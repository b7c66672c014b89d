"""Complex filters as real ones at many phases, the best of which gives the complex response's magnitude.

A filter at phase p is cos(p) times the real part plus sin(p) times the imaginary part. That is known exactly,
so only the complex filters are unfolded and fitted, and the phase joins the polynomial afterwards.
"""

import numpy as np
import xarray as xr

from .limits import MAX_MEMBERS, check_bank_size

# The best of 16 phases is within 2% of the magnitude, and the best of 8 within 8%.
MANY, FEW = 16, 8
MARK = "n_phases"


def at_phases(bank: xr.DataArray) -> xr.DataArray:
    """A real bank with each complex member at every `phase` in turn."""
    if "phase" in bank.coords:
        raise ValueError("Complex filters get a parameter 'phase'. Give the bank's own another name.")
    if len(bank) * FEW > MAX_MEMBERS:
        raise ValueError(
            f"The bank has {len(bank)} complex filters, past the limit of {MAX_MEMBERS // FEW}. "
            "Sample its parameters less finely, or fit the real and imaginary parts as two manifolds."
        )
    count = MANY if len(bank) * MANY <= MAX_MEMBERS else FEW
    check_bank_size(len(bank) * count, bank[0].size)
    phases = xr.Variable(
        "member", _degrees(count, len(bank)), {"units": "degree", "period": 360, MARK: count}
    )
    repeated = bank.isel(member=np.arange(len(bank)).repeat(count))
    turned = repeated.variable * np.exp(-1j * np.radians(phases))
    return repeated.copy(data=turned.values.real).assign_coords(phase=phases)


def phase_count(bank: xr.DataArray | xr.Dataset) -> int:
    """How many members in a row `at_phases` made of each filter. It is 1 for any other bank."""
    count = bank["phase"].attrs.get(MARK, 1) if "phase" in bank.coords else 1
    is_whole = count > 1 and np.array_equal(bank["phase"], _degrees(count, bank.sizes["member"] // count))
    return count if is_whole else 1


def without_phases(points: np.ndarray, count: int) -> np.ndarray:
    """(member, direction) points as one for each filter, with the real and imaginary parts side by side."""
    return points if count == 1 else np.hstack([points[::count], points[count // 4 :: count]])


def with_phases(
    embedding: np.ndarray, powers: np.ndarray, coefficients: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A polynomial fitted `without_phases`, as one of all members: cos(p) and sin(p) are two more axes."""
    if count == 1:
        return embedding, powers, coefficients
    phases = np.radians(_degrees(count, len(embedding)))
    return (
        np.column_stack([embedding.repeat(count, axis=0), np.cos(phases), np.sin(phases)]),
        np.hstack([np.vstack([powers, powers]), np.eye(2, dtype=int).repeat(len(powers), axis=0)]),
        np.vstack(np.hsplit(coefficients, 2)),
    )


def _degrees(count: int, n_filters: int) -> np.ndarray:
    return np.tile(np.arange(count) * 360 / count, n_filters)
