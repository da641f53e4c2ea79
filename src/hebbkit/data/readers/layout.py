"""Where a table starts in a sheet or text file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.errors import InputError
from hebbkit.data.names import default_names, unique_names
from hebbkit.data.numbers import kinds, units_named
from hebbkit.data.readers.headers import TopRow
from hebbkit.data.readers.options import Options

HEAD = 100
"""How many records, at each end of a file, its layout is judged from."""

_JUDGED_ROWS, _JUDGED_CELLS = 24, 1000


class Record(NamedTuple):
    """One row of cells, not all blank, and the line and byte at which it starts."""

    line: int
    cells: list[str]
    start: int = 0

    @property
    def filled(self) -> list[str]:
        """The cells that are not blank."""
        return [text for cell in self.cells if (text := cell.strip())]

    @property
    def is_comment(self) -> bool:
        """Whether it starts with #."""
        return self.cells[0].startswith("#")

    def fits(self, width: int) -> bool:
        """Whether there are `width` cells, apart from blank ones at the end."""
        return len(self.cells) >= width and not "".join(self.cells[width:]).strip()


class Layout(NamedTuple):
    """The columns' names, how many records come before the data, and more for their `Table`."""

    names: list[str]
    skip: int
    notes: tuple[str, ...]
    named: bool
    roles: dict[str, str]
    units: dict[str, str]

    @property
    def facts(self) -> dict[str, Any]:
        """The attributes of a `Table` that this settles."""
        return {"notes": self.notes, "named": self.named, "roles": self.roles, "units": self.units}


def find_layout(head: Sequence[Record], source: str, options: Options) -> Layout:
    """Judge the first records: titles, then a header, then a row of units, each if there is one."""
    if not head:
        raise InputError(f"{source} is empty." if not options.skip else f"{source} has no rows.")
    width = _table_width(head)
    first = _title_length(head, width, options.header) if options.skip is None else 0
    top, *rest = head[first:]
    notes = []
    if first:
        titles = f"{first} rows" if first > 1 else "the title"
        notes.append(f"Skipped {titles} above line {top.line}; --skip 0 keeps all.")
    top = _as_header(top, rest, width)
    if not top.fits(width):
        raise ragged(source, top.line, len(top.cells), width)

    row = _top_row(top, rest, width)
    header = row.is_header() if options.header is None else options.header
    if header is None:
        raise InputError(
            f"{source}, line {top.line} could be the header or a row of data. "
            f"Say which (--header or --no-header)."
        )
    if not header:
        return Layout(default_names(width), first, (*notes, "There is no header."), False, {}, {})
    if not rest:
        raise InputError(f"{source} has a header but no rows.")
    names = unique_names([top.cells[0].removeprefix("# "), *top.cells[1:width]])
    if options.header is None and not row.has_words_over_numbers():
        notes.append(f"Took line {top.line} for the header; --no-header makes it a row.")
    count = _unit_row_count(top, rest, width) if options.unit_rows is None else options.unit_rows
    if count is None:
        raise InputError(
            f"{source}, line {rest[0].line} could hold units or more names, or be a row of data. "
            f"Say how many rows below the header are not data (--unit-rows)."
        )
    if count >= len(rest):
        raise InputError(f"{source} has a header but no rows.")
    units = {}
    if count:
        lines = ", ".join(str(record.line) for record in rest[:count])
        notes.append(f"Skipped the units on line {lines}; --unit-rows 0 keeps all.")
        cells = [] if _is_rule(rest[0]) else rest[0].cells
        units = dict(zip(names, units_named(cells), strict=False))
    roles = _unnamed_roles(top, rest[count:], names)
    return Layout(names, first + 1 + count, tuple(notes), True, roles, units)


