"""Pictures that are stored turned, and Pillow's images."""

import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from f_parts import PART, POSES, assert_found, scene
from PIL import ExifTags, Image, ImageOps
from raster_files import reader_of, texture

import rotlab
from rotlab.io.images.image import as_image, view_of
from rotlab.io.tables.hits import read_hits
from rotlab.tiling.window import Window


def tagged(path, stored, tag, **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = tag
    Image.fromarray(stored).save(path, exif=exif, **options)
    return path


def sideways(path, shown):
    """As a camera that was held upright saves it."""
    return tagged(path, np.rot90(shown).astype(np.uint8), 6, quality=98)


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_every_orientation_is_shown_as_pillow_shows_it(tmp_path, name, tag):
    path = tagged(tmp_path / name, texture(3, 30, 44).transpose(1, 2, 0), tag, lossless=True, subsampling=0)
    with Image.open(path) as picture:
        given = as_image(picture)
    with Image.open(path) as picture:
        shown = np.asarray(ImageOps.exif_transpose(picture)).transpose(2, 0, 1)
    np.testing.assert_array_equal(given, shown)
    image = rotlab.open_image(path)
    np.testing.assert_allclose(image, shown, atol=3)
    np.testing.assert_array_equal(reader_of(image).read(Window(3, 5, 20, 17)), image[:, 3:20, 5:17])


def test_a_turned_photograph_as_image_and_as_template(tmp_path):
    assert_found(rotlab.find(sideways(tmp_path / "scene.jpg", scene()), PART))
    assert_found(rotlab.find(scene(), sideways(tmp_path / "part.jpg", PART)))


def test_a_world_file_places_the_stored_pixels(tmp_path):
    path = sideways(tmp_path / "a.jpg", scene())
    (tmp_path / "a.jgw").write_text("1\n0\n0\n-1\n100\n900\n")
    hits = rotlab.find(path, PART).sort_values("x")
    np.testing.assert_allclose(
        hits[["x", "y"]], [[100 + r, 900 - 259 + c] for r, c, _ in sorted(POSES.tolist())], atol=0.3
    )


@pytest.mark.parametrize("suffix", [".gpkg", ".csv"])
@pytest.mark.parametrize("keeps_attrs", [True, False])
def test_saved_hits_come_back_in_place(tmp_path, suffix, keeps_attrs):
    path = sideways(tmp_path / "a.jpg", scene())
    hits = rotlab.find(path, PART)
    hits.attrs = hits.attrs if keeps_attrs else {}
    again = read_hits(rotlab.write(hits, tmp_path / f"hits{suffix}"), view_of(path))
    assert_found(again)
    assert again.hausdorff_distance(hits.geometry).max() < 1e-6


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])
@pytest.mark.filterwarnings("ignore:The image has no CRS")
def test_a_review_of_the_first_release_turns_with_the_picture(tmp_path, suffix):
    path = sideways(tmp_path / "a.jpg", scene())
    released = Path(__file__).parents[1] / f"released/review_of_turned_photograph{suffix}"
    review = shutil.copy(released, tmp_path)
    for _ in range(2):
        viewer = rotlab.explore(path, hits=review)
        assert viewer.wait(120) and viewer.error == ""
        assert_found(viewer.hits)
        assert_found(viewer.hits.query("status == 'rejected'"), POSES[:1])
        viewer.reject(viewer.hits.query("status == 'accepted'"))
        assert viewer.wait(120)
        viewer.undo()
        viewer.close()
    assert b"is_round" in Path(review).with_stem(f"{released.stem}-2").read_bytes()
    assert_found(rotlab.find(path, PART, area=released))


def test_files_agree_with_a_gis_which_shows_the_picture_as_stored(tmp_path):
    path = sideways(tmp_path / "a.jpg", scene())
    row, col, _ = POSES[1]
    centre = shapely.Point(row + 0.5, -(259 - col + 0.5))
    geopandas.GeoSeries([centre.buffer(20)]).to_file(tmp_path / "drawn.gpkg")
    hits = rotlab.find(path, PART, area=tmp_path / "drawn.gpkg")
    assert_found(hits, POSES[1:2])
    assert rotlab.Region.from_geometry(tmp_path / "drawn.gpkg", path).col == pytest.approx(col)
    assert geopandas.read_file(rotlab.write(hits, tmp_path / "hits.gpkg")).centroid[0].distance(centre) < 0.3


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr", "RGBA"])
def test_pillow_images_give_their_colours(mode):
    picture = Image.fromarray(texture(3, 30, 44).transpose(1, 2, 0)).convert(mode)
    np.testing.assert_array_equal(as_image(picture), np.asarray(picture.convert("RGB")).transpose(2, 0, 1))


def test_pillow_images_keep_wide_numbers_and_transparency():
    wide = texture(30, 44).astype(np.uint16) * 200
    np.testing.assert_array_equal(as_image(Image.fromarray(wide))[0], wide)
    picture = Image.fromarray(texture(30, 44))
    picture.info["transparency"] = 128
    np.testing.assert_array_equal(as_image(picture)[0].isnull(), texture(30, 44) == 128)
