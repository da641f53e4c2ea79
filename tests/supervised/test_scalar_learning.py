import numpy as np
import pytest

import hebbkit as hk
from hebbkit import RescorlaWagner, TemporalDifference


@pytest.mark.parametrize(
    ("design", "salience", "expected"),
    [
        ("10 A+", None, {"A": 0.8926}),
        ("10 A+; 10 A\N{MINUS SIGN}", None, {"A": 0.0958}),
        ("10 A+ then 50 AB+", None, {"A": 0.9463, "B": 0.0537}),
        ("50AB+", None, {"A": 0.5, "B": 0.5}),
        ("50 AB+", {"A": 0.3, "B": 0.1}, {"A": 0.75, "B": 0.25}),
        ("99 A+(0.5)", None, {"A": 0.5}),
    ],
)
def test_rescorla_wagner(design, salience, expected):
    assert RescorlaWagner(salience=salience).fit(design).strengths_ == pytest.approx(
        expected, abs=1e-4
    )


def test_inhibition_in_phases_and_after_saving(tmp_path):
    hk.save(RescorlaWagner().fit("40 A+/AB-"), tmp_path / "m")
    model = hk.load(tmp_path / "m").partial_fit("60 A+ / AB-")
    assert model.strengths_ == pytest.approx({"A": 1, "B": -1}, abs=1e-3)
    assert model.history_["phase"].to_list() == [1] * 80 + [2] * 120
    for design in ("10 A", "", "999999999 A+", "9 ABCDEFGHIJKL+"):
        with pytest.raises(hk.InputError):
            model.partial_fit(design)
    assert len(model.history_) == 200


def test_action_values_are_mean_rewards(tmp_path):
    learner = hk.ActionValues(0).start(3).update([1], [2.0]).update([1], [4.0]).update([0], [1.0])
    hk.save(learner, tmp_path / "m")
    assert hk.load(tmp_path / "m").values_.tolist() == [[1, 3, 0]]
    assert learner.choose().tolist() == [1]


def walk(rng):
    states = [2]
    while 0 <= (following := states[-1] + 2 * int(rng.random() < 0.5) - 1) < 5:
        states.append(following)
    return np.eye(5)[states], [0] * len(states) + [following == 5]


@pytest.mark.parametrize(
    ("decay", "expected"), [(0, 0.119), (0.3, 0.121), (0.7, 0.130), (1, 0.173)]
)
def test_the_random_walk(decay, expected, rng):
    model = TemporalDifference(decay, initial_weight=0.5)
    values = [model.fit([walk(rng) for _ in range(10)], converge=True).weights_ for _ in range(300)]
    errors = np.sqrt(np.mean((values - np.arange(1, 6) / 6) ** 2, axis=1))
    assert errors.mean() == pytest.approx(expected, abs=0.015)


def test_slow_steps_approach_the_converged_values(rng):
    walks, model = (
        [walk(rng) for _ in range(5)],
        TemporalDifference(0.5, learning_rate=0.01, discount=0.9),
    )
    np.testing.assert_allclose(
        model.fit(walks * 500).weights_, model.fit(walks, converge=True).weights_, atol=0.02
    )
