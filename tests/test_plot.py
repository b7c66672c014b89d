import io
import tracemalloc

import dask.array
import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import rotlab
from rotlab.display import Stretch, preview, reduced


@pytest.fixture(scope="module")
def airfield():
    image, truth = rotlab.samples.airfield((500, 600))
    return image.compute(), truth


def rendered(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def drawn(figure, kind):
    return [collection for collection in figure.axes[0].collections if type(collection) is kind]


@pytest.mark.parametrize(("down", "across"), [(1, 1), (-1, 1), (1, -1), (2, 1), (-1, 2)])
def test_footprints_lie_on_their_objects_on_any_grid(airfield, down, across):
    image, truth = airfield
    figure = rotlab.plot.hits(image[:, ::down, ::across], truth)
    picture = rendered(figure)
    outlines = [path.vertices for path in drawn(figure, PolyCollection)[0].get_paths()]
    ticks = drawn(figure, LineCollection)[0].get_segments()
    for aircraft, outline, tick in zip(truth.itertuples(), outlines, ticks, strict=True):
        footprint = shapely.Polygon(outline)
        assert footprint.area == pytest.approx(aircraft.height * aircraft.width, rel=0.01)
        x, y = figure.axes[0].transData.transform(footprint.centroid.coords[0])
        assert picture[len(picture) - 1 - int(y), int(x)].max() > 200
        right, down_screen = tick[1] - tick[0]
        assert np.degrees(np.arctan2(-right, -down_screen)) % 360 == pytest.approx(aircraft.angle, abs=0.1)


def test_unknown_fronts_have_no_tick_and_rejected_hits_no_footprint(airfield):
    image, truth = airfield
    hits = truth.assign(status="unreviewed").to_crs(4326)
    hits.loc[0, "heading"], hits.loc[1, "status"] = np.nan, "rejected"
    figure = rotlab.plot.hits(image, hits)
    assert len(drawn(figure, PolyCollection)[0].get_paths()) == len(truth) - 1
    assert len(drawn(figure, LineCollection)[0].get_segments()) == len(truth) - 2
    assert not drawn(rotlab.plot.hits(image, truth, ticks=False), LineCollection)[0].get_segments()


def test_footprints_too_small_to_see_become_dots(airfield):
    image, truth = airfield
    figure = rotlab.plot.hits(image, truth.set_geometry(truth.scale(0.02, 0.02)))
    np.testing.assert_allclose(
        drawn(figure, PathCollection)[0].get_offsets(), truth[["col", "row"]], atol=1e-3
    )


@pytest.mark.parametrize("kinds", [2, 9])
def test_names_stay_text(kinds):
    image, truth = rotlab.samples.airfield((600, 800))
    names = [f"_$\\bad{{{number % kinds}$" for number in range(len(truth))]
    figure = rotlab.plot.hits(image, truth.assign(template=names), title=names[0])
    rendered(figure)
    assert set(names) <= {text.get_text().split(" (")[0] for text in figure.findobj(Text)}


def test_a_figure_shows_itself_and_leaves_pyplot_alone(airfield):
    image, truth = airfield
    figure = rotlab.plot.hits(image, truth.iloc[:0])
    assert figure.axes[0].get_title("left") == "0 hits"
    assert Image.open(io.BytesIO(figure._repr_png_())).width == 900
    assert not plt.get_fignums()


def test_hits_can_go_into_a_panel_of_another_figure(airfield):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert rotlab.plot.hits(*airfield, ax=right) is figure
    assert (len(left.images), len(right.images)) == (0, 1)


@pytest.mark.parametrize("bands", [(), (3,)])
def test_the_basis_figure_shows_the_kernels_and_their_error(bands):
    chip = rotlab.samples.chip(33)
    template = rotlab.Template(np.dstack([chip] * 3) if bands else chip)
    basis = rotlab.rotation_basis(template, n_angles=72, n_basis=7)
    figure = rotlab.plot.basis(basis)
    rendered(figure)
    assert sum(len(axes.images) for axes in figure.axes) == 7
    np.testing.assert_array_equal(figure.axes[-1].lines[0].get_ydata(), basis["error"])


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_the_manifold_figure_shows_every_member_and_the_error(dimension):
    manifold = rotlab.fit_manifold(rotlab.banks.step_edges(), dimension, 2)
    figure = rotlab.plot.manifold(manifold)
    rendered(figure)
    panels = {axes.get_title().split(" with")[0]: axes for axes in figure.axes}
    assert len(panels["The unfolded bank"].collections[0].get_offsets()) == manifold.sizes["member"]
    assert panels["Relative error"].patches[0].get_width() == manifold["error"]


def test_the_wrong_kind_of_argument_is_named():
    with pytest.raises(TypeError, match="rotation_basis"):
        rotlab.plot.basis(xr.Dataset())
    with pytest.raises(TypeError, match="fit_manifold"):
        rotlab.plot.manifold(np.ones(3))
    with pytest.raises(TypeError, match="GeoDataFrame"):
        rotlab.plot.hits(np.ones((9, 9)), [])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 9), st.integers(3, 30), st.integers(3, 30))
@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_block_means_skip_nodata_under_any_chunking(step, chunk_rows, chunk_cols):
    random = np.random.default_rng(0)
    pixels = np.where(random.random((23, 31)) < 0.3, np.nan, random.random((23, 31)))
    image = xr.DataArray(pixels, dims=("y", "x"))
    expected = image.coarsen(y=step, x=step, boundary="pad").mean()
    for source in pixels, image.chunk(y=chunk_rows, x=chunk_cols):
        np.testing.assert_allclose(reduced(source, step)[0], expected)


