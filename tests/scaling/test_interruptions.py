"""Real processes that are interrupted, killed, or run out of disk."""

import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import hebbkit as hk

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

EAGER = """
import sys, signal, hebbkit.maps.checkpoint, hebbkit.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
hebbkit.maps.checkpoint.SECONDS_BETWEEN = 0
hebbkit.cli.main(sys.argv[1:])
"""

FORKING = """
import os, random, signal, sys, time
import hebbkit.maps.checkpoint, hebbkit.cli, hebbkit as hk, numpy as np
from hebbkit.core.atomic import replacing
hebbkit.maps.checkpoint.SECONDS_BETWEEN = 0
X, random = np.load("x.npy"), random.Random(0)
som = hk.SOM((30, 30), algorithm="batch", n_epochs=200, random_state=0)
model = hk.SOM((30, 30), n_epochs=1).fit(X)
hk.save(model, "model")
for _ in range(30):
    if not (child := os.fork()):
        som.fit(X, checkpoint="run", callback=lambda _: hk.save(model, "model"))
        os._exit(0)
    deadline = time.monotonic() + 60
    while not os.path.exists("run") and time.monotonic() < deadline:  # A busy machine starts late.
        time.sleep(0.01)
    time.sleep(random.uniform(0.01, 0.06))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] in (0, signal.SIGKILL)
    assert (hk.load("model").codebook_ == model.codebook_).all()
"""


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_says_how_to_resume_and_ends_the_same(hebbkit, blobs, sign):
    pl.DataFrame(blobs).write_csv("t.csv")
    line = "map t.csv --algorithm batch --epochs 1000"
    hebbkit(f"{line} --out unbroken")
    command = [sys.executable, "-c", EAGER, *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not Path("t-map/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(sign)
        said = process.communicate()[1]
    assert process.returncode == 130
    assert [file.name for file in Path("t-map").iterdir()] == ["checkpoint.safetensors"]
    assert "Add --resume" in hebbkit(f"{line} --out t-map", status=1)
    assert "different n_epochs" in hebbkit(f"{line}1 --out t-map --resume", status=1)
    hebbkit(shlex.split(said.partition("To resume, run: hebbkit ")[2]))
    assert not Path("t-map/checkpoint.safetensors").exists()
    for name in ("rows.csv", "units.csv"):
        assert Path("t-map", name).read_bytes() == Path("unbroken", name).read_bytes()


def test_killing_at_random_moments_damages_neither_model_nor_checkpoint(rng):
    np.save("x.npy", X := rng.random((500, 100)))
    subprocess.run([sys.executable, "-c", FORKING], check=True)
    som, steps = hk.SOM((30, 30), algorithm="batch", n_epochs=200, random_state=0), []
    resumed = som.fit(X, checkpoint="run", callback=steps.append).codebook_
    assert len(steps) < 200
    assert_array_equal(resumed, som.fit(X).codebook_)


@pytest.mark.parametrize("room", [1000, 300_000, 1_200_000])
def test_a_full_disk_leaves_the_earlier_results(hebbkit, blobs, room):
    import resource

    pl.DataFrame(blobs).write_csv("t.csv")
    hebbkit("map t.csv --out m")
    before = {file: file.read_bytes() for file in Path("m").iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        said = hebbkit("map t.csv --out m --overwrite --seed 1", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in said
    assert {file: file.read_bytes() for file in Path("m").iterdir()} == before
