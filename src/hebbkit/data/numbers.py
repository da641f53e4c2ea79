"""Numbers as people write them: decimal commas, thousands marks, units, and words for missing.

A cell such as ``1.234`` cannot be read alone. So a column is first examined for its `Usage`, which
adds up over the parts of a file, and every cell is then read in the light of that.
"""

import math
import re
import unicodedata
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import polars as pl

from hebbkit.core.arrays import Array

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")
MISSING = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "?", "-", "--", "."),
    *("\N{EN DASH}", "\N{EM DASH}", "\\n"),
    *(error.lower() for error in SPREADSHEET_ERRORS),
)
PERCENT = "percent"
"""The unit of plain numbers under a stated %, which unlike others cannot be shares."""
MOST_UNITS = 4
"""With more different words after its numbers, a column holds text such as addresses."""

_LONGEST_NUMBER = 400  # bytes
_WORD_OR_DATE = r"^\s*([A-Za-z]|[0-9]+[-/:][0-9])"
_WORDS = [word for word in (*MISSING, "true", "false", "inf") if word[:1].isalpha()]
_KNOWN_WORD = rf"(?i)^\s*({'|'.join(map(re.escape, _WORDS))})\s*$"
_GROUP_MARKS = "'\N{RIGHT SINGLE QUOTATION MARK}\\s"
_PARTS = (
    r"^(?<sign>[+-]?)(?<before>\p{Sc}?)\s*"
    rf"(?<digits>[+-]?(?:[.,]?\d[\d.,{_GROUP_MARKS}]*?(?:e[+-]?\d+)?|inf))"
    r"(?<after>\s*[\p{Sc}%]|\s+[^\d\s+-]\S{0,8})?$"
)
_ACCOUNTANTS_NEGATIVE = r"^(\p{Sc}?)\s*\((.*\d.*)\)$|^(.*\d)-$"  # (12) or 12-
_PLURAL = r"^(lb|kg|hr|yr|\p{L}{3,})s$"
_DOUBTFUL = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


class Usage(NamedTuple):
    """How the cells of a column write their numbers."""

    mark: str | None = None
    """The decimal mark of the first cell that can be read in only one way."""
    doubtful: frozenset[str] = frozenset()
    """Without such a cell, the marks in those that can be read in two, such as ``1.234``."""
    padded: bool = False
    """Whether one of those ends in a zero."""
    short: bool = False
    """Whether another cell has no mark at all."""
    units: tuple[str, ...] = ()
    """The first few units, in order. A plain number other than zero has the unit ""."""
    only_text: bool = False
    """Whether every filled cell starts as a word or date does, and none stands for missing."""

    def plus(self, later: Usage) -> Usage:
        """The usage of these rows and later ones together."""
        return Usage(
            self.mark or later.mark,
            self.doubtful | later.doubtful,
            self.padded or later.padded,
            self.short or later.short,
            tuple(dict.fromkeys(self.units + later.units))[: MOST_UNITS + 1],
            self.only_text and later.only_text,
        )

    def mark_by_dialect(self, separator: str | None, others: Collection[str]) -> str | None:
        """The decimal mark of a column whose cells are all doubtful, or None if it stays in doubt.

        `others` are the marks that the file's other columns show. They can confirm what the
        separator suggests, but another column's commas never turn these points into thousands.
        """
        if len(self.doubtful) > 1:
            return None
        (own,) = self.doubtful
        # Decimals would be written as 1.2 beside 980, or as 1.200 beside 980.000.
        like_thousands = self.padded and self.short
        if separator == ",":
            return "." if own == "." or "." in others or like_thousands else None
        expected = set(others) or {"," if separator == ";" else "."}
        if expected == {own}:
            return own if others or not like_thousands else None
        return expected.pop() if len(others) == 1 and (own == "," or like_thousands) else None

    @property
    def unit(self) -> str:
        """The unit that every cell must have. A currency's sign may be left off some of them."""
        return next(filter(is_currency, self.units), self.units[0] if self.units else "")


