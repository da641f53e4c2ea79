"""Clusters as the parts of the graph that few rows tie together, and how many of them there are."""

import math
from functools import cached_property

import numpy as np
from scipy.special import softmax

from hebbkit.core.arrays import Array
from hebbkit.core.threads import parallel_map
from hebbkit.maps.clustering.borders import redrawn
from hebbkit.maps.clustering.by_distance import ByDistance
from hebbkit.maps.clustering.cloud import TESTED_COUNTS, belief_in_groups
from hebbkit.maps.clustering.graph import Graph
from hebbkit.maps.clustering.tree import Tree, polished
from hebbkit.maps.clustering.valleys import Valleys

_TIGHT = 1e-4  # Clusters that leak less than this have no border worth moving.
_VALLEY = 0.4  # Borders that are lower than this part true groups.
_NO_VALLEY = 0.65  # Those that are higher than this do not.

_LEAKIEST = 0.25  # Numbers of clusters whose mean leak is over this are not tried.
_ALWAYS_TRIED = 12
_RUNG = 1.3  # Larger numbers are first tried so many times apart.
_PROMISING = 4
_HOPELESS = 3.0  # A number whose unpolished jump is this far below the best cannot catch up.
_NARROWINGS = 4

_LEAK_NOISE = 0.0125  # Times the cube of the blur, a leak below this is as good as none.
_DOUBTED_ROWS = 1.0
_SADDLE = 0.5  # A border that is lower than this counts for its cut, and a higher one against.
_WEIGHTS = np.array([1, 1.5, 3, 1])  # These are of the four signs in `ByLinks._scores`.
_SHARPNESS = 2.5  # This turns differences of scores into log odds.


