"""Writing tables as CSV that is safe to open in a spreadsheet."""

from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import polars as pl

from hebbkit.data.names import unique_names
from hebbkit.data.numbers import WrittenNumbers
from hebbkit.data.table import TEXT_TYPES, as_text

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


def write_csv(
    frame: pl.DataFrame, path: Path | BinaryIO, header: bool = True, plain: Collection[str] = ()
) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Columns that are known to hold `plain` numbers need not be searched for that.
    """
    names = unique_names(defused(pl.Series(frame.columns, dtype=pl.String)))
    safe = set(plain)
    columns = [cells if cells.name in safe else _writable(cells.alias("")) for cells in frame]
    pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv(path, include_header=header)


def _writable(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype in TEXT_TYPES or dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
        return defused(as_text(column))
    return column


def defused(cells: pl.Series) -> pl.Series:
    """Text with an apostrophe before each formula. If there is none, it is the same object."""
    # No formula starts with a letter or digit, and comparing is quicker than matching a pattern.
    unread = ((cells < "0") | ((cells > ":") & (cells < "A")) | (cells > "~")).arg_true()
    unread = unread.filter(cells.gather(unread).cast(pl.Float32, strict=False).is_null())
    risky = unread.filter(cells.gather(unread).str.contains(_FORMULA))
    if not len(risky):
        return cells
    written = WrittenNumbers(cells.gather(risky))
    has_word = cells.gather(risky).str.contains(r"\d\s+[^\d\s]")
    risky = risky.filter(written.filled.is_not_null() & (written.either().is_null() | has_word))
    return cells.clone().scatter(risky, "'" + cells.gather(risky)) if len(risky) else cells
