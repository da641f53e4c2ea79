import csv
import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from hebbkit import InputError, TableMap, read_table
from hebbkit.io.writing import write_csv

CLEAN = "site,kg,mm\nSão,1.5,1200\nOslo,-2.25,980\nLima,3,15400\n"
VALUES = [[1.5, 1200], [-2.25, 980], [3, 15400]]


FORMS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "german": "site;kg;mm\nSão;1,5;1.200\nOslo;-2,25;980\nLima;3;15.400",
    "french": "site;kg;mm\nSão;1,5;1\u00a0200\nOslo;\u22122,25;980\nLima;3;15 400",
    "thousands": CLEAN.replace("1200", '"1,200"').replace("15400", '"$15,400"'),
    "accounts": CLEAN.replace("-2.25", "(2.25)") + "Total,2.25,17580\n",
    "units": "site,kg,mm\nSão,1.5 kg,1200\nOslo,-2.25 kg,980\nLima,3 kg,15400\n",
    "aligned": "site   kg    mm\nSão   1.5  1200\n Oslo -2.25\t980\nLima    3 15400  \n",
    "padded": 'site, kg, mm\nSão, "1.5", 1200\nOslo, -2.25 , 980\nLima, 3, 15400\n',
    "title": "Field survey, spring\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN + ",,\n",
    "comments": "# made by a logger\n# " + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "trailing commas": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_files_as_people_save_them(read, content):
    table = read(content)
    assert table.names == ["site", "kg", "mm"]
    assert table.cells["site"].to_list() == ["São", "Oslo", "Lima"]
    assert table.matrix(["kg", "mm"]).tolist() == VALUES


@pytest.mark.parametrize(
    ("content", "names", "height"),
    [
        ("1,2\n3,4\n", ["x0", "x1"], 2),
        ("a,1,2\nb,3,5\n", ["x0", "x1", "x2"], 2),
        ("1,NA\n3,4\n", ["x0", "x1"], 2),
        ("0,1,2\n.5,.1,.7\n", ["0", "1", "2"], 1),
        ("land,2019,2020\nA,1.5,1\nB,2,7\n", ["land", "2019", "2020"], 2),
        (",a\n0,1.5\n1,2.5\n", ["unnamed_0", "a"], 2),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ('"a" "b"\n"p" 1 2\n"q" 3 4\n', ["unnamed_0", "a", "b"], 2),
        ("Survey\nbody mass\n1\n2\n", ["body mass"], 2),
        ("a;b\n1,5;2,5\n", ["a", "b"], 1),
    ],
)
def test_headers(read, content, names, height):
    table = read(content)
    assert (table.names, len(table)) == (names, height)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        (bytes(range(256)), "not text"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 values"),
        ("a,b\n" + "1,2\n" * 500 + "1,2,3\n", "line 502 has 3 values"),
        ("a,b,c\n" + "1,2,x\n" * 500 + "1,2\n", "line 502 has 2 values"),
        ("a,b\n1,2,3\n4,5,6\n", "line 1 has 2 values"),
        ("1,2\n1,2,3\n4,5,6\n", "line 1 has 2 values"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3.*quotation"),
        ('a,b\n"x\ny",2\n\nz,1O\nz,3\n', "line 5, column 'b': '1O'"),
        ("T\na,b\n1,2\n\n3,inf\n", "line 5, column 'b'.*infinite"),
        ("1,2x,3\n4,5,6\n7,8,1\n", "--header or --no-header"),
        ("a;b\n1.234;5\n2.500;7\n", "could be 1.234 or 1234"),
        ('a,b\n"1,234",5\n"2,500",7\n', "could be 1234 or 1.234"),
        ("a\n1,5\n2,5\n", "decimal commas"),
    ],
)
def test_bad_or_ambiguous_files_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        TableMap().fit(read(content))


def test_options_settle_what_is_ambiguous(read):
    assert read("a\n1,5\n2,5\n", decimal=",").matrix(["a"]).tolist() == [[1.5], [2.5]]
    assert read("a;b\n1.234;5\n", decimal=",").matrix(["a"]).tolist() == [[1234]]
    assert read("7,9\n1,2\n", header=True).names == ["7", "9"]
    assert read("Łódź,b\n1,2\n".encode("cp1250"), encoding="cp1250").names[0] == "Łódź"


def test_a_late_fraction_and_a_name_with_brackets(read):
    read("a\n5\n", "d1.csv")
    assert read("a\n" + "1\n" * 50_000 + "1.6\n", "d[1].csv").matrix(["a"])[-1] == 1.6


def test_workbooks_parquet_and_arrays(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("data")
        sheet.write("B2", "Survey")
        for line, row in enumerate([["kg", "mm"], *VALUES], 3):
            sheet.write_row(line, 1, row)
    pl.DataFrame(VALUES, ["kg", "mm"], orient="row").write_parquet(tmp_path / "t[1].parquet")
    np.save(tmp_path / "t.npy", np.asfortranarray(VALUES, ">f8"))
    for name in ("t.xlsx", "t[1].parquet", "t.npy"):
        table = read_table(tmp_path / name)
        assert table.matrix(table.names).tolist() == VALUES
        with pytest.raises(InputError, match="not a readable"):
            read((tmp_path / name).read_bytes()[:-20], "cut" + name)
    assert read_table(tmp_path / "t.xlsx").where(0).endswith("line 5")


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="not a readable"):
        read_table(tmp_path / "t.npy")


@given(st.lists(st.text('ab, "\n;é', max_size=5), min_size=1, max_size=8), st.booleans())
def test_text_cells_survive(tmp_path_factory, cells, last):
    rows = [[str(i), "x" + cell][:: 1 if last else -1] for i, cell in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text).writerows([["a", "b"], *rows])
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(text.getvalue().encode())
    assert [list(row) for row in read_table(path, separator=",").cells.rows()] == rows


@given(st.text('01a,;.\n\t" #', max_size=30))
def test_any_text_gives_a_map_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        table = read_table(path)
        assert len(TableMap((1, 2)).fit(table).labels_) == len(table)
    except InputError as error:
        assert "any.csv" in str(error)  # noqa: PT017


def test_text_cannot_become_a_formula(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-5", "-1,5", "007", "-", None]
    write_csv(pl.DataFrame({"=x": cells}), tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert written["'=x"].to_list() == [f"'{cell}" for cell in cells[:4]] + cells[4:]
