"""Table files of any kind and size. Small ones are read whole, and large ones a part at a time.

Both ways give the same table. Each format cuts its file into parts, and what no part can know
alone, such as a column's decimal mark, is first gathered from all of them.
"""

import contextlib
import itertools
import operator
import os
import re
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl

import hebbkit.data.parts
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.data.frames import require_working_polars
from hebbkit.data.joined import Joined
from hebbkit.data.numbers import Usage
from hebbkit.data.parts import Parts, filled, merged
from hebbkit.data.readers import fields, parquet, som_text
from hebbkit.data.readers.arrays import open_array
from hebbkit.data.readers.delimited import open_delimited
from hebbkit.data.readers.footers import column_sums, require_no_sums
from hebbkit.data.readers.formats import identified
from hebbkit.data.readers.options import Contents, File, Options, Part, version_of
from hebbkit.data.readers.text import require_file
from hebbkit.data.readers.workbooks import read_workbook
from hebbkit.data.table import Table

_MOST_SPILLED = 2**30  # bytes. More would have to go to the disk, which may be slower than parsing.
_SHORT_TURNS = 1e-4  # seconds. A thread waits this long for the GIL after each call to Polars.
_IN_PARTS = {"text": open_delimited, "parquet": parquet.open_parquet, "npy": open_array}
_WHOLE = {
    "workbook": read_workbook,
    "fcs": fields.read_fcs,
    "netcdf": fields.read_netcdf,
    "libsvm": fields.read_libsvm,
    "som_pak": som_text.read_som_pak,
    "lrn": som_text.read_lrn,
}


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip: int | None = None,
    footer: int | None = None,
    unit_rows: int | None = None,
) -> Table:
    """Read all of a table file, whose kind is told from its content.

    It may be delimited text, a workbook, Parquet, NumPy's, SOM_PAK's, ESOM's, libsvm, FCS or
    NetCDF, and may be compressed. What an option leaves open is worked out from the file. Where
    that is in doubt, an `InputError` names the option that settles it. The table's `notes` say
    what was decided, and name every row that was skipped.

    Parameters
    ----------
    path : path
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark of cells that are text.
    header : bool, optional
        Whether the first row names the columns.
    encoding : str, optional
        Needed for encodings other than UTF-8, UTF-16 and Windows-1252.
    sheet : str, optional
        A workbook's sheet, a NetCDF variable, an FCS data set, or a member of an archive.
    skip : int, optional
        How many lines come above the table.
    footer : int, optional
        How many of the last rows are not part of the table. Blank ones do not count.
    unit_rows : int, optional
        How many rows below the header hold units, or anything else that is not data.
    """
    options = Options(separator, decimal, header, encoding, sheet, skip, footer, unit_rows)
    return _whole(_opened(Path(path), options), options)


def scan_table(
    *paths: str | os.PathLike[str],
    in_parts: type[Parts] | None = None,
    room: int = 1,
    meanwhile: Callable[[], object] | None = None,
    **given: Any,
) -> Parts:
    """Files or Parquet folders as tables: one for all of them, unless they are large.

    The options are those of `read_table`. Several files gain a column that names each row's.
    `in_parts` asks for that class of `Parts`, whatever the size. `room` multiplies the size that
    is still read whole. If the files are read in parts, then `meanwhile` is called while
    another thread makes a start on them.
    """
    options = Options(**given)
    groups = [(Path(path), _files_of(Path(path))) for path in paths]
    versions = {file.absolute(): version_of(file) for _, files in groups for file in files}
    opened = [[_opened(file, options, path) for file in files] for path, files in groups]
    every = [contents for group in opened for contents in group]
    has_parts = len(every) > 1 or len(every[0].parts) > 1
    is_large = sum(contents.size for contents in every) > room * hebbkit.data.parts.MOST_HELD
    if not in_parts and not (has_parts and is_large):
        tables = [_as_one(path, c, options) for (path, _), c in zip(groups, opened, strict=True)]
        return Parts.of(tables[0] if len(tables) == 1 else Joined.of(tables))

    kind = in_parts or Parts
    spills = [] if kind.remote else [contents.spill for contents in every if contents.spill]
    for spill in spills:
        spill.room = _MOST_SPILLED // len(spills)
    parts, notes = _settled(every, options, kind, None if kind.remote else meanwhile)
    found = kind(
        [part.read for part in parts],
        _read,
        stamp=f"{list(versions.values())} {options}",
        require_unchanged=partial(_require_unchanged, versions),
    ).measured([part.length or 0 for part in parts])
    if len(every) == 1:
        return found
    first = replace(found.head(), notes=notes)
    return found.then(partial(Joined.aligned, first, len(paths) > 1))


class _Survey(NamedTuple):
    """What is gathered from all the parts of a file before any of them is used."""

    source: str
    usages: Mapping[str, Usage]
    notes: tuple[str, ...]
    lengths: tuple[int, ...]
    sums: Array

    @classmethod
    def of(cls, table: Table) -> _Survey:
        sums = column_sums(table) if table.separator else np.zeros(0)
        return cls(table.source, table.all_usages(), table.notes, (len(table),), sums)

    def plus(self, later: _Survey) -> _Survey:
        return _Survey(
            self.source,
            {name: usage.plus(later.usages[name]) for name, usage in self.usages.items()},
            tuple(dict.fromkeys(self.notes + later.notes)),
            self.lengths + later.lengths,
            self.sums + later.sums,
        )


