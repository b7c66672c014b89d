"""A figure that needs neither pyplot nor a screen."""

import io

from matplotlib.figure import Figure


class ReportFigure(Figure):
    """Unknown to pyplot, so it is freed like any object, and a notebook shows it once, as a cell's value."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()
