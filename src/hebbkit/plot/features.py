"""Pictures of feature detectors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from hebbkit.core.arrays import Array
from hebbkit.core.axes import principal_axes
from hebbkit.plot.canvas import axes_or_new
from hebbkit.plot.memory import patterns
from hebbkit.plot.weights import weights

_ARROW = {"arrowstyle": "-|>", "linewidth": 2, "shrinkA": 0, "shrinkB": 0}


def fields(
    model: Any,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
    names: Sequence[str] | None = None,
    columns: int | None = None,
) -> Axes:
    """Each unit's receptive field: as an image if the inputs fold into one, or else as a row.

    Parameters
    ----------
    model : estimator or array-like of shape (units, features)
        A model with `components_`, or the fields themselves.
    shape : (int, int), optional
        The height and width of each image. By default it is square.
    ax : Axes, optional
    names : sequence of str, optional
        The features' names, for fields that are drawn as rows.
    columns : int, optional
        The number of images across.

    Returns
    -------
    Axes
    """
    components = np.asarray(getattr(model, "components_", model), float)
    size = components.shape[1]
    if shape is None and (size < 25 or math.isqrt(size) ** 2 != size):
        ax = weights(components, ax, names, [str(unit + 1) for unit in range(len(components))])
        ax.set(title="Receptive fields", ylabel="unit", xlabel="")
        return ax
    largest = np.abs(components).max(axis=1, keepdims=True)
    scaled = components / np.maximum(largest, np.finfo(float).tiny)
    style = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1} if components.min() < 0 else {"vmin": 0}
    ax = patterns(scaled, shape, ax, columns or math.ceil(math.sqrt(2 * len(scaled))), (), **style)
    ax.set_title("Receptive fields")
    return ax


def variance(model: Any, ax: Axes | None = None) -> Axes:
    """The share of the total variance in each output.

    Parameters
    ----------
    model : HebbianPCA
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, shares = axes_or_new(ax), model.explained_variance_ratio_
    ax.bar(np.arange(1, len(shares) + 1), shares)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(title="Explained variance", xlabel="component")
    return ax


def path(
    X: ArrayLike, history: Sequence[Array], ax: Axes | None = None, directions: bool = True
) -> Axes:
    """Weight vectors moving over the data, seen on its two main axes if it has more features.

    Parameters
    ----------
    X : array-like of shape (rows, features)
    history : sequence of ndarray
        The weights at each step, as a callback collects them.
    ax : Axes, optional
    directions : bool
        Draw the weights as arrows from the mean, rather than as points among the data.

    Returns
    -------
    Axes
    """
    ax, rows, steps = axes_or_new(ax), np.asarray(X), np.asarray(history, float)[:, :8]
    rows = rows[:: 1 + len(rows) // 1500].astype(float)
    mean, width = rows.mean(axis=0), rows.shape[1]
    view = np.eye(width, 2)
    if width > 2:
        axes, _ = principal_axes(rows - mean, 2, passes=3, spare=6)
        view = np.pad(axes.T, [(0, 0), (0, 2 - len(axes))])
        ax.set(xlabel="first principal axis", ylabel="second principal axis")
    cloud, centre = rows @ view, mean @ view
    ax.scatter(cloud[:, 0], cloud[:, 1], s=5, color="#b8c2ce", linewidths=0)
    reach = 2.2 * cloud.std(axis=0).max() / np.linalg.norm(steps[-1], axis=1).max()
    trails = centre + reach * steps @ view if directions else steps @ view
    for unit, trail in enumerate(trails.transpose(1, 0, 2)):
        colour = f"C{unit}"
        ax.plot(*trail.T, color=colour, linewidth=0.8, alpha=0.7)
        ax.plot(*trail[0], "o", color=colour, markerfacecolor="white", markersize=5)
        if directions:
            ax.annotate("", tuple(trail[-1]), tuple(centre), arrowprops={**_ARROW, "color": colour})
        else:
            ax.plot(*trail[-1], "o", color=colour, markeredgecolor="black")
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_title("The weights' path")
    return ax
