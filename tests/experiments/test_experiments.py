import numpy as np
import pytest
from scipy.stats import norm

import hebbkit as hk
from hebbkit import PatternAssociator, lesion, patterns

ONES = np.ones((1, 20)), np.ones((1, 10))


def matrix(net):
    return net.weights_.toarray() if hasattr(net.weights_, "toarray") else net.weights_


@pytest.mark.parametrize(
    "settings", [{}, {"rule": "willshaw"}, {"rule": "normalised"}, {"fan_in": 20}]
)
def test_named_lesions_hit_a_copy_and_outlast_learning_and_saving(settings, tmp_path):
    net = PatternAssociator(**settings).fit(*ONES)
    hk.save(lesion(net, synapses=[(9, 1), (8, 1)], inputs=[4], units=[2]), tmp_path / "m")
    cut, intact = hk.load(tmp_path / "m"), np.ones((10, 20), bool)
    intact[8:, 1] = intact[:, 4] = intact[2] = False
    np.testing.assert_array_equal(matrix(cut) > 0, intact)
    np.testing.assert_array_equal(matrix(cut.partial_fit(*ONES)) > 0, intact)
    assert matrix(net).all()
    assert matrix(cut.fit(*ONES)).all()


@pytest.mark.parametrize(("fan_in", "left"), [(None, 150), (8, 60)])
def test_a_share_is_of_the_connections_that_exist(fan_in, left):
    net = PatternAssociator(fan_in=fan_in).fit(*ONES)
    assert matrix(lesion(net, synapses=0.25, random_state=0)).sum() == left


@pytest.mark.parametrize("output", ["sign", "logistic", "k-winners", "threshold"])
def test_removed_units_stay_silent(output):
    net = PatternAssociator(output=output).fit(*ONES)
    assert not lesion(net, units=[0, 3]).predict(ONES[0])[0, [0, 3]].any()


def test_lesions_of_attractor_memories():
    X = patterns.random(3, 100, random_state=0)
    recalled = lesion(hk.Hopfield().fit(X), units=[5], synapses=0.3, random_state=0).recall(X)
    np.testing.assert_array_equal(recalled, X * (np.arange(100) != 5))
    for model in (hk.DenseAssociativeMemory(), hk.ModernHopfield()):
        recalled = lesion(model.fit(X), units=[0]).recall(X)
        assert (recalled == X).all(axis=1).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({}, "Say what"),
        ({"units": [10]}, "0 to 9"),
        ({"units": 3}, r"list such as \[3\]"),
        ({"synapses": 1.5}, "share"),
        ({"pathway": "mossy"}, "one set of weights"),
    ],
)
def test_impossible_lesions(damage, message):
    with pytest.raises(hk.InputError, match=message):
        lesion(PatternAssociator().fit(*ONES), **damage)


def test_a_load_curve_matches_theory_on_any_threads():
    def pairs(n, rng):
        return patterns.random(n, 200, random_state=rng), patterns.random(n, 200, random_state=rng)

    loads = np.array([5, 60, 150])
    one, two = (
        hk.recall_curve(PatternAssociator(), pairs, load=loads, random_state=0, n_jobs=n)
        for n in (1, 2)
    )
    assert one.equals(two)
    np.testing.assert_allclose(
        one["recall"], 1 - 2 * norm.cdf(-np.sqrt(200 / (loads - 1))), atol=0.01
    )
    assert one["exact"][0] == 1
    assert one["sd"][2] > 0
    ax = hk.plot.curve(one)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), one["recall"])
    assert len(ax.collections) == 1


def test_curves_take_pathways_and_one_varying_condition():
    episodes = patterns.sparse(60, 600, 30, 0)
    curve = hk.recall_curve(
        hk.Hippocampus(),
        episodes,
        synapses=[0, 1],
        noise=0.5,
        pathway="recurrent",
        n_seeds=2,
        random_state=0,
    )
    assert curve["recall"][0] > curve["recall"][1] + 0.1
    with pytest.raises(hk.InputError, match="exactly one"):
        hk.recall_curve(hk.Hopfield(), episodes, noise=[0], blank=[0])
