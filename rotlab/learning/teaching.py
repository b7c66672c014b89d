"""`learn`: from marks to a template for their whole class, or for several."""

import warnings
from typing import Any

import xarray as xr

from ..checks import check_count
from ..geometry.boxes import Boxes
from ..geometry.square_view import SquareView
from ..io.images.image import as_image, scene_of, view_of
from ..kernels.threads import one_blas_thread
from ..matchers.learned.matcher import is_larger
from ..matchers.learned.model import LearnedModel
from ..matchers.learned.storage import MOST_CLASSES
from ..matchers.learned.units import Levels
from ..templates.region import Region
from ..templates.template import Template
from . import settings
from .marks import (
    Marks,
    boxes_of_regions,
    check_marks,
    long_axis,
    read_complete,
    read_examples,
    read_negatives,
    usable_first,
)
from .tightening import tightened
from .training import Training, trained


def learn(image: Any, examples: Any, negatives: Any = (), *, complete: Any = None) -> Template:
    """A template for the whole class of object that the examples show, or for several classes.

    It looks for more such objects, and for background that resembles them, in a bounded sample of the
    image. The same arguments always give the same template. If the marks cannot tell the objects from
    the background, a warning says so, and says what to mark next.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array.
    examples : Region, list of Region, GeoDataFrame, path or dict
        A mark round each of one or more objects, at any angle. The first sets the template's upright and
        its size ratio 1, unless it is cut by the border or unlike the others in size. In a table or vector
        file, a `class` or `label` column names each shape's class, and shapes whose `status` is "rejected"
        are negatives. A dict maps the names of classes to their examples.
    negatives : list of Region, GeoDataFrame or path
        Marks round things that must not be found, such as wrong hits of an earlier template.
    complete : Region, geometry, GeoDataFrame or path, optional
        Ground on which every object is among the examples, so that all else there is background.

    Returns
    -------
    Template
        Its scores lie in [0, 1], with its threshold at 0.5. It has its own range of sizes, and its
        `quality` estimates the F1 of its hits. With classes, each hit's `template` column names its class.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> one = aircraft.iloc[0]
    >>> region = rotlab.Region(one.row, one.col, one.height, one.width, angle=one.angle)
    >>> hits = rotlab.find(image, rotlab.learn(image, [region]))
    >>> abs(len(hits) - len(aircraft)) <= 1
    True
    """
    image = as_image(image)
    classes, rejected = read_examples(examples, image)
    if not classes or not all(classes.values()):
        lacking = next((f" of {name!r}" for name, own in classes.items() if not own), "")
        raise ValueError(f"There are no examples{lacking}. Mark at least one object with a rotlab.Region.")
    check_count("The number of classes", len(classes), 1, MOST_CLASSES)
    first = next(iter(classes.values()))[0]
    scene = scene_of(image).squared_at(first.row, first.col)
    negatives, area = [*rejected, *read_negatives(negatives, image)], read_complete(complete, scene.view)
    sorted_out = {}
    for name, regions in classes.items():
        check_marks(regions, negatives, scene.view)
        sorted_out[name] = usable_first(_tightened(regions, image), scene)
    references = {name: usable[0] for name, (usable, _) in sorted_out.items()}
    for reference in references.values():
        Template.cut(image, reference)  # which refuses one that is blank or too large

    trainings: dict[str | None, Training] = {}
    # Parts of large objects look like small ones, so the large are found first, and then shown to the small.
    for name in sorted(classes, key=lambda name: -references[name].height * references[name].width):
        usable, odd = sorted_out[name]
        rivals = [region for other, regions in classes.items() if other != name for region in regions]
        larger = [
            one.found for one in trainings.values() if is_larger(one.detector.footprint, usable[0].footprint)
        ]
        others = Boxes.joined([boxes_of_regions(rivals, scene.view), *larger])
        alike = [region for region in rivals if not is_larger(region.footprint, usable[0].footprint)]
        with one_blas_thread():
            trainings[name] = trained(scene, Marks(usable, odd, negatives + alike, area, others))
        _advise(name, trainings[name], scene.view)

    detectors = tuple(trainings[name].detector for name in classes)
    picture = Template.cut(image, trainings[next(iter(classes))].reference)
    names = tuple(name for name in classes if name is not None)
    quality = min(
        (round(one.quality, 2) for one in trainings.values() if one.quality is not None), default=None
    )
    return Template.from_planes(
        picture.pixels,
        picture.mask,
        resolution=picture.resolution,
        bands=picture.band_labels,
        has_front=all(training.reference.has_front for training in trainings.values()),
        threshold=0.5,
        scales=(min(one.scales[0] for one in detectors), max(one.scales[1] for one in detectors)),
        model=LearnedModel(detectors, names, Levels.of(scene, scene.bounds), quality),
    )


def _tightened(regions: list[Region], image: xr.DataArray) -> list[Region]:
    """If the first mark is a circle round a long object, or a long box, circles become boxes."""
    view = view_of(image)

    def tight(region: Region) -> Region:
        return tightened(region, Template.cut(image, region), view) if region.is_round else region

    first = tight(regions[0])
    return [first, *(regions[1:] if long_axis(first) is None else map(tight, regions[1:]))]


def _advise(name: str | None, training: Training, view: SquareView) -> None:
    if training.has_twin:
        warnings.warn(
            "A negative looks just like an example. It is refused, but others like it will be found.",
            stacklevel=3,
        )
    if training.quality is not None and training.quality < settings.POOR_QUALITY:
        places = zip(*view.to_file(training.doubtful.row, training.doubtful.col), strict=True)
        doubtful = ", ".join(f"({row:.0f}, {col:.0f})" for row, col in places)
        warnings.warn(
            f"These marks do not tell {'the objects' if name is None else repr(name)} from the background: "
            f"expect an F1 of about {training.quality:.1f}, and do not trust the count. Mark the most "
            f"doubtful places, at (row, column) {doubtful}, as examples or negatives. Better still, mark "
            "every object in one patch and give the patch as complete=.",
            stacklevel=3,
        )
