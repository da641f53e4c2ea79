"""Numbers that are read while a file is split, beside reading every cell as text."""

import csv
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hebbkit as hk
from hebbkit.data.readers import records
from hebbkit.data.readers.options import File
from hebbkit.data.table import Table
from hebbkit.io.row_files import row_file
from hebbkit.tables.columns import Columns
from hebbkit.tables.evidence import Evidence

PLAIN = ["", "0", "-0", "12", "+7", "980", "1.5", "-.5", "0.250", "1.200", "1.234", "1234.567"]
PLAIN += ["1e3", "1.234E-2", "NA", "nan"]
COMMAS = [cell.replace(".", ",") for cell in PLAIN]
ODD = ["007", "1.", "1e", "1e999", "-", ".", " 2", "2 ", "inf", "nano", "5 kg", "$3", "1.2.3", "x"]
TEXT = [
    "a",
    "é",
    "=1+1",
    "\tb",
    "-x",
    'a "b"',
    "a\nb",
    "a,b",
    "a;b",
    " c ",
    "",
    "None",
    "@x",
    "2024-01-02",
    "9:30",
]
COLUMNS = st.sampled_from([PLAIN, PLAIN, COMMAS, PLAIN + COMMAS, PLAIN + ODD, TEXT]).flatmap(
    lambda cells: st.lists(st.sampled_from(cells), min_size=4, max_size=4)
)
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]),
    }
)


def written(path, columns, dialect, **options):
    """The table of a file of these columns, and one that holds the same cells as text."""
    rows = [(f"r{number}", *row) for number, row in enumerate(zip(*columns, strict=True))]
    names = list("abcd"[: len(rows[0])])
    csv.writer(text := io.StringIO(), **dialect).writerows([names, *rows])
    path.write_bytes(text.getvalue().encode())
    stated = {"header": True, "skip": 0, "footer": 0, "unit_rows": 0}
    table = hk.read_table(path, separator=dialect["delimiter"], **stated, **options)
    cells = [[cell or None for cell in row] for row in rows]
    frame = pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row")
    return table, Table(frame, separator=table.separator, **options)


@settings(max_examples=settings().max_examples * 3)
@given(st.lists(COLUMNS, min_size=2, max_size=3), DIALECTS, st.sampled_from([None, None, ".", ","]))
def test_columns_read_as_their_text_does(tmp_path_factory, columns, dialect, decimal):
    path = tmp_path_factory.getbasetemp() / "plain.csv"
    table, text = written(path, columns, dialect, decimal=decimal)
    assert table.all_usages() == text.all_usages()
    for found, wanted in ((table, text), (table[np.array([1, 3])], text[np.array([1, 3])])):
        assert found.cells.equals(wanted.cells)
        for name in wanted.names:
            assert found.reading(name).values.equals(wanted.reading(name).values)
            assert found.reading(name)[1:] == wanted.reading(name)[1:]
            assert repr(Evidence.of(found, name)) == repr(Evidence.of(wanted, name))


@given(st.lists(COLUMNS, min_size=2, max_size=3), DIALECTS)
def test_lines_go_out_as_their_cells_would(tmp_path_factory, columns, dialect):
    path = tmp_path_factory.getbasetemp() / "lines.csv"
    results = {"a": np.array([0.5, np.nan, 2, 3]), "name": pl.Series(['x\n"y"', None, "=z", "w,"])}
    frames = []
    for table in written(path, columns, dialect):
        with row_file(path, Columns.unscaled(None, 1)) as file:
            file.add(file.encode(table, results))
            file.add(file.encode(table, results))
        frames.append(pl.read_csv(path, infer_schema=False))
    assert frames[0].equals(frames[1])
    assert len(frames[0]) == 8


def parsed(cells):
    """One row of cells as numbers, with NaN for those that are left to be read as text."""
    rows = records.parse(",".join(cells).encode() + b"\n", ",", 1, "it", len(cells))
    return np.where(rows.flags & 1, np.nan, rows.numbers[:, 0])


def test_numbers_are_rounded_as_python_rounds_them(rng):
    doubles = rng.normal(size=20_000) * 10.0 ** rng.integers(-30, 30, 20_000)
    digits = rng.integers(2**63, size=20_000, dtype=np.uint64) >> rng.integers(
        60, size=20_000
    ).astype("u8")
    cells = [*map(repr, doubles.tolist()), *(f"{value:.18e}" for value in doubles)]
    cells += [f"{number}e{rng.integers(-190, 190)}" for number in digits]
    found = parsed(cells)
    is_read = ~np.isnan(found)
    assert is_read.mean() > 0.99
    assert_array_equal(found[is_read], np.array(list(map(float, cells)))[is_read])


@pytest.mark.parametrize(
    "cell",
    [
        "9007199254740993",
        "9007199254740992.999",
        "9007199254740993.001",
        "4503599627370497.5",
        "18446744073709551615",
        "9999999999999999999",
        "0.00000000000000000000001234",
        "1.7976931348623157e308",
        "5e-324",
        "1e23",
        "1" * 30,
    ],
)
def test_numbers_at_the_limits_and_halfway_between_floats(read, cell):
    table = read(f"x,y\n1.5,2\n{cell},3\n", footer=0)
    assert table.numbers("x")[1] == float(cell)


@given(st.text('1a, "\r\n', max_size=60), st.sampled_from(", "), st.integers(2, 40))
def test_rows_are_found_in_the_same_places_without_their_cells(
    tmp_path_factory, text, separator, block
):
    path = tmp_path_factory.getbasetemp() / "places.csv"
    path.write_bytes(text.encode())

    def places(cells):
        try:
            found = records.scan(File(path, "it"), separator, 0, 1, 3, block, cells)
            return [(rows.starts.tolist(), rows.lines.tolist()) for rows in found]
        except hk.InputError as error:
            return str(error)

    assert places(False) == places(True)


def test_a_table_outlives_its_file(read):
    table = read("x,y\n1.50,2\n2.25,3\n")
    Path("t.csv").unlink()
    assert table.column("x").to_list() == ["1.50", "2.25"]
