import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk
from hebbkit import Detector, Layer
from hebbkit.core.rules import BCM
from hebbkit.demos.clouds import gaussian
from hebbkit.demos.tail import ANIMALS

X, AXES = gaussian([4, 2, 1, *[0.25] * 7], 20_000, 0)
RULES = ["hebb", "oja", "sanger", "subspace", "competitive", "bcm", "relative", "leaky", "ccipca"]
TEXTBOOK = {"learning_rate": 0.01, "half_life": 500, "random_state": 1}


class MyOja(hk.LocalRule):
    decay: float = 1.0

    def change(self, w, x, y):
        return y * (x - self.decay * y * w)


class MySanger(hk.Rule):
    def update(self, weights, x, y, rate, state):
        weights += rate * (np.outer(y, x) - np.tril(np.outer(y, y)) @ weights)


class Softmax(hk.Competition):
    def compete(self, net, y, state):
        y[:] = np.exp(net - net.max())
        y /= y.sum()


@parametrize_with_checks([Layer(2), Layer(rule=MyOja(), n_epochs=2), Detector("normalised")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "pieces",
    [
        *(
            {"match": name, "competition": "winner", "rule": "competitive"}
            for name in hk.Match.registered()
        ),
        *({"competition": name} for name in hk.Competition.registered() if name != "conscience"),
        {"competition": hk.rules.WidestGap(1, 2), "rule": "competitive"},
        *({"rule": name} for name in RULES),
        *({"rule": "hebb", "constraint": name} for name in hk.Constraint.registered()),
        {"competition": Softmax(), "rule": "competitive"},
    ],
    ids=str,
)
def test_the_compiled_loop_equals_the_pieces_in_plain_python(pieces):
    model = Layer(3, learning_rate=0.01, half_life=20, centre=False, random_state=0, **pieces)
    start = model.set_params(n_epochs=0).fit(X)
    weights, links, state = (
        a.copy() for a in (start.weights_, start.competition_state_, start.rule_state_)
    )
    match, competition = hk.Match.of(model.match), hk.Competition.of(model.competition)
    rule, constraint = hk.Rule.of(model.rule), hk.Constraint.of(model.constraint)
    for t, x in enumerate(X[:30]):
        y, rate = competition(match(weights, x[None]), links)[0], 0.01 / (1 + t / 20)
        rule.update(weights, x, y, rate, state)
        competition.adapt(y, rate, links)
        constraint.constrain(weights)
    np.testing.assert_allclose(model.partial_fit(X[:9]).partial_fit(X[9:30]).weights_, weights)


@pytest.mark.parametrize(("own", "name"), [(MyOja(), "oja"), (MySanger(), "sanger")])
def test_users_rules_equal_the_built_in_ones(own, name, tmp_path):
    mine, built_in = (Layer(3, rule=rule, random_state=0).fit(X) for rule in (own, name))
    hk.save(mine, tmp_path / "m")
    np.testing.assert_allclose(
        hk.load(tmp_path / "m", own).transform(X), built_in.transform(X), atol=1e-9
    )


def helper(y):
    return y


class CallsPython(hk.LocalRule):
    def change(self, w, x, y):
        return helper(y) * x


class Overruns(hk.Rule):
    def update(self, weights, x, y, rate, state):
        weights[len(x), 0] = 1


class Returns(hk.Rule):
    def update(self, weights, x, y, rate, state):
        return weights + rate * np.outer(y, x)


class Empty(hk.LocalRule):
    pass


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (CallsPython(), r"CallsPython cannot be compiled.*helper"),
        (Overruns(), "Overruns failed.*IndexError"),
        (Returns(), "in place"),
        (Empty(), "lacks its equation"),
        (MyOja("fast"), "MyOja.decay must be a number"),
        (MyOja, r"write MyOja\(\)"),
    ],
)
def test_a_rule_that_cannot_run_says_why(rule, message):
    with pytest.raises(hk.InputError, match=message):
        Layer(rule=rule).fit(X)


@pytest.mark.parametrize("rule", ["oja", "normalised"])
def test_independent_detectors_all_find_the_first_eigenvector(rule):
    weights = Detector(rule, 3, **TEXTBOOK).fit(X).components_
    assert np.abs(hk.similarity.cosine(weights, AXES[0])).min() > 0.99
    np.testing.assert_allclose((weights @ AXES.T) ** 2 @ [4, 2, 1, *[0.25] * 7], 4, atol=0.05)


def test_plain_hebb_aligns_grows_and_ends_in_an_error():
    # Ten patterns whose second moments are exactly C; at this rate a pass is w += 0.1 C w.
    patterns, lengths = np.sqrt([4, 2, 1, *[0.25] * 7])[:, None] * AXES, []
    detector = Detector("hebb", learning_rate=0.1, centre=False, random_state=1)
    for _ in range(100):
        lengths.append(np.linalg.norm(detector.partial_fit(patterns).weights_))
    assert abs(hk.similarity.cosine(detector.weights_[0], AXES[0])) > 0.9999
    assert lengths[-1] / lengths[-2] == pytest.approx(1.4)
    with pytest.raises(hk.DivergenceError, match="without bound"):
        detector.partial_fit(X)
    assert np.linalg.norm(detector.weights_) == lengths[-1]


def test_the_tail():
    centred = Detector("oja", **TEXTBOOK).fit(ANIMALS)
    np.testing.assert_allclose(np.abs(centred.components_[0]), [0, 0.645, 0.645, 0.411], atol=0.01)
    assert centred.transform(ANIMALS).var() == pytest.approx(0.580, abs=0.005)
    conditional = Detector("conditional", **TEXTBOOK).fit(ANIMALS).components_[0]
    np.testing.assert_allclose(conditional, [1, 0.5, 0.5, 0.25], atol=0.03)
    raw = Detector("oja", centre=False, **TEXTBOOK).fit(ANIMALS).components_[0]
    assert abs(raw[0]) == pytest.approx(0.794, abs=0.005)


@pytest.mark.parametrize(("count", "low", "high"), [(2, 1.9, 2.1), (4, 3.7, 4.1)])
def test_bcm_becomes_selective(count, low, high, rng):
    patterns = np.eye(count)[rng.integers(count, size=60_000)]
    detector = Detector("bcm", learning_rate=0.001, init=rng.uniform(0.1, 0.5, (1, count)))
    detector.partial_fit(patterns[:50_000])
    late = [detector.partial_fit(part).weights_[0] for part in np.split(patterns[50_000:], 200)]
    *others, best = np.sort(np.mean(late, axis=0))
    assert low <= best <= high
    assert np.abs(others).max() < 0.1


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_bcm_by_default_at_any_scale(scale):
    responses = Detector("bcm", random_state=0).fit(scale * np.eye(3)).transform(scale * np.eye(3))
    np.testing.assert_allclose(np.sort(responses.ravel()), [0, 0, 3], atol=0.2)


def test_bcm_with_a_slow_threshold_diverges():
    with pytest.raises(hk.DivergenceError):
        Detector(BCM(200), learning_rate=0.05, random_state=0).fit(np.eye(2))


def test_watching_changes_nothing_and_lesions_work():
    seen = []
    watched = Layer(2, random_state=0).fit(X, callback=seen.append)
    np.testing.assert_array_equal(watched.weights_, Layer(2, random_state=0).fit(X).weights_)
    assert len(seen) > 100
    assert seen[-1].fraction == 1
    assert hk.lesion(watched, units=[0]).transform(X).any(axis=0).tolist() == [False, True]
