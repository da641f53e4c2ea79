import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import norm

import hebbkit as hk
from hebbkit import PatternAssociator, patterns
from hebbkit.core import rules
from hebbkit.core.competition import TopK

RULES = ["hebb", "covariance", "correlational", "ltd", "decay", "normalised", "willshaw", "delta"]
CUES = [[1, 0, 1, 0, 1, 0], [1, 1, 0, 0, 0, 1]]
TARGETS = [[1, 1, 0, 0], [0, 1, 0, 1]]


def matrix(net):
    return net.weights_.toarray() if hasattr(net.weights_, "toarray") else net.weights_


def sparse_pairs(n, size, active, seed=0):
    return tuple(patterns.sparse(n, size, active, seed + side) for side in (0, 100))


@pytest.mark.parametrize("fan_in", [None, 7])
@pytest.mark.parametrize(
    "rule",
    [
        rules.Hebb(),
        rules.Depression(0.3),
        rules.Covariance(0.3, 0.1),
        rules.Decay(0.05),
        rules.Willshaw(),
        rules.Delta(),
    ],
    ids=repr,
)
def test_learning_at_once_equals_the_rule_pair_by_pair(rule, fan_in, rng):
    X, Y = (rng.random((300, 20)) < 0.15) * 1.0, (rng.random((300, 11)) < 0.1) * 1.0
    net = PatternAssociator(rule, learning_rate=0.1, fan_in=fan_in, random_state=0).fit(X, Y)
    wired = matrix(PatternAssociator(fan_in=fan_in, random_state=0).fit([[1] * 20], [[1] * 11]))
    weights = np.zeros((11, 20))
    for x, y in zip(X, Y, strict=True):
        rule.update(weights, x, y, 0.1, rule.initial_state(weights))
        weights *= wired
    assert (wired.sum(axis=1) == (fan_in or 20)).all()
    np.testing.assert_allclose(matrix(net), weights, atol=1e-10)
    for cues in (X, X[:1]):
        np.testing.assert_allclose(net.net_input(cues), cues @ weights.T, atol=1e-9)


@pytest.mark.parametrize("fan_in", [None, 25])
@pytest.mark.parametrize("rule", RULES)
def test_partial_fit_sparse_input_and_saving_change_nothing(rule, fan_in, rng, tmp_path):
    X, Y = (rng.random((30, 40)) < 0.15) * 1.0, (rng.random((30, 21)) < 0.2) * 1.0
    whole, parts = (PatternAssociator(rule, fan_in=fan_in, random_state=0) for _ in range(2))
    whole.fit(X, Y)
    hk.save(parts.partial_fit(sparse.coo_matrix(X[:7]), sparse.csr_array(Y[:7])), tmp_path / "m")
    parts = hk.load(tmp_path / "m").partial_fit(X[7:8], Y[7:8]).partial_fit(X[8:], Y[8:])
    np.testing.assert_allclose(matrix(parts), matrix(whole), atol=1e-10)
    np.testing.assert_allclose(parts.net_input(sparse.csc_array(X)), whole.net_input(X), atol=1e-9)
    assert whole.fit(X.astype("f"), Y.astype("f")).predict(X.astype("f")).dtype == np.float32


@pytest.mark.parametrize("rule", RULES)
def test_defaults_recall_well(rule, rng):
    X, Y = sparse_pairs(15, 300, 15)
    assert PatternAssociator(rule).fit(X, Y).score(X, Y) > 0.99
    uneven = Y * (rng.random(Y.shape) < 0.7)
    assert PatternAssociator(rule).fit(X, uneven).score(patterns.blanked(X, 0.2, 0), uneven) > 0.95
    if rule != "willshaw":
        X, Y = patterns.random(15, 300, random_state=0), patterns.random(15, 300, random_state=1)
        assert PatternAssociator(rule).fit(X, Y).score(X, Y) > 0.97


@pytest.mark.parametrize("offset", [0, 1e8])
def test_correlational_weights_are_pearson_correlations(offset, rng):
    X, Y = rng.normal(size=(50, 4)) * [1, 10, 100, 0], rng.normal(size=(50, 3))
    weights = PatternAssociator("correlational").fit(X + offset, Y - offset).weights_
    np.testing.assert_allclose(weights[:, :3], np.corrcoef(Y.T, X[:, :3].T)[:3, 3:], atol=1e-6)
    assert not weights[:, 3].any()


def test_exemplars_with_one_target_sum_to_their_prototype():
    exemplars = patterns.random(5, 12, random_state=0)
    weights = PatternAssociator().fit(exemplars, [[1, 0]] * 5).weights_
    np.testing.assert_array_equal(weights, [exemplars.sum(axis=0), np.zeros(12)])


