import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.impute import KNNImputer
from sklearn.preprocessing import scale

import hebbkit as hk
from hebbkit.maps.imputation import _ridge, _sharpened
from hebbkit.maps.space import METRICS


def masked(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def error(filled, X, incomplete):
    return np.sqrt(np.mean((np.asarray(filled) - X)[np.isnan(incomplete)] ** 2))


@pytest.fixture
def sheet(rng):
    return rng.normal(size=(2000, 2)) @ rng.normal(size=(2, 8)) + rng.normal(0, 0.1, (2000, 8))


@pytest.mark.parametrize("on_new_rows", [False, True])
@pytest.mark.parametrize("kind", [hk.SOM, hk.TableMap])
@pytest.mark.parametrize("load", [load_digits, load_wine, load_breast_cancer])
def test_it_is_no_worse_than_nearest_neighbours(load, kind, on_new_rows, rng):
    X = load().data
    if kind is hk.TableMap:  # It leaves out, and does not fill, a pixel that is blank in a fold.
        X = scale(X[:, np.mean(X != 0, axis=0) > 0.05])
    ours = theirs = 0
    for share in [0.1, 0.2, 0.3] * (1 + 1000 // len(X)):
        incomplete = masked(X, share, rng)
        asked = rng.random(len(X)) < 0.25
        training = X[~asked] if on_new_rows else incomplete
        rows = incomplete[asked]
        ours += error(kind(random_state=0).fit(training).impute(rows), X[asked], rows)
        theirs += error(KNNImputer().fit(training).transform(rows), X[asked], rows)
    assert ours <= theirs


def test_it_nears_the_conditional_mean_of_a_gaussian(rng):
    covariance = 0.8 ** np.abs(np.subtract.outer(range(5), range(5)))
    X = rng.multivariate_normal(np.zeros(5), covariance, 10_000)
    rows = np.where(np.arange(5) == 2, np.nan, X)
    least = np.linalg.inv(covariance)[2, 2] ** -0.5
    assert error(hk.SOM(random_state=0).fit(X).impute(rows), X, rows) < 1.08 * least


@pytest.mark.parametrize("shape", [(3, 7), (7, 3)])
def test_both_forms_of_the_regression_are_the_textbook_one(shape, rng):
    factors, target = rng.normal(size=shape), rng.normal(size=(shape[1], 1))
    wanted = np.linalg.inv(factors @ factors.T + 0.3 * np.eye(shape[0])) @ factors @ target
    assert_allclose(_ridge(factors[None], target[None], np.full((1, 1, 1), 0.3))[0], wanted)


def test_sharpening_recovers_the_means_of_the_units(rng):
    X = rng.normal(size=(5000, 10))
    som = hk.SOM((8, 8), algorithm="batch", n_epochs=60, random_state=0).fit(X)
    means = np.array([X[som.labels_ == unit].mean(axis=0) for unit in range(64)])
    found = _sharpened(som.codebook_, som.hits().ravel() * 1.0, som.map_, 0.7)
    assert np.linalg.norm(found - means) < 0.25 * np.linalg.norm(som.codebook_ - means)


@pytest.mark.parametrize("shape", [None, (1, 40)])
def test_a_rare_distant_group_is_filled_from_its_own_unit(shape, rng):
    X = rng.normal(size=(8000, 6))
    X[:40] += 60
    rows = masked(X[:40], 0.2, rng)
    assert error(hk.SOM(shape, random_state=0).fit(X).impute(rows), X[:40], rows) < 1.5


@pytest.mark.parametrize("metric", METRICS)
def test_a_row_is_filled_alike_in_any_company(metric, sheet, rng):
    som = hk.SOM(metric=metric, random_state=0).fit(sheet)
    rows = masked(sheet, 0.2, rng)
    filled = som.impute(rows)
    assert_array_equal(filled[~np.isnan(rows)], sheet[~np.isnan(rows)])
    assert_allclose([som.impute(row[None])[0] for row in rows[:30]], filled[:30], atol=1e-7)
    assert_array_equal(som.impute(sparse.csr_array(rows)), filled)
    assert_array_equal(som.set_params(n_jobs=1).impute(rows), filled)


@pytest.mark.parametrize("factor", [1e-150, 1e150])
def test_the_unit_of_measurement_does_not_matter(factor, sheet, rng):
    rows = masked(sheet[:50], 0.2, rng)
    wanted = hk.SOM((6, 6), random_state=0).fit(sheet).impute(rows)
    found = hk.SOM((6, 6), random_state=0).fit(sheet * factor).impute(rows * factor)
    assert_allclose(found / factor, wanted, atol=1e-6)


@pytest.mark.parametrize(("metric", "level"), [("cosine", 0), ("correlation", 40)])
def test_angular_metrics_follow_the_size_and_level_of_a_row(metric, level, sheet, rng):
    som = hk.SOM(metric=metric, random_state=0).fit(sheet)
    rows = masked(sheet[:50], 0.2, rng)
    assert_allclose(som.impute(9 * rows + level), 9 * som.impute(rows) + level, atol=1e-6)


def test_a_feature_of_weight_zero_is_filled_but_has_no_say(sheet):
    som = hk.SOM(feature_weights=[0] + [1] * 7, random_state=0).fit(sheet)
    rows = np.where(np.arange(8) < 2, np.nan, sheet)
    filled = som.impute(rows)
    assert error(filled, sheet, rows) < 0.2 * sheet.std()
    rows[:, 0] = 1000
    assert_allclose(som.impute(rows)[:, 1], filled[:, 1])


def test_values_stay_within_those_of_the_prototypes(rng):
    amounts = np.maximum(rng.normal(size=(1000, 2)) @ rng.normal(size=(2, 6)), 0)
    assert hk.SOM(random_state=0).fit(amounts).impute(masked(amounts, 0.3, rng)).min() > -1e-12


def test_memory_does_not_grow_with_rows_times_units(rng):
    som = hk.SOM.from_codebook(rng.random((2500, 3)), (50, 50), n_jobs=1)
    rows = np.where([False, False, True], np.nan, rng.random((20_000, 3)))
    som.impute(rows[:9])
    tracemalloc.start()
    som.impute(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # A table of all the distances would take 400 MB.
