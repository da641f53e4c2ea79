"""The GPU's code, on PyTorch's CPU device and on any GPU that the machine has."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit.core.chunks import Chunks
from hebbkit.maps.device import DeviceRows, card_named


@pytest.fixture(params=["float64", "float32 first", "cramped", "float32 only"])
def device(request, torch, monkeypatch):
    """Each kind of card: data-centre, consumer, small, and Apple's."""
    name = "cuda" if torch.cuda.is_available() else "torch"
    widest = torch.float32 if request.param == "float32 only" else torch.float64
    card = card_named(name)._replace(widest=widest, screens=request.param != "float64")
    monkeypatch.setattr(DeviceRows, "card", card)
    if request.param == "cramped":
        monkeypatch.setattr(DeviceRows, "_room", 300_000)
    return name


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "manhattan"])
@pytest.mark.parametrize("messy", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_device_finds_what_the_processor_does(device, blobs, rng, metric, messy, dtype):
    X, weights = blobs.astype(dtype), rng.random(len(blobs)) if messy else None
    if messy:
        X[range(3000, 6000, 2), rng.integers(5, size=1500)] = X[7] = np.nan
    settings = {"metric": metric, "feature_weights": [1, 2, 0, 1, 0.5] if messy else None}
    here, there = (
        hk.SOM((5, 6), n_epochs=2, random_state=0, device=where, **settings).fit(X, None, weights)
        for where in ("cpu", device)
    )
    assert there.codebook_.dtype == dtype
    assert_allclose(there.codebook_, here.codebook_, atol=2e-3)
    wanted, found = here.assess(X), here.set_params(device=device).assess(X)
    assert_array_equal(found.units, wanted.units)
    assert_allclose(found.distances, wanted.distances, rtol=1e-4, atol=1e-5)
    assert found.topographic_error == pytest.approx(wanted.topographic_error, abs=1e-3)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-25), (0, 1e25)])
def test_any_offset_and_scale(device, rng, offset, scale):
    codebook, X = (rng.normal(size=(n, 8)) * scale + offset for n in (40, 2000))
    codebook[0] += 1e5 * scale  # An outlying unit swamps the others' float32 scores.
    codebook[9] = codebook[4]
    here, there = (hk.SOM.from_codebook(codebook, (5, 8), device=d) for d in ("cpu", device))
    assert_array_equal(there.predict(X), here.predict(X))
    assert_allclose(there.score_samples(X), here.score_samples(X), rtol=1e-4)


def test_parts_streams_integers_and_one_unit(device, blobs):
    X = blobs.astype(int)
    for shape, rows in (((4, 4), Chunks.of(X, 2500)), ((1, 1), X)):
        here, there = (
            hk.SOM(shape, n_epochs=2, random_state=0, device=d).fit(rows).partial_fit(X[:99])
            for d in ("cpu", device)
        )
        assert_allclose(there.codebook_, here.codebook_, atol=1e-3)


def test_a_bad_cell_is_named_and_a_saved_map_needs_no_device(device, blobs):
    hk.save(som := hk.SOM((3, 3), device=device).fit(blobs), "m")
    assert hk.load("m").device == "cpu"
    blobs[5000, 1] = np.inf
    for call in (som.predict, som.fit):
        with pytest.raises(hk.InputError, match=r"Row 5000 .*column 1"):
            call(blobs)


def test_a_missing_device_says_what_to_install(torch, blobs):
    with pytest.raises(hk.InputError, match=r"no device 'cuda:99'.*pip install"):
        hk.SOM(device="cuda:99").fit(blobs)


def test_a_missing_extra_says_what_to_install(monkeypatch, blobs):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(hk.InputError, match=r"pip install '\.\[torch\]'"):
        hk.SOM(device="cuda").fit(blobs)
    with pytest.raises(hk.InputError, match="device must be"):
        hk.SOM(device="gpu").fit(blobs)
