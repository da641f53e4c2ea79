"""tlearn's displays: architecture, activations, Hinton diagram, error, cluster tree and PCA."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy

from hebbkit.core.arrays import Array
from hebbkit.core.axes import principal_axes
from hebbkit.core.errors import InputError
from hebbkit.plot.canvas import axes_or_new, literal
from hebbkit.supervised.architecture import Architecture
from hebbkit.supervised.network import Network
from hebbkit.views.networks import backward, layout, source_names

_MOST_LINES, _MOST_LABELS, _MOST_SQUARES, _MOST_LEAVES = 20_000, 80, 1_000_000, 5000
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_MOST_LEGIBLE = 200  # labels
_GREY = "#8d949c"


def architecture(network: Any, ax: Axes | None = None) -> Axes:
    """A network's wiring. Red links read the previous sweep, and dashed ones are fixed.

    Parameters
    ----------
    network : Network or Architecture
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    wiring: Architecture = getattr(network, "architecture_", network)
    ax, places, links = axes_or_new(ax), layout(wiring), wiring.links
    step = slice(None, None, 1 + len(links.source) // _MOST_LINES)
    lines = np.stack([places[links.source], places[1 + wiring.n_inputs + links.receiver]], axis=1)
    forward_colours = np.where(links.source == 0, "#d5dae0", "#6b7785")
    colours = np.where(backward(wiring), "#c2524b", forward_colours)[step]
    width = min(1, 12 / np.sqrt(len(lines) + 1))
    fixed = links.fixed[step]
    learned = list(lines[step][~fixed])
    ax.add_collection(LineCollection(learned, colors=colours[~fixed], linewidths=width, zorder=1))
    dashed = list(lines[step][fixed])
    ax.add_collection(LineCollection(dashed, colors="black", lw=2 * width, ls="--", zorder=1))
    fills = np.array(["#eef1f4"] * (1 + wiring.n_inputs) + ["#cfe0f1"] * wiring.n_nodes)
    fills[1 + wiring.n_inputs + np.array(list(wiring.outputs))] = "#f6d9a8"
    visible = slice(int(0 not in links.source), None)
    nodes = EllipseCollection(
        0.72, 0.72, 0, units="xy", offsets=places[visible], offset_transform=ax.transData
    )
    nodes.set(facecolor=fills[visible], edgecolor="#39424e", linewidth=0.7, zorder=2)
    ax.add_collection(nodes)
    if len(places) <= _MOST_LABELS:
        for (x, y), name in zip(places[visible], source_names(wiring)[visible], strict=True):
            ax.text(x, y, name, ha="center", va="center", fontsize="x-small")
    return _frame(ax, places[visible])


def activations(
    network: Network, X: ArrayLike, pattern: int, ax: Axes | None = None, resets: Sequence[int] = ()
) -> Axes:
    """The inputs and nodes after one row of `X`: white is positive, black negative.

    Parameters
    ----------
    network : Network
    X : array-like of shape (rows, inputs)
    pattern : int
        The row to show. Those before it are presented first.
    ax : Axes, optional
    resets : sequence of int
        The rows before which activity is cleared.

    Returns
    -------
    Axes
    """
    rows, wiring = np.asarray(X, float), network.architecture_
    if not 0 <= pattern < len(rows):
        raise InputError(f"There are only {len(rows)} patterns.")
    nodes = network.activations(rows[: pattern + 1], [row for row in resets if row <= pattern])
    ax, places, values = axes_or_new(ax), layout(wiring)[1:], np.append(rows[pattern], nodes[-1])
    ax.add_collection(PolyCollection(places[:, None] + 0.92 * _CORNERS, facecolors=_GREY))
    _squares(ax, places, 0.84 * values / max(1, np.abs(values).max()))
    if len(places) <= 30:
        for (x, y), value in zip(places, values, strict=True):
            ax.text(x, y - 0.55, f"{value:.2f}", ha="center", va="top", fontsize="xx-small")
    return _frame(ax, places)


def hinton(model: Any, ax: Axes | None = None) -> Axes:
    """Weights as squares: white is positive, black negative, and the side follows the size.

    Parameters
    ----------
    model : estimator or array-like of shape (units, inputs)
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, matrix = axes_or_new(ax), np.asarray(getattr(model, "weights_", model), float)
    if np.count_nonzero(matrix) > _MOST_SQUARES:
        raise InputError("That is too many weights for a Hinton diagram. Use plot.weights.")
    largest = np.abs(matrix).max()
    _squares(ax, np.argwhere(matrix)[:, ::-1], 0.92 * matrix[matrix != 0] / (largest or 1))
    height, width = matrix.shape
    ax.set(facecolor=_GREY, aspect="equal", xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    ax.set(xlabel="from", ylabel="to", title=f"Weights (largest {largest:.3g})")
    if hasattr(model, "architecture_"):
        names, every = source_names(model.architecture_), 1 + width // 32
        ax.set_xticks(range(len(names))[::every], names[::every], fontsize="small")
        ax.set_yticks(range(height)[::every], names[-height::every], fontsize="small")
    return ax


def errors(values: ArrayLike, every: int | None = None, ax: Axes | None = None) -> Axes:
    """An error curve.

    Parameters
    ----------
    values : array-like of shape (points,)
    every : int, optional
        The sweeps between one value and the next.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, curve = axes_or_new(ax), np.abs(np.ravel(values))
    times = np.arange(1, len(curve) + 1) * (every or 1)
    ax.plot(times, curve, marker="o" if len(curve) < 30 else "")
    ax.set(xlabel="sweeps" if every else "logging intervals", ylabel="error", ylim=(0, None))
    return ax


def cluster_tree(
    vectors: ArrayLike, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """The average-linkage tree of Euclidean distances.

    Parameters
    ----------
    vectors : array-like of shape (rows, features)
    names : sequence of str, optional
        A label for each row. Rows with the same name are averaged.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, (rows, labels) = axes_or_new(ax), _by_name(vectors, names)
    if not 2 <= len(rows) <= _MOST_LEAVES:
        raise InputError(f"A tree needs 2 to {_MOST_LEAVES:,} different items; got {len(rows):,}.")
    tree = hierarchy.linkage(rows, "average")
    options = {"orientation": "left", "no_labels": len(rows) > _MOST_LEGIBLE}
    hierarchy.dendrogram(tree, ax=ax, labels=labels, link_color_func=lambda _: "C0", **options)
    ax.set_xlabel("distance")
    return ax


def projection(
    vectors: ArrayLike,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
    components: tuple[int, int] = (0, 1),
) -> Axes:
    """Rows on two of their principal components, labelled.

    Parameters
    ----------
    vectors : array-like of shape (rows, features)
    names : sequence of str, optional
        A label for each row. Rows with the same name are averaged.
    ax : Axes, optional
    components : (int, int)
        Which two, counting from 0.

    Returns
    -------
    Axes
    """
    ax, (rows, labels) = axes_or_new(ax), _by_name(vectors, names)
    if not 0 <= min(components) <= max(components) < min(rows.shape):
        raise InputError(f"These vectors have only {min(rows.shape)} principal components.")
    centred = rows - rows.mean(axis=0)
    axes, spreads = principal_axes(centred, min(rows.shape), passes=1)
    points = centred @ axes[list(components)].T
    ax.scatter(points[:, 0], points[:, 1], s=14)
    for point, label in zip(points[:_MOST_LEGIBLE], labels, strict=False):
        ax.annotate(label, point, xytext=(4, 3), textcoords="offset points")
    shares = spreads**2 / (np.sum(spreads**2) or 1)
    x, y = (f"component {c + 1} ({shares[c]:.0%} of the variance)" for c in components)
    ax.set(xlabel=x, ylabel=y)
    return ax


def _by_name(vectors: ArrayLike, names: Sequence[str] | None) -> tuple[Array, list[str]]:
    rows = np.atleast_2d(np.asarray(vectors, float))
    if names is None:
        return rows, [str(row + 1) for row in range(len(rows))]
    if len(names) != len(rows):
        raise InputError(f"There are {len(names)} names for {len(rows)} vectors.")
    labels, groups = np.unique(names, return_inverse=True)
    sums = np.zeros((len(labels), rows.shape[1]))
    np.add.at(sums, groups, rows)
    return sums / np.bincount(groups)[:, None], [literal(label) for label in labels]


def _squares(ax: Axes, places: Array, sides: Array) -> None:
    squares = places[:, None] + np.abs(sides)[:, None, None] * _CORNERS[[0, 1, 2, 3, 0]]
    for colour, own in (("white", squares[sides > 0]), ("black", squares[sides < 0])):
        codes = np.tile([Path.MOVETO, *[Path.LINETO] * 3, Path.CLOSEPOLY], len(own))
        path = Path(own.reshape(-1, 2), codes)  # One path is far quicker than one for each square.
        ax.add_artist(PathPatch(path, facecolor=colour, linewidth=0, snap=False))


def _frame(ax: Axes, places: Array) -> Axes:
    (left, bottom), (right, top) = places.min(axis=0) - 0.9, places.max(axis=0) + 0.7
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax
