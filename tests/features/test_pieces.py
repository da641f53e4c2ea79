"""Pieces as objects, and the user's own: their globals, random numbers and faster forms."""

import random
from dataclasses import field

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit import rules
from hebbkit.core import compiling

X = np.random.default_rng(0).normal(size=(200, 4)) * [3, 2, 1, 0.5]
GAIN = 1.0
GAINS = np.ones(1)


class ReadsGlobals(hk.LocalRule):
    def change(self, w, x, y):
        return GAIN * GAINS[0] * y * (x - y * w)


@numba.njit
def draw():
    return np.random.random()  # noqa: NPY002


@numba.njit
def seed_numba(seed):
    np.random.seed(seed)  # noqa: NPY002


class Noisy(hk.LocalRule):
    def initial_state(self, weights):
        return np.random.normal(size=2)  # noqa: NPY002

    def change(self, w, x, y):
        return y * (x - y * w) + np.random.normal() + random.random()  # noqa: NPY002


class NoisyThroughAHelper(hk.LocalRule):
    def change(self, w, x, y):
        return y * (x - y * w) + draw()


class Stochastic(hk.Competition):
    def compete(self, net, y, state):
        y[:] = 0
        y[np.random.randint(len(y))] = 1  # noqa: NPY002


def test_a_changed_global_takes_effect(monkeypatch):
    def fitted(rule, rate):
        return hk.Layer(rule=rule, learning_rate=rate, n_epochs=1, random_state=0).fit(X).weights_

    assert_allclose(fitted(ReadsGlobals(), 1e-3), fitted("oja", 1e-3))
    monkeypatch.setitem(globals(), "GAINS", gains := np.ones(1))
    gains[0] = 2
    assert_allclose(fitted(ReadsGlobals(), 1e-3), fitted("oja", 2e-3))
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert_allclose(fitted(ReadsGlobals(), 1e-3), fitted("oja", 6e-3))


def test_a_loop_is_compiled_again_only_when_an_enclosed_value_changes():
    def make(source, method):
        return lambda x: method(x) + source

    def scaled(x):
        return factor * x

    factor = 2
    loop = compiling.compiled(make, [scaled])
    assert loop(5) == 10
    assert compiling.compiled(make, [scaled]) is loop
    factor = 3
    assert compiling.compiled(make, [scaled])(5) == 15


@pytest.mark.parametrize(
    "pieces",
    [{"rule": Noisy()}, {"rule": NoisyThroughAHelper()}, {"competition": Stochastic()}],
    ids=str,
)
def test_random_pieces_repeat_under_one_seed(pieces):
    def outcome(seed, callback=None):
        layer = hk.Layer(2, init=np.eye(2, 4), learning_rate=1e-3, random_state=seed, **pieces)
        layer.set_params(n_epochs=1).fit(X[:1].repeat(50, axis=0), callback=callback)
        layer.partial_fit(X)
        return np.concatenate([layer.rule_state_, layer.transform(X).ravel()])

    assert_array_equal(outcome(0), outcome(0, lambda progress: draw() > 1))
    assert np.abs(outcome(0) - outcome(1)).max() > 1e-3


def test_random_pieces_leave_the_global_generators_alone():
    def draws(between):
        np.random.seed(1)  # noqa: NPY002
        random.seed(1)
        seed_numba(1)
        between()
        return np.random.random(), random.random(), draw()  # noqa: NPY002

    layer = hk.Layer(2, rule=Noisy(), n_epochs=1, random_state=0)
    assert draws(lambda: layer.fit(X).partial_fit(X)) == draws(lambda: None)
    memory = hk.PatternAssociator(NoisyThroughAHelper(), learning_rate=1e-3, random_state=0)
    assert draws(lambda: memory.fit(X, X)) == draws(lambda: None)


def test_each_call_of_partial_fit_draws_new_numbers():
    layer = hk.Layer(rule=Noisy(), learning_rate=1e-3, random_state=0)
    path = [layer.partial_fit(np.zeros((1, 4))).weights_ for _ in range(3)]
    assert not np.allclose(*np.diff(path, axis=0))


