import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from hebbkit import InputError
from hebbkit.core import nearest as search
from hebbkit.core import screens
from hebbkit.core.arrays import frozen

pytestmark = pytest.mark.usefixtures("screened")

DTYPES = st.sampled_from([np.float32, np.float64])


def routes(choices, X, ranks):
    """Every route that could be chosen."""
    yield choices.scoring_all()
    yield from (route.find for route in choices.by_patches(10**6, X[:2], ranks, np.inf))


def assert_exact(X, codebook, threads=1):
    table = cdist(X, codebook)
    order = table.argsort(axis=1, kind="stable")
    both = search.nearest(X, codebook, threads, runners_up=True)
    np.testing.assert_array_equal(both.units, order[:, 0])
    np.testing.assert_array_equal(both.runners_up, order[:, min(1, len(codebook) - 1)])
    np.testing.assert_allclose(both.distances, table.min(axis=1), rtol=1e-12)
    with mock.patch.object(search, "_FEW_VALUES", np.inf):
        unscreened = search.nearest(X, codebook, threads, runners_up=True)
    np.testing.assert_array_equal(unscreened.runners_up, both.runners_up)
    np.testing.assert_array_equal(unscreened.units, order[:, 0])
    np.testing.assert_array_equal(unscreened.distances, both.distances)
    X = frozen(X, codebook.dtype)
    choices = screens.Screens(frozen(codebook), search.EUCLIDEAN, None, None)
    for ranks in {1, min(6, len(codebook))}:
        for find in [*routes(choices, X, ranks), *[choices.sifting()] * (ranks == 1)]:
            units, distances = np.empty((len(X), ranks), np.intp), np.empty((len(X), 1))
            find(X, units, distances)
            np.testing.assert_array_equal(units, order[:, :ranks])
            np.testing.assert_array_equal(distances[:, 0], both.distances)


def sheet(shape, n_features, rng):
    """A smooth, curved map."""
    places = np.indices(shape).reshape(2, -1).T / max(shape)
    return np.sin(places @ rng.normal(0, 2, (2, n_features)) + rng.normal(size=n_features))


@given(st.integers(1, 120), st.integers(1, 100), st.integers(1, 70), DTYPES, st.integers(0, 99))
def test_matches_brute_force(n, units, features, dtype, seed):
    values = np.random.default_rng(seed).normal(size=(n + units, features)).astype(dtype)
    assert_exact(values[:n], values[n:])


@given(st.integers(1, 80), st.integers(1, 4), st.integers(0, 99))
def test_ties_go_to_the_lower_unit(units, features, seed):
    values = np.random.default_rng(seed).integers(0, 3, (50 + units, features))
    assert_exact(values[:50], values[50:].astype(float))


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 60), DTYPES, st.integers(0, 99))
def test_patches_of_a_map_hide_no_winner(rows, columns, features, dtype, seed):
    rng = np.random.default_rng(seed)
    codebook = sheet((rows, columns), features, rng)
    noise = rng.normal(size=(400, features)) * rng.choice([0, 0.01, 0.3, 30], (400, 1))
    X = codebook[rng.integers(len(codebook), size=400)] + noise
    assert_exact(X.astype(dtype), codebook.astype(dtype))


def test_the_share_of_units_that_are_scored_falls_as_the_map_grows():
    scored = []
    for shape in (20, 30), (80, 120):
        rng = np.random.default_rng(0)
        codebook = frozen(sheet(shape, 12, rng))
        X = frozen(rng.choice(codebook, 200) + rng.normal(0, 0.01, (200, 12)))
        route = screens.Screens(codebook, search.EUCLIDEAN, None, None).cheapest(10**6, X, 1, 1)
        scored.append(route.find(X, np.empty((200, 1), np.intp), np.empty((200, 1)))[0])
    assert scored[1] < 2 * scored[0]


@given(st.booleans(), st.booleans(), st.sampled_from([5, 70]), st.integers(0, 99))
def test_every_route_ranks_the_marked_units_by_the_known_values(gaps, weighted, features, seed):
    rng = np.random.default_rng(seed)
    codebook = frozen(sheet((15, 21), features, rng))
    among = rng.random(len(codebook)) < rng.uniform(0.1, 1)
    X = rng.choice(codebook, 90) + rng.normal(0, 0.05, (90, features))
    X[:, 1:][rng.random((90, features - 1)) < 0.3 * gaps] = np.nan
    X[0, 0] = 1e9
    weights = rng.random(features) + 0.01 if weighted else np.ones(features)
    shares = weights / weights.sum()
    squares = np.nansum(weights * (X[:, None] - codebook) ** 2, axis=2)
    table = np.where(among, np.sqrt(squares / (~np.isnan(X) @ shares)[:, None]), np.inf)
    metric = search.Metric(frozen(weights[: features * weighted]))
    choices = screens.Screens(codebook, metric, shares if gaps else None, among)
    for find in routes(choices, X, 6):
        units, distances = np.empty((90, 6), np.intp), np.empty((90, 6))
        find(frozen(X), units, distances)
        np.testing.assert_array_equal(units[1:], table.argsort(axis=1)[1:, :6])
        np.testing.assert_allclose(distances, np.sort(table, axis=1)[:, :6], rtol=1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e25])