class WrittenNumbers:
    """A column of text, taken apart into digits and units.

    Attributes
    ----------
    digits : polars.Series
        Each cell's sign, digits and marks. It is null where the cell is no number.
    units : polars.Series or None
        Each cell's unit, or None if no cell has one.
    filled : polars.Series
        The cells, with null for those that are missing, in whatever words.
    """

    def __init__(self, cells: pl.Series) -> None:
        self.digits = cells
        self.units: pl.Series | None = None
        self.filled = cells
        self._plain = cells.cast(pl.Float64, strict=False)
        self._is_plain = self._plain.null_count() == cells.null_count()
        self._only_text = False
        if self._is_plain:
            return
        is_odd = self._plain.is_null() & cells.is_not_null()
        has_word = is_odd & cells.str.contains(_WORD_OR_DATE) & ~cells.str.contains(_KNOWN_WORD)
        if has_word.sum() == cells.count():
            self.digits = cells.clear(len(cells))
            self._only_text = True
            return
        is_prose = has_word | (is_odd & (cells.str.len_bytes() > _LONGEST_NUMBER))
        odd = (is_odd & ~is_prose).arg_true()
        text = cells.gather(odd).str.strip_chars(" ")
        self.digits = cells.set(is_prose, None).scatter(odd, text)
        with_points = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        is_ornate = with_points.is_null()
        if not is_ornate.any():
            return
        odd = odd.filter(is_ornate)
        digits, units, filled = _taken_apart(text.filter(is_ornate))
        self.digits = self.digits.scatter(odd, digits)
        self.filled = cells.clone().scatter(odd.filter(~filled), None)
        if units.str.len_bytes().sum():
            self.units = pl.repeat("", len(cells), eager=True).scatter(odd, units)

    def either(self) -> pl.Series:
        """The numbers under a decimal point, or failing that under a comma."""
        values = self.values(".")
        is_all = values.null_count() == self.digits.null_count()
        return values if is_all else values.fill_null(self.values(","))

    def values(self, mark: str) -> pl.Series:
        """The numbers under a decimal mark, with null for a cell that is none under it."""
        return self._plain if self._is_plain and mark == "." else _as_floats(self.digits, mark)

    @cached_property
    def usage(self) -> Usage:
        """What these cells show about the column."""
        if self._only_text:
            return Usage(only_text=True)
        return self._marks()._replace(units=self._units())

    def _marks(self) -> Usage:
        for cell in self.digits.head(20).to_list() if self._is_plain else ():
            if cell and "." in cell and not re.match(_DOUBTFUL, cell):
                return Usage(".")
        has_mark = self.digits.str.contains("[.,' ]")
        if not has_mark.any():
            return Usage(short=_has_non_zero(self.values(".")))
        marked = self.digits.filter(has_mark)
        is_doubtful = marked.str.contains(_DOUBTFUL)
        clear = marked.filter(~is_doubtful)
        for cells in (clear.head(100), clear[100:]) if len(clear) else ():
            has_point = _as_floats(cells, ".").is_not_null()
            decisive = has_point.filter(has_point != _as_floats(cells, ",").is_not_null())
            if len(decisive):
                return Usage("." if decisive[0] else ",")
        short = _has_non_zero(_as_floats(self.digits.filter(~has_mark), "."))
        if not len(doubtful := marked.filter(is_doubtful)):
            return Usage(short=short)
        marks = frozenset(doubtful.str.slice(-4, 1).unique())
        return Usage(None, marks, doubtful.str.ends_with("0").any(), short)

    def _units(self) -> tuple[str, ...]:
        if self.units is None:
            return ("",) * _has_non_zero(self.either())
        numbers = self.either().fill_nan(None)
        stated = self.units.filter(numbers.is_not_null() & ((numbers != 0) | (self.units != "")))
        return tuple(stated.unique(maintain_order=True).head(MOST_UNITS + 1))