@pytest.mark.parametrize(("fan_in", "expected"), [(None, 0.0125), (500, 0.056)])
def test_bit_error_follows_the_signal_to_noise_ratio(fan_in, expected):
    X, Y = (patterns.random(200, 1000, random_state=seed) for seed in (0, 1))
    errors = np.mean(PatternAssociator(fan_in=fan_in, random_state=0).fit(X, Y).predict(X) != Y)
    assert errors == pytest.approx(expected, rel=0.1)
    assert errors == pytest.approx(norm.cdf(-np.sqrt((fan_in or 1000) / 199)), rel=0.1)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("hebb", 0.475), ("ltd", 0.915), ("covariance", 0.915), ("normalised", 0.915)],
)
def test_sparse_recall_under_load(rule, expected):
    X, Y = sparse_pairs(400, 500, 50)
    recalled = PatternAssociator(rule, output="k-winners").fit(X, Y).predict(X)
    assert (recalled * Y).sum() / Y.sum() == pytest.approx(expected, abs=0.025)


def test_decay():
    aged = PatternAssociator("decay").fit(np.eye(30), np.ones(30)).weights_[0]
    np.testing.assert_allclose(aged, 0.99 ** np.arange(29, -1, -1))
    repeated = PatternAssociator("decay", learning_rate=0.5).fit([[2]] * 3000, [3] * 3000)
    assert repeated.weights_[0, 0] == pytest.approx(0.5 * 6 / 0.01)


def test_willshaw_at_half_fill():
    X, Y = sparse_pairs(6931, 1000, 10)
    net = PatternAssociator("willshaw").fit(X, Y)
    recalled = net.predict(X)
    assert net.weights_.mean() == pytest.approx(0.5, abs=0.002)
    assert net.weights_.nbytes == 1000 * 1000 / 8
    assert (recalled >= Y).all()
    assert 1.1 <= (recalled - Y).sum() / len(Y) <= 1.4


def test_willshaw_units_fire_when_every_active_input_excites_them(rng):
    X, Y = rng.random((30, 50)) < 0.1, rng.random((30, 43)) < 0.1
    net = hk.PatternAssociator("willshaw").fit(X, Y)
    cues = np.vstack([X, np.zeros(50), rng.random((30, 50)) < 0.05])
    expected = cues @ net.weights_.toarray().T >= np.maximum(cues.sum(axis=1), 1)[:, None]
    np.testing.assert_array_equal(net.predict(cues), expected)


def test_willshaw_counts_past_a_byte_and_takes_only_bits():
    net = PatternAssociator("willshaw").fit(np.ones((1, 700)), [[1, 0, 1]])
    assert net.net_input(np.ones((1, 700))).tolist() == [[700, 0, 700]]
    assert not net.predict(np.zeros((1, 700))).any()
    with pytest.raises(hk.InputError, match="0s and 1s"):
        net.partial_fit(-np.ones((1, 700)), [[0, 1, 0]])
    assert net.weights_.sum() == 1400


def test_delta_reaches_the_minimum_norm_solution_but_not_xor():
    net = PatternAssociator("delta", learning_rate=0.1, n_epochs=100).fit(CUES, TARGETS)
    rows = [[2, -1, 3, 0, 3, -1], [4, 2, 2, 0, 2, 2], [0] * 6, [2, 3, -1, 0, -1, 3]]
    np.testing.assert_allclose(8 * net.weights_, rows, atol=1e-8)
    X, xor = [[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]], [0, 1, 1, 0]
    assert net.fit(X, xor).predict(X).tolist() != xor
    with pytest.raises(hk.InputError, match=r"rate below 0\.667"):
        net.set_params(learning_rate=0.7).fit(CUES, TARGETS)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"output": "linear"}, [3, 4, 0, 1]),
        ({"output": "sign", "threshold": 1}, [1, 1, -1, 1]),
        ({"output": "logistic", "threshold": 1}, 1 / (1 + np.exp([-2, -3, 1, 0]))),
        ({"n_winners": 1}, [0, 1, 0, 0]),
        ({"output": TopK(3)}, [1, 1, 0, 1]),
    ],
)
def test_outputs(settings, expected):
    net = PatternAssociator(**settings).fit(CUES, TARGETS)
    np.testing.assert_allclose(net.predict(CUES)[0], expected)


@pytest.mark.parametrize(
    ("k", "bounds"), [(0, "of 1 or more"), (5, "from 1 to 4"), (1.5, "of 1 or more")]
)
def test_impossible_k(k, bounds):
    with pytest.raises(hk.InputError, match=f"n_winners must be a whole number {bounds}; got {k}"):
        PatternAssociator(n_winners=k).fit(CUES, TARGETS)


@given(
    st.lists(st.sampled_from([-np.inf, -1, 0, 0.5, 3, np.inf]), min_size=1, max_size=70), st.data()
)
def test_k_winners_are_exactly_k_and_ties_go_to_the_lower_unit(values, data):
    net, k = np.array([values], float), data.draw(st.integers(1, len(values)))
    winners = np.flatnonzero(TopK(k)(net))
    assert winners.tolist() == sorted(np.argsort(-net[0], kind="stable")[:k])
