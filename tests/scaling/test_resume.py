from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hebbkit as hk
from hebbkit.data.parts import Parts


def stop_at(step):
    return lambda progress: progress.step == step


def interrupt(progress):
    if progress.step == 3:
        raise KeyboardInterrupt


@pytest.mark.parametrize("algorithm", ["batch", "auto", "online"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("in_parts", [False, True])
def test_five_epochs_a_checkpoint_and_five_more_equal_ten(blobs, algorithm, metric, in_parts):
    X, steps = Parts.of(blobs, 1000) if in_parts else blobs, []

    def som():
        return hk.SOM((5, 6), algorithm=algorithm, metric=metric, n_epochs=10, random_state=1)

    unbroken, half = som().fit(X), som().fit(X, callback=stop_at(5), checkpoint="run")
    resumed = som().fit(X, callback=lambda p: steps.append(p.step), checkpoint="run")
    assert steps[0] == 6
    assert not np.array_equal(half.codebook_, unbroken.codebook_)
    assert_array_equal(resumed.codebook_, unbroken.codebook_)
    again = som().fit(X, callback=pytest.fail, checkpoint="run")  # No step is left.
    assert_array_equal(again.codebook_, unbroken.codebook_)


def test_ctrl_c_saves_the_last_step_and_the_seed_that_was_drawn(blobs):
    with pytest.raises(KeyboardInterrupt):
        hk.SOM((4, 4)).fit(blobs, callback=interrupt, checkpoint="run")
    Path("copy").write_bytes(Path("run").read_bytes())
    a, b = (hk.SOM((4, 4), n_jobs=1).fit(blobs, checkpoint=name) for name in ("run", "copy"))
    assert_array_equal(a.codebook_, b.codebook_)


def test_a_checkpoint_of_another_run_is_refused_and_kept(blobs):
    hk.SOM((4, 4), random_state=0).fit(blobs, callback=stop_at(2), checkpoint="run")
    saved, changed = Path("run").read_bytes(), blobs.copy()
    changed[4567, 3] += 1e-9
    for settings, X, weights, message in [
        ({}, changed, None, "other data"),
        ({}, blobs[::-1], None, "other data"),
        ({}, blobs, np.arange(6000), "other data"),
        ({"sigma_end": 0.4}, blobs, None, "different sigma_end"),
        ({"random_state": 1}, blobs, None, "different random_state"),
    ]:
        som = hk.SOM((4, 4), **{"random_state": 0} | settings)
        with pytest.raises(hk.InputError, match=message):
            som.fit(X, sample_weight=weights, checkpoint="run")
    assert Path("run").read_bytes() == saved
    for damaged in (saved[:-1], saved[:-1] + bytes([saved[-1] ^ 1]), b"my notes"):
        Path("run").write_bytes(damaged)
        with pytest.raises(hk.InputError, match="not a checkpoint, or is damaged"):
            hk.SOM((4, 4), random_state=0).fit(blobs, checkpoint="run")


def test_fits_at_once_in_threads_and_processes_give_the_serial_results(rng):
    X = rng.normal(size=(40_000, 30)).astype("f")
    bits = (X[:300] > 0) * 2 - 1

    def fit(seed):
        som = hk.SOM((12, 12), algorithm=("auto", "batch")[seed % 2], random_state=seed)
        return [
            som.fit(X).codebook_,
            hk.SOM((4, 4), algorithm="online", random_state=seed).fit(X).codebook_,
            hk.HebbianPCA(3, random_state=seed).fit(X).components_,
            hk.PatternAssociator("covariance").fit(X, X[:, :9]).weights_,
            hk.Hopfield(random_state=seed).fit(bits[:3]).recall(bits),
        ]

    serial = [fit(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(fit, range(4)))
    for results in (threaded, joblib.Parallel(2)(map(joblib.delayed(fit), range(4)))):
        np.testing.assert_equal(results, serial)
