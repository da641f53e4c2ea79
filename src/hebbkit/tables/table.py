"""A table's cells as they came, and the numbers in them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array

from hebbkit.core.arrays import Array
from hebbkit.core.chunks import held
from hebbkit.core.errors import InputError, suggest
from hebbkit.core.estimator import unmasked
from hebbkit.tables.numbers import read_as, tidy, without_unit


class Reading(NamedTuple):
    """One column read as numbers."""

    values: pl.Series
    """Null where a cell is missing or is no number."""
    unread: int
    """How many cells are neither numbers nor missing."""
    problem: tuple[int, str] | None = None
    """The first row that cannot be trusted, and why."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under named columns. Cells of a text file stay text, so they can be written back as is.

    Attributes
    ----------
    cells : polars.DataFrame
    source : str
        What error messages call the table.
    lines : ndarray, optional
        Each row's line in its file.
    decimal : {".", ",", "?", None}
        The decimal mark. With None, the cells decide, and ``1.234`` alone means a point. With
        "?", that is ambiguous too.
    notes : tuple of str
        What the reader decided about the file.
    named : bool
        False if the columns had no names, and so are known by position.
    image : (int, int), optional
        The height and width, if each row is a picture.
    roles : dict
        Columns that the file itself marks as not being measurements, and what they are.
    first_row : int
        Where these rows start, if they are part of a larger table.
    earlier_mark : str, optional
        The `evident_mark` of that table's first part.
    """

    cells: pl.DataFrame
    source: str = "The table"
    lines: Array | None = None
    decimal: str | None = None
    notes: tuple[str, ...] = ()
    named: bool = True
    image: tuple[int, int] | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    first_row: int = 0
    earlier_mark: str | None = None
    _readings: dict[str, Reading] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.cells.height

    def __getitem__(self, rows: Any) -> "Table":
        """A slice of the rows, or those with some numbers."""
        lines = None if self.lines is None else self.lines[rows]
        own: Any = {f.name: getattr(self, f.name) for f in fields(Table) if f.init}
        return Table(**own | {"cells": self.cells[rows], "lines": lines})

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns."""
        return self.cells.columns

    def find(self, wanted: object) -> str:
        """The column of this name. Case and surrounding spaces count only to settle a tie."""
        if str(wanted) in self._exact:
            return str(wanted)
        key = str(wanted).strip().casefold()
        matches = [name for name in self.names if name.strip().casefold() == key]
        if len(matches) != 1:
            shown = ", ".join(map(repr, self.names[:8])) + ", ..." * (len(self.names) > 8)
            hint = suggest(wanted, self.names) or f" It has {shown}."
            raise InputError(f"{self.source} has no column {wanted!r}.{hint}")
        return matches[0]

    def reading(self, name: str) -> Reading:
        """A column's cells as numbers, as far as they are numbers."""
        if name not in self._readings:
            self._readings[name] = self._read(self.cells[name])
        return self._readings[name]

    def numbers(self, name: str, allow_missing: bool = False) -> pl.Series:
        """A column as floats. A mistyped, infinite or (by default) missing cell is an error."""
        values, _, problem = self.reading(name)
        if problem is None and values.is_infinite().any():
            problem = int(values.is_infinite().arg_true()[0]), "the value is infinite."
        if problem is None and values.has_nulls() and not allow_missing:
            problem = int(values.is_null().arg_true()[0]), "the value is missing. Fill it in."
        if problem:
            raise InputError(f"{self.where(problem[0])}, column {name!r}: {problem[1]}")
        return values

    def labels(self, name: str) -> pl.Series:
        """A column as text, with null for missing cells."""
        text = self.cells[name].cast(pl.String).str.strip_chars()
        return text.replace(
            ["", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "NULL", "null", "?"], None
        )

    def matrix(self, names: Sequence[str]) -> Array:
        """The named columns as a new float array, with no missing values."""
        return stack([self.numbers(name) for name in names])

    def as_numbers(self) -> Any:
        """Every column as floats, for a model that takes a matrix or frame."""
        columns = [self.numbers(name, allow_missing=True).alias(name) for name in self.names]
        return pl.DataFrame(columns) if self.named else stack(columns)

    def where(self, row: int) -> str:
        """Where a row is, in the words of an error message."""
        if self.lines is None:
            return f"{self.source}, row {self.first_row + row} (counting from 0)"
        return f"{self.source}, line {self.lines[row]}"

    def _read(self, cells: pl.Series) -> Reading:
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            single = cells.dtype == pl.Float32
            return Reading(cells.cast(pl.Float32 if single else pl.Float64).fill_nan(None), 0)
        if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return _not_numbers(cells)
        cells = cells.cast(pl.String)
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count() and self._usual_mark == ".":
            return Reading(plain.fill_nan(None), 0)

        text = without_unit(tidy(cells))
        point, comma = read_as(text, "."), read_as(text, ",")
        mark = self.decimal if self.decimal in (".", ",") else _vote(point, comma)
        values = comma if (mark or self.evident_mark) == "," else point
        unread = (values.is_null() & text.is_not_null()).arg_true()
        if len(unread):
            advice = f"{cells[unread[0]]!r} is not a number. Correct it, or leave out the column."
            return Reading(values.fill_nan(None), len(unread), (unread[0], advice))
        doubtful = point != comma
        if self.decimal is None:
            doubtful &= text.str.contains(",", literal=True)
        if not (mark or self.evident_mark) and doubtful.any():
            row = int(doubtful.arg_true()[0])
            advice = (
                f"{cells[row]!r} could be {point[row]:g} or {comma[row]:g}. "
                f"Say which mark is the decimal one (--decimal . or --decimal ,)."
            )
            return Reading(values, 0, (row, advice))
        return Reading(values.fill_nan(None), 0)

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def evident_mark(self) -> str | None:
        """The decimal mark that the first rows of all the columns point to, if any."""
        if self.decimal in (".", ","):
            return self.decimal
        if self.earlier_mark:
            return self.earlier_mark
        head = self.cells.select(pl.col(pl.String)).head(max(5, 20_000 // len(self.names)))
        if not head.width:
            return None
        text = tidy(pl.concat(column.alias("cell") for column in head))
        return _vote(read_as(text, "."), read_as(text, ","))

    @property
    def _usual_mark(self) -> str | None:
        return self.evident_mark or ("." if self.decimal is None else None)


@dataclass(frozen=True, eq=False)
class Joined(Table):
    """Tables one after another. Each still reads its own numbers and names its own lines."""

    parts: tuple[Table, ...] = ()

    @classmethod
    def of(cls, parts: Sequence[Table], labelled: bool = True) -> "Joined":
        """Join tables with the same columns. If `labelled`, add one that names each row's file."""
        aligned = [cls.aligned(parts[0], labelled, part) for part in parts]
        return replace(
            aligned[0],
            cells=pl.concat([part.cells for part in aligned], how="vertical_relaxed"),
            source=f"{len(parts)} files",
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            parts=tuple(parts),
        )

    @classmethod
    def aligned(cls, first: Table, labelled: bool, part: Table) -> "Joined":
        """One table, with its columns named and ordered as those of `first`."""
        for name in part.names:
            first.find(name)
        cells = pl.DataFrame([part.cells[part.find(name)].alias(name) for name in first.names])
        label = unique_names([*first.names, "file"])[-1]
        cells = cells.with_columns(pl.lit(part.source).alias(label)) if labelled else cells
        kind: dict[str, Any] = {"named": first.named, "image": first.image, "roles": first.roles}
        return cls(cells, part.source, notes=part.notes, parts=(part,), **kind)

    def where(self, row: int) -> str:
        for part in self.parts:
            if row < len(part):
                break
            row -= len(part)
        return part.where(row)

    def _read(self, cells: pl.Series) -> Reading:
        if cells.name == self.names[-1] and len(self.names) > len(self.parts[0].names):
            return _not_numbers(cells)
        readings = [part.reading(part.find(cells.name)) for part in self.parts]
        starts = np.cumsum([0, *map(len, self.parts)])
        problems = (
            (int(s) + r.problem[0], r.problem[1])
            for s, r in zip(starts, readings, strict=False)
            if r.problem
        )
        frames = [reading.values.to_frame("value") for reading in readings]
        values = pl.concat(frames, how="vertical_relaxed").to_series()
        return Reading(values, sum(reading.unread for reading in readings), next(problems, None))


def stack(columns: Sequence[pl.Series]) -> Array:
    """Columns as a new matrix, with NaN for null."""
    frame = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
    return frame.to_numpy(order="c", writable=True)


def _not_numbers(cells: pl.Series) -> Reading:
    nothing = pl.Series(dtype=pl.Float64).extend_constant(None, len(cells))
    return Reading(nothing, len(cells), (0, f"values of type {cells.dtype} are not numbers."))


def _vote(point: pl.Series, comma: pl.Series) -> str | None:
    """The mark under which more cells are numbers."""
    lead = point.count() - comma.count()
    return "." if lead > 0 else "," if lead < 0 else None


def default_names(count: int) -> list[str]:
    """Names for columns that have none, as scikit-learn gives them."""
    return [f"x{column}" for column in range(count)]


def unique_names(names: Iterable[object]) -> list[str]:
    """Names with blanks filled in and repeats numbered, so that no column hides another."""
    given = [str(name).strip() or f"unnamed_{i}" for i, name in enumerate(names)]
    taken, counts, result = set(given), dict.fromkeys(given, 0), []
    for name in given:
        unique = name
        counts[name] += 1
        while counts[name] > 1 and (unique := f"{name}_{counts[name]}") in taken:
            counts[name] += 1
        taken.add(unique)
        result.append(unique)
    return result


def as_table(X: Any) -> Table:
    """A table from a Polars or pandas frame, a dict of columns, or a matrix."""
    if isinstance(X := held(X), Table):
        return X
    if isinstance(X, pl.DataFrame):
        return Table(X)
    if isinstance(X, Mapping) or hasattr(X, "columns"):
        items = list(X.items())
        names = unique_names(name for name, _ in items)
        series = [_series(name, cells) for name, (_, cells) in zip(names, items, strict=True)]
        if len({len(column) for column in series}) > 1:
            raise InputError("The columns of the table are not all of the same length.")
        return Table(pl.DataFrame(series))
    matrix = check_array(unmasked(X), dtype=None, ensure_all_finite=False)
    columns = zip(default_names(matrix.shape[1]), matrix.T, strict=True)
    return Table(pl.DataFrame([_series(name, cells) for name, cells in columns]), named=False)


def _series(name: str, cells: Any) -> pl.Series:
    array = np.asarray(cells)
    if array.dtype.kind in "biufM" and array.dtype.itemsize <= 8:
        return pl.Series(name, array.astype(array.dtype.newbyteorder("="), copy=False))
    return pl.Series(name, [None if cell is None else str(cell) for cell in array], pl.String)
