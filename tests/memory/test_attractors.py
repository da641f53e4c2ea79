import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hebbkit as hk
from hebbkit import Hopfield, patterns

BIPOLAR = [
    Hopfield(random_state=0),
    Hopfield("storkey", update="synchronous"),
    Hopfield("projection", random_state=0),
    hk.DenseAssociativeMemory(random_state=0),
    hk.ModernHopfield(),
]


def memories(n, size, seed=0):
    return patterns.random(n, size, random_state=seed)


def stable(net, X):
    return np.mean((net.recall(X) == X).all(axis=1))


@pytest.mark.parametrize("model", BIPOLAR, ids=repr)
def test_completion_in_either_coding_and_after_saving(model, tmp_path):
    X = memories(6, 120)
    cues, known = patterns.noisy(X, 0.15, 1), np.arange(120) < 60
    whole = model.fit(X).weights_
    hk.save(model.fit(X[:2]), tmp_path / "m")
    model = hk.load(tmp_path / "m").partial_fit(X[2:])
    np.testing.assert_allclose(model.weights_, whole, atol=1e-12)
    for recalled in (
        model.recall(cues),
        model.recall(X * known),
        model.recall(-X * ~known + X * known, known),
    ):
        np.testing.assert_array_equal(recalled, X)
    np.testing.assert_array_equal(model.recall(cues[0]), X[0])
    np.testing.assert_array_equal(model.recall(cues, known)[:, known], cues[:, known])
    np.testing.assert_allclose(np.diag(model.overlap(X)), 1)
    with pytest.raises(hk.InputError, match="cues are 0/1"):
        model.recall(X > 0)
    np.testing.assert_array_equal(model.fit(X > 0).recall(cues > 0), X > 0)


def test_mixed_codings_are_refused_and_change_nothing():
    net = Hopfield().fit(memories(2, 20))
    before = net.weights_.copy()
    for bad in (
        memories(1, 20) > 0,
        memories(1, 20) / 2,
        memories(1, 21),
        np.full((1, 20), np.nan),
    ):
        with pytest.raises(ValueError, match=r"-1|features|missing"):
            net.partial_fit(bad)
    np.testing.assert_array_equal(net.weights_, before)
    assert len(net.patterns_) == 2
    with pytest.raises(hk.InputError, match="must be 0/1"):
        net.fit(memories(2, 20) > 0).recall(memories(1, 20))


@given(st.integers(1, 12), st.integers(2, 40), st.integers(0, 99))
def test_settling_equals_the_plain_loop_and_never_raises_the_energy(n, size, seed):
    X, cues = memories(n, size, seed), memories(5, size, seed + 1)
    net = Hopfield(random_state=seed).fit(X)
    result, states, rng = net.settle(cues, record=True), cues.copy(), np.random.default_rng(seed)
    counts = X.T @ X - n * np.eye(size)  # whole numbers, so a zero field is exactly zero
    for _ in range(60):
        for unit in rng.permutation(size):
            states[:, unit] = np.sign(states @ counts[unit] + states[:, unit] / 2)
    np.testing.assert_allclose(net.weights_, counts / size)
    np.testing.assert_array_equal(result.states, states)
    np.testing.assert_array_equal(result.trajectory[[0, -1]], [cues, states])
    assert result.converged.all()
    assert (np.diff(result.energy, axis=0) <= 1e-9).all()


@pytest.mark.parametrize("noise", [0.05, 0.4])
def test_synchronous_updates_equal_the_matrix_product(noise, rng):
    stored = hk.patterns.random(7, 100, "bipolar", 0)
    states = np.where(rng.random((7, 100)) < noise, -stored, stored) * (rng.random(100) > 0.03)
    net = hk.Hopfield(update="synchronous", max_sweeps=3).fit(stored)
    recalled = net.recall(states)
    for _ in range(3):
        states = np.sign(np.rint(100 * states @ net.weights_.T) + (states + 0.5) / 2)
    np.testing.assert_array_equal(recalled, states)


def test_synchronous_updates_cycle_where_asynchronous_ones_settle():
    weights, start = [[0, 1], [1, 0]], [1, -1]
    together = Hopfield.from_weights(weights, update="synchronous").settle(start)
    in_turn = Hopfield.from_weights(weights, random_state=0).settle(start)
    assert (together.cycled[0], together.converged[0]) == (True, False)
    assert (in_turn.cycled[0], in_turn.converged[0], abs(in_turn.states.sum())) == (False, True, 2)


@pytest.mark.parametrize("update", ["asynchronous", "synchronous"])
@pytest.mark.parametrize(("temperature", "overlap"), [(0.5, 0.9575), (0.8, 0.7104), (2, 0)])
def test_noisy_units_follow_mean_field_theory(update, temperature, overlap):
    X = memories(1, 600)  # m = tanh(m / T)
    net = Hopfield(update=update, temperature=temperature, random_state=0).fit(X)
    assert net.overlap(net.recall(X.repeat(30, axis=0))).mean() == pytest.approx(overlap, abs=0.03)


def test_hebbian_capacity():
    def final_overlap(n, **settings):
        X = memories(n, 1000)
        return np.mean(Hopfield(random_state=0, **settings).fit(X).recall(X) * X)

    assert final_overlap(100) > 0.99
    assert final_overlap(200) < 0.5
    one_step_error = (1 - final_overlap(138, update="synchronous", max_sweeps=1)) / 2
    assert one_step_error == pytest.approx(0.0035, abs=0.0005)


def test_a_mixture_of_three_is_a_spurious_memory():
    X = memories(3, 2000)
    net, mixture = Hopfield().fit(X), np.sign(X.sum(axis=0, keepdims=True))
    assert stable(net, mixture) == 1
    np.testing.assert_allclose(net.overlap(mixture), 0.5, atol=0.06)


