"""A live view of a filter bank's elementary manifold (Cai, Li and Zheng)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import ipywidgets
import numpy as np
import PIL.Image
import traitlets
import xarray as xr

from .. import banks, plot, samples
from ..io.images.image import as_image
from ..manifolds.fitting import fit_manifold
from ..manifolds.parameters import ParameterGrid, parameters_of
from ..manifolds.stack import as_bank, span_of
from . import assets
from .explorers.explorer import FOLDER, Board, Explorer, middle, slider, still
from .explorers.filtering import CAPTIONS, previews
from .explorers.packing import Message, hues, optimal_errors, packed, packed_stack

PREVIEW_SIDE = 256
MOST_KERNELS = 18


class _ManifoldBoard(Board):
    _esm = assets.script(FOLDER / "manifold.js")

    member = traitlets.Int().tag(sync=True)


class ManifoldExplorer(Explorer):
    """See how a polynomial of order O in D learned coordinates stands for a bank of filters.

    Parameters
    ----------
    bank : array or dict, optional
        Anything that `fit_manifold` takes, or names and banks. The standard banks are offered after it.
    image : path or array, optional
        Its middle is decomposed, reconstructed and searched for edges. By default a generated airfield.
    dimension, order : int
        The first values of D and O.

    Attributes
    ----------
    dimension, order, member, bank : ipywidgets.Widget
        The sliders, and the choice of a name in `banks`. Set their `value`.
    manifold : xarray.Dataset
        The `fit_manifold` result that they describe.

    Examples
    --------
    >>> explorer = rotlab.widgets.ManifoldExplorer(dimension=2, order=2)
    >>> explorer.manifold.n_terms
    6
    >>> explorer.close()
    """

    def __init__(self, bank: Any = None, image: Any = None, *, dimension: int = 3, order: int = 3) -> None:
        self.banks = _offered(bank)
        name = next(iter(self.banks))
        manifold = fit_manifold(self.banks[name], dimension, order)
        image = as_image(samples.airfield(1024)[0][:, 346:602, 64:320] if image is None else image)
        self._part = middle(image, PREVIEW_SIDE)

        self.bank = ipywidgets.Dropdown(options=list(self.banks), description="Bank")
        self.dimension = slider("Dimension D", dimension, 1, 7, "How many learned coordinates there are")
        self.order = slider("Order O", order, 1, 6, "The degree of the polynomial")
        self.member = slider("Member", 0, 0, manifold.sizes["member"] - 1, "The filter on show")
        controls = [self.bank, self.dimension, self.order, self.member]
        super().__init__(_ManifoldBoard(), controls, {"member": self.member})
        self._show_scene(self._part, image, CAPTIONS)
        self._publish(name, manifold)
        for control in self.bank, self.dimension, self.order:
            control.observe(self._on_settings, "value")

    @property
    def manifold(self) -> xr.Dataset:
        """The `fit_manifold` result for the chosen bank at the sliders' D and O."""
        return fit_manifold(self.banks[self.bank.value], self.dimension.value, self.order.value)

    def picture(self) -> PIL.Image.Image:
        return still(plot.manifold(self.manifold))

    def _on_settings(self, _: Any) -> None:
        self.clear_error()
        name, dimension, order = self.bank.value, self.dimension.value, self.order.value
        self.member.max = len(self.banks[name]) - 1
        self._previewer.cancel("previews")
        self._fitter.submit(
            "fit", lambda: self._publish(name, fit_manifold(self.banks[name], dimension, order))
        )

    def _publish(self, name: str, manifold: xr.Dataset) -> None:
        self._board.fit = (
            {"bank": name} | _fit_message(self.banks[name], manifold) | _scatter_message(manifold)
        )
        settings = f"{name} {manifold.attrs['dimension']} {manifold.attrs['order']}"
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
    left, whole = (np.linalg.norm(stack.reshape(len(stack), -1), axis=1) for stack in (residuals, filters))
    parameters = {name: values.to_numpy() for name, values in parameters_of(manifold).items()}
    return manifold.attrs | {
        "error": float(manifold["error"]),
        "error_between": float(manifold["error_between"]),
        "optimum": packed(optimal_errors(span_of(filters).singular_values ** 2)),
        "errors": packed(left / np.where(whole > 0, whole, 1)),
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


def _scatter_message(manifold: xr.Dataset) -> Message:
    """The first three axes, with links between members that are neighbours in one parameter."""
    points = manifold["embedding"].to_numpy()[:, :3]
    points = np.pad(points, ((0, 0), (0, 3 - points.shape[1]))) / np.linalg.norm(points, axis=1).max()
    grid, links = ParameterGrid.of(manifold), [np.empty((0, 2))]
    for axis, period in enumerate(grid.periods):
        members = np.moveaxis(grid.members, axis, 0)
        pairs = np.stack([members, np.roll(members, -1, axis=0)], axis=-1)
        links.append(pairs[: None if period else -1].reshape(-1, 2))
    parameters = parameters_of(manifold) or {"member": xr.Variable("member", np.arange(len(points)))}
    name = "angle" if "angle" in parameters else next(iter(parameters))
    values = parameters[name].to_numpy()
    period = parameters[name].attrs.get("period")
    shares = values / period if period else 0.7 * (values - values.min()) / (np.ptp(values) or 1)
    return {
        "points": packed(points),
        "links": packed(np.concatenate(links), "int32"),
        "colours": packed(hues(shares), "uint8"),
        "coloured_by": name,
    }
