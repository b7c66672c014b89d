"""Double thresholds over a chunked map, in three passes that keep only a summary of each chunk.

The first finds the thresholds, the second joins crests across the chunks' borders, and the third marks them.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from ..tiling.blocks import Graph
from ..tiling.repeating import repeated_chunks
from ..tiling.sources import chunk_windows
from ..tiling.window import Window
from .thresholds import FOR_OUTLINES, ThresholdRule, Thresholds


class Border(NamedTuple):
    """The crest pixels on the outermost rows and columns of a chunk."""

    places: np.ndarray  # row * (image width + 1) + column, so that no row's end touches the next row.
    chains: np.ndarray  # Which connected chain of the chunk each lies on.
    is_strong: np.ndarray  # Whether that chain passes the high threshold within the chunk.


def linked_edges(
    measures: da.Array,
    low: float | None,
    high: float | None,
    *,
    hold: bool,
    rule: ThresholdRule = FOR_OUTLINES,
) -> da.Array:
    """The boolean edges of (strength, angle, offset) maps whose offset is NaN away from crests.

    Unless the maps are small enough to `hold`, each pass computes them again.
    """
    token = tokenize(measures.name, low, high, hold, rule)
    name, thresholds, rescued = (f"{stage}-{token}" for stage in ("edge", "thresholds", "rescued"))
    windows, pitch = chunk_windows(measures.chunks), measures.shape[-1] + 1
    graph: Graph = {}

    def each_chunk(stage: str, after: str | None, function: Callable[..., Any], *arguments: Any) -> None:
        keys: list[Any] = [(measures.name, 0, *index) for index in windows]
        chunks = map(TaskRef, keys) if hold else repeated_chunks(measures, keys, stage, after, graph)
        for (index, window), chunk in zip(windows.items(), chunks, strict=True):
            graph[stage, *index] = Task((stage, *index), function, chunk, window, *arguments)

    def gathered(stage: str) -> Any:
        # Row after row: asked for all at once, Dask wanders over the image and holds its source's chunks.
        so_far: Any = List()
        for row in range(measures.numblocks[1]):
            key = (f"gathered-{stage}", row)
            summaries = List(*(TaskRef((stage, row, col)) for col in range(measures.numblocks[2])))
            graph[key], so_far = Task(key, operator.add, so_far, summaries), TaskRef(key)
        return so_far

    if low is None and high is None:
        each_chunk(f"totals-{token}", None, rule.totals)
        graph[thresholds] = Task(thresholds, rule.automatic, gathered(f"totals-{token}"))
    else:
        graph[thresholds] = DataNode(thresholds, rule.completed(low, high))
    borders = List()
    if len(windows) > 1:
        each_chunk(f"border-{token}", thresholds, _border, pitch, TaskRef(thresholds))
        borders = gathered(f"border-{token}")
    graph[rescued] = Task(rescued, _rescued, borders, pitch)
    each_chunk(name, rescued, _mark, pitch, TaskRef(thresholds), TaskRef(rescued))
    layered = HighLevelGraph.from_collections(name, graph, dependencies=[measures])
    return da.Array(layered, name, measures.chunks[1:], meta=np.empty((0, 0), bool))


def _chains(maps: np.ndarray, thresholds: Thresholds) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat indices of crests above the low threshold, each one's chain, and which chains are strong."""
    strength, _, offset = maps
    is_crest = (strength > thresholds[0]) & ~np.isnan(offset)
    labels, count = ndimage.label(is_crest, np.ones((3, 3)))
    pixels = np.flatnonzero(is_crest)
    chains, is_strong = labels.take(pixels), np.zeros(count + 1, bool)
    is_strong[chains[strength.take(pixels) > thresholds[1]]] = True
    return pixels, chains, is_strong


def _on_border(pixels: np.ndarray, window: Window, pitch: int) -> tuple[np.ndarray, np.ndarray]:
    """Which of a chunk's flat indices lie on its border, and their `Border.places`."""
    height, width = window.shape
    rows, cols = np.divmod(pixels, width)
    chosen = (rows == 0) | (rows == height - 1) | (cols == 0) | (cols == width - 1)
    return chosen, (rows[chosen] + window.top) * pitch + cols[chosen] + window.left


def _border(maps: np.ndarray, window: Window, pitch: int, thresholds: Thresholds) -> Border:
    pixels, chains, is_strong = _chains(maps, thresholds)
    chosen, places = _on_border(pixels, window, pitch)
    renumbered = np.unique(chains[chosen], return_inverse=True)[1].astype(np.int32)
    return Border(places, renumbered, is_strong[chains[chosen]])


def _find(ordered: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which `wanted` values are in a sorted array, and where those are."""
    index = np.searchsorted(ordered, wanted)
    is_there = index < np.searchsorted(ordered, wanted, side="right")
    return is_there, index[is_there]


def _rescued(borders: list[Border], pitch: int) -> np.ndarray:
    """The sorted places of border pixels that are joined to a strong crest only through other chunks."""
    counts = [len(border.places) for border in borders]
    if not any(counts):
        return np.empty(0, np.int64)
    places, chains, is_strong = map(np.concatenate, zip(*borders, strict=True))
    chains = chains + np.repeat(np.cumsum(counts) - counts, counts)
    order = np.argsort(places)
    places, chains, is_strong = places[order], chains[order], is_strong[order]
    neighbours = [_find(places, places + step) for step in (1, pitch - 1, pitch, pitch + 1)]
    links = np.hstack([(chains[has_one], chains[index]) for has_one, index in neighbours])
    graph = sparse.coo_array((np.ones(links.shape[1], bool), links), (len(places),) * 2)
    whole_chains = connected_components(graph, directed=False)[1][chains]
    return places[np.isin(whole_chains, whole_chains[is_strong]) & ~is_strong]


def _mark(
    maps: np.ndarray, window: Window, pitch: int, thresholds: Thresholds, rescued: np.ndarray
) -> np.ndarray:
    pixels, chains, is_strong = _chains(maps, thresholds)
    if rescued.size:
        chosen, places = _on_border(pixels, window, pitch)
        is_strong[chains[chosen][_find(rescued, places)[0]]] = True
    edge = np.zeros(window.shape, bool)
    edge.put(pixels[is_strong[chains]], True)
    return edge
