"""Parquet files, whole or in parts.

Polars loads all of a row group to read any of it, and a row group can be gigabytes. So parts are
read with PyArrow, a page at a time.
"""

import collections
import contextlib
import functools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.tables.table import Table

SUFFIXES = (".parquet", ".pq")

_BUFFER_BYTES = 2**16
_KEPT = 4  # parts passed over, for the threads that are about to ask for them


def size(path: Path) -> tuple[int, int]:
    """The numbers of rows and columns."""
    with _errors(path):
        about = _metadata(path.absolute(), _version(path))
    return about.num_rows, about.num_columns


@dataclass(frozen=True)
class Part:
    """Call it for a table of the rows from `start` within some row groups."""

    path: Path
    source: str
    decimal: str | None
    groups: tuple[int, ...]
    step: int
    start: int
    length: int
    first_row: int
    ends_groups: bool

    def __call__(self) -> Table:
        with _errors(self.source):
            with _lock:
                cursor = _cursor(self.path, _version(self.path), self.groups, self.step)
            cells = pl.DataFrame(cursor.read(self))
        if len(cells) != self.length:
            raise InputError(f"{self.source} has changed since it was opened.")
        return Table(cells, self.source, decimal=self.decimal, first_row=self.first_row)


def parts(path: Path, decimal: str | None, most_rows: int) -> Iterator[Part]:
    """Small row groups together, and large ones in stretches."""
    with _errors(path):
        about = _metadata(path.absolute(), _version(path))
    counts = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
    first = first_row = 0
    while first < len(counts):
        last, count = first + 1, counts[first]
        while last < len(counts) and count + counts[last] <= most_rows:
            last, count = last + 1, count + counts[last]
        where = path.absolute(), str(path), decimal, tuple(range(first, last)), most_rows
        for rows in spans(count, most_rows):
            length, ends = rows.stop - rows.start, rows.stop == count
            yield Part(*where, rows.start, length, first_row + rows.start, ends)
        first, first_row = last, first_row + count


def read(path: Path, decimal: str | None) -> Table:
    """The whole file."""
    with _errors(path):
        cells = pl.read_parquet(path.absolute(), glob=False, hive_partitioning=False)
    return Table(cells, str(path), decimal=decimal)


class _Cursor:
    """A place in some row groups, which can be read only forwards."""

    def __init__(self, path: Path, version: Any, groups: tuple[int, ...], step: int) -> None:
        self._where, self._lock = (path, version, groups, step), threading.Lock()
        self._parts: Iterator[tuple[int, Any]] = iter(())
        self._passed: collections.OrderedDict[int, Any] = collections.OrderedDict()
        self._next = 2**63

    def read(self, part: Part) -> Any:
        with self._lock:
            if part.start not in self._passed and part.start < self._next:
                self._parts = _tables(*self._where)
            while part.start not in self._passed:
                self._next = 2**63  # If reading fails, the next call starts afresh.
                start, self._passed[start] = next(self._parts, (part.start, pa.table({})))
                self._next = start + 1
                if len(self._passed) > _KEPT:
                    self._passed.popitem(last=False)
            if part.ends_groups:
                self._parts, self._next = iter(()), 2**63  # This closes the file.
            return self._passed.pop(part.start)


def _tables(path: Path, version: Any, groups: Any, step: int) -> Iterator[tuple[int, Any]]:
    """The first row and the cells of each `step` rows."""
    options = {"buffer_size": _BUFFER_BYTES, "pre_buffer": False}
    with pq.ParquetFile(path, metadata=_metadata(path, version), **options) as file:
        waiting, start = None, 0
        for batch in file.iter_batches(step, list(groups), use_threads=False):
            table = pa.Table.from_batches([batch])
            waiting = table if waiting is None else pa.concat_tables([waiting, table])
            if len(waiting) >= step:
                yield start, waiting[:step]
                waiting, start = waiting[step:] or None, start + step
        if waiting:
            yield start, waiting


def _version(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_size, status.st_mtime_ns


@functools.lru_cache(4)
def _metadata(path: Path, version: Any) -> Any:
    return pq.read_metadata(path)


_cursor, _lock = functools.lru_cache(4)(_Cursor), threading.Lock()


@contextlib.contextmanager
def _errors(source: object) -> Iterator[None]:
    try:
        yield
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        pa.ArrowException,
        OSError,
        UnicodeError,
    ) as error:
        raise InputError(f"{source} is not a readable Parquet file: {error}") from None
