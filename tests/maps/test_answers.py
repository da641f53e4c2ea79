import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk
from hebbkit import SOM, SOMClassifier, SOMRegressor

X, TRUTH = make_blobs([900, 500, 300, 60], 6, centers=12 * np.eye(4, 6), random_state=0)


@parametrize_with_checks([SOMClassifier(), SOMRegressor((12, 12))])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_clusters_are_chosen_or_given_and_profiled(tmp_path):
    hk.save(SOM(random_state=0).fit(X), tmp_path / "m")
    som = hk.load(tmp_path / "m")
    np.testing.assert_array_equal(som.predict_cluster(X), TRUTH)
    first = som.cluster_profile(X).group_by("cluster", maintain_order=True).first()
    assert first["feature"].to_list() == ["x0", "x1", "x2", "x3"]
    np.testing.assert_allclose(first["mean"], [X[k == TRUTH, k].mean() for k in range(4)])
    assert len(set(som.set_params(n_clusters=7).unit_clusters_)) == 7
    assert adjusted_rand_score(som.set_params(n_clusters=4).predict_cluster(X), TRUTH) == 1


def test_summaries_follow_their_rows_in_any_order(rng):
    som, places, values = (
        SOM.from_codebook([[0], [5], [9]], (1, 3)),
        np.array([[9], [0], [9], [0]]),
        np.array([10, 0, 12, 2]),
    )
    for order in (np.arange(4), rng.permutation(4)):
        np.testing.assert_equal(
            som.summarise(places[order], values[order], "median"), [[1, np.nan, 11]]
        )
    assert som.summarise(places, list("baba"), "mode").tolist() == [["a", None, "b"]]


def test_anomalies_scattered_or_in_a_clump(rng):
    scattered, clump = (
        X[:10] + np.eye(6)[5] * rng.uniform(9, 30, (10, 1)),
        rng.normal(size=(15, 6)) * 0.1 - 25 * np.eye(6)[4],
    )
    rows = np.vstack([X, scattered, clump])
    som = SOM(random_state=0).fit(rows)
    scores = som.anomaly_score(rows)
    assert roc_auc_score(np.arange(len(rows)) >= len(X), scores) > 0.97
    assert np.mean(scores > som.anomaly_threshold(0.05)) == pytest.approx(0.05, abs=0.002)
    assert np.abs(som.explain(clump)).argmax(axis=1).tolist() == [4] * 15
    assert som.drift(rows) == pytest.approx(1)
    assert som.drift(rows + 5) > 3


@pytest.mark.parametrize("lattice", ["hex", "rect"])
def test_projection_is_exact_on_a_flat_map(lattice, rng):
    grid = hk.Grid((5, 6), lattice)
    places = grid.positions + rng.uniform(-0.3, 0.3, (30, 2))
    som = SOM.from_codebook(3 * grid.positions, (5, 6), lattice=lattice)
    np.testing.assert_allclose(som.project(3 * places), places)
    assert som.neighbourhood_preservation(3 * places, 3) == pytest.approx(1)
    assert (
        SOM.from_codebook(rng.permutation(som.codebook_), (5, 6)).neighbourhood_preservation(
            3 * places, 3
        )
        < 0.7
    )


def test_labels_are_not_positions():
    rows = [[0, 0]] * 5 + [[1, 1]] * 5
    assert SOMClassifier().fit(rows, [3] * 5 + [7] * 5).predict([[0, 0], [1, 1]]).tolist() == [3, 7]
    assert SOMClassifier().fit(rows, [-1] * 5 + [1] * 5).predict([[0, 0]]).tolist() == [-1]


def test_few_labels_go_a_long_way(rng, tmp_path):
    digits, labels = load_digits(return_X_y=True)
    few = np.where(rng.random(len(labels)) < 0.1, labels, -1)
    hk.save(SOMClassifier(unlabelled=-1, random_state=0).fit(digits, few), tmp_path / "m")
    assert hk.load(tmp_path / "m").score(digits, labels) > 0.85
    targets = np.where(rng.random(len(X)) < 0.2, X[:, 0], np.nan)
    assert SOMRegressor(som=hk.TableMap(), random_state=0).fit(X, targets).score(X, X[:, 0]) > 0.9


def test_restarts_and_sizes(rng):
    sheet = rng.random((600, 2)) * [3, 1]
    best, runs, stability = hk.best_of(SOM((5, 12), init="sample", random_state=0), sheet, 4)
    assert best.quantization_error(sheet) == runs["quantization_error"].min()
    assert (
        stability
        > 0.9
        > hk.best_of(
            SOM((5, 12), init="sample", random_state=0), rng.normal(size=(600, 30)), 3
        ).stability
    )
    table = hk.compare_sizes(SOM(random_state=0), sheet, [(2, 4), (20, 40)])
    assert table["held_out_error"][0] > table["held_out_error"][1] > table["training_error"][1]
