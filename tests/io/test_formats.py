"""A file's kind is told from its content."""

import bz2
import gc
import gzip
import lzma
import pickle
import zipfile
from pathlib import Path

import dask.dataframe as dd
import flowio
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.data.readers.files import scan_table

FRAME = pl.DataFrame({"a": [1.5, 2.5, 7.0], "b": [4.0, 9.5, 6.0]})


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_files(read, pack, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    packed = pack(FRAME.write_csv().encode())
    assert read(packed, "t.csv.gz").as_numbers().equals(FRAME)
    (part,) = scan_table("t.csv.gz", in_parts=Parts)
    assert part.where(0) == "t.csv.gz, line 2"
    with pytest.raises(hk.InputError, match="not a readable"):
        read(packed[:-9], "t.csv.gz")
    gc.collect()
    assert not list(scratch.iterdir())


def test_archives():
    np.savez("one.npz", X=FRAME.to_numpy())
    np.savez_compressed("two.npz", X=FRAME.to_numpy(), y=[1, 2, 3])
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("folder/t.csv", FRAME.write_csv())
    for table in (*map(hk.read_table, ["one.npz", "t.zip"]), hk.read_table("two.npz", sheet="X")):
        np.testing.assert_array_equal(table.matrix(table.names), FRAME)
    with pytest.raises(hk.InputError, match=r"holds 'X', 'y'.*--sheet"):
        hk.read_table("two.npz")
    sparse.save_npz("sparse.npz", sparse.csr_array(np.eye(3)))
    with pytest.raises(hk.InputError, match="is a sparse matrix"):
        hk.read_table("sparse.npz")


def test_any_ending_serves():
    FRAME.write_parquet("parquet.csv")
    FRAME.write_excel("book.xlsx")
    Path("book.xlsx").rename("book.csv")
    with Path("events.lmd").open("wb") as file:
        flowio.create_fcs(file, FRAME.to_numpy().ravel(), ["a", "b"])
    with netCDF4.Dataset("field.cdf", "w", format="NETCDF3_CLASSIC") as data:
        data.createDimension("t", 3), data.createDimension("x", 2)
        data.createVariable("z", "f8", ("t", "x"))[:] = FRAME.to_numpy()
    Path("flowers.data").write_text("2\n#n a b\n1.5 4 rose\n2.5 9.5 iris\n7 6 rose\n")
    for name in ("parquet.csv", "book.csv", "events.lmd", "field.cdf", "flowers.data"):
        model = hk.TableMap().fit(table := hk.read_table(name))
        np.testing.assert_array_equal(table.matrix(model.columns_), FRAME)
    assert model.roles_ == {"a": "learned", "b": "learned", "label": "label"}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('[{"a": 1, "b": 2}]', "t.xlsx", "is JSON"),
        ('{"a": 1}\n{"a": 2}\n', "t.csv", "is JSON"),
        (FRAME.write_csv(), "t.xlsx", "plain text, such as CSV"),
        ("<html><table><tr><td>1</td></tr></table></html>", "t.xls", "is HTML"),
        (pickle.dumps([1]), "t.dat", "pickle"),
        (b"%PDF-1.7 and so on", "t.csv", "PDF"),
        (bytes(4000), "t.bin", "nor any other kind"),
    ],
)
def test_other_kinds_are_named(read, content, name, message):
    with pytest.raises(hk.InputError, match=message):
        read(content, name)


def test_fcs_channels_that_are_not_measurements(rng):
    channels = ["HDR-T", "HDR-CE", "HDR-V", "Lifetime", "FSC-A", "Clock"]
    with Path("a.fcs").open("wb") as file:
        flowio.create_fcs(file, rng.random(60), channels, metadata_dict={"P6TYPE": "Time"})
    assert hk.TableMap().fit("a.fcs").columns_ == ["Lifetime", "FSC-A"]


@pytest.mark.parametrize("index", [None, "reading"])
def test_a_stored_index_is_carried(hebbkit, rng, index):
    frame = pd.DataFrame(rng.random((40, 2)), rng.permutation(400)[:40], ["a", "b"])
    frame.rename_axis(index).to_parquet("t.parquet")
    dd.from_pandas(frame.rename_axis(index), 2).to_parquet("folder")
    frame.to_csv("new.csv", index=False)
    for path in ("t.parquet", "folder"):
        assert "Carried along (index)" in hebbkit(f"map {path} --out m --overwrite")
        hebbkit("apply m/model.safetensors new.csv")
        assert hk.SOM().fit(path).prototype_names_ == ["a", "b"]
