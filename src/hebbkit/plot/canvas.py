"""Where a plot is drawn."""

import base64
import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from matplotlib import pyplot


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot will show."""
    return pyplot.figure(figsize=(width, height), layout="constrained")


def panels(
    rows: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, Any]:
    """A figure that no window owns, and its axes."""
    figure = Figure(figsize=size)
    figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.08)
    axes = figure.subplots(rows, columns, **options)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return new_figure(6, 4.5).add_subplot() if ax is None else ax


def bare(ax: Axes) -> Axes:
    """`ax` as the frame of a picture: four sides, and no ticks."""
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(True)
    return ax


def data_url(image: bytes, kind: str = "png") -> str:
    """An image file as an address that holds it."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def figure_url(figure: Figure, dpi: int) -> str:
    """A figure as an address that holds its picture."""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=dpi)
    return data_url(buffer.getvalue())


def literal(text: object) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")
