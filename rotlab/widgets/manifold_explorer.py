"""A live view of a filter bank's elementary manifold (Cai, Li and Zheng)."""

from collections.abc import Mapping
from typing import Any, Literal

import ipywidgets
import numpy as np
import PIL.Image
import traitlets
import xarray as xr

from .. import banks, plot, samples
from ..io.images.image import as_image
from ..manifolds.bank import as_bank
from ..manifolds.expansion import expansion_errors
from ..manifolds.fitting import fit_manifold
from ..manifolds.parameters import ParameterGrid, parameters_of
from ..manifolds.phases import phase_count
from ..manifolds.stack import span_of
from . import assets
from .explorers.explorer import FOLDER, Board, Explorer, middle, slider, still
from .explorers.filtering import CAPTIONS, previews
from .explorers.packing import Message, hues, optimal_errors, packed, packed_stack

PREVIEW_SIDE = 256
MOST_KERNELS = 18
METHODS = {"Least squares": "least_squares", "Taylor": "taylor"}
# The chart of error against distance has at most this many points on a line.
DISTANCE_STEPS = 24


class _ManifoldBoard(Board):
    _esm = assets.script(FOLDER / "manifold.js")

    member = traitlets.Int().tag(sync=True)


class ManifoldExplorer(Explorer):
    """See how a polynomial of order O in D learned coordinates stands for a bank of filters.

    Parameters
    ----------
    bank : array, list, Template, path or dict, optional
        Anything that `fit_manifold` takes, or names and banks. The standard banks are offered after it.
    image : path or array, optional
        Its middle is decomposed, reconstructed and searched for edges. By default a generated airfield.
    dimension, order : int
        The first values of D and O.
    method : {"least_squares", "taylor"}
        How the polynomial is fitted at first.

    Attributes
    ----------
    dimension, order, member, bank, method, centre : ipywidgets.Widget
        The controls. Set their `value`. `bank` is a name in `banks`, and `centre` is the member about which
        a Taylor expansion is taken.
    manifold : xarray.Dataset
        The `fit_manifold` result that they describe.

    Examples
    --------
    >>> explorer = rotlab.widgets.ManifoldExplorer(dimension=2, order=2)
    >>> explorer.manifold.n_terms
    6
    >>> explorer.close()
    """

    def __init__(
        self,
        bank: Any = None,
        image: Any = None,
        *,
        dimension: int = 3,
        order: int = 3,
        method: Literal["least_squares", "taylor"] = "least_squares",
    ) -> None:
        self.banks = _offered(bank)
        name = next(iter(self.banks))
        manifold = fit_manifold(self.banks[name], dimension, order, method=method)
        centre = fit_manifold(self.banks[name], dimension, 1, method="taylor").attrs["centre"]
        image = as_image(samples.airfield(1024)[0][:, 346:602, 64:320] if image is None else image)
        self._part = middle(image, PREVIEW_SIDE)

        self.bank = ipywidgets.Dropdown(options=list(self.banks), description="Bank")
        self.dimension = slider("Dimension D", dimension, 1, 7, "How many learned coordinates there are")
        self.order = slider("Order O", order, 1, 6, "The degree of the polynomial")
        self.member = slider("Member", 0, 0, manifold.sizes["member"] - 1, "The filter on show")
        self.method = ipywidgets.ToggleButtons(options=METHODS, value=method, description="Fit")
        self.centre = slider("Centre", centre, 0, centre, "The member about which the expansion is taken")
        self._adapt_controls()
        controls = [self.bank, self.dimension, self.order, self.member, self.method, self.centre]
        super().__init__(_ManifoldBoard(), controls, {"member": self.member})
        self._show_scene(self._part, image, CAPTIONS)
        self._publish(name, manifold)
        for control in self.bank, self.dimension, self.order, self.method, self.centre:
            control.observe(self._on_settings, "value")

    @property
    def manifold(self) -> xr.Dataset:
        """The `fit_manifold` result for the chosen bank at the controls' settings."""
        return fit_manifold(self.banks[self.bank.value], **self._settings())

    def picture(self) -> PIL.Image.Image:
        return still(plot.manifold(self.manifold))

    def _settings(self) -> dict[str, Any]:
        settings = {"dimension": self.dimension.value, "order": self.order.value, "method": self.method.value}
        return settings | ({"centre": self.centre.value} if self.method.value == "taylor" else {})

    def _adapt_controls(self) -> None:
        bank = self.banks[self.bank.value]
        self.member.max = len(bank) - 1
        self.centre.max = len(bank) // phase_count(bank) - 1
        self.centre.layout.display = None if self.method.value == "taylor" else "none"

    def _on_settings(self, _: Any) -> None:
        self.clear_error()
        self._adapt_controls()
        name, settings = self.bank.value, self._settings()
        self._previewer.cancel("previews")
        self._fitter.submit("fit", lambda: self._publish(name, fit_manifold(self.banks[name], **settings)))

    def _publish(self, name: str, manifold: xr.Dataset) -> None:
        bank = self.banks[name]
        numbers = [manifold.attrs[key] for key in ("dimension", "order", "centre") if key in manifold.attrs]
        settings = " ".join(map(str, [name, *numbers]))
        message = (
            {"bank": name, "settings": settings} | _fit_message(bank, manifold) | _scatter_message(manifold)
        )
        if manifold.attrs["method"] == "taylor":
            message["expansion"] = _expansion_message(bank, *numbers)
        self._board.fit = message
        self._follow(settings, lambda: previews(self._part, manifold))


