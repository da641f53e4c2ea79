"""The few units nearest to each row, and how to interpolate between them."""

from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.pieces import Value
from hebbkit.core.threads import parallel_map, serial_blas, spans
from hebbkit.maps.space import Space

_RIDGE = 0.04  # of the mean squared distance from a row to its neighbours
_LINKS = 8
_PROPAGATIONS = 20
_BORROWED_COUNT = 0.3  # labelled rows, which a propagated value counts as
_TABLE_VALUES = 2**20  # distances in flight per task
_SOLVED_VALUES = 2**16  # entries of the rows' linear systems in flight per task
_BATCH_ROWS = 2**16


class Neighbours(NamedTuple):
    """Each row's nearest units, nearest first. Each array has the shape (rows, neighbours)."""

    units: Array
    """They are all -1 for a row with no values."""
    squares: Array
    """The squared distances, in units of the square of `reach`."""
    weights: Array
    """They add up to 1."""
    reach: Array
    """(rows, 1): the distance to the first unit that is left out."""


def neighbours(rows: Array, points: Array, hits: Array, space: Space, count: int) -> Neighbours:
    """Weigh up to `count` of the units at `points` for each row, by nearness and by `hits`.

    The weight is Tukey's biweight. It falls to 0 at the first unit that is left out, so that a
    blend does not jump when one unit takes another's place.
    """
    units = np.full((rows.shape[0], min(count + 1, len(hits))), -1)
    nearest = np.full(units.shape, np.inf)
    _keep_nearest(_lengths(space, rows, points), units, nearest)
    nearest[units < 0] = 1
    reach = np.where(nearest[:, -1:] > 0, nearest[:, -1:], 1)
    kept = max(units.shape[1] - 1, 1)
    squares = (nearest[:, :kept] / reach) ** 2
    weights = (1 + 1e-9 - squares) ** 2 * hits[units[:, :kept]]
    return Neighbours(units[:, :kept], squares, weights / weights.sum(axis=1, keepdims=True), reach)


class Anchors(Value, kind="anchors"):
    """Points at which some values are known, and between which they are interpolated.

    A row x is written as the mixture of its nearest points p_i whose shares c add up to 1 and
    minimise ``|x - sum_i c_i p_i|^2 + ridge * sum_i c_i^2 / w_i``, where w are the weights of
    `neighbours`. Its answer is the same mixture of their values. This is locally linear ridge
    regression, in a form that needs only distances, and so serves every metric.

    Attributes
    ----------
    points : ndarray of shape (anchors, features)
    values : ndarray of shape (anchors, outputs)
    counts : ndarray of shape (anchors,)
        The weight of the labelled rows behind each.

    References
    ----------
    Roweis, S. T. and Saul, L. K. (2000). Nonlinear dimensionality reduction by locally linear
    embedding. Science, 290, 2323-2326.

    Zhu, X. and Ghahramani, Z. (2002). Learning from labeled and unlabeled data with label
    propagation. Technical report CMU-CALD-02-107, Carnegie Mellon University.
    """

    points: Array
    values: Array
    counts: Array

    def interpolate(self, rows: Array, space: Space, count: int, threads: int) -> Array:
        """Blend the values of `count` anchors for each row.

        A row must have all its values or none. One with none, or with no direction, gets NaN.
        """
        with serial_blas():
            batches = spans(rows.shape[0], _BATCH_ROWS)
            return np.vstack([self._blend(rows[batch], space, count, threads) for batch in batches])

    def labelled(self) -> Anchors:
        """The anchors that have labelled rows behind them."""
        kept = self.counts > 0
        return Anchors(self.points[kept], self.values[kept], self.counts[kept])

    def propagated(self, space: Space, threads: int) -> Anchors:
        """Let each anchor without labelled rows take the mean of its neighbours, again and again.

        So labels spread through dense regions, and not across gaps (Zhu and Ghahramani, 2002).
        """
        unlabelled = np.flatnonzero(self.counts == 0)
        if not len(unlabelled):
            return self
        spread = Anchors(self.points, self.values.copy(), self.counts + _BORROWED_COUNT)
        near = spread._neighbours(self.points[unlabelled], space, _LINKS, threads)
        for _ in range(_PROPAGATIONS):
            around = spread.values[near.units]
            spread.values[unlabelled] = np.einsum("ik,ikj->ij", near.weights, around)
        return spread

    def _blend(self, rows: Array, space: Space, count: int, threads: int) -> Array:
        def solve(block: slice) -> None:
            own = Neighbours(*(array[order[block]] for array in near))
            shares = self._shares(own, space)
            answers[order[block]] = np.einsum("ik,ikj->ij", shares, self.values[own.units])

        near = self._neighbours(rows, space, count, threads)
        answers = np.full((rows.shape[0], self.values.shape[1]), np.nan)
        # Rows with the same nearest anchor share most of the others, whose distances are needed.
        order = np.argsort(near.units[:, 0])[np.count_nonzero(near.units[:, 0] < 0) :]
        blocks = spans(len(order), 1 + min(_SOLVED_VALUES // near.units.shape[1] ** 2, 255))
        parallel_map(solve, blocks, threads)
        return answers

    def _neighbours(self, rows: Array, space: Space, count: int, threads: int) -> Neighbours:
        def search(block: slice) -> Neighbours:
            return neighbours(rows[block], self.points, self.counts, space, count)

        blocks = spans(rows.shape[0], 1 + _TABLE_VALUES // len(self.points))
        return Neighbours(*map(np.vstack, zip(*parallel_map(search, blocks, threads), strict=True)))

    def _shares(self, near: Neighbours, space: Space) -> Array:
        """The share of each of its neighbours in each row."""
        used, places = np.unique(near.units, return_inverse=True)
        places = places.reshape(near.units.shape)
        table = _lengths(space, self.points[used], self.points[used])
        between = (table[places[:, :, None], places[:, None]] / near.reach[:, None]) ** 2
        # By the law of cosines, these are the products (p_i - x) . (p_j - x).
        gram = (near.squares[:, :, None] + near.squares[:, None] - between) / 2
        ridge = _RIDGE * np.sum(near.weights * near.squares, axis=1, keepdims=True) + 1e-12
        np.einsum("ikk->ik", gram)[...] += ridge / near.weights
        shares = np.linalg.solve(gram, np.ones((*places.shape, 1)))[..., 0]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _lengths(space: Space, rows: Array, points: Array) -> Array:
    """Distances that obey the law of cosines, as the roots of the other metrics' distances do."""
    table = space.table(rows, points, 1)
    return table if space.metric == "euclidean" else np.sqrt(table, out=table)


@kernel
def _keep_nearest(distances: Array, units: Array, nearest: Array) -> None:
    """Insert each row's least distances into `nearest` in order, the lower unit first in a tie."""
    last = units.shape[1] - 1
    for row in range(len(distances)):
        limit = np.inf
        for unit in range(distances.shape[1]):
            distance = distances[row, unit]
            if distance < limit:
                place = last
                while place > 0 and distance < nearest[row, place - 1]:
                    nearest[row, place] = nearest[row, place - 1]
                    units[row, place] = units[row, place - 1]
                    place -= 1
                nearest[row, place] = distance
                units[row, place] = unit
                limit = nearest[row, last]
