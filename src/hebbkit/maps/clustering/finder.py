"""The clusters of one trained map by any method, and how far each can be trusted."""

from functools import cached_property

import numpy as np
from scipy import sparse
lazy import polars as pl

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.threads import parallel_map, serial_blas
from hebbkit.maps.clustering.by_distance import MOST_CLUSTERS, ByDistance
from hebbkit.maps.clustering.by_links import ByLinks
from hebbkit.maps.clustering.graph import Graph
from hebbkit.maps.clustering.valleys import Valleys
from hebbkit.maps.clusters import Clusters, overlaps
from hebbkit.maps.responses import responses_to_prototypes
from hebbkit.maps.trained import TrainedMap

METHODS = ("links", "ward", "average")

_RESAMPLES = 8
_MOST_OFFERED = 5
_LEAST_SUPPORT = 0.005


class ClusterFinder:
    """Finds a map's clusters when they are first asked for, and remembers them."""

    def __init__(self, trained: TrainedMap, method: str, threads: int) -> None:
        self.trained = trained
        self.method = method
        self._threads = threads
        self._found: dict[int | None, Clusters] = {}
        self._resampled: dict[int, list[Array]] = {}

    def clusters(self, count: int | None) -> Clusters:
        """Give so many clusters, or else as many as there seem to be."""
        if count is not None:
            checks.whole("n_clusters", count, 1, min(len(self.trained.codebook), MOST_CLUSTERS))
        if count not in self._found:
            weights = self.trained.unit_weights
            with serial_blas():
                labels = self._cut(self._cuts, count or self._cuts.chosen, count is not None)
            self._found[count] = Clusters.numbered(labels, weights)
        return self._found[count]

    @cached_property
    def links(self) -> sparse.csr_array:
        """(units, units): how strongly the training rows tie each pair of different units."""
        graph = self._graph
        ties = sparse.triu(graph.activity.T @ graph.activity, 1, "coo")
        weights = ties.data * (self.trained.unit_weights.sum() / graph.activity.shape[0])
        shape = (len(self.trained.codebook),) * 2
        upper = sparse.csr_array((weights, (graph.units[ties.row], graph.units[ties.col])), shape)
        return sparse.csr_array(upper + upper.T)

    def table(self, clusters: Clusters) -> pl.DataFrame:
        """Give the table that `SOM.cluster_table` describes."""
        training = self.trained.training
        hits = training.hits if training else np.zeros(len(clusters.units))
        weights = np.bincount(clusters.units, self.trained.unit_weights)
        columns = {
            "cluster": np.arange(clusters.count),
            "name": pl.Series([name or None for name in clusters.names], dtype=pl.String),
            "rows": np.bincount(clusters.units, hits).astype(int),
            "share": weights / weights.sum(),
            "separation": self.separation(clusters),
            "stability": self._stability(clusters),
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def separation(self, clusters: Clusters) -> Array:
        """1 less the height of each cluster's border with the one that it is most linked to."""
        graph = self._graph
        present, labels = np.unique(clusters.units[graph.units], return_inverse=True)
        separation = np.full(clusters.count, np.nan)
        if len(present) > 1:
            heights = Valleys.of(graph.links, graph.points, labels).heights(1e-9)
            separation[present] = np.maximum(1 - heights, 0)
        return separation

    def best_cuts(self) -> pl.DataFrame:
        """Give the table that `SOM.best_cuts` describes."""
        with serial_blas():
            chosen, support = self._cuts.chosen, self._cuts.support()
        ranked = sorted(support, key=lambda count: (count != chosen, -support[count]))
        offered = [n for n in ranked[:_MOST_OFFERED] if n == chosen or support[n] >= _LEAST_SUPPORT]
        return pl.DataFrame({"n_clusters": offered, "support": [support[n] for n in offered]})

    @cached_property
    def _graph(self) -> Graph:
        trained = self.trained
        responses = trained.training and trained.training.responses
        with serial_blas():
            if trained.training and responses:
                return Graph.of(responses, trained.space, trained.training.hits.sum())
            about = trained.codebook, trained.unit_weights, trained.space
            return Graph.of(responses_to_prototypes(*about), trained.space, np.inf)

    @cached_property
    def _cuts(self) -> ByLinks | ByDistance:
        if self.method == "links":
            return ByLinks(self._graph, self._threads)
        return self._by_distance(self.trained.unit_weights)

    @cached_property
    def _nodes(self) -> Array:
        """The node of the graph that each unit goes with: its own, or else the nearest."""
        trained, units = self.trained, self._graph.units
        nodes = np.full(len(trained.codebook), -1)
        nodes[units] = np.arange(len(units))
        if (is_idle := nodes < 0).any():
            about = trained.codebook[is_idle], trained.codebook[units], self._threads
            nodes[is_idle] = np.maximum(trained.space.winners(*about).units, 0)
        return nodes

    def _by_distance(self, weights: Array) -> ByDistance:
        points = self.trained.space.embed(self.trained.codebook, 0)
        return ByDistance(points, weights, "average" if self.method == "average" else "ward")

    def _cut(self, cuts: ByLinks | ByDistance, count: int, is_exact: bool = True) -> Array:
        """Each unit's label. If too few units have rows, then those without any must count too."""
        weights = self.trained.unit_weights
        busy = len(self._graph.units) if self.method == "links" else np.count_nonzero(weights)
        if is_exact and count > busy:
            return self._by_distance(weights + 1e-9).cut(count)
        return cuts.cut(count)[self._nodes] if self.method == "links" else cuts.cut(count)

    def _stability(self, clusters: Clusters) -> Array:
        """Each cluster's mean overlap with its best match among those of a resample."""
        if clusters.count == 1:
            return np.full(1, np.nan)
        graph, weights, count = self._graph, self.trained.unit_weights, clusters.count

        def resampled(seed: int) -> Array:
            rng = np.random.default_rng(seed)
            cuts: ByLinks | ByDistance
            if self.method == "links":
                cuts = ByLinks(graph.resampled(rng))
            else:
                hits = self.trained.training.hits if self.trained.training else weights
                cuts = self._by_distance(weights * rng.gamma(hits + 1) / (hits + 1))
            return self._cut(cuts, count)

        if count not in self._resampled:
            with serial_blas():
                self._resampled[count] = parallel_map(resampled, range(_RESAMPLES), self._threads)
        shared = [overlaps(clusters.units, labels, weights) for labels in self._resampled[count]]
        return np.asarray(np.mean([table.max(axis=1) for table in shared], axis=0))
