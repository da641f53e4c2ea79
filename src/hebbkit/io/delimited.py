"""CSV and its relatives. Every cell is read as text, and every line is accounted for."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.io.layout import HEAD, Record, find_layout, require_width, usual_width
from hebbkit.io.text import read_text
from hebbkit.tables.table import Table

# In a tie the earlier one wins: commas also occur inside numbers and text.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_HEAD_CHARACTERS = 2**22


def read_delimited(
    path: Path,
    *,
    separator: str | None,
    decimal: str | None,
    header: bool | None,
    encoding: str | None,
) -> Table:
    """The table in a text file."""
    (text, encoding), source = read_text(path, encoding), str(path)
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
    first_line = head[skip].line
    body = text.split("\n", first_line - 1)[-1]
    cells, lines = _read_regular(body, separator, names) or collect(
        _records(body, separator, source, first_line - 1), names, source, first_line
    )
    how = f"Read as {encoding}, separated by {SEPARATORS.get(separator, repr(separator))}."
    decimal = decimal or ("?" if separator == ";" else None)
    return Table(cells, source, lines + first_line, decimal, (how, *notes), named)


def collect(
    records: Iterable[Record], names: list[str], source: str, first_line: int = 0
) -> tuple[pl.DataFrame, Array]:
    """Records as a frame of text, and their lines counted from `first_line`."""
    schema, frames, lines = dict.fromkeys(names, pl.String), [], []
    stream = iter(records)
    while batch := list(itertools.islice(stream, max(1, 2**20 // len(names)))):
        for record in batch:
            require_width(record, len(names), source)
        rows = [[cell or None for cell in record.cells[: len(names)]] for record in batch]
        frames.append(pl.DataFrame(rows, schema=schema, orient="row"))
        lines += [record.line for record in batch]
    return pl.concat(frames), np.array(lines) - first_line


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
