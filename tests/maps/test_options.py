"""Metrics, weights, missing values and sparse rows, in training and in every answer."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import nan_euclidean_distances

import hebbkit as hk
from hebbkit import SOM
from hebbkit.maps.neighbourhood import Gaussian
from hebbkit.maps.space import METRICS

ALGORITHMS = ["auto", "batch", "online"]
NAN = np.nan


def with_holes(X, share, rng):
    return np.where(rng.random(X.shape) < share, NAN, X).astype(X.dtype)


@given(
    st.sampled_from(METRICS), st.booleans(), st.booleans(), st.integers(3, 70), st.integers(0, 99)
)
def test_every_answer_uses_the_metric_and_weights(metric, weighted, is_sparse, width, seed):
    rng = np.random.default_rng(seed)
    X, codebook = rng.normal(size=(40, width)), rng.normal(size=(35, width))
    weights = rng.random(width) if weighted else np.ones(width)
    som = SOM.from_codebook(codebook, (1, 35), metric=metric, feature_weights=weights)
    name, rows = metric.replace("manhattan", "cityblock"), sparse.csr_matrix(X) if is_sparse else X
    table, steps = (
        cdist(X, codebook, name, w=weights),
        cdist(codebook, codebook, name, w=weights).diagonal(1),
    )
    order = table.argsort(axis=1)
    np.testing.assert_allclose(som.transform(rows), table, atol=1e-9)
    np.testing.assert_array_equal(som.predict(rows), order[:, 0])
    assert som.quantization_error(rows) == pytest.approx(table.min(axis=1).mean())
    assert som.topographic_error(rows) == np.mean(abs(order[:, 0] - order[:, 1]) > 1)
    np.testing.assert_allclose(som.u_matrix()[0, 1:-1], (steps[1:] + steps[:-1]) / 2)


def test_cosine_ignores_length_and_a_zero_row_has_no_unit(tmp_path):
    hk.save(SOM.from_codebook([[10, 0], [1, 1]], (1, 2), metric="cosine"), tmp_path / "m")
    som = hk.load(tmp_path / "m")
    assert som.predict([[1, 0], [0, 0]]).tolist() == [0, -1]
    assert som.quantization_error([[1, 0]]) == som.transform([[1, 0]])[0, 0] == 0
    np.testing.assert_allclose(som.impute([[3, NAN]]), [[3, 0]])


@pytest.mark.parametrize(
    ("n", "width", "share"), [(50, 3, 0.4), (5000, 9, 0.0002), (9000, 150, 0.1)]
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_winners_with_missing_values_are_exact(n, width, share, dtype, rng):
    values = (rng.normal(size=(n + 600, 3)) @ rng.normal(size=(3, width)) + 50).astype(dtype)
    X, codebook = with_holes(values[600:], share, rng), values[:600]
    som, table = (
        SOM.from_codebook(codebook, (20, 30)),
        nan_euclidean_distances(X.astype(float) - 50, codebook.astype(float) - 50),
    )
    known = ~np.isnan(X).all(axis=1)
    np.testing.assert_array_equal(som.predict(X), np.where(known, table.argmin(axis=1), -1))
    np.testing.assert_allclose(som.assess(X).distances, table.min(axis=1), rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(som.transform(X[:50]), table[:50], rtol=1e-4, atol=1e-5)


def test_known_answers_with_missing_values():
    X = [[1, NAN], [3, 4], [NAN, 8], [NAN, NAN]]
    trained = SOM((1, 1), algorithm="batch").fit(X)
    assert (trained.codebook_.tolist(), trained.labels_.tolist(), trained.hits().sum()) == (
        [[2, 6]],
        [0, 0, 0, -1],
        3,
    )
    som, rows = SOM.from_codebook([[0, 0], [10, 10]], (1, 2)), [[NAN, 9], [NAN, NAN]]
    assert som.predict(rows).tolist() == [1, -1]
    assert som.impute(rows).tolist() == [[10, 9], [5, 5]]
    assert som.predict_cluster(rows)[1] == -1
    assert np.isnan([*som.project(rows)[1], som.anomaly_score(rows)[1]]).all()
    with pytest.raises(hk.InputError, match="Feature 1"):
        SOM().fit([[1, NAN], [2, NAN]])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_training_with_holes_imputes_well(algorithm, metric, rng):
    X = rng.normal(size=(3000, 2)) @ rng.normal(size=(2, 12))
    som = SOM((10, 10), algorithm=algorithm, metric=metric, random_state=0).fit(
        holed := with_holes(X, 0.2, rng)
    )
    assert np.std((som.impute(holed) - X)[np.isnan(holed)]) < 0.25 * X.std()
    np.testing.assert_array_equal(som.labels_, som.predict(holed))


@pytest.mark.parametrize("metric", METRICS)
def test_weight_two_equals_a_repeated_row_and_sparse_equals_dense(metric, rng):
    X, counts = rng.normal(size=(200, 6)) * (rng.random((200, 6)) < 0.8), rng.integers(4, size=200)
    som = SOM((3, 4), algorithm="batch", metric=metric, init=rng.normal(size=(12, 6)))
    expected = som.fit(X.repeat(counts, axis=0)).codebook_
    for rows in (X, sparse.csc_array(X)):
        np.testing.assert_allclose(
            som.fit(rows, sample_weight=counts).codebook_, expected, atol=1e-9
        )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_weights_hold_statistically(algorithm, rng):
    X = rng.normal(size=(20_000, 1)) + np.repeat([[0], [100]], 10_000, axis=0)
    som = SOM((1, 8), algorithm=algorithm, random_state=0).fit(X, sample_weight=X[:, 0] < 50)
    assert som.codebook_.max() < 5


@pytest.mark.parametrize("wrap", [False, True])
def test_manhattan_units_are_weighted_medians(wrap, rng):
    X, start = with_holes(rng.lognormal(size=(300, 3)), 0.05, rng), rng.lognormal(size=(4 * 35, 3))
    settings = {"shape": (4, 35), "wrap": wrap, "metric": "manhattan"}
    som = SOM(algorithm="batch", n_epochs=1, sigma_end=1.5, init=start, **settings).fit(X)
    winners = SOM.from_codebook(start, **settings).predict(X)
    for unit, feature in np.ndindex(start.shape):
        pull = Gaussian()(som.grid_.squared_distances(unit, winners), 1.5) * ~np.isnan(
            X[:, feature]
        )
        if (keep := pull >= 1e-4).any():
            median = np.quantile(X[keep, feature], 0.5, weights=pull[keep], method="inverted_cdf")
            assert som.codebook_[unit, feature] == median


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_feature_of_weight_zero_is_mapped_but_decides_nothing(algorithm, rng):
    x = rng.random(4000)
    X = np.column_stack([x, 1000 * rng.normal(size=4000), 5 * x])
    som = SOM((1, 12), algorithm=algorithm, feature_weights=[1, 0, 0], random_state=0).fit(X)
    assert som.quantization_error(X) < 0.03
    np.testing.assert_allclose(som.codebook_[:, 2], 5 * som.codebook_[:, 0], atol=1e-6)


def test_blocks_count_by_their_weight(rng):
    X = rng.normal(size=(1000, 11)) * ([100] * 10 + [1])
    shares = SOM((3, 3), blocks=[([10], 3)]).fit(X).space_.weights * X.var(axis=0)
    assert shares[10] / shares[:10].sum() == pytest.approx(3)


def test_a_large_sparse_matrix_is_never_made_dense(rng):
    X = sparse.random_array((30_000, 30_000), density=1e-4, rng=rng, dtype="f")
    tracemalloc.start()
    SOM((4, 4), metric="cosine", random_state=0).fit(X).assess(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_medians_of_many_rows_found_through_bins_are_the_same(rng, monkeypatch, dtype):
    X = rng.standard_cauchy((20_000, 4)).astype(dtype)
    X[:, 1], X[:, 2], X[::7, 3] = X[:, 1].round(), 3, np.nan
    weights = rng.integers(0, 3, len(X))
    som = hk.SOM((3, 4), metric="manhattan", algorithm="batch", n_epochs=3, random_state=0)
    binned = som.fit(X, sample_weight=weights).codebook_
    monkeypatch.setattr("hebbkit.maps.medians._MOST_BINS", 0)
    assert (binned == som.fit(X, sample_weight=weights).codebook_).all()
