"""CSV and its relatives. Every cell is read as text, and every line is accounted for."""

import codecs
import contextlib
import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.io.layout import HEAD, Record, find_layout, require_width, usual_width
from hebbkit.io.text import decode, read_text
from hebbkit.tables.table import Table

# In a tie the earlier one wins: commas also occur inside numbers and text.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_HEAD_CHARACTERS = 2**22
_WIDE_UNITS = {codecs.BOM_UTF16_LE: "<u2", codecs.BOM_UTF16_BE: ">u2"}


class _Dialect(NamedTuple):
    """What the top of a file settles for the rest of it."""

    source: str
    separator: str
    names: list[str]
    decimal: str | None
    notes: tuple[str, ...]
    named: bool
    mark: str | None = None

    def table(self, body: str, first_line: int) -> Table:
        cells, lines = _read_regular(body, self.separator, self.names) or collect(
            _records(body, self.separator, self.source, first_line - 1),
            self.names,
            self.source,
            first_line,
        )
        table = Table(cells, self.source, lines + first_line, self.decimal, self.notes, self.named)
        return dataclasses.replace(table, earlier_mark=self.mark)


def read_delimited(path: Path, *, encoding: str | None, **options: Any) -> Table:
    """The table in a text file."""
    text, encoding = read_text(path, encoding)
    dialect, line = _find_dialect(text, str(path), encoding, **options)
    return dialect.table(text.split("\n", line - 1)[-1], line)


def in_parts(
    path: Path, size: int, *, encoding: str | None, **options: Any
) -> list[Callable[[], Table]]:
    """A reader for each stretch of about `size` bytes of a text file."""
    (_, end, _), *_ = stretches = list(_stretches(path, size))
    text, found = _read_stretch(path, 0, end, encoding)
    dialect, line = _find_dialect(text, str(path), found, **options)
    head = dialect.table(text.split("\n", line - 1)[-1], line)
    read = partial(_read_part, path.absolute(), dialect._replace(mark=head.evident_mark), encoding)
    return [partial(read, start, stop, at, line if at == 1 else 1) for start, stop, at in stretches]


def _find_dialect(
    text: str,
    source: str,
    encoding: str,
    separator: str | None,
    decimal: str | None,
    header: bool | None,
) -> tuple[_Dialect, int]:
    """The dialect, and the line on which the rows start."""
    separator = separator or _find_separator(text, decimal)
    head = list(itertools.islice(_records(text, separator, source), HEAD))
    names, skip, notes, named = find_layout(head, source, header)
    if skip == len(head):
        raise InputError(f"{source} has a header but no rows.")
    if separator == "," and skip and _could_be_decimals(head, skip):
        raise InputError(
            f"{source} could hold one column with decimal commas, or two columns under a title. "
            f"Say which (--decimal , or remove the title)."
        )
    how = f"Read as {encoding}, separated by {SEPARATORS.get(separator, repr(separator))}."
    decimal = decimal or ("?" if separator == ";" else None)
    return _Dialect(source, separator, names, decimal, (how, *notes), named), head[skip].line


