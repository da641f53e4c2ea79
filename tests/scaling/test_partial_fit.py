import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit.maps.stream import Stream


def streamed(som, X, size):
    for start in range(0, len(X), size):
        som.partial_fit(X[start : start + size])
    return som


@pytest.mark.parametrize("size", [1, 50, 4000])
def test_a_stream_in_batches_of_any_size_gives_an_ordered_map(rng, size):
    X = rng.random((4000, 2))
    som, best = streamed(hk.SOM((5, 5), random_state=0), X, size), hk.SOM((5, 5)).fit(X)
    assert som.quantization_error(X) < 1.05 * best.quantization_error(X)
    assert som.topographic_error(X) < best.topographic_error(X) + 0.03
    assert som.hits().sum() == len(X)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "manhattan"])
def test_other_metrics_and_nan(blobs, rng, metric):
    X = rng.permutation(blobs)
    X[rng.random(X.shape) < 0.05] = np.nan
    som = streamed(hk.SOM((5, 5), metric=metric, random_state=0), X, 500)
    best = hk.SOM((5, 5), metric=metric, sigma_end=0.625, random_state=0).fit(X)
    assert som.quantization_error(X) < 1.2 * best.quantization_error(X)


def test_an_endless_stream_is_followed_as_it_drifts(rng):
    som = streamed(hk.SOM((3, 3), random_state=0), rng.random((200_000, 2)), 20_000)
    assert som.stream_.memory() == 9000
    moved = rng.random((200_000, 2)) + np.array([0.5, 0])
    assert_allclose(streamed(som, moved, 20_000).codebook_.mean(axis=0), [1, 0.5], atol=0.02)


def test_the_schedule_of_memory():
    assert [Stream(n, np.ones((10, 1))).memory() for n in (0, 5000, 10**9)] == [10, 500, 10_000]


def test_a_fitted_map_goes_on_gently_and_a_saved_one_exactly(rng):
    X = rng.random((6000, 3))
    som = hk.SOM((6, 6), random_state=0).fit(X)
    before = som.codebook_.copy()
    assert np.abs(som.partial_fit(X[:10]).codebook_ - before).max() < 0.02
    hk.save(som, "m")
    assert_array_equal(hk.load("m").partial_fit(X).codebook_, som.partial_fit(X).codebook_)


def test_a_table_map_keeps_its_first_scaling_and_a_bad_batch_changes_nothing(rng):
    model = hk.TableMap((2, 2)).partial_fit({"a": rng.normal(50, 5, 99), "b": rng.random(99)})
    offset, codebook = model.table_.offset, model.partial_fit({"b": [0.5], "a": [70]}).codebook_
    with pytest.raises(hk.InputError, match="infinite"):
        model.partial_fit({"a": [np.inf], "b": [0]})
    assert model.table_.offset is offset
    assert model.codebook_ is codebook
