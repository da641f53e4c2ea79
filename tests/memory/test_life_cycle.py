"""What every memory does alike: scikit-learn's conventions, steps, scores and metadata routing."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk

BITS = hk.patterns.sparse(6, 40, 8, 0)
MEMORIES = [
    hk.PatternAssociator(),
    hk.Hopfield(random_state=0),
    hk.LinearAutoassociator(),
    hk.SparseAutoassociator(),
    hk.DenseAssociativeMemory(random_state=0),
    hk.ModernHopfield(),
    hk.BidirectionalMemory(),
    hk.Hippocampus(n_dentate=60, n_ca3=60, n_ca1=60, sparseness=0.1, random_state=0),
]
TAKE_REAL_VALUES = (hk.PatternAssociator, hk.LinearAutoassociator, hk.ModernHopfield)
FIT_ON_REAL_VALUES = [
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_dtype_object",
    "check_estimators_dtypes",
    "check_estimators_fit_returns_self",
    "check_estimators_nan_inf",
    "check_estimators_overwrite_params",
    "check_estimators_pickle",
    "check_f_contiguous_array_estimator",
    "check_fit2d_1feature",
    "check_fit2d_1sample",
    "check_fit2d_predict1d",
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_fit_score_takes_y",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_pipeline_consistency",
    "check_positive_only_tag_during_fit",
    "check_readonly_memmap_input",
]
FIT_ON_SPARSE_REAL_VALUES = [
    f"check_estimator_sparse_{kind}" for kind in ("array", "matrix", "tag")
]


def exemptions(model):
    names = [] if isinstance(model, TAKE_REAL_VALUES) else FIT_ON_REAL_VALUES
    if isinstance(model, hk.BidirectionalMemory):  # The others refuse sparse rows as such.
        names = names + FIT_ON_SPARSE_REAL_VALUES
    return dict.fromkeys(names, "The check fits real values, but these units have two states.")


@parametrize_with_checks(MEMORIES, expected_failed_checks=exemptions, xfail_strict=True)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("blank", MEMORIES, ids=repr)
def test_steps_callbacks_and_rollback(blank):
    wanted = clone(blank).fit(BITS, BITS).predict(BITS)
    steps = (model := clone(blank)).steps(BITS, BITS)
    assert next(steps).fraction == 1
    steps.close()
    assert_array_equal(model.predict(BITS), wanted)
    with pytest.raises(ZeroDivisionError):
        model.fit(BITS[:1], BITS[:1], callback=lambda progress: 1 / 0)
    assert_array_equal(model.predict(BITS), wanted)


@pytest.mark.parametrize("kind", [hk.PatternAssociator, hk.LinearAutoassociator])
def test_a_callback_stops_after_an_epoch(kind):
    seen = []
    net = kind("delta", n_epochs=9).fit(
        BITS, BITS, callback=lambda progress: seen.append(progress) or progress.step == 2
    )
    for progress, n_epochs in zip(seen, (1, 2), strict=True):
        assert_array_equal(
            progress.weights, kind("delta", n_epochs=n_epochs).fit(BITS, BITS).weights_
        )
    assert_array_equal(net.weights_, seen[-1].weights)


@pytest.mark.parametrize("blank", MEMORIES, ids=repr)
def test_weighted_scores_and_metadata_routing(blank, tmp_path):
    cues, counts = hk.patterns.noisy(BITS, 0.6, 0), np.arange(6)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(clone(blank).set_score_request(sample_weight=True)).fit(BITS, BITS)
        score = pipeline.score(cues, BITS, sample_weight=counts)
        assert np.isfinite(GridSearchCV(pipeline, {}, cv=2).fit(BITS, BITS).best_score_)
        hk.save(pipeline[0], tmp_path / "m")
    repeated = cues.repeat(counts, axis=0), BITS.repeat(counts, axis=0)
    assert score == pytest.approx(hk.load(tmp_path / "m").score(*repeated))


def test_flat_targets_are_scored_by_a_weighted_correlation(rng):
    X, y, counts = rng.normal(size=(9, 3)), rng.normal(size=9), np.arange(9) % 4
    net = hk.PatternAssociator().fit(X, y)
    assert_allclose(net.score(X, y, counts), net.score(X.repeat(counts, 0), y.repeat(counts)))
    with pytest.raises(hk.InputError, match="sample_weight"):
        net.score(X, y, -counts)
