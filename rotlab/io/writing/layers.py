"""Writing one layer through GDAL."""

import warnings
from pathlib import Path
from typing import Any

import geopandas
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError


def write_layer(
    table: geopandas.GeoDataFrame, path: Path, target: Path, layer: str, driver: str, **options: Any
) -> None:
    """Write at `path`. Errors name `target`, for which it stands in."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            kind = None if len(table) else "Polygon"
            pyogrio.write_dataframe(table, path, layer=layer, driver=driver, geometry_type=kind, **options)
        # GDAL does not report every failure of its last flush.
        if pyogrio.read_info(path, force_feature_count=True)["features"] != len(table):
            raise DataLayerError("some hits were not stored. Is the disk full?")
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"Cannot write {target}: {error}") from None
