"""A mixture of Gaussians over the units, each of which stands for a small ball of rows."""

from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array

_MOST_STEPS = 25
_SETTLED = 1e-4  # The steps end when a row's log likelihood gains less than this.
_POOLED_ROWS = 4  # For each dimension, a covariance is drawn so many rows towards the pooled one.


class Mixture(NamedTuple):
    """Each unit's likeliest Gaussian, and the mean log likelihood of a row, less a constant."""

    labels: Array
    likelihood: float


def fitted_mixture(points: Array, variances: Array, counts: Array, labels: Array) -> Mixture:
    """Run expectation-maximisation from some clusters.

    A unit's rows lie around its point with its variance in each direction, and there are `counts`
    of them. They all share the unit's membership.
    """
    size, width = points.shape
    # Both steps are linear in each unit's second moments, first moments and 1.
    rows, columns = np.triu_indices(width)
    is_square = rows == columns
    seconds = points[:, rows] * points[:, columns] + variances[:, None] * is_square
    moments = np.hstack([seconds, points, np.ones((size, 1))])
    places = np.empty((width, width), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    memberships = np.equal.outer(np.arange(labels.max() + 1), labels).astype(float)
    floor = 1e-12 * np.abs(seconds).max() + 1e-200
    likelihood = -np.inf
    for _ in range(_MOST_STEPS):
        sums = (memberships * counts) @ moments
        sizes = sums[:, -1] + 1e-9
        means = sums[:, len(rows) : -1] / sizes[:, None]
        scatters = sums[:, places] - sizes[:, None, None] * means[:, :, None] * means[:, None]
        precisions = np.linalg.inv(_covariances(scatters, sizes, floor))
        slopes = (precisions @ means[:, :, None])[:, :, 0]
        levels = np.log(sizes / sizes.sum())
        levels += (np.linalg.slogdet(precisions)[1] - np.vecdot(slopes, means)) / 2
        curvatures = precisions[:, rows, columns] / (-1.0 - is_square)
        logs = np.column_stack([curvatures, slopes, levels]) @ moments.T
        highest = logs.max(axis=0)
        memberships = np.exp(np.maximum(logs - highest, -50))
        totals = memberships.sum(axis=0)
        memberships /= totals
        before, likelihood = likelihood, counts @ (highest + np.log(totals)) / counts.sum()
        if abs(likelihood - before) < _SETTLED:
            break
    return Mixture(logs.argmax(axis=0), float(likelihood))


def _covariances(scatters: Array, sizes: Array, floor: float) -> Array:
    """Each keeps its own size, but takes the pooled shape if its rows are few (Friedman, 1989)."""
    width = scatters.shape[1]
    pooled = scatters.sum(axis=0) / sizes.sum()
    pooled += (1e-6 * np.trace(pooled) / width + floor) * np.eye(width)
    relative = np.einsum("kij,ji->k", scatters, np.linalg.inv(pooled)) / (sizes * width) + 0.01
    prior = _POOLED_ROWS * width + 0.01 * sizes
    blend = scatters + (prior * relative)[:, None, None] * pooled
    return np.asarray(blend / (sizes + prior)[:, None, None])
