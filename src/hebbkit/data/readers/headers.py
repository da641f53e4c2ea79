"""Whether a row names the columns, or states their units, judged against the rows below it."""

import re
from collections.abc import Sequence

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.data.numbers import kinds, numbers_in

_JUDGED_COLUMNS = 200
_VALUE = re.compile(r"\s*([<>~≤≥]|[a-z]+ )?\s*[-+]?[\d.,]++(?![/^])")
_NO_LABEL = re.compile(r"(?i)\s*([(\[-]|units?\b|yy|dd\W|hh\W)")


class TopRow:
    """A row of cells, and what the rows below show about it.

    Attributes
    ----------
    numeric : ndarray of bool
        The columns that hold numbers below.
    figures, words : ndarray of bool
        Those of them that have such a number in this row too, and those that have something else.
    """

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self._cells = np.array([row[:_JUDGED_COLUMNS] for row in rows], object)
        grid = np.reshape(kinds(self._cells.ravel().tolist()), self._cells.shape)
        self._kinds = grid[0]
        is_number = np.char.startswith(grid, "number")
        numbers = is_number[1:].sum(axis=0)
        self._has_number = bool(is_number[0].any())
        self.numeric: Array = (numbers > 0) & (numbers >= (grid[1:] == "text").sum(axis=0))
        # "400 nm" names a column of plain numbers, but is a value in a column of "nm".
        self.figures: Array = self.numeric & is_number[0] & (grid[0] == grid[1:]).any(axis=0)
        self.words: Array = self.numeric & ~self.figures & (grid[0] != "missing")

    def has_words_over_numbers(self) -> bool:
        """Whether most columns of numbers are headed by something else."""
        return bool(self.words.sum() > self.figures.sum())

    def is_header(self) -> bool | None:
        """Whether the row names the columns, or None if that is in doubt."""
        if not self.numeric.any():  # Names do not occur again among the values.
            recurs = (self._cells[0] == self._cells[1:]).any(axis=0) & (self._kinds == "text")
            return not self._has_number and not recurs.any()
        if self.has_words_over_numbers():
            return True
        verdict = self._numbers_are_names() if self.figures.any() else False
        return None if self.words.any() and not verdict else verdict

    def is_units(self) -> bool | None:
        """Whether the row, which follows the header, holds units, or None if that is in doubt."""
        if self.figures.any() or not self.numeric.any():
            return False
        units = set(self._cells[0, self.words])
        # Words that occur again, and limits such as <0.1, are values.
        if not units or units & set(self._cells[1:].ravel()) or any(map(_VALUE.match, units)):
            return False
        labels = self._cells[0, ~self.numeric & (self._kinds != "missing")]
        return all(map(_NO_LABEL.match, labels)) or None

    def _numbers_are_names(self) -> bool | None:
        """Numbers can name columns too, as years, wavelengths and pandas' column numbers do."""
        cells = self._cells[:, self.figures]
        values = numbers_in(cells)
        values = np.where(np.abs(values) < 1e100, values, np.nan)
        top = values[0]
        count = len(top)
        below = values[1:][~np.isnan(values[1:])]
        if np.isnan(top).any() or not len(below):
            return False

        steps = np.diff(values, axis=1)
        ordered: Array = np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
        even: Array = ordered & np.isclose(steps, steps[:, :1]).all(axis=1)
        is_only_series = even[0] and not even[1]
        is_whole = all(cell.strip().isdecimal() for cell in cells[0]) and len(set(top)) == count
        is_over_fractions = is_whole and np.mean(below % 1 > 0) > 0.7
        is_far = ordered[0] and np.median(np.abs(top - np.median(below))) > 4 * np.ptp(below) > 0
        is_unlike = is_over_fractions or is_far
        gaps = np.fmax(top - np.fmax.reduce(values[1:]), np.fmin.reduce(values[1:]) - top)
        is_outside = np.median(np.nan_to_num(gaps) / (np.abs(top) + 1)) > 0.2
        is_places = is_whole and np.array_equal(top, np.arange(count))
        is_years = is_whole and _are_years(top).all() and _are_years(below).mean() < 0.5
        has_index = self._kinds[0] == "missing" and self._cells[1, 0].strip().isdecimal()

        if is_places and (has_index or self.words.any() or (is_only_series and count > 4)):
            return True
        if is_years and ordered[0] and count > (1 if even[0] else 2):
            return True
        if even[0] and is_unlike and (is_outside or is_places) and count > 2:
            return True
        is_unlikely = (
            (is_unlike and (count > 1 or is_places))
            or (is_years and ordered[0] and not _are_years(below).any())
            or (is_only_series and count > (2 if is_places else 3 if top[0] == 1 else 4))
            or (ordered[0] and not ordered[1:].any() and count > (4 if top[0] == 0 else 6))
        )
        return None if is_unlikely else False


def _are_years(values: Array) -> Array:
    return (values > 1800) & (values < 2200)