def _opened(path: Path, options: Options, folder: Path | None = None) -> Contents:
    """A file's parts. Within a `folder`, Hive's ``name=value`` folders add columns to them."""
    require_working_polars()
    require_file(path)
    kind, file = identified(File(path.absolute(), str(path)), options.sheet)
    if kind == "text":
        kind = fields.text_kind(file) or som_text.text_kind(file) or kind
    if kind in _WHOLE:
        read = partial(_WHOLE[kind], file, options)
        return Contents([Part(read, None, read)], Path(file.path).stat().st_size // 2, read)
    contents = _IN_PARTS[kind](file, options)
    names = path.relative_to(folder).parts[:-1] if folder else ()
    if not (keys := dict(unquote(name).split("=", 1) for name in names if "=" in name)):
        return contents
    parts = [part._replace(read=partial(_with_keys, part.read, keys)) for part in contents.parts]
    return Contents(parts, contents.size, partial(_with_keys, contents.read_whole, keys))


def _surveyed_during(
    meanwhile: Callable[[], object], readers: list[Callable[[], Table]]
) -> list[_Survey]:
    """The surveys of as many parts as another thread can make before `meanwhile` returns."""
    surveys = []
    stop = threading.Event()

    def survey() -> None:
        with contextlib.suppress(InputError, OSError):  # The caller will meet it again.
            for read in itertools.takewhile(lambda _: not stop.is_set(), readers):
                surveys.append(_Survey.of(read()))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SHORT_TURNS)
    thread = threading.Thread(target=survey, name="hebbkit-survey")
    thread.start()
    try:
        meanwhile()
    finally:
        stop.set()
        sys.setswitchinterval(interval)
        thread.join()
    return surveys


def _whole(contents: Contents, options: Options) -> Table:
    table = contents.read_whole()
    if not len(table):
        raise InputError(f"{table.source} has no rows.")
    if table.separator and options.footer is None:
        require_no_sums(table, column_sums(table), len(table))
    return table


def _as_one(path: Path, files: list[Contents], options: Options) -> Table:
    if not path.is_dir():
        return _whole(files[0], options)
    if not (tables := [_whole(contents, options) for contents in files if contents.parts]):
        raise InputError(f"{path} has no rows.")
    return replace(Joined.of(tables, labelled=False), source=str(path))


def _settled(
    files: list[Contents],
    options: Options,
    kind: type[Parts],
    meanwhile: Callable[[], object] | None,
) -> tuple[list[Part], tuple[str, ...]]:
    """The files' parts, measured, and each told how its file writes numbers; and all notes."""
    readers = [part.read_text for contents in files for part in contents.parts if part.read_text]
    early = _surveyed_during(meanwhile, readers) if meanwhile else []
    surveys = itertools.chain(early, kind(readers[len(early) :], operator.call).map(_Survey.of))
    settled = []
    notes: list[str] = []
    for contents in files:
        found = merged(_Survey.plus, (next(surveys) for p in contents.parts if p.read_text))
        if found is None:
            settled += contents.parts
            continue
        parts = [
            Part(partial(_in_the_light_of, found, part.read), length)
            for part, length in zip(contents.parts, found.lengths, strict=True)
        ]
        if len(found.sums) and options.footer is None:
            require_no_sums(parts[-1].read(), found.sums, sum(found.lengths))
        settled += parts
        notes += [f"{found.source}: {note}" for note in found.notes]
    return settled, tuple(notes)


def _in_the_light_of(survey: _Survey, read: Callable[[], Table]) -> Table:
    return replace(read(), usages=survey.usages, notes=survey.notes)


def _read(read: Callable[[], Table]) -> Table | None:
    return filled(read())


def _with_keys(read: Callable[[], Table], keys: Mapping[str, str]) -> Table:
    table = read()
    columns = [
        pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pl.String).alias(name)
        for name, value in keys.items()
        if name not in table.names
    ]
    return replace(table, frame=table.cells.with_columns(columns))


def _files_of(path: Path) -> list[Path]:
    """A file, or a folder's Parquet files less the hidden and unfinished ones that Spark leaves."""
    if not path.is_dir():
        require_file(path)
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in parquet.SUFFIXES
        and file.is_file()
        and not any(name.startswith((".", "_")) for name in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"{path} is a folder with no Parquet files. Name the files themselves.")
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> list[int | str]:
    """A sort key under which part2 comes before part10."""
    return [int(word) if word.isdecimal() else word for word in re.split(r"(\d+)", str(path))]


def _require_unchanged(versions: Mapping[Path, tuple[int, int] | None]) -> None:
    for file, version in versions.items():
        if version_of(file) != version:
            raise InputError(f"{file} has changed since it was opened, so these rows are gone.")
