"""Clusters of units."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from hebbkit.core import checks
from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.nearest import nearest
from hebbkit.core.threads import serial_blas

MOST_CHOSEN = 12

_AS_GOOD = 0.01  # Silhouettes this close are a tie, which fewer clusters win.
_POINTS = 600  # shared among the units by their hits, besides one for each unit that has any
_MOST_POINTS = 3000


def cluster_units(points: Array, hits: Array, n_clusters: int | None) -> Array:
    """Ward's clusters of prototypes weighted by their hits, numbered from the largest.

    If their number is not given, it is the one up to `MOST_CHOSEN` with the best silhouette.
    """
    points = points - points.mean(axis=0, dtype=float)
    points *= unit_scale(np.abs(points).max())
    if points.shape[1] > 48:
        with serial_blas():
            points = points @ principal_axes(points, 48, passes=2)[0].T
    if n_clusters is not None and checks.whole(
        "n_clusters", n_clusters, 1, min(len(points), _MOST_POINTS // 2)
    ) > np.count_nonzero(hits):
        hits = hits + 1e-9
    members = np.repeat(np.arange(len(points)), np.ceil(hits * (_POINTS / hits.sum())).astype(int))
    members = members[:: -(-len(members) // _MOST_POINTS)]
    distances = pdist(points[members])
    if not distances.any():
        return np.zeros(len(points), np.intp)
    tree = hierarchy.linkage(distances, "ward")
    cuts = [
        hierarchy.fcluster(tree, k, "maxclust") - 1
        for k in ([n_clusters] if n_clusters else range(2, MOST_CHOSEN + 1))
    ]
    table, weights = squareform(distances), hits[members] / np.bincount(members)[members]
    scores = np.array([_silhouette(table, labels, weights, members) for labels in cuts])
    best = cuts[np.argmax(scores >= scores.max() - _AS_GOOD)]
    clusters = best[nearest(points, points[members]).units]
    return np.asarray(np.argsort(np.argsort(-np.bincount(clusters, hits), kind="stable"))[clusters])


def of_units(unit_clusters: Array, units: Array) -> Array:
    """The clusters of some units, with -1 for unit -1."""
    return np.asarray(np.append(unit_clusters, -1)[units])


def _silhouette(table: Array, labels: Array, weights: Array, members: Array) -> float:
    shares = (labels[:, None] == np.arange(labels.max() + 1)) * weights[:, None]
    means, own = table @ (shares / shares.sum(axis=0)), (np.arange(len(labels)), labels)
    others = 1 - np.bincount(members, weights)[members] / shares.sum(axis=0)[labels]
    inside = means[own] / np.maximum(others, 1e-9)  # A unit's distance to itself says nothing.
    means[own] = table.max() * 2
    outside = means.min(axis=1)
    # A cluster of one unit has no spread to judge by, so it counts for nothing.
    return float(
        np.average((outside - inside) / np.maximum(outside, inside) * (inside > 0), weights=weights)
    )
