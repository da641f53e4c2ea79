"""Splitting delimited text into rows and cells, as spreadsheets do.

This is the only reader that knows about quotation marks and line ends. It finds where a large file
may be cut, reads plain numbers as it meets them, and rewrites other cells in a form that Polars can
read in only one way.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.decimals import COMMA, OTHER, POINT, byte_at, read_number, word_at
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.data.readers.options import File

MAX_ROW_BYTES = 2**26

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _COMMA = b'\t\n\r ",'
_CONTROL_CODES = [bytes([code]) for code in range(1, 32) if code not in b"\t\n\r"]
_COPY, _COUNT, _JUMP = range(3)  # These are what can be done with the columns that are not listed.
_EVERY_BYTE = np.uint64(0x0101010101010101)
_NO_COLUMNS = np.zeros(0, bool)
_U = np.uint64  # With an unsigned index, Numba need not allow for a negative one.


class Rows(NamedTuple):
    """The rows of some text that are not blank."""

    starts: Array
    """Where each begins in the text, and then where the last one ends."""
    lines: Array
    """The line of each of those places, counted from 0."""
    widths: Array
    """How many cells each has."""
    filled: Array
    """How many it has up to the last that is not blank."""
    lengths: Array
    """Each one's bytes before its line end, or -1 unless it is standard CSV but for separators."""
    plain: Array
    """The copied cells without their quotation marks. Each is followed by the first of `ends`."""
    ends: Array
    """Two bytes that the text lacks, which end a cell and a row."""
    numbers: Array
    """A row for each parsed column. It starts with the numbers, unless the flags have `OTHER`."""
    flags: Array
    """How each parsed column is written, in the terms of `hebbkit.core.kernels.decimals`."""

    @property
    def marks(self) -> tuple[bytes, bytes]:
        """The `ends` as bytes."""
        return self.ends[:1].tobytes(), self.ends[1:].tobytes()

    def frame(self, names: list[str]) -> pl.DataFrame:
        """The first copied cells of each row as text, with null for an empty one."""
        if not names:
            return pl.DataFrame()
        cell_end, row_end = self.marks
        # An empty row goes first, or Polars might take the first cell for a sign of compression.
        text = b"".join([cell_end * len(names), row_end, self.plain.data])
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
    return _rows(text, separator, most_rows, _ends(text, source), _NO_COLUMNS, _COPY)


def parse(text: bytes, separator: str, most_rows: int, source: str, width: int) -> Rows:
    """`split`, except that columns of plain numbers are read, and only the others are copied."""
    ends = _ends(text, source)
    copied = np.full(width, separator.isalnum() or separator in "+-. ")
    for count in (min(most_rows, 16), most_rows, most_rows):  # Text may start in any row.
        rows = _rows(text, separator, count, ends, copied, _COUNT)
        rows.flags[rows.flags & (POINT | COMMA) == POINT | COMMA] |= OTHER
        is_text = rows.flags & OTHER > 0
        if count == most_rows and np.array_equal(is_text, copied):
            break
        copied = is_text
    return rows


def scan(
    file: File,
    separator: str,
    start: int,
    line: int,
    most_rows: int,
    most_bytes: int,
    cells: bool = True,
) -> Iterator[Rows]:
    """A file's rows from a given byte and line, some at a time, with their places in the file.

    Without `cells`, only their `starts` and `lines` are found, which is much quicker.
    """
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
            # The last byte may be the first half of a line end.
            end = text.rfind(b"\n") + 1
            whole = memoryview(text)[: max(end, text.rfind(b"\r", end, -1) + 1)]
            ends = _ends(text, file.name)
            rows = _rows(whole, separator, most_rows, ends, _NO_COLUMNS, _COPY if cells else _JUMP)
            if rows.starts[-1]:
                yield rows._replace(starts=rows.starts + start, lines=rows.lines + line)
                start += int(rows.starts[-1])
                line += int(rows.lines[-1])
                size = most_bytes
            elif size < MAX_ROW_BYTES and not is_last:
                size = min(4 * size, MAX_ROW_BYTES)
            elif whole:
                raise InputError(
                    f"{file.name}, line {line}: a quotation mark opens a cell, and none closes it."
                )
            else:
                raise InputError(f"{file.name}, line {line} is over {size // 2**20} MB long.")


def gathered(text: bytes, starts: Array, sizes: Array) -> bytes:
    """Some stretches of text, joined."""
    out = np.empty(sizes.sum(), np.uint8)
    _gather(np.frombuffer(text, np.uint8), frozen(starts), frozen(sizes), out)
    return out.tobytes()


def _ends(text: bytes, source: str) -> Array:
    ends = tuple(itertools.islice((code for code in _CONTROL_CODES if code not in text), 2))
    if len(ends) < 2:
        raise InputError(f"{source} is not text, nor any other kind of file that hebbkit reads.")
    return np.frombuffer(b"".join(ends), np.uint8)


def _rows(
    text: bytes | memoryview,
    separator: str,
    most_rows: int,
    ends: Array,
    copied: Array,
    rest: int,
) -> Rows:
    found = np.empty((6, most_rows + 1), np.int64)
    plain = np.empty(len(text) + most_rows + 2, np.uint8)
    flags = (copied * OTHER).astype(np.uint8)
    # With an odd length, the columns do not compete for the same lines of the cache.
    numbers = np.empty((len(copied), most_rows | 1))
    marks = ord(separator), int(ends[0]), int(ends[1])
    given = np.frombuffer(text, np.uint8)
    count = _split(given, *marks, copied, rest, flags, numbers, plain, found)
    starts, lines, places = found[:3, : count + 1]
    widths, filled, lengths = found[3:, :count]
    return Rows(starts, lines, widths, filled, lengths, plain[: places[-1]], ends, numbers, flags)


