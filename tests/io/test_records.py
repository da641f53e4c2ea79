"""Splitting text into cells, beside Python's csv module."""

import csv
import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hebbkit as hk
from hebbkit.data.readers import records
from hebbkit.data.readers.options import File

CELLS = st.text('ax^, "\r\n;\té\x01\ufeff', max_size=5)


@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(2, 40),
)
def test_cells_and_lines_are_those_of_the_csv_module(
    tmp_path_factory, rows, separator, ending, quoting, block
):
    lines = []
    for row in rows:  # The writer quotes only the line ends that it would write itself.
        csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + ending)
    path = tmp_path_factory.getbasetemp() / "records.csv"
    path.write_bytes("".join(lines).encode())

    reader = csv.reader(io.StringIO("".join(lines), newline=""), delimiter=separator)
    wanted, line = [], 1
    for cells in reader:
        if max("".join(cells), default=" ") > " ":
            wanted.append((line, tuple(cell or None for cell in cells)))
        line = reader.line_num + 1

    found = []
    for part in records.scan(File(path, "it"), separator, 0, 1, 3, block):
        found += zip(part.lines.tolist(), part.frame(["a", "b", "c"]).rows(), strict=False)
    assert found == wanted


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('"two\r\nlines"', "two\r\nlines"),
        ('"ends in\r"', "ends in\r"),
        ("  indented", "  indented"),
        ('12" pipe', '12" pipe'),
        ('"Up" line', '"Up" line'),
        (' "padded, and quoted" ', "padded, and quoted"),
        ("x" * 300_000, "x" * 300_000),
        ("nul\0", "nul\0"),
    ],
    ids=lambda text: repr(text[:12]),
)
def test_carried_cells_come_out_as_they_went_in(hebbkit, written, cell):
    others = ['1.5,"he said, ""no"""', "2.5, kept space", "4,plain"]
    Path("t.csv").write_bytes("\r\n".join(["x,note", *others, f"3,{written}"]).encode())
    hebbkit("map t.csv")
    notes = pl.read_csv("t-map/rows.csv")["note"].to_list()
    assert notes == ['he said, "no"', " kept space", "plain", cell]


def test_an_inch_mark_among_quoted_line_breaks(both_ways):
    rows = [f'"bay {n}\nshelf 2",{n}.5' for n in range(90)]
    rows[3] = '12" pipe,3.5'
    assert both_ways("\n".join(["item,x", *rows]), "x") == [n + 0.5 for n in range(90)]


def test_rows_past_the_limits_are_refused(read, monkeypatch):
    with pytest.raises(hk.InputError, match="100,001 columns; the limit is 100,000"):
        read("1," * 100_000 + "1\n", separator=",")
    monkeypatch.setattr(records, "MAX_ROW_BYTES", 2**20)
    with pytest.raises(hk.InputError, match="line 3 is over 1 MB long"):
        read("a,b\n1,2\n3," + "x" * 2**21 + "\n")
