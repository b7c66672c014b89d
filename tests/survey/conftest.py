import geopandas
import numpy as np
import pytest
import shapely

import rotlab


@pytest.fixture(scope="session")
def boxes():
    """Makes a table of squares at some (x, y), with any further columns."""

    def make(places, side=10, crs=None, **columns):
        x, y = np.reshape(places, (-1, 2)).T
        squares = shapely.box(x - side / 2, y - side / 2, x + side / 2, y + side / 2)
        return geopandas.GeoDataFrame(columns, geometry=squares, crs=crs)

    return make


@pytest.fixture(scope="session")
def orchard():
    """The image, its trees and blocks, and the hits from three examples."""
    image, trees, blocks = rotlab.samples.orchard()
    marks = [
        rotlab.Region.circle(tree.row, tree.col, 1.1 * tree.radius) for tree in trees[5::180].itertuples()
    ]
    return image, trees, blocks, rotlab.find(image, rotlab.learn(image, marks))