def test_a_wild_row_is_measured_and_spoils_no_other(rng, bad):
    codebook = frozen(sheet((20, 20), 60, rng), np.float32)
    X = codebook[::7] + np.float32(0.01)
    X[3, 5] = bad
    table = cdist(X, codebook)
    for find in routes(screens.Screens(codebook, search.EUCLIDEAN, None, None), X, 2):
        units, distances = np.empty((len(X), 2), np.intp), np.empty((len(X), 1))
        find(frozen(X), units, distances)
        np.testing.assert_allclose(distances[:, 0], table.min(axis=1), rtol=1e-12)
        assert np.isin(units, np.arange(len(codebook))).all()


@pytest.mark.parametrize(("dtype", "gap"), [(np.float32, 1e4), (np.float64, 1e11)])
def test_tight_clusters_far_apart_and_far_from_the_origin(rng, dtype, gap):
    values = rng.normal(size=(600, 8)) + gap * rng.integers(1, 4, (600, 1))
    assert_exact(values[:500].astype(dtype), values[500:].astype(dtype))


@pytest.mark.parametrize(("dtype", "power"), [("f4", 100), ("f4", -100), ("f8", 900), ("f8", -900)])
@pytest.mark.parametrize("n", [2, 200, 2000])
def test_any_scale(rng, dtype, power, n):
    X, codebook = rng.normal(size=(n, 5)).astype(dtype), rng.normal(size=(40, 5)).astype(dtype)
    plain = search.nearest(X, codebook)
    scaled = search.nearest(np.ldexp(X, power), np.ldexp(codebook, power))
    np.testing.assert_array_equal(scaled.units, plain.units)
    np.testing.assert_allclose(np.ldexp(scaled.distances, -power), plain.distances)
    table = search.distance_table(np.ldexp(X, power), np.ldexp(codebook, power))
    np.testing.assert_allclose(np.ldexp(table, -power), cdist(X, codebook), rtol=1e-5)


def test_a_row_too_far_for_the_screen_is_still_measured():
    winners = search.nearest(np.float32([[1e25], [0.9]]), np.float32([[0], [1]]))
    np.testing.assert_allclose(winners.distances, [1e25, 0.1], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rank", "projected"), [(6, True), (200, False)])
def test_wide_data_are_exact_whichever_screen_is_chosen(rng, dtype, rank, projected):
    values = rng.normal(size=(12_500, rank)) @ rng.normal(size=(rank, 200)) + 1000
    values = (values + 0.2 * rng.normal(size=values.shape)).astype(dtype)
    X, codebook = values[500:], values[:500]
    choices = screens.Screens(frozen(codebook), search.EUCLIDEAN, None, None)
    screen = choices.cheapest(len(X), X[:48], 1, 1).find.args[0]
    assert (screen.panels.shape[1] < 200) == projected
    assert_exact(X, codebook, threads=2)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("n", [100, 2000])
def test_a_bad_cell_is_named(rng, bad, n):
    X = rng.normal(size=(n, 3))
    X[71, 2] = bad
    with pytest.raises(InputError, match=r"Row 71 .* column 2"):
        search.nearest(X, X[:5])
    with pytest.raises(InputError, match="units hold"):
        search.nearest(X[:5], X)


@given(st.integers(1, 80), st.integers(1, 70), st.integers(1, 40), DTYPES)
def test_distance_table_and_sums(n, units, features, dtype):
    rng = np.random.default_rng(n)
    X, codebook = (rng.normal(50, 1, (count, features)).astype(dtype) for count in (n, units))
    np.testing.assert_allclose(search.distance_table(X, codebook), cdist(X, codebook), rtol=1e-5)
    winners, expected = rng.integers(units, size=n), np.zeros((units, features + 1))
    np.add.at(expected, winners, np.column_stack([X.astype(float) - 50, np.ones(n)]))
    sums = search.unit_sums(X, winners, units, np.full(features, 50.0))
    np.testing.assert_allclose(sums, expected, atol=1e-12)


def test_threads_that_share_out_the_units_give_the_same_sums(rng):
    X, weights = rng.normal(size=(3000, 400)), rng.random(3000)
    units = rng.integers(-1, 200, len(X))
    about = X, units, 200, np.zeros(400)
    one, several = (search.unit_sums(*about, threads, weights=weights) for threads in (1, 3))
    np.testing.assert_array_equal(several, one)


def test_kernels_also_work_without_wide_vectors(tmp_path):
    code = """
import numpy as np, hebbkit as hk
from hebbkit.core.kernels.simd import LANES
from scipy.spatial.distance import cdist
X = np.random.default_rng(0).normal(size=(1500, 21))
som = hk.SOM((7, 19), algorithm="online", n_epochs=2).fit(X)
assert LANES == 16 and (som.labels_ == cdist(X, som.codebook_).argmin(1)).all()
assert som.topographic_error(X) < 0.6
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | generic, check=True)
