"""How a map compares rows with units: the metric, feature weights, missing values, sparse rows.

Training, prediction and every measure go through one `Space`, so they cannot disagree.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from hebbkit.core.arrays import Array, float_type, frozen
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.nearest import Metric
from hebbkit.core.nearest import (
    Winners,
    check_width,
    distance_table,
    nearest,
    rank_units,
    unit_sums,
)
from hebbkit.core.pieces import Value
from hebbkit.core.threads import parallel_map, spans
from hebbkit.maps.directions import AngularComparison, directions
from hebbkit.maps.estimates import Comparison, refined_table, refined_winners
from hebbkit.maps.sparse_rows import SparseComparison, sparse_directions

METRICS = ("euclidean", "cosine", "correlation", "manhattan")

_TABLE_VALUES = 2**18  # distances in flight per task


class Space(Value, kind="space"):
    """A metric with a weight per feature.

    Cosine and correlation distances are 1 less the similarity. They are found as half the squared
    distance between rows scaled to length 1, after removing each row's mean for correlation.
    """

    metric: str
    weights: Array

    @property
    def angular(self) -> bool:
        """Whether only a row's direction counts."""
        return self.metric in ("cosine", "correlation")

    @property
    def factors(self) -> Array:
        """What `embed` multiplies `standard` rows by."""
        return self.weights if self.metric == "manhattan" else np.sqrt(self.weights)

    def balanced(self, blocks: Sequence[tuple[list[int], float]], variances: Array) -> Space:
        """The space in which each block of features has its weight's share of the variance."""
        groups = np.zeros(len(self.weights), int)
        for number, (features, _) in enumerate(blocks, 1):
            if groups[features].any():
                raise InputError("A column is in two blocks.")
            groups[features] = number
        shares = [1.0, *(float(weight) for _, weight in blocks)]
        spreads = self.weights * variances ** (0.5 if self.metric == "manhattan" else 1)
        totals = np.bincount(groups, spreads, len(shares))
        weights = self.weights * (shares / np.where(totals > 0, totals, np.inf))[groups]
        if not weights.any():
            return self
        total = weights @ np.divide(spreads, self.weights + 1e-300)
        return Space(self.metric, weights * spreads.sum() / total)

    def standard(self, rows: Any, blank: float = np.nan, dtype: DTypeLike | None = None) -> Array:
        """Dense rows as prototypes are averaged from them: under angular metrics, of length 1.

        Such rows are rounded to `dtype`, which is by default their own float type. One with no
        direction becomes `blank`, which is NaN or 0.
        """
        rows = np.asarray(rows.toarray() if sparse.issparse(rows) else rows)
        if not self.angular:
            return np.asarray(rows)
        centred = self.metric == "correlation"
        return directions(rows, self.weights, centred, blank, dtype or float_type(rows))

    def embed(self, rows: Any, blank: float = np.nan) -> Array:
        """Dense rows between which plain distances are this space's."""
        rows = self.standard(rows, blank)
        if not len(self._kernel_metric.weights):
            return np.asarray(rows)
        return np.asarray(np.multiply(rows, self.factors, dtype=float_type(rows)))

    def winners(self, X: Any, codebook: Array, threads: int, runners_up: bool = False) -> Winners:
        """Each row's nearest unit; -1 for a row with no values, or with no direction."""
        check_width(X, codebook)
        if self.stays_sparse(X):
            return self._refined_winners(X, codebook, threads, runners_up)
        units = self.standard(codebook, 0, np.float64)
        if self.has_blank(units):
            return self._refined_winners(X, codebook, threads, runners_up)._replace(has_nan=True)
        found = nearest(X, units, threads, runners_up, **self._search_options)
        if not self.angular:
            return found
        np.square(found.distances, out=found.distances)
        np.multiply(found.distances, 0.5, out=found.distances)
        if found.has_nan:  # Units must be cut down to each such row's known features.
            skipped = np.flatnonzero(found.units < 0)
            rest = self._refined_winners(X[skipped], codebook, threads, runners_up)
            found.runners_up[skipped] = rest.runners_up
            found.units[skipped] = rest.units
            found.distances[skipped] = rest.distances
        return found

    def ranked(
        self, X: Any, codebook: Array, among: Array, count: int, threads: int
    ) -> tuple[Array, Array]:
        """Each row's `count` nearest of the units that the mask `among` marks, and the distances.

        They are in order, with the lower unit first in a tie. Every row must have a winner.
        """
        units = np.empty((X.shape[0], count), np.intp)
        distances = np.empty(units.shape)
        left = np.arange(len(units))
        points = self.standard(codebook, 0, np.float64)
        if not (self.stays_sparse(X) or self.has_blank(points)):
            rank_units(X, points, units, distances, threads, among=among, **self._search_options)
            distances = distances**2 / 2 if self.angular else distances
            left = left[units[:, 0] < 0]
        chosen = np.flatnonzero(among)
        for block in spans(len(left), 1 + 4 * _TABLE_VALUES // len(chosen)):
            rows = left[block]
            table = self.table(X[rows], codebook[chosen], threads)
            for rank in range(count):
                least = np.arange(len(table)), table.argmin(axis=1)
                units[rows, rank] = chosen[least[1]]
                distances[rows, rank] = table[least]
                table[least] = np.inf
        return units, distances

    def table(self, X: Any, codebook: Array, threads: int) -> Array:
        """(rows, units): every distance."""
        check_width(X, codebook)
        require_finite(X, allow_missing=True)
        if not (self.angular or sparse.issparse(X)):
            return distance_table(X, codebook, threads, self._kernel_metric)
        out = np.empty((X.shape[0], len(codebook)), float_type(X, codebook))
        if self.angular or self.stays_sparse(X):
            refined_table(X, self._comparison(X, codebook), self._blocks(X, codebook), threads, out)
            return out

        def fill(rows: slice) -> None:
            out[rows] = distance_table(X[rows].toarray(), codebook, 1, self._kernel_metric)

        parallel_map(fill, self._blocks(X, codebook), threads)
        return out

    def has_blank(self, units: Array) -> bool:
        """Whether a `standard` unit has no direction, which puts it 1 away from every row."""
        return self.angular and not np.einsum("ij,ij->i", units, units).all()

    def sums(
        self,
        X: Any,
        found: Winners,
        n_units: int,
        origin: Array,
        weights: Array | None,
        threads: int,
    ) -> Array:
        """Each unit's weighted sum of `standard` rows less `origin`, then their count or counts."""
        if not self.stays_sparse(X):
            options: dict[str, Any] = {
                "weights": weights,
                "has_nan": found.has_nan,
                "prepare": self.standard,
            }
            return unit_sums(X, found.units, n_units, origin, threads, **options)
        kept = np.flatnonzero(found.units >= 0)
        counts = np.ones(len(kept)) if weights is None else weights[kept]
        X = sparse_directions(X, self.weights) if self.angular else X
        members = sparse.csr_array((counts, (found.units[kept], kept)), (n_units, X.shape[0]))
        sums = np.empty((n_units, X.shape[1] + 1))
        sums[:, -1] = np.bincount(found.units[kept], counts, n_units)
        np.subtract((members @ X).toarray(), sums[:, -1:] * origin, out=sums[:, :-1])
        return sums

    @cached_property
    def _kernel_metric(self) -> Metric:
        weights = self.weights[:0] if (self.weights == 1).all() else self.weights
        return Metric(frozen(weights, np.float64), self.metric == "manhattan", self.angular)

    @property
    def _search_options(self) -> dict[str, Any]:
        return {
            "metric": self._kernel_metric,
            "missing": "skip rows" if self.angular else "skip values",
            "prepare": partial(self.standard, dtype=np.float64),
        }

    def stays_sparse(self, X: Any) -> bool:
        """Other metrics, and missing values, go through a few dense rows at a time."""
        return sparse.issparse(X) and self.metric in METRICS[:2] and bool(np.isfinite(X.data).all())

    def _blocks(self, X: Any, codebook: Array) -> list[slice]:
        width = 0 if self.stays_sparse(X) else X.shape[1]
        return spans(X.shape[0], max(1, _TABLE_VALUES // max(len(codebook), width)))

    def _refined_winners(self, X: Any, codebook: Array, threads: int, runners_up: bool) -> Winners:
        comparison = self._comparison(X, codebook)
        return refined_winners(X, comparison, self._blocks(X, codebook), threads, runners_up)

    def _comparison(self, X: Any, codebook: Array) -> Comparison:
        if self.stays_sparse(X):
            return SparseComparison(codebook, self.weights, self.angular)
        require_finite(X, allow_missing=True)
        return AngularComparison(codebook, self.weights, self.metric == "correlation")
