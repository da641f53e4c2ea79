from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import hebbkit as hk
from hebbkit.cli.complete import MEMORIES
from hebbkit.demos.glyphs import SHAPE, glyphs

LETTERS = glyphs("AXO")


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
