"""Give a unit to each small, distant group of rows that the neighbourhood left without one.

A unit is the weighted mean of its own rows and its neighbours'. Where those are a thousand times
as many, they drag it away from a rare group, and narrowing the neighbourhood enough to free it
would disorder the whole map. So a few units are moved outright, after the last step.
"""

import math

import numpy as np

from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.nearest import Winners, distance_table, nearest

_STRAY_SHARE = 0.02  # of the rows: the worst served, among which groups are sought
_MOST_STRAYS = 2048
_CANDIDATES = 96
_LEAST_GROUP = 5
_UNIT_SHARE = 0.05  # of the units, at most, are moved


def rescue_strays(X: Array, codebook: Array, winners: Winners) -> None:
    """Move units of `codebook`, in place. `winners` is a recent search of all of `X`.

    A group gets a unit if its rows lie well apart from every unit, compared with their own
    spread, and it gains more squared error than the unit's present rows would lose.
    """
    n_strays = int(len(X) * _STRAY_SHARE)
    if n_strays < _LEAST_GROUP or len(codebook) < 2:
        return
    worst = np.sort(np.argpartition(winners.distances, -n_strays)[-n_strays:])
    stride = math.ceil(n_strays / _MOST_STRAYS)
    strays = X[worst[::stride]].astype(codebook.dtype)
    served = nearest(strays, codebook).distances
    scale = unit_scale(served.max())

    def squared(a: Array, b: Array) -> Array:
        return np.square(np.multiply(distance_table(a, b), scale, dtype=np.float64))

    errors = (served * scale) ** 2
    candidates = np.unique(_by_error(errors))
    to_candidates = squared(strays, strays[candidates]).T
    hits = np.bincount(winners.units, minlength=len(codebook)).astype(float)
    for _ in range(math.ceil(len(codebook) * _UNIT_SHARE)):
        gains = np.maximum(errors - to_candidates, 0).sum(axis=1)
        best = gains.argmax()
        members = to_candidates[best] < errors
        if members.sum() * stride < _LEAST_GROUP:
            return
        to_candidates[members[candidates]] = np.inf
        centre = strays[members].mean(axis=0, dtype=np.float64, keepdims=True)
        after = squared(strays, centre)[:, 0]
        if 2 * after[members].sum() > errors[members].sum():
            continue
        gain = stride * np.maximum(errors - after, 0).sum()
        near = np.argsort(squared(codebook, centre)[:, 0])[:16]
        gaps = np.partition(squared(codebook[near], codebook), 1, axis=1)[:, 1]
        spare = near[np.isfinite(hits[near]) & (np.nan_to_num(hits[near]) * gaps < gain)]
        if len(spare):
            codebook[spare[0]], hits[spare[0]] = centre[0], np.nan
            errors = np.minimum(errors, after)


def _by_error(errors: Array) -> Array:
    """Rows spaced evenly through the cumulative error, so that badly served groups get several."""
    cumulative = errors.cumsum()
    marks = (np.arange(_CANDIDATES) + 0.5) * (cumulative[-1] / _CANDIDATES)
    return np.asarray(np.searchsorted(cumulative, marks))
