"""A table that keeps the bytes of a text file, and makes text of its numbers only if asked to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.kernels import decimals
from hebbkit.data.numbers import Usage
from hebbkit.data.readers import records
from hebbkit.data.table import Reading, Table

_MARKS = {decimals.POINT: ".", decimals.COMMA: ","}


@dataclass(frozen=True, eq=False, kw_only=True)
class TextTable(Table):
    """Delimited text. Its `frame` lacks the columns whose cells are all plain numbers.

    Attributes
    ----------
    text : bytes
        The rows in UTF-8.
    starts, lengths : ndarray
        Where each row is in the text, as for `records.Rows`.
    places : dict
        The number of each column.
    parsed : ndarray of shape (columns, rows)
        The plain numbers.
    flags : list of int
        How each column is written, in the terms of `hebbkit.core.kernels.decimals`.
    """

    separator: str
    text: bytes
    starts: Array
    lengths: Array
    places: Mapping[str, int]
    parsed: Array
    flags: list[int]

    @classmethod
    def of(cls, text: bytes, rows: records.Rows, names: list[str], **facts: Any) -> Self:
        """Make a table of what `records.parse` found. `facts` are its other attributes."""
        flags = rows.flags.tolist()
        others = [name for name, own in zip(names, flags, strict=True) if own & decimals.OTHER]
        return cls(
            rows.frame(others),
            text=text,
            starts=rows.starts,
            lengths=np.where(rows.widths == len(names), rows.lengths, -1),
            places={name: place for place, name in enumerate(names)},
            parsed=rows.numbers[:, : len(rows.lengths)],
            flags=flags,
            **facts,
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: slice | Array) -> Self:
        starts = self.starts[:-1][rows]
        sizes = self.starts[1:][rows] - starts
        return replace(
            super().__getitem__(rows),
            text=records.gathered(self.text, starts, sizes),
            starts=np.r_[0, sizes.cumsum()],
            lengths=self.lengths[rows],
            parsed=self.parsed[:, rows],
        )

    @cached_property
    def cells(self) -> pl.DataFrame:
        if self.frame.width == len(self.names):
            return self.frame
        return records.split(self.text, self.separator, len(self), self.source).frame(self.names)

    @cached_property
    def names(self) -> list[str]:
        return list(self.places)

    @cached_property
    def types(self) -> Mapping[str, pl.DataType]:
        return dict.fromkeys(self.places, pl.String())

    def column(self, name: str) -> pl.Series:
        cells = self.cells if self.is_plain(name) else self.frame
        return cells.get_column(name).alias("")

    def is_plain(self, name: str) -> bool:
        return not self.flags[self.places[name]] & decimals.OTHER

    def _own_usage(self, name: str) -> Usage:
        if not self.is_plain(name):
            return super()._own_usage(name)
        flags = self.flags[self.places[name]]
        units = ("",) * bool(flags & decimals.NON_ZERO)
        if flags & decimals.CLEAR:
            return Usage(self._own_mark(name), units=units)
        doubtful = frozenset(self._own_mark(name) or ())
        padded = bool(flags & decimals.PADDED)
        return Usage(None, doubtful, padded, bool(flags & decimals.SHORT), units)

    def _own_mark(self, name: str) -> str | None:
        return _MARKS.get(self.flags[self.places[name]] & (decimals.POINT | decimals.COMMA))

    def _read(self, name: str) -> Reading:
        if not self.is_plain(name) or any(self._usage(name).units):
            return super()._read(name)
        if (mark := self._own_mark(name)) and mark != self.decimal_mark(name):
            return super()._read(name)
        parsed = self.parsed[self.places[name]]
        n_missing = np.count_nonzero(np.isnan(parsed))
        units = {self.units.get(name, ""): 0} if n_missing < len(parsed) else {}
        return Reading(pl.Series(parsed, nan_to_null=bool(n_missing)), units=units)