def is_currency(unit: str) -> bool:
    """Whether a unit is a sign such as $."""
    return len(unit) == 1 and unicodedata.category(unit) == "Sc"


def is_word(unit: str) -> bool:
    """Whether a unit is written out, as kg is, rather than a sign or nothing."""
    return unit not in ("", "%") and not is_currency(unit)


def described(unit: str) -> str:
    """A unit as a message names it."""
    return f"in {unit!r}" if unit else "without a unit"


def kinds(cells: list[str]) -> list[str]:
    """For each cell, "missing", "text" or "number". A unit's word follows, as in "number kg"."""
    written = WrittenNumbers(pl.Series(cells, dtype=pl.String))
    units = [""] * len(cells) if written.units is None else written.units
    return [_kind(*cell) for cell in zip(written.filled, written.either(), units, strict=True)]


def numbers_in(cells: Array) -> Array:
    """An array of texts as numbers under either mark, with NaN for a cell that is none."""
    written = WrittenNumbers(pl.Series(cells.ravel().tolist(), dtype=pl.String))
    return written.either().to_numpy().reshape(cells.shape)


def units_named(cells: list[str]) -> list[str]:
    """The units that a row of cells such as ``(kg)`` states, spelt as those after numbers are."""
    words = pl.Series(cells, dtype=pl.String).str.strip_chars(" ()[]").str.replace("^%$", PERCENT)
    words = _normalised(words.to_frame("text")).to_series().str.replace(_PLURAL, "$1")
    return ["" if word in MISSING else word for word in words]


def _has_non_zero(values: pl.Series) -> bool:
    return any(end and not math.isnan(end) for end in (values.min(), values.max()))  # type: ignore[arg-type]


def _kind(filled: str | None, value: float | None, unit: str) -> str:
    if filled is None or value != value:
        return "missing"
    if value is None:
        return "text"
    unit = "truth" if filled.strip().isalpha() else unit
    return f"number {unit}" if is_word(unit) else "number"


def _normalised(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.select(
        pl.first()
        .str.replace_all("[²³¹⁰-⁹]", "^$0")  # Or else NFKC would make 10² into 102.
        .str.normalize("NFKC")
        .str.strip_chars()
        .str.to_lowercase()
    )


def _taken_apart(cells: pl.Series) -> pl.DataFrame:
    """The digits and unit of each cell, and whether it is filled."""
    parts = (
        pl.first()
        .replace({"true": "1", "false": "0"})
        .str.replace_all("\N{MINUS SIGN}", "-", literal=True)
        .str.replace(_ACCOUNTANTS_NEGATIVE, "-$1$2$3")
        .str.extract_groups(_PARTS)
    )
    unit = pl.col("before") + pl.col("after").fill_null("").str.strip_chars()
    return (
        _normalised(cells.to_frame("text"))
        .select(parts, filled=~pl.first().is_in(MISSING))
        .unnest("text")
        .select(
            digits=pl.col("sign") + pl.col("digits"),
            unit=unit.fill_null("").str.replace(_PLURAL, "$1"),
            filled="filled",
        )
    )


def _as_floats(digits: pl.Series, mark: str) -> pl.Series:
    if mark == ",":
        digits = digits.str.replace_many([",", "."], [".", ","])
    values = digits.cast(pl.Float64, strict=False)
    if values.null_count() == digits.null_count():
        return values
    rest = (values.is_null() & digits.is_not_null()).arg_true()
    group = f"[,{_GROUP_MARKS}]"
    grouped = rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}(\.\d*)?$"
    rest = rest.filter(digits.gather(rest).str.contains(grouped))
    ungrouped = digits.gather(rest).str.replace_all(group, "")
    return values.scatter(rest, ungrouped.cast(pl.Float64, strict=False))
