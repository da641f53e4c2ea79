"""Rows that come in parts give what the same rows in memory do."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hebbkit as hk
from hebbkit.core.moments import Moments
from hebbkit.data.parts import Parts
from hebbkit.tables.evidence import Spread

OPTIONS = [
    {},
    {"algorithm": "batch", "init": "sample"},
    {"algorithm": "online"},
    {"metric": "cosine", "wrap": True},
    {"metric": "correlation", "init": "random"},
    {"metric": "manhattan"},
    {"feature_weights": [1, 0, 2, 3, 0.5], "neighbourhood": "bubble"},
    {"blocks": [([0, 1], 3)]},
]


def cut(X, *ends):
    return Parts([X[a:b] for a, b in zip((0, *ends), (*ends, None), strict=True)])


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("messy", [False, True])
def test_a_map_of_parts_equals_the_map_of_the_whole(blobs, rng, options, messy):
    weights = rng.integers(0, 4, len(blobs)) if messy else None
    if messy:  # Some parts have NaN and others none; one has no values, and one no weight.
        blobs[range(3000, 6000, 2), rng.integers(5, size=1500)] = blobs[700:710] = np.nan
        weights[:700] = 0
    whole, parts = (
        hk.SOM((6, 7), random_state=0, **options).fit(X, sample_weight=weights)
        for X in (blobs, cut(blobs, 700, 710, 710, 2500, 5999))
    )
    assert_allclose(parts.codebook_, whole.codebook_, atol=1e-9)
    assert_array_equal(parts.labels_, whole.labels_)
    assert_array_equal(parts.hits(), whole.hits())
    assert parts.anomaly_threshold() == pytest.approx(whole.anomaly_threshold())


def test_a_sampled_last_step_is_the_same_in_parts_and_on_any_threads(rng):
    X = rng.normal(size=(210_000, 3))
    X[-200:] += 50
    whole, parts = (
        hk.SOM((14, 16), random_state=0, n_jobs=threads).fit(rows)
        for rows, threads in ((X, 2), (cut(X, 999, 150_000), 1))
    )
    assert_array_equal(parts.codebook_, whole.codebook_)
    assert_array_equal(parts.hits(), whole.hits())
    assert parts.quantization_error(X[-200:]) < 3  # The rare group has a unit.


def test_samples_that_take_several_passes_are_the_same(blobs, small_parts):
    whole, parts = (hk.SOM((9, 9), random_state=0).fit(X) for X in (blobs, Parts.of(blobs, 999)))
    assert_allclose(parts.codebook_, whole.codebook_, atol=1e-9)
    assert parts.quantization_error(blobs[3600:3620]) < 3  # The rare group has a unit.


@pytest.mark.parametrize("options", [{"algorithm": "online"}, {"metric": "manhattan"}], ids=str)
def test_what_is_not_a_sum_learns_from_an_even_sample(blobs, small_parts, options):
    whole, parts = (
        hk.SOM((5, 5), random_state=0, **options).fit(X) for X in (blobs, Parts.of(blobs, 999))
    )
    assert parts.hits().sum() == len(blobs)
    assert np.median(parts.assess(blobs).distances / whole.assess(blobs).distances) < 1.05


def test_sparse_parts(rng):
    X = sparse.random_array((900, 40), density=0.2, format="csr", rng=rng)
    whole, parts = (hk.SOM((4, 4), random_state=0).fit(rows) for rows in (X, Parts.of(X, 200)))
    assert_allclose(parts.codebook_, whole.codebook_, atol=1e-9)


def test_every_answer_is_the_same_by_parts(blobs):
    blobs[10:20] = blobs[50, 1] = np.nan
    som, parts = hk.SOM((5, 6), random_state=0).fit(blobs), cut(blobs, 10, 20, 20, 3000)
    by_row = "predict transform project impute score_samples predict_cluster anomaly_score explain"
    for name in [*by_row.split(), "quantization_error", "topographic_error", "hits", "drift"]:
        assert_allclose(getattr(som, name)(parts), getattr(som, name)(blobs), atol=1e-9)
    for name in ("mean", "deviations"):
        assert_allclose(som.cluster_profile(parts)[name], som.cluster_profile(blobs)[name])
    with pytest.raises(hk.InputError, match="too many to hold"):
        som.analyse(parts)


def test_errors_name_the_row_among_all(blobs):
    som = hk.SOM((3, 3), random_state=0).fit(blobs)
    blobs[4321, 2] = np.inf
    parts = Parts.of(blobs, 1000)
    calls = [som.fit, som.predict, som.errors, hk.HebbianPCA().fit]
    calls += [lambda X, r=r: hk.PatternAssociator(r).fit(X, blobs[:, 0]) for r in ("hebb", "decay")]
    for call in calls:
        with pytest.raises(hk.InputError, match=r"Row 4321 .*column 2"):
            call(parts)
    with pytest.raises(hk.InputError, match="6,000 rows, but sample_weight has 5"):
        som.fit(parts, sample_weight=np.ones(5))
    with pytest.raises(hk.InputError, match="no rows"):
        som.fit(cut(blobs[:0], 0))


def test_a_model_file_holds_neither_the_source_nor_its_labels(blobs):
    som = hk.SOM((3, 3), random_state=0).fit(Parts.of(blobs, 1000))
    assert_array_equal(pickle.loads(pickle.dumps(som)).labels_, som.labels_)
    hk.save(som, "m")
    assert_array_equal(hk.load("m").hits(), som.hits())
    assert not hasattr(hk.load("m"), "labels_")


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "u1"])
def test_memory_maps_are_never_copied_whole(rng, monkeypatch, dtype):
    monkeypatch.setattr("hebbkit.data.parts.MOST_HELD", 2**19)
    monkeypatch.setattr("hebbkit.data.parts.PART_VALUES", 2**18)
    X = np.lib.format.open_memmap("x.npy", "w+", dtype, (200_000, 128))
    X[:] = rng.integers(0, 9, X.shape, np.uint8)
    fits = [
        lambda X: hk.SOM((4, 4)).fit(X).predict(X),
        lambda X: hk.HebbianPCA().fit(X).transform(X),
        lambda X: hk.HebbianPCA(batch_size=1).fit(X),
        lambda X: hk.PatternAssociator("covariance").fit(X, X[:, :2]).predict(X),
    ]
    for fit in fits:
        fit(X[:3000])  # Compile.
        tracemalloc.start()
        fit(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 0.6 * X.size * 4


@pytest.mark.parametrize("fan_in", [None, 7])
@pytest.mark.parametrize(
    "rule",
    ["hebb", "covariance", "correlational", "ltd", "decay", "normalised", "willshaw", "delta"],
)
def test_the_associator_learns_the_same_from_parts(rng, rule, fan_in):
    X, Y = (rng.random((90, width)) < 0.1 for width in (20, 8))
    whole, parts = (
        hk.PatternAssociator(rule, fan_in=fan_in, n_epochs=2, random_state=0).fit(*pairs)
        for pairs in ((X, Y), (cut(X, 1, 40, 40), cut(Y, 25, 30, 70)))
    )
    assert_allclose(parts.net_input(cut(X, 50)), whole.net_input(X), atol=1e-10)
    assert parts.target_coding_ == whole.target_coding_


@pytest.mark.parametrize("rule", ["sanger", "subspace", "ccipca", "apex"])
def test_components_of_sorted_parts(blobs, small_parts, rule):
    pca = hk.HebbianPCA(2, rule=rule, random_state=0).fit(Parts.of(blobs, 1000))
    best, basis = np.linalg.eigvalsh(np.cov(blobs.T))[-2:], np.linalg.qr(pca.components_.T).Q
    assert (blobs @ basis).var(axis=0).sum() > 0.99 * best.sum()
    assert_allclose(pca.mean_, blobs.mean(axis=0))
    assert_allclose(pca.explained_variance_, pca.transform(blobs).var(axis=0), rtol=0.05)


@given(
    st.lists(st.integers(-99, 99) | st.just(np.nan), min_size=2, max_size=80),
    st.sampled_from([0, 1e9]),
    st.sampled_from([1e-200, 1, 1e200]),
    st.integers(0, 80),
)
def test_moments_add(values, offset, scale, at):
    plain = np.array([*values, 1], float)
    x = (plain + offset) * scale
    found = Moments.of(x[:at]).plus(Moments.of(x[at:]))
    assert found[:3] == (np.isfinite(x).sum(), np.nanmin(x), np.nanmax(x))
    assert found.mean / scale - offset == pytest.approx(np.nanmean(plain), abs=1e-5)
    assert found.deviation / scale == pytest.approx(np.nanstd(plain), abs=1e-5)


def test_quartiles_add_closely_and_keep_ties(rng):
    for x in (np.sort(rng.lognormal(size=50_000)), np.sort(rng.poisson(0.15, 50_000) * 1.0)):
        first, *rest = (Spread.of(part, True) for part in np.split(x, 50))
        for spread in rest:
            first = first.plus(spread)
        assert_allclose(first.centre_and_scale(), Spread.of(x, True).centre_and_scale(), rtol=0.01)
