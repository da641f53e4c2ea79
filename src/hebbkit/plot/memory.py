"""Pictures of patterns, settling and recall."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from hebbkit.core.errors import InputError
from hebbkit.memory.attractor import Settling
from hebbkit.plot.canvas import axes_or_new, literal

_INK = ListedColormap(colormaps["Blues"](np.linspace(0.08, 1, 256)))  # Lighter would hide the gaps.
_CONDITIONS = {
    "load": "patterns stored",
    "noise": "noise in the cue",
    "blank": "share of the cue blanked",
    "synapses": "share of synapses cut",
    "inputs": "share of input lines cut",
    "units": "share of units removed",
}


def patterns(
    rows: ArrayLike,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
    columns: int | None = None,
    row_names: Sequence[str] = (),
    **style: Any,
) -> Axes:
    """Patterns or weight vectors as small images. Dark is high.

    Parameters
    ----------
    rows : array-like of shape (patterns, units)
    shape : (int, int), optional
        What each is folded to. By default, the squarest that fits.
    ax : Axes, optional
    columns : int, optional
        The number of images across.
    row_names : sequence of str
        A label for each line of images.
    **style
        Options for ``imshow``.

    Returns
    -------
    Axes
    """
    ax, values = axes_or_new(ax), np.atleast_2d(np.asarray(rows, float))
    count, size = values.shape
    height, width = shape or (math.isqrt(size), math.ceil(size / math.isqrt(size)))
    if height * width < size:
        raise InputError(f"Patterns of {size} units do not fit a shape of {height} x {width}.")
    columns = columns or min(count, max(10, math.ceil(math.sqrt(count))))
    lines, gap = math.ceil(count / columns), max(1, width // 12)
    blanks = [(0, lines * columns - count), (0, height * width - size)]
    tiles = np.pad(values, blanks, constant_values=np.nan).reshape(lines, columns, height, width)
    tiles = np.pad(tiles, [(0, 0), (0, 0), (0, gap), (0, gap)], constant_values=np.nan)
    sheet = tiles.transpose(0, 2, 1, 3).reshape(lines * (height + gap), -1)[:-gap, :-gap]
    ax.imshow(sheet, **{"cmap": _INK, "interpolation": "nearest", **style})
    ax.set_xticks([])
    middles = np.arange(len(row_names)) * (height + gap) + (height - 1) / 2
    ax.set_yticks(middles, [literal(name) for name in row_names])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def curve(table: pl.DataFrame, ax: Axes | None = None, measure: str = "recall") -> Axes:
    """A `recall_curve`: a line per model, in a band of one standard deviation over seeds.

    Parameters
    ----------
    table : DataFrame
        What `recall_curve` returned.
    ax : Axes, optional
    measure : str
        The column to draw.

    Returns
    -------
    Axes
    """
    ax, condition = axes_or_new(ax), table.columns[1]
    for (name,), rows in table.group_by("model", maintain_order=True):
        x, y = rows[condition].to_numpy(), rows[measure].to_numpy()
        (line,) = ax.plot(x, y, marker="o", markersize=3, label=literal(name))
        if measure == "recall":
            sd = rows["sd"].to_numpy()
            top = np.minimum(y + sd, 1)
            ax.fill_between(x, y - sd, top, color=line.get_color(), alpha=0.2, lw=0)
    label = "correlation with the target" if measure == "recall" else "share recalled exactly"
    ax.set(xlabel=_CONDITIONS[condition], ylabel=label, ylim=(min(0, ax.get_ylim()[0]), 1.03))
    if table["model"].n_unique() > 1:
        ax.legend(frameon=False)
    return ax


def energy(settling: Settling, ax: Axes | None = None) -> Axes:
    """Each cue's energy, sweep by sweep.

    Parameters
    ----------
    settling : Settling
        What ``settle(cues, record=True)`` returned.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if settling.energy is None:
        raise InputError("This settling was not recorded. Call settle(cues, record=True).")
    ax = axes_or_new(ax)
    ax.plot(settling.energy, marker="o", markersize=3)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="sweep", ylabel="energy")
    return ax
