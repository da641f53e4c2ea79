"""Pictures of a self-organising map."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import FuncNorm, Normalize, to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hebbkit.core.arrays import Data
from hebbkit.core.errors import InputError
from hebbkit.maps.grid import Grid
from hebbkit.maps.som import SOM
from hebbkit.plot.canvas import axes_or_new, literal, new_figure
from hebbkit.views import maps as views

MAX_PLANES = 64


def u_matrix(som: SOM, ax: Axes | None = None) -> Axes:
    """Draw each unit's mean distance to its neighbours. Dark ridges are gaps between clusters.

    Parameters
    ----------
    som : SOM or TableMap
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes
    """
    return _draw(views.u_matrix_view(som), ax)


def hits(som: SOM, X: Data = None, ax: Axes | None = None) -> Axes:
    """Draw how many rows each unit wins.

    Parameters
    ----------
    som : SOM or TableMap
    X : array-like of shape (rows, features) or path, optional
        By default, the training rows.
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes
    """
    counts = som.hits(X)
    return _draw(views.hits_view(som.grid_, counts), ax)


def clusters(som: SOM, ax: Axes | None = None) -> Axes:
    """Draw the clusters of units, with their borders, and their names or numbers.

    Parameters
    ----------
    som : SOM or TableMap
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes
    """
    labels = som.unit_clusters_
    colours = np.take(views.CATEGORIES, views.cluster_colours(som.grid_, labels))
    ax = cells(som.grid_, to_rgba_array(colours)[labels, :3], ax)
    ax.add_collection(
        LineCollection(list(views.borders(som.grid_, labels)), colors="black", linewidths=1)
    )
    for name, (x, y) in zip(som.cluster_names_, views.label_places(som.grid_, labels), strict=True):
        ax.text(x, y, name, ha="center", va="center", weight="bold", parse_math=False)
    ax.set_title("Clusters")
    return ax


def plane(som: SOM, feature: int | str, ax: Axes | None = None) -> Axes:
    """Draw a component plane: one feature across the map.

    Parameters
    ----------
    som : SOM or TableMap
    feature : str or int
        Its name or position.
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes
    """
    return _draw(views.plane_view(som, feature), ax)


def planes(som: SOM, features: Sequence[int | str] | None = None, ax: Any = None) -> Figure:
    """Draw the component plane of each of several features.

    Parameters
    ----------
    som : SOM or TableMap
    features : list of str or int, optional
        At most 64. By default, all.
    ax : array of Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Figure
    """
    features = range(len(som.prototype_names_)) if features is None else features
    if not 0 < len(features) <= MAX_PLANES:
        raise InputError(f"Choose 1 to {MAX_PLANES} features to draw; got {len(features)}.")
    if ax is None:
        columns = math.ceil(math.sqrt(len(features)))
        rows = math.ceil(len(features) / columns)
        figure = new_figure(3.2 * columns, 2.4 * rows)
        ax = [figure.add_subplot(rows, columns, i + 1) for i in range(len(features))]
    panels = np.ravel(ax)
    if len(panels) < len(features):
        raise InputError(f"{len(features)} features need as many axes; got {len(panels)}.")
    for feature, panel in zip(features, panels, strict=False):
        plane(som, feature, panel)
    return panels[0].get_figure(root=True)  # type: ignore[no-any-return]


def cells(grid: Grid, values: ArrayLike, ax: Axes | None = None, **style: Any) -> Axes:
    """Colour a grid by one value, or one RGB triple, per unit.

    Parameters
    ----------
    grid : Grid
    values : array-like of shape (units,) or (units, 3)
    ax : Axes, optional
        By default, those of a new figure.
    **style
        As for Matplotlib's `PolyCollection`.

    Returns
    -------
    Axes
    """
    ax = axes_or_new(ax)
    values = np.asarray(values)
    if values.size not in (grid.n_units, 3 * grid.n_units):
        raise InputError(f"Give a value or RGB triple for each of the {grid.n_units} units.")
    if values.size == grid.n_units:
        style["array"] = values.ravel()
    else:
        style["facecolors"] = np.clip(values.reshape(-1, 3), 0, 1)
    style = {"edgecolors": "face", "linewidths": 0.3, **style}
    ax.add_collection(PolyCollection(views.cells(grid), **style))  # type: ignore[arg-type]
    left, right, top, bottom = views.extent(grid)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax


def _draw(view: views.MapView, ax: Axes | None) -> Axes:
    ax = cells(view.grid, view.values, ax, cmap=view.palette, norm=_norm(view))
    ax.set_title(literal(view.title))
    extend = "max" if view.values.max() > view.limits[1] else "neither"
    shading = ax.collections[-1]
    bar = ax.figure.colorbar(shading, ax=ax, label=view.label, shrink=0.75, extend=extend)
    if isinstance(shading.norm, FuncNorm):
        ticks = [
            float(f"{value:.2g}") for value in shading.norm.inverse(np.linspace(0.05, 0.95, 5))
        ]
        bar.set_ticks(ticks, labels=[f"{tick:,.12g}" for tick in ticks])
    return ax


def _norm(view: views.MapView) -> Normalize:
    """Colours follow the learned scale, where that is not simply the data's own."""
    values, first = np.unique(view.values, return_index=True)
    if view.learned is not None and len(values) > 2:
        learned = view.learned[first].astype(float)
        straight = np.interp(values, values[[0, -1]], learned[[0, -1]])
        if np.abs(learned - straight).max() > 0.02 * np.ptp(learned):
            forward = partial(np.interp, xp=values, fp=learned)
            return FuncNorm((forward, partial(np.interp, xp=learned, fp=values)), *view.limits)
    return Normalize(*view.limits)
