"""Give a unit to each small, distant group of rows that the neighbourhood left without one.

A unit is the weighted mean of its own rows and its neighbours'. Where those are a thousand times
as many, they drag it away from a rare group, and narrowing the neighbourhood enough to free it
would disorder the whole map. So a few units are moved outright, after the last step.
"""

import math
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.nearest import Winners
from hebbkit.maps.rows import Rows

_STRAY_SHARE = 0.02  # of the rows: the worst served, among which groups are sought
_MOST_STRAYS = 2048
_CANDIDATES = 96
_LEAST_GROUP = 5
_UNIT_SHARE = 0.05  # of the units, at most, are moved


def rescue_strays(data: Rows, codebook: Array, winners: Winners) -> None:
    """Move units of `codebook`, in place. `winners` is a recent search of all the rows.

    A group gets a unit if its rows lie well apart from every unit, compared with their own
    spread, and it gains more squared error than the unit's present rows would lose.
    """
    n_strays, space = int(len(data) * _STRAY_SHARE), data.space
    if n_strays < _LEAST_GROUP or len(codebook) < 2:
        return
    worst = np.sort(np.argpartition(np.nan_to_num(winners.distances), -n_strays)[-n_strays:])
    stride = math.ceil(n_strays / min(_MOST_STRAYS, 16 + 2**21 // codebook.shape[1]))
    worst = worst[winners.units[worst] >= 0][::stride]
    mass = stride * (np.ones(len(worst)) if data.weights is None else data.weights[worst])
    if not mass.any():
        return
    strays = space.standard(data.X[worst]).astype(codebook.dtype)
    strays = np.where(np.isnan(strays), codebook[winners.units[worst]], strays)
    served = space.winners(strays, codebook, data.threads).distances
    power = 1 if space.angular else 2  # Angular distances are squares already.
    scale = unit_scale(served.max())

    def squared(a: Array, b: Array) -> Any:
        return np.nan_to_num(
            np.multiply(space.table(a, b, 1), scale, dtype=np.float64) ** power, nan=np.inf
        )

    errors = (served * scale) ** power
    candidates = np.unique(_by_error(errors))
    to_candidates = squared(strays, strays[candidates]).T
    hits = np.bincount(winners.units + 1, data.weights, len(codebook) + 1)[1:].astype(float)
    for _ in range(math.ceil(len(codebook) * _UNIT_SHARE)):
        gains = np.maximum(errors - to_candidates, 0) @ mass
        best = gains.argmax()
        members = to_candidates[best] < errors
        if members.sum() * stride < _LEAST_GROUP:
            return
        to_candidates[members[candidates]] = np.inf
        centre = strays[members].mean(axis=0, dtype=np.float64, keepdims=True)
        after = squared(strays, centre)[:, 0]
        if 2 * after[members].sum() > errors[members].sum():
            continue
        gain = np.maximum(errors - after, 0) @ mass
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
