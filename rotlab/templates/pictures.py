"""How regions and templates draw themselves in a notebook."""

import base64
import html
import io

import numpy as np
from PIL import Image

from ..geometry.boxes import Footprint

_SIDE = 112
_ACCENT = "#e8890c"


def outline_svg(footprint: Footprint, angle: float, has_front: bool, lines: list[str]) -> str:
    """An outline at its angle, with an arrow at the front, beside some lines of numbers."""
    scale = 0.8 * _SIDE / np.hypot(footprint.height, footprint.width) * (2**0.5 if footprint.is_round else 1)
    height, width, is_round = footprint.zoomed(scale)
    rounding = f'rx="{width / 2:.1f}" ry="{height / 2:.1f}"' if is_round else ""
    arrow = f'<path d="M0 0V{-height / 2:.1f}m-5 7l5-7l5 7" fill="none"/>' if has_front else ""
    text = "".join(f'<text x="{_SIDE + 8}" y="{42 + 18 * n}">{line}</text>' for n, line in enumerate(lines))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_SIDE + 230}" height="{_SIDE}">'
        f'<g transform="translate({_SIDE / 2} {_SIDE / 2}) rotate({-angle:g})" '
        f'stroke="{_ACCENT}" stroke-width="2">'
        f'<rect x="{-width / 2:.1f}" y="{-height / 2:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'{rounding} fill="{_ACCENT}" fill-opacity="0.15"/>{arrow}</g>'
        f'<g font-family="sans-serif" font-size="13" fill="#808080">{text}</g></svg>'
    )


def picture_html(pixels: np.ndarray, mask: np.ndarray, title: str, facts: list[str]) -> str:
    """Masked (band, y, x) pixels beside a title and some lines of plain text."""
    planes = pixels[:3] if len(pixels) >= 3 else pixels[[0, 0, 0]]
    low, high = planes[:, mask].min(), planes[:, mask].max()
    colours = np.where(mask, (planes - low) / (high - low or 1), 0)
    picture = Image.fromarray((255 * np.dstack([*colours, mask])).astype(np.uint8))
    picture.thumbnail((2 * _SIDE, 2 * _SIDE))
    picture.save(png := io.BytesIO(), "png")
    lines = [f"<b>{html.escape(title)}</b>", *map(html.escape, facts)]
    return (
        '<div style="display:flex;gap:12px;align-items:center">'
        f'<img alt="template" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}" '
        f'style="width:{_SIDE}px;height:{_SIDE}px;object-fit:contain;image-rendering:pixelated">'
        f"<div>{'<br>'.join(lines)}</div></div>"
    )
