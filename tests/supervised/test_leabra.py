import numpy as np
import pytest

import hebbkit as hk
from benchmarks.plain import PlainLeabra
from hebbkit import Leabra
from hebbkit.demos.error_driven import TARGETS, TASKS
from hebbkit.supervised import leabra_kernels as kernels


def test_activation_and_contrast():
    values = [kernels.activation(kernels.activation_table(), u) for u in (-0.005, 0, 0.005, 0.01)]
    np.testing.assert_allclose(values, [0.032, 0.270, 0.656, 0.838], atol=0.005)
    np.testing.assert_allclose(
        kernels.contrast(np.array([0, 0.5, 5 / 9, 1])), [0, 0.208, 0.5, 1], atol=5e-4
    )


def test_inhibition_and_settling():
    excitation = np.array([0.5, 0.4, 0.3, 0.2, 0.1])
    assert kernels.inhibition(excitation, 2, False) == pytest.approx(2.3375)
    assert kernels.inhibition(excitation, 2, True) == pytest.approx(2.525)
    net = Leabra(max_epochs=0).fit([[1]], [[1, 1, 0, 0, 0]])
    net.linear_weights_ = 1 / (1 + (0.95 / excitation - 1) ** (1 / 6) / 1.25)
    output = net.settle([1])[1]
    np.testing.assert_allclose(output.activity[-1], [0.964, 0.920, 0.010, 0, 0], atol=0.005)
    assert output.inhibition[-1] == pytest.approx(2.3375)


@pytest.mark.parametrize("hidden", [[], [40], [12, 8]])
def test_equals_the_plain_version(hidden, tmp_path):
    X, Y = hk.patterns.sparse(3, 10, 3, 0), hk.patterns.sparse(3, 7, 2, 1)
    hk.save(Leabra(hidden, max_epochs=0, random_state=0).fit(X, Y), tmp_path / "m")
    net = hk.load(tmp_path / "m")
    twin = PlainLeabra(net.weights_, [3, *(size // 4 for size in hidden), 2])
    for x, y in zip(X, Y, strict=True):
        net.partial_fit([x], [y]), twin.learn(x, y)
    for key, weights in twin.effective().items():
        np.testing.assert_allclose(net.weights_[key], weights, atol=1e-7)
    np.testing.assert_allclose(net.predict(X)[0], twin.settle(X[0])[len(hidden) + 1], atol=1e-6)


@pytest.mark.parametrize(
    ("task", "settings", "most"),
    [
        ("easy", {"hebbian": 1}, 20),
        ("hard", {"hebbian": 1}, None),
        ("hard", {}, 60),
        ("impossible", {}, None),
        ("impossible", {"hidden": [16]}, 50),
    ],
)
def test_the_three_tasks(task, settings, most):
    for seed in range(10):
        net = Leabra(random_state=seed, **settings).fit(TASKS[task], TARGETS)
        assert net.solved_ == (most is not None)
        assert len(net.errors_) <= (most or 150)


@pytest.mark.parametrize("seed", range(4))
def test_random_pairs_need_error_driven_learning(seed):
    X, Y = (hk.patterns.sparse(25, 25, 6, 2 * seed + side) for side in (0, 1))
    assert Leabra([49], max_epochs=40, random_state=seed).fit(X, Y).solved_
    assert min(Leabra([49], hebbian=1, max_epochs=50, random_state=seed).fit(X, Y).errors_) > 20


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"hidden": [4], "n_winners": [4]}, TARGETS, "from 1 to 3"),
        ({}, [[1, 1]] * 4, "needs a 0"),
        ({}, [[-1, 1]] * 4, "between 0 and 1"),
    ],
)
def test_refusals(settings, y, message):
    with pytest.raises(hk.InputError, match=message):
        Leabra(**settings).fit(TASKS["easy"], y)
