"""Better borders for a cut of the links, where the links themselves cannot place them.

Links find which groups there are, of any shape. But where two groups overlap, many borders cut
about as few links, and within one cloud nearly any border does.
"""

from collections.abc import Callable

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.nearest import nearest, unit_sums
from hebbkit.maps.clustering.by_distance import ByDistance
from hebbkit.maps.clustering.graph import Graph
from hebbkit.maps.clustering.mixture import fitted_mixture
from hebbkit.maps.clustering.tree import polished

_MOST_CLUSTERS = 128
_LEAK_ALLOWED = 2.0  # Borders that multiply the leak by more than this have the wrong shape.
_AT_HOME = 0.4  # A node moves only if this share of its links then stays within its cluster.
_ROUNDS = 20


def redrawn(
    graph: Graph, labels: Array, leak: float, ward: Callable[[], ByDistance] | None
) -> Array:
    """Redraw the borders of a cut that has this sum of leaks, or else return it as it is.

    Clusters with valleys between them are taken for Gaussians. With none they are only segments,
    and compact ones are the most useful. Then `ward` gives the tree that they start from.
    """
    count = labels.max() + 1
    if count > _MOST_CLUSTERS:
        return labels
    moved = _compact(graph, ward().cut(count)) if ward else _gaussian(graph, labels)
    if np.bincount(moved, graph.counts, count).min() <= graph.least / 2:
        return labels
    _, moved_leak = polished(graph.links, moved, graph.least, sweeps=0)
    return moved if moved_leak < _LEAK_ALLOWED * leak else labels


def _gaussian(graph: Graph, labels: Array) -> Array:
    """Fit a Gaussian to each cluster. A wide one may not collect stray nodes from all around."""
    moved = fitted_mixture(graph.points, graph.variances, graph.counts, labels).labels
    links = graph.links.tocoo()
    weights = links.data * (links.row != links.col)
    needed = _AT_HOME * np.bincount(links.row, weights)
    for _ in range(_ROUNDS):
        at_home = np.bincount(links.row, weights * (moved[links.row] == moved[links.col]))
        if not (is_stray := (at_home < needed) & (moved != labels)).any():
            break
        moved = np.where(is_stray, labels, moved)
    return moved


def _compact(graph: Graph, labels: Array) -> Array:
    """Run k-means from Ward's clusters."""
    points = graph.points
    origin = np.zeros(points.shape[1])
    for _ in range(_ROUNDS):
        sums = unit_sums(points, labels, labels.max() + 1, origin, weights=graph.counts)
        before, labels = labels, nearest(points, sums[:, :-1] / (sums[:, -1:] + 1e-300)).units
        if np.array_equal(before, labels):
            break
    return labels
