"""What the supervised models share with every other: conventions, steps and settings."""

import numpy as np
import pytest
import sklearn
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk
from hebbkit.data.door import as_floats, as_pairs
from tests.zoo import BITS, EPISODES

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


# scikit-learn's checks fit matrices of any numbers. These turn one into what each model takes.


class SquashingLeabra(hk.Leabra):
    def _accept(self, X, y, first):
        inputs, targets, _ = as_pairs(self, X, y, reset=first)
        if not isinstance(inputs, np.ndarray):
            return super()._accept(X, y, first)
        odd = targets[:, :1] % 2 == 1
        return super()._accept(expit(inputs), np.hstack([odd, ~odd]), first)

    def predict(self, X):
        return super().predict(expit(as_floats(self, X, "X")))

    def score(self, X, y):
        return super().score(X, [0, 1])


class OneEpisode(hk.TemporalDifference):
    def _accept(self, X, y, first, **options):
        rows = as_floats(self, X, "X", reset=first)
        return super()._accept([(rows, np.ones(len(rows)))], None, first, **options)


class OneDesign(hk.RescorlaWagner):
    def _accept(self, X, y, first):
        return super()._accept("3 A+, 3 AB-", None, first)

    def predict(self, cues):
        return np.full(len(cues), super().predict("AB"))


EXEMPT = {
    hk.ActionValues: {
        "check_n_features_in": "Its columns are actions, and it answers nothing about rows.",
        "check_n_features_in_after_fitting": "As above.",
        "check_fit1d": "A flat list is the arms of one bandit.",
        **dict.fromkeys(
            [f"check_estimator_sparse_{kind}" for kind in ("tag", "array", "matrix")],
            "Sparse means are refused, but not in the words that the check looks for.",
        ),
    },
    OneDesign: dict.fromkeys(
        [
            "check_n_features_in",
            "check_n_features_in_after_fitting",
            "check_complex_data",
            "check_dtype_object",
            "check_estimators_empty_data_messages",
            "check_estimators_nan_inf",
            "check_estimator_sparse_tag",
            "check_estimator_sparse_array",
            "check_estimator_sparse_matrix",
            "check_fit1d",
            "check_fit2d_predict1d",
        ],
        "It learns from a design in text, so it has no matrix to check.",
    ),
}


@parametrize_with_checks(
    [SquashingLeabra(max_epochs=2), hk.ActionValues(), OneEpisode(learning_rate=1e-6), OneDesign()],
    expected_failed_checks=lambda model: EXEMPT.get(type(model), {}),
    xfail_strict=True,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (hk.Network([3], n_sweeps=400, order="random", random_state=0), XOR),
        (hk.Leabra([9], max_epochs=5, random_state=0), (BITS, BITS)),
        (hk.ActionValues(random_state=0), ([0, 1, 2],)),
        (hk.TemporalDifference(), (EPISODES,)),
        (hk.RescorlaWagner(), ("9 AB+",)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_closing_the_steps_is_stopping_the_callback(model, given):
    seen = []
    stopped = clone(model).fit(*given, callback=lambda at: seen.append(at) or len(seen) == 3)
    steps = model.steps(*given)
    taken = [next(steps) for _ in range(3)]
    steps.close()
    assert [at.step for at in taken] == [at.step for at in seen]
    assert taken[-1].step < taken[-1].n_steps
    assert not np.array_equal(taken[0].weights, taken[-1].weights)
    np.testing.assert_array_equal(taken[-1].weights, seen[-1].weights)
    for name in model.declared_state.keys() & {"errors_", "rewards_", "link_weights_", "trials_"}:
        np.testing.assert_equal(getattr(model, name), getattr(stopped, name))


def test_a_network_that_is_stopped_reports_the_passes_that_it_finished():
    whole = hk.Network([3], n_sweeps=400, random_state=0).fit(*XOR)
    part = clone(whole).fit(*XOR, callback=lambda at: at.step == 10)
    assert part.n_sweeps_ == 10
    np.testing.assert_array_equal(part.errors_, whole.errors_[:2])


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (hk.Network([3], n_sweeps=9, random_state=0), {"architecture": [4]}),
        (hk.Leabra([8], max_epochs=1, random_state=0), {"hidden": [9]}),
        (hk.Leabra([8], max_epochs=1, random_state=0), {"n_winners": [3]}),
    ],
)
def test_a_changed_rate_is_honoured_and_a_changed_wiring_refused(model, change):
    before = model.fit(BITS, BITS).weights_
    np.testing.assert_equal(
        model.set_params(learning_rate=0).partial_fit(BITS, BITS).weights_, before
    )
    with pytest.raises(hk.InputError, match=f"{next(iter(change))} has changed"):
        model.set_params(**change).partial_fit(BITS, BITS)