def test_storkey():
    X, weights = memories(50, 200), np.zeros((200, 200))
    for x in X:
        h = (weights @ x)[:, None] - weights * x
        weights += (np.outer(x, x) - x[:, None] * h.T - h * x) / 200
        np.fill_diagonal(weights, 0)
    net = Hopfield("storkey").fit(X)
    np.testing.assert_allclose(net.weights_, weights, atol=1e-12)
    assert stable(net, X) == 1
    assert stable(Hopfield().fit(X), X) < 0.1


def test_projection():
    X = memories(100, 200)
    np.testing.assert_allclose(X @ hk.LinearAutoassociator().fit(X).weights_, X, atol=1e-10)
    assert stable(Hopfield("projection").fit(X), X) == 1


def test_linear_autoassociator(rng):
    hebb = hk.LinearAutoassociator("hebb", learning_rate=0.5).fit([[1, 2]])
    assert hebb.weights_.tolist() == [[0, 1], [1, 0]]
    X, known = rng.normal(size=(4, 40)), np.arange(40) < 25
    np.testing.assert_allclose(
        hk.LinearAutoassociator().fit(X).recall(X * known, known), X, atol=1e-6
    )
    np.testing.assert_allclose(hk.LinearAutoassociator("delta", n_epochs=50).fit(X).recall(X), X)


@pytest.mark.parametrize(
    ("n", "low", "high"), [(400, 0.99, 1), (800, 0.93, 0.97), (1500, 0.56, 0.66)]
)
def test_sparse_capacity(n, low, high):
    X = patterns.sparse(n, 1000, 50, 0)
    recalled = hk.SparseAutoassociator().fit(X).recall(patterns.blanked(X[:300], 0.5, 0))
    assert low <= (recalled * X[:300]).sum() / X[:300].sum() <= high


def test_sparse_memory_clamps_and_checks():
    X, known = patterns.sparse(5, 200, 20, 0), np.arange(200) < 100
    np.testing.assert_array_equal(hk.SparseAutoassociator().fit(X).recall(X * known, known), X)
    with pytest.raises(hk.InputError, match="n_winners"):
        hk.SparseAutoassociator(201).fit(X)
    with pytest.raises(hk.InputError, match="0s and 1s"):
        hk.SparseAutoassociator().fit(2 * X - 1)


@pytest.mark.parametrize(("n", "low", "high"), [(100, 1, 1), (300, 0.9, 1), (2000, 0, 0.05)])
def test_dense_capacity(n, low, high):
    X = memories(n, 100)
    assert low <= stable(hk.DenseAssociativeMemory(max_sweeps=1).fit(X), X[:300]) <= high


def test_dense_memory_of_degree_two_is_hopfields():
    X, cues = memories(8, 40), memories(30, 40, 1)
    result = hk.DenseAssociativeMemory(2, random_state=0).fit(X).settle(cues, record=True)
    np.testing.assert_array_equal(result.states, Hopfield(random_state=0).fit(X).recall(cues))
    assert (np.diff(result.energy, axis=0) <= 0).all()


@pytest.mark.parametrize(("beta", "restored"), [(1, 500), (None, 500), (1 / 8, 0)])
def test_modern_hopfield_in_one_step(beta, restored):
    X = memories(10_000, 64)
    recalled = (
        hk.ModernHopfield(beta, max_sweeps=1).fit(X).recall(patterns.noisy(X[:500], 6 / 64, 0))
    )
    assert (recalled == X[:500]).all(axis=1).sum() == restored


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_modern_hopfield_recalls_real_patterns_of_unequal_length(scale, rng):
    X = scale * (rng.random((20, 300)) + rng.random((20, 1)))
    result = hk.ModernHopfield().fit(X).settle(patterns.noisy(X, 0.5, 0), record=True)
    np.testing.assert_allclose(result.states, X, rtol=1e-6)
    assert (result.energy[1] < result.energy[0]).all()


def test_bidirectional_memory(tmp_path):
    X, Y = memories(8, 200), memories(8, 100, 1)
    hk.save(hk.BidirectionalMemory().fit(X[:3], Y[:3]), tmp_path / "m")
    net = hk.load(tmp_path / "m").partial_fit(X[3:], Y[3:])
    result = net.settle(patterns.noisy(X, 0.1, 2), record=True)
    np.testing.assert_array_equal(net.weights_, Y.T @ X)
    np.testing.assert_array_equal(result.states, np.hstack([X, Y]))
    assert result.n_sweeps.max() <= 5
    assert (np.diff(result.energy, axis=0) <= 0).all()
    np.testing.assert_array_equal(net.fit(X > 0, Y).recall(y=patterns.noisy(Y, 0.1, 2))[0], X > 0)


def test_changes_flip_one_unit_at_a_time_and_each_lowers_the_energy():
    stored = hk.patterns.random(12, 80, random_state=0)
    net = hk.Hopfield(random_state=0).fit(stored)
    result = net.settle(cues := hk.patterns.noisy(stored, 0.35, 1), record=True)
    for cue in range(len(cues)):
        states = result.changes(cue)
        assert (states[[0, -1]] == [cues[cue], result.states[cue]]).all()
        assert ((np.diff(states, axis=0) != 0).sum(axis=1) == 1).all()
        assert (np.diff(net.energy(states)) < 0).all()


def test_storkeys_rule_far_past_its_capacity_is_refused():
    with pytest.raises(hk.DivergenceError, match="fewer patterns"):
        hk.Hopfield("storkey").fit(hk.patterns.random(15_000, 16, random_state=0))
