"""Some rows of one column, as the page holds them: numbers where they say it all, and else text."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.data.table import TEXT_TYPES, Table, as_text
from hebbkit.tables.columns import ENCODED
from hebbkit.tables.roles import LEARNED

_TEXT_ROLES = ("text", "identifier", "index", "row number", "date", "category", ENCODED)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")
_LONGEST_TEXT = 32_767  # A spreadsheet's cell holds no more.
_LONGEST_LIST = 8
_MOST_PADDED = 12  # decimals
_PROBES = 256  # So many cells show how a learned column writes its numbers.


@dataclass(frozen=True)
class Sample:
    """Some rows of a table. A text file's numbers become text only for the rows that need it."""

    table: Table
    rows: Array

    def column(self, name: str) -> pl.Series:
        """These rows' cells in one column."""
        if self.table.is_plain(name):
            return self._taken.column(name)
        return self.table.column(name).gather(self.rows)

    @cached_property
    def probes(self) -> Table:
        """A few of the rows, evenly spread."""
        return self.table[_probes(self.rows)]

    @cached_property
    def _taken(self) -> Table:
        return self.table if len(self.rows) == len(self.table) else self.table[self.rows]


@dataclass(frozen=True)
class Cells:
    """A column has values, text or both."""

    values: Array | None
    """If the column is a quantity, its numbers, with NaN for those that are missing."""
    text: pl.Series | None = None
    """The cells as they were written. One is null if it is empty, or if its value says it all."""
    decimals: int = 0
    """The fewest decimals with which a value is written."""

    @classmethod
    def of(cls, sample: Sample, name: str, role: str | None) -> Cells:
        """Take a sample's cells in a column, whose role in the model is None if it is new to it."""
        table = sample.table
        reading = None if role in _TEXT_ROLES else table.reading(name)
        if reading is None or reading.problem:
            return cls(None, _as_written(sample.column(name)))
        values = reading.values.gather(sample.rows).to_numpy()
        dtype = table.types[name]
        if dtype.is_float():
            return cls(values, None, 1).without(np.flatnonzero(np.isinf(values)))
        if dtype.is_integer() and not (np.abs(values) >= 2**53).any():
            return cls(values)
        known = np.flatnonzero(~np.isnan(values))
        if role != LEARNED:
            written = sample.column(name).gather(known)
        elif len(known) < len(values):
            written = sample.column(name).gather(_probes(known))
        else:
            written = sample.probes.column(name)
        probes = as_text(written).to_list()
        is_plain = dtype not in TEXT_TYPES or table.decimal_mark(name) == "."
        if not (is_plain and all(map(_PLAIN_NUMBER.fullmatch, probes))):
            return cls(values, _as_written(sample.column(name)))
        fractions = (probe.partition(".")[2] for probe in probes[:_PROBES])
        counts = {len(own) * own.isdigit() for own in fractions}
        text = None
        if len(known) < len(values):
            text = _as_written(sample.column(name)).set(pl.Series(~np.isnan(values)), None)
        is_fixed = len(counts) == 1 and max(counts) <= _MOST_PADDED
        return cls(values, text, max(counts) if is_fixed else min([*counts, 1]))

    def __len__(self) -> int:
        return len(self.written() if self.values is None else self.values)

    def written(self) -> pl.Series:
        """Every cell as text."""
        if self.values is None:
            assert self.text is not None
            return self.text
        numbers = pl.Series(self.values, nan_to_null=True).cast(pl.String)
        numbers = numbers if self.decimals else numbers.str.strip_suffix(".0")
        if self.decimals > 1:  # Zeros are added to the fraction, and those past its end taken off.
            padded = numbers.str.replace(r"(\.\d+)$", "${1}" + "0" * self.decimals)
            numbers = padded.str.replace(rf"(\.\d{{{self.decimals},}}?)0*$", "${1}")
        return numbers if self.text is None else self.text.fill_null(numbers)

    def without(self, rows: Array) -> Cells:
        """Count some values as missing. Their cells still show what was written."""
        if self.values is None or not len(rows):
            return self
        values = self.values.copy()
        values[rows] = np.nan
        text = self._any_text().clone().scatter(rows, self.take(rows).written())
        return replace(self, values=values, text=text)

    def take(self, rows: Array) -> Cells:
        """Some of the rows."""
        values = None if self.values is None else self.values[rows]
        return Cells(values, None if self.text is None else self.text.gather(rows), self.decimals)

    def plus(self, *later: Cells) -> Cells:
        """Add later rows."""
        every = [self, *later]
        values = [cells.values for cells in every if cells.values is not None]
        if len(values) < len(every):
            return Cells(None, pl.concat([cells.written() for cells in every]))
        has_text = any(cells.text is not None for cells in every)
        text = pl.concat([cells._any_text() for cells in every]) if has_text else None
        return Cells(np.concatenate(values), text, min(cells.decimals for cells in every))

    def copied(self) -> Cells:
        """The same in memory of their own, so that the table they came from can be freed."""
        if self.text is None:
            return self
        return replace(self, text=self.text.str.head(_LONGEST_TEXT) + "")

    def _any_text(self) -> pl.Series:
        return pl.Series(dtype=pl.String).clear(len(self)) if self.text is None else self.text


def _probes(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // _PROBES]


def _as_written(cells: pl.Series) -> pl.Series:
    """Cells as a CSV file of results has them, except that lists and bytes are cut short."""
    if cells.dtype in (pl.List, pl.Array):
        lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
        cells = lists.list.head(_LONGEST_LIST)
    elif cells.dtype == pl.Binary:
        cells = cells.bin.head(4 * _LONGEST_LIST)
    elif cells.dtype == pl.Datetime:
        cells = cells.dt.to_string("iso:strict")
    return as_text(cells)
