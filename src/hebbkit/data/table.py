"""A table's cells as they came, and the numbers in them."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError, suggest
from hebbkit.data.numbers import (
    MOST_UNITS,
    PERCENT,
    SPREADSHEET_ERRORS,
    Usage,
    WrittenNumbers,
    described,
    is_currency,
    is_word,
)

TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)

_NO_LABEL = ["", "NA", "N/A", "NaN", "nan", "<NA>", "NULL", "null", "?", *SPREADSHEET_ERRORS]
_MARK_NAMES = {".": "point", ",": "comma"}
_SAY_WHICH = "Say which mark is the decimal one (--decimal . or --decimal ,)."
_NO_NUMBER = "is not a number. Correct it, or leave out the column."
_CONVERT = "Convert them to one unit, or leave out the column."


class Reading(NamedTuple):
    """One column read as numbers."""

    values: pl.Series
    """Null where a cell is missing or is no number."""
    unread: int = 0
    """How many cells are neither numbers nor missing."""
    problem: tuple[int, str] | None = None
    """The first row that cannot be trusted, and why."""
    units: Mapping[str, int] = MappingProxyType({"": 0})
    """The unit, and the first row that it holds for. Joined tables may have several."""

    @property
    def unit(self) -> str:
        """The first unit that is stated, or "" for plain numbers."""
        return next(filter(None, self.units), "")


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under named columns.

    Cells keep the type that they were stored with. Those of a text file stay text, so that they
    can be written back as they were.

    Attributes
    ----------
    frame : polars.DataFrame
        The cells that are held as columns. Use `cells`, which has them all.
    source : str
        What error messages call the table.
    lines : ndarray, optional
        Each row's line in its file.
    notes : tuple of str
        What the reader decided about the file, including every row that it skipped.
    named : bool
        False if the columns had no names, and so are known by position.
    image : (int, int), optional
        The height and width, if each row is a picture.
    roles : dict
        Columns that the file itself marks as not being measurements, and what they are.
    units : dict
        The units that the file states for whole columns.
    separator : str, optional
        The separator of a text file.
    decimal : {".", ",", None}
        The decimal mark of cells that are text. With None, each column's cells decide.
    stored : polars.DataFrame, optional
        For columns that mix text with cells stored as numbers, those numbers.
    first_row : int
        Where these rows start, if they are part of a larger table.
    usages : dict, optional
        How the whole of that table writes the numbers in each column of text.
    """

    frame: pl.DataFrame
    source: str = "The table"
    lines: Array | None = None
    notes: tuple[str, ...] = ()
    named: bool = True
    image: tuple[int, int] | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    separator: str | None = None
    decimal: str | None = None
    stored: pl.DataFrame | None = None
    first_row: int = 0
    usages: Mapping[str, Usage] | None = None
    _written: dict[str, WrittenNumbers] = field(default_factory=dict, init=False, repr=False)
    _readings: dict[str, Reading] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, rows: slice | Array) -> Self:
        """A slice of the rows, or those with some ascending numbers. They read as they do here."""
        return replace(
            self,
            frame=self.frame[rows] if self.frame.width else self.frame,
            lines=None if self.lines is None else self.lines[rows],
            stored=None if self.stored is None else self.stored[rows],
            first_row=self.first_row + (rows.start or 0 if isinstance(rows, slice) else 0),
            usages=self.all_usages(),
        )

    @cached_property
    def cells(self) -> pl.DataFrame:
        """Every column, as it came."""
        return self.frame

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns."""
        return self.frame.columns

    @cached_property
    def types(self) -> Mapping[str, pl.DataType]:
        """The type of each column's cells."""
        return self.frame.schema

    def is_plain(self, name: str) -> bool:
        """Whether a column is known to be text that holds only bare, finite, unpadded numbers."""
        return False

    def column(self, name: str) -> pl.Series:
        """A column's cells, without its name, which Polars might take for a pattern."""
        return self.cells.get_column(name).alias("")

    def find(self, wanted: object) -> str:
        """The column of this name. Case and surrounding spaces count only to settle a tie."""
        if str(wanted) in self._exact:
            return str(wanted)
        matches = self._loose.get(loosely(str(wanted)), [])
        if len(matches) != 1:
            shown = ", ".join(map(repr, self.names[:8])) + ", ..." * (len(self.names) > 8)
            hint = suggest(wanted, self.names) or f" It has {shown}."
            raise InputError(f"{self.source} has no column {wanted!r}.{hint}")
        return matches[0]

    def reading(self, name: str) -> Reading:
        """A column's cells as numbers, as far as they are numbers."""
        if name not in self._readings:
            self._readings[name] = self._read(name)
        return self._readings[name]

    def numbers(self, name: str, allow_missing: bool = False, unit: str | None = None) -> pl.Series:
        """A column as floats. A mistyped, infinite or (by default) missing cell is an error.

        So is a unit other than `unit`. Plain numbers are taken to be in it, unless it is "%".
        """
        reading = self.reading(name)
        values = reading.values
        problem = reading.problem or _other_unit(reading, reading.unit if unit is None else unit)
        is_finite = self.is_plain(name) or math.isfinite(values.sum())
        if problem is None and not is_finite and values.is_infinite().any():
            problem = int(values.is_infinite().arg_true()[0]), "the value is infinite."
        if problem is None and values.has_nulls() and not allow_missing:
            problem = int(values.is_null().arg_true()[0]), "the value is missing. Fill it in."
        if problem:
            raise InputError(f"{self.where(problem[0])}, column {name!r}: {problem[1]}")
        return values

    def labels(self, name: str) -> pl.Series:
        """A column as text, with null for missing cells."""
        return as_text(self.column(name)).str.strip_chars().replace(_NO_LABEL, None)

    def matrix(self, names: Sequence[str]) -> Array:
        """The named columns as a new float array, with no missing values."""
        return _stacked([self.numbers(name) for name in names])

    def as_numbers(self) -> Any:
        """Every column but a stored index as floats, for a model that takes a matrix or frame."""
        names = [name for name in self.names if self.roles.get(name) != "index"]
        columns = [self.numbers(name, allow_missing=True).alias(name) for name in names]
        return pl.DataFrame(columns) if self.named else _stacked(columns)

    def where(self, row: int) -> str:
        """Where a row is, in the words of an error message."""
        if self.lines is None:
            return f"{self.source}, row {self.first_row + row} (counting from 0)"
        return f"{self.source}, line {self.lines[row]}"

    def all_usages(self) -> Mapping[str, Usage]:
        """How each column of text writes its numbers."""
        types = self.types.items()
        return {name: self._usage(name) for name, dtype in types if dtype in TEXT_TYPES}

    def decimal_mark(self, name: str) -> str | None:
        """The decimal mark of a column of text, or None if that is in doubt."""
        if self.decimal:
            return self.decimal
        usage = self._usage(name)
        if usage.mark or not usage.doubtful:
            return usage.mark or "."
        return usage.mark_by_dialect(self.separator, self._marks_shown)

    def _usage(self, name: str) -> Usage:
        if self.usages is not None and name in self.usages:
            return self.usages[name]
        return self._own_usage(name)

    def _own_usage(self, name: str) -> Usage:
        usage = self._written_numbers(name).usage
        if (stored := self._stored_numbers(name)) is not None and stored.ne(0).any():
            return Usage(units=("",)).plus(usage)
        return usage

    def _stored_numbers(self, name: str) -> pl.Series | None:
        if self.stored is None or name not in self.stored.columns:
            return None
        return self.stored.get_column(name).alias("")

    def _written_numbers(self, name: str) -> WrittenNumbers:
        if name not in self._written:
            cells = self.column(name).cast(pl.String)
            if (stored := self._stored_numbers(name)) is not None:
                cells = cells.set(stored.is_not_null(), None)
            self._written[name] = WrittenNumbers(cells)
        return self._written[name]

    def _read(self, name: str) -> Reading:
        cells = self.column(name)
        units = {self.units.get(name, ""): 0}
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            floats = cells.cast(pl.Float32 if cells.dtype == pl.Float32 else pl.Float64)
            return Reading(_without_nan(floats), units=units)
        if cells.dtype not in TEXT_TYPES:
            return no_numbers(cells)

        if self._usage(name).only_text and self._stored_numbers(name) is None and cells.count():
            row = int(cells.is_not_null().arg_max() or 0)
            return Reading(
                _nulls(len(cells)), cells.count(), (row, f"{cells[row]!r} {_NO_NUMBER}"), {}
            )

        written, usage = self._written_numbers(name), self._usage(name)
        values, problems = self._under_its_mark(name)
        has_words = any(map(is_word, usage.units))
        is_text = has_words and len(usage.units) > MOST_UNITS
        if is_text and written.units is not None:
            values = values.set(written.units != "", None)
        unread = len(cells) - written.filled.null_count() - values.count()
        if unread:
            row = (values.is_null() & written.filled.is_not_null()).arg_true()[0]
            problems.append((row, _NO_NUMBER))
        if (stored := self._stored_numbers(name)) is not None:
            values = values.fill_null(stored)
        values = _without_nan(values)
        if len(usage.units) > 1 and not is_text:
            problems += _stray_unit(values, written.units, usage.unit)
        if not values.count():
            units = {}
        elif usage.unit and not is_text:
            units = {usage.unit: 0}
        problem = min(problems, default=None)
        problem = problem and (problem[0], f"{cells[problem[0]]!r} {problem[1]}")
        return Reading(values, int(unread), problem, units)

    def _under_its_mark(self, name: str) -> tuple[pl.Series, list[tuple[int, str]]]:
        """A column's written numbers, and the first row whose mark is in doubt or out of place."""
        written, mark = self._written_numbers(name), self.decimal_mark(name)
        values = written.values(mark or ".")
        if self.decimal or (mark and values.null_count() == written.digits.null_count()):
            return values, []
        other = written.values("." if mark == "," else ",")
        if mark:
            rows = (values.is_null() & other.is_not_null()).arg_true().head(1)
            advice = f"does not suit the column's decimal {_MARK_NAMES[mark]}. Correct it."
            return values.fill_null(other), [(row, advice) for row in rows]
        rows = (values != other).arg_true().head(1)
        return values, [(r, f"could be {values[r]:g} or {other[r]:g}. {_SAY_WHICH}") for r in rows]

    @cached_property
    def _marks_shown(self) -> set[str]:
        usages = self.all_usages() if self.usages is None else self.usages
        return {usage.mark for usage in usages.values() if usage.mark}

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(loosely(name), []).append(name)
        return names


