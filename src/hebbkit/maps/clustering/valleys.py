"""How few rows lie between two clusters, compared with a cloud that was merely cut in two.

Along the line between the two means, links have some mean length. If the rows of both were one
Gaussian cloud, the weight that crosses a cut would be that length times the density at the cut.
The weight that does cross, over this, is near 1 in a cloud and near 0 in a gap, whatever the
number of rows and features.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import kernel
from hebbkit.maps.clustering.tree import link_arrays

_LEAST_LEAK = 0.1  # In any cloud, a node sends this share of its links across a border.


class Valleys(NamedTuple):
    """For each cluster, its border with the one that it is most strongly linked to."""

    crossing: Array
    """The weight of the links that cross it."""
    expected: Array
    """What that would be in a Gaussian cloud."""
    shares: Array
    """The cluster's share of all the volume."""

    @classmethod
    def of(cls, links: sparse.csr_array, points: Array, labels: Array) -> Valleys:
        """Measure two or more clusters of the nodes of a connected graph, which lie at `points`."""
        order = np.argsort(labels, kind="stable")
        bounds = np.searchsorted(labels[order], np.arange(labels.max() + 2))
        nodes = points, labels.astype(np.uint32), order, bounds
        count = len(bounds) - 1
        by_cluster = np.zeros((count, points.shape[1])), np.zeros(count, np.intp), np.zeros(count)
        room = *np.zeros((2, len(labels))), *by_cluster
        out = np.zeros((4, count))
        _measure(*link_arrays(links), *nodes, room, out)
        crossing, length, own, both = out
        density = np.exp(-(ndtri(own / both) ** 2) / 2) / math.sqrt(2 * math.pi)
        # A cluster of one node has no links of its own to judge by.
        expected = np.maximum(length * density, _LEAST_LEAK * own / np.diff(bounds))
        return cls(crossing, expected, own / own.sum())

    def heights(self, doubt: float) -> Array:
        """Each border's crossing over the expected one, with `doubt` rows added to both."""
        return np.asarray((self.crossing + doubt) / (self.expected + doubt))


@kernel
def _measure(
    starts: Array,
    ends: Array,
    weights: Array,
    points: Array,
    labels: Array,
    order: Array,
    bounds: Array,
    room: tuple[Array, ...],
    out: Array,
) -> None:
    """Write each cluster's crossing, length of links in deviations, volume and pair's volume."""
    count, width = len(bounds) - 1, points.shape[1]
    node_volume, along, means, partner, towards = room
    volume = out[2]
    for own in range(count):
        for node in order[bounds[own] : bounds[own + 1]]:
            total = 0.0
            for link in range(starts[node], starts[node + 1]):
                total += weights[link]
                if labels[ends[link]] != own:
                    towards[labels[ends[link]]] += weights[link]
            node_volume[node] = total
            volume[own] += node_volume[node]
            for j in range(width):
                means[own, j] += node_volume[node] * points[node, j]
        for j in range(width):
            means[own, j] /= volume[own]
        out[0, own] = -1
        for other in range(count):
            if other != own and towards[other] > out[0, own]:
                partner[own] = other
                out[0, own] = towards[other]
            towards[other] = 0

    for own in range(count):
        other = partner[own]
        both = volume[own] + volume[other]
        total = squares = length = 0.0
        for cluster in (own, other):
            for node in order[bounds[cluster] : bounds[cluster + 1]]:
                place = 0.0
                for j in range(width):
                    place += (points[node, j] - means[own, j]) * (means[other, j] - means[own, j])
                along[node] = place
                total += node_volume[node] * place
                squares += node_volume[node] * place**2
        for cluster in (own, other):
            for node in order[bounds[cluster] : bounds[cluster + 1]]:
                for link in range(starts[node], starts[node + 1]):
                    end = ends[link]
                    is_within = (labels[end] == own) | (labels[end] == other)
                    length += is_within * weights[link] * abs(along[node] - along[end])
        deviation = math.sqrt(max(squares / both - (total / both) ** 2, 1e-300))
        out[1, own] = length / 2 / deviation  # Each link was met from both of its ends.
        out[3, own] = both