def usual_width(head: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells (the larger in a tie), and how many records have it."""
    uncommented = [record for record in head if not record.is_comment]
    counts = Counter(len(record.cells) for record in uncommented or head)
    return max(counts.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def ragged(source: str, line: int, count: int, width: int) -> InputError:
    """The error for a row with too few or too many cells."""
    return InputError(
        f"{source}, line {line} has {count} value{'s' * (count != 1)}, but the table has "
        f"{width} column{'s' * (width != 1)}. Check for a missing or stray separator. If the line "
        f"is above or below the table, leave it out with --skip or --footer."
    )


def _top_row(top: Record, rest: Sequence[Record], width: int) -> TopRow:
    rows = [top, *rest[: max(_JUDGED_ROWS, _JUDGED_CELLS // width)]]
    return TopRow([record.cells[:width] for record in rows if record.fits(width)])


def _unit_row_count(top: Record, rest: Sequence[Record], width: int) -> int | None:
    """How many rows below the header are not data, or None if that is in doubt."""
    below, *rows = rest
    if _is_rule(below) and rows:
        return 1
    if not below.fits(width):
        return 0
    row = _top_row(below, rows, width)
    is_units = row.is_units()
    if is_units:  # Below two rows of names, pandas writes a third with the name of its index.
        return 1 + (not top.cells[0] and len(rows) > 1 and rows[0].filled == rows[0].cells[:1])
    # A name that spans columns leaves blanks, and so does the first column in the row below it.
    has_spans = any(not name and cell for name, cell in zip(top.cells, below.cells, strict=False))
    has_gap = top.cells[0] and not below.cells[0] and not row.numeric[0]
    return None if is_units is None or (has_spans and has_gap) else 0


def _unnamed_roles(top: Record, rows: Sequence[Record], names: list[str]) -> dict[str, str]:
    """The roles of the columns that the header leaves blank."""
    first_named = next((place for place, cell in enumerate(top.cells) if cell.strip()), 0)
    roles = dict.fromkeys(names[:first_named], "index")  # as pandas and R write it
    for place in range(first_named, len(names)):
        cells = (row.cells[place].strip() for row in rows if place < len(row.cells))
        if not top.cells[place].strip() and 0 < 2 * sum(map(bool, cells)) < len(rows):
            roles[names[place]] = "side note"
    return roles


def _is_rule(record: Record) -> bool:
    """Whether a record is a line of dashes."""
    return re.fullmatch(r"[-=+:]+", "".join(record.filled)) is not None


def _table_width(head: Sequence[Record]) -> int:
    """The usual width, less columns at the end that are blank in every record."""
    width, _ = usual_width(head)
    rows = [record.cells[:width] for record in head if len(record.cells) >= width]
    used = (place for place in range(width, 1, -1) if any(row[place - 1].strip() for row in rows))
    return next(used, 1)


def _title_length(head: Sequence[Record], width: int, header: bool | None) -> int:
    """How many records come before the table. One that could be a row counts only on evidence."""
    if width == 1:  # The last of a few lines of words names the numbers below.
        is_text = [kind == "text" for kind in kinds([record.cells[0] for record in head])]
        n_words = sum(is_text)
        n_numbers = len(head) - n_words
        return n_words - 1 if all(is_text[:n_words]) and 1 < n_words <= n_numbers + 1 else 0

    def is_header(place: int) -> bool:
        top = _as_header(head[place], head[place + 1 :], width)
        row = _top_row(top, head[place + 1 :], width) if top.fits(width) else None
        return bool(row and row.numeric.any() and row.is_header())

    usually_filled = np.median([len(record.filled) for record in head if record.fits(width)] or 0)
    # Anything may stand above an evident header, which is the first row that is mostly filled.
    for place, record in enumerate(head[:-1]):
        if len(record.cells) < width - 1 or 2 * len(record.filled) <= usually_filled:
            continue
        may_be_title = record.is_comment or is_set_apart(head, place + 1)
        if is_header(place) and not (may_be_title and is_header(place + 1)):
            return place
        if record.fits(width) and not may_be_title:
            break

    for place, record in enumerate(head):
        is_phrase = len(record.filled) == 1 and kinds(record.cells[:1]) == ["text"]
        if record.fits(width):
            is_title = is_phrase and (header or is_set_apart(head, place + 1))
        else:
            is_title = is_phrase or record.is_comment
        if not is_title:
            return place
    return 0


def is_set_apart(records: Sequence[Record], place: int) -> bool:
    """Whether more blank lines come before a record than lie between any others."""
    gaps = np.diff([record.line for record in records])
    if not 0 < place < len(records) or re.search(r"[\r\n]", "".join(records[place - 1].cells)):
        return False
    return bool(gaps[place - 1] > gaps.min())


def _as_header(top: Record, rest: Sequence[Record], width: int) -> Record:
    """A record as a header of this width, if it is NumPy's or R's.

    NumPy's starts with a # of its own, and R's has no name above the rows' names.
    """
    if top.cells[0] == "#" and len(top.cells) == width + 1:
        return top._replace(cells=top.cells[1:])
    if len(top.cells) != width - 1 or len(top.filled) != width - 1 or top.is_comment:
        return top
    labels = [record.cells[0] for record in rest]
    are_words = set(kinds(labels)) == {"text"}
    are_counts = len(labels) > 2 and all(re.fullmatch(r"\d+(\.\d)?", n) for n in labels)
    are_names = (are_words or are_counts) and len(set(labels)) == len(labels)
    # A title of one cell is as short as R's header above one column.
    is_title = width == 2 and bool(rest) and kinds(rest[0].cells[1:2]) == ["text"]
    if are_names and not is_title and set(kinds(top.cells)) == {"text"}:
        return top._replace(cells=["", *top.cells])
    return top
