"""Splitting delimited text into rows and cells, as spreadsheets do.

This is the only place that knows about quotation marks and line ends. It finds where a large file
may be cut, and it rewrites each piece in a plain form that Polars can read in only one way.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.data.readers.options import File

MAX_ROW_BYTES = 2**26

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE = b'\t\n\r "'
_CONTROL_CODES = [bytes([code]) for code in range(1, 32) if code not in b"\t\n\r"]


class Rows(NamedTuple):
    """The rows of some text that are not blank."""

    starts: Array
    """Where each begins in the text, and then where the last one ends."""
    lines: Array
    """The line of each of those places, counted from 0."""
    places: Array
    """The same places in `plain`."""
    widths: Array
    """How many cells each has."""
    filled: Array
    """How many it has up to the last that is not blank."""
    plain: Array
    """The cells without their quotation marks. Each is followed by the first of `ends`."""
    ends: tuple[bytes, bytes]
    """Two bytes that the text lacks, which end a cell and a row."""

    def frame(self, names: list[str]) -> pl.DataFrame:
        """The first cells of each row as text, with null for an empty one."""
        cell_end, row_end = self.ends
        # An empty row goes first, or Polars might take the first cell for a sign of compression.
        text = b"".join([cell_end * len(names), row_end, self.plain[: self.places[-1]].data])
        if b"\r" in text:  # Polars drops one from the end of a cell.
            text = text.replace(b"\r" + cell_end, b"\r\r" + cell_end)
        return pl.read_csv(
            text,
            has_header=False,
            schema=dict.fromkeys(names, pl.String),
            separator=cell_end.decode(),
            eol_char=row_end.decode(),
            quote_char=None,
            truncate_ragged_lines=True,
            extra_columns="ignore",
        )[1:]


def split(text: bytes, separator: str, most_rows: int, source: str) -> Rows:
    """The first rows of text that ends with a line end. They stop before a faulty quotation."""
    ends = tuple(itertools.islice((code for code in _CONTROL_CODES if code not in text), 2))
    if len(ends) < 2:
        raise InputError(f"{source} is not text, nor any other kind of file that hebbkit reads.")
    cell_end, row_end = ends
    found = np.empty((5, most_rows + 1), np.int64)
    plain = np.empty(len(text) + most_rows + 2, np.uint8)
    marks = ord(separator), ord(cell_end), ord(row_end)
    count = _split(np.frombuffer(text, np.uint8), *marks, plain, found)
    starts, lines, places = found[:3, : count + 1]
    widths, filled = found[3:, :count]
    return Rows(starts, lines, places, widths, filled, plain, (cell_end, row_end))


def scan(
    file: File, separator: str, start: int, line: int, most_rows: int, most_bytes: int
) -> Iterator[Rows]:
    """A file's rows from a given byte and line, some at a time, with their places in the file."""
    size = most_bytes
    with file.open() as content:
        while True:
            content.seek(start)
            text = content.read(size)
            if not text:
                return
            is_last = len(text) < size
            if is_last:
                text += b"\n"
            else:  # The last byte may be the first half of a line end.
                text = text[: max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1]
            rows = split(text, separator, most_rows, file.name)
            if rows.starts[-1]:
                yield rows._replace(starts=rows.starts + start, lines=rows.lines + line)
                start += int(rows.starts[-1])
                line += int(rows.lines[-1])
                size = most_bytes
            elif size < MAX_ROW_BYTES and not is_last:
                size = min(4 * size, MAX_ROW_BYTES)
            elif text:
                raise InputError(
                    f"{file.name}, line {line}: a quotation mark opens a cell, and none closes it."
                )
            else:
                raise InputError(f"{file.name}, line {line} is over {size // 2**20} MB long.")


@kernel
def _split(
    text: Array, separator: int, cell_end: int, row_end: int, plain: Array, found: Array
) -> int:
    at = line = written = count = 0
    while True:
        found[0, count] = at
        found[1, count] = line
        found[2, count] = written
        if at == len(text) or count == found.shape[1] - 1:
            return count
        width = filled = 0
        while True:
            opening = _after_padding(text, at, separator)
            at = opening if separator == _SPACE else at
            closing = -1
            if text[opening] == _QUOTE:
                closing, breaks = _closing_quote(text, opening)
                if closing == len(text):
                    return count
                after = _after_padding(text, closing + 1, separator)
                if _ends_cell(text[closing + 1], separator) or _ends_cell(text[after], separator):
                    line += breaks
                elif breaks:
                    return count
                else:  # Something follows, as in `"Up" line`, so the marks are part of the cell.
                    closing = -1
            highest = 0
            if closing < 0:
                while not _ends_cell(text[at], separator):
                    highest = max(highest, text[at])
                    plain[written] = text[at]
                    written += 1
                    at += 1
            else:
                at = opening + 1
                while at < closing:
                    highest = max(highest, text[at])
                    plain[written] = text[at]
                    written += 1
                    at += 2 if text[at] == _QUOTE else 1
                at += 1
            plain[written] = cell_end
            written += 1
            width += 1
            filled = width if highest > _SPACE else filled
            at = _after_padding(text, at, separator)
            if text[at] == _NEWLINE or text[at] == _RETURN:
                break
            at += separator != _SPACE
        at += 2 if _is_crlf(text, at) else 1
        line += 1
        if filled:
            plain[written] = row_end
            written += 1
            found[3, count] = width
            found[4, count] = filled
            count += 1
        else:
            written = found[2, count]


@inline
def _after_padding(text: Array, at: int, separator: int) -> int:
    while text[at] == _SPACE or (text[at] == _TAB and separator == _SPACE):
        at += 1
    return at


@inline
def _ends_cell(byte: int, separator: int) -> bool:
    is_blank = (byte == _TAB) & (separator == _SPACE)
    return (byte == separator) | (byte == _NEWLINE) | (byte == _RETURN) | is_blank


@inline
def _is_crlf(text: Array, at: int) -> bool:
    return bool(text[at] == _RETURN and at + 1 < len(text) and text[at + 1] == _NEWLINE)


@inline
def _closing_quote(text: Array, opening: int) -> tuple[int, int]:
    """Where the next quotation mark that is not doubled is, and the line ends before it."""
    at, breaks = opening + 1, 0
    while at < len(text) and (text[at] != _QUOTE or text[at + 1] == _QUOTE):
        breaks += text[at] == _NEWLINE or (text[at] == _RETURN and not _is_crlf(text, at))
        at += 2 if text[at] == _QUOTE else 1
    return at, breaks
