"""Rows that defeat a careless search, and the slow, obvious distances to hold it to."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

CASES = ["plain", "year", "timestamp", "midway", "outlier", "whole numbers"]


def awkward(case, dtype, weighted, gaps, rng):
    """500 rows, 40 units and the weights of their 12 features."""
    X = rng.normal(size=(500, 12)) * (rng.random((500, 12)) < 0.7)
    codebook = rng.normal(size=(40, 12))
    if case in ("year", "timestamp"):
        X, codebook = 1.0 * (X > 0.3), rng.random(codebook.shape)
        for values in (X, codebook):
            values[:, 0] = (2015 if case == "year" else 1.7e7) + rng.integers(4, size=len(values))
    elif case == "midway":  # Units in threes, which differ in about the last digit of float32.
        codebook = codebook[np.arange(40) // 3] * (1 + 1e-7 * rng.normal(size=codebook.shape))
    elif case == "outlier":  # It drags the centre of the codebook far from every row.
        codebook[0] *= 1e11
    elif case == "whole numbers":  # Many distances are equal.
        X, codebook = (rng.integers(2015, 2018, a.shape).astype(float) for a in (X, codebook))
    codebook[9] = codebook[4]
    X[:3] = codebook[2:5]
    if gaps:
        X[rng.random(X.shape) < 0.05] = X[7] = np.nan
    weights = np.resize([2.0, 3, 0, 0.5, 7], 12) if weighted else np.ones(12)
    return X.astype(dtype), codebook.astype(dtype), weights


def slow_table(X, codebook, metric, weights):
    """(rows, units): distances from float64 differences, over the features that each row has."""
    w = ~np.isnan(X)[:, None] * weights
    x, units = np.nan_to_num(X.astype(float))[:, None], codebook.astype(float)[None]
    with np.errstate(invalid="ignore"):
        share = w.sum(axis=2) / weights.sum()
        if metric == "manhattan":
            return (w * abs(x - units)).sum(axis=2) / share
        if metric == "euclidean":
            return np.sqrt((w * (x - units) ** 2).sum(axis=2) / share)
        x, units = (_direction(a, w, metric == "correlation") for a in (x, units))
    table = (w * (x - units) ** 2).sum(axis=2) / 2
    return np.where(np.isnan(units).any(axis=2) & ~np.isnan(x).any(axis=2), 1, table)


def _direction(a, w, centred):
    if centred:
        a = a - (w * a).sum(axis=2, keepdims=True) / w.sum(axis=2, keepdims=True)
    lengths = np.sqrt((w * a**2).sum(axis=2, keepdims=True))
    return a / np.where(lengths > 0, lengths, np.nan)


def assert_exact(rows, X, codebook, distances=True):
    """Check a search of `Rows` whose dense form is `X`, and return the true distances."""
    table = slow_table(X, codebook, rows.space.metric, rows.space.weights)
    placed = ~np.isnan(table[:, 0])
    both, alone = rows.winners(codebook, True), rows.winners(codebook)
    assert_array_equal(alone.units, both.units)
    assert_array_equal(both.units >= 0, placed)
    left = table[placed]
    for units in (both.units[placed], both.runners_up[placed]):
        chosen, least = left[np.arange(len(left)), units], left.min(axis=1)
        # Scaling to length 1 rounds each coordinate, here as in the search.
        noise = 1e-13 * least + 1e-15 * np.sqrt(least) if rows.space.angular else 0
        tied = left <= (least + noise)[:, None]
        clear = tied.sum(axis=1) == 1 if rows.space.angular else slice(None)
        assert (chosen <= least + noise).all()
        assert_array_equal(units[clear], left.argmin(axis=1)[clear])
        left[np.arange(len(left)), units] = np.inf
    assert 9 not in both.units  # It is a copy of unit 4.
    if distances:
        assert_allclose(alone.distances, table.min(axis=1), rtol=1e-7, atol=1e-20)
    return table
