"""The frames of a search: one image, a stack, or footage."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..geometry.square_view import SquareView
from ..io.images.footage import Footage, Frame
from ..io.images.image import as_image, opened
from ..io.images.labels import stack_dimension


class Frames:
    """Images that one plan suits. `whole` is what a checkpoint may know all of them by."""

    def __init__(self, image: Any) -> None:
        image = opened(image, takes_footage=True)
        self._labels: list[dict[str, Any]] = []
        self._frames: Iterator[Frame]
        if isinstance(image, Footage):
            self._frames = (
                Frame(frame.image, {"frame": number} | frame.labels)
                for number, frame in enumerate(image.frames())
            )
            self.count, self.whole = image.count, xr.DataArray(attrs=image.attrs)
        elif along := stack_dimension(image):
            if not image.sizes[along]:
                raise ValueError(f"The stack has no frames along {along!r}.")
            self._frames = (
                Frame(image.isel({along: number}, drop=True), {along: label})
                for number, label in enumerate(image[along].to_numpy())
            )
            self.count, self.whole = image.sizes[along], image
        else:
            self.count, self.whole = 1, as_image(image)
            self._frames = iter([Frame(self.whole, {})])
        first, labels = next(self._frames)
        self.first = as_image(first)
        self._labels.append(labels)

    def __iter__(self) -> Iterator[xr.DataArray]:
        """Each frame, once."""
        yield self.first
        view = None
        for frame in self._frames:
            view = view or SquareView.of(self.first)
            image = as_image(frame.image)
            self._check(image, view, frame.labels)
            self._labels.append(frame.labels)
            yield image

    def labelled(self, table: pd.DataFrame, numbers: np.ndarray) -> pd.DataFrame:
        """A table with first columns that name the frame of each row, given that frame's number."""
        for place, name in enumerate(self._labels[0]):
            table.insert(place, name, np.array([labels[name] for labels in self._labels])[numbers])
        return table

    def _check(self, image: xr.DataArray, view: SquareView, labels: dict[str, Any]) -> None:
        if image.shape != self.first.shape:
            difference = f"has (bands, rows, columns) of {image.shape}, and the first {self.first.shape}"
        elif SquareView.of(image) != view:
            difference = "does not lie where the first does"
        else:
            return
        name = labels.get("file", f"Frame {len(self._labels)}")
        raise ValueError(
            f"{name} {difference}, so they are not frames of one scene. Search unrelated images one by one, "
            'as rotlab find does with --each. Give adjoining tiles as a pattern, like "tiles/*.tif".'
        )
