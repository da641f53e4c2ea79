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
from hebbkit.core.kernels.jit import cached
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
        crossing, length, own, both = _measure(*link_arrays(links), *nodes).T
        density = np.exp(-(ndtri(own / both) ** 2) / 2) / math.sqrt(2 * math.pi)
        # A cluster of one node has no links of its own to judge by.
        expected = np.maximum(length * density, _LEAST_LEAK * own / np.diff(bounds))
        return cls(crossing, expected, own / own.sum())

    def heights(self, doubt: float) -> Array:
        """Each border's crossing over the expected one, with `doubt` rows added to both."""
        return np.asarray((self.crossing + doubt) / (self.expected + doubt))


@cached
def _measure(
    starts: Array,
    ends: Array,
    weights: Array,
    points: Array,
    labels: Array,
    order: Array,
    bounds: Array,
) -> Array:
    """By cluster: the crossing, the links' length in deviations, its volume and the pair's."""
    count, width = len(bounds) - 1, points.shape[1]
    node_volume = np.zeros(len(labels))
    volume = np.zeros(count)
    means = np.zeros((count, width))
    partner = np.zeros(count, np.intp)
    towards = np.zeros(count)
    out = np.zeros((count, 4))
    for own in range(count):
        towards[:] = 0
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
        towards[own] = -1
        partner[own] = towards.argmax()
        out[own, 0] = towards[partner[own]]

    along = np.zeros(len(labels))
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
        out[own, 1] = length / 2 / deviation  # Each link was met from both of its ends.
        out[own, 2] = volume[own]
        out[own, 3] = both
    return out
