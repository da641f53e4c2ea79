"""A few rows at a time must be learned as the general step would learn them."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit.maps import som as som_module
from hebbkit.maps import trickle

X = np.random.default_rng(0).normal(size=(300, 37))


def learned(som):
    training = som.map_.training
    return (
        som.codebook_,
        som.labels_,
        som.stream_.mass,
        training.hits,
        training.weighted_hits,
        training.units,
        training.distances,
        *vars(training.responses).values(),
    )


def streamed(som, rows, size=1):
    for start in range(0, len(rows), size):
        som.partial_fit(rows[start : start + size])
    return som


@pytest.mark.parametrize(
    ("settings", "start", "rows", "size"),
    [
        ({}, "fit", X, 1),
        ({"lattice": "rect", "wrap": True}, "partial_fit", X.astype("f"), 1),
        ({"neighbourhood": "bubble", "feature_weights": np.arange(37)}, "partial_fit", X, 5),
        ({}, "partial_fit", np.where(X > 3, np.nan, X), 1),
        ({}, "fit", X * 1e-160, 1),
        ({"metric": "cosine"}, "fit", X, 1),
    ],
)
def test_a_few_rows_take_the_general_step(settings, start, rows, size, monkeypatch):
    monkeypatch.setattr(trickle, "_SPARE_ROWS", 20)
    quick = getattr(hk.SOM((4, 5), random_state=0, **settings), start)(rows[:240])
    general = copy.deepcopy(quick)
    streamed(quick, rows[240:], size)
    monkeypatch.setattr(som_module, "is_trickle", lambda _: False)
    streamed(general, rows[240:], size)
    tolerance = 1000 * np.finfo(rows.dtype).eps
    for found, expected in zip(learned(quick), learned(general), strict=True):
        scale = np.abs(expected[np.isfinite(expected)]).max()
        assert_allclose(found, expected, tolerance, tolerance * scale, strict=True)


def test_later_rows_leave_earlier_maps_and_copies_alone(tmp_path):
    som = streamed(hk.SOM((4, 5), random_state=0).fit(X[:200]), X[200:210])
    hk.save(som, tmp_path / "som")
    copies = [copy.copy(som), pickle.loads(pickle.dumps(som)), hk.load(tmp_path / "som")]
    earlier = learned(som)
    kept = copy.deepcopy(earlier)
    later = learned(streamed(som, X[210:220]))
    streamed(copy.copy(copies[0]), X[250:260])
    for twin in copies:
        for found, expected in zip(learned(streamed(twin, X[210:220])), later, strict=True):
            assert_array_equal(found, expected)
    for found, expected in zip(earlier, kept, strict=True):
        assert_array_equal(found, expected)


def test_one_row_is_checked_and_follows_the_settings():
    som = streamed(hk.SOM((4, 5), random_state=0).fit(X[:200]), X[200:203])
    trained = som.map_
    for row in (np.full((1, 37), np.inf), X[:1, :5], X[:0], np.full((1, 37), "a")):
        with pytest.raises(ValueError):  # noqa: PT011
            som.partial_fit(row)
    for change in ({"metric": "cosine"}, {"sigma_end": -1}):
        with pytest.raises(hk.InputError, match=next(iter(change))):
            copy.copy(som).set_params(**change).partial_fit(X[:1])
    assert som.map_ is trained
    wider = copy.copy(som).set_params(sigma_end=3).partial_fit(X[:1])
    assert wider.stream_.mass.sum() > som.partial_fit(X[:1]).stream_.mass.sum() + 5
