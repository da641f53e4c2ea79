import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import hebbkit as hk

DATA = [["kg", "age"], *([1.125 + n * 1.001, 20 + n * 7 % 13] for n in range(12))]


def workbook(hidden=(), **sheets):
    with xlsxwriter.Workbook("t.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
            sheet.hide() if name in hidden else sheet.activate()
    return "t.xlsx"


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_a_stored_number_is_never_parsed_again(decimal):
    table = hk.read_table(workbook(data=DATA), decimal=decimal)
    assert table.cells.dtypes == [pl.Float64, pl.Int64]
    np.testing.assert_allclose(table.matrix(["kg", "age"]), DATA[1:])


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_among_text(decimal):
    rows = [["x"], [1.125], ["2,5"], ["n/a"], [3]]
    table = hk.read_table(workbook(data=rows), decimal=decimal)
    assert table.numbers("x", True).to_list() == [1.125, 2.5, None, 3]
    assert table[1:].numbers("x", True).to_list() == [2.5, None, 3]
    assert table.cells["x"].to_list() == ["1.125", "2,5", "n/a", "3"]


def test_dates_and_truth_values_keep_their_types():
    rows = [["day", "ok", "x"], *([datetime.date(2025, 3, n), n > 2, n / 4] for n in range(1, 5))]
    table = hk.read_table(workbook(data=rows))
    assert table.cells.dtypes == [pl.Date, pl.Boolean, pl.Float64]
    assert hk.TableMap().fit(table).roles_ == {"day": "date", "ok": "learned", "x": "learned"}


def test_a_total_then_a_footnote():
    rows = [["Weights"], ["who", *DATA[0]], *([f"p{n}", *row] for n, row in enumerate(DATA[1:]))]
    table = hk.read_table(workbook(data=[*rows, ["Total", 79.5, 310], [], ["From the ward"]]))
    assert (len(table), table.lines[0], table.cells["kg"].dtype) == (12, 3, pl.Float64)
    assert "Skipped 2 rows from line 15 on ('Total')" in table.notes[-1]


def test_the_visible_sheet_with_the_data_is_read():
    lookup = [["k", "v"], *([n, n * n] for n in range(40))]
    cover = [["Annual report"], ["Year", 2025], ["Prepared by the office"]]
    path = workbook(["lookup"], lookup=lookup, cover=cover, data=DATA, notes=[["See the cover"]])
    assert hk.read_table(path).names == DATA[0]
    assert len(hk.read_table(path, sheet="lookup")) == 40


def test_sheets_in_doubt_are_listed():
    path = workbook(cover=[["Year", 2025], ["Version", 3]], data=DATA)
    with pytest.raises(hk.InputError, match=r"'cover', 'data'.*--sheet"):
        hk.read_table(path)
    assert "--sheet chooses 'june'" in hk.read_table(workbook(may=DATA, june=DATA)).notes[0]


@pytest.mark.parametrize("cell", ["AE1048576", "XFD1048576"])
def test_a_stray_far_cell_is_refused_before_it_fills_memory(cell):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet("data")
        sheet.write_column(0, 0, ["x", 1.5, 2.5])
        sheet.write(cell, " ")
    with pytest.raises(hk.InputError, match=f"column {cell[:-7]} and row 1,048,576"):
        hk.read_table("t.xlsx")


def test_a_far_cell_with_only_a_format_is_harmless():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet("data")
        sheet.write_column(2, 3, ["x", 1.5, 2.5])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    table = hk.read_table("t.xlsx")
    assert (table.names, table.lines.tolist()) == (["x"], [4, 5])


def test_midnight_among_other_times():
    times = [datetime.datetime(2025, 3, 1, hour) for hour in range(4)]
    table = hk.read_table(workbook(data=[["when", "x"], *([time, 1.5] for time in times)]))
    assert table.cells["when"].to_list() == times
