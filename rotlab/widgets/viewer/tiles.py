"""The pyramid of screen tiles, built as it is looked at, in bounded memory."""

import math
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image

from ...display import Stretch
from ...kernels.resampling import shrink
from ...tiling.sources import Array, follows_chunks, read_window
from ...tiling.window import Window
from .overviews import Overviews

TILE = 512
# At this level a full-resolution tile has become one pixel.
COARSEST_LEVEL = 9
# A level of at most this many tiles (1 MB each) is kept for good, with all that are coarser.
KEPT_TILES = 80
RECENT_TILES = 48


class Place(NamedTuple):
    """A tile. Its pixels are squares of `2 ** level` file pixels."""

    level: int
    row: int
    col: int


class Tile(NamedTuple):
    """A picture, and which of the full-resolution tiles under it have yet to be read."""

    picture: PIL.Image.Image
    missing: np.ndarray


class TilePyramid:
    """Tiles of a (band, y, x) array, for one thread at a time.

    Without overviews a coarse tile takes many reads. Each read is added to every coarser level at once, so
    work that is abandoned for another view is not lost, and the whole image is read only once.
    """

    def __init__(self, array: Array, stretch: Stretch) -> None:
        self._array, self._stretch = array, stretch
        self._whole = Window.whole(array.shape)
        self.overviews = Overviews.of(array)
        self.top_level = min(max(math.ceil(math.log2(max(array.shape[1:]) / TILE)), 0), COARSEST_LEVEL)
        levels = range(self.top_level + 1)
        self._kept_level = next((n for n in levels if self._count(n) <= KEPT_TILES), self.top_level)
        self._tiles: OrderedDict[Place, Tile] = OrderedDict()

    def places(self, level: int, window: Window) -> list[Place]:
        """The tiles of a level that a window of the file touches."""
        side = TILE << level
        parts = window.clipped(self._whole).split(side, side)
        return [Place(level, part.top // side, part.left // side) for part in parts]

    def build(self, places: Sequence[Place]) -> Iterator[dict[Place, Tile]]:
        """Work towards some tiles of one level, yielding those that changed after each short step."""
        tiles = {place: self._tile(place) for place in places}
        yield {place: tile for place, tile in tiles.items() if not tile.missing.all()}
        if not places:
            return
        level = places[0].level
        if self.overviews is not None and 1 << level >= self.overviews.least_factor:
            for place, tile in tiles.items():
                if tile.missing.any():
                    tile.picture.paste(self._picture(self.overviews.read(self._window(place), 1 << level)))
                    tile.missing[:] = False
                    yield {place: tile}
        else:
            for block in self._blocks(tiles):
                self._read(block, level)
                yield {place: tiles[place] for place in self.places(level, block) if place in tiles}
                self._forget(tiles)
        self._forget(tiles)

    def _count(self, level: int) -> int:
        return math.prod(-(-side // (TILE << level)) for side in self._whole.shape)

    def _window(self, place: Place) -> Window:
        side = TILE << place.level
        top, left = place.row * side, place.col * side
        return Window(top, left, top + side, left + side).clipped(self._whole)

    def _tile(self, place: Place) -> Tile:
        if place not in self._tiles:
            shape = self._window(place).shape
            height, width = (-(-side // (1 << place.level)) for side in shape)
            missing = np.ones([-(-side // TILE) for side in shape], bool)
            self._tiles[place] = Tile(PIL.Image.new("RGBA", (width, height)), missing)
        self._tiles.move_to_end(place)
        return self._tiles[place]

    def _blocks(self, tiles: dict[Place, Tile]) -> Iterator[Window]:
        """The windows still to be read, from the top down, which is the cheap order in striped files."""
        # Any read of a computed array costs whole chunks.
        span = 4 if follows_chunks(self._array) else 2 if next(iter(tiles)).level else 1
        cells = [
            np.argwhere(tile.missing) + (np.array(place[1:]) << place.level) for place, tile in tiles.items()
        ]
        for top, left in np.unique(np.concatenate(cells) // span, axis=0) * span * TILE:
            yield Window(int(top), int(left), int(top) + span * TILE, int(left) + span * TILE).clipped(
                self._whole
            )

    def _read(self, block: Window, wanted_level: int) -> None:
        pixels = read_window(self._array, block)
        finest = min(wanted_level, self._kept_level)
        for cell in block.split(TILE, TILE):
            part = pixels[:, *cell.slices(block)]
            picture = self._picture(_reduced(part, 1 << finest) if finest else part)
            row, col = cell.top // TILE, cell.left // TILE
            for level in range(finest, self.top_level + 1):
                if level > finest:
                    picture = picture.reduce(2)
                if level == wanted_level or level >= self._kept_level:
                    tile = self._tile(Place(level, row >> level, col >> level))
                    down, across = row % (1 << level), col % (1 << level)
                    tile.picture.paste(picture, (across * TILE >> level, down * TILE >> level))
                    tile.missing[down, across] = False

    def _picture(self, pixels: np.ndarray) -> PIL.Image.Image:
        return PIL.Image.fromarray(self._stretch.rgba(pixels))

    def _forget(self, wanted: dict[Place, Tile]) -> None:
        spare = [place for place in self._tiles if place.level < self._kept_level and place not in wanted]
        for place in spare[:-RECENT_TILES]:
            del self._tiles[place]


def _reduced(pixels: np.ndarray, factor: int) -> np.ndarray:
    """Reduced pixels that cover the image's last, partial row and column too."""
    padding = [(0, 0), *((0, -side % factor) for side in pixels.shape[1:])]
    return shrink(np.pad(pixels, padding, "edge") if np.any(padding) else pixels, factor)[0]
