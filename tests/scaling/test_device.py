"""The GPU's code, on PyTorch's CPU device and on any GPU that the machine has."""

import contextlib
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.maps.device import DeviceRows, gpu_named
from hebbkit.maps.space import METRICS, Space
from tests.exact import CASES, assert_exact, awkward, slow_table


@pytest.fixture(params=["float64", "float32 first", "cramped", "float32 only"])
def device(request, torch, monkeypatch):
    """Each kind of gpu: data-centre, consumer, small, and Apple's."""
    name = "cuda" if torch.cuda.is_available() else "torch"
    widest = torch.float32 if request.param == "float32 only" else torch.float64
    gpu = gpu_named(name)._replace(widest=widest, screens=request.param != "float64")
    monkeypatch.setattr(DeviceRows, "gpu", gpu)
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


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_winners_runners_up_and_sums_are_exact(device, metric, case, dtype, rng):
    for messy in (False, True):
        X, codebook, weights = awkward(case, dtype, messy, messy, rng)
        rows = DeviceRows(X, None, Space(metric, weights), 2, device)
        wide = rows.gpu.widest.itemsize == 8
        assert_exact(rows, X, codebook, distances=wide)
        sums, found = rows.summed(codebook, origin := np.zeros(12), keep=True)
        wanted = rows.space.sums(
            X.astype(float), found._replace(has_nan=messy), 40, origin, None, 1
        )
        assert_array_equal(found.units, rows.space.winners(X, codebook, 1).units)
        assert_array_equal(sums[:, 12:], wanted[:, 12:])
        if wide:
            assert_allclose(sums, wanted, rtol=1e-9, atol=1e-12)


def test_the_device_settles_nearly_all_ordinary_rows_itself(device, rng, monkeypatch):
    X, codebook = (rng.normal(2000, 1, (n, 40)).astype("f") for n in (3000, 100))
    handed_back, take = [], DeviceRows.take
    monkeypatch.setattr(DeviceRows, "take", lambda *a: handed_back.extend(a[1]) or take(*a))
    DeviceRows(X, None, Space("euclidean", np.ones(40)), 1, device).winners(codebook, True)
    assert len(handed_back) <= (30 if DeviceRows.gpu.widest.itemsize == 4 else 0)


def test_a_unit_with_no_direction_is_at_right_angles_to_every_row(device, rng):
    X, codebook, weights = awkward("plain", "f8", False, False, rng)
    codebook[1] = 0
    assert_exact(DeviceRows(X, None, Space("cosine", weights), 1, device), X, codebook, False)


@contextlib.contextmanager
def switched(read, write, value):
    before = read()
    write(value)
    try:
        yield
        assert read() == value
    finally:
        write(before)


def matmul_precision(torch, value):
    """PyTorch's older switch, for every backend."""
    return switched(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, value)


def backend_precision(torch, value):
    """The newer switch. While it disagrees with the older one, reading that raises an error."""
    matmul = getattr(torch.backends.mkldnn, "matmul", None)
    if matmul is None:
        return matmul_precision(torch, "medium")
    return switched(
        lambda: matmul.fp32_precision, lambda v: setattr(matmul, "fp32_precision", v), value
    )


@contextlib.contextmanager
def switched_by_another_thread(torch):
    stop = threading.Event()

    def toggle():
        while not stop.wait(1e-4):
            with matmul_precision(torch, "medium"):
                stop.wait(1e-4)

    (thread := threading.Thread(target=toggle)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def imitated_tf32(torch):
    """Few processors have TF32, so cut the inputs of float32 products to its 10 bits."""
    multiply = torch.mm

    def cut(a):
        single = a.dtype == torch.float32
        return (a.contiguous().view(torch.int32) & -(2**13)).view(a.dtype) if single else a

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "mm", lambda a, b, **options: multiply(cut(a), cut(b), **options))
        yield


SETTINGS = {
    "autocast": lambda torch: torch.autocast("cuda" if torch.cuda.is_available() else "cpu"),
    "high": lambda torch: matmul_precision(torch, "high"),
    "medium": lambda torch: matmul_precision(torch, "medium"),
    "bf16": lambda torch: backend_precision(torch, "bf16"),
    "tf32": imitated_tf32,
    "another thread": switched_by_another_thread,
    "half": lambda torch: switched(torch.get_default_dtype, torch.set_default_dtype, torch.half),
    "default device": lambda torch: torch.device("meta"),
    "inference": lambda torch: torch.inference_mode(),
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("gaps", [False, True])
def test_no_setting_of_pytorch_changes_a_result(device, torch, setting, gaps, rng, monkeypatch):
    monkeypatch.setattr("hebbkit.maps.device._STAGED_VALUES", 1000)  # Several threads upload.
    X, codebook = (rng.normal(size=(n, 48)).astype("f") for n in (1500, 60))
    X[::3, 0] = np.nan if gaps else 0
    table = slow_table(X, codebook, "euclidean", np.ones(48))
    given = hk.SOM.from_codebook(codebook, (6, 10), device=device)
    som = hk.SOM((6, 10), n_epochs=2, random_state=0, device=device)
    wanted = som.fit(X).codebook_
    with SETTINGS[setting](torch):
        found = given.assess(X)
        som.fit(X)
    assert_array_equal(found.units, table.argmin(axis=1))
    assert_allclose(found.distances, table.min(axis=1), rtol=1e-6)
    assert_allclose(som.codebook_, wanted, atol=1e-5)


def test_parts_streams_integers_and_one_unit(device, blobs):
    X = blobs.astype(int)
    for shape, rows in (((4, 4), Parts.of(X, 2500)), ((1, 1), X)):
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
