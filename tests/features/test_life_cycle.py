"""Settings that change, steps, large input and model selection, for every detector."""

import re

import dask.array as da
import numpy as np
import pytest
import sklearn
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hebbkit as hk
from hebbkit.data.parts import Parts

X = np.random.default_rng(0).normal(size=(300, 4)) * [6, 4, 2, 1]
LAYERS = [
    hk.Layer(2, n_epochs=2, random_state=0),
    hk.Detector(n_epochs=2, random_state=0),
    hk.HebbianPCA(2, random_state=0),
    hk.HebbianPCA(2, batch_size=1, n_epochs=2, random_state=0),
    hk.WinnerTakeAll(3, n_epochs=2, random_state=0),
    hk.KWinners(3, n_epochs=2, random_state=0),
    hk.LateralRing(6, n_epochs=1, random_state=0),
]
MINI_BATCH = hk.MiniBatchCompetitive(3, random_state=0)
INFOMAX = hk.InfoMax(max_steps=40, random_state=0)
MODELS = [*LAYERS, MINI_BATCH, INFOMAX]


@pytest.mark.parametrize("model", LAYERS, ids=repr)
def test_a_new_rate_is_honoured(model):
    model = clone(model).fit(X)
    before = model.weights_
    slow = dict.fromkeys({"learning_rate", "learning_rate_end"} & model.get_params().keys(), 1e-12)
    assert_allclose(model.set_params(**slow).partial_fit(X).weights_, before, atol=1e-6)
    model.set_params(**dict.fromkeys(slow, 1e-3))
    assert np.abs(model.partial_fit(X).weights_ - before).max() > 1e-4


def test_a_rate_given_later_applies_to_the_raw_input():
    pca = hk.HebbianPCA(2, centre=False, random_state=0).fit(X)
    variances = pca.explained_variance_
    layer = hk.Layer(2, rule="sanger", centre=False, init=pca.weights_, learning_rate=1e-3)
    pca.set_params(learning_rate=1e-3).partial_fit(X[:20])
    assert_allclose(pca.weights_, layer.partial_fit(X[:20]).weights_)
    assert_allclose(pca.explained_variance_, variances, rtol=0.1)


@pytest.mark.parametrize("kind", [hk.Layer, hk.Detector])
def test_one_local_rule_takes_over_from_another(kind):
    settings = {"learning_rate": 1e-3, "centre": False, "random_state": 0}
    model = kind(rule="oja", **settings).partial_fit(X)
    hebb = kind(rule="hebb", init=model.weights_, **settings).partial_fit(X[:9])
    assert_array_equal(model.set_params(rule="hebb").partial_fit(X[:9]).weights_, hebb.weights_)


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (LAYERS[0], "rule", "sanger"),
        (LAYERS[0], "competition", "apex"),
        (LAYERS[0], "centre", False),
        (LAYERS[1], "rule", "conditional"),
        (LAYERS[2], "rule", "apex"),
        (LAYERS[6], "tuning", 0.3),
        *((model, "n_components", 4) for model in (*LAYERS, MINI_BATCH)),
    ],
    ids=str,
)
def test_a_change_that_the_state_depends_on_is_refused(model, name, value):
    model = clone(model).fit(X)
    answer = model.transform(X)
    with pytest.raises(hk.InputError, match=f"{name} has changed"):
        model.set_params(**{name: value}).partial_fit(X)
    assert_array_equal(model.transform(X), answer)


def test_the_winners_and_the_conscience_can_change():
    model = clone(LAYERS[5]).fit(X).set_params(n_winners=1).partial_fit(X)
    assert_array_equal(model.transform(X).sum(axis=1), 1)
    model = clone(LAYERS[4]).fit(X)
    shares = model.competition_state_
    assert_array_equal(model.set_params(conscience=0).partial_fit(X).competition_state_, shares)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_steps_equal_a_fit_and_can_be_closed_early(model):
    stepped, stopped = clone(model), clone(model)
    assert len(list(stepped.steps(X))) > 2
    assert_array_equal(stepped.components_, clone(model).fit(X).components_)
    threads = threadpoolctl.threadpool_info()
    steps = stepped.steps(X)
    _, second = next(steps), next(steps)
    assert threadpoolctl.threadpool_info() == threads
    steps.close()
    stopped.fit(X, callback=lambda progress: progress.step == 2)
    assert_array_equal(stepped.components_, second.weights)
    assert_array_equal(stepped.transform(X), stopped.transform(X))
    assert np.all(getattr(stepped, "explained_variance_", 1) > 0)


@pytest.mark.parametrize(
    "model",
    [MINI_BATCH, INFOMAX, hk.WinnerTakeAll(3, init=np.eye(3, 4), conscience=0, random_state=0)],
    ids=repr,
)
@pytest.mark.parametrize("source", ["file", "dask"])
def test_large_files_and_dask_collections(model, source, monkeypatch, tmp_path):
    monkeypatch.setattr("hebbkit.data.parts.MOST_HELD", 2**13)
    monkeypatch.setattr("hebbkit.data.parts.PART_VALUES", 2**12)
    rows = np.repeat(9 * np.eye(3, 4), 4000, axis=0) + np.resize(X, (12_000, 4)) / 9
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",")
    large = tmp_path / "rows.csv" if source == "file" else da.from_array(rows, (5000, 4))
    model, whole = clone(model).fit(large), clone(model).fit(rows)
    assert model.score(large) == pytest.approx(whole.score(rows), rel=0.05)
    assert np.asarray(model.transform(large)).shape == (12_000, model.n_components)


@pytest.mark.parametrize("model", [*LAYERS, MINI_BATCH], ids=repr)
def test_partial_fit_takes_parts_in_order(model):
    in_turn = clone(model).partial_fit(X[:200]).partial_fit(X[200:])
    assert_array_equal(clone(model).partial_fit(Parts.of(X, 200)).components_, in_turn.components_)
    before = in_turn.components_.copy()
    with pytest.raises(ValueError, match="features"):
        in_turn.partial_fit(Parts([X, X[:, :3]]))
    assert_array_equal(in_turn.components_, before)


@pytest.mark.parametrize("model", [MINI_BATCH, INFOMAX, LAYERS[4]], ids=repr)
def test_weighted_scores_and_metadata_routing(model, tmp_path):
    counts = np.arange(300) % 3
    model = clone(model).fit(X)
    repeated = model.score(X.repeat(counts, axis=0))
    assert model.score(X, sample_weight=counts) == pytest.approx(repeated)
    with pytest.raises(hk.InputError, match="sample_weight"):
        model.score(X, sample_weight=-counts)
    with sklearn.config_context(enable_metadata_routing=True):
        assert np.isfinite(make_pipeline(StandardScaler(), model).fit(X).score(X))
        search = GridSearchCV(model, {"n_components": [1, 2]}, cv=2).fit(X)
        assert search.best_params_ == {"n_components": 2}
        hk.save(model.set_score_request(sample_weight=True), tmp_path / "m")
    assert hk.load(tmp_path / "m").score(X) == model.score(X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_setting_has_a_meaning(model):
    for name in model.get_params():
        assert re.search(rf"(?m)^{name} : .*\n    \S", model.__doc__), name
