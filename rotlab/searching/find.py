"""The two ways to start a search: `find` waits for it, and `search` does not."""

import os
import threading
from typing import Any

import geopandas

from ..tiling.window import Window
from .running import Search


def find(
    image: Any,
    template: Any,
    *,
    threshold: float | None = None,
    top: int | None = None,
    angles: Any = None,
    scales: Any = None,
    area: Any = None,
    max_overlap: float = 0.3,
    min_visible: float = 0.7,
    checkpoint: str | os.PathLike[str] | None = None,
) -> geopandas.GeoDataFrame:
    """Every copy of a template in an image, at any angle, best first.

    Parameters
    ----------
    image : path, array or iterator
        A path, or a NumPy, Dask or xarray array. Several frames give one table, whose first column names each
        hit's: a video, a folder of pictures, an iterator of images, a file of several frames, or a DataArray
        with a `time` or `frame` dimension.
    template : Template or dict
        One template, or names and templates whose overlapping hits compete.
    threshold : float, optional
        The least score. By default the template's own: 0.8 if plain, 0.5 if learned, about 0.6 for edges.
    top : int, optional
        Keep the first so many hits (in each frame); without a threshold, whatever their score.
    angles : slice or list, optional
        Degrees counter-clockwise. `slice(low, high)` may cross 0. By default all.
    scales : slice or list, optional
        Size ratios. By default the template's own.
    area : geometry, GeoDataFrame or path, optional
        Keep the hits whose centres lie in it. A Shapely geometry is in the image's map coordinates.
    max_overlap : float
        The largest intersection over union that two footprints may have. For edge templates, the largest
        share of a hit's edges that better hits may explain.
    min_visible : float
        The least share of the template that must lie on valid pixels.
    checkpoint : path, optional
        A file that keeps each tile's result. The same call again, after an interruption of any kind, resumes
        from it. What it holds of another image, template or options is never used. Delete it when done.

    Returns
    -------
    geopandas.GeoDataFrame
        `row` and `col` of the centre and the footprint's `height` and `width`, in pixels; `angle` in degrees;
        `size_ratio`, `score`, `visible`, `template`, `is_round` and the footprint. On a georeferenced image
        also `x`, `y`, `lon`, `lat`, `heading`, `length_m` and `width_m`; with a `pixel_size`, the last two
        and `x_m` and `y_m`. Edge templates add the standard errors `row_se`, `col_se` and `angle_se`.

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> image = np.pad(np.rot90(chip), 40, "edge")
    >>> hits = rotlab.find(image, rotlab.Template(chip))
    >>> hits[["row", "col", "angle", "score"]].round(1).values.tolist()
    [[72.0, 72.0, 90.0, 1.0]]
    """
    running = Search(
        image,
        template,
        threshold=threshold,
        top=top,
        angles=angles,
        scales=scales,
        area=area,
        max_overlap=max_overlap,
        min_visible=min_visible,
        checkpoint=checkpoint,
    )
    # The caller waits anyway, so its own thread does the work.
    running.run()
    return running.result()


def search(image: Any, template: Any, *, first: Window | None = None, **options: Any) -> Search:
    """Start `find` in the background, and return at once.

    Parameters
    ----------
    image, template, **options
        As for `find`.
    first : Window, optional
        The tiles nearest this window, in pixels of the square view, are searched first.

    Returns
    -------
    Search

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> image = np.pad(np.rot90(chip), 40, "edge")
    >>> len(rotlab.search(image, rotlab.Template(chip)).result())
    1
    """
    running = Search(image, template, first=first, **options)
    threading.Thread(target=running.run, name="rotlab-search", daemon=True).start()
    return running
