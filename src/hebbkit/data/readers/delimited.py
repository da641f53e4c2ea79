"""CSV and its relatives. Every cell keeps its text, and every line is accounted for."""

import codecs
import collections
import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import hebbkit.data.parts
from hebbkit.core.errors import InputError
from hebbkit.data.numbers import kinds
from hebbkit.data.readers import records
from hebbkit.data.readers.footers import find_footer
from hebbkit.data.readers.formats import Temporary
from hebbkit.data.readers.layout import HEAD, Layout, Record, find_layout, ragged, usual_width
from hebbkit.data.readers.options import (
    Contents,
    File,
    Options,
    Part,
    require_few_columns,
    rows_per_part,
    size_of,
)
from hebbkit.data.readers.text import characters
from hebbkit.data.readers.text_table import TextTable
from hebbkit.data.spill import Spill

# In a tie the earlier one wins: commas also occur inside numbers and text.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_HEAD_BYTES = 2**16
_HEAD_CELLS = 2**20
_LONG_CELL = 32  # bytes
_LONGEST_PREAMBLE = 2000
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BYTES_PER_VALUE = 8  # A part holds at most this much text for each value that it may hold.


def open_delimited(file: File, options: Options) -> Contents:
    """Find a text file's table, and cut it into parts between its rows."""
    text = _Text.of(file, options)
    head = list(text.head())
    layout = find_layout(head, file.name, options)
    first, width = head[layout.skip], len(layout.names)
    if text.separator == "," and layout.skip and _could_be_decimals(head, layout.skip):
        raise InputError(
            f"{file.name} could hold one column with decimal commas, or two columns under a "
            f"title. Say which (--decimal , or --skip {first.line - 1})."
        )

    cuts, tail = _cuts_and_tail(text, first, width, HEAD + (options.footer or 0))
    n_skipped, notes = find_footer(tail, width, file.name, options.footer)
    n_rows = cuts[-1].row - n_skipped
    stop = tail[-n_skipped].start if n_skipped else Path(text.file.path).stat().st_size
    cuts = [*(cut for cut in cuts if cut.row < n_rows), _Cut(stop, 0, n_rows)]

    how = f"Separated by {SEPARATORS.get(text.separator, repr(text.separator))}."
    layout = layout._replace(notes=(*text.notes, how, *layout.notes, *notes))
    parts = []
    spill = Spill()
    for cut, following in itertools.pairwise(cuts):
        read = partial(text.table, layout, spill, [cut, following])
        parts.append(Part(read, following.row - cut.row, read))
    # A cell may be held as text and as a number, and long text is also held as it came.
    n_bytes = stop - first.start
    size = size_of(n_rows, 2 * width, n_bytes + max(n_bytes - _LONG_CELL * n_rows * width, 0))
    return Contents(parts, size, partial(text.table, layout, spill, cuts), spill)


class _Cut(NamedTuple):
    """Where a part starts."""

    byte: int
    line: int
    row: int


def _cuts_and_tail(
    text: _Text, first: Record, width: int, tail_length: int
) -> tuple[list[_Cut], list[Record]]:
    """Where each part starts and the last ends, and the last records, from one pass."""
    cuts = []
    last_places: collections.deque[list[int]] = collections.deque(maxlen=tail_length)
    n_rows = 0
    most_rows = rows_per_part(width, copies=2)
    most_bytes = hebbkit.data.parts.PART_VALUES * _BYTES_PER_VALUE
    where = text.file, text.separator, first.start, first.line
    for rows in records.scan(*where, most_rows, most_bytes, cells=False):
        places = np.column_stack([rows.starts, rows.lines])[:-1]
        cuts += [_Cut(byte, line, n_rows) for byte, line in places[:1].tolist()]
        last_places.extend(places[-tail_length:].tolist())
        n_rows += len(places)
    return [*cuts, _Cut(0, 0, n_rows)], list(text.records(*last_places[0]))


