"""Files of a table's rows with a model's results beside them, written a part at a time."""

import io
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl
lazy import pyarrow.parquet as pq

from hebbkit.core.arrays import Array, Data
from hebbkit.data.door import as_parts, as_table
from hebbkit.data.joined import one_below_another
from hebbkit.data.readers.text_table import TextTable
from hebbkit.data.table import Table
from hebbkit.io.csv_lines import extended
from hebbkit.io.writing import defused, write_csv
from hebbkit.tables.columns import Columns, beside

type Results = Mapping[str, Array]
type Encode = Callable[[Table, Results], Any]


class RowFile(NamedTuple):
    """An open file. Parts are encoded wherever they are, and then added here in order."""

    encode: Encode
    add: Callable[[Any], object]


class _Lines(NamedTuple):
    """Rows as the bytes of CSV, with the names of the table's columns and of the results."""

    own: list[str]
    added: list[str]
    text: Array


@contextmanager
def row_file(path: Path, columns: Columns, suffix: str | None = None) -> Iterator[RowFile]:
    """Open a file for the rows of a model that has these `columns`.

    It is Parquet if its ending, or else the given `suffix`, is ".parquet". Otherwise it is CSV.
    """
    if (path.suffix if suffix is None else suffix).lower() == ".parquet":
        with ExitStack() as stack:
            yield RowFile(partial(_typed, columns), _ParquetParts(path, stack).add)
    else:
        with path.open("wb") as file, ThreadPoolExecutor(1, "hebbkit-sync") as pool:
            parts = _CsvParts(file, pool)
            yield RowFile(_as_csv, parts.add)
            parts.wait()


def write_rows(make: Callable[[Table], tuple[Table, Results]], X: Data, out: RowFile) -> None:
    """Write the rows and results that a function makes of a table, or of each of its parts."""
    for encoded in as_parts(X).measured().map(partial(_made, make, out.encode)):
        out.add(encoded)


def _made(make: Any, encode: Encode, part: Data) -> Any:
    return encode(*make(as_table(part)))


def _as_csv(table: Table, results: Results) -> pl.DataFrame | _Lines:
    """Prepare rows for CSV. Lines of a text file that need no change keep their bytes."""
    if not isinstance(table, TextTable):
        return beside(table.cells, results)
    lengths = table.lengths.copy()
    for name in table.frame.columns:
        cells = table.column(name)
        if (safe := defused(cells)) is not cells:
            lengths[safe.ne_missing(cells).to_numpy()] = -1
    changed = np.flatnonzero(lengths < 0)
    plain = [name for name in table.names if table.is_plain(name)]
    rewritten = _csv(table[changed].cells, plain) if len(changed) else b""
    added = pl.DataFrame(results, nan_to_null=True)
    about = table.text, table.separator, table.starts, lengths
    return _Lines(table.names, list(results), extended(*about, rewritten, _csv(added)))


def _csv(frame: pl.DataFrame, plain: Collection[str] = ()) -> bytes:
    out = io.BytesIO()
    write_csv(frame, out, False, plain)
    return out.getvalue()


def _typed(columns: Columns, table: Table, results: Results) -> pl.DataFrame:
    """Rows for a file that has types. Learned numbers that came as text become floats."""
    pairs = zip(columns.names, columns.matching(table), strict=True)
    learned = {own for name, own in pairs if name not in columns.categories}
    cells = {
        name: table.reading(name).values
        if name in learned and dtype == pl.String
        else table.column(name)
        for name, dtype in table.types.items()
    }
    return beside(pl.DataFrame(cells), results)


class _CsvParts:
    """A CSV file that goes to the disk while later parts are made, and not only afterwards."""

    def __init__(self, file: BinaryIO, pool: Executor) -> None:
        self._file = file
        self._pool = pool
        self._sync: Future[None] | None = None

    def add(self, rows: pl.DataFrame | _Lines) -> None:
        is_first = self._sync is None
        if isinstance(rows, pl.DataFrame):
            write_csv(rows, self._file, header=is_first)
        else:
            if is_first:
                own = pl.DataFrame(schema=rows.own)
                write_csv(beside(own, dict.fromkeys(rows.added, np.empty(0))), self._file)
            self._file.write(rows.text.data)
        self._file.flush()
        if self._sync is None or self._sync.done():
            self.wait()
            self._sync = self._pool.submit(os.fsync, self._file.fileno())

    def wait(self) -> None:
        """Raise any error that the disk reported, since it does so only once."""
        if self._sync:
            self._sync.result()


class _ParquetParts:
    """A Parquet file whose columns have the types that suit all the parts so far."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path = path
        self._stack = stack
        self._writer: Any = None
        self._model = pl.DataFrame()

    def add(self, frame: pl.DataFrame) -> None:
        if self._writer is None:
            self._start(frame)
        elif frame.schema != self._model.schema:  # Several files may store a column differently.
            frame = one_below_another([self._model, frame])
            if frame.schema != self._model.schema:
                self._rewrite(frame)
        self._writer.write_table(frame.to_arrow())

    def _start(self, like: pl.DataFrame) -> None:
        self._model = like.clear()
        repeating = [name for name, dtype in like.schema.items() if not dtype.is_float()]
        schema = self._model.to_arrow().schema
        self._writer = pq.ParquetWriter(self._path, schema, use_dictionary=repeating)
        self._stack.enter_context(self._writer)

    def _rewrite(self, like: pl.DataFrame) -> None:
        self._writer.close()
        earlier = self._path.replace(self._path.with_name(f"{self._path.name}.earlier"))
        self._start(like)
        with pq.ParquetFile(earlier) as content:
            for group in range(content.num_row_groups):
                self.add(pl.DataFrame(content.read_row_group(group)))
        earlier.unlink()
