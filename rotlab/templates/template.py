"""The picture of an object, and what is known about it."""

import os
from functools import cached_property
from typing import Any, Literal

import numpy as np
import xarray as xr

from .. import limits
from ..checks import check_count, check_number
from ..imaging.bands import with_default_names
from ..imaging.pyramid import single_precision
from ..imaging.scene import Scene
from ..io.images.image import as_image, opacity_of, opened, view_of
from ..io.images.labels import band_labels
from ..matchers.edges.model import EdgeModel
from ..matchers.intensity.model import IntensityModel
from ..matchers.protocol import Model
from ..matchers.stencil import Stencil
from ..tiling.window import Window
from .drawings.painting import painted
from .drawings.reading import read_drawing
from .file import Contents, load_template, save_template
from .pictures import picture_html
from .region import Region
from .symmetry import rotational_symmetry
from .transparency import as_composited

type Match = Literal["intensity", "edges"]

_PLAIN_THRESHOLD = 0.8


class Template:
    """The upright picture of an object, and how to match it. A template never changes.

    Parameters
    ----------
    pixels : path or array
        Anything that is an image. Its nodata and translucent pixels are masked out. An icon of one colour
        is matched by the shape of its alpha.
    mask : array of bool, optional
        The (dy, dx) pixels that count. By default all.
    match : "intensity" or "edges"
        Match the pixels by normalised correlation, or the outline by the share of it that is there. Edges
        survive glare, shadow and cover.
    polarity : bool
        With edges, whether each must be bright on the same side as in the picture.
    resolution : float, optional
        Ground metres a pixel. A georeferenced picture brings its own.
    bands : tuple of str, optional
        A name for each band. By default the picture's. Named bands meet the image's of the same names.
    has_front : bool
        Whether the top is the object's front, so that hits have a `heading`.
    threshold : float, optional
        The least score of a search that names none. By default 0.8, or for edges what suits the outline.
    scales : (float, float)
        The least and greatest size ratio of a search that names none.
    model : optional
        What does the scoring. `learn` gives one; the default is normalised correlation.

    Attributes
    ----------
    pixels, mask : numpy.ndarray
        Float32 (band, dy, dx) and boolean (dy, dx).

    Examples
    --------
    >>> rotlab.Template(rotlab.samples.chip())
    <Template: plain, 65 x 65 px, bands ('grey',)>
    """

    def __init__(
        self,
        pixels: Any,
        mask: np.typing.ArrayLike | None = None,
        *,
        match: Match = "intensity",
        polarity: bool = True,
        resolution: float | None = None,
        bands: tuple[str, ...] | None = None,
        has_front: bool = True,
        threshold: float | None = None,
        scales: tuple[float, float] = (1.0, 1.0),
        model: Model | None = None,
    ) -> None:
        _check_match(match, polarity)
        pixels = opened(pixels)
        image = as_image(pixels)
        view = view_of(image)
        _check_size(view.shape, len(image))
        if (opacity := opacity_of(pixels, image)) is not None:
            image = as_composited(image, opacity)
        planes = Scene(image.data, view).read(Window.whole(view.shape))
        counts = np.isfinite(planes).all(axis=0)
        if mask is not None:
            mask = np.asarray(mask)
            if mask.shape != view.file_shape:
                raise ValueError(
                    f"The mask's shape is {mask.shape}, but the template's is {view.file_shape}."
                )
            counts &= Scene((mask > 0)[None], view).read(Window.whole(view.shape))[0] > 0.5
        if not counts.any():
            raise ValueError("The template's mask is empty, or all of its pixels under the mask are nodata.")
        if all(_is_constant(plane[counts]) for plane in planes):
            under = "" if counts.all() else " under its mask"
            raise ValueError(f"The template is constant{under}, so it has nothing to match.")
        self.pixels, self.mask = np.array(single_precision(planes)), counts
        self.pixels.flags.writeable = self.mask.flags.writeable = False
        self.resolution = (
            view.resolution if resolution is None else check_number("resolution", resolution, 1e-12)
        )
        self.band_labels = band_labels(image) if bands is None else tuple(bands)  # empty where none was given
        if len(self.band_labels) != len(planes):
            raise ValueError(f"The template has {len(planes)} bands, which cannot have the names {bands!r}.")
        self.has_front = has_front
        self.model: Model = model or (
            EdgeModel(self.stencil, bool(polarity)) if match == "edges" else IntensityModel()
        )
        usual = self.model.threshold if isinstance(self.model, EdgeModel) else _PLAIN_THRESHOLD
        self.threshold = usual if threshold is None else check_number("threshold", threshold, -1, 1)
        self.scales = float(scales[0]), float(scales[1])

    @classmethod
    def from_planes(cls, planes: np.ndarray, mask: np.ndarray | None = None, **options: Any) -> Template:
        """A template from pixels that are known to be (band, dy, dx)."""
        return cls(xr.DataArray(planes, dims=("band", "y", "x")), mask, **options)

    @classmethod
    def cut(
        cls, image: Any, region: Region, *, match: Match = "intensity", polarity: bool = True
    ) -> Template:
        """The region of an image turned upright, so that the example itself is found at `region.angle`.

        Parameters
        ----------
        image : path or array
            A path, or a NumPy, Dask or xarray array.
        region : Region
            The mark round the object. For edges, leave a few pixels of background round it.
        match, polarity
            As for `Template`.

        Returns
        -------
        Template

        Examples
        --------
        >>> chip = rotlab.samples.chip()
        >>> image = np.pad(np.rot90(chip), 40, "edge")
        >>> template = rotlab.Template.cut(image, rotlab.Region(72, 72, 65, 65, angle=90))
        >>> np.array_equal(template.pixels[0], chip)
        True
        """
        if not isinstance(region, Region):
            raise TypeError(f"A template is cut by a rotlab.Region, not by {region!r}.")
        image = as_image(image)
        view = view_of(image)
        _check_size(region.shape, len(image))
        region.check_inside(view)
        pose = region.pose(view)
        upright = Scene(image.data, view).chip(pose, region.shape)
        return cls.from_planes(
            upright,
            region.mask,
            match=match,
            polarity=polarity,
            resolution=view.resolution and view.resolution * float(view.pixels_at(*pose.place)[0]),
            bands=band_labels(image),
            has_front=region.has_front,
        )

    @classmethod
    def from_outline(
        cls, outline: Any, *, pixel_size: float = 1, filled: bool = True, polarity: bool = False
    ) -> Template:
        """An edge template from a drawing of the part, with no photograph.

        It is upright as the drawing is displayed, and hits give the middle of the box round it.

        Parameters
        ----------
        outline : Shapely geometry or path
            A geometry, in which y runs up, or an SVG or DXF file.
        pixel_size : float
            The length of one of the image's pixels in the drawing's units, such as millimetres. An SVG's
            unit is that of its `width`.
        filled : bool
            Whether closed lines are the contours of a solid part and its holes. If not, the image shows the
            lines themselves, as a plan does.
        polarity : bool
            Whether the part must be darker than its background.

        Returns
        -------
        Template

        Examples
        --------
        >>> import shapely
        >>> bracket = shapely.Polygon([(0, 0), (15, 0), (15, 5), (5, 5), (5, 25), (0, 25)])
        >>> image = np.zeros((120, 120))
        >>> image[30:80, 40:50] = image[70:80, 40:70] = 1
        >>> hits = rotlab.find(image, rotlab.Template.from_outline(bracket, pixel_size=0.5))
        >>> hits[["row", "col", "score"]].round(1).values.tolist()
        [[54.5, 54.5, 1.0]]
        """
        drawing = read_drawing(outline, check_number("pixel_size", pixel_size, 1e-12))
        return cls.from_planes(painted(drawing, filled)[None], match="edges", polarity=polarity)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one versioned `.rotlab` file, atomically.

        Parameters
        ----------
        path : path
            A name that ends in `.rotlab`.

        Examples
        --------
        >>> rotlab.Template(rotlab.samples.chip()).save("chip.rotlab")
        >>> rotlab.Template.load("chip.rotlab").shape
        (65, 65)
        """
        settings = self.resolution, self.band_labels, self.has_front, self.threshold, self.scales
        save_template(Contents(self.pixels, self.mask, *settings, self.model), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Template:
        """Read a file that `save` wrote.

        Parameters
        ----------
        path : path
            A `.rotlab` file of this or any earlier release.

        Returns
        -------
        Template

        Examples
        --------
        >>> rotlab.Template(rotlab.samples.chip()).save("chip.rotlab")
        >>> rotlab.Template.load("chip.rotlab").shape
        (65, 65)
        """
        return load_template(path, cls.from_planes)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.mask.shape

    @property
    def bands(self) -> tuple[str, ...]:
        """The name of each band."""
        return with_default_names(self.band_labels)

    @property
    def polarity(self) -> bool:
        """False for an edge template that finds its edges whichever side of them is bright."""
        return not isinstance(self.model, EdgeModel) or self.model.polarity

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes that it was taught, if they had any."""
        return self.model.names

    @property
    def quality(self) -> float | None:
        """For a learned template, a rough estimate of the F1 of its hits on the image that it came from."""
        return self.model.quality

    @cached_property
    def stencil(self) -> Stencil:
        return Stencil.of(self.pixels, self.mask)

    @cached_property
    def symmetry(self) -> int:
        """The n for which a hit's angle holds modulo 360 / n: 1 without symmetry, 0 for a ring."""
        return rotational_symmetry(self.stencil)

    def __repr__(self) -> str:
        facts = [
            self.model.kind + (f" {self.classes}" if self.classes else ""),
            "{} x {} px".format(*self.shape),
            f"bands {self.bands}",
            *([] if self.polarity else ["either polarity"]),
            *([] if self.resolution is None else [f"{self.resolution:.3g} m a pixel"]),
            *([] if self.quality is None else [f"expected F1 {self.quality:.2f}"]),
        ]
        return f"<Template: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        facts = [
            "{} x {} px".format(*self.shape) + (f" at {self.resolution:.3g} m" if self.resolution else ""),
            ", ".join(self.bands),
            {0: "round: angles mean nothing", 1: "no rotational symmetry"}.get(self.symmetry)
            or f"angles hold modulo {360 / self.symmetry:.4g}°",
            f"threshold {self.threshold:g}",
            *([] if self.polarity else ["either polarity"]),
            *([f"classes: {', '.join(self.classes)}"] if self.classes else []),
            *([] if self.quality is None else [f"expected F1 about {self.quality:.1f}"]),
        ]
        return picture_html(self.pixels, self.mask, f"{self.model.kind.capitalize()} template", facts)


def as_template(template: Any) -> Template:
    """A template as it is, or else the plain template of these pixels."""
    return template if isinstance(template, Template) else Template(template)


def _check_match(match: Any, polarity: Any) -> None:
    if match not in ("intensity", "edges"):
        raise ValueError(f'match must be "intensity" or "edges", not {match!r}.')
    if not isinstance(polarity, bool | np.bool_):
        raise TypeError(f"polarity must be True or False, not {polarity!r}.")
    if match == "intensity" and not polarity:
        raise ValueError('Only edges can be matched without polarity. Add match="edges".')


def _is_constant(values: np.ndarray) -> bool:
    """Turning a flat area leaves rounding in it, which is nothing to match either."""
    low, high = float(values.min()), float(values.max())
    return high - low <= (1e-6 * abs(high) if values.dtype == np.float32 else 0)


def _check_size(shape: tuple[int, int], bands: int) -> None:
    if max(shape) > limits.TEMPLATE_SIDE:
        raise ValueError(
            f"A template of {shape[0]} x {shape[1]} pixels is past the limit of {limits.TEMPLATE_SIDE} "
            "a side. Mark a smaller part, or reduce the image."
        )
    check_count("A template's number of bands", bands, 1, limits.TEMPLATE_BANDS)
