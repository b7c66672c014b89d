from itertools import pairwise

import ezdxf
import numpy as np
import pytest
import shapely
from f_parts import assert_found
from spoiled_parts import PLATE, spoiled

import rotlab

from_outline = rotlab.Template.from_outline
# `PLATE` in an SVG, whose y runs down.
CONTOUR = "M-14 24H26V12H14V-10A14 14 0 0 0 -14-10V6H-2V12H-14Z"
HOLE = "M6-10a6 6 0 0 0 -12 0a6 6 0 0 0 12 0z"


def svg(folder, body, size='viewBox="-50 -50 100 100"'):
    path = folder / "part.svg"
    path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{body}</svg>', encoding="utf-8")
    return path


def draw_plate(space, gap=0.0):
    corners = [
        (-14, 10),
        (-14, -6),
        (-2, -6),
        (-2, -12),
        (-14, -12),
        (-14, -24),
        (26, -24),
        (26, -12),
        (14, -12),
        (14, 10),
    ]
    for start, end in pairwise(corners):
        space.add_line(np.add(start, gap), end)
    space.add_arc((0, 10), 14, 0, 180)
    space.add_circle((0, 10), 6)


def assert_is_plate(template):
    np.testing.assert_allclose(template.pixels, from_outline(PLATE).pixels, atol=12)


def test_a_geometry_finds_the_part_at_the_middle_of_its_box():
    image, poses = spoiled("shadow")
    in_mm = shapely.transform(PLATE, lambda points: 0.2 * points + 1000)
    assert_found(rotlab.find(image, from_outline(in_mm, pixel_size=0.2)), poses, distance=0.1, turn=0.2)
    assert rotlab.find(image, from_outline(PLATE, polarity=True)).empty
    assert len(rotlab.find(255 - image, from_outline(PLATE, polarity=True))) == len(poses)


def test_the_picture_has_the_area_of_the_geometry():
    assert (1 - from_outline(PLATE).pixels / 255).sum() == pytest.approx(PLATE.area, rel=2e-3)


def test_closed_lines_are_solid_unless_unfilled():
    assert_is_plate(from_outline(PLATE.boundary))
    ink = (1 - from_outline(PLATE, filled=False).pixels / 255).sum()
    assert ink == pytest.approx(PLATE.length, rel=0.03)


def test_open_lines_are_kept_beside_and_on_a_solid():
    beside, on = shapely.LineString([(20, 0), (20, 20)]), shapely.LineString([(-10, -18), (20, -18)])
    change = from_outline(shapely.GeometryCollection([PLATE, beside, on])).pixels - from_outline(PLATE).pixels
    assert [change.clip(max=0).sum() / 255, change.clip(min=0).sum() / 255] == pytest.approx([-20, 30], abs=2)


@pytest.mark.parametrize(
    "body",
    [
        f'<path d="{CONTOUR}{HOLE}" fill-rule="evenodd"/>',
        f'<path d="{CONTOUR}M6-10a6 6 0 0 1 -12 0a6 6 0 0 1 12 0z"/>',
        f'<rect x="-50" y="-50" width="100" height="100" fill="white"/><path d="{CONTOUR}"/>'
        '<circle cy="-10" r="6" fill="#fff"/><text>A 12</text>',
        f'<g fill="none" stroke="red" stroke-width="0.3"><path d="{CONTOUR}"/><circle cy="-10" r="6"/></g>',
        f'<g transform="rotate(90) scale(2)"><path transform="scale(.5) rotate(-90)" d="{CONTOUR}{HOLE}" '
        'style="fill:white;fill-rule:evenodd"/></g><circle r="40" display="none"/>',
        f'<defs><path id="a" d="{CONTOUR}{HOLE}" fill-rule="evenodd"/></defs><use href="#a" x="7"/>',
    ],
    ids=["even-odd", "nonzero", "painted over", "strokes", "transformed and white", "used"],
)
def test_an_svg_is_read_as_it_is_displayed(body, tmp_path):
    assert_is_plate(from_outline(svg(tmp_path, body)))


@pytest.mark.parametrize(("width", "pixel_size"), [("50mm", 0.5), ("2in", 0.02), ("300", 3), ("100%", 1)])
def test_an_svg_has_the_unit_of_its_width(width, pixel_size, tmp_path):
    size = f'width="{width}" height="{width}" viewBox="-50 -50 100 100"'
    path = svg(tmp_path, f'<path d="{CONTOUR}{HOLE}" fill-rule="evenodd"/>', size)
    assert_is_plate(from_outline(path, pixel_size=pixel_size))


@pytest.mark.parametrize("form", ["asc", "bin"])
def test_a_dxf_gives_its_contours_without_its_annotations(form, tmp_path):
    document = ezdxf.new(setup=True)
    space = document.modelspace()
    draw_plate(document.blocks.new("plate"), gap=0.01)
    space.add_blockref("plate", (300, 200), {"xscale": 0.5, "yscale": 0.5})
    document.layers.add("axes", linetype="CENTER")
    document.layers.add("frame").off()
    space.add_line((280, 205), (320, 205), {"layer": "axes"})
    space.add_circle((300, 200), 90, {"layer": "frame"})
    space.add_text("A 12")
    space.add_linear_dim((293, 170), (293, 188), (313, 188)).render()
    document.saveas(tmp_path / "part.DXF", fmt=form)
    assert_is_plate(from_outline(tmp_path / "part.DXF", pixel_size=0.5))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("part.svg", "<svg><path", "part.svg: it is not a readable SVG"),
        ("part.svg", "<html/>", "not an SVG"),
        ("part.svg", "<svg><text>A</text></svg>", "no lines or areas"),
        ("part.svg", '<svg><circle r="1e9"/></svg>', "past the limit"),
        ("part.dxf", "hello", "part.dxf: it is not a readable DXF"),
        ("part.dxf", "  0\nSECTION\n  2\nENTITIES\n  0\nLINE\n", "not a readable DXF"),
        ("part.png", "", 'match="edges"'),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        from_outline(tmp_path / name)


@pytest.mark.parametrize(
    ("outline", "options", "message"),
    [
        (shapely.Point(0, 0), {}, "no lines or areas"),
        (shapely.Polygon(), {}, "no lines or areas"),
        (PLATE, {"pixel_size": 50}, "only 0.96 pixels long"),
        (PLATE, {"pixel_size": 1e-6}, "past the limit"),
        (PLATE, {"pixel_size": 0}, "pixel_size"),
        (shapely.LineString([(0, 0), (np.inf, 1)]), {}, "not finite"),
        ([(0, 0), (9, 9)], {}, "Shapely geometry"),
        ("absent.svg", {}, "no such file"),
    ],
)
def test_a_bad_outline_is_refused_with_the_cause(outline, options, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        from_outline(outline, **options)
