"""How well a map fits its rows, and how its units differ."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array, frozen, unit_scale
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.nearest import Winners, tasks
from hebbkit.core.threads import parallel_map, spans
from hebbkit.maps.grid import Grid
from hebbkit.maps.space import Space


@dataclass(frozen=True)
class Fit:
    """How well a map fits some rows, as totals.

    Attributes
    ----------
    n_rows : int
        All the rows, with or without a winner.
    hits : ndarray of shape (grid rows, grid columns)
        The rows that each unit wins.
    """

    n_rows: int
    hits: Array
    total_distance: float
    n_folded: int

    @property
    def quantization_error(self) -> float:
        """The mean distance to the winner."""
        return self.total_distance / self._placed

    @property
    def topographic_error(self) -> float:
        """The share of rows whose two best units do not touch."""
        return self.n_folded / self._placed

    def plus(self, other: Fit) -> Fit:
        """Add the totals of other rows."""
        return Fit(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(Fit)))

    @property
    def _placed(self) -> int:
        if not self.hits.any():
            raise InputError("No row has any value that the map can use.")
        return int(self.hits.sum())


@dataclass(frozen=True)
class Assessment(Fit):
    """A `Fit`, with each row's winner in `units` and its distance to it in `distances`."""

    units: Array
    distances: Array


def fit_of(found: Winners, grid: Grid, folds: bool = True) -> Fit:
    """The totals of a search, which must have runners-up if `folds` are to be counted."""
    units, distances, runners_up, _ = found
    blocks = spans(len(units), 2**15) if folds else []
    apart = sum(np.count_nonzero(~grid.touching(units[s], runners_up[s])) for s in blocks)
    hits = np.bincount(units + 1, minlength=grid.n_units + 1)[1:].reshape(grid.shape)
    return Fit(len(units), hits, float(distances.sum(where=units >= 0)), int(apart))


def assess(found: Winners, grid: Grid) -> Assessment:
    """Every measure that depends on rows, from one search with runners-up."""
    return Assessment(**vars(fit_of(found, grid)), units=found.units, distances=found.distances)


def u_matrix(codebook: Array, grid: Grid, space: Space) -> Array:
    """(rows, columns): each unit's mean distance to the units 1 away on the grid."""
    ends, points = grid.edges, space.embed(codebook.astype(float), 0)
    lengths = np.empty(len(ends))
    for part in spans(len(ends), max(1, 2**18 // codebook.shape[1])):
        differences = np.subtract(*points[ends[part].T])
        largest, order = np.abs(differences).max() or 1.0, 1 if space.metric == "manhattan" else 2
        lengths[part] = np.linalg.norm(differences / largest, order, axis=1) * largest
    sums = np.bincount(
        ends.ravel(), (lengths**2 / 2 if space.angular else lengths).repeat(2), grid.n_units
    )
    counts = np.bincount(ends.ravel(), minlength=grid.n_units)
    return np.asarray(sums / np.maximum(counts, 1)).reshape(grid.shape)


def project(X: Any, units: Array, codebook: Array, grid: Grid, space: Space, threads: int) -> Array:
    """Each row's place: its winner's, moved by the row's offset along the map's local slopes."""
    points = space.embed(codebook, 0).astype(float)
    starts, ends = np.vstack([grid.edges, grid.edges[:, ::-1]]).T
    directions, scale = grid.offsets(starts, ends), unit_scale(np.ptp(points))
    # An offset's projection on each edge estimates its component in that edge's direction.
    readers, normal = np.zeros((len(points), 2, points.shape[1])), np.zeros((len(points), 2, 2))
    np.add.at(normal, starts, directions[:, :, None] * directions[:, None])
    for part in spans(len(starts), 1 + 2**18 // points.shape[1]):
        edges = (points[ends[part]] - points[starts[part]]) * scale
        edges *= scale / np.maximum(np.vecdot(edges, edges), 1e-200)[:, None]
        _add_readers(frozen(starts[part]), frozen(directions[part]), edges, readers)
    readers, out = np.linalg.pinv(normal) @ readers, np.empty((len(units), 2))

    def place(rows: slice) -> None:
        embedded = frozen(space.embed(X[rows]), float)
        _offsets(embedded, frozen(units[rows]), points, readers, out[rows])
        out[rows] += grid.positions.take(units[rows], axis=0)

    parallel_map(place, tasks(X.shape, 100 * X.shape[1], threads), threads)
    return out


@kernel
def _add_readers(units: Array, directions: Array, edges: Array, readers: Array) -> None:
    for edge, unit in enumerate(units):
        for axis in range(2):
            for j in range(edges.shape[1]):
                readers[unit, axis, j] += directions[edge, axis] * edges[edge, j]


@kernel
def _offsets(X: Array, units: Array, points: Array, readers: Array, out: Array) -> None:
    for row, unit in enumerate(units):
        x = y = 0.0 if unit >= 0 else np.nan
        for j in range(X.shape[1]):
            gap = X[row, j] - points[unit, j]
            gap = gap if gap == gap else 0.0
            x, y = x + gap * readers[unit, 0, j], y + gap * readers[unit, 1, j]
        shrink = 1 / max(1, 2.01 * np.sqrt(x * x + y * y))  # Stay inside the cell.
        out[row, 0], out[row, 1] = x * shrink, y * shrink
