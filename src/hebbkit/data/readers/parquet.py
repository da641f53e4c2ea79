"""Parquet files, whole or in parts.

Polars loads all of a row group to read any of it, and a row group can be gigabytes. So parts are
read with PyArrow, a page at a time.
"""

import collections
import functools
import json
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.data.frames import pandas_roles
from hebbkit.data.readers.options import (
    Contents,
    File,
    Options,
    Part,
    reading_as,
    rows_per_part,
    size_of,
    version_of,
)
from hebbkit.data.spill import Spill
from hebbkit.data.table import TEXT_TYPES, Table

SUFFIXES = (".parquet", ".pq")

_A_PAGE_AT_A_TIME = {"buffer_size": 2**16, "pre_buffer": False}
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_DAMAGE = (*_POLARS_ERRORS, OSError, UnicodeError, json.JSONDecodeError)
_MEASURED_ROWS = 256
_KEPT = 4  # parts passed over, for the threads that are about to ask for them


def open_parquet(file: File, options: Options) -> Contents:
    """A Parquet file in parts: small row groups together, and large ones in stretches."""
    path = Path(file.path)
    with _reading(file):
        about = _metadata(path, version_of(path))
        types = pl.DataFrame(about.schema.to_arrow_schema().empty_table()).schema
        row_bytes = _bytes_beyond_cells(path, about, types)
    text = tuple(name for name, dtype in types.items() if dtype in TEXT_TYPES)
    step = rows_per_part(len(types), row_bytes)
    counts = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
    parts = []
    spill = Spill()
    first = first_row = 0
    while first < len(counts):
        last, count = first + 1, counts[first]
        while last < len(counts) and count + counts[last] <= step:
            last, count = last + 1, count + counts[last]
        for rows in spans(count, step):
            groups = tuple(range(first, last))
            is_last = rows.stop == count
            read = _Stretch(file, options.decimal, groups, step, rows, first_row, is_last, spill)
            read_text = replace(read, spill=Spill(), columns=text) if text else None
            parts.append(Part(read, rows.stop - rows.start, read_text))
        first, first_row = last, first_row + count
    size = size_of(about.num_rows, len(types), about.num_rows * row_bytes)
    return Contents(parts, size, functools.partial(_read_whole, file, options.decimal), spill)


@dataclass(frozen=True)
class _Stretch:
    """Call it for a table of some `rows` within some row groups."""

    file: File
    decimal: str | None
    groups: tuple[int, ...]
    step: int
    rows: slice
    rows_before: int
    ends_groups: bool
    spill: Spill
    columns: tuple[str, ...] | None = None

    def __call__(self) -> Table:
        first_row = self.rows_before + self.rows.start
        with _reading(self.file):
            if kept := self.spill.get(first_row):
                cells = pa.ipc.open_stream(pa.py_buffer(kept[0])).read_all()
            else:
                cells = self._decoded()
                if self.spill.room > cells.nbytes:
                    self.spill.put(first_row, [_serialised(cells)])
            return _table(self.file, pl.DataFrame(cells), self.decimal, first_row)

    def _decoded(self) -> Any:
        path = Path(self.file.path)
        with _lock:
            cursor = _cursor(path, version_of(path), self.groups, self.step, self.columns)
        cells = cursor.read(self.rows.start, self.ends_groups)
        if len(cells) != self.rows.stop - self.rows.start:
            raise InputError(f"{self.file.name} has changed since it was opened.")
        return cells


def _serialised(cells: Any) -> Array:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, cells.schema) as writer:
        writer.write_table(cells)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _reading(file: File) -> AbstractContextManager[None]:
    return reading_as("Parquet file", file.name, pa.ArrowException, *_DAMAGE)


def _read_whole(file: File, decimal: str | None) -> Table:
    with _reading(file):
        cells = pl.read_parquet(Path(file.path), glob=False, hive_partitioning=False)
        return _table(file, cells, decimal, 0)


def _table(file: File, cells: pl.DataFrame, decimal: str | None, first_row: int) -> Table:
    path = Path(file.path)
    roles = pandas_roles(_metadata(path, version_of(path)).schema.to_arrow_schema(), cells)
    return Table(cells, file.name, roles=roles, decimal=decimal, first_row=first_row)


def _bytes_beyond_cells(path: Path, about: Any, types: pl.Schema) -> int:
    """About how many bytes a row's texts and lists take in memory, at most."""
    long = [name for name, kind in types.items() if not (kind.is_numeric() or kind.is_temporal())]
    if not long or not about.num_rows:
        return 0
    # The file records sizes with repeated values stored once, so some rows are measured too.
    with pq.ParquetFile(path, metadata=about, **_A_PAGE_AT_A_TIME) as content:
        first = next(content.iter_batches(_MEASURED_ROWS, columns=long, use_threads=False), None)
    groups = map(about.row_group, range(about.num_row_groups))
    recorded = max(group.total_byte_size // max(group.num_rows, 1) for group in groups)
    measured = first.nbytes // max(len(first), 1) if first else 0
    return int(max(recorded - 8 * len(types), measured))


class _Cursor:
    """A place in some row groups, which can be read only forwards."""

    def __init__(self, *where: Any) -> None:
        self._where = where
        self._lock = threading.Lock()
        self._parts: Iterator[tuple[int, Any]] = iter(())
        self._passed: collections.OrderedDict[int, Any] = collections.OrderedDict()
        self._next = 2**63

    def read(self, wanted: int, is_last: bool) -> Any:
        """The stretch that starts at a row."""
        with self._lock:
            if wanted not in self._passed and wanted < self._next:
                self._parts = _tables(*self._where)
            while wanted not in self._passed:
                self._next = 2**63  # If reading fails, the next call starts afresh.
                start, self._passed[start] = next(self._parts, (wanted, pa.table({})))
                self._next = start + 1
                if len(self._passed) > _KEPT:
                    self._passed.popitem(last=False)
            if is_last:
                self._parts, self._next = iter(()), 2**63  # This closes the file.
            return self._passed.pop(wanted)


def _tables(
    path: Path, version: Any, groups: Any, step: int, columns: Any
) -> Iterator[tuple[int, Any]]:
    """The first row and the cells of each `step` rows."""
    with pq.ParquetFile(path, metadata=_metadata(path, version), **_A_PAGE_AT_A_TIME) as file:
        waiting, start = None, 0
        for batch in file.iter_batches(step, list(groups), columns, use_threads=False):
            table = pa.Table.from_batches([batch])
            waiting = table if waiting is None else pa.concat_tables([waiting, table])
            if len(waiting) >= step:
                yield start, waiting[:step]
                waiting, start = waiting[step:] or None, start + step
        if waiting:
            yield start, waiting


@functools.lru_cache(4)
def _metadata(path: Path, version: Any) -> Any:
    return pq.read_metadata(path)


_cursor, _lock = functools.lru_cache(4)(_Cursor), threading.Lock()
