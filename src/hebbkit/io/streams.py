"""Table files of any size: small ones are read whole, and large ones a part at a time."""

import dataclasses
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from hebbkit.core import chunks
from hebbkit.core.chunks import Chunks, filled
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.io import delimited, parquet, tables
from hebbkit.tables.table import Joined, Table

_BYTES_PER_CELL = 6  # of a text file, roughly
_RESULT_CELLS = 16  # A row's results take about as much room as this many cells.


class _Part(NamedTuple):
    read: Callable[[], Table]
    length: int | None


def scan_table(
    *paths: str | os.PathLike[str], in_parts: bool = False, **options: Any
) -> Table | Chunks:
    """Files or Parquet folders as one table, or as `Chunks` of tables if large or `in_parts`.

    Parquet, `.npy` and delimited text are streamed. The options are those of `read_table`. Several
    files gain a column that names each row's.
    """
    named = [Path(path) for path in paths]
    files = [_parquet_files(path) if path.is_dir() else [path] for path in named]
    sizes = [[_cell_count(file) for file in group] for group in files]
    streams = len(named) > 1 or named[0].is_dir() or _streams(named[0])
    if not in_parts and not (streams and sum(map(sum, sizes)) > chunks.MOST_HELD):
        whole = [_whole(path, group, options) for path, group in zip(named, files, strict=True)]
        return whole[0] if len(whole) == 1 else Joined.of(whole)

    parts = [
        _Part(partial(_with_keys, part.read, path, file), part.length)
        for path, group in zip(named, files, strict=True)
        for file in group
        for part in _parts(file, options)
    ]
    lengths = [part.length for part in parts if part.length is not None]
    stamp = str([(f.stat().st_size, f.stat().st_mtime_ns) for group in files for f in group])
    found = Chunks([part.read for part in parts], _read, None, f"{stamp} {sorted(options.items())}")
    if len(lengths) == len(parts):
        found = found.measured(lengths)
    if sum(map(len, files)) == 1:
        return found
    return found.then(partial(Joined.aligned, found.head(), len(named) > 1))


def _read(read: Callable[[], Table]) -> Any:
    return filled(read())


def _streams(file: Path) -> bool:
    return file.suffix.lower() in (*parquet.SUFFIXES, ".npy") or tables.is_delimited(file)


def _parquet_files(folder: Path) -> list[Path]:
    """In order, less the hidden and unfinished files that Spark and others leave."""
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in parquet.SUFFIXES
        and file.is_file()
        and not any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"{folder} is a folder with no Parquet files. Name the files themselves.")
    return sorted(files, key=tables.natural_order)


def _cell_count(file: Path) -> int:
    if not file.is_file():
        raise InputError(f"{file} does not exist.")
    if file.suffix.lower() in parquet.SUFFIXES:
        n_rows, width = parquet.size(file)
    elif file.suffix.lower() == ".npy":
        array = tables.open_array(file)
        n_rows, width = len(array), array[0].size
    else:
        return file.stat().st_size // _BYTES_PER_CELL
    return n_rows * (width + _RESULT_CELLS)


def _whole(path: Path, files: list[Path], options: dict[str, Any]) -> Table:
    if not path.is_dir():
        return tables.read_table(path, **options)
    reads = (partial(parquet.read, file, options.get("decimal")) for file in files)
    parts = [_with_keys(read, path, file) for read, file in zip(reads, files, strict=True)]
    if not (parts := [part for part in parts if len(part)]):
        raise InputError(f"{path} has no rows.")
    return dataclasses.replace(Joined.of(parts, labelled=False), source=str(path))


def _parts(file: Path, options: dict[str, Any]) -> list[_Part]:
    suffix, size = file.suffix.lower(), chunks.PART_VALUES * _BYTES_PER_CELL
    if suffix in parquet.SUFFIXES:
        found = parquet.parts(file, options.get("decimal"), _part_rows(parquet.size(file)[1]))
        return [_Part(part, part.length) for part in found]
    if suffix == ".npy":
        array = tables.open_array(file)
        stretches = spans(len(array), _part_rows(array[0].size))
        return [_Part(partial(tables.read_array, file, s), s.stop - s.start) for s in stretches]
    if not tables.is_delimited(file) or file.stat().st_size <= size:
        return [_Part(partial(tables.read_table, file, **options), None)]
    *reads, last = delimited.in_parts(file, size, **tables.text_options(options))
    reads.append(partial(_without_total, last))
    return [_Part(read, None) for read in reads]


def _part_rows(width: int) -> int:
    """Wide tables get more cells in a part, since each column of a part has a fixed cost."""
    return max(
        chunks.PART_VALUES // (width + _RESULT_CELLS),
        min(chunks.PART_VALUES // 512, chunks.MOST_HELD // 4 // width),
        1,
    )


def _without_total(read: Callable[[], Table]) -> Table:
    return tables.without_total(read())


def _with_keys(read: Callable[[], Table], folder: Path, file: Path) -> Table:
    """A file's table, with a column for each of Hive's ``name=value`` folders above it."""
    table, folders = read(), file.relative_to(folder).parts[:-1]
    keys = dict(unquote(name).split("=", 1) for name in folders if "=" in name)
    columns = [
        pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pl.String).alias(name)
        for name, value in keys.items()
        if name not in table.names
    ]
    return dataclasses.replace(table, cells=table.cells.with_columns(columns)) if columns else table
