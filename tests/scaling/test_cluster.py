"""On a real local cluster of two worker processes."""

import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit.data.dask_parts import connected


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hebbkit.data.dask_parts.thread_count", lambda: 2)
        with connected("local") as client:
            client.wait_for_workers(2)
            yield client


def som(**settings):
    return hk.SOM((5, 6), **{"algorithm": "batch", "random_state": 0} | settings)


def test_the_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [s for p in processes for s in p.net_connections() if s.status == "LISTEN"]
    assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}


@pytest.mark.parametrize("algorithm", ["batch", "auto"])
def test_arrays_match_the_fit_in_memory(client, blobs, rng, algorithm):
    blobs[100, 2], weights = np.nan, rng.random(len(blobs))
    X, wanted = da.from_array(blobs, (500, 3)), som(algorithm=algorithm).fit(blobs, None, weights)
    found = som(algorithm=algorithm).fit(X, None, da.from_array(weights, 1700))
    assert_allclose(found.codebook_, wanted.codebook_, atol=1e-9)
    assert isinstance(found.labels_, da.Array)
    assert_array_equal(found.labels_.compute(), wanted.labels_)
    assert found.transform(X).shape == (6000, 30)
    assert_allclose(found.transform(X).compute(), wanted.transform(blobs), atol=1e-8)
    assert found.topographic_error(X) == wanted.topographic_error(blobs)


def test_frames_with_names_text_and_empty_partitions(client, blobs):
    frame = pd.DataFrame(blobs, columns=list("abcde")).assign(n=range(6000), kind="x")
    lazy = dd.from_pandas(frame, npartitions=6)
    frame, lazy = (f[(f.n >= 1000) & (f.n // 1000 != 3)].drop(columns="n") for f in (frame, lazy))
    for model, names in ((som(), list("abcde")), (hk.TableMap(random_state=0), frame.columns)):
        wanted = model.fit(frame[names]).codebook_, model.labels_
        assert_allclose(model.fit(lazy[list(names)]).codebook_, wanted[0], atol=1e-9)
        assert_array_equal(model.predict(lazy[list(names)]).compute(), wanted[1])
        assert model.prototype_names_ == list("abcde")


def test_the_rows_stay_on_the_workers(client, monkeypatch):
    X = da.random.default_rng(0).random((1_000_000, 8), chunks=(100_000, 8)).persist()
    received, gather = [], distributed.Client.gather

    def counting(*args, **kwargs):
        result = gather(*args, **kwargs)
        received.append(len(pickle.dumps(result)))
        return result

    monkeypatch.setattr(distributed.Client, "gather", counting)
    som().fit(X)
    assert 0 < sum(received) < 0.01 * X.nbytes


def test_the_associator_and_components(client, blobs):
    X, Y = da.from_array(blobs, (1000, 5)), blobs[:, :2] > 0
    for rule in ("hebb", "covariance", "decay"):
        found, wanted = (hk.PatternAssociator(rule).fit(cues, Y) for cues in (X, blobs))
        assert_allclose(found.weights_, wanted.weights_)
        assert_array_equal(found.predict(X).compute(), wanted.predict(blobs))
    found, wanted = (hk.HebbianPCA(random_state=0).fit(rows) for rows in (X, blobs))
    assert_allclose(abs(found.transform(X).compute()), abs(wanted.transform(blobs)), atol=0.02)


def test_the_command_uses_a_given_scheduler(client, hebbkit, blobs, small_parts):
    pl.DataFrame(blobs).write_parquet("t.parquet")
    hebbkit("map t.parquet --out here")
    with distributed.get_task_stream(client) as stream:
        hebbkit(f"map t.parquet --out there --scheduler {client.scheduler.address}")
    hebbkit(f"apply here/model.safetensors t.parquet --scheduler {client.scheduler.address}")
    assert len({task["worker"] for task in stream.data}) == 2
    for other in ("there/rows.csv", "t-rows.csv"):
        assert_array_equal(pl.read_csv(other)["som_unit"], pl.read_csv("here/rows.csv")["som_unit"])


@pytest.mark.parametrize("within_a_step", [False, True])
def test_a_worker_killed_during_the_fit_changes_nothing(client, blobs, within_a_step):
    client.wait_for_workers(2)
    victim = min(client.run(os.getpid).values())

    def slowly(block):
        time.sleep(0.02)
        return block

    X = da.from_array(blobs, (500, 5)).map_blocks(slowly)
    X = X if within_a_step else X.persist()
    kill = threading.Timer(0.08 * within_a_step, os.kill, (victim, signal.SIGKILL))
    found = som().fit(X, callback=lambda progress: progress.step == 3 and kill.start())
    assert victim not in client.run(os.getpid).values()
    assert_allclose(found.codebook_, som().fit(blobs).codebook_, atol=1e-9)


def test_a_scheduler_with_no_address_starts_one(hebbkit, blobs):
    pl.DataFrame(blobs).write_csv("t.csv")
    assert "1 part" in hebbkit("map t.csv --scheduler --out m")
    assert len(Path("m/rows.csv").read_text().splitlines()) == 6001


def test_a_missing_extra_says_what_to_install(hebbkit, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[dask]'" in hebbkit("map --example wine --scheduler", status=1)
