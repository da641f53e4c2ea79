"""From a room's scene to HTML and SVG. The templates escape whatever they are given."""

import io
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image

from hebbkit.core.arrays import Array
from hebbkit.lab.room import Room
from hebbkit.plot.canvas import data_url

_MOST_POINTS = 600


def stage(room: Room) -> str:
    """The picture of a room as it stands."""
    return str(_module(room).stage(room.scene()))


def lesson(room: Room) -> Markup:
    """What to know, and what to try."""
    return Markup(_module(room).lesson())


def chart(x: ArrayLike, y: ArrayLike, x_span: ArrayLike, y_span: ArrayLike) -> dict[str, Any]:
    """A curve and its ticks in a square of 0 to 1, on axes that take in at least these spans."""
    axes = []
    for values, span in ((x, x_span), (y, y_span)):
        every = np.append(np.asarray(values, float), span)
        ticks = np.asarray(MaxNLocator(4).tick_values(every.min(), every.max()))
        places = (np.append(values, ticks) - ticks[0]) / (ticks[-1] - ticks[0])
        axes.append((places[: -len(ticks)], list(zip(places[-len(ticks) :], ticks, strict=True))))
    points = np.column_stack([axes[0][0], axes[1][0]])
    points = points[::-1][:: 1 + len(points) // _MOST_POINTS]
    return {"points": points, "x": axes[0][1], "y": axes[1][1]}


def image(values: Array, palette: str | None = None) -> str:
    """RGB values from 0 to 1, or single ones under a palette, as the address of a picture."""
    pixels = colormaps[palette](values, bytes=True) if palette else np.uint8(255.9 * values)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "png", compress_level=1)
    return data_url(buffer.getvalue())


def _dots(points: ArrayLike, scale: ArrayLike) -> str:
    """SVG path data for points, as lines of no length."""
    return _path(np.asarray(points)[:, None].repeat(2, axis=1), scale)


def _path(lines: ArrayLike, scale: ArrayLike = 1, shift: ArrayLike = 0) -> str:
    """SVG path data for one line of points, or for several of equal length."""
    points = np.array(np.asarray(lines) * np.asarray(scale) + np.asarray(shift), ndmin=3)
    line = "M" + " ".join(["%.1f %.1f"] * points.shape[1])
    return line * len(points) % tuple(points.clip(-1e5, 1e5).ravel()) if points.size else ""


def _number(value: float, digits: int = 3) -> str:
    rounded = round(float(value), digits) + 0.0
    return f"{rounded:,.0f}" if rounded % 1 == 0 and abs(rounded) < 1e9 else f"{rounded:.6g}"


def _module(room: Room) -> Any:
    return TEMPLATES.get_template(f"{room.name}.html").module


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hebbkit.lab"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters |= {"path": _path, "dots": _dots, "number": _number}
