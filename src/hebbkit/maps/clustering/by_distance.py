"""Clusters of prototypes by Ward's method or by average linkage, which know only distances."""

from functools import cached_property

import numpy as np
from scipy.special import softmax
lazy from scipy.cluster import hierarchy
lazy from scipy.spatial.distance import pdist, squareform

from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.nearest import nearest

MOST_CHOSEN = 12
MOST_CLUSTERS = 1500

_AS_GOOD = 0.01  # Silhouettes this close are a tie, which fewer clusters win.
_POINTS = 600  # shared among the units by their hits, besides one for each unit that has any
_AXES = 48


class ByDistance:
    """Every cut of one tree over some prototypes, which count by their hits."""

    def __init__(self, points: Array, hits: Array, linkage: str) -> None:
        points = points - points.mean(axis=0, dtype=float)
        points *= unit_scale(np.abs(points).max())
        if points.shape[1] > _AXES:
            points = points @ principal_axes(points, _AXES, passes=2)[0].T
        copies = np.ceil(hits * (_POINTS / hits.sum())).astype(int)
        members = np.repeat(np.arange(len(points)), copies)
        self._members = members[:: -(-len(members) // (2 * MOST_CLUSTERS))]
        self._weights = hits[self._members] / np.bincount(self._members)[self._members]
        self._nearest = nearest(points, points[self._members]).units
        self._distances = pdist(points[self._members])
        self._tree = hierarchy.linkage(self._distances, linkage)

    def cut(self, count: int) -> Array:
        """Give each unit's cluster, when there are so many, or as many as there are prototypes."""
        return np.asarray(self._member_labels(count)[self._nearest])

    @property
    def chosen(self) -> int:
        """The number of clusters, up to `MOST_CHOSEN`, with the best silhouette."""
        return 2 + int(np.argmax(self._silhouettes >= self._silhouettes.max() - _AS_GOOD))

    def support(self) -> dict[int, float]:
        """Share out the belief among the numbers of clusters, by their silhouettes."""
        return dict(enumerate(softmax(self._silhouettes / (2 * _AS_GOOD)).tolist(), 2))

    def _member_labels(self, count: int) -> Array:
        return np.asarray(hierarchy.fcluster(self._tree, count, "maxclust") - 1, np.intp)

    @cached_property
    def _silhouettes(self) -> Array:
        if not self._distances.any():
            return np.zeros(1)
        table = squareform(self._distances)
        cuts = map(self._member_labels, range(2, MOST_CHOSEN + 1))
        return np.array([self._silhouette(table, labels) for labels in cuts])

    def _silhouette(self, table: Array, labels: Array) -> float:
        weights, members = self._weights, self._members
        shares = (labels[:, None] == np.arange(labels.max() + 1)) * weights[:, None]
        means = table @ (shares / shares.sum(axis=0))
        own = np.arange(len(labels)), labels
        others = 1 - np.bincount(members, weights)[members] / shares.sum(axis=0)[labels]
        inside = means[own] / np.maximum(others, 1e-9)  # A unit's distance to itself says nothing.
        means[own] = table.max() * 2
        outside = means.min(axis=1)
        # A cluster of one unit has no spread to judge by, so it counts for nothing.
        widths = (outside - inside) / np.maximum(outside, inside) * (inside > 0)
        return float(np.average(widths, weights=weights))