def test_a_saved_architecture_is_still_the_one_that_learning_began_with():
    wiring = hk.Architecture.layered(2, 3, 1, context=True).connect([0], inputs=[0], group=1)
    hk.save(net := hk.Network(wiring, n_sweeps=7, momentum=0.5).fit(*XOR), "m")
    loaded = hk.load("m")
    np.testing.assert_array_equal(loaded.partial_fit(*XOR).weights_, net.partial_fit(*XOR).weights_)
    loaded.architecture.connect([3], inputs=[0])
    with pytest.raises(hk.InputError, match="architecture has changed"):
        loaded.partial_fit(*XOR)


@pytest.mark.parametrize("model", [hk.Network([3], n_sweeps=30), hk.Leabra(max_epochs=20)])
def test_weighted_scores_and_metadata_routing(model):
    X, Y = hk.patterns.sparse(6, 12, 3, 0), hk.patterns.sparse(6, 8, 2, 1)
    model.set_params(random_state=0).fit(X[:4], Y[:4])
    counts = [2, 0, 1, 0, 3, 1]
    repeated = model.score(X.repeat(counts, axis=0), Y.repeat(counts, axis=0))
    assert model.score(X, Y, sample_weight=counts) == pytest.approx(repeated)
    assert repeated != model.score(X, Y)
    for wrong in ([1, 2], [0] * 6, [-1, *[1] * 5], [np.nan] * 6):
        with pytest.raises(hk.InputError, match="sample_weight"):
            model.score(X, Y, sample_weight=wrong)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            MinMaxScaler(clip=True), model.set_score_request(sample_weight=True)
        )
        assert np.isfinite(pipeline.fit(X, Y).score(X, Y, sample_weight=counts))
        search = GridSearchCV(model, {"learning_rate": [0.01, 0.1]}, cv=2).fit(X, Y)
        assert np.isfinite(search.cv_results_["mean_test_score"]).all()
        hk.save(model, "m")
    assert hk.load("m").score(X, Y) == model.score(X, Y)


def test_the_first_argument_keeps_its_own_name():
    assert len(hk.RescorlaWagner().fit(design="2 A+").partial_fit(design="A-").trials_) == 3
    assert len(hk.ActionValues().fit(means=[0, 1], n_steps=4).rewards_) == 4
    model = hk.TemporalDifference().fit(episodes=EPISODES).partial_fit(episodes=EPISODES[:1])
    assert len(model.errors_) == 1


def test_an_episode_is_taken_only_after_the_last_is_learned():
    model, values = hk.TemporalDifference(learning_rate=0.5), []

    def episodes():
        for _ in range(3):
            yield [[1.0]], [0, 1]
            values.append(model.weights_[0])

    model.fit(episodes())
    assert values == [0.5, 0.75, 0.875]


def test_what_cannot_be_learned_from_changes_nothing():
    learner = hk.ActionValues().start(2)
    with pytest.raises(ValueError, match="broadcast"):
        learner.update([0], [1.0, 2.0])
    assert not learner.counts_.any()
    with pytest.raises(hk.InputError, match="no episodes"):
        hk.TemporalDifference().fit([])
    with pytest.raises(hk.InputError, match="design is text"):
        hk.RescorlaWagner().fit([[1, 0]])