@pytest.mark.parametrize(
    ("kind", "piece", "name"),
    [
        (hk.HebbianPCA, rules.Sanger(), "sanger"),
        (hk.HebbianPCA, rules.CCIPCA(), "ccipca"),
        (hk.HebbianPCA, rules.Subspace(), "subspace"),
        (hk.HebbianPCA, rules.Apex(), "apex"),
        (hk.HebbianPCA, rules.SimilarityMatching(), "similarity-matching"),
        (hk.Detector, rules.Normalised(), "normalised"),
        (hk.Detector, rules.BCM(), "bcm"),
    ],
)
def test_an_object_serves_wherever_its_name_does(kind, piece, name):
    by_object, by_name = (kind(rule=rule, random_state=0).fit(X) for rule in (piece, name))
    assert_array_equal(by_object.weights_, by_name.weights_)


@pytest.mark.parametrize("rule", [rules.Sanger, "sangr", rules.Linear()], ids=str)
def test_what_is_no_network_is_refused(rule):
    with pytest.raises(hk.InputError, match=r"rule must be (an object|one of 'sanger')"):
        hk.HebbianPCA(rule=rule).fit(X)


class Frozen(rules.Sanger):
    def update(self, weights, x, y, rate, state):
        pass


class Renamed(rules.Sanger):
    pass


class Leaking(rules.Competitive):
    def change(self, w, x, y):
        return -w


class Loser(rules.TopK):
    def compete(self, net, y, state):
        y[:] = net == net.min()


class Opposite(rules.Dot):
    def match(self, weights, x, net):
        net[:] = -(weights * x).sum(axis=1)


@pytest.mark.parametrize("batch_size", [None, 50])
def test_a_new_equation_does_not_inherit_the_batch_form(batch_size):
    def fitted(rule, n_epochs):
        settings = {"batch_size": batch_size, "n_epochs": n_epochs, "random_state": 0}
        return hk.HebbianPCA(rule=rule, **settings).fit(X).weights_

    assert_array_equal(fitted(Frozen(), 2), fitted("sanger", 0))
    assert_array_equal(fitted(Renamed(), 2), fitted("sanger", 2))


def test_a_new_equation_does_not_inherit_other_shortcuts():
    pieces = {"match": Opposite(), "competition": Loser(), "rule": Leaking()}
    layer = hk.Layer(2, learning_rate=0.5, init=np.eye(2, 4), **pieces).partial_fit(X[:1])
    assert_array_equal(layer.weights_, np.eye(2, 4) / 2)
    assert_array_equal(layer.transform(X).argmax(axis=1), X[:, :2].argmax(axis=1))


class Brief(hk.LocalRule):
    gains: np.ndarray = field(default_factory=lambda: np.ones(2))
    n_patterns = 400
    centred = False

    def change(self, w, x, y):
        return self.gains[1]

    def initial_weights(self, rows, n_units, rng):
        return np.ones((n_units, rows.shape[1]))

    def default_rate(self, mean_square):
        return 0.01


def test_a_rule_declares_its_own_defaults():
    layer = hk.Layer(rule=Brief()).fit(X)
    assert_allclose(layer.weights_, 1 + 400 * 0.01)
    assert not layer.mean_.any()


def test_a_rule_with_an_array_parameter_goes_on_after_loading(tmp_path):
    hk.save(pca := hk.HebbianPCA(rule=Brief(), n_epochs=1).fit(X), tmp_path / "m")
    loaded = hk.load(tmp_path / "m", Brief)
    assert_array_equal(loaded.partial_fit(X).weights_, pca.partial_fit(X).weights_)


@pytest.mark.parametrize(("fewest", "most"), [(0, 0), (1, 1), (1, 3), (2, 5), (2, 9)])
def test_the_widest_gap_is_the_same_for_one_pattern_as_for_many(fewest, most, rng):
    competition, net = rules.WidestGap(fewest, most), rng.integers(-2, 6, (200, 5)) * 1.0
    singly = np.empty_like(net)
    for row, y in zip(net, singly, strict=True):
        competition.compete(row, y, None)
    assert_array_equal(singly, competition(net))