class ByLinks:
    """Every cut of one graph. Each is worked out when it is first asked for."""

    def __init__(self, graph: Graph, threads: int = 1) -> None:
        self._graph = graph
        self._threads = threads
        self._trees = parallel_map(
            lambda small_first: Tree.grown(graph.links, graph.least, small_first),
            [False, True],
            threads,
        )
        self._cuts: dict[int, tuple[Array, float]] = {}
        self._valleys: dict[int, Valleys] = {}

    def cut(self, count: int) -> Array:
        """Give each node's cluster, when there are so many."""
        labels, leak = self._least_leaky(count)
        if leak < _TIGHT:
            return labels
        valleys = self._borders(count)
        height = valleys.crossing.sum() / valleys.expected.sum()
        are_segments = height > _NO_VALLEY or (height > _VALLEY and self._structure < 0.5)
        return redrawn(self._graph, labels, leak, (lambda: self._ward) if are_segments else None)

    @property
    def chosen(self) -> int:
        """The number of clusters: 1 for a cloud, and otherwise that with the best score."""
        if self._structure < 0.5:
            return 1
        counts, scores = self._scored
        return int(counts[scores.argmax()])

    def support(self) -> dict[int, float]:
        """Share out the belief among the numbers of clusters that were tried."""
        if not self._structure:
            return {1: 1.0}
        counts, scores = self._scored
        shares = self._structure * softmax(_SHARPNESS * scores)
        return {1: 1 - self._structure, **dict(zip(counts.tolist(), shares.tolist(), strict=True))}

    @cached_property
    def _ward(self) -> ByDistance:
        return ByDistance(self._graph.points, self._graph.counts, "ward")

    @cached_property
    def _structure(self) -> float:
        """The belief, from 0 to 1, that the rows are more than one cloud."""
        if self._are_all_apart:
            return 1.0
        counts = [count for count in TESTED_COUNTS if count <= self._most]
        cuts = [labels for labels, _ in parallel_map(self._least_leaky, counts, self._threads)]
        return belief_in_groups(self._graph, cuts, self._threads) if cuts else 0.0

    @property
    def _are_all_apart(self) -> bool:
        """Whether each node is a group: on a tiny map, or if a few rows are repeated exactly."""
        graph = self._graph
        size = len(graph.units)
        are_copies = graph.blur < 1e-9 and size <= _ALWAYS_TRIED
        are_large = size > 1 and graph.counts.min() >= graph.least
        return are_large and (are_copies or self._rough_leaks[size] < 0.01 * size)

    @cached_property
    def _most(self) -> int:
        """The most clusters worth trying: each must hold its links, and over a handful of rows."""
        graph = self._graph
        is_tight = self._rough_leaks <= _LEAKIEST * np.arange(len(self._rough_leaks))
        tight = max(np.flatnonzero(is_tight)[-1] + 2, _ALWAYS_TRIED)
        return int(min(len(graph.units), tight, max(graph.counts.sum() / graph.least / 1.5, 3)))

    @cached_property
    def _rough_leaks(self) -> Array:
        """At index k, the sum of the leaks of k clusters before any polishing."""
        return np.asarray(np.minimum(*(tree.leaks for tree in self._trees)))

    @cached_property
    def _scored(self) -> tuple[Array, Array]:
        """Numbers of clusters and their scores. It searches coarsely, and then near the best."""
        if self._are_all_apart or self._most == 2:
            return np.array([len(self._graph.units)]), np.zeros(1)
        every = np.arange(2, self._most + 1)
        rough = self._jumps(every, self._rough_leaks[every])
        favoured = rough + 0.15 * np.log(every[:-1])  # Finer cuts gain more from polishing.
        promising = every[np.argsort(-favoured)[:_PROMISING]]
        ladder = _ALWAYS_TRIED * _RUNG ** np.arange(math.log(self._most, _RUNG))
        wanted = np.r_[2:_ALWAYS_TRIED, ladder, promising, promising + 1]
        last_hope = every[np.flatnonzero(rough >= rough.max() - _HOPELESS)[-1]]
        counts = np.unique(np.minimum(wanted, min(self._most, 2 * last_hope)).astype(int))
        for _ in range(_NARROWINGS):
            at = int(self._scores(counts).argmax())
            best, below, above = counts[[at, max(at - 1, 0), at + 1]]
            counts = np.union1d(counts, [(below + best) // 2, best + 1, (best + above) // 2])
        return counts[:-1], self._scores(counts)

    def _scores(self, counts: Array) -> Array:
        """Score each of some ascending numbers of clusters but the last, by four signs.

        1. Any further cut leaks much more than these clusters do.
        2. Every finer cut has a border that is high.
        3. These clusters' own borders are low.
        4. In many dimensions, where borders are faint, there is more than one large cluster.
        """
        borders = parallel_map(self._borders, counts.tolist(), self._threads)
        heights = [valleys.heights(_DOUBTED_ROWS) for valleys in borders]
        shares = [valleys.shares for valleys in borders]
        jumps = self._jumps(counts, np.array([self._least_leaky(count)[1] for count in counts]))
        finer = np.log(_least_from_here([height.max() for height in heights[1:]]))
        apart = [(_SADDLE - h) @ np.sqrt(share) for h, share in zip(heights, shares, strict=True)]
        evenness = -self._graph.blur * np.log([share @ share for share in shares])
        return np.asarray(_WEIGHTS @ [jumps, finer, apart[:-1], evenness[:-1]])

    def _jumps(self, counts: Array, leaks: Array) -> Array:
        """The log of what one more cluster adds to the leaks at the least, over the mean leak."""
        rises = _least_from_here(np.maximum(np.diff(leaks) / np.diff(counts), 0))
        noise = _LEAK_NOISE * self._graph.blur**3 + 1e-5
        return np.asarray(np.log((rises + noise) / (leaks[:-1] / counts[:-1] + noise)))

    def _borders(self, count: int) -> Valleys:
        if count not in self._valleys:
            labels, _ = self._least_leaky(count)
            self._valleys[count] = Valleys.of(self._graph.links, self._graph.points, labels)
        return self._valleys[count]

    def _least_leaky(self, count: int) -> tuple[Array, float]:
        """The better of the trees' polished cuts, and the sum of its leaks."""
        if count not in self._cuts:
            graph = self._graph
            cuts = (polished(graph.links, tree.cut(count), graph.least) for tree in self._trees)
            self._cuts[count] = min(cuts, key=lambda cut: cut[1])
        return self._cuts[count]


def _least_from_here(values: Array | list[float]) -> Array:
    return np.asarray(np.minimum.accumulate(values[::-1])[::-1])
