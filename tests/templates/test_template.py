import pickle

import numpy as np
import pytest
import shapely
from scenes import disc, plant, texture, turn_between

import rotlab
from rotlab import Region, Template


@pytest.mark.parametrize(
    ("pixels", "mask", "message"),
    [
        (np.full((9, 9), 3), None, "constant"),
        (np.eye(9), np.eye(9) == 0, "constant under its mask"),
        (np.eye(9), np.zeros((9, 9)), "empty"),
        (np.full((9, 9), np.nan), None, "nodata"),
        (np.eye(9), np.ones((8, 9)), "shape"),
        (np.broadcast_to(np.uint8(0), (9, 5000)), None, "limit"),
    ],
)
def test_useless_templates_say_why(pixels, mask, message):
    with pytest.raises(ValueError, match=message):
        Template(pixels, mask)


@pytest.mark.parametrize("arguments", [(0, 0, 0, 5), (np.nan, 0, 5, 5), (0, 0, 5, -1), (0, 0, 5, 5, np.inf)])
def test_impossible_regions_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        Region(*arguments)


def test_a_region_outside_the_image_is_refused():
    with pytest.raises(ValueError, match="outside the image"):
        Template.cut(texture((50, 60)), Region(20, 70, 9, 9))


@pytest.mark.parametrize(
    "region", [Region(60.3, 70.8, 40, 21, 130), Region.circle(60, 70, 24), Region(10, 70, 31, 30)]
)
def test_the_example_is_found_where_it_was_cut(region):
    image = texture((140, 150))
    best = rotlab.find(image, Template.cut(image, region)).iloc[0]
    assert np.hypot(best.row - region.row, best.col - region.col) < 0.02
    assert turn_between(best.angle, region.angle or 0) < 0.05
    assert best.score > 0.999


def test_a_cut_is_upright():
    pixels = texture((21, 15))
    image = plant(np.zeros((60, 60)), pixels, 30, 30, 90)
    np.testing.assert_allclose(Template.cut(image, Region(30, 30, 21, 15, 90)).pixels[0], pixels, atol=1e-3)


def test_drawn_shapes_become_regions():
    image = np.zeros((100, 100))
    box = Region.from_geometry(shapely.affinity.rotate(shapely.box(40, 20, 60, 70), -30), image)
    assert (box.row, box.col, box.height, box.width, box.angle) == pytest.approx((45, 50, 50, 20, 30))
    assert not box.has_front
    circle = Region.from_geometry(shapely.Point(30, 60).buffer(12), image)
    assert circle.is_round
    assert (circle.row, circle.col, circle.height) == pytest.approx((60, 30, 24))
    with pytest.raises(ValueError, match="area"):
        Region.from_geometry(shapely.Point(3, 4), image)


@pytest.mark.parametrize("order", [0, 1, 2, 3, 4, 6, 12])
def test_symmetry_is_measured(order):
    down, right = np.mgrid[-30:31, -30:31]
    radius, angle = np.hypot(down, right), np.arctan2(down, right)
    gear = 1 / (1 + np.exp(radius - 19 - 4 * np.cos(order * angle)))
    assert Template(gear, disc(61)).symmetry == order


def test_a_rectangle_has_the_symmetry_of_its_pixels():
    pixels = texture((40, 16))
    assert Template(pixels).symmetry == 1
    assert Template(pixels + np.rot90(pixels, 2)).symmetry == 2


def test_templates_and_regions_draw_themselves_with_names_as_text():
    template = pickle.loads(pickle.dumps(Template(texture((9, 9)), bands=("<b>x",))))
    assert "&lt;b&gt;x" in template._repr_html_()
    assert "rotate(-30)" in Region(1, 2, 30, 10, 30)._repr_svg_()


def test_a_flat_area_is_refused_at_any_angle():
    with pytest.raises(ValueError, match="constant"):
        rotlab.Template.cut(np.full((60, 60), 201, np.uint8), rotlab.Region(30.3, 29.6, 20, 14, 33))
