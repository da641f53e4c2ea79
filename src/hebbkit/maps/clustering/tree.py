"""Trees over a graph of links, their cuts, and moves of single nodes that improve a cut.

A cluster's *volume* is the weight of all its links, which is about its number of rows. Its *leak*
is the share of that weight which leaves it. The sum of the leaks is the normalised cut of Shi and
Malik (2000).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel

_SWEEPS = 4
_SETTLED = 0.85
_FIRST = 1000.0  # This is added to the log of a tie, and exceeds that of any other.


class Tree(NamedTuple):
    """Merges, from the first to the last."""

    merges: Array
    """(nodes - 1, 2): a node that stands for the merged cluster, and one that no longer does."""
    leaks: Array
    """At index k, the sum of the leaks of k clusters."""

    @classmethod
    def grown(cls, links: sparse.csr_array, least: float, small_first: bool) -> Tree:
        """Merge the two clusters of a connected graph that are most tied, until one is left.

        Their tie is the weight between them over the product of their volumes (Bonald and others,
        2018), or if `small_first`, over the square of each. The first suits groups of any sizes,
        and the second long thin ones. Those below the `least` volume merge before all others.
        """
        size = links.shape[0]
        tree = cls(np.empty((size - 1, 2), np.intp), np.zeros(size + 1))
        _grow(_Clusters.of(links), least, small_first, *tree)
        return tree

    def cut(self, count: int) -> Array:
        """Each node's cluster, when there are so many."""
        labels = np.zeros(len(self.merges) + 1, np.intp)
        _cut(self.merges, count, labels)
        return labels


def polished(
    links: sparse.csr_array, labels: Array, least: float, sweeps: int = _SWEEPS
) -> tuple[Array, float]:
    """Move single nodes while that lowers the sum of the leaks, and give the labels and that sum.

    No cluster is emptied, or taken below the `least` volume.
    """
    moved = labels.astype(np.uint32)
    room = *np.zeros((4, labels.max() + 1)), np.zeros(len(labels), bool)
    leak = _polish(*link_arrays(links), moved, least, sweeps, room)
    return moved.astype(np.intp), leak


def link_arrays(links: sparse.csr_array) -> tuple[Array, Array, Array]:
    """The starts, ends and weights. Unsigned indices spare kernels a test for negative ones."""
    return links.indptr.astype(np.uint32), links.indices.astype(np.uint32), links.data


class _Clusters(NamedTuple):
    """A cluster's links are a chain through the first three arrays, so two join in one step."""

    ends: Array
    weights: Array
    following: Array
    first: Array
    last: Array
    parent: Array
    link_to: Array
    partner: Array
    volume: Array
    partner_volume: Array
    tie: Array
    leak: Array

    @classmethod
    def of(cls, links: sparse.csr_array) -> _Clusters:
        """Each node alone, not yet examined."""
        size = links.shape[0]
        starts = links.indptr.astype(np.intp)
        last = starts[1:] - 1
        following = np.arange(1, len(links.data) + 1)
        following[last] = -1
        chains = links.indices.astype(np.intp), links.data.copy(), following, starts[:-1], last
        nodes = np.arange(size), np.full(size, -1), np.zeros(size, np.intp)
        return cls(*chains, *nodes, links @ np.ones(size), *np.zeros((3, size)))


@inline
def _examine(clusters: _Clusters, cluster: int, least: float, small_first: bool) -> None:
    """Add up the cluster's links to each other one, and find its leak and its strongest tie."""
    ends, weights, following, first, last, parent, link_to, partner = clusters[:8]
    volume, partner_volume, tie, leak = clusters[8:]
    kept = link = first[cluster]
    while link >= 0:
        end = ends[link]
        while parent[end] != end:
            parent[end] = parent[parent[end]]
            end = parent[end]
        if link_to[end] >= 0:
            weights[link_to[end]] += weights[link]
            following[kept] = following[link]
        else:
            ends[link] = end
            link_to[end] = kept = link
        link = following[link]
    last[cluster] = kept
    own = volume[cluster]
    outward = strongest = 0.0
    link = first[cluster]
    while link >= 0:
        end = ends[link]
        link_to[end] = -1
        if end != cluster:
            outward += weights[link]
            factor = 1 / own**2 + 1 / volume[end] ** 2 if small_first else 1 / (own * volume[end])
            if weights[link] * factor > strongest:
                strongest = weights[link] * factor
                partner[cluster] = end
        link = following[link]
    partner_volume[cluster] = volume[partner[cluster]]
    leak[cluster] = outward / own
    tie[cluster] = math.log(strongest + 1e-300) + _FIRST * (own < least)


