"""A damaged file is read, or refused with a message. Nothing else may happen."""

import contextlib
import shutil
from pathlib import Path

import flowio
import netCDF4
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.data.readers.files import scan_table
from hebbkit.io import som_files
from hebbkit.io.images import read_images
from hebbkit.io.patterns import read_patterns
from hebbkit.io.tlearn.project import BUNDLED
from hebbkit.io.tlearn.symbols import Lexicon
from hebbkit.lab.rooms import ROOMS
from tests.zoo import BITS, TABLE, X

pytestmark = pytest.mark.filterwarnings("ignore::hebbkit.core.errors.FileWarning")

WORDS = [
    b"",
    b"\n",
    b'"',
    b",",
    b";",
    b" ",
    b"-",
    b"0",
    b"-1",
    b"9" * 12,
    b"1e999",
    b"nan",
    b"\0",
    b"\xff",
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 10**6),
        st.sampled_from([0, 1, 1, 2, 9, 10**6]),
        st.sampled_from(WORDS) | st.binary(min_size=1, max_size=1),
    ),
    min_size=1,
    max_size=3,
)


def mapped(path):
    model = hk.TableMap((2, 2), n_epochs=1).fit(table := hk.read_table(path))
    assert np.isfinite(model.codebook_).all()
    assert len(model.row_table(table)) == len(table)


def streamed(path):
    parts = scan_table(path, in_parts=Parts)
    assert sum(map(len, parts)) > 0


def trained(path):
    project = hk.Project.open(path.with_suffix(""))
    net = project.network(path.with_suffix(".wts"))
    net.partial_fit(project.inputs(), project.targets(), resets=project.resets())


def resumed(path):
    hk.SOM((2, 2), random_state=0).fit(X, checkpoint=path)


READERS = [
    *(
        (f"t.{kind}", mapped)
        for kind in ("csv", "xlsx", "parquet", "npy", "dat", "lrn", "svm", "fcs", "nc")
    ),
    *((f"t.{kind}", streamed) for kind in ("csv", "parquet", "npy")),
    *((f"letters.{kind}", trained) for kind in ("cf", "data", "teach", "reset", "wts")),
    ("letters.symbols", lambda path: Lexicon.parse(path.read_text(errors="replace"), "it")),
    ("m.cod", hk.read_codebook),
    ("m.wts", hk.read_codebook),
    ("m.bm", som_files.read_winners),
    ("m.umx", som_files.read_u_matrix),
    ("m.safetensors", hk.load),
    ("checkpoint", resumed),
    ("bits.csv", read_patterns),
    ("images/a.png", lambda path: read_images(path.parent, 8)),
    ("exercise.json", lambda path: ROOMS["associator"]().open_exercise({"it": path.read_bytes()})),
]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("sound")):
        frame, rows = (
            pl.DataFrame(TABLE)[:8].with_columns(pl.col("a", "b").round(2)),
            X[:6, :3].round(2),
        )
        frame.write_csv("t.csv"), frame.write_excel("t.xlsx"), frame.write_parquet("t.parquet")
        np.save("t.npy", rows)
        som_files.write_data(rows, "t.dat"), som_files.write_data(rows, "t.lrn")
        Path("t.svm").write_text("0:1.5 2:3\n1:2\n0:1 1:5\n")
        with Path("t.fcs").open("wb") as file:
            flowio.create_fcs(file, rows.ravel(), ["A", "B", "C"])
        with netCDF4.Dataset("t.nc", "w", format="NETCDF3_CLASSIC") as data:
            data.createDimension("time", 6), data.createDimension("x", 3)
            data.createVariable("z", "f4", ("time", "x"))[:] = rows
        shutil.copytree(BUNDLED, folder, dirs_exist_ok=True)
        (project := hk.Project.open("letters")).save_weights(project.network()).rename(
            "letters.wts"
        )
        som = hk.SOM((2, 2), random_state=0).fit(
            X, checkpoint="checkpoint", callback=lambda _: True
        )
        for kind in ("cod", "wts", "bm", "umx"):
            hk.write_codebook(som, f"m.{kind}")
        hk.save(som, "m.safetensors")
        Path("bits.csv").write_text("apple,1010\npear,0110\n")
        Path("images").mkdir(), Image.fromarray(BITS > 0).save("images/a.png")
        Path("exercise.json").write_bytes(ROOMS["associator"]().exercise())
    return folder


@pytest.mark.parametrize(("name", "read"), READERS, ids=[name for name, _ in READERS])
def test_a_damaged_file(sound, name, read):
    path = sound / name
    read(path)
    whole = path.read_bytes()

    @given(EDITS)
    def check(edits):
        content = whole
        for place, length, new in edits:
            at = place * 7919 % (len(content) + 1)
            content = content[:at] + new + content[at + length :]
        path.unlink()  # A reader may still have the last one mapped.
        path.write_bytes(content)
        with contextlib.suppress(hk.InputError):
            read(path)

    try:
        check()
    finally:
        path.unlink()
        path.write_bytes(whole)