def loosely(text: str) -> str:
    """Text without what differs when it is typed again: case, outer spaces and accents' coding."""
    return unicodedata.normalize("NFC", text).strip().casefold()


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as text."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)


def no_numbers(cells: pl.Series) -> Reading:
    """The reading of a column whose type holds no numbers."""
    problem = 0, f"values of type {cells.dtype} are not numbers."
    return Reading(_nulls(len(cells)), len(cells), problem, {})


def _nulls(count: int) -> pl.Series:
    return pl.Series(dtype=pl.Float64).clear(count)


def _without_nan(values: pl.Series) -> pl.Series:
    return values.fill_nan(None) if math.isnan(values.sum()) else values


def _stray_unit(values: pl.Series, units: pl.Series | None, unit: str) -> list[tuple[int, str]]:
    """The first row whose unit is not the column's, if there is one."""
    units = pl.repeat("", len(values), eager=True) if units is None else units
    excused = (units == "") & ((values == 0) | is_currency(unit))
    rows = ((units != unit) & ~excused & values.is_not_null()).arg_true().head(1)
    return [
        (row, f"is {described(units[row])}, but other cells are {described(unit)}. {_CONVERT}")
        for row in rows
    ]


def _other_unit(reading: Reading, wanted: str) -> tuple[int, str] | None:
    for unit, row in reading.units.items():
        # 50% and 0.5 are the same, so a plain number cannot be taken for a percentage.
        are_same = unit == wanted or {unit, wanted} == {"%", PERCENT}
        if not are_same and ((unit and wanted) or "%" in (unit, wanted)):
            return row, (
                f"the values are {described(unit)}, but those that the model learns from are "
                f"{described(wanted)}. {_CONVERT}"
            )
    return None


def _stacked(columns: Sequence[pl.Series]) -> Array:
    """Columns as a new matrix, with NaN for null."""
    frame = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
    return np.asarray(frame.to_numpy(order="c", writable=True))
