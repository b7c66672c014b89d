"""Tables as KML. GDAL's drivers cannot keep every column, and which of them there is depends on its build."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import geopandas
import numpy as np
import pandas as pd
import shapely

from .description import DESCRIPTION_KEY, Description

_NAMESPACE = "http://www.opengis.net/kml/2.2"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FIELD_TYPES = {"f": "double", "b": "bool"}
# Google Earth fills a polygon with white by default, which would hide the object.
_STYLE = (
    '<Style id="outline"><LineStyle><color>ff00ffff</color><width>2</width></LineStyle>'
    "<PolyStyle><fill>0</fill></PolyStyle></Style>"
)
_COLLECTIONS = {
    "Point": shapely.MultiPoint,
    "LineString": shapely.MultiLineString,
    "Polygon": shapely.MultiPolygon,
}


def write_kml(table: geopandas.GeoDataFrame, path: Path, description: Description) -> None:
    """A placemark for each row of a table that is in degrees."""
    columns = pd.DataFrame(table.drop(columns=table.geometry.name))
    names = [quoteattr(name) for name in columns]
    fields = "".join(
        f'<SimpleField name={name} type="{_field_type(columns[heading])}"/>'
        for name, heading in zip(names, columns, strict=True)
    )
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(
            f'<?xml version="1.0" encoding="utf-8"?>\n<kml xmlns="{_NAMESPACE}"><Document>\n'
            f'<name>{_text(path.stem)}</name>{_STYLE}\n<ExtendedData><Data name="{DESCRIPTION_KEY}">'
            f"<value>{_text(description.text)}</value></Data></ExtendedData>\n"
            f'<Schema name="columns" id="columns">{fields}</Schema>\n'
        )
        rows = zip(table.geometry, columns.itertuples(name=None), columns.notna().to_numpy(), strict=True)
        for shape, (_, *cells), are_filled in rows:
            data = "".join(
                f"<SimpleData name={name}>{_text(cell)}</SimpleData>"
                for name, cell, is_filled in zip(names, cells, are_filled, strict=True)
                if is_filled
            )
            file.write(
                '<Placemark><styleUrl>#outline</styleUrl><ExtendedData><SchemaData schemaUrl="#columns">'
                f"{data}</SchemaData></ExtendedData>{_markup(shape)}</Placemark>\n"
            )
        file.write("</Document></kml>\n")


def read_own_kml(path: Path) -> tuple[geopandas.GeoDataFrame, Description] | None:
    """The table, with text in every cell. None unless `write_kml` made the file, whoever edited it since."""
    description, rows, shapes, names = None, [], [], []
    try:
        with path.open("rb") as file:
            for _, element in ElementTree.iterparse(file):
                tag = element.tag = element.tag.rpartition("}")[2]
                if tag == "Data" and element.get("name") == DESCRIPTION_KEY:
                    description = Description.parsed(element.findtext("value"))
                elif tag == "SimpleField":
                    names.append(element.get("name"))
                elif tag == "Placemark":
                    row = {cell.get("name"): cell.text or "" for cell in element.iter("SimpleData")}
                    rows.append(row | ({"Name": name} if (name := element.findtext("name")) else {}))
                    shapes.append(next(iter(_shapes_in(element)), None))
                    element.clear()
    except ElementTree.ParseError as error:
        if description is not None:
            raise OSError(f"Cannot read {path}: it is truncated or damaged ({error}).") from None
    if description is None:
        return None
    columns = list(dict.fromkeys([*names, *(name for row in rows for name in row)]))
    cells = pd.DataFrame(rows, pd.RangeIndex(len(rows)), columns, dtype=object)
    return geopandas.GeoDataFrame(cells, geometry=shapes, crs="EPSG:4326"), description


def _field_type(column: pd.Series) -> str:
    if column.dtype.kind in "iu" and column.dropna().between(-(2**31), 2**31 - 1).all():
        return "int"
    return _FIELD_TYPES.get(column.dtype.kind, "string")


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if found := _NOT_IN_XML.search(text := str(value)):
        raise ValueError(f"KML cannot hold the character {found[0]!r} of {text[:40]!r}. Write a .gpkg file.")
    return escape(text, {"\r": "&#13;"})


def _markup(shape: shapely.Geometry | None) -> str:
    if shape is None or shape.is_empty:
        return ""
    if isinstance(shape, shapely.Polygon):
        holes = "".join(f"<innerBoundaryIs>{_markup(ring)}</innerBoundaryIs>" for ring in shape.interiors)
        return f"<Polygon><outerBoundaryIs>{_markup(shape.exterior)}</outerBoundaryIs>{holes}</Polygon>"
    if hasattr(shape, "geoms"):
        return f"<MultiGeometry>{''.join(map(_markup, shape.geoms))}</MultiGeometry>"
    points = " ".join(f"{x!r},{y!r}" for x, y in shapely.get_coordinates(shape).tolist())
    return f"<{shape.geom_type}><coordinates>{points}</coordinates></{shape.geom_type}>"


def _shapes_in(parent: ElementTree.Element) -> list[shapely.Geometry | None]:
    """None stands for a shape that is damaged."""
    shapes: list[shapely.Geometry | None] = []
    for element in parent:
        try:
            if element.tag == "MultiGeometry":
                parts = _shapes_in(element)
                kinds = {getattr(part, "geom_type", "") for part in parts}
                collection = _COLLECTIONS.get(kinds.pop()) if len(kinds) == 1 else None
                shapes.append((collection or shapely.GeometryCollection)(parts))
            elif element.tag == "Polygon":
                outer, *holes = map(_points, element.iter("coordinates"))
                shapes.append(shapely.Polygon(outer, holes))
            elif element.tag in ("Point", "LineString", "LinearRing"):
                [points] = map(_points, element.iter("coordinates"))
                shapes.append(getattr(shapely, element.tag)(points))
        except ValueError, shapely.errors.GEOSException:
            shapes.append(None)
    return shapes


def _points(coordinates: ElementTree.Element) -> np.ndarray:
    return np.array([point.split(",")[:2] for point in (coordinates.text or "").split()], float)
