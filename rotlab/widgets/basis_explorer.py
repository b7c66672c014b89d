"""A live view of a template's rotation basis (Uenohara and Kanade)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import PIL.Image
import scipy.fft
import traitlets
import xarray as xr

from .. import plot
from ..basis.maps import correlate
from ..basis.rotations import rotation_basis
from ..display import Stretch
from ..imaging.bands import check_bands, matched_bands
from ..io.images.image import as_image, with_bands
from ..io.images.labels import band_labels
from ..kernels.harmonics import harmonics
from ..templates.rotations import rotations
from ..templates.template import Template, as_template
from . import assets
from .explorers.explorer import FOLDER, Board, Explorer, Preview, middle, settles, slider, still
from .explorers.packing import Message, optimal_errors, packed, packed_stack

PREVIEW_SIDE = 384
# The gallery in basis.js shows two runs of this many kernels.
GALLERY_RUN = 18
FULL_DIFFERENCE = 0.1


class _BasisBoard(Board):
    _esm = assets.script(FOLDER / "basis.js")

    template = traitlets.Any().tag(sync=True)
    n_basis = traitlets.Int().tag(sync=True)
    angle = traitlets.Int().tag(sync=True)


class BasisExplorer(Explorer):
    """See how K kernels stand for P rotations of a template.

    Parameters
    ----------
    template : Template or array
        A template, or its pixels.
    image : path or array, optional
        With it, the best score at each pixel of its middle is shown too, with its difference from
        exhaustive correlation at all P angles.
    n_angles, n_basis : int
        The first values of P and K. By default K keeps 95% of the energy.

    Attributes
    ----------
    n_angles, n_basis, angle : ipywidgets.IntSlider
        Set their `value`. `angle` is in degrees, counter-clockwise.
    basis : xarray.Dataset
        The `rotation_basis` that the sliders describe.

    Examples
    --------
    >>> explorer = rotlab.widgets.BasisExplorer(rotlab.samples.chip())
    >>> explorer.n_basis.value = 9
    >>> explorer.basis.sizes["basis"]
    9
    """

    def __init__(
        self, template: Template | Any, image: Any = None, *, n_angles: int = 360, n_basis: int | None = None
    ) -> None:
        self.template = as_template(template)
        self._turned = rotations(self.template, n_angles)
        n_basis = rotation_basis(self._turned, n_basis=n_basis).sizes["basis"]
        self._part: xr.DataArray | None = None
        self._exhaustive: tuple[int, np.ndarray] | None = None
        if image is not None:
            image = as_image(image)
            image = with_bands(image, matched_bands(self.template.band_labels, band_labels(image)))
            check_bands(len(self.template.pixels), len(image))
            self._part = middle(image, max(PREVIEW_SIDE, 2 * max(self._turned.shape[-2:])))

        self.n_angles = slider("Rotations P", n_angles, 2, 360, "How many angles the turn is sampled at")
        # K's range does not follow P: at each change the page would send back a stale K as the user's.
        self.n_basis = slider(
            "Kernels K", n_basis, 1, self.n_angles.max, "How many kernels are kept, up to P"
        )
        self.angle = slider("Angle", 30, 0, 359, "Degrees, counter-clockwise")
        self._bands = _most_varied_bands(self.template)
        self._wanted_n_basis = n_basis
        board = _BasisBoard(template=self._template_message(), n_basis=n_basis, angle=self.angle.value)
        controls = [self.n_angles, self.n_basis, self.angle]
        super().__init__(board, controls, {"n_basis": self.n_basis, "angle": self.angle})
        if self._part is not None:
            self._show_scene(self._part, image, ["Best score", "Error against exhaustive"])
        self._publish(self._turned, at_once=True)
        self.n_angles.observe(self._on_angles, "value")
        self.n_basis.observe(self._on_kernels, "value")

    @property
    def basis(self) -> xr.Dataset:
        """The `rotation_basis` at the sliders' P and K. Its last `error` is the one on show."""
        return rotation_basis(self._rotations(self.n_angles.value), n_basis=self.n_basis.value)

    def picture(self) -> PIL.Image.Image:
        return still(plot.basis(self.basis))

    def _rotations(self, n_angles: int) -> xr.DataArray:
        turned = self._turned
        if len(turned) != n_angles:
            self._turned = turned = rotations(self.template, n_angles)
        return turned

    def _packed_pictures(self, stack: np.ndarray) -> Message:
        return packed_stack(stack.reshape(len(stack), -1, *stack.shape[-2:])[:, self._bands])

    def _template_message(self) -> Message:
        """Every whole degree, whatever P is, and how to give unit-norm values the template's tones."""
        turned = self._turned if len(self._turned) == 360 else rotations(self.template, 360)
        values = self.template.pixels[:, self.template.mask].astype(float)
        means = values.mean(axis=1)
        stretch = Stretch.from_pixels(values, tuple(self._bands))
        low, high = min(stretch.low), max(stretch.high)
        return {
            "turned": self._packed_pictures(turned.to_numpy()),
            "levels": (255 * (means[self._bands] - low) / (high - low)).tolist(),
            "gain": float(255 * np.linalg.norm(values - means[:, None]) / (high - low)),
        }

    def _on_angles(self, change: Any) -> None:
        self.clear_error()
        wanted = self._wanted_n_basis
        self.n_basis.value = min(wanted, change.new)
        # A small P holds K down, but K comes back when P does.
        self._wanted_n_basis = wanted
        self._previewer.cancel("previews")
        self._fitter.submit("fit", lambda: self._publish(self._rotations(change.new)))

    def _on_kernels(self, change: Any) -> None:
        self.n_basis.value = self._wanted_n_basis = min(change.new, self.n_angles.value)
        self._preview()

    def _publish(self, turned: xr.DataArray, *, at_once: bool = False) -> None:
        stack = turned.to_numpy()
        found = harmonics(stack)
        flat = stack.reshape(len(stack), -1)
        inner_products = (flat @ flat.T).astype(float)
        fit = {
            "errors": packed(found.errors),
            "optimum": packed(optimal_errors(np.linalg.eigvalsh(inner_products))),
            "frequencies": packed(found.frequencies),
            "is_sine": packed(found.is_sine, "uint8"),
            "amplitudes": packed(found.amplitudes),
            "eigenvalues": packed(found.eigenvalues),
            "autocorrelation": packed(scipy.fft.irfft(found.eigenvalues, len(stack))),
            "inner_products": packed_stack(inner_products[None], largest=360),
        }
        # The kernels on show go first. The rest, most of the bytes, wait until the slider rests.
        on_show = GALLERY_RUN * max(-(-self.n_basis.value // GALLERY_RUN), 2)
        if not at_once and on_show < len(stack):
            self._board.fit = fit | {"kernels": self._packed_pictures(found.kernels[:on_show])}
            if not settles(self._fitter):
                return
        self._board.fit = fit | {"kernels": self._packed_pictures(found.kernels)}
        self._preview()

    def _preview(self) -> None:
        if self._part is not None:
            n_angles = self.n_angles.value
            n_basis = min(self.n_basis.value, n_angles)
            self._follow(f"{n_angles} {n_basis}", lambda: self._scores(n_angles, n_basis))

    def _scores(self, n_angles: int, n_basis: int) -> Iterator[Preview]:
        turned = self._rotations(n_angles)

        def best_score(count: int) -> np.ndarray:
            return correlate(self._part, rotation_basis(turned, n_basis=count))["best_score"].to_numpy()

        score = best_score(n_basis)
        if np.isnan(score).all():
            raise ValueError(
                "The turning template fits nowhere in the image's middle. Give a larger or fuller image."
            )
        yield Preview.ramped(score, 1, f"peak {np.nanmax(score):.3f}")
        if self._exhaustive is None or self._exhaustive[0] != n_angles:
            # All P kernels span the P rotations, so nothing is approximated.
            self._exhaustive = n_angles, best_score(n_angles)
        errors = np.abs(score - self._exhaustive[1])
        figures = f"RMS {np.sqrt(np.nanmean(errors**2)):.3f}, worst {np.nanmax(errors):.3f}"
        yield Preview.ramped(errors, FULL_DIFFERENCE, figures)


def _most_varied_bands(template: Template) -> list[int]:
    """One band to draw as grey, or three as red, green and blue. Of two, the first serves twice."""
    if len(template.pixels) == 1:
        return [0]
    chosen = np.argsort(-template.pixels[:, template.mask].std(axis=1), kind="stable")[:3]
    return np.resize(np.sort(chosen), 3).tolist()
