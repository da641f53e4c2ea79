"""Where a table starts in a sheet or text file, and whether it has a header."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hebbkit.core.errors import InputError
from hebbkit.tables.numbers import kinds
from hebbkit.tables.table import default_names, unique_names

HEAD = 60
"""How many records the layout is judged from."""


class Record(NamedTuple):
    """One row of cells, not all blank, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """How many cells are not blank."""
        return sum(1 for cell in self.cells if cell.strip())

    def fits(self, width: int) -> bool:
        """Whether there are `width` cells, apart from blank ones at the end."""
        return len(self.cells) >= width and not "".join(self.cells[width:]).strip()


class Layout(NamedTuple):
    """The columns' names, how many records come before the data, and what to tell the user."""

    names: list[str]
    skip: int
    notes: tuple[str, ...]
    named: bool = True


def usual_width(head: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells (the larger in a tie), and how many records have it."""
    counts = Counter(len(record.cells) for record in head)
    return max(counts.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def find_layout(head: Sequence[Record], source: str, header: bool | None) -> Layout:
    """Judge the first records. `header` of None leaves that to the cells."""
    if not head:
        raise InputError(f"{source} is empty.")
    width, _ = usual_width(head)
    while width > 1 and all(r.fits(width - 1) for r in head if len(r.cells) >= width):
        width -= 1
    full = (i for i, r in enumerate(head) if r.fits(width) and (2 * r.filled > width or width == 1))
    first = next(full, 0)
    while width == 1 and first + 2 < len(head) and kinds(head[first + 1].cells[:1]) == ["text"]:
        first += 1
    if not _is_header(head[first:], width, source, None, strict=False):
        first = next(
            i for i, record in enumerate(head) if i == first or not _is_title(record, width)
        )

    top, notes = head[first], []
    if first:
        notes.append(f"Skipped the title above line {top.line}.")
    if len(top.cells) == width - 1 and _names_rows(head[first:], width):
        top = Record(top.line, ["", *top.cells])  # R writes no name above its row names.
    require_width(top, width, source)
    if not _is_header([top, *head[first + 1 :]], width, source, header, strict=True):
        return Layout(default_names(width), first, (*notes, "The file has no header."), False)
    return Layout(
        unique_names([top.cells[0].removeprefix("# "), *top.cells[1:width]]),
        first + 1,
        tuple(notes),
    )


def require_width(record: Record, width: int, source: str) -> None:
    """Refuse a ragged row."""
    if not record.fits(width):
        count = len(record.cells)
        raise InputError(
            f"{source}, line {record.line} has {count} value{'s' * (count != 1)}, but the table "
            f"has {width} column{'s' * (width != 1)}. Check for a missing or stray separator."
        )


def _is_title(record: Record, width: int) -> bool:
    if record.cells[0].startswith("#"):
        return not record.fits(width)
    return record.filled == 1 and kinds(record.cells[:1]) == ["text"]


def _names_rows(records: Sequence[Record], width: int) -> bool:
    top, *rest = records
    labels = [record.cells[0] for record in rest]
    counted = labels == [str(i + 1) for i in range(len(rest))]
    named = set(kinds(labels)) == {"text"} and len(set(labels)) == len(labels)
    return set(kinds(top.cells)) == {"text"} and ((counted and len(rest) > 2) or named)


def _is_header(
    records: Sequence[Record], width: int, source: str, given: bool | None, strict: bool
) -> bool:
    """Whether the first record names the columns. If that is unclear, `strict` raises an error."""
    if given is not None:
        return given
    top = records[0]
    rows = [record.cells[:width] for record in records[:12] if record.fits(width)]
    if not top.fits(width):
        return False
    grid = np.reshape(kinds([cell for row in rows for cell in row]), (len(rows), width))
    numeric = (grid[1:] == "number").sum(axis=0) >= (grid[1:] == "text").sum(axis=0)
    if len(rows) == 1:
        return "number" not in grid
    words, figures = ((grid[0, numeric] == kind).sum() for kind in ("text", "number"))
    if words >= figures:
        return bool(words) or not numeric.any()
    labels = [c for c, kind in zip(top.cells, grid[0], strict=False) if kind == "number"]
    if _is_series(labels) and not _is_series(rows[1][-len(labels) :]):
        if words or grid[0, 0] != "number" or labels == [str(i) for i in range(width)]:
            return True
        words = len(labels) > 4
    if words and strict:
        raise InputError(
            f"{source}, line {top.line} could be the header or a row of data. "
            f"Say which (--header or --no-header)."
        )
    return False


def _is_series(cells: list[str]) -> bool:
    """Whether cells rise in equal steps, as years, wavelengths and column numbers do."""
    try:
        steps = np.diff([float(cell) for cell in cells])
    except ValueError:
        return False
    if len(steps) == 1:
        return bool(steps[0] == 1 and 1800 < float(cells[0]) < 2200)
    return bool(len(steps) and steps[0] > 0 and np.allclose(steps, steps[0]))
