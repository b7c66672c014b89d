import numpy as np
import pytest
import rasterio
from rasterio import Affine
from rasterio.enums import Resampling

from rotlab.display import Stretch
from rotlab.io.images.image import as_image, scene_of, view_of
from rotlab.tiling.sources import lazy_array
from rotlab.tiling.window import Window
from rotlab.widgets.viewer import tiles
from rotlab.widgets.viewer.canvas import position_text
from rotlab.widgets.viewer.outlines import Outline
from rotlab.widgets.viewer.pictures import CHIP, chip, still
from rotlab.widgets.viewer.tiles import TILE, Place, TilePyramid

BYTES = Stretch((0,), (0.0,), (255.0,))


class Ramp:
    """A reader that gets brighter downwards and to the right, and counts the pixels that it gives."""

    dtype = np.dtype("float32")

    def __init__(self, rows, cols):
        self.shape, self.pixels_read = (1, rows, cols), 0

    def value(self, rows, cols):
        return np.float32(180 * rows / self.shape[1]) + np.float32(70 * cols / self.shape[2])

    def read(self, window):
        self.pixels_read += np.prod(window.shape)
        return self.value(*np.ogrid[window.slices()])[None]

    def pyramid(self):
        return TilePyramid(lazy_array(self, 2048, "ramp"), BYTES)


def built(pyramid, places):
    return {place: tile for changed in pyramid.build(places) for place, tile in changed.items()}


def write_tiff(path, pixels, **options):
    place = {"crs": "EPSG:32631", "transform": Affine(1, 0, 500_000, 0, -1, 5_400_000)} | options
    with rasterio.open(path, "w", "GTiff", *pixels.shape[::-1], 1, dtype=pixels.dtype, **place) as file:
        file.write(pixels, 1)
    return path


def test_every_level_shows_the_right_ground_and_the_image_is_read_once():
    ramp = Ramp(1301, 2500)
    pyramid = ramp.pyramid()
    for level in range(pyramid.top_level, -1, -1):
        places = pyramid.places(level, Window.whole(ramp.shape))
        found = built(pyramid, places)
        assert sorted(found) == places
        for (_, row, col), tile in found.items():
            picture = np.asarray(tile.picture)
            down, across = np.ogrid[: picture.shape[0], : picture.shape[1]]
            centres = ((start * TILE + at + 0.5) * 2**level for start, at in ((row, down), (col, across)))
            assert np.abs(picture[..., 0] - ramp.value(*centres)).max() < 2.5
            assert (picture[..., 3] == 255).all() and not tile.missing.any()
    assert ramp.pixels_read == 1301 * 2500


def test_an_abandoned_tile_resumes_where_it_stopped():
    ramp = Ramp(2048, 2048)
    pyramid, top = ramp.pyramid(), Place(2, 0, 0)
    steps = pyramid.build([top])
    assert next(steps) == {}
    assert next(steps)[top].missing.mean() == 0.75
    assert not built(pyramid, [top])[top].missing.any()
    assert ramp.pixels_read == 2048**2


def test_panning_a_huge_image_reads_only_the_view_and_keeps_few_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "RECENT_TILES", 4)
    ramp = Ramp(100_000, 100_000)
    pyramid = ramp.pyramid()
    for col in range(20):
        built(pyramid, [Place(0, 50, col)])
    assert ramp.pixels_read == 20 * TILE**2
    assert sum(place.level == 0 for place in pyramid._tiles) == 5


def test_overviews_are_shown_with_their_nodata_but_not_for_a_crop(tmp_path):
    pixels = np.full((1200, 1200), 200, np.uint8)
    pixels[:, :400] = 0
    path = write_tiff(tmp_path / "a.tif", pixels, nodata=0, tiled=True)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4], Resampling.average)
    with rasterio.open(path, "r+", overview_level=1) as overview:
        overview.write(overview.read() // 2)
    image, top = as_image(path), Place(2, 0, 0)
    picture = np.asarray(built(TilePyramid(image.data, BYTES), [top])[top].picture)
    assert picture[150, 200].tolist() == [100, 100, 100, 255]
    assert picture[150, 50, 3] == 0
    cropped = np.asarray(built(TilePyramid(image[:, :, 50:].data, BYTES), [top])[top].picture)
    assert cropped[150, 200, 0] == 200
    assert cropped[150, 50, 3] == 0


@pytest.mark.parametrize("side", [41, 401])
@pytest.mark.parametrize("quarters", range(4))
def test_a_chip_has_its_front_up(quarters, side):
    upright = np.zeros((side, side), np.uint8)
    upright[: side // 2, : side // 2] = 255
    image = as_image(np.pad(np.rot90(upright, quarters), side))
    centre = side + side // 2
    picture = chip(scene_of(image), BYTES, Outline(centre, centre, side, side, 90 * quarters))
    rows, cols = np.nonzero(np.asarray(picture)[..., 0] > 127)
    assert (rows.max(), cols.max()) == pytest.approx((CHIP / 2 - 2, CHIP / 2 - 2), abs=2)
    assert (rows.min(), cols.min()) == pytest.approx((0.1 * CHIP, 0.1 * CHIP), abs=2)


def test_the_still_of_a_huge_image_reads_little():
    ramp = Ramp(100_000, 100_000)
    picture = still(lazy_array(ramp, 2048, "ramp"), BYTES, [])
    assert np.asarray(picture)[..., 0].mean() == pytest.approx(125, abs=2)
    assert ramp.pixels_read <= 3072**2


def test_positions_are_told_in_degrees_or_in_pixels(tmp_path):
    pixels, southern = np.ones((9, 9), np.uint8), Affine(0.001, 0, -70, 0, -0.001, -1)
    view = view_of(write_tiff(tmp_path / "a.tif", pixels, crs="EPSG:4326", transform=southern))
    assert position_text(view, 2, 4) == "1.00250° S  69.99550° W  ·  row 2  col 4"
    assert position_text(view_of(pixels), 2.2, 3.8) == "row 2  col 4"
