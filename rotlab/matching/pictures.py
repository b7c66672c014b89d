"""How regions and templates draw themselves in a notebook."""

from __future__ import annotations

import base64
import html
import io
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from .region import Region
    from .template import Template

_SIDE = 112
_ACCENT = "#e8890c"


def region_svg(region: Region) -> str:
    """The region's outline at its angle, with an arrow at the front, beside its numbers."""
    scale = 0.8 * _SIDE / np.hypot(region.height, region.width) * (2**0.5 if region.is_round else 1)
    height, width = region.height * scale, region.width * scale
    rounding = f'rx="{width / 2:.1f}" ry="{height / 2:.1f}"' if region.is_round else ""
    arrow = f'<path d="M0 0V{-height / 2:.1f}m-5 7l5-7l5 7" fill="none"/>' if region.has_front else ""
    lines = [
        f"row {region.row:g}, column {region.col:g}",
        f"radius {region.height / 2:g} px" if region.is_round else f"{region.height:g} x {region.width:g} px",
        f"front at {region.angle:g}°" if region.has_front else "front unknown",
    ]
    text = "".join(f'<text x="{_SIDE + 8}" y="{42 + 18 * n}">{line}</text>' for n, line in enumerate(lines))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_SIDE + 230}" height="{_SIDE}">'
        f'<g transform="translate({_SIDE / 2} {_SIDE / 2}) rotate({-(region.angle or 0):g})" '
        f'stroke="{_ACCENT}" stroke-width="2">'
        f'<rect x="{-width / 2:.1f}" y="{-height / 2:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'{rounding} fill="{_ACCENT}" fill-opacity="0.15"/>{arrow}</g>'
        f'<g font-family="sans-serif" font-size="13" fill="#808080">{text}</g></svg>'
    )


def template_html(template: Template) -> str:
    """The template's picture beside what is known about it."""
    planes = template.pixels[:3] if len(template.pixels) >= 3 else template.pixels[[0, 0, 0]]
    low, high = planes[:, template.mask].min(), planes[:, template.mask].max()
    colours = np.where(template.mask, (planes - low) / (high - low or 1), 0)
    picture = Image.fromarray((255 * np.dstack([*colours, template.mask])).astype(np.uint8))
    picture.thumbnail((2 * _SIDE, 2 * _SIDE))
    picture.save(png := io.BytesIO(), "png")
    symmetry = template.symmetry
    facts = [
        f"<b>{'Plain' if template.model is None else 'Learned'} template</b>",
        "{} x {} px".format(*template.shape)
        + (f" at {template.resolution:.3g} m" if template.resolution else ""),
        html.escape(", ".join(template.bands)),
        {0: "round: angles mean nothing", 1: "no rotational symmetry"}.get(symmetry)
        or f"angles hold modulo {360 / symmetry:.4g}°",
        f"threshold {template.threshold:g}",
    ]
    return (
        '<div style="display:flex;gap:12px;align-items:center">'
        f'<img alt="template" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}" '
        f'style="width:{_SIDE}px;height:{_SIDE}px;object-fit:contain;image-rendering:pixelated">'
        f"<div>{'<br>'.join(facts)}</div></div>"
    )
