"""The base of value types that hold many things, with one array for each of their fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Columns:
    """Every field is a one-dimensional array, and all have one length. Nothing changes them in place."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, chosen: slice | np.ndarray) -> Self:
        """Those that a slice, a boolean mask or an array of indices picks."""
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)
        return type(self)(*[column[chosen] for column in vars(self).values()])

    def replace(self, **columns: Any) -> Self:
        """A copy with other values for some fields. A single number stands for all."""
        for name, values in columns.items():
            if np.ndim(values) == 0:
                columns[name] = np.full(len(self), values, getattr(self, name).dtype)
        return type(self)(**(vars(self) | columns))

    def updated(self, chosen: np.ndarray, others: Self) -> Self:
        """A copy that has `others` in place of those that `chosen` picks."""
        columns = [column.copy() for column in vars(self).values()]
        for column, values in zip(columns, vars(others).values(), strict=True):
            column[chosen] = values
        return type(self)(*columns)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """One or more parts, end to end."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
