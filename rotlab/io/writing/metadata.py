"""The `attrs` of a result, in a form that a file can hold."""

import json
from typing import Any

import numpy as np


def storable(attrs: dict[Any, Any]) -> dict[str, Any]:
    """Only what JSON has, with anything else as text."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)

    return json.loads(json.dumps({str(k): v for k, v in attrs.items() if v is not None}, default=plain))