def test_a_preview_never_holds_the_whole_image():
    image = dask.array.ones((6000, 6000), chunks=500, dtype=np.float32)
    preview(image[:500, :500])
    tracemalloc.start()
    with dask.config.set(scheduler="synchronous"):
        shown = preview(image, largest=256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shown.rgba.shape == (250, 250, 4)
    assert peak < image.nbytes / 5


@pytest.mark.parametrize(("offset", "scale"), [(30000, 2), (1e-4, 1e-5), (-40, 5)])
def test_any_range_of_values_fills_the_screens_range(offset, scale):
    pixels = offset + scale * np.random.default_rng(0).normal(size=(64, 64))
    pixels[0, :3] = np.nan, np.inf, 1e9
    rgba = Stretch.of(pixels).rgba(pixels[None])
    assert rgba[0, :3, 3].tolist() == [0, 0, 255]
    assert 35 < rgba[1:, :, 0].std() < 65


def test_plain_and_empty_images_can_be_shown():
    speck = np.zeros((64, 64))
    speck[5, 5] = 3
    assert preview(speck).rgba[5, 4:6, 0].tolist() == [0, 255]
    assert (preview(np.full((8, 8), 7)).rgba[..., 0] == 128).all()
    assert not preview(np.full((8, 8), np.nan)).rgba.any()


def test_a_photograph_keeps_its_colours_whatever_the_order_of_its_bands(airfield):
    image, _ = airfield
    shuffled = image.isel(band=[2, 1, 0]).assign_coords(band=["blue", "green", "red"])
    np.testing.assert_array_equal(preview(shuffled).rgba[..., :3], image.transpose("y", "x", "band"))


def test_the_legend_hides_no_part_and_only_named_templates_get_ticks():
    frames, _ = rotlab.samples.conveyor(1)
    disc = rotlab.Region.circle(32, 32, 32).mask
    templates = {name: rotlab.Template(picture, disc) for name, picture in rotlab.samples.parts().items()}
    hits = rotlab.find(frames[0], templates)
    figure = rotlab.plot.hits(frames[0], hits, ticks=["chip"])
    figure.draw_without_rendering()
    legend = figure.axes[0].get_legend().get_window_extent()
    assert figure.bbox.y0 <= legend.y0 and legend.y1 <= figure.axes[0].bbox.y0
    ticks = [len(lines.get_segments()) for lines in drawn(figure, LineCollection)]
    assert ticks == [3 * (name == "chip") for name in sorted(templates)]


def test_filters_whose_bands_cancel_are_not_drawn_blank():
    steps = rotlab.banks.step_edges(9, n_angles=4, offsets=0).values
    figure = rotlab.plot.filters(np.stack([steps, -steps, 0 * steps], axis=-1))
    for axes, step in zip(figure.axes, steps, strict=True):
        np.testing.assert_allclose(axes.images[0].get_array(), step * (2 / 3) ** 0.5, atol=1e-9)


def test_the_matrix_is_circulant_and_its_eigenvectors_are_the_basis_frequencies():
    chip = rotlab.Template(rotlab.samples.chip(33), rotlab.Region.circle(16, 16, 16).mask)
    basis = rotlab.rotation_basis(chip, 72)
    matrix = rotlab.plot.inner_products(chip, 72).axes[1].images[0].get_array()
    np.testing.assert_allclose(matrix[20], np.roll(basis.autocorrelation, 20), atol=0.05)
    frequencies = basis.frequency[basis.is_sine].values
    for axes, frequency in zip(rotlab.plot.eigenvectors(chip, 72).axes, frequencies, strict=False):
        for line in axes.lines:
            assert abs(np.fft.rfft(line.get_ydata()))[frequency] == pytest.approx(6, rel=0.01)


def test_the_expansions_errors_are_drawn_against_distance():
    bank = rotlab.banks.gabor()
    taylor, fitted = rotlab.plot.taylor(bank, 2, [1, 2], centre=5).axes[1].lines
    model = rotlab.fit_manifold(bank, 2, 2, method="taylor", centre=5).sortby("distance")
    np.testing.assert_allclose(taylor.get_xydata().T, [model.distance, model.member_error], atol=1e-4)
    np.testing.assert_allclose(fitted.get_ydata(), rotlab.fit_manifold(bank, 2, 2).error, rtol=0.05)


@pytest.mark.parametrize("wavelength", [6, 9])
def test_the_line_between_manifolds_has_their_distance(wavelength):
    a, b = (rotlab.fit_manifold(rotlab.banks.gabor(wavelengths=one), 2, 3) for one in (6, wavelength))
    figure, distance = rotlab.plot.manifold_distance(a, b), rotlab.manifold_distance(a, b)
    assert np.linalg.norm(np.diff(figure.axes[0].lines[0].get_data_3d())) == pytest.approx(distance, abs=1e-9)
    assert np.linalg.norm(figure.axes[-1].images[0].get_array()) == pytest.approx(distance, abs=1e-9)


def test_maps_are_drawn_under_their_titles_with_edges_in_black():
    edge = np.eye(20, dtype=bool)
    axes = rotlab.plot.maps({"$a$": np.ones((9, 9)), "edges": edge}).axes
    assert [one.get_title() for one in axes] == ["$a$", "edges"]
    np.testing.assert_array_equal(axes[1].images[0].get_array()[..., 0], 255 * ~edge)