@kernel
def _split(
    text: Array,
    separator: int,
    cell_end: int,
    row_end: int,
    copied: Array,
    rest: int,
    flags: Array,
    numbers: Array,
    plain: Array,
    found: Array,
) -> int:
    at = line = written = count = 0
    while True:
        found[0, count] = at
        found[1, count] = line
        found[2, count] = written
        if at == len(text) or count == found.shape[1] - 1:
            return count
        width = filled = 0
        is_standard = separator != _SPACE
        while True:
            if width < len(flags) and not flags[_U(width)] & OTHER:
                first = at
                skipped = width
                at, width, kinds = _read_numbers(text, at, separator, flags, numbers, width, count)
                is_standard &= not kinds & COMMA
                filled = width if abs(at) - first > width - skipped else filled
                if at < 0:
                    at = -at - 1
                    break
            if rest == _JUMP and filled:
                at = _last_unquoted_cell(text, at, separator)
            opening = _after_padding(text, at, separator)
            at = opening if separator == _SPACE else at
            closing = -1
            if byte_at(text, opening) == _QUOTE:
                closing, breaks = _closing_quote(text, opening)
                if closing == len(text):
                    return count
                after = _after_padding(text, closing + 1, separator)
                is_tight = (opening == at) & (after == closing + 1) & (closing > opening + 1)
                is_standard &= is_tight & (separator == _COMMA)
                if _ends_cell(text[closing + 1], separator) or _ends_cell(text[after], separator):
                    line += breaks
                elif breaks:
                    return count
                else:  # Something follows, as in `"Up" line`, so the marks are part of the cell.
                    closing = -1

            if closing >= 0:
                end, is_filled = _copy_quoted(text, opening, closing, plain, written)
                at = closing + 1
            else:
                at, end, is_filled, has_marks = _copy(text, at, separator, plain, written)
                is_standard &= not has_marks
            plain[_U(end)] = cell_end
            if copied[_U(width)] if width < len(copied) else rest == _COPY:
                written = end + 1
            width += 1
            filled = width if is_filled else filled
            if byte_at(text, at) != separator or separator == _SPACE:
                at = _after_padding(text, at, separator)
                if text[at] == _NEWLINE or text[at] == _RETURN:
                    break
            at += separator != _SPACE
        found[5, count] = at - found[0, count] if is_standard else -1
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


@kernel
def _read_numbers(
    text: Array, at: int, separator: int, flags: Array, numbers: Array, column: int, row: int
) -> tuple[int, int, int]:
    """Read cells as long as they are plain numbers in columns of those.

    The results are where the next cell starts, which is negated if that is in the next row; its
    column; and the flags of the cells that were read.
    """
    kinds = 0
    while column < len(flags) and not flags[_U(column)] & OTHER:
        end, value, kind = read_number(text, at, separator)
        byte = byte_at(text, end)
        if byte != separator and byte != _NEWLINE and byte != _RETURN:
            flags[_U(column)] |= OTHER
            break
        flags[_U(column)] |= kind
        numbers[_U(column), _U(row)] = value
        kinds |= kind
        column += 1
        at = end + 1
        if byte != separator:
            return -at, column, kinds
    return at, column, kinds


@kernel
def _gather(text: Array, starts: Array, sizes: Array, out: Array) -> None:
    written = 0
    for row in range(len(starts)):
        start = starts[row]
        for place in range(sizes[row]):
            out[_U(written + place)] = text[_U(start + place)]
        written += sizes[row]


@inline
def _copy(
    text: Array, at: int, separator: int, plain: Array, written: int
) -> tuple[int, int, bool, bool]:
    """Copy a cell. Give both its ends, whether it is filled, and whether CSV would quote it."""
    is_filled = has_marks = False
    while not _ends_cell(byte_at(text, at), separator):
        byte = byte_at(text, at)
        is_filled |= byte > _SPACE
        has_marks |= (byte == _QUOTE) | (byte == _COMMA)
        plain[_U(written)] = byte
        written += 1
        at += 1
    return at, written, is_filled, has_marks


@inline
def _copy_quoted(
    text: Array, opening: int, closing: int, plain: Array, written: int
) -> tuple[int, bool]:
    """Copy what is between quotation marks. Give the copy's end, and whether it is filled."""
    is_filled = False
    at = opening + 1
    while at < closing:
        byte = byte_at(text, at)
        is_filled |= byte > _SPACE
        plain[_U(written)] = byte
        written += 1
        at += 2 if byte == _QUOTE else 1
    return written, is_filled


@inline
def _last_unquoted_cell(text: Array, start: int, separator: int) -> int:
    """From the start of a cell, that of the first which has a quotation mark or ends the row."""
    at = start
    while at + 8 <= len(text):
        word = word_at(text, at)
        if _has_byte(word, _NEWLINE) | _has_byte(word, _RETURN) | _has_byte(word, _QUOTE):
            break
        at += 8
    while not _ends_cell(byte_at(text, at), _QUOTE):
        at += 1
    while at > start and not _ends_cell(byte_at(text, at - 1), separator):
        at -= 1
    return at


@inline
def _has_byte(word: np.uint64, byte: int) -> bool:
    differences = word ^ (_EVERY_BYTE * _U(byte))
    return bool((differences - _EVERY_BYTE) & ~differences & (_EVERY_BYTE << _U(7)))


@inline
def _after_padding(text: Array, at: int, separator: int) -> int:
    while byte_at(text, at) == _SPACE or (byte_at(text, at) == _TAB and separator == _SPACE):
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
