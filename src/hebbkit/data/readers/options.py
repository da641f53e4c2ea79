"""What a user can say about a table file, and what a reader makes of one."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hebbkit.core import checks
from hebbkit.core.errors import InputError
from hebbkit.data import parts
from hebbkit.data.spill import Spill
from hebbkit.data.table import Table

MAX_COLUMNS = 100_000

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}
_RESULT_CELLS = 16  # A row's results take about as much memory as this many cells.
_BYTES_PER_CELL = 8  # So much text takes about as much memory as another cell.


@dataclass
class Options:
    """The options of `read_table`, checked."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip: int | None = None
    footer: int | None = None
    unit_rows: int | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.one_of("decimal", self.decimal, (".", ","))
        for name, most in (("skip", 100_000), ("footer", 100_000), ("unit_rows", 20)):
            if (count := getattr(self, name)) is not None:
                checks.whole(name, count, 0, most)
        if re.fullmatch(r"(?i)utf.?8.sig", self.encoding or ""):  # The mark is always passed over.
            self.encoding = "utf-8"
        if (given := self.separator) is not None:
            self.separator = _SEPARATOR_WORDS.get(given, given)
            if len(self.separator.encode()) != 1 or self.separator in '"\r\n':
                raise InputError(
                    f"separator must be one character, 'tab' or 'space'; got {given!r}."
                )


class File(NamedTuple):
    """Where a file's content is, and what the user calls it."""

    path: os.PathLike[str]
    name: str

    def open(self) -> BinaryIO:
        """The content, as bytes."""
        return Path(self.path).open("rb")

    def opening(self, size: int) -> bytes:
        """The first bytes."""
        with self.open() as content:
            return content.read(size)


@contextmanager
def reading_as(kind: str, source: object, *damage: type[BaseException]) -> Iterator[None]:
    """A context in which the errors that show `damage` become one that names the file."""
    try:
        yield
    except InputError:
        raise
    except damage as error:
        raise InputError(f"{source} is not a readable {kind}: {error}") from None


def version_of(path: Path) -> tuple[int, int] | None:
    """What changes when a file does. It is None once the file has gone."""
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


class Part(NamedTuple):
    """Some of a file's rows, not yet read."""

    read: Callable[[], Table]
    length: int | None = None
    read_text: Callable[[], Table] | None = None
    """Reads at least the columns of text, if there are any and the file has other parts."""


class Contents(NamedTuple):
    """A file that is ready to be read."""

    parts: list[Part]
    size: int
    """The memory that it would take whole, as a number of cells."""
    read_whole: Callable[[], Table]
    """Reads the rows of all the parts as one table."""
    spill: Spill | None = None
    """Where the reader would keep its work for the next pass, if it were given room."""


def size_of(n_rows: int, width: int, text_bytes: int = 0) -> int:
    """The memory that rows take, as a number of cells."""
    return n_rows * (width + _RESULT_CELLS) + text_bytes // _BYTES_PER_CELL


def rows_per_part(width: int, text_bytes: int = 0, copies: int = 1) -> int:
    """How many rows of so many cells, and so many bytes of text, make a part.

    Wide tables get more cells in a part, since each column of a part has a fixed cost, as far
    as memory allows when each cell is held in so many `copies`.
    """
    row = size_of(1, width, text_bytes)
    for_wide_rows = min(parts.PART_VALUES // 512, width * 4, parts.MOST_HELD // (4 * copies * row))
    return max(parts.PART_VALUES // row, for_wide_rows, 1)


def require_few_columns(count: int, source: str) -> None:
    """Refuse a table that is too wide, before its columns are made."""
    if count > MAX_COLUMNS:
        raise InputError(f"{source} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")
