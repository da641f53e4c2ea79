"""Give a unit to each small, distant group of rows that the neighbourhood left without one.

A unit is the weighted mean of its own rows and its neighbours'. Where those are a thousand times
as many, they drag it away from a rare group, and narrowing the neighbourhood enough to free it
would disorder the whole map. So a few units are moved outright, after the last step.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.nearest import Winners
from hebbkit.data.order import stratified
from hebbkit.maps.rows import Rows
from hebbkit.maps.space import Space

_OUTLIER_SHARE = 0.02  # of the rows: the worst served, among which groups are sought
_MOST_OUTLIERS = 2048
_CANDIDATES = 96
_LEAST_GROUP = 5
_UNIT_SHARE = 0.05  # of the units, at most, are moved


def searched_rows(width: int) -> int:
    """How many rows are looked among for outliers, so that the worst-served are of bounded size."""
    return int(min(_MOST_OUTLIERS, 16 + 2**21 // width) / _OUTLIER_SHARE)


class OutlierSearch(NamedTuple):
    """Which of a step's rows to look among for outliers, and how many to keep."""

    rows: Array
    size: int
    stride: float
    """How many of the step's rows each stands for."""
    least_group: float
    """The fewest of them that make a group."""

    @classmethod
    def of(cls, n_rows: int, width: int, n_trained: int) -> OutlierSearch | None:
        """An even sample of a step's `n_rows`, out of `n_trained`; None if they are too few."""
        count = min(n_rows, searched_rows(width))
        if (size := int(count * _OUTLIER_SHARE)) < _LEAST_GROUP:
            return None
        rows = stratified(n_rows, count, np.random.default_rng(0))
        return cls(rows, size, n_rows / count, _LEAST_GROUP * count / n_trained)


class Outliers(NamedTuple):
    """The worst-served rows that an `OutlierSearch` looks among, and the hits of all the rows."""

    rows: Array
    units: Array
    distances: Array
    weights: Array
    hits: Array
    most: int

    @classmethod
    def among(cls, data: Rows, found: Winners, picks: Any, most: int, n_units: int) -> Outliers:
        """Find the outliers among the `picks` of one part, given its best-matching units."""
        picks = picks[found.units[picks] >= 0]
        picks = picks[_worst(found.distances[picks], most)]
        weights = np.ones(len(picks)) if data.weights is None else data.weights[picks]
        rows, hits = data.space.standard(data.take(picks)), data.hits(found.units, n_units)
        return cls(rows, found.units[picks], found.distances[picks], weights, hits, most)

    def plus(self, other: Outliers) -> Outliers:
        """Keep the worst-served rows of two parts."""
        rows, units, distances, weights = map(np.concatenate, zip(self[:4], other[:4], strict=True))
        kept, hits = _worst(distances, self.most), self.hits + other.hits
        return Outliers(rows[kept], units[kept], distances[kept], weights[kept], hits, self.most)


def rescue_outliers(found: Outliers, search: OutlierSearch, codebook: Array, space: Space) -> None:
    """Move units of `codebook`, in place.

    A group gets a unit if its rows lie well apart from every unit, compared with their own
    spread, and it gains more squared error than the unit's present rows would lose.
    """
    mass = search.stride * found.weights
    if len(codebook) < 2 or not mass.any():
        return
    outliers = found.rows.astype(codebook.dtype)
    outliers = np.where(np.isnan(outliers), codebook[found.units], outliers)
    served = space.winners(outliers, codebook, 1).distances
    power = 1 if space.angular else 2  # Angular distances are squares already.
    scale = unit_scale(served.max())

    def squared(a: Array, b: Array) -> Any:
        table = np.multiply(space.table(a, b, 1), scale, dtype=np.float64)
        return np.fmin(table**power, np.finfo(float).max)  # This replaces NaN too.

    errors = (served * scale) ** power
    candidates = np.unique(_by_error(errors))
    to_candidates = squared(outliers, outliers[candidates]).T
    hits = found.hits.astype(float)

    def gains_from(rows: Any) -> Any:
        return np.maximum(errors[rows] - to_candidates[:, rows], 0) @ mass[rows]

    gains = gains_from(slice(None))
    for _ in range(math.ceil(len(codebook) * _UNIT_SHARE)):
        best = gains.argmax()
        members = to_candidates[best] < errors
        if members.sum() < search.least_group:
            return
        to_candidates[members[candidates]] = np.inf
        gains[members[candidates]] = 0
        centre = outliers[members].mean(axis=0, dtype=np.float64, keepdims=True)
        if 2 * squared(outliers[members], centre).sum() > errors[members].sum():
            continue
        after = squared(outliers, centre)[:, 0]
        gain = np.maximum(errors - after, 0) @ mass
        near = np.argsort(squared(codebook, centre)[:, 0])[:16]
        gaps = np.partition(squared(codebook[near], codebook), 1, axis=1)[:, 1]
        spare = near[np.isfinite(hits[near]) & (np.nan_to_num(hits[near]) * gaps < gain)]
        if len(spare):
            codebook[spare[0]], hits[spare[0]] = centre[0], np.nan
            nearer = np.flatnonzero(after < errors)
            gains -= gains_from(nearer)
            errors[nearer] = after[nearer]
            gains += gains_from(nearer)


def _worst(distances: Array, count: int) -> Array:
    """The places of the `count` greatest, the earlier in a tie."""
    if len(distances) <= count:
        return np.arange(len(distances))
    worst = distances > (edge := np.partition(distances, -count)[-count])
    worst[np.flatnonzero(distances == edge)[: count - worst.sum()]] = True
    return np.flatnonzero(worst)


def _by_error(errors: Array) -> Array:
    """Rows spaced evenly through the cumulative error, so that badly served groups get several."""
    cumulative = errors.cumsum()
    targets = (np.arange(_CANDIDATES) + 0.5) * (cumulative[-1] / _CANDIDATES)
    return np.asarray(np.searchsorted(cumulative, targets))
