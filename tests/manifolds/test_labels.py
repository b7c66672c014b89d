"""Every kind of map as labelled data: coordinates, names, units and further dimensions."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from skimage import data

import rotlab

STEPS = rotlab.fit_manifold(rotlab.banks.step_edges(5))
BASIS = rotlab.rotation_basis(
    rotlab.Template(rotlab.samples.chip(15), rotlab.Region.circle(7, 7, 7).mask), 12
)
MAPS = {
    "correlate": lambda image: rotlab.correlate(image, BASIS),
    "decompose": lambda image: rotlab.decompose(image, STEPS),
    "decompose on two": lambda image: rotlab.decompose(image, {"a": STEPS, "b": STEPS}),
    "edges": rotlab.detect_edges,
    "edges of a model": lambda image: rotlab.detect_edges(image, manifold=STEPS),
    "reconstruct": lambda image: rotlab.reconstruct(rotlab.decompose(image, STEPS), STEPS).to_dataset(),
}
each_map = pytest.mark.parametrize("maps_of", MAPS.values(), ids=MAPS)
PICTURE = data.camera()[100:140, 200:250]
LAYOUTS = [
    {"time": 1},
    {"time": 3},
    {"depth": 2},
    {"time": 2, "band": 3},
    {"site": 2, "time": 2},
]


def stack_of(sizes, seed):
    rng = np.random.default_rng(seed)
    # Frames differ in contrast, so that thresholds shared between them would show.
    pixels = rng.normal(size=(*sizes.values(), 20, 24)) * rng.uniform(1, 30, (*sizes.values(), 1, 1))
    labels = {"time": pd.date_range("2020-01-01", periods=3), "site": ["north", "south"]}
    coordinates = {name: labels[name][:size] for name, size in sizes.items() if name in labels}
    return xr.DataArray(pixels, coordinates, (*sizes, "y", "x"))


@each_map
@settings(max_examples=6)
@given(sizes=st.sampled_from(LAYOUTS), seed=st.integers(0, 99), is_lazy=st.booleans(), choose=st.data())
def test_a_stacks_maps_are_those_of_its_frames(maps_of, sizes, seed, is_lazy, choose):
    stack = stack_of(sizes, seed)
    stack = stack.chunk() if is_lazy else stack
    frames = {name: size for name, size in sizes.items() if name != "band"}
    place = {name: choose.draw(st.integers(0, size - 1)) for name, size in frames.items()}
    maps = maps_of(stack)
    assert all(variable.dims[: len(frames)] == tuple(frames) for variable in maps.values())
    xr.testing.assert_identical(maps.isel(place).compute(), maps_of(stack.isel(place)).compute())


@each_map
@given(top=st.integers(0, 20), left=st.integers(0, 20), step=st.sampled_from([1, -1]), has_crs=st.booleans())
def test_a_slice_has_the_images_coordinates(maps_of, top, left, step, has_crs):
    image = xr.DataArray(PICTURE, {"y": 900 - 2.0 * np.arange(40), "x": 5 + 2.0 * np.arange(50)})
    image = image.assign_attrs(crs="EPSG:32633") if has_crs else image
    cut = {"y": slice(top, top + 18), "x": slice(left, None)}
    part = image.isel(cut)[::step]
    for maps in maps_of(image).isel(cut).isel(y=slice(None, None, step)), maps_of(part):
        np.testing.assert_array_equal(maps.y, part.y)
        np.testing.assert_array_equal(maps.x, part.x)
        assert ("spatial_ref" in maps.coords) == has_crs


@each_map
def test_maps_of_a_bare_array_keep_their_place_and_plot_upright_with_labels(maps_of):
    maps = maps_of(PICTURE)
    assert all(variable.attrs["long_name"] and variable.attrs["units"] for variable in maps.values())
    part = maps.isel(y=slice(10, 13), x=slice(20, 22))
    assert (part.y.values.tolist(), part.x.values.tolist()) == ([-10, -11, -12], [20, 21])
    first = next(iter(maps.values()))
    axes = Figure().add_subplot()
    first.isel(dict.fromkeys(first.dims[:-2], 0)).plot(ax=axes)
    top_left, bottom_right = axes.transData.transform([(maps.x[at], maps.y[at]) for at in (0, -1)])
    assert top_left[0] < bottom_right[0] and top_left[1] > bottom_right[1]


def test_units_come_from_the_image_and_the_bank():
    parts = rotlab.decompose(xr.DataArray(PICTURE, dims=("y", "x"), attrs={"units": "K"}), STEPS)
    assert [parts[name].units for name in ("strength", "best_angle", "best_offset")] == [
        "K",
        "degree",
        "pixel",
    ]
    assert rotlab.reconstruct(parts, STEPS).units == "K"


def test_channels_of_any_name_are_bands_and_a_taken_name_is_refused():
    colour = xr.DataArray(data.astronaut()[:30, :30], dims=("y", "x", "plane"))
    assert rotlab.detect_edges(colour).edge.dims == ("y", "x")
    with pytest.raises(ValueError, match="'angle' of their own"):
        rotlab.correlate(stack_of({"angle": 2}, 0), BASIS)


def test_the_pages_of_a_file_are_mapped_lazily_and_dates_name_the_bands(tmp_path, no_computing):
    stack = stack_of({"time": 2}, 0).astype(np.float32)
    tifffile.imwrite(tmp_path / "pages.tif", stack.values, imagej=True, metadata={"axes": "TYX"})
    with no_computing():
        found = rotlab.detect_edges(tmp_path / "pages.tif")
    np.testing.assert_array_equal(found.edge, rotlab.detect_edges(stack).edge)
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
        written = rasterio.open(rotlab.write(rotlab.detect_edges(stack).edge, tmp_path / "edges.tif"))
    with written:
        assert written.descriptions == ("edge time=2020-01-01", "edge time=2020-01-02")
        np.testing.assert_array_equal(written.read(), found.edge)