@kernel
def _grow(
    clusters: _Clusters, least: float, small_first: bool, merges: Array, leaks: Array
) -> None:
    following, first, last, parent, _, partner, volume, partner_volume, tie, leak = clusters[2:]
    size = len(parent)
    for node in range(size):
        _examine(clusters, node, least, small_first)
        leaks[size] += leak[node]
    count = size
    while count > 1:
        a = 0
        strongest = -np.inf
        for node in range(size):
            if tie[node] > strongest:
                strongest = tie[node]
                a = node
        b = partner[a]
        if parent[b] != b or volume[b] != partner_volume[a]:  # It has merged since `a` chose it.
            _examine(clusters, a, least, small_first)
            continue
        merges[size - count, 0] = a
        merges[size - count, 1] = b
        others = leaks[count] - leak[a] - leak[b]
        parent[b] = a
        tie[b] = -np.inf
        volume[a] += volume[b]
        following[last[a]] = first[b]
        _examine(clusters, a, least, small_first)
        count -= 1
        leaks[count] = max(others + leak[a], 0.0)


@kernel
def _cut(merges: Array, count: int, labels: Array) -> None:
    for undone in range(1, len(labels)):  # Each merge that is undone brings one node back.
        kept, absorbed = merges[len(merges) - undone]
        labels[absorbed] = undone if undone < count else labels[kept]


@kernel
def _polish(
    starts: Array,
    ends: Array,
    weights: Array,
    labels: Array,
    least: float,
    sweeps: int,
    room: tuple[Array, ...],
) -> float:
    members, volume, inside, towards, is_due = room
    for node, own in enumerate(labels):
        total = kept = 0.0
        for link in range(starts[node], starts[node + 1]):
            total += weights[link]
            kept += weights[link] * (labels[ends[link]] == own)
        members[own] += 1
        volume[own] += total
        inside[own] += kept
        # A node that keeps nearly all its links in its cluster seldom gains by moving.
        is_due[node] = kept < _SETTLED * total
    for _ in range(sweeps):
        for node, own in enumerate(labels):
            if not is_due[node]:
                continue
            is_due[node] = False
            total = loop = 0.0
            for link in range(starts[node], starts[node + 1]):
                total += weights[link]
                if ends[link] == node:
                    loop = weights[link]
                else:
                    towards[labels[ends[link]]] += weights[link]
            left = inside[own] - 2 * towards[own] - loop
            towards[own] = 0
            may_leave = members[own] > 1 and volume[own] - total >= least
            loss = inside[own] / volume[own] - left / (volume[own] - total) if may_leave else np.inf
            best, best_gain, best_inside = own, loss + 1e-12, 0.0
            for link in range(starts[node], starts[node + 1]):
                other = labels[ends[link]]
                if towards[other]:
                    joined = inside[other] + 2 * towards[other] + loop
                    gain = joined / (volume[other] + total) - inside[other] / volume[other]
                    towards[other] = 0
                    if gain > best_gain:
                        best, best_gain, best_inside = other, gain, joined
            if best != own:
                labels[node] = best
                members[own] -= 1
                members[best] += 1
                volume[own] -= total
                volume[best] += total
                inside[own] = left
                inside[best] = best_inside
                for link in range(starts[node], starts[node + 1]):
                    is_due[ends[link]] |= labels[ends[link]] != best
    held = 0.0
    for cluster in range(len(volume)):
        held += inside[cluster] / volume[cluster]
    return max(len(volume) - held, 0.0)
