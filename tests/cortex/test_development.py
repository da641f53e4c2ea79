"""What the sheets that make their own input share."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info

import hebbkit as hk

SHEETS = [
    hk.OcularDominance(5, arbor=3, n_steps=6, random_state=0),
    hk.ElasticNet(8, n_steps=6, random_state=0),
    hk.KohonenOrientation(8, n_steps=6, random_state=0),
    hk.KohonenSheet(shape=(3, 3), n_steps=6, random_state=0),
]
EXEMPT = dict.fromkeys(
    [
        "check_n_features_in",
        "check_n_features_in_after_fitting",
        "check_complex_data",
        "check_dtype_object",
        "check_estimators_empty_data_messages",
        "check_estimators_nan_inf",
        "check_estimator_sparse_tag",
        "check_fit1d",
    ],
    "A sheet makes its own input, so it neither reads X nor finds fault with it.",
)


@pytest.fixture(params=SHEETS, ids=lambda sheet: type(sheet).__name__)
def sheet(request):
    return clone(request.param)


@parametrize_with_checks(SHEETS, expected_failed_checks=lambda _: EXEMPT, xfail_strict=True)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_every_way_of_stepping_gives_the_same_sheet(sheet):
    history = [at.weights for at in clone(sheet).steps()]
    np.testing.assert_array_equal(clone(sheet).fit().weights_, history[-1])
    threads = threadpool_info()
    steps = sheet.steps()
    assert (next(steps).step, next(steps).n_steps) == (1, 6)
    assert threadpool_info() == threads
    steps.close()
    np.testing.assert_array_equal(sheet.weights_, history[1])
    np.testing.assert_array_equal(sheet.step(3).weights_, history[4])


def test_an_interrupted_call_leaves_the_sheet_as_it_was(sheet, monkeypatch):
    before = sheet.step().weights_.copy()
    advance = type(sheet)._advance

    def interrupted(self):
        advance(self)
        raise KeyboardInterrupt

    monkeypatch.setattr(type(sheet), "_advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sheet.step(5)
    assert sheet.n_steps_ == 1
    np.testing.assert_array_equal(sheet.weights_, before)


@pytest.mark.parametrize(
    ("number", "change", "message"),
    [
        (0, {"arbor": 5}, "arbor has changed"),
        (1, {"side": 10}, "side has changed"),
        (2, {"eye": 2.0}, "began with one eye"),
        (3, {"lattice": "hex"}, "lattice has changed"),
        (3, {"stimuli": "ring"}, "between colours and shapes"),
    ],
)
def test_what_a_sheet_is_made_from_changes_only_with_a_new_start(number, change, message):
    sheet = clone(SHEETS[number]).step().set_params(**change)
    with pytest.raises(hk.InputError, match=message):
        sheet.step()
    assert sheet.start().step(2).n_steps_ == 2


def test_a_profile_is_sampled_again_only_when_it_may_have_changed():
    calls = []
    model = clone(SHEETS[0]).set_params(correlation=lambda d: calls.append(d) or np.exp(-d))
    model.step().step().set_params(deprived="left").step()
    assert len(calls) == 1
    model.set_params(interaction=1.2).step().fit()
    assert len(calls) == 3


def test_a_neighbourhood_serves_by_name_or_as_an_object():
    by_name, by_object = (
        clone(SHEETS[3]).set_params(neighbourhood=bubble).fit()
        for bubble in ("bubble", hk.rules.Bubble())
    )
    np.testing.assert_array_equal(by_name.weights_, by_object.weights_)
    assert set(by_name.shares_) == {0, 1}
