"""How well a map fits its rows, and how its units differ."""

from dataclasses import dataclass

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.nearest import nearest
from hebbkit.core.threads import spans
from hebbkit.maps.grid import Grid


@dataclass(frozen=True)
class Assessment:
    """Where rows fall on a map, and how well it fits them.

    Attributes
    ----------
    units, distances : ndarray of shape (rows,)
        Each row's winner and the distance to it.
    hits : ndarray of shape (grid rows, grid columns)
        The rows that each unit wins.
    quantization_error : float
        The mean distance to the winner.
    topographic_error : float
        The share of rows whose two best units do not touch.
    """

    units: Array
    distances: Array
    hits: Array
    quantization_error: float
    topographic_error: float


def assess(X: Array, codebook: Array, grid: Grid, threads: int) -> Assessment:
    """Every measure that depends on rows, from one search."""
    units, distances, runners_up = nearest(X, codebook, threads, runners_up=True)
    touching = sum(grid.touching(units[s], runners_up[s]).sum() for s in spans(len(X), 2**15))
    apart = float(len(X) - touching) / len(X)
    return Assessment(units, distances, count_hits(units, grid), float(distances.mean()), apart)


def count_hits(units: Array, grid: Grid) -> Array:
    """(rows, columns): how often each unit occurs."""
    return np.bincount(units, minlength=grid.n_units).reshape(grid.shape)


def u_matrix(codebook: Array, grid: Grid) -> Array:
    """(rows, columns): each unit's mean distance to the units 1 away on the grid."""
    ends = grid.edges
    lengths = np.empty(len(ends))
    for part in spans(len(ends), max(1, 2**18 // codebook.shape[1])):
        differences = np.subtract(*codebook[ends[part].T], dtype=np.float64)
        largest = np.abs(differences).max() or 1.0
        lengths[part] = np.linalg.norm(differences / largest, axis=1) * largest
    sums = np.bincount(ends.ravel(), lengths.repeat(2), grid.n_units)
    counts = np.bincount(ends.ravel(), minlength=grid.n_units)
    return np.asarray(sums / np.maximum(counts, 1)).reshape(grid.shape)
