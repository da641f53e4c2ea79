"""Reading and writing table files."""

import dataclasses
import datetime
import os
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import python_calamine

from hebbkit.core.arrays import Array
from hebbkit.core.checks import one_of
from hebbkit.core.errors import InputError
from hebbkit.io import fields, parquet, som_files
from hebbkit.io.delimited import collect, read_delimited
from hebbkit.io.fields import MAX_COLUMNS
from hebbkit.io.layout import HEAD, Record, find_layout
from hebbkit.tables.numbers import read_as, tidy
from hebbkit.tables.table import Table, as_table, unique_names

_ALL = slice(0, None)
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a delimited text file, a workbook, Parquet, ``.npy``, or a field's own format.

    Those are SOM_PAK's .dat, ESOM's .lrn, libsvm, FCS and NetCDF, whose `sheet` is a variable.
    Titles above the header and blank rows are skipped. What an option leaves open is worked out
    from the file; where the file is ambiguous, an `InputError` names the option that settles it.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}.")
    options = text_options(
        {"separator": separator, "decimal": decimal, "header": header, "encoding": encoding}
    )
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        table = dataclasses.replace(_read_sheet(path, sheet, header), decimal=decimal)
    elif suffix in parquet.SUFFIXES:
        table = parquet.read(path, decimal)
    elif suffix == ".npy":
        table = read_array(path)
    elif suffix in fields.READERS:
        table = fields.READERS[suffix](path, sheet)
    else:
        table = som_files.read_data(path, encoding) or read_delimited(path, **options)
    if not len(table):
        raise InputError(f"{path} has no rows.")
    return without_total(table)


def text_options(given: dict[str, Any]) -> dict[str, Any]:
    """The checked options that apply to delimited text."""
    options = {name: given.get(name) for name in ("separator", "decimal", "header", "encoding")}
    if options["decimal"] is not None:
        one_of("decimal", options["decimal"], (".", ","))
    separator = options["separator"]
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one character, 'tab' or 'space'; got {separator!r}.")
    return options | {"separator": separator}


def is_delimited(path: Path) -> bool:
    """Whether a file's name leaves it to be plain delimited text."""
    others = (*_WORKBOOKS, *parquet.SUFFIXES, ".npy", *fields.READERS, *som_files.DATA_SUFFIXES)
    return path.is_file() and path.suffix.lower() not in others


def write_csv(frame: pl.DataFrame, path: Path | BinaryIO, header: bool = True) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    names = unique_names(_defused(pl.Series(frame.columns, dtype=pl.String)))
    columns = [_writable(column).alias(name) for column, name in zip(frame, names, strict=True)]
    pl.DataFrame(columns).write_csv(path, include_header=header)


def without_total(table: Table) -> Table:
    """Drop the row of totals that often ends a spreadsheet."""
    if table.lines is None or len(table) < 3 or set(table.cells.dtypes) != {pl.String}:
        return table
    name, label = next(((n, c) for n, c in table.cells.row(-1, named=True).items() if c), ("", ""))
    if not _TOTAL.fullmatch(label.strip()) or (table.cells[name] == label).sum() > 1:
        return table
    notes = (*table.notes, f"Skipped the {label.strip()!r} row on line {table.lines[-1]}.")
    return dataclasses.replace(table, cells=table.cells[:-1], lines=table.lines[:-1], notes=notes)


def _writable(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        column = pl.Series(
            [None if v is None else str(v) for v in column.to_list()], dtype=pl.String
        )
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return _defused(column.cast(pl.String)) if is_text else column


def _defused(cells: pl.Series) -> pl.Series:
    unread = cells.cast(pl.Float32, strict=False).is_null().arg_true()
    risky = unread.filter(cells.gather(unread).str.contains(_FORMULA))
    if not len(risky):
        return cells
    text = tidy(cells.gather(risky))
    risky = risky.filter(
        text.is_not_null() & read_as(text, ".").is_null() & read_as(text, ",").is_null()
    )
    return cells.clone().scatter(risky, "'" + cells.gather(risky))


def open_array(path: Path) -> Array:
    """A NumPy file, mapped into memory."""
    try:
        array: Array = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # A damaged header fails in many ways.
        raise InputError(f"{path} is not a readable NumPy array: {error}") from None
    if not array.size or not array.ndim:
        raise InputError(f"{path} has no rows.")
    if array[0].size > MAX_COLUMNS:
        raise InputError(f"{path} has {array[0].size:,} columns; the limit is {MAX_COLUMNS:,}.")
    return array


def read_array(path: Path, rows: slice = _ALL) -> Table:
    """Rows of a NumPy file. Images become rows of pixels."""
    array = open_array(path)[rows]
    if array.dtype.names and array.ndim == 1:
        table = as_table({name: np.array(array[name]) for name in array.dtype.names})
    else:
        table = as_table(np.array(array.reshape(len(array), -1), order="F"))
    image = array.shape[1:] if array.ndim == 3 else None
    return dataclasses.replace(table, source=str(path), image=image, first_row=rows.start)


def natural_order(path: Path) -> list[Any]:
    """A sort key under which part2 comes before part10."""
    return [int(word) if word.isdecimal() else word for word in re.split(r"(\d+)", str(path))]


def _read_sheet(path: Path, sheet: str | None, header: bool | None) -> Table:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            names = [one_of("sheet", sheet, book.sheet_names)] if sheet else book.sheet_names
            pages = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            page = next((page for page in pages if page.start is not None), None)
            others = len(book.sheet_names) - 1
    except (python_calamine.CalamineError, OSError) as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    if page is None or page.start is None:
        raise InputError(f"{path} is empty.")
    rows = ([_cell_text(cell) for cell in row] for row in page.to_python())
    records = [
        Record(line, row)
        for line, row in enumerate(rows, page.start[0] + 1)
        if "".join(row).strip()
    ]
    names, skip, notes, named = find_layout(records[:HEAD], str(path), header)
    if skip == len(records):
        raise InputError(f"{path} has a header but no rows.")
    cells, lines = collect(records[skip:], names, str(path))
    which = f"Read sheet {page.name!r}." + " Choose another with --sheet." * (
        others > 0 and not sheet
    )
    return Table(cells, str(path), lines, notes=(which, *notes), named=named)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
