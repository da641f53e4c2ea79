"""Writing tables as CSV that is safe to open in a spreadsheet."""

from pathlib import Path
from typing import BinaryIO

import polars as pl

from hebbkit.data.names import unique_names
from hebbkit.data.numbers import WrittenNumbers
from hebbkit.data.table import TEXT_TYPES, as_text

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


def write_csv(frame: pl.DataFrame, path: Path | BinaryIO, header: bool = True) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    names = unique_names(_defused(pl.Series(frame.columns, dtype=pl.String)))
    columns = {name: _writable(column.alias("")) for name, column in zip(names, frame, strict=True)}
    pl.DataFrame(columns).write_csv(path, include_header=header)


def _writable(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype in TEXT_TYPES or dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
        return _defused(as_text(column))
    return column


def _defused(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float32, strict=False)
    if numbers.null_count() == cells.null_count():
        return cells
    unread = numbers.is_null().arg_true()
    risky = unread.filter(cells.gather(unread).str.contains(_FORMULA))
    if not len(risky):
        return cells
    written = WrittenNumbers(cells.gather(risky))
    has_word = cells.gather(risky).str.contains(r"\d\s+[^\d\s]")
    risky = risky.filter(written.filled.is_not_null() & (written.either().is_null() | has_word))
    return cells.clone().scatter(risky, "'" + cells.gather(risky))
