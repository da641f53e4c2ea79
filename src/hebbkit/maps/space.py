"""How a map compares rows with units: the metric, feature weights, missing values, sparse rows.

Training, prediction and every measure go through one `Space`, so they cannot disagree.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type, frozen, unit_scale
from hebbkit.core.checks import require_finite
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.nearest import prefetch_row
from hebbkit.core.kernels.panels import general_distances, to_panels
from hebbkit.core.kernels.simd import (
    LANES,
    at_most,
    fma,
    if_nan,
    load_first,
    splat,
    store_first,
    total,
    zeros,
)
from hebbkit.core.nearest import Winners, check_width, distance_table, nearest, unit_sums
from hebbkit.core.threads import parallel_map, spans

METRICS = ("euclidean", "cosine", "correlation", "manhattan")

_TABLE_VALUES = 2**18  # distances in flight per task


@dataclass(frozen=True, eq=False)
class Space:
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

    def standard(self, rows: Any, blank: float = np.nan) -> Array:
        """Dense rows as prototypes are averaged from them: under angular metrics, of length 1.

        A row with no direction becomes `blank`, which is NaN or 0.
        """
        if not self.angular:
            return _dense(rows)
        return self._convert(rows, np.ones(len(self.weights)), blank)

    def embed(self, rows: Any, blank: float = np.nan) -> Array:
        """Dense rows between which plain distances are this space's."""
        return _dense(rows) if self._plain else self._convert(rows, self.factors, blank)

    def winners(self, X: Any, codebook: Array, threads: int, runners_up: bool = False) -> Winners:
        """Each row's nearest unit; -1 for a row with no values, or with no direction."""
        if self.metric == "manhattan" or self._stays_sparse(X):
            return self._winners_by_table(X, codebook, threads, runners_up)
        found = nearest(X, self.embed(codebook, 0), threads, runners_up, self._shares, self.embed)
        if not self.angular:
            return found
        np.square(found.distances, out=found.distances)
        np.multiply(found.distances, 0.5, out=found.distances)
        if found.holes and len(rest := _rows_with_holes(X)):  # Units must be rescaled for each.
            for whole, part in zip(
                found[:3],
                self._winners_by_table(X[rest], codebook, threads, runners_up),
                strict=False,
            ):
                whole[rest] = part
        return found

    def table(self, X: Any, codebook: Array, threads: int) -> Array:
        """(rows, units): every distance."""
        usual = self._plain and self.metric == "euclidean" and not sparse.issparse(X)
        if usual and np.isfinite(X.max()) and np.isfinite(X.min()):
            return distance_table(X, codebook, threads)
        measure, out = (
            self._measurer(X, codebook),
            np.empty((X.shape[0], len(codebook)), float_type(X, codebook)),
        )

        def fill(rows: slice) -> None:
            out[rows] = measure(X[rows])

        parallel_map(fill, self._blocks(X, codebook, threads), threads)
        return out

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
        if not self._stays_sparse(X):
            options: dict[str, Any] = {
                "weights": weights,
                "holes": found.holes,
                "prepare": self.standard,
            }
            return unit_sums(X, found.units, n_units, origin, threads, **options)
        kept = np.flatnonzero(found.units >= 0)
        counts = np.ones(len(kept)) if weights is None else weights[kept]
        factors = counts / np.sqrt(self._squares(X)[kept]) if self.angular else counts
        members = sparse.csr_array((factors, (found.units[kept], kept)), (n_units, X.shape[0]))
        sums = np.empty((n_units, X.shape[1] + 1))
        sums[:, -1] = np.bincount(found.units[kept], counts, n_units)
        np.subtract((members @ X).toarray(), sums[:, -1:] * origin, out=sums[:, :-1])
        return sums

    def _convert(self, rows: Any, factors: Array, blank: float) -> Array:
        rows = frozen(dense := _dense(rows), float_type(dense))
        out, kind = np.empty(rows.shape, rows.dtype), METRICS.index(self.metric) * self.angular
        weights, factors = frozen(self.weights, rows.dtype), frozen(factors, rows.dtype)
        _convert(rows, weights, factors, kind, float(blank), out)
        return out

    @cached_property
    def _plain(self) -> bool:
        return not self.angular and bool((self.weights == 1).all())

    @cached_property
    def _shares(self) -> Array:
        return np.asarray(self.weights / self.weights.sum())

    def _stays_sparse(self, X: Any) -> bool:
        """Other metrics, and missing values, go through a few dense rows at a time."""
        return sparse.issparse(X) and self.metric in METRICS[:2] and bool(np.isfinite(X.data.sum()))

    def _squares(self, X: Any) -> Array:
        return np.asarray(X.astype(float).power(2) @ self.weights)

    def _blocks(self, X: Any, codebook: Array, threads: int) -> list[slice]:
        width = 0 if self._stays_sparse(X) else X.shape[1]
        return spans(X.shape[0], max(1, _TABLE_VALUES // max(len(codebook), width)))

    def _measurer(self, X: Any, codebook: Array) -> Any:
        """A function from a block of rows to its (rows, units) distances."""
        check_width(X, codebook)
        require_finite(X, allow_missing=True)
        units, dtype = self.embed(codebook, 0), float_type(X, codebook)
        if self._stays_sparse(X):
            across = np.ascontiguousarray((units * np.sqrt(self.weights)).T, dtype)
            lengths = np.einsum("ij,ij->i", units, units, dtype=float)

            def measure_sparse(rows: Any) -> Array:
                products, squares = rows.astype(dtype) @ across, self._squares(rows)[:, None]
                if self.angular:
                    return np.asarray(
                        np.maximum(
                            1 - products / np.sqrt(np.where(squares > 0, squares, np.nan)), 0
                        )
                    )
                return np.asarray(np.sqrt(np.maximum(lengths - 2 * products + squares, 0)))

            return measure_sparse
        scale, manhattan = unit_scale(np.abs(units).max(), dtype), self.metric == "manhattan"
        panels = to_panels(units * scale, dtype)

        def measure(rows: Any) -> Array:
            x = self.embed(rows).astype(dtype, copy=False)
            missing = np.isnan(x)
            if self.angular and missing.any():
                return self._angles(x, missing, codebook)
            if not manhattan and not missing.any():
                out = distance_table(x, units)
            else:
                _general_table(
                    frozen(x * scale),
                    np.ones(x.shape[1], dtype),
                    manhattan,
                    panels,
                    out := np.empty((len(x), len(units)), dtype),
                )
                if missing.any():
                    known = ~missing @ self._shares
                    out /= np.where(known > 0, known, np.nan)[:, None]
                out = (out if manhattan else np.sqrt(out)) / scale
            return out**2 / 2 if self.angular else out

        return measure

    def _angles(self, x: Array, missing: Array, codebook: Array) -> Array:
        """Distances from embedded rows, with each unit cut down to the row's known features."""
        units, known = self.standard(codebook, 0).astype(float), ~missing * self.weights
        squares = known @ (units**2).T
        if self.metric == "correlation":
            squares -= (known @ units.T) ** 2 / np.maximum(known.sum(axis=1, keepdims=True), 1e-300)
        x = np.nan_to_num(x).astype(float)
        lengths = np.where(x.any(axis=1), np.linalg.norm(x, axis=1), np.nan)[:, None]
        cosines = (
            x @ (units * np.sqrt(self.weights)).T / lengths / np.sqrt(np.maximum(squares, 1e-12))
        )
        return np.asarray(np.clip(1 - cosines, 0, 2))

    def _winners_by_table(self, X: Any, codebook: Array, threads: int, runners_up: bool) -> Winners:
        measure, units, distances = (
            self._measurer(X, codebook),
            np.empty((2, X.shape[0]), np.intp),
            np.empty(X.shape[0]),
        )

        def find(rows: slice) -> None:
            table = measure(X[rows])
            units[:, rows] = best = table.argmin(axis=1)
            distances[rows] = table[(chosen := (np.arange(len(best)), best))]
            if runners_up:
                table[chosen] = np.inf
                units[1, rows] = table.argmin(axis=1)

        parallel_map(find, self._blocks(X, codebook, threads), threads)
        units[:, np.isnan(distances)] = -1
        return Winners(units[0], distances, units[1])


def _rows_with_holes(X: Any) -> Array:
    return np.flatnonzero(np.isnan(X @ np.ones(X.shape[1], X.dtype)))


def _dense(rows: Any) -> Array:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)


@kernel
def _general_table(X: Array, weights: Array, manhattan: bool, panels: Array, out: Array) -> None:
    n_units = out.shape[1]
    for panel in range(len(panels)):
        for row in range(len(X)):
            distances = general_distances(X[row], weights, manhattan, panels, panel)
            store_first(out, row * n_units + panel * LANES, distances, n_units - panel * LANES)


@kernel
def _convert(X: Array, weights: Array, factors: Array, kind: int, blank: float, out: Array) -> None:
    """Multiply by `factors`, after scaling rows to length 1 (kind 1) about their mean (kind 2).

    A row with missing values gets the share of that length that its known features would have.
    One with no direction is multiplied by `blank`.
    """
    width, number, whole = X.shape[1], X.dtype.type, weights.sum()
    flat = (1e-12 if X.itemsize == 4 else 1e-28) * whole
    for row in range(len(X)):
        prefetch_row(X, row + 1 + 1024 // width)
        at, level, stretch = row * width, number(0), number(1)
        if kind == 2:
            sums, known = _weighted_sum(X, at, weights, whole, level, False)
            level = number(sums / known)
        if kind:
            square, known = _weighted_sum(X, at, weights, whole, level, True)
            stretch = number(
                np.sqrt(known / (whole * square)) if square > flat * level**2 else blank
            )
        for j in range(0, width, LANES):
            x = (load_first(X, at + j, width - j) - splat(level)) * splat(stretch)
            store_first(out, at + j, x * load_first(factors, j, width - j), width - j)


@inline
def _weighted_sum(
    X: Array, at: int, weights: Array, whole: float, level: Any, squared: bool
) -> tuple[float, float]:
    """Of one row's known values less `level`, or of their squares; and those values' weight."""
    width, zero = len(weights), zeros(X)
    sums = absent = zero
    for j in range(0, width, LANES):
        x, w = load_first(X, at + j, width - j) - splat(level), load_first(weights, j, width - j)
        sums = fma(if_nan(x, zero, x * x if squared else x), w, sums)
        absent = absent + if_nan(x, w, zero)
    complete = at_most(absent, zero) == 2**LANES - 1
    return float(total(sums)), float(whole) if complete else float(whole) - total(absent)
