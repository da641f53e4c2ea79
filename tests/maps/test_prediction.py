import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_moons
from sklearn.metrics import r2_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.utils import get_tags

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.maps.blending import Anchors, neighbours
from hebbkit.maps.fusion import FusedMap, Labels
from hebbkit.maps.space import METRICS, Space
from tests.stored import STORED

DIGITS, CLASSES = load_digits(return_X_y=True)
PLAIN = {"label_weight": 0, "n_neighbours": 1}


@pytest.mark.parametrize("prepare", [np.asarray, scale])
@pytest.mark.parametrize("load", [load_digits, load_wine, load_breast_cancer])
def test_it_is_as_accurate_as_five_nearest_neighbours(load, prepare):
    X, y = load(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    ours, theirs = (
        cross_val_score(model, prepare(X), y, cv=folds).mean()
        for model in (hk.SOMClassifier(random_state=0), KNeighborsClassifier(5))
    )
    assert ours > theirs - 0.02


def test_neighbours_are_those_that_sorting_finds(rng):
    rows, points = rng.integers(4, size=(200, 3)) * 1.0, rng.integers(4, size=(50, 3)) + 0.5
    hits = rng.random(50) + 1
    rows[7] = np.nan
    near = neighbours(rows, points, hits, Space("euclidean", np.ones(3)), 12)
    assert (near.units[7] == -1).all()
    table = cdist(rows[8:], points)
    order = np.argsort(table, kind="stable")
    assert_array_equal(near.units[8:], order[:, :12])
    distances = np.sort(table)
    weights = (1 + 1e-9 - (distances[:, :12] / distances[:, 12:13]) ** 2) ** 2 * hits[order[:, :12]]
    assert_allclose(near.weights[8:], weights / weights.sum(axis=1, keepdims=True), atol=1e-12)


def test_interpolation_is_locally_linear_ridge_regression(rng):
    anchors = Anchors(rng.normal(size=(60, 4)), rng.normal(size=(60, 2)), rng.random(60) + 1)
    rows, space = rng.normal(size=(300, 4)), Space("euclidean", np.ones(4))
    near = neighbours(rows, anchors.points, anchors.counts, space, 10)
    found = anchors.interpolate(rows, space, 10, 2)
    for row, units, weights, answer in zip(rows, near.units, near.weights, found, strict=True):
        design = np.column_stack([np.ones(10), anchors.points[units] - row])
        ridge = 0.04 * weights @ np.sum(design[:, 1:] ** 2, axis=1) * np.diag([0, 1, 1, 1, 1])
        weighted = design.T * weights
        wanted = np.linalg.solve(weighted @ design + ridge, weighted @ anchors.values[units])
        assert_allclose(answer, wanted[0], atol=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", METRICS)
def test_fused_winners_are_nearest_in_features_and_known_labels(metric, form, rng):
    X, targets = rng.normal(size=(200, 5)), rng.normal(size=(200, 2))
    known = rng.random((200, 2)) < 0.7
    space, scales = Space(metric, np.ones(5)), np.array([0.5, 2])
    fused = FusedMap(rng.normal(size=(30, 5)), space, rng.normal(size=(30, 2)), np.ones(2), scales)
    gaps = np.abs(targets[:, None] - fused.unit_labels) * scales * known[:, None]
    table = space.table(X, fused.codebook, 1)
    if metric == "manhattan":
        table += gaps.sum(axis=2)
    else:
        table = (2 * table if space.angular else table**2) + np.sum(gaps**2, axis=2)
    found = fused.winners(form(X), Labels(sparse.csr_array(targets * known), known), 1)
    assert_array_equal(found, table.argmin(axis=1))


@pytest.mark.parametrize("kind", [hk.SOMClassifier, hk.SOMRegressor])
def test_labels_turn_the_map_towards_the_feature_that_matters(kind, rng):
    X = rng.normal(size=(4000, 12))
    X[:, 0] *= 0.7
    y = (X[:, 0] > 0) * 1
    shaped, plain = (kind(label_weight=w, random_state=0).fit(X[::2], y[::2]) for w in (1, 0))
    assert shaped.som_.codebook_[:, 0].std() > 1.5 * plain.som_.codebook_[:, 0].std()
    assert shaped.score(X[1::2], y[1::2]) > plain.score(X[1::2], y[1::2]) + 0.03
    assert_array_equal(plain.som_.codebook_, hk.SOM(random_state=0).fit(X[::2]).codebook_)


@pytest.mark.parametrize(
    "settings", [{"algorithm": "online"}, *({"metric": metric} for metric in METRICS)], ids=str
)
def test_the_shaped_map_is_a_true_ordered_map(settings):
    given = hk.SOM(random_state=0, **settings)
    model = hk.SOMClassifier(som=given).fit(DIGITS[::2], CLASSES[::2])
    som = model.som_
    assert som.get_params() == given.get_params()
    assert_array_equal(som.labels_, som.predict(DIGITS[::2]))
    assert_array_equal(som.hits(), som.hits(DIGITS[::2]))
    assert som.topographic_error(DIGITS) < given.fit(DIGITS[::2]).topographic_error(DIGITS) + 0.04
    assert model.score(DIGITS[1::2], CLASSES[1::2]) > 0.94


def test_probabilities_are_nearer_the_truth_than_a_units_shares(rng):
    X = rng.normal(size=(20_000, 3))
    true = expit(2 * X[:, 0])
    model = hk.SOMClassifier(random_state=0).fit(X, rng.random(len(X)) < true)
    found = model.predict_proba(X)
    assert found.min() >= 0
    assert_allclose(found.sum(axis=1), 1)
    shares = model.unit_values_[model.som_.labels_]
    assert np.abs(found[:, 1] - true).mean() < min(0.06, np.abs(shares[:, 1] - true).mean())


def test_labels_spread_along_the_unlabelled_rows():
    X, y = make_moons(2000, noise=0.05, random_state=0)
    tips = np.abs(X[:, 1] - 0.25) < 0.35  # Where the moons are level with each other.
    known = np.flatnonzero(tips)[:12]
    few = np.where(np.isin(np.arange(2000), known), y, -1)
    model = hk.SOMClassifier(unlabelled=-1, random_state=0).fit(X, few)
    assert model.score(X, y) > KNeighborsClassifier(1).fit(X[known], y[known]).score(X, y)


@pytest.mark.parametrize("count", [20, 60, 200])
def test_few_labels_go_further_than_on_a_plain_map(count, rng):
    gain = 0
    for _ in range(3):
        few = np.where(rng.permutation(len(CLASSES)) < count, CLASSES, np.nan)
        gain += hk.SOMClassifier(random_state=0).fit(DIGITS, few).score(DIGITS, CLASSES)
        gain -= hk.SOMClassifier(random_state=0, **PLAIN).fit(DIGITS, few).score(DIGITS, CLASSES)
    assert gain > 0


def test_a_rare_distant_class_is_kept(rng):
    X = rng.normal(size=(10_000, 6))
    y = np.where(np.arange(10_000) < 20, 2, X[:, 0] > 0)
    X[:20] += 20
    assert (hk.SOMClassifier(random_state=0).fit(X, y).predict(X[:20]) == 2).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_missing_values(form, rng):
    X = np.where(rng.random(DIGITS.shape) < 0.2, np.nan, DIGITS)
    X[:2] = np.nan
    model = hk.SOMClassifier(random_state=0).fit(form(X[::2]), CLASSES[::2])
    assert model.score(form(X[1::2]), CLASSES[1::2]) > 0.93
    assert_allclose(model.predict_proba(form(X[:3]))[0], np.bincount(CLASSES[::2]) / 899)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_form_of_the_rows_gives_the_same_model(metric, rng, tmp_path):
    X = rng.normal(size=(600, 4)) * (rng.random((600, 4)) < 0.9)
    y = np.where(rng.random(600) < 0.7, X[:, 0] * X[:, 1], np.nan)
    pl.DataFrame(X).write_parquet(path := tmp_path / "rows.parquet")

    def answers(rows, n_jobs=None):
        som = hk.SOM((5, 6), metric=metric, init=X[:30], random_state=0, n_jobs=n_jobs)
        return hk.SOMRegressor(som=som).fit(rows, y).predict(rows)

    wanted = answers(X)
    assert_array_equal(answers(X, n_jobs=1), wanted)
    for rows in (sparse.csr_array(X), Parts.of(X, 250), path):
        assert_allclose(answers(rows), wanted, atol=1e-6)


def test_dask_rows():
    rows = pytest.importorskip("dask.array").from_array(DIGITS, chunks=(700, 64))
    found, wanted = (
        hk.SOMClassifier(random_state=0).fit(X, CLASSES).predict_proba(X) for X in (rows, DIGITS)
    )
    assert_allclose(found, wanted, atol=1e-6)


def test_a_table_map_with_categories(rng):
    kind, kg = rng.choice(["a", "b"], 600), rng.normal(70, 9, 600)
    table, y = {"kind": kind, "kg": kg}, np.where(kind == "a", kg, -kg)
    model = hk.SOMRegressor(som=hk.TableMap(encode=["kind"]), random_state=0).fit(table, y)
    assert model.score(table, y) > 0.99


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_several_targets_with_unknown_cells(form, rng):
    X = rng.random((1500, 3))
    y = np.column_stack([np.sin(4 * X[:, 0]), 1e6 * X[:, 1] * X[:, 2], X[:, 2] - 50])
    given = np.where(rng.random(y.shape) < [1, 0.6, 0.2], y, np.nan)
    model = hk.SOMRegressor(random_state=0).fit(X[:1000], form(given[:1000]))
    assert get_tags(model).target_tags.multi_output
    assert r2_score(y[1000:], model.predict(X[1000:]), multioutput="raw_values").min() > 0.93
    assert_allclose(model.predict([[np.nan] * 3])[0], np.nanmean(given[:1000], axis=0))


def test_the_unit_of_a_target_does_not_matter(rng):
    X = rng.random((400, 3))
    y = np.column_stack([X[:, 0] ** 2, X[:, 1] * X[:, 2]])
    one, other = (hk.SOMRegressor(random_state=0).fit(X, y * unit) for unit in (1, [1e6, 1e-6]))
    assert_allclose(other.predict(X) / [1e6, 1e-6], one.predict(X), atol=1e-9)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[1, None], [2, None]], "Column 1 of y has no label"),
        ([[None, None]] * 2, "No row has a label"),
        (np.ones((2, 1, 1)), r"\(rows, targets\); got \(2, 1, 1\)"),
        (np.ones((3, 2)), "X has 2 rows, but y has 3"),
    ],
)
def test_unusable_targets(y, message):
    with pytest.raises(hk.InputError, match=message):
        hk.SOMRegressor().fit([[0.0], [1.0]], y)


def test_one_neighbour_is_the_best_matching_unit():
    model = hk.SOMClassifier(random_state=0).fit(DIGITS, CLASSES).set_params(n_neighbours=1)
    assert_allclose(model.predict_proba(DIGITS), model.unit_values_[model.som_.labels_])


def test_shaping_is_the_last_step():
    seen = []
    model = hk.SOMClassifier((4, 4), random_state=0).fit(DIGITS, CLASSES, callback=seen.append)
    assert [(at.step, at.n_steps) for at in seen] == [(step, 11) for step in range(1, 12)]
    assert_array_equal(seen[-1].weights, model.som_.codebook_)


@pytest.mark.parametrize("name", ["som-classifier", "som-regressor"])
def test_a_format_1_model_has_the_settings_that_it_was_made_with(name):
    assert hk.load(STORED / f"format-1/{name}.safetensors").get_params().items() >= PLAIN.items()
