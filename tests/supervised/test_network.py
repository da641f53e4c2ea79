import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk
from hebbkit import Architecture, Network
from hebbkit.supervised import batches
from hebbkit.supervised.architecture import KINDS
from hebbkit.supervised.nodes import logistic

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
SEEDS = st.integers(0, 10**6)


@parametrize_with_checks([Network([3], n_sweeps=100, learning_rate=1e-3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def random_wiring(rng, anything):
    n_inputs, n_nodes = int(rng.integers(1, 50)), int(rng.integers(2, 60))
    outputs = rng.choice(n_nodes, rng.integers(1, 3), replace=False)
    wiring = Architecture(n_inputs, n_nodes, outputs)
    for layer in np.split(np.arange(n_nodes), np.unique(rng.integers(1, n_nodes, 5))):
        wiring.set_kind(layer[:2], rng.choice(KINDS[: 3 + anything]))
        allowed = np.arange(n_nodes) if anything else np.setdiff1d(np.arange(layer[0]), outputs)
        density = rng.choice([0.3, 1])
        inputs, nodes = (a[rng.random(len(a)) < density] for a in (np.arange(n_inputs), allowed))
        wiring.connect(layer, inputs=inputs, nodes=nodes, bias=True)
        if anything:
            extras = [{"fixed": True}, {"group": 1}, {"bounds": (-0.05, 0.1)}, {"recurrent": True}]
            wiring.connect(layer, nodes=rng.choice(n_nodes, 2), **extras[rng.integers(4)])
    return wiring


@given(SEEDS)
def test_gradients_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    wiring = random_wiring(rng, anything=False)
    X, Y = rng.normal(size=(3, wiring.n_inputs)), rng.random((3, len(wiring.outputs)))
    net = Network(wiring, learning_rate=1, update_every=3, weight_limit=0.15, random_state=seed)
    start = net.start().weights_
    descent, direction = net.partial_fit(X, Y).weights_ - start, rng.normal(size=start.shape)
    ahead, behind = (
        ((net.start(start + h * direction).predict(X) - Y) ** 2).sum() / 2 for h in (1e-6, -1e-6)
    )
    assert (behind - ahead) / 2e-6 == pytest.approx((descent * direction).sum(), rel=1e-5, abs=1e-7)


def plain_sweeps(net, X, Y, resets, count):
    """The network's definition, on a dense matrix, with the copies of an unrolled net in a list."""
    wiring, W = net.architecture_, net.weights_.copy()
    links, first, outputs, c = wiring.links, 1 + wiring.n_inputs, wiring.outputs, max(net.unroll, 1)
    at, nodes = (links.receiver, links.source), range(wiring.n_nodes)
    free, recurrent = np.zeros((2, *W.shape), bool)
    free[at], recurrent[at] = ~links.fixed, links.recurrent
    a, g, step = np.zeros((c, len(W))), np.zeros_like(W), np.zeros_like(W)
    for sweep in range(count):
        t, seen, slope, delta = sweep % len(X), np.zeros((c, *W.shape)), *np.zeros((2, c, len(W)))
        a *= t not in resets
        for k, row in enumerate(range(t - c + 1, t + 1)):
            x, y = (X[row], Y[row]) if row >= 0 else (0 * X[0], np.zeros(Y.shape[1]))
            before = a[k - 1] * (k > 0 and row not in resets) if net.unroll else a[k].copy()
            for i in nodes:
                seen[k, i] = np.where(recurrent[i], np.r_[1, x, before], np.r_[1, x, a[k]])
                heard = seen[k, i].copy()
                if net.teacher_forcing:
                    heard[first:][outputs] = np.where(np.isnan(y), heard[first:][outputs], y)
                h = W[i] @ heard
                s = 1 / (1 + np.exp(-np.clip(h, -10, 10)))
                options = (
                    (s, s * (1 - s)),
                    (2 * s - 1, 2 * s * (1 - s)),
                    (h, 1),
                    (np.where(h > 0, 1, -1), i in outputs),
                )
                a[k, i], slope[k, i] = options[KINDS.index(wiring.kinds[i])]
            delta[k, outputs] = np.nan_to_num(y - a[k, outputs]) * (
                slope[k, outputs] if net.loss == "squared" else 1
            )
        for k in reversed(range(c)):
            for i in (i for i in reversed(nodes) if i not in outputs):
                column, across = W[:, first + i], recurrent[:, first + i] * bool(net.unroll)
                passed = (column * ~across * delta[k])[i + 1 :].sum()
                if k + 1 < c and t - c + 2 + k not in resets:
                    passed += (column * across) @ delta[k + 1]
                delta[k, i] = slope[k, i] * passed
            g += delta[k][:, None] * seen[k] * free
        if (sweep + 1) % net.update_every == 0:
            step = net.learning_rate * g + net.momentum * step
            values, g = (W + step)[at], 0 * g
            values[links.group == 1] = values[links.group == 1].sum() / max(
                1, (links.group == 1).sum()
            )
            W[at] = values.clip(links.low, links.high)
    return W


@given(
    SEEDS,
    st.sampled_from([0, 0, 1, 3]),
    st.booleans(),
    st.sampled_from([1, 2]),
    st.sampled_from([0, 0.5]),
)
def test_any_wiring_equals_the_definition(seed, unroll, forcing, update_every, momentum):
    rng = np.random.default_rng(seed)
    wiring = random_wiring(rng, anything=True)
    X, Y = (
        rng.normal(size=(5, wiring.n_inputs)),
        rng.choice([0, 1, np.nan], (5, len(wiring.outputs))),
    )
    net = Network(wiring, learning_rate=0.01, weight_limit=0.2, random_state=seed).start()
    net.set_params(
        unroll=unroll, teacher_forcing=forcing, update_every=update_every, momentum=momentum
    )
    net.set_params(loss=rng.choice(["squared", "cross-entropy"]))
    expected = plain_sweeps(net, X, Y, [3], 10)
    net.partial_fit(X, Y, resets=[3]).partial_fit(X, Y, resets=[3])
    np.testing.assert_allclose(net.weights_, expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_batches_equal_single_sweeps(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    wiring = random_wiring(rng, anything=False)
    wiring.connect([wiring.n_nodes - 1], nodes=[0], fixed=True)
    wiring.connect([0, 1], inputs=[0], group=1).set_kind([0], "binary")
    X = rng.normal(size=(50, wiring.n_inputs))
    Y = rng.choice([0, 1, np.nan], (50, len(wiring.outputs)))
    settings = {"learning_rate": 0.002, "momentum": 0.5, "weight_limit": 0.1, "order": "shuffled"}
    settings |= [{}, {"loss": "cross-entropy"}, {"rule": "hebb"}][seed % 3]
    monkeypatch.setattr(batches, "_MOST_ROWS", 2)
    monkeypatch.setattr(batches, "_LEAST_LINKS", 0)
    monkeypatch.setattr(batches, "_LEAST_SHARE", 0 if seed % 2 else np.inf)
    outcomes = []
    for least_rows in (1, 1000):
        monkeypatch.setattr(batches, "_LEAST_ROWS", least_rows)
        net = Network(wiring, update_every=21, random_state=seed, **settings).partial_fit(X, Y)
        (stretch,) = net.sweeps(X, Y, nodes=[1, 0])
        outcomes.append([net.weights_, net.gradients_, net.activity_, net.activations(X), *stretch])
    for batched, single in zip(*outcomes, strict=True):
        np.testing.assert_allclose(batched, single, atol=1e-12)


def test_the_logistic_is_exact_to_rounding():
    nets = np.linspace(-12, 12, 997)
    expected = 1 / (1 + np.exp(-nets.clip(-10, 10)))
    np.testing.assert_allclose([logistic(net) for net in nets], expected, rtol=1e-14)


def test_xor_with_four_hidden_nodes():
    settings = {"learning_rate": 0.5, "momentum": 0.9, "update_every": 4, "n_sweeps": 4000}
    errors = [
        np.abs(Network([4], random_state=s, **settings).fit(*XOR).predict(XOR[0]) - XOR[1]).max()
        for s in range(40)
    ]
    assert np.mean(np.less(errors, 0.1)) >= 0.9


def test_only_unrolling_learns_to_remember(rng):
    X = rng.integers(2, size=(400, 1))
    wiring = Architecture.layered(1, 6, 1).connect(range(6), nodes=range(6), recurrent=True)
    net = Network(
        wiring, unroll=5, loss="cross-entropy", n_sweeps=20_000, learning_rate=0.05, random_state=0
    )
    late = np.roll(X, 2)
    assert (net.fit(X, late).predict(X).round() == late)[2:].all()


def test_constant_and_tied_weights_hold_from_the_start_but_loaded_ones_are_left():
    wiring = Architecture.layered(2, 2, 1, context=True).connect([0, 1], inputs=[0], group=1)
    net = Network(wiring, random_state=0).start()
    assert net.weights_[3, 3] == net.weights_[4, 4] == 1
    assert net.weights_[0, 1] == net.weights_[1, 1]
    assert net.start(np.full((5, 8), 0.3)).weights_[3, 3] == 0.3


def test_the_hebb_rule_is_the_pattern_associator(rng):
    X, Y = rng.random((5, 9)), rng.random((5, 3))
    wiring = Architecture(9, 3, range(3)).connect(range(3), inputs=range(9))
    net = Network(wiring, rule="hebb", learning_rate=1, weight_limit=0, n_sweeps=5).fit(X, Y)
    np.testing.assert_allclose(net.weights_[:, 1:10], hk.PatternAssociator().fit(X, Y).weights_)


def test_saving_midway_and_lesions(tmp_path):
    net = Network(
        [3], momentum=0.9, update_every=3, order="random", n_sweeps=100, random_state=0
    ).fit(*XOR)
    hk.save(net, tmp_path / "m")
    np.testing.assert_array_equal(
        hk.load(tmp_path / "m").partial_fit(*XOR).weights_, net.partial_fit(*XOR).weights_
    )
    cut = hk.lesion(net, synapses=[(3, 3)], units=[1]).partial_fit(*XOR, n_sweeps=50)
    assert cut.weights_[3, 3] == 0 != net.weights_[3, 3]
    assert not cut.activations(XOR[0])[:, 1].any()


def test_divergence_is_an_error_that_changes_nothing():
    net = Network(learning_rate=0.01, n_sweeps=40).fit([[1], [2]], [5, 9])
    before = net.weights_
    with pytest.raises(hk.DivergenceError):
        net.partial_fit([[1e3]], [1], n_sweeps=1000)
    np.testing.assert_array_equal(net.weights_, before)
    assert net.errors_[-1] < net.errors_[0]


def test_xor_with_two_hidden_nodes_sometimes_sticks():
    settings = {"learning_rate": 0.5, "momentum": 0.9, "update_every": 4, "n_sweeps": 20_000}
    errors = [
        np.abs(Network([2], random_state=s, **settings).fit(*XOR).predict(XOR[0]) - XOR[1]).max()
        for s in range(100)
    ]
    assert 0.85 <= np.mean(np.less(errors, 0.1)) < 1