def _stretches(path: Path, size: int) -> Iterator[tuple[int, int, int]]:
    """The start, end and first line of stretches that end between rows, not within quotes."""
    start, line, total = 0, 1, path.stat().st_size
    with path.open("rb") as file:
        unit = np.dtype(_WIDE_UNITS.get(file.read(2), "u1"))
        while total - start > size:
            file.seek(start)
            text = np.fromfile(file, unit, size // unit.itemsize)
            ends, returns = (np.flatnonzero(text[:-1] == ord(mark)) for mark in "\n\r")
            ends = np.sort(np.r_[ends, returns[text[returns + 1] != ord("\n")]])
            if not len(ends):
                raise InputError(f"{path}, line {line} is over {size // 2**20} MB long.")
            outside = np.searchsorted(np.flatnonzero(text == ord('"')), ends) % 2 == 0
            # An inch mark never closes. If the cut does fall within quotes, reading says so.
            count = int(np.flatnonzero(outside)[-1]) + 1 if outside.any() else len(ends)
            stop = start + (int(ends[count - 1]) + 1) * unit.itemsize
            yield start, stop, line
            start, line = stop, line + count
    yield start, total, line


def _read_stretch(path: Path, start: int, stop: int, encoding: str | None) -> tuple[str, str]:
    with path.open("rb") as file:
        mark = file.read(2)
        file.seek(start)
        data = mark * (start > 0 and mark in _WIDE_UNITS) + file.read(stop - start)
    return decode(data, encoding, str(path))


def _read_part(
    path: Path, dialect: _Dialect, encoding: str | None, start: int, stop: int, line: int, skip: int
) -> Table:
    body = _read_stretch(path, start, stop, encoding)[0].split("\n", skip - 1)[-1]
    return dialect.table(body, line + skip - 1)


def collect(
    records: Iterable[Record], names: list[str], source: str, first_line: int = 0
) -> tuple[pl.DataFrame, Array]:
    """Records as a frame of text, and their lines counted from `first_line`."""
    schema, lines = dict.fromkeys(names, pl.String), []
    frames = [pl.DataFrame(schema=schema)]
    stream = iter(records)
    while batch := list(itertools.islice(stream, max(1, 2**20 // len(names)))):
        for record in batch:
            require_width(record, len(names), source)
        rows = [[cell or None for cell in record.cells[: len(names)]] for record in batch]
        frames.append(pl.DataFrame(rows, schema=schema, orient="row"))
        lines += [record.line for record in batch]
    return pl.concat(frames), np.array(lines, int) - first_line


def _records(text: str, separator: str, source: str, offset: int = 0) -> Iterator[Record]:
    lines: Iterable[str] = (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=_spaced(text, separator), strict=True
    )
    line = offset + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Record(line, cells)
            line = offset + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: {error}. Check its quotation marks.") from None


def _spaced(text: str, separator: str) -> bool:
    """Whether spaces after a separator are padding, rather than part of the next cell."""
    return separator == " " or ('"' in text and f'{separator} "' in text)


def _find_separator(text: str, decimal: str | None) -> str:
    """The separator that splits the most of the first records into the same number of cells."""

    def agreement(separator: str) -> int:
        head: list[Record] = []
        with contextlib.suppress(InputError):  # A wrong separator may misplace quotation marks.
            head.extend(itertools.islice(_records(text, separator, ""), HEAD))
        width, count = usual_width(head)
        return count if width > 1 else 0

    *usual, space = SEPARATORS
    scores = {s: agreement(s) for s in usual if s in text[:_HEAD_CHARACTERS]}
    if decimal == "," and '"' not in text:
        scores.pop(",", None)
    if any(scores.values()):
        return max(scores, key=lambda separator: scores[separator])
    return space if agreement(space) else "\t" if decimal == "," else ","


def _could_be_decimals(head: list[Record], skip: int) -> bool:
    rows = (",".join(record.cells) for record in head[skip:])
    return len(head[skip - 1].cells) == 1 < len(head[skip].cells) and all(
        re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows
    )


def _read_regular(body: str, separator: str, names: list[str]) -> tuple[pl.DataFrame, Array] | None:
    """Read with Polars, many times faster, if each line is plainly one whole row or empty."""
    if _spaced(body, separator):
        return None
    try:
        schema = dict.fromkeys(names, pl.String)
        cells = pl.read_csv(io.StringIO(body), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if cells.height != body.count("\n") + (not body.endswith("\n")):
        return None
    if '"' in body:
        cells = cells.select(pl.all().replace("", None))
    kept = np.arange(cells.height)
    if cells[:, -1].has_nulls():  # Polars pads short rows, so count their separators.
        lines = pl.Series([body]).str.split("\n").explode().head(cells.height)
        outside_quotes = lines.str.replace_all('"[^"]*"', "")
        whole = outside_quotes.str.count_matches(separator, literal=True) == len(names) - 1
        blank = outside_quotes.str.strip_chars(separator + " \t") == ""
        blank &= cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
        if not (whole | blank).all():
            return None
        cells, kept = cells.filter(~blank), kept[~blank.to_numpy()]
    return cells, kept
