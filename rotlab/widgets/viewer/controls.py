"""The viewer's buttons and slider. The style sheet lays them out on one grid with the canvas's parts."""

import ipywidgets

from .canvas import Canvas

# In the order that the page numbers them.
_TOOLS = {
    "Pan": ("hand-paper", "Move about and select hits (Esc)"),
    "Box": ("vector-square", "Drag from an object's tail to its nose, then click to set the width (B)"),
    "Circle": ("circle-notch", "Drag outwards from an object's centre (C)"),
    "Add": ("plus", "Click a missed object, or drag from its centre towards its front (M)"),
}


class Controls(ipywidgets.Box):
    """The toolbar, the threshold slider and the search button, round a canvas."""

    def __init__(self, canvas: Canvas, export_name: str) -> None:
        icons, tooltips = zip(*_TOOLS.values(), strict=True)
        self.tool = ipywidgets.ToggleButtons(options=list(_TOOLS), icons=icons, tooltips=tooltips)
        self.mode = ipywidgets.ToggleButtons(
            options=[("Similar", "similar"), ("Exact", "exact")],
            tooltips=[
                "Learn the kind of object, and improve with each verdict",
                "Find copies of the example",
            ],
        )
        self.undo = ipywidgets.Button(description="Undo", icon="undo", tooltip="Undo (Z)", disabled=True)
        self.export_name = ipywidgets.Text(export_name, tooltip="A .gpkg, .geojson or .csv file")
        self.export = ipywidgets.Button(
            description="Export", icon="download", tooltip="Write the counted hits to this file"
        )
        self.threshold = ipywidgets.FloatSlider(
            0.5, min=0, max=1, step=0.01, readout=False, description="Threshold", tooltip="The least score"
        )
        self.search = ipywidgets.Button(description="Search again")
        self.search.layout.visibility = "hidden"
        exporting = ipywidgets.Box([self.export_name, self.export]).add_class("rotlab-export")
        toolbar = ipywidgets.Box([self.tool, self.mode, self.undo, exporting]).add_class("rotlab-toolbar")
        self.threshold.add_class("rotlab-threshold")
        self.search.add_class("rotlab-search")
        super().__init__([toolbar, canvas, self.threshold, self.search])
        self.add_class("rotlab-viewer")
        # Linked in the page, so that neither waits for the kernel.
        self._links = [
            ipywidgets.jsdlink((self.threshold, "value"), (canvas, "threshold")),
            ipywidgets.jsdlink((self.threshold, "min"), (canvas, "lowest")),
            ipywidgets.jslink((self.tool, "index"), (canvas, "tool")),
        ]

    def close(self) -> None:
        for link in self._links:
            link.close()
        super().close()
