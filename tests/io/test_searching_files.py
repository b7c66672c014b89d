"""Awkward files, from opening to hits and maps."""

import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
from raster_files import TILED, UTM, save, texture, wedge
from rasterio import Affine
from rasterio.control import GroundControlPoint
from scipy import ndimage

import rotlab
from rotlab.io.images.image import view_of

SHAPE = (260, 280)
COLLAR = wedge(SHAPE, 110)
CENTRES = np.array([[70, 190], [150, 100], [200, 210]])
ANGLES = [0, 40, 230]
OBJECT = ndimage.gaussian_filter(texture(41, 41, seed=5).astype(float), 1.5)
OBJECT = np.interp(OBJECT, (OBJECT.min(), OBJECT.max()), (20, 240))
DISC = np.hypot(*np.indices(OBJECT.shape) - 20) <= 17
EARTH = pyproj.Geod(ellps="WGS84")


def make_scene():
    scene = texture(*SHAPE, low=100, high=160)
    for (row, col), angle in zip(CENTRES, ANGLES, strict=True):
        turned = ndimage.rotate(OBJECT, angle, reshape=False, mode="nearest")
        np.copyto(
            scene[row - 20 : row + 21, col - 20 : col + 21],
            turned,
            "unsafe",
            ndimage.binary_dilation(DISC, iterations=3),
        )
    return scene


SCENE = make_scene()
COLOUR = np.stack([SCENE] * 3)


def collared(folder, kind):
    path = folder / "a.tif"
    if kind == "value":
        return save(path, np.where(COLLAR, 0, COLOUR), nodata=0, **UTM)
    if kind == "nan":
        return save(path, np.where(COLLAR, np.nan, SCENE), **UTM)
    if kind == "alpha":
        return save(path, np.vstack([COLOUR, np.uint8(255) * ~COLLAR[None]]), **UTM)
    if kind == "mask":
        return save(path, COLOUR, mask=~COLLAR, **UTM)
    if kind == "saturated":
        return save(path, np.where(COLLAR | (COLOUR > 215), 255, COLOUR), nodata=255, **UTM)
    return save(path, np.where(COLLAR, 0, COLOUR), compress="jpeg", jpeg_quality=90, **UTM)


def in_planted_order(hits):
    assert len(hits) == 3
    return hits.iloc[np.argsort((hits.angle.values + 10) % 360)]


def assert_planted(hits, tolerance=0.2):
    hits = in_planted_order(hits)
    np.testing.assert_allclose(hits[["row", "col"]], CENTRES, atol=tolerance)
    np.testing.assert_allclose((hits.angle - ANGLES + 180) % 360, 180, atol=5 * tolerance)
    assert (hits.visible > 0.99).all()


KINDS = ["value", "nan", "alpha", "mask", "saturated", "smeared"]


@pytest.mark.parametrize("kind", KINDS)
def test_objects_are_found_and_the_collar_is_not(tmp_path, kind):
    path = collared(tmp_path, kind)
    assert_planted(rotlab.find(path, rotlab.Template(OBJECT, mask=DISC)))
    step = rotlab.Template(np.repeat([[0.0] * 15 + [1.0] * 15], 30, axis=0))
    hits = rotlab.find(path, step, min_visible=0.3, threshold=0.9)
    assert hits.empty


@pytest.mark.parametrize("kind", ["alpha", "smeared"])
def test_maps_are_nan_on_the_collar_and_draw_no_edge_along_it(tmp_path, kind):
    path = collared(tmp_path, kind)
    best = rotlab.correlate(path, rotlab.rotation_basis(rotlab.Template(OBJECT, mask=DISC))).best_score.values
    assert np.isnan(best[COLLAR]).all() and (best[*CENTRES.T] > 0.85).all()
    strength = rotlab.decompose(path, rotlab.fit_manifold(rotlab.banks.step_edges())).strength.values[0]
    assert np.isnan(strength[COLLAR]).all() and np.isfinite(strength[~wedge(SHAPE, 150)]).all()
    edge = rotlab.detect_edges(path).edge.values
    assert edge.any() and edge[wedge(SHAPE, 116)].sum() < 15


def test_learning_from_a_file_with_a_collar(tmp_path):
    image = rotlab.open_image(collared(tmp_path, "value"))
    learned = rotlab.learn(image, [rotlab.Region.circle(*CENTRES[0], 19, angle=0)])
    assert_planted(rotlab.find(image, learned, top=3), tolerance=1.5)


