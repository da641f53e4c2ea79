"""Pictures of weight matrices."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import sparse

from hebbkit.core.errors import InputError
from hebbkit.plot.canvas import axes_or_new, literal

_MOST_NUMBERED = 200
_MOST_DRAWN = 100_000_000


def weights(
    model: Any,
    ax: Axes | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
) -> Axes:
    """Weights as colours: red is positive and blue negative. A small matrix shows its numbers.

    Parameters
    ----------
    model : estimator or matrix of shape (outputs, inputs)
    ax : Axes, optional
    inputs, outputs : sequence of str, optional
        The names of the columns and of the rows.

    Returns
    -------
    Axes
    """
    matrix = getattr(model, "weights_", model)
    if isinstance(matrix, dict):
        raise InputError(
            f"Choose a pathway to draw, such as model.weights_[{next(iter(matrix))!r}]."
        )
    if len(shape := np.shape(matrix)) != 2:
        raise InputError("weights takes a fitted model with one weight matrix, or a matrix.")
    if shape[0] * shape[1] > _MOST_DRAWN:
        raise InputError(f"A matrix of {shape[0]:,} x {shape[1]:,} is too large to draw.")
    matrix = np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
    ax, largest = axes_or_new(ax), float(np.abs(matrix).max()) or 1.0
    aspect = "equal" if max(shape) <= 4 * min(shape) else "auto"
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-largest, vmax=largest, aspect=aspect)  # type: ignore[arg-type]
    if matrix.size <= _MOST_NUMBERED and shape[1] <= 20:
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if abs(value) > 0.6 * largest else "black"
            text = f"{value + 0.0:g}"
            if value % 1:
                text = f"{round(value, 2 - math.ceil(math.log10(largest))) + 0.0:.3g}"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
    else:
        ax.figure.colorbar(image, ax=ax, label="weight", shrink=0.75)
    for axis, names in ((ax.xaxis, inputs), (ax.yaxis, outputs)):
        if names is None or len(names) > 40:
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        else:
            axis.set_ticks(range(len(names)), [literal(_short(name)) for name in names])
    if inputs is not None and sum(map(len, inputs)) > 50:
        ax.tick_params(axis="x", labelrotation=90)
    ax.set(title="Weights", xlabel="input", ylabel="output")
    return ax


def _short(name: str) -> str:
    return name if len(name) <= 16 else name[:15] + "\N{HORIZONTAL ELLIPSIS}"
