import copy
import functools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk
from hebbkit import HebbianPCA
from hebbkit.core.arrays import frozen
from hebbkit.core.loop import LayerArrays, Schedule, present
from hebbkit.demos.clouds import gaussian
from hebbkit.features.averages import averages
from hebbkit.features.pca import NETWORKS

RECIPES = NETWORKS.recipes
ORDERED = ["sanger", "rubner-tavan", "apex", "ccipca"]
PCA_RULES = [rule for rule in RECIPES if rule != "specialising"]
VARIANCES = [4, 2, 1, *[0.25] * 7]


@functools.cache
def benchmark(seed=0):
    return gaussian(VARIANCES, 20_000, seed)


def assert_finds_the_components(model, axes, rule):
    basis = np.linalg.qr(model.components_.T).Q
    assert np.linalg.norm(basis @ basis.T - axes[:3].T @ axes[:3]) / 3**0.5 < 0.05
    if rule in ORDERED:
        assert np.abs(np.vecdot(model.components_, axes[:3])).min() > 0.99


@parametrize_with_checks([HebbianPCA(), HebbianPCA(batch_size=1, n_epochs=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", PCA_RULES)
def test_textbook_schedules(rule, seed):
    X, axes = benchmark(seed)
    own = rule in ("ccipca", "similarity-matching")
    schedule = {} if own else {"learning_rate": 0.01, "half_life": 500}
    model = HebbianPCA(3, rule=rule, batch_size=1, n_epochs=1, random_state=9, **schedule).fit(X)
    assert_finds_the_components(model, axes, rule)
    if rule in ("rubner-tavan", "apex"):
        assert np.abs(model.competition_state_).max() < 0.15
    elif rule == "foldiak":
        np.testing.assert_allclose(np.corrcoef(model.transform(X).T), np.eye(3), atol=0.1)
    elif rule not in ORDERED:
        assert ((model.components_ @ axes.T) ** 2 @ VARIANCES).sum() == pytest.approx(7, abs=0.05)


@pytest.mark.parametrize("batch_size", [None, 1])
@pytest.mark.parametrize(("scale", "dtype"), [(1e-6, "f4"), (1e6, "f8")])
@pytest.mark.parametrize("rule", PCA_RULES)
def test_the_default_rate_suits_any_scale(rule, scale, dtype, batch_size):
    X, axes = benchmark()
    rows = ((X + 100) * scale).astype(dtype)
    model = HebbianPCA(3, rule=rule, batch_size=batch_size, random_state=1).fit(rows)
    assert_finds_the_components(model, axes, rule)
    outputs = model.transform(rows)
    np.testing.assert_allclose(model.explained_variance_, outputs.var(axis=0), rtol=0.03)
    assert np.var(model.inverse_transform(outputs) - rows) / scale**2 == pytest.approx(
        0.175, rel=0.03
    )


@pytest.mark.parametrize("load", [load_wine, load_digits])
def test_small_tables_match_exact_pca(load):
    X = load().data
    model, exact = HebbianPCA(5, random_state=0).fit(X), PCA(5).fit(X)
    assert np.abs(np.vecdot(model.components_, exact.components_)).min() > 0.9999
    np.testing.assert_allclose(
        model.explained_variance_ratio_, exact.explained_variance_ratio_, rtol=1e-3
    )


def test_a_rule_that_cannot_converge_says_so():
    with pytest.warns(ConvergenceWarning, match="Standardise"):
        HebbianPCA(3, rule="apex", random_state=0).fit(load_wine().data)


@pytest.mark.parametrize("chunk", [1, 50, 5000])
@pytest.mark.parametrize("rule", ["sanger", "ccipca", "similarity-matching", "apex"])
def test_streams_in_chunks_of_any_size(rule, chunk, tmp_path):
    X, axes = benchmark()
    X, model = X[: 20_000 if chunk > 1 else 1500] + 7, HebbianPCA(1, rule=rule, random_state=1)
    hk.save(model.partial_fit(X[:chunk]), tmp_path / "m")
    model = hk.load(tmp_path / "m")
    for start in range(chunk, len(X), chunk):
        model.partial_fit(X[start : start + chunk])
    assert abs(model.components_[0] @ axes[0]) > 0.95
    assert model.explained_variance_[0] == pytest.approx(4, rel=0.2)
    np.testing.assert_allclose(model.mean_, X.mean(axis=0))


@pytest.mark.parametrize("settings", [{}, {"batch_size": 1}, {"rule": "ccipca", "batch_size": 1}])
def test_forgetting_follows_a_drifting_stream(settings):
    (old, _), (new, axes) = benchmark(0), benchmark(1)
    model = HebbianPCA(1, forgetting=0.002, random_state=0, **settings)
    model.partial_fit(old).partial_fit(new[:5000] + 3)
    assert abs(model.components_[0] @ axes[0]) > 0.97
    np.testing.assert_allclose(model.mean_, 3, atol=0.3)


def test_one_pass_over_sorted_rows_on_any_threads_in_bounded_memory(rng):
    X = rng.standard_normal((200_000, 100), np.float32)
    X[:, :4] *= [5, 4, 3, 2]
    X = X[X[:, 1].argsort()]
    one = HebbianPCA(4, random_state=0, n_jobs=1).fit(X)
    tracemalloc.start()
    two = HebbianPCA(4, random_state=0, n_jobs=2).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(one.components_, two.components_)
    assert np.abs(one.components_.diagonal()).min() > 0.995
    assert peak < 5e6


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 9))
def test_batch_averages(n, width, count):
    rng = np.random.default_rng(n)
    X, filters, origin = (
        rng.normal(size=(80, width)),
        rng.normal(size=(count, width)),
        rng.normal(size=width),
    )
    rows = rng.permutation(80)[:n]
    x = (X[rows] - origin) / 2
    for result in (averages(A, rows, origin, 0.5, filters, 1) for A in (X, np.asfortranarray(X))):
        for got, expected in zip(
            result, (filters @ x.T @ x / n, x.mean(axis=0), (x**2).sum() / n), strict=True
        ):
            np.testing.assert_allclose(got, expected, atol=1e-10)


@pytest.mark.parametrize("rule", [rule for rule in RECIPES if rule != "ccipca"])
def test_a_batch_of_one_equals_the_compiled_rule(rule, rng):
    recipe, x = RECIPES[rule], rng.normal(size=(1, 6))
    links = recipe.competition.initial_state(3)
    if links.ndim == 2:
        recipe.competition.adapt(rng.normal(size=3), 0.1, links)
    recipe.constraint.prepare(weights := rng.random((3, 6)))
    arrays = LayerArrays(weights, links, recipe.rule.initial_state(weights), np.zeros(6))
    y, after = recipe.competition(x @ weights.T, links), copy.deepcopy(arrays)
    change = recipe.rule.mean_change(weights, y.T @ x, y.T @ y)
    link_change = recipe.competition.mean_change(links, y.T @ y)
    present(recipe, Schedule(1e-5), after, frozen(x), np.arange(1), 0, 0.0)
    recipe.constraint.prepare(expected := weights + 1e-5 * change)
    np.testing.assert_allclose(after.weights, expected, atol=1e-8, rtol=0)
    np.testing.assert_allclose(
        after.competition_state, links + 1e-5 * link_change, atol=1e-12, rtol=0
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("settings", [{"learning_rate": 0.005, "n_epochs": 1}, {}])
def test_detectors_specialise_only_if_they_compete_for_inputs(settings, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5000, 3)).repeat(4, axis=1) + rng.normal(0, 0.5, (5000, 12))
    model = HebbianPCA(3, rule="specialising", random_state=seed, **settings).fit(X)
    plain = hk.Layer(3, rule="hebb", constraint="shared-inputs", learning_rate=0.005, n_epochs=1)
    plain.set_params(init=rng.uniform(0.3, 0.37, (3, 12))).fit(X)
    shares, unshared = (m.weights_.reshape(3, 3, 4).sum(axis=2) for m in (model, plain))
    assert sorted(shares.argmax(axis=0)) == [0, 1, 2]
    assert (shares.max(axis=0) / shares.sum(axis=0)).min() > 0.85
    assert (unshared.max(axis=0) / unshared.sum(axis=0)).min() < 0.85


def test_bad_input_and_constant_data():
    X = benchmark()[0].copy()
    model = HebbianPCA(2).fit(X)
    before, X[12_345, 4] = model.components_, np.nan
    with pytest.raises(hk.InputError, match="Row 12345"):
        model.partial_fit(X)
    np.testing.assert_array_equal(model.components_, before)
    with pytest.raises(hk.DivergenceError):
        HebbianPCA(2, learning_rate=5).fit(X[:100])
    for rule in RECIPES:
        assert not HebbianPCA(rule=rule).fit(np.ones((9, 3))).transform(np.ones((1, 3))).any()


def test_infomax_on_wide_rows_follows_the_plain_gradient(rng):
    X, steps = rng.normal(size=(8, 30)), []
    model = hk.InfoMax(3, noise=0.5, max_steps=5, random_state=0)
    model.fit(X, callback=lambda progress: steps.append(progress.weights))
    W, C = steps[-2], np.cov(X.T, bias=True)
    W = W + 0.1 * np.linalg.inv(W @ C @ W.T + 0.5 * np.eye(3)) @ W @ C
    assert model.components_ == pytest.approx(W / np.linalg.norm(W, axis=1, keepdims=True))
