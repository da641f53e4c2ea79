"""What a column's cells show about it, in a form that adds across the parts of a table."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.moments import Moments
from hebbkit.core.threads import parallel_map, thread_count
from hebbkit.data.door import as_table
from hebbkit.data.table import Table
from hebbkit.tables import categories
from hebbkit.tables.no_data import NoData, Suspects

SERIAL_NAME = re.compile(
    r"(?!NO$)(?i:^unnamed|(^|[\W_])(index|idx|no|nr|num|number|row|sample|code)\.?$)|#$|[a-z](No|Number)$"
)

_DATE = r"^\s*\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}"
_OPENING_ROWS = 1000
_ROWS_FOR_THREADS = 2**16  # Shorter columns spend most of their time in Python.
_LEVELS = np.linspace(0, 1, 1025)


class Evidence(NamedTuple):
    """What one column holds. The evidence of its parts adds up to that of the whole."""

    numbers: Moments
    unread: int
    """How many cells are neither numbers nor missing."""
    dates: int
    """How many cells are dates, if some are not numbers."""
    unit: str
    categorical: bool
    """Whether it is stored as categories."""
    whole: bool = False
    padded: bool = False
    """Whether a whole number is written with leading zeros."""
    counting: bool = False
    """Whether each row's number is 1 above the one before."""
    opening: Array = np.empty(0)
    """The first numbers, if they are whole and could be serial numbers."""

    @classmethod
    def of(cls, table: Table, name: str) -> Evidence:
        """Examine a column."""
        reading = table.reading(name)
        cells = (
            reading.values if table.is_plain(name) and not reading.unread else table.column(name)
        )
        values = reading.values.to_numpy()
        numbers = Moments.of(values)
        is_text = cells.dtype == pl.String
        dates = len(cells) * cells.dtype.is_temporal()
        if reading.unread and is_text:
            dates = int(cells.str.contains(_DATE).sum())
        is_categorical = cells.dtype in (pl.Categorical, pl.Enum)
        found = cls(numbers, reading.unread, dates, reading.unit, is_categorical)
        if any((np.floor(part) < part).any() for part in (values[:_OPENING_ROWS], values)):
            return found
        spans_its_rows = numbers.high - numbers.low + 1 == len(values)
        return found._replace(
            whole=True,
            padded=is_text and numbers.size > 0 and cells.str.contains(r"^\s*0\d\d+\s*$").any(),
            counting=spans_its_rows and bool((np.diff(values) == 1).all()),
            opening=values[: _OPENING_ROWS * bool(SERIAL_NAME.search(name))].copy(),
        )

    def plus(self, later: Evidence) -> Evidence:
        """The evidence of these rows and later ones together."""
        return Evidence(
            self.numbers.plus(later.numbers),
            self.unread + later.unread,
            self.dates + later.dates,
            self.unit or later.unit,
            self.categorical,
            self.whole and later.whole,
            self.padded or later.padded,
            self.counting and later.counting and later.numbers.low == self.numbers.high + 1,
            np.concatenate([self.opening, later.opening])[:_OPENING_ROWS],
        )


class Spread(NamedTuple):
    """A column's transformed values: their moments, and evenly spaced quantiles if asked for."""

    moments: Moments
    quantiles: Array | None = None

    @classmethod
    def of(cls, values: Array, ranked: bool) -> Spread:
        """Measure a column."""
        moments = Moments.of(values)
        if not ranked or not moments.size:
            return cls(moments)
        ordered = np.sort(values)[: moments.size]
        return cls(
            moments, np.interp(_LEVELS * (len(ordered) - 1), np.arange(len(ordered)), ordered)
        )

    def plus(self, other: Spread) -> Spread:
        """Of both parts. The quantiles become estimates, good to about a thousandth in rank."""
        moments = self.moments.plus(other.moments)
        if self.quantiles is None or other.quantiles is None:
            return Spread(moments, other.quantiles if self.quantiles is None else self.quantiles)
        points = np.unique([self.quantiles, other.quantiles])
        steps = np.sort(np.r_[points, np.nextafter(points, -np.inf)])  # A repeated value is a jump.
        below = sum(
            size * np.interp(steps, quantiles, _LEVELS, left=0)
            for size, quantiles in (
                (self.moments.size, self.quantiles),
                (other.moments.size, other.quantiles),
            )
        )
        found = np.interp(_LEVELS * moments.size, below, steps)
        nearest = points[np.searchsorted(points, found).clip(max=len(points) - 1)]
        return Spread(moments, np.where(np.nextafter(found, np.inf) >= nearest, nearest, found))

    def centre_and_scale(self) -> tuple[float, float]:
        """The mean and deviation, or with quantiles their robust forms. A constant's scale is 1."""
        centre, scale = self.moments.mean, self.moments.deviation or 1.0
        if self.quantiles is None:
            return centre, scale
        low, centre, high = self.quantiles[len(_LEVELS) // 4 :: len(_LEVELS) // 4][:3]
        return centre, (high - low) / 1.349 or scale  # As a deviation, for Gaussian data.


class Findings(NamedTuple):
    """Of a table's parts, by column."""

    lengths: dict[int, int]
    evidence: dict[str, Evidence]
    spreads: dict[str, Spread]
    values: dict[str, Suspects]
    levels: dict[str, frozenset[str]]

    def plus(self, later: Findings) -> Findings:
        """Of both sets of parts."""
        return Findings(
            self.lengths | later.lengths,
            {name: own.plus(later.evidence[name]) for name, own in self.evidence.items()},
            {name: own.plus(later.spreads[name]) for name, own in self.spreads.items()},
            {name: own.plus(later.values[name]) for name, own in self.values.items()},
            {n: categories.distinct(own | later.levels[n]) for n, own in self.levels.items()},
        )


def examine(
    numeric: Sequence[str],
    encoded: Collection[str],
    transforms: Mapping[str, Any],
    ranked: bool,
    no_data: NoData,
    n_parts: int,
    part: Any,
    number: int,
) -> Findings:
    """Look at the columns that may be learned from, and list the categories of those to encode."""
    table = as_table(part)
    found = Findings({number: len(table)}, {}, {}, {}, {})

    def look_at(name: str) -> tuple[Evidence, Suspects, Spread]:
        evidence = Evidence.of(table, name)
        written = table.reading(name).values.to_numpy()
        values = no_data.blanked(name, written)
        if values is not written:
            evidence = evidence._replace(numbers=Moments.of(values))
        spread = Spread(evidence.numbers)
        if ranked or name in transforms:
            # A cell that has no logarithm is named when it is used.
            with np.errstate(all="ignore"):
                spread = Spread.of(transforms.get(name, np.asarray)(values), ranked)
        return evidence, Suspects.of(values, len(numeric), n_parts), spread

    threads = thread_count() if len(table) > _ROWS_FOR_THREADS else 1
    for name, own in zip(numeric, parallel_map(look_at, numeric, threads), strict=True):
        found.evidence[name], found.values[name], found.spreads[name] = own
    for name in encoded:
        found.levels[name] = categories.distinct(table.labels(name).drop_nulls().unique())
    return found
