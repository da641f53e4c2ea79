"""A column's bounded summary, beside sorting all of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hebbkit.tables.distribution import Distribution

VALUES = st.lists(st.sampled_from([-np.inf, -2, 0, 0.5, 3, 1e300, np.inf, np.nan]), max_size=12)


@given(VALUES, VALUES)
def test_few_values_are_counted_exactly(first, second):
    both = np.array(first + second, float)
    found = Distribution.of(np.array(first, float)).plus(Distribution.of(np.array(second, float)))
    values, counts = np.unique(both[np.isfinite(both)], return_counts=True)
    assert_array_equal(found.values, values)
    assert_array_equal(found.counts, counts)


@pytest.mark.parametrize("n_parts", [1, 3, 20])
def test_many_values_keep_their_total_extremes_and_ranks(rng, n_parts):
    values = np.r_[rng.lognormal(size=60_000), np.zeros(20_000), np.full(1000, np.nan)]
    first, *others = map(Distribution.of, np.array_split(rng.permutation(values), n_parts))
    for other in others:
        first = first.plus(other)
    known = np.sort(values)[:80_000]
    assert len(first.values) <= first.room
    assert_allclose(first.size, len(known))
    assert_array_equal(first.values[[0, -1]], known[[0, -1]])
    wanted = np.searchsorted(known, known[::800], "right") / len(known)
    assert_allclose(first.shares_below(known[::800]), wanted, atol=0.01)