def _offered(bank: Any) -> dict[str, xr.DataArray]:
    """The caller's banks, then the standard ones. One of those that the caller gave keeps its usual name."""
    standard = {
        "Step edges, 13 px": banks.step_edges(),
        "Step edges, 3 px": banks.step_edges(3),
        "Gabor, even": banks.gabor(),
        "Gabor, odd": banks.gabor(part="odd"),
        "Log-Gabor, even": banks.log_gabor(),
        "Log-Gabor, odd": banks.log_gabor(part="odd"),
    }
    if isinstance(bank, Mapping) and not isinstance(bank, xr.Dataset):
        own = {str(name): one for name, one in bank.items()}
    else:
        name = next((name for name, one in standard.items() if one.equals(bank)), "Your bank")
        own = {} if bank is None else {name: bank}
    return {name: as_bank(one) for name, one in (own | standard | own).items()}


def _fit_message(bank: xr.DataArray, manifold: xr.Dataset) -> Message:
    filters, kernels, weights = bank.to_numpy(), manifold["kernel"].to_numpy(), manifold["weight"].to_numpy()
    residuals = filters - np.tensordot(weights, kernels, 1)
    parameters = {name: values.to_numpy() for name, values in parameters_of(manifold).items()}
    return manifold.attrs | {
        "error": float(manifold["error"]),
        "error_between": float(manifold["error_between"]),
        "optimum": packed(optimal_errors(span_of(filters).singular_values ** 2)),
        "errors": packed(manifold["member_error"]),
        "filters": packed_stack(filters),
        "residuals": packed_stack(residuals),
        "kernels": packed_stack(kernels[:MOST_KERNELS]),
        "weights": packed(weights[:, :MOST_KERNELS] / np.abs(weights).max()),
        "labels": [
            ", ".join(
                f"{name} {values[member]:.4g}{'°' * (name == 'angle')}" for name, values in parameters.items()
            )
            for member in range(len(filters))
        ],
    }


def _expansion_message(bank: xr.DataArray, dimension: int, order: int, centre: int) -> Message:
    """The RMS error in rings round the centre: Taylor's up to this order, and least squares' at it."""
    errors = expansion_errors(bank, dimension, range(1, order + 1), centre)
    distances = errors["distance"].to_numpy()
    rings = np.ceil(DISTANCE_STEPS * distances / distances.max())
    shares = rings[:, None] == np.unique(rings)
    shares = shares / shares.sum(axis=0)
    taylor, fitted = (np.sqrt(errors[name].to_numpy() ** 2 @ shares) for name in ("taylor", "least_squares"))
    return {
        "distances": packed(distances @ shares),
        "taylor": packed(taylor),
        "least_squares": packed(fitted[-1]),
    }


def _scatter_message(manifold: xr.Dataset) -> Message:
    """The first three axes, with links between members that are neighbours in one parameter."""
    points = manifold["embedding"].to_numpy()[:, : min(manifold.attrs["dimension_used"], 3)]
    points = points - points.mean(axis=0)
    points = np.pad(points, ((0, 0), (0, 3 - points.shape[1]))) / np.linalg.norm(points, axis=1).max()
    parameters = parameters_of(manifold) or {"member": xr.Variable("member", np.arange(len(points)))}
    name = "angle" if "angle" in parameters else next(iter(parameters))
    values = parameters[name].to_numpy()
    period = parameters[name].attrs.get("period")
    shares = values / period if period else 0.7 * (values - values.min()) / (np.ptp(values) or 1)
    return {
        "points": packed(points),
        "links": packed(ParameterGrid.of(manifold).links(), "int32"),
        "colours": packed(hues(shares), "uint8"),
        "coloured_by": name,
    }
