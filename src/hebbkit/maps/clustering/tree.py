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
from hebbkit.core.kernels.jit import cached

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
        return cls(*_grow(links.indptr, links.indices, links.data, least, small_first))

    def cut(self, count: int) -> Array:
        """Each node's cluster, when there are so many."""
        return np.asarray(_cut(self.merges, count))


def polished(
    links: sparse.csr_array, labels: Array, least: float, sweeps: int = _SWEEPS
) -> tuple[Array, float]:
    """Move single nodes while that lowers the sum of the leaks, and give the labels and that sum.

    No cluster is emptied, or taken below the `least` volume.
    """
    moved = labels.astype(np.uint32)
    leak = _polish(*link_arrays(links), moved, least, sweeps)
    return moved.astype(np.intp), leak


def link_arrays(links: sparse.csr_array) -> tuple[Array, Array, Array]:
    """The starts, ends and weights. Unsigned indices spare kernels a test for negative ones."""
    return links.indptr.astype(np.uint32), links.indices.astype(np.uint32), links.data


@cached
def _grow(
    starts: Array, ends: Array, weights: Array, least: float, small_first: bool
) -> tuple[Array, Array]:
    size = len(starts) - 1
    # A cluster's links are a chain through these arrays, so two clusters' are joined in one step.
    ends = ends.astype(np.intp)
    weights = weights.copy()
    following = np.arange(1, len(ends) + 1)
    first = np.empty(size, np.intp)
    last = np.empty(size, np.intp)
    volume = np.empty(size)
    for node in range(size):
        first[node] = starts[node]
        last[node] = starts[node + 1] - 1
        following[last[node]] = -1
        volume[node] = weights[starts[node] : starts[node + 1]].sum()
    parent = np.arange(size)
    link_to = np.full(size, -1)
    partner = np.zeros(size, np.intp)
    partner_volume = np.zeros(size)
    tie = np.zeros(size)
    leak = np.zeros(size)

    def examine(cluster: int) -> None:
        """Add up the cluster's links to each other one, and find its leak and its strongest tie."""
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
                factor = (
                    1 / own**2 + 1 / volume[end] ** 2 if small_first else 1 / (own * volume[end])
                )
                if weights[link] * factor > strongest:
                    strongest = weights[link] * factor
                    partner[cluster] = end
            link = following[link]
        partner_volume[cluster] = volume[partner[cluster]]
        leak[cluster] = outward / own
        tie[cluster] = math.log(strongest + 1e-300) + _FIRST * (own < least)

    for node in range(size):
        examine(node)
    merges = np.empty((size - 1, 2), np.intp)
    leaks = np.zeros(size + 1)
    leaks[size] = leak.sum()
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
            examine(a)
            continue
        merges[size - count, 0] = a
        merges[size - count, 1] = b
        others = leaks[count] - leak[a] - leak[b]
        parent[b] = a
        tie[b] = -np.inf
        volume[a] += volume[b]
        following[last[a]] = first[b]
        examine(a)
        count -= 1
        leaks[count] = max(others + leak[a], 0.0)
    return merges, leaks


@cached
def _cut(merges: Array, count: int) -> Array:
    labels = np.zeros(len(merges) + 1, np.intp)
    for undone in range(1, len(labels)):  # Each merge that is undone brings one node back.
        kept, absorbed = merges[len(merges) - undone]
        labels[absorbed] = undone if undone < count else labels[kept]
    return labels


@cached
def _polish(
    starts: Array, ends: Array, weights: Array, labels: Array, least: float, sweeps: int
) -> float:
    count = labels.max() + 1
    members = np.zeros(count, np.intp)
    volume = np.zeros(count)
    inside = np.zeros(count)
    is_due = np.zeros(len(labels), np.bool_)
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
    towards = np.zeros(count)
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
    return max(count - (inside / volume).sum(), 0.0)
