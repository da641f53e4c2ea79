"""Any rule serves in any memory that takes one, or the memory says why it cannot."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hebbkit as hk
from hebbkit import Hopfield, LinearAutoassociator, PatternAssociator, rules
from hebbkit.core.allowed import PieceOf
from hebbkit.data.parts import Parts

X = hk.patterns.sparse(12, 9, 3, 0)
Y = hk.patterns.sparse(12, 5, 2, 1)
SIGNS = hk.patterns.random(3, 16, random_state=0)
GAIN = 1.0

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Doubled(rules.Hebb):
    def change(self, w, x, y):
        return 2 * y * x


class Squashed(hk.LocalRule):
    leak: float = 0.1

    def change(self, w, x, y):
        return math.tanh(y * x) - self.leak * w if y > 0 else 0.0


class Counting(hk.Rule):
    def update(self, weights, x, y, rate, state):
        for unit in range(len(y)):
            state[unit] += y[unit] ** 2
            weights[unit] += rate * y[unit] * x / max(state[unit], 1)


def plain_loop(rule, cues, targets, rate):
    weights = np.zeros((targets.shape[1], cues.shape[1]))
    state = rule.initial_state(weights)
    for x, y in zip(cues, targets, strict=True):
        if isinstance(rule, hk.LocalRule):
            weights += rate * np.vectorize(rule.change, otypes="d")(weights, x, y[:, None])
        else:
            rule.update(weights, x, y, rate, state)
    return weights


@pytest.mark.parametrize(
    "rule", [Doubled(), Squashed(0.3), Counting(), rules.Oja(), rules.BCM(5)], ids=repr
)
def test_a_rule_without_a_batch_form_gets_what_its_equation_says(rule, tmp_path):
    net = PatternAssociator(rule, learning_rate=0.2).fit(X[:5], Y[:5])
    hk.save(net, tmp_path / "m")
    net = hk.load(tmp_path / "m", rule).partial_fit(sparse.csr_array(X[5:]), Y[5:])
    assert_allclose(net.weights_, plain_loop(rule, X, Y, 0.2), atol=1e-12)
    wanted = plain_loop(rule, SIGNS, SIGNS, 1 / 16) * (1 - np.eye(16))
    assert_allclose(Hopfield(rule).fit(SIGNS).weights_, wanted, atol=1e-12)
    assert_allclose(
        LinearAutoassociator(rule, learning_rate=1 / 16).fit(SIGNS).weights_, wanted, atol=1e-12
    )


def test_a_diluted_net_takes_local_rules_only():
    hebb, doubled = (
        PatternAssociator(rule, fan_in=4, random_state=0).fit(X, Y) for rule in ("hebb", Doubled())
    )
    assert_array_equal(doubled.weights_.toarray(), 2 * hebb.weights_.toarray())
    with pytest.raises(hk.InputError, match="Counting, which needs every connection"):
        PatternAssociator(Counting(), fan_in=4).fit(X, Y)


@pytest.mark.parametrize("name", ["correlational", "normalised", "covariance", "willshaw", "delta"])
def test_a_subclass_that_keeps_the_equation_keeps_the_batch_form(name):
    class Mine(rules.Rule.registered()[name]):
        pass

    mine, built_in = (PatternAssociator(rule).fit(X, Y) for rule in (Mine(), name))
    assert_array_equal(mine.weights_, built_in.weights_)
    assert_array_equal(mine.predict(X), built_in.predict(X))


def test_a_new_equation_cannot_have_statistics_of_all_the_pairs():
    class Mine(rules.Correlational):
        def change(self, w, x, y):
            return y * x

    with pytest.raises(hk.InputError, match=r"one pair at a time.*statistics of all the pairs"):
        PatternAssociator(Mine()).fit(X, Y)


def test_a_rule_that_cannot_be_compiled_runs_with_a_warning():
    class Tripled(rules.Hebb):
        def change(self, w, x, y):
            return 3 * super().change(w, x, y)

    class Named(hk.LocalRule):
        kind: str = "plain"

        def change(self, w, x, y):
            return 3 * y * x

    class Importing(hk.LocalRule):
        def change(self, w, x, y):
            import operator

            return 3 * operator.mul(y, x)

    for rule in (Tripled(), Named(), Importing()):
        with pytest.warns(UserWarning, match="plain Python"):
            assert_array_equal(PatternAssociator(rule).fit(X, Y).weights_, 3 * Y.T @ X)
        with pytest.raises(hk.InputError, match="fan_in needs a rule that compiles"):
            PatternAssociator(rule, fan_in=2).fit(X, Y)


def test_a_rule_that_oversteps_an_array_is_refused():
    class Overstepping(hk.Rule):
        def update(self, weights, x, y, rate, state):
            weights[len(y), 0] = 1

    with pytest.raises(hk.InputError, match="IndexError"):
        PatternAssociator(Overstepping()).fit(X, Y)


def test_a_rule_follows_its_globals_and_the_seed(monkeypatch):
    class Noisy(hk.LocalRule):
        def change(self, w, x, y):
            return GAIN * np.random.random()  # noqa: NPY002

    net = PatternAssociator(Noisy(), random_state=0)
    first = net.fit(X, Y).weights_
    assert not np.allclose(net.partial_fit(X, Y).weights_, 2 * first)
    monkeypatch.setitem(globals(), "GAIN", 2.0)
    assert_allclose(net.fit(X, Y).weights_, 2 * first)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((Hopfield, name) for name in ("hebb", "storkey", "projection", "covariance", "delta")),
        *((LinearAutoassociator, name) for name in ("hebb", "projection", "delta", "normalised")),
    ],
)
def test_an_object_serves_where_its_name_does(kind, name):
    named = kind(name).fit(SIGNS)
    assert_array_equal(kind(rules.Rule.of(name)).fit(SIGNS).weights_, named.weights_)
    assert_array_equal(np.sign(named.recall(SIGNS)), SIGNS)


def test_storkeys_batch_form_equals_its_equation():
    wanted = plain_loop(rules.Storkey(), SIGNS, SIGNS, 1 / 16)
    assert_allclose(Hopfield("storkey").fit(SIGNS).weights_, wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (PatternAssociator("storkey"), "each other's inputs"),
        (PatternAssociator(rules.Pseudoinverse()), "each other's inputs"),
        (LinearAutoassociator("storkey"), r"-1/\+1 units"),
        (Hopfield("willshaw"), "0/1 units"),
        (LinearAutoassociator("willshaw"), "0s and 1s"),
    ],
    ids=repr,
)
def test_a_pair_that_cannot_work_says_why(model, reason):
    with pytest.raises(hk.InputError, match=reason):
        model.fit(SIGNS, SIGNS)


def test_what_rules_need_of_a_model_that_offers_nothing():
    allowed = PieceOf(hk.Rule)
    for rule, need in [
        (rules.Normalised(), "statistics"),
        (rules.Correlational(), "statistics"),
        (rules.Covariance(0.5), "mean activities"),
        (rules.Depression(), "mean activities"),
        (rules.Delta(), "target"),
    ]:
        with pytest.raises(hk.InputError, match=f"it needs .*{need}"):
            allowed.check("rule", rule)
    assert rules.Covariance(0.5, 0.5).needs == rules.Depression(0.5).needs == ()
    assert "decay" in allowed.names
    assert "covariance" not in allowed.names


def test_changed_settings_are_honoured_or_refused():
    net = PatternAssociator(rules.Decay(0.5)).fit([[1]], [[8]])
    net.set_params(rule=rules.Decay(0.25), learning_rate=2).partial_fit([[1]], [[1]])
    assert net.weights_.tolist() == [[8 * 0.75 + 2]]
    with pytest.raises(hk.InputError, match="fan_in has changed"):
        net.set_params(fan_in=1).partial_fit([[1]], [[1]])
    with pytest.raises(hk.InputError, match="rule has changed"):
        net.set_params(fan_in=None, rule="hebb").partial_fit([[1]], [[1]])
    memory = Hopfield(Counting()).fit(SIGNS[:1]).set_params(rule="projection")
    assert_allclose(
        memory.partial_fit(SIGNS[1:]).weights_, Hopfield("projection").fit(SIGNS).weights_
    )


@pytest.mark.parametrize("rule", ["hebb", "covariance", "willshaw", "delta"])
def test_partial_fit_takes_parts_and_is_undone_if_one_is_refused(rule):
    net = PatternAssociator(rule).fit(X[:2], Y[:2])
    before = np.array(net.weights_)
    with pytest.raises(hk.InputError, match="Row 12"):
        net.partial_fit(Parts.of(np.vstack([X, X[:1] * np.nan]), 4), np.vstack([Y, Y[:1]]))
    with pytest.raises(hk.InputError, match="n_winners"):
        net.set_params(n_winners=99).partial_fit(X, Y)
    assert_array_equal(net.weights_, before)
    net.set_params(n_winners=None).partial_fit(Parts.of(X[2:], 4), Y[2:])
    assert_allclose(net.weights_, PatternAssociator(rule).fit(X, Y).weights_, atol=1e-12)
