import sys
from pathlib import Path

import flowio
import netCDF4
import numpy as np
import pytest

import hebbkit as hk
from hebbkit.io import som_files


def test_som_pak_data():
    Path("a.dat").write_text(
        "# made by hand\n3\n#n a b c\n1 2.5\tx red 7 weight=3\n\n4 NaN 6 fixed=1,0\n"
    )
    table = hk.read_table("a.dat")
    assert table.cells.rows() == [
        ("1", "2.5", None, "red 7", "3", None),
        ("4", "NaN", "6", None, "1", "1,0"),
    ]
    assert hk.TableMap().fit(table).roles_["weight"] == "weight"
    Path("plain.dat").write_text("5\n6\n7\n")
    assert len(hk.read_table("plain.dat")) == 3
    Path("short.dat").write_text("2\n1 2\n3\n")
    with pytest.raises(hk.InputError, match="line 3 has 1 values"):
        hk.read_table("short.dat")


def test_codebooks_keep_their_axes_and_neighbours():
    Path("a.cod").write_text("1 hexa 3 2 bubble\n" + "".join(f"{n} label\n" for n in range(6)))
    Path("a.wts").write_text("%2 3\n%1\n" + "".join(f"{n}\n" for n in range(6)))
    cod, wts = hk.read_codebook("a.cod"), hk.read_codebook("a.wts", wrap=True)
    assert (cod.grid_, wts.grid_) == (hk.Grid((2, 3), "hex"), hk.Grid((2, 3), "rect", True))
    assert cod.predict([[5]]) == wts.predict([[5]]) == 5
    even = hk.read_codebook("a.cod", shifted="even")  # There, unit 0 touches 1, 3 and 4.
    assert sorted(even.codebook_[even.grid_.neighbours(even.predict([[0]])[0]), 0]) == [1, 3, 4]
    Path("a.cod").write_text("1 hexa 3 2\n1\n")
    with pytest.raises(hk.InputError, match="holds 1"):
        hk.read_codebook("a.cod")


def test_writing_then_reading(rng):
    som = hk.SOM((3, 4)).fit(X := rng.normal(size=(40, 2)))
    for suffix in ("cod", "wts", "bm", "umx"):
        hk.write_codebook(som, f"m.{suffix}")
    for name in ("m.cod", "m.wts"):
        np.testing.assert_array_equal(hk.read_codebook(name).codebook_, som.codebook_)
    np.testing.assert_array_equal(som_files.read_winners("m.bm"), som.labels_)
    np.testing.assert_array_equal(som_files.read_u_matrix("m.umx"), som.u_matrix())
    for name in ("x.dat", "x.lrn"):
        som_files.write_data(X, name, ["a b", "c"])
        table = hk.read_table(name)
        assert hk.TableMap().fit(table).columns_ == ["a_b", "c"]
        np.testing.assert_array_equal(table.matrix(["a_b", "c"]), X)


def test_libsvm():
    Path("a.svm").write_text("# rows\n0:1.5 2:3\n1:2\n")
    assert hk.read_table("a.svm").cells.rows() == [(1.5, 0, 3), (0, 2, 0)]


def test_fcs(rng, monkeypatch):
    events = rng.random((50, 3)).astype("f")
    with Path("a.fcs").open("wb") as file:
        flowio.create_fcs(file, events.ravel(), ["FSC-A", "FL1-A", "Time"], ["", "CD4", ""])
    table = hk.read_table("a.fcs")
    assert hk.TableMap().fit(table).roles_ == {"FSC-A": "learned", "CD4": "learned", "Time": "time"}
    np.testing.assert_array_equal(table.matrix(["FSC-A", "CD4"]), events[:, :2])
    Path("b.fcs").write_bytes(Path("a.fcs").read_bytes()[:-30])
    with pytest.raises(hk.InputError, match="not a readable FCS"):
        hk.read_table("b.fcs")
    monkeypatch.setitem(sys.modules, "flowio", None)
    with pytest.raises(hk.InputError, match=r"pip install '\.\[fcs\]'"):
        hk.read_table("a.fcs")


def test_netcdf(rng):
    heights = rng.random((6, 2, 3))
    heights[:, 0, 0] = -999
    with netCDF4.Dataset("a.nc", "w") as data:
        for name, points in {"time": range(6), "lat": [10, 20], "lon": [0, 5, 10]}.items():
            data.createDimension(name, len(points))
            data.createVariable(name, "i4", name)[:] = list(points)
        data["time"].units = "days since 2000-01-01"
        data.createVariable("z", "f8", ("time", "lat", "lon"), fill_value=-999)[:] = heights
    table = hk.read_table("a.nc")
    assert (table.image, table.cells["time"][1]) == ((2, 3), "2000-01-02 00:00:00")
    np.testing.assert_array_equal(table.cells["z 20 5"], heights[:, 1, 1])
    assert hk.TableMap().fit(table).roles_["z 10 0"] == "empty"


@pytest.mark.parametrize("names", [None, [f"a rather long name {n}" for n in range(784)]])
def test_som_pak_lines_stay_within_its_limit(rng, names):
    X = rng.normal(size=(12, 784)) * 10.0 ** rng.integers(-3, 3, 784)
    som_files.write_data(X, "x.dat", names)
    hk.write_codebook(hk.SOM.from_codebook(X, (3, 4)), "m.cod")
    for path in ("x.dat", "m.cod"):
        assert max(map(len, Path(path).read_text().splitlines())) < 9999
    np.testing.assert_allclose(hk.read_table("x.dat").as_numbers(), X, rtol=1e-5)
    np.testing.assert_allclose(hk.read_codebook("m.cod").codebook_, X, rtol=1e-5)
    with pytest.warns(UserWarning, match="too many for SOM_PAK"):
        som_files.write_data(np.tile(X, 3), "wide.dat")


def test_esom_winners_join_to_the_rows_by_key(hebbkit):
    hebbkit("map --example iris --export esom --out m")
    keys, winners = (np.loadtxt(f"m/{name}", comments="%")[:, 0] for name in ("rows.lrn", "map.bm"))
    np.testing.assert_array_equal(keys, winners)