@pytest.mark.parametrize(
    "kind", ["palette", "uint16", "float64", "complex", "png", "jp2", "vrt", "tiles", "zarr"]
)
def test_every_format_gives_the_hits_of_the_plain_array(tmp_path, kind):
    path = save(tmp_path / "a.tif", SCENE, **UTM, **TILED)
    if kind == "palette":
        path = save(tmp_path / "b.tif", 255 - SCENE, colormap={255 - i: (i, i, i) for i in range(256)}, **UTM)
    elif kind in ("uint16", "float64"):
        path = save(tmp_path / "b.tif", SCENE.astype(kind) * 100, **UTM)
    elif kind == "complex":
        path = save(tmp_path / "b.tif", (SCENE * np.exp(1j * texture(*SHAPE))).astype("complex64"), **UTM)
    elif kind == "tiles":
        save(tmp_path / "t0.tif", SCENE[:150], **UTM)
        save(
            tmp_path / "t1.tif",
            SCENE[150:],
            crs=UTM["crs"],
            transform=UTM["transform"] @ Affine.translation(0, 150),
        )
        path = tmp_path / "t?.tif"
    elif kind == "zarr":
        path = rotlab.write(rotlab.open_image(path), tmp_path / "b.zarr")
    else:
        options = {"reversible": True, "quality": 100} if kind == "jp2" else {}
        rasterio.shutil.copy(path, path := tmp_path / f"b.{kind}", **options)
    template = rotlab.Template(OBJECT, mask=DISC)
    hits, plain = (in_planted_order(rotlab.find(image, template)) for image in (path, SCENE))
    np.testing.assert_allclose(hits[["row", "col", "score"]], plain[["row", "col", "score"]], atol=0.01)
    np.testing.assert_allclose(hits.x, 500_000.25 + CENTRES[:, 1] / 2, atol=0.1)


@pytest.mark.parametrize(
    "kind", ["south-up", "quarter", "transposed", "rotated", "points", "degrees", "coarser"]
)
def test_the_same_ground_gives_the_same_places_and_headings(tmp_path, kind):
    north_up = UTM | {"transform": Affine(0.5, 0, 500_000, 0, -0.5, 6_651_400)}  # at 60 degrees north
    reference = rotlab.open_image(save(tmp_path / "a.tif", SCENE, **north_up))
    template = rotlab.Template.cut(reference, rotlab.Region.circle(*CENTRES[0], 17, angle=0))
    expected = in_planted_order(rotlab.find(reference, template))
    np.testing.assert_allclose((expected.heading + ANGLES + 180) % 360, 180, atol=1)

    about_centre = north_up["transform"] @ Affine.translation(140, 130)
    change = {
        "south-up": Affine.scale(1, -1),
        "quarter": Affine.rotation(90),
        "transposed": Affine(0, 1, 0, 1, 0, 0),
        "coarser": Affine.scale(5 / 3),
    }.get(kind, Affine.rotation(25))
    crs, grid = UTM["crs"], about_centre @ change @ Affine.translation(-150, -150)
    if kind == "degrees":
        lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(*about_centre @ (0, 0))
        crs, grid = "EPSG:4326", Affine(8e-6, 0, lon, 0, -8e-6, lat) @ Affine.translation(-150, -150)
    x, y = pyproj.Transformer.from_crs(crs, UTM["crs"], always_xy=True).transform(
        *grid @ tuple(np.indices((300, 300))[::-1] + 0.5)
    )
    pixels = ndimage.map_coordinates(
        SCENE.astype("float32"), view_of(reference).map_to_file(x, y), mode="nearest"
    )
    points = [GroundControlPoint(r, c, *grid @ (c, r)) for r in (0, 300) for c in (0, 300)]
    path = save(
        tmp_path / "b.tif", pixels, crs=crs, **({"gcps": points} if kind == "points" else {"transform": grid})
    )

    for image in (rotlab.open_image(path), rotlab.open_image(path)[9:, 14:]):
        hits = rotlab.find(image, template)
        assert len(hits) == 3
        hits = hits.sort_values("lat", ascending=False)
        assert (
            max(EARTH.inv(*(table[c].values for table in (hits, expected) for c in ("lon", "lat")))[2]) < 0.15
        )
        np.testing.assert_allclose((hits.heading.values - expected.heading.values + 180) % 360, 180, atol=1)
        np.testing.assert_allclose(hits.length_m, expected.length_m, rtol=0.02)
        overlap = hits.to_crs(UTM["crs"]).intersection(expected, align=False).area
        np.testing.assert_allclose(overlap, expected.area, rtol=0.04)


def test_a_file_of_nodata_gives_no_hits(tmp_path):
    path = save(tmp_path / "a.tif", np.full(SHAPE, -9999, "float32"), nodata=-9999, **UTM)
    template = rotlab.Template(OBJECT, mask=DISC)
    assert rotlab.find(path, template, top=5).empty
    assert rotlab.correlate(path, rotlab.rotation_basis(template)).best_score.isnull().all()
    assert rotlab.decompose(path, rotlab.fit_manifold(rotlab.banks.step_edges())).strength.isnull().all()
    assert not rotlab.detect_edges(path).edge.any()
    assert rotlab.open_image(path).values.flags.writeable


def test_an_unreadable_block_is_named_and_earlier_hits_are_kept(tmp_path):
    pixels = np.full((7200, 600), 130, np.uint8)
    pixels[:260, :280] = SCENE
    path = save(tmp_path / "a.tif", pixels, compress="deflate", tiled=True, nodata=0, **UTM)
    path.write_bytes(path.read_bytes()[:-300])
    job = rotlab.search(path, rotlab.Template(OBJECT, mask=DISC))
    with pytest.raises(OSError, match=r"rows \d+ to 7199, columns 0 to 599 of .*a\.tif"):
        job.result()
    assert_planted(job.partial_hits)
