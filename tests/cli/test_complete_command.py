import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

import hebbkit as hk
from hebbkit.cli.complete import MEMORIES
from hebbkit.demos.glyphs import SHAPE, glyphs

LETTERS = glyphs("AXO")

PEAK = """
import atexit, hebbkit.cli
atexit.register(lambda: print(open("/proc/self/status").read()))
hebbkit.cli.main()
"""


@pytest.fixture
def folder(hebbkit):
    Path("letters").mkdir()
    a, x, o = (LETTERS < 0).reshape(3, *SHAPE)
    Image.fromarray(a).save("letters/a.PNG")
    Image.fromarray(x.astype(np.uint16) * 40_000 + 300).resize((48, 48), 0).save("letters/b.tiff")
    Image.fromarray(np.uint8(np.dstack([0 * o, ~o * 255]))).save("letters/c.png")
    Path("letters/notes.txt").write_text("not an image")


@pytest.mark.usefixtures("folder")
def test_images_of_any_kind_are_restored(hebbkit):
    assert "settled after" in hebbkit("complete letters --out o")
    recalled = pl.read_csv("o/recalled.csv")
    assert recalled["cue"].to_list() == ["a", "b", "c"]
    np.testing.assert_array_equal(recalled.drop("cue"), LETTERS)
    np.testing.assert_array_equal(hk.load("o/model.safetensors").patterns_, LETTERS)
    Path("letters/d.png").write_text("broken")
    assert "d.png is not a readable image" in hebbkit("complete letters", 1)


@pytest.mark.parametrize("memory", MEMORIES)
def test_every_memory_completes_a_table(hebbkit, memory):
    stored = hk.patterns.sparse(3, 100, 50, 0)
    np.savetxt("p.csv", stored, "%d", ","), np.save("c.npy", hk.patterns.noisy(stored, 0.1, 0))
    hebbkit(f"complete p.csv --cues c.npy --memory {memory}")
    np.testing.assert_array_equal(
        pl.read_csv("p-recall/recalled.csv").drop("cue").to_numpy() > 0.5, stored
    )


@pytest.mark.parametrize("memory", MEMORIES)
def test_batches_of_cues_give_the_same_answers(hebbkit, monkeypatch, memory):
    np.save("p.npy", hk.patterns.sparse(100, 60, 20, 0))
    whole = hebbkit(f"complete p.npy --memory {memory} --out whole")
    monkeypatch.setattr("hebbkit.cli.complete._BATCH_VALUES", 100)
    parts = hebbkit(f"complete p.npy --memory {memory} --out parts")
    assert parts.replace("to parts", "to whole") == whole
    assert_frame_equal(pl.read_csv("parts/recalled.csv"), pl.read_csv("whole/recalled.csv"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of memory")
def test_many_patterns_take_under_a_gigabyte():
    np.save("p.npy", hk.patterns.sparse(15_000, 64, 20, 0))
    done = subprocess.run([sys.executable, "-c", PEAK, "complete", "p.npy"], capture_output=True)
    assert pl.read_csv("p-recall/recalled.csv").height == 15_000
    assert int(re.search(rb"VmHWM:\s*(\d+) kB", done.stdout)[1]) < 2**20


@pytest.mark.usefixtures("folder")
def test_too_many_values_are_refused(hebbkit, monkeypatch):
    monkeypatch.setattr("hebbkit.cli.complete.MOST_VALUES", 100)
    np.save("few.npy", np.eye(10))
    np.save("many.npy", np.eye(11, 10))
    assert "a smaller --size" in hebbkit("complete letters", 1)
    assert "many.npy has 11 patterns of 10 units" in hebbkit("complete few.npy --cues many.npy", 1)
    assert "Stored 10 patterns" in hebbkit("complete few.npy")