@dataclass(frozen=True)
class _Text:
    """A text file in which quotation marks, separators and line ends are single bytes."""

    file: File
    options: Options
    separator: str = ","
    start: int = 0
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: File, options: Options) -> _Text:
        """Settle the encoding and the separator."""
        opening = file.opening(_HEAD_BYTES)
        self = cls(file, options, start=3 * opening.startswith(codecs.BOM_UTF8))
        if _has_many_zeros(opening) or opening.startswith(_UTF16_MARKS):
            return cls._of_wide_characters(file, options)
        stated = re.match(rb'"?sep=(.)"?[\r\n]', opening[self.start :])  # Excel reads this line.
        separator = options.separator or (stated and chr(stated[1][0] % 128))
        return replace(self, separator=separator or self._likeliest_separator(opening))

    @classmethod
    def _of_wide_characters(cls, file: File, options: Options) -> _Text:
        encoding = options.encoding or "utf-16"
        unreadable = InputError(
            f"{file.name} is not text in {options.encoding or 'UTF-8 or UTF-16'}, nor any other "
            f"kind of file that hebbkit reads. Check its kind, or name its encoding (--encoding)."
        )
        try:
            with file.open() as content:
                recoded: Any = codecs.EncodedFile(content, "utf-8", encoding)
                copy = File(Temporary(recoded), file.name)
        except UnicodeError, LookupError:
            raise unreadable from None
        if _has_many_zeros(copy.opening(_HEAD_BYTES)):
            raise unreadable
        text = cls.of(copy, replace(options, encoding="utf-8"))
        return replace(text, notes=(f"Read as {encoding}.",))

    def records(self, start: int, line: int) -> Iterator[Record]:
        """The rows from a given byte and line, one by one."""
        for rows in records.scan(self.file, self.separator, start, line, HEAD, _HEAD_BYTES):
            require_few_columns(int(rows.widths.max(initial=0)), self.file.name)
            plain, _ = self._as_utf8(rows.plain.tobytes())
            cell_end, row_end = (end.decode() for end in rows.marks)
            texts = plain.decode().split(row_end)[:-1]
            for row, at, number in zip(texts, rows.starts, rows.lines, strict=False):
                yield Record(int(number), row.split(cell_end)[:-1], int(at))

    def table(self, layout: Layout, spill: Spill, cuts: list[_Cut]) -> TextTable:
        """The rows from the first of some cuts to the last."""
        start = cuts[0].byte
        length = cuts[-1].row - cuts[0].row
        width = len(layout.names)
        with self.file.open() as content:
            content.seek(start)
            text = content.read(cuts[-1].byte - start)
        text += b"" if text.endswith((b"\n", b"\r")) else b"\n"
        about = self.separator, length, self.file.name, width
        if kept := spill.get((start, len(text))):
            rows = records.Rows(*kept)
        else:
            spill.put((start, len(text)), rows := records.parse(text, *about))
        notes: dict[str, None] = {}
        if self.options.encoding or not _is_utf8(rows.plain.tobytes()):
            bounds = [*(cut.byte - start for cut in cuts[:-1]), len(text)]
            recoded = [self._as_utf8(text[a:b]) for a, b in itertools.pairwise(bounds)]
            notes = dict.fromkeys(note for _, own in recoded for note in own)
            text = b"".join(own for own, _ in recoded)
            rows = records.parse(text, *about)
        lines = rows.lines[:-1] + cuts[0].line
        if len(lines) != length:
            raise InputError(f"{self.file.name} has changed since it was opened.")
        for row in np.flatnonzero((rows.widths < width) | (rows.filled > width))[:1]:
            raise ragged(self.file.name, lines[row], int(rows.widths[row]), width)
        return TextTable.of(
            text,
            rows,
            layout.names,
            source=self.file.name,
            lines=lines,
            separator=self.separator,
            decimal=self.options.decimal,
            **layout._replace(notes=(*notes, *layout.notes)).facts,
        )

    def _as_utf8(self, data: bytes) -> tuple[bytes, tuple[str, ...]]:
        if not self.options.encoding and _is_utf8(data):
            return data, ()
        text, encoding = characters(data, self.options.encoding, self.file.name)
        return text.encode(), (f"Read as {encoding}.",) * (encoding != "utf-8")

    def head(self) -> Iterator[Record]:
        """The records that the layout is judged from."""
        skip = self.options.skip or 0
        wanted = (record for record in self.records(self.start, 1) if record.line > skip)
        count = size = 0
        for record in itertools.islice(wanted, _LONGEST_PREAMBLE):
            yield record
            count += not record.is_comment
            size += sum(1 + len(cell) // 64 for cell in record.cells)
            if count == HEAD or (size > _HEAD_CELLS and count > 3):
                return

    def _likeliest_separator(self, opening: bytes) -> str:
        """The separator that splits the most of the first records into the same number of cells."""

        def head_with(separator: str) -> list[Record]:
            head: list[Record] = []
            with contextlib.suppress(InputError):  # A wrong one may misplace quotation marks.
                head.extend(replace(self, separator=separator).head())
            return head

        *usual, space = SEPARATORS
        if self.options.decimal == "," and b'"' not in opening:
            usual.remove(",")
        scores = {s: _score(head_with(s)) for s in usual if s.encode() in opening}
        best = max(scores.values(), default=(0, 0))
        head = head_with(space) if b" " in opening or not best[0] else []
        count, numbers = _score(head)
        # Spaces also part the words of one column, as in "70 kg", so they need more proof.
        is_aligned = numbers > 1 or (numbers and (count == len(head) or usual_width(head)[0] > 2))
        if is_aligned and count > best[0] and numbers > best[1]:
            return space
        if best[0]:
            return max(scores, key=lambda separator: scores[separator])
        return "\t" if self.options.decimal == "," else ","


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _has_many_zeros(data: bytes) -> bool:
    return data.count(0) > len(data) // 8


def _score(head: list[Record]) -> tuple[int, int]:
    """How many records have the usual number of cells, and how many numbers the last has."""
    width, count = usual_width(head)
    if width < 2:
        return 0, 0
    last = next(record for record in reversed(head) if len(record.cells) == width)
    return count, kinds(last.cells).count("number")


def _could_be_decimals(head: list[Record], skip: int) -> bool:
    rows = (",".join(record.cells) for record in head[skip:])
    return len(head[skip - 1].cells) == 1 < len(head[skip].cells) and all(
        re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows
    )
