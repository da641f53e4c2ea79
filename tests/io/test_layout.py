"""Titles, headers, rows of units and footers: no row is lost or gained in silence."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hebbkit as hk
from hebbkit.core.errors import FileWarning

HEADER = "plot,kg,mm\n"
ROWS = "a,1.5,120\nb,2.25,98\nc,3.5,154\nd,0.75,110\ne,4.5,131\n"
SPECTRA = "0.31,0.52,0.18,0.77\n0.12,0.45,0.91,0.33\n0.65,0.27,0.38,0.49\n"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (HEADER + ROWS + "Total,12.5,613\n\nSource: the harvest book,,\n", "2 rows from line 7"),
        (HEADER + ROWS + "Summe,12.5,613\nMean,2.5,122.6\nSD,1.5,21\n", "3 rows from line 7"),
        (HEADER + ROWS + "Notes: weighed wet, in the field\n", "line 7 ('Notes"),
        (HEADER + ROWS + "\nChecked by the second shift,,\n", "line 8"),
        (HEADER + ROWS + "(5 rows)\n", "line 7"),
        (HEADER + ",(kg),(mm)\n" + ROWS, "units on line 2"),
        (HEADER + "Units,kg,m/s2\n" + ROWS, "units on line 2"),
        (HEADER + "-----+--+--\n" + ROWS, "units on line 2"),
        (HEADER + ROWS + "1) provisional,,\n", "line 7"),
        ("# key: value\n" * 130 + HEADER + ROWS, "130 rows above"),
        (HEADER + ",-,-\n" + ROWS, "units on line 2"),
        ("Site,Measures,Measures\n\n" + HEADER + ROWS, "title above line 3"),
        ("# gain, offset, range\n" + HEADER + ROWS, "title above line 2"),
        ("# a comment\n" * 70 + HEADER + ROWS, "70 rows above line 71"),
        ("sep=,\n" + HEADER + ROWS, "title above line 2"),
    ],
)
def test_what_surrounds_a_table_is_skipped_and_reported(read, content, said):
    table = read(content)
    assert table.cells.equals(read(HEADER + ROWS).cells)
    assert said in " ".join(table.notes)


@pytest.mark.parametrize(
    ("content", "height"),
    [
        ("x,,,,\ny,1,2,3,4\nz,5,8,7,1\n", 3),
        ("x,,,,\nw,,,,\ny,1,2,3,4\nz,5,8,7,1\n", 4),
        ("fruit\napple\npear\nplum\nfig\n", 4),
        ("city\nNew York\nSan Juan\nLa Paz\n", 3),
        ("T cell\nB cell\nT cell\nmonocyte\n", 4),
        (HEADER + "z,NA,NA\n" + ROWS, 6),
        (HEADER + "z,<0.1,<5\n" + ROWS, 6),
        (HEADER + ROWS + "f,,\n", 6),
        (HEADER + ROWS + "Max,2.5,101\n", 6),
        (HEADER + ROWS + '"two\nlines",3,5\nlast,,\n', 7),
        ("a,b,note\n1,2,\n5,3,\n,,late\n", 3),
        ("PAR1,PAR2\n1.5,2\n", 1),
        (HEADER + "Total,1,2\n" + ROWS + "Total,3,4\n", 7),
        ("0,1\n1,0\n1,1\n0,0\n", 4),
        ("0,1,2,3,4\n5,6,7,8,9\n", 2),
        ("1,0,0\n0,1,0\n0,0,1\n0,0,0\n1,1,1\n", 5),
        ("#ff0000,1,2\n#00ff00,5,3\n", 2),
        ("70 kg,160\n82 kg,171\n", 2),
    ],
)
def test_rows_that_look_odd_are_kept(read, content, height):
    assert len(read(content)) == height


@pytest.mark.parametrize("header", ["900,850,800,750", "1,2,3,4", "400 nm,412 nm,443 nm,490 nm"])
def test_a_header_of_numbers(read, header):
    table = read(f"{header}\n{SPECTRA}")
    assert (table.names, len(table)) == (header.split(","), 3)


@pytest.mark.parametrize("width", [1, 2, 3, 6])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("whole", [True, False])
def test_pandas_column_numbers_are_a_header_or_in_doubt(read, rng, width, index, whole):
    X = rng.integers(50, 90, (30, width)) + (0 if whole else rng.random((30, width)))
    content = pd.DataFrame(X).to_csv(index=index)
    if not index and width < (5 if whole else 3):
        if not (whole and width < 3):  # Nothing could tell these from rows.
            with pytest.raises(hk.InputError, match="--header"):
                read(content)
        table = read(content, header=True)
    else:
        table = read(content)
    np.testing.assert_array_equal(table.matrix(hk.TableMap().fit(table).columns_), X)


@pytest.mark.parametrize(
    ("content", "option", "height"),
    [
        ("400,412,443,490\n" + SPECTRA, {"header": True}, 3),
        ("7157,672,1956,348\n" + SPECTRA, {"header": False}, 4),
        (HEADER + ROWS + "All,12.5,613\n", {"footer": 1}, 5),
        (HEADER + ROWS + ",12.5,613\n", {"footer": 0}, 6),
        (HEADER + ROWS + "Average,2.5,122.6\n", {"footer": 1}, 5),
        (HEADER + ROWS + "Total weight,12.5,9\n", {"footer": 1}, 5),
        (HEADER + ROWS + "Mean,2.5,122\nSpread,1,9\n", {"footer": 2}, 5),
        (HEADER + (ROWS + "Total,12.5,613\n") * 2, {"footer": 0}, 12),
        (HEADER + "Total,12.5,613\n" + ROWS, {"footer": 0}, 6),
        (HEADER + "z,ND,BDL\n" + ROWS, {"unit_rows": 0}, 6),
        (HEADER + "name,kg,mm2\nplace,Avg,Max\n" + ROWS, {"unit_rows": 2}, 5),
        ("plot,Yield,\n,2019,2020\n" + ROWS, {"unit_rows": 1}, 5),
        ("who,1,2,3,4\nAnn,3,5,2,4\nBo,1,1,4,2\n", {"header": True}, 2),
        ("10,20,30\n10.1,19.7,29.5\n10.3,19.1,28.2\n", {"header": False}, 3),
        ("key,value\n" * 30 + "\n" + HEADER + ROWS, {"skip": 31}, 5),
        ("1,2\n" + HEADER.replace("kg", "5") + ROWS, {"skip": 2}, 5),
    ],
)
def test_doubt_names_the_option_that_settles_it(read, content, option, height):
    with pytest.raises(hk.InputError, match="--" + next(iter(option)).replace("_", "-")):
        read(content)
    assert len(read(content, **option)) == height


def test_a_row_named_total_can_be_kept(read):
    assert len(read(HEADER + ROWS + "Total,7,100\n", footer=0)) == 6


def test_unlabelled_sums_are_noticed_in_parts_too(both_ways, rng):
    X = rng.integers(1, 99, (60, 2))
    rows = "".join(f"{a},{b}\n" for a, b in [*X, X.sum(axis=0)])
    assert "line 62 holds the sums" in both_ways("a,b\n" + rows, "a")
    assert both_ways("a,b\n" + rows, "a", footer=1) == X[:, 0].tolist()


def test_a_footer_longer_than_a_part(both_ways):
    content = "a,b\n" + "1,2\n5,3\n" * 20 + "".join(f"remark {n}\n" for n in range(30))
    assert both_ways(content, "a", footer=30) == [1, 5] * 20


@pytest.mark.parametrize("labels", [["1", "2", "4", "7"], ["9", "2", "31", "4"], list("pqrs")])
@pytest.mark.parametrize("separator", ["\t", " "])
def test_r_row_names_are_carried(read, labels, separator):
    rows = [f'"{label}" {n}.5 {n * n}' for n, label in enumerate(labels)]
    table = read("\n".join(['"a" "b"', *rows]).replace(" ", separator), "t.txt")
    assert hk.TableMap().fit(table).roles_ == {"unnamed_0": "index", "a": "learned", "b": "learned"}


def test_an_index_with_repeats_is_carried(read, rng):
    frame = pd.concat([pd.DataFrame(rng.random((9, 2)), columns=["a", "b"])] * 2)
    for table in (read(frame.to_csv()), pd.read_csv(io.StringIO(frame.to_csv()))):
        assert hk.TableMap().fit(table).columns_ == ["a", "b"]


def test_a_model_given_a_path_reports_skipped_rows():
    Path("t.csv").write_text(HEADER + ROWS + "Total,12.5,613\n")
    with pytest.warns(FileWarning, match="Skipped line 7"):
        hk.TableMap().fit("t.csv")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("land,2010,2015,2019\nA,5000,900,7000\nB,300,8000,12\n", ["2010", "2015", "2019"]),
        ("g,False,True\nA,3,7\nB,5,2\n", ["False", "True"]),
        ("# run 5\n# x y z\n1.5 2 3\n4 5 6.5\n", ["x", "y", "z"]),
        ("a b c\n1,5 2,5 3,5\n4,1 5,2 6,3\n", ["a", "b", "c"]),
        ("id|v,a,b\nsp|P,1.2,3.4\nsp|Q,5.5,1.5\n", ["a", "b"]),
        (
            "Title,,,,,\n" + (HEADER + ROWS).replace("\n", ",,,\n") + "f,1,2,,mean,44.2\n",
            ["kg", "mm"],
        ),
    ],
)
def test_the_columns_that_are_learned(read, content, names):
    assert hk.TableMap().fit(read(content)).columns_ == names


def test_pandas_levels_of_names(read, rng):
    frame = pd.DataFrame(rng.random((12, 2)), columns=["a", "b"]).assign(g=list("pqr") * 4)
    assert len(read(frame.groupby("g").agg(["mean", "std"]).to_csv())) == 3
    levels = frame.set_axis(pd.MultiIndex.from_product([range(4), [5, 9, 7]]))
    assert hk.TableMap().fit(read(levels.to_csv())).columns_ == ["a", "b"]


@pytest.mark.parametrize("most_held", [10**6, 10])
def test_rows_skipped_in_any_of_several_files_are_reported(hebbkit, monkeypatch, most_held):
    monkeypatch.setattr("hebbkit.data.parts.MOST_HELD", most_held)
    Path("a.csv").write_text(HEADER + ROWS)
    Path("b.csv").write_text(HEADER + ROWS + "Total,12.5,613\n")
    assert "b.csv: Skipped line 7" in hebbkit("map a.csv b.csv")
