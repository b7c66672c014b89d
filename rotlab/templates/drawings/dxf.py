"""The visible contours of a DXF file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
lazy import ezdxf
lazy from ezdxf.path import make_path

from .drawing import FLATNESS, Drawing, Line, check_length

_CONTOURS = {"LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE"}
_FILLS = {"HATCH", "SOLID"}


def read_dxf(path: Path, pixel_size: float) -> Drawing:
    """The model space, from above. Text, dimensions, dashed lines and hidden layers are left out."""
    try:
        document = ezdxf.readfile(path)
        entities = list(_shown(document.modelspace(), document))
        # A fill repeats the contour round it, if there is one.
        chosen = [one for one in entities if one.dxftype() in _CONTOURS] or entities
        curves = [curve for one in chosen for curve in make_path(one).sub_paths() if len(curve)]
    except (ezdxf.DXFError, OSError, StopIteration, RecursionError, TypeError) as error:
        raise ValueError(f"it is not a readable DXF file ({str(error) or 'it ends too soon'})") from error
    lines = []
    for curve in curves:
        check_length(max(curve.bbox().size) / pixel_size)
        points = [(point.x, point.y) for point in curve.flattening(FLATNESS * pixel_size)]
        lines.append(Line(np.array(points) / pixel_size))
    return Drawing([], lines)


def _shown(entities: Iterable[Any], document: Any) -> Iterator[Any]:
    for entity in entities:
        if entity.dxftype() not in {"INSERT", *_CONTOURS, *_FILLS} or not _is_solid_ink(entity, document):
            continue
        if entity.dxftype() != "INSERT":
            yield entity
            continue
        for insert in entity.multi_insert() if entity.mcount > 1 else [entity]:
            yield from _shown(insert.virtual_entities(), document)


def _is_solid_ink(entity: Any, document: Any) -> bool:
    """Whether it is displayed, and not dashed as centre lines and hidden edges are."""
    style = entity.dxf.linetype
    if entity.dxf.layer in document.layers:
        layer = document.layers.get(entity.dxf.layer)
        if layer.is_off() or layer.is_frozen():
            return False
        style = layer.dxf.linetype if style.upper() == "BYLAYER" else style
    is_dashed = (
        style in document.linetypes and len(document.linetypes.get(style).simplified_line_pattern()) > 1
    )
    return not entity.dxf.invisible and not is_dashed
