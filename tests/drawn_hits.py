"""Tables of hits that no search made."""

import numpy as np

from rotlab.geometry.boxes import Boxes
from rotlab.io.tables.hits import hit_table

NAMES = ["=1+1", "<b>", "007", "NA", "'@x", "-a,\r\nb", "été"]


def hits_on(view, count=7):
    steps, ones = np.arange(count), np.ones(count)
    return hit_table(
        view,
        Boxes(10 + steps / 3, 20 + steps / 7, ones * 9, ones * 4, steps * 50.0, steps % 2),
        score=0.9 - steps / 5,
        template=np.resize(NAMES, count),
        has_front=steps % 3,
    )


def hits_at(view, places):
    """Upright boxes of 20 by 12 pixels, at these (row, col)."""
    rows, cols = np.array(places, float).T
    ones = np.ones(len(rows))
    boxes = Boxes(*view.to_view(rows, cols), 20 * ones, 12 * ones, 0 * ones, 0 * ones)
    return hit_table(view, boxes, score=1, template="part", has_front=True)
