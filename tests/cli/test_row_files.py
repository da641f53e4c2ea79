"""The rows that map and apply write, and what the commands keep between passes."""

import errno
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal

from hebbkit.data.spill import Spill


@pytest.fixture
def frame(blobs):
    row = pl.int_range(1500, eager=True)
    return pl.DataFrame(blobs[::4, :3].round(2), list("abc")).with_columns(
        code=row.cast(str).str.zfill(4), note="=n" + (row % 3).cast(str)
    )


@pytest.mark.parametrize("in_parts", [False, True])
def test_rows_as_parquet(hebbkit, frame, request, in_parts):
    frame.write_csv("t.csv")
    if in_parts:
        request.getfixturevalue("small_parts")
    hebbkit("map t.csv --shape 4x5 --out m")
    as_text = pl.read_csv("m/rows.csv")
    assert "Wrote rows.parquet" in hebbkit("map t.csv --shape 4x5 --out m --parquet --overwrite")
    assert not Path("m/rows.csv").exists()
    rows = pl.read_parquet("m/rows.parquet")
    assert_frame_equal(rows[:, :5], frame)
    assert_frame_equal(rows[:, 5:], as_text[:, 5:], check_dtypes=False)
    hebbkit("apply m/model.safetensors t.csv --out again.parquet")
    assert_frame_equal(pl.read_parquet("again.parquet"), rows)


def test_parquet_takes_types_that_suit_every_file(hebbkit, frame, small_parts):
    frame.with_columns(code=pl.col("code").cast(int), c=pl.col("c").cast(int)).write_parquet("a.pq")
    frame.write_parquet("b.pq")
    hebbkit("map a.pq b.pq --shape 3x3 --columns a,b,c --out m --parquet")
    rows = pl.read_parquet("m/rows.parquet")
    assert rows["code"].gather([7, 1507]).to_list() == ["7", "0007"]
    assert_array_equal(rows["c"], np.r_[frame["c"].cast(int), frame["c"]])
    assert not list(Path("m").glob("*.earlier"))


def test_features_as_parquet(hebbkit, frame):
    frame.write_csv("t.csv")
    hebbkit("features t.csv --out f")
    hebbkit("apply f/model.safetensors t.csv --out rows.parquet")
    wanted = pl.read_csv("f/rows.csv").drop("code", "note")
    assert_frame_equal(pl.read_parquet("rows.parquet").drop("code", "note"), wanted)


@pytest.mark.parametrize("fault", ["_free_space", "Spill._written"])
def test_a_full_temporary_folder_changes_nothing(hebbkit, frame, small_parts, monkeypatch, fault):
    def full(*arguments):
        if arguments:
            raise OSError(errno.ENOSPC, "No space left on device")
        return 0

    frame.write_csv("t.csv")
    hebbkit("map t.csv --shape 4x5 --out roomy")
    monkeypatch.setattr(f"hebbkit.data.spill.{fault}", full)
    hebbkit("map t.csv --shape 4x5 --out full")
    assert Path("full/rows.csv").read_bytes() == Path("roomy/rows.csv").read_bytes()


def test_a_spill_keeps_what_it_has_room_for(rng):
    arrays = [rng.random((5, 3)).T, None, np.arange(3, dtype=np.uint8), np.empty((0, 2))]
    spill = Spill(200)
    spill.put("first", arrays)
    spill.put("second", arrays)
    for found, wanted in zip(spill.get("first"), arrays, strict=True):
        assert_array_equal(found, wanted, strict=True)
    assert spill.get("second") is None
    assert pickle.loads(pickle.dumps(spill)).get("first") is None
