"""Spreadsheets. A cell that is stored as a number or a date stays one."""

import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine

from hebbkit.core.checks import one_of
from hebbkit.core.errors import InputError
from hebbkit.data.frames import cell_text, of_columns
from hebbkit.data.numbers import kinds
from hebbkit.data.readers.footers import column_sums, find_footer, require_no_sums
from hebbkit.data.readers.layout import HEAD, Record, find_layout, ragged
from hebbkit.data.readers.options import File, Options, reading_as
from hebbkit.data.table import Table

MAX_CELLS = 8_000_000
"""The most cells in the rectangle that holds a sheet's values, all of which are held at once."""
MAX_UNPACKED_BYTES = 2**30

_FILLED_CELL = re.compile(rb' r="([A-Z]+\d+)"[^>]*+(?<!/)>')
_DIGITS = b"0123456789"
_BAD_CONTENT = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
_DAMAGE = (*_BAD_CONTENT, OSError, EOFError, KeyError, NotImplementedError)


class _Sheet(NamedTuple):
    name: str
    lines: list[int]
    rows: list[list[Any]]
    """Those that are not blank."""

    def records(self, rows: slice) -> list[Record]:
        """Some rows as text, for judging the layout."""
        pairs = zip(self.lines[rows], self.rows[rows], strict=True)
        return [Record(line, list(map(cell_text, row))) for line, row in pairs]


def read_workbook(file: File, options: Options) -> Table:
    """The table on the sheet that `options` names, or else on the visible sheet with the data."""
    with reading_as("workbook", file.name, *_DAMAGE):
        _require_unpackable(file)
        with file.open() as content, calamine.load_workbook(content) as book:
            name = options.sheet or _sheet_with_data(book, file)
            loaded = _load(book, one_of("sheet", name, book.sheet_names), file)
            others = [other for other in book.sheet_names if other != name]
    sheet = _Sheet(name, [], [])
    for line, row in _filled_rows(loaded):
        if line > (options.skip or 0):
            sheet.lines.append(line)
            sheet.rows.append(row)
    del loaded
    table = _table(sheet, file.name, options)
    choice = f" --sheet chooses {_listed(others)}." if others and not options.sheet else ""
    return replace(table, notes=(f"Read sheet {name!r}.{choice}", *table.notes))


def _table(sheet: _Sheet, source: str, options: Options) -> Table:
    layout = find_layout(sheet.records(slice(HEAD)), source, options)
    width = len(layout.names)
    tail_start = max(layout.skip, len(sheet.rows) - HEAD - (options.footer or 0))
    tail = sheet.records(slice(tail_start, None))
    count, notes = find_footer(tail, width, source, options.footer)
    body = slice(layout.skip, len(sheet.rows) - count)
    for line, row in zip(sheet.lines[body], sheet.rows[body], strict=True):
        if not _is_blank(row[width:]):
            raise ragged(source, line, len(row) - _first_filled(row[::-1]), width)
    columns = map(_whole_if_all, zip(*sheet.rows[body], strict=True))
    table = of_columns(
        dict(zip(layout.names, columns, strict=False)),
        source=source,
        lines=np.array(sheet.lines[body]),
        decimal=options.decimal,
        **layout._replace(notes=(*layout.notes, *notes)).facts,
    )
    if options.footer is None:
        require_no_sums(table, column_sums(table), len(table))
    return table


def _sheet_with_data(book: calamine.CalamineWorkbook, file: File) -> str:
    """The first visible sheet with numbers, unless it looks like the cover of a larger one."""
    visible = [
        about.name
        for about in book.sheets_metadata
        if about.visible == calamine.SheetVisibleEnum.Visible
        and about.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    if len(visible) == 1:
        return visible[0]
    sizes = {name: _size(_load(book, name, file)) for name in visible}
    with_numbers = {name: cells for name, (cells, has_numbers) in sizes.items() if has_numbers}
    filled = with_numbers or {name: cells for name, (cells, _) in sizes.items() if cells}
    if not filled:
        raise InputError(f"{file.name} is empty.")
    first = next(iter(filled))
    if 2 * filled[first] < max(filled.values()):
        raise InputError(
            f"{file.name} has tables on the sheets {_listed(list(filled))}. Say which (--sheet)."
        )
    return first


def _size(sheet: calamine.CalamineSheet) -> tuple[int, bool]:
    """How many cells a sheet spans, and whether two or more of its first rows hold numbers."""
    rows = itertools.islice(_filled_rows(sheet), HEAD)
    n_with_numbers = sum("number" in kinds(list(map(cell_text, row))) for _, row in rows)
    return sheet.height * sheet.width, n_with_numbers > 1


def _load(book: calamine.CalamineWorkbook, name: str, file: File) -> calamine.CalamineSheet:
    _require_small(file, name)
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _filled_rows(sheet: calamine.CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    rows = sheet.iter_rows(empty_as_none=True) if sheet.start else iter(())
    return ((line, row) for line, row in enumerate(rows, 1) if not _is_blank(row))


def _first_filled(row: list[Any]) -> int:
    filled = (at for at, cell in enumerate(row) if cell is not None and str(cell).strip())
    return next(filled, len(row))


def _is_blank(row: list[Any]) -> bool:
    if row and type(row[0]) is float:  # This settles most rows quickly.
        return False
    return row.count(None) == len(row) or _first_filled(row) == len(row)


def _whole_if_all(cells: tuple[Any, ...]) -> tuple[Any, ...]:
    """A sheet stores every number as a float. Whole ones should be written without a point."""
    if all(c is None or (type(c) is float and c.is_integer() and abs(c) < 2**53) for c in cells):
        return tuple(None if cell is None else int(cell) for cell in cells)
    return cells


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:10])) + ", ..." * (len(names) > 10)


def _require_unpackable(file: File) -> None:
    if zipfile.is_zipfile(path := Path(file.path)):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{file.name} unpacks to {size // 2**20:,} MB, over the limit of "
                f"{MAX_UNPACKED_BYTES // 2**20:,}. Save the sheet as CSV."
            )


def _require_small(file: File, name: str) -> None:
    """Refuse a sheet whose cells lie so far apart that the blanks between would fill memory."""
    letters, last_row = b"A", 1
    for xml in _sheet_xml(Path(file.path), name):
        if not (cells := _FILLED_CELL.findall(xml)):
            continue
        columns = {cell.rstrip(_DIGITS) for cell in cells}
        letters = max({letters, *columns}, key=lambda column: (len(column), column))
        last_row = max(last_row, int(cells[-1][len(cells[-1].rstrip(_DIGITS)) :]))
        width = sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))
        if width * last_row > MAX_CELLS:
            raise InputError(
                f"{file.name}, sheet {name!r} reaches column {letters.decode()} and row "
                f"{last_row:,}, over the limit of {MAX_CELLS:,} cells. Clear any stray cell "
                f"there, or save the sheet as CSV."
            )


def _sheet_xml(path: Path, name: str) -> Iterator[bytes]:
    """An xlsx sheet's XML in pieces that end between tags. Other kinds of workbook give none."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = {
            v for s in sheets if s.get("name") == name for k, v in s.items() if k.endswith("}id")
        }
        for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
            if link.get("Id") in ids:
                member = PurePosixPath("/xl", link.attrib["Target"]).relative_to("/")
                with archive.open(str(member)) as content:
                    rest = b""
                    while block := content.read(2**20):
                        xml, end, rest = (rest + block).rpartition(b">")
                        yield xml + end
