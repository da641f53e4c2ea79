"""Numbers such as -9999, which programs and instruments write where there is no value."""

import bisect
import functools
import math
from dataclasses import field
from typing import NamedTuple

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.pieces import Value
from hebbkit.tables.distribution import Distribution

_OF_EITHER_SIGN = [
    *(10.0**digits - 1 for digits in range(3, 11)),
    *(999.9, 999.99, 9999.9, 9999.99, 99999.9),
    *(1e20, 1e30, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 3.4028235e38),
]
_NEGATIVE = [-99, -99.9, -99.99, -999.25, -8888, -32767, -32768, -(2**31), -9.99e8, -9.99e33]
_POSITIVE = [32767, 65535, 2**31 - 1, 2**32 - 1, 9.96921e36]
USUAL_CODES = np.sort([*_OF_EITHER_SIGN, *np.negative(_OF_EITHER_SIGN), *_NEGATIVE, *_POSITIVE])
"""Rows of nines, the ends of integer types, and the fill values of NetCDF, GDAL and well logs."""

_OUTWARDS = USUAL_CODES[USUAL_CODES < 0][::-1].tolist(), USUAL_CODES[USUAL_CODES > 0].tolist()
_ROUNDING = 1e-6  # A code may have moved this far, relatively, in single precision.
_FAR = 3  # A code lies this many times as far from the median as the other values.
_FAR_ABOVE = 4  # Prices end in nines, so a positive code must also be this many times as large.
_CELLS_PER_STRAY = 10  # A code that fills this many cells excuses one wild value near or past it.


class NoData(Value, kind="no-data"):
    """Which numbers stand for missing values.

    Attributes
    ----------
    named : list of float
        The codes that the user named, which hold for every column.
    limits : dict
        For each column, a low and a high limit. The usual codes at or beyond them are missing too,
        whether or not the training rows had any.
    seen : dict
        For each column that had any, the usual codes that were missing in the training rows.
    """

    named: list[float] = field(default_factory=list)
    limits: dict[str, list[float]] = field(default_factory=dict)
    seen: dict[str, list[float]] = field(default_factory=dict)

    def cells(self, name: str, values: Array) -> dict[float, Array]:
        """Find the rows that hold each of a column's codes, leaving out codes that none holds."""
        if name not in self.limits:
            return _cells(values, sorted(self.named))
        return _cells(values, _codes_beyond(*self.limits[name], *self.named))

    def blanked(self, name: str, values: Array) -> Array:
        """Give a column with NaN in place of its codes."""
        return _blanked(values, self.cells(name, values))


class Suspects(NamedTuple):
    """A column's values, with those that could be codes counted exactly and kept apart."""

    ordinary: Distribution
    suspects: Distribution

    @classmethod
    def of(cls, values: Array, width: int, n_parts: int = 1) -> Suspects:
        """Summarise one column, as `Distribution.of` does."""
        cells = _cells(values, _codes_beyond(0, 0))
        counts = np.array([len(rows) for rows in cells.values()], float)
        suspects = Distribution(np.array(list(cells), float), counts)
        return cls(Distribution.of(_blanked(values, cells), width, n_parts), suspects)

    def plus(self, other: Suspects) -> Suspects:
        """Add the values of other rows."""
        return Suspects(self.ordinary.plus(other.ordinary), self.suspects.plus(other.suspects))

    def limits(self) -> list[float]:
        """Find the nearest of the usual codes on each side that is evidently not a measurement."""
        if not self.ordinary.size:
            return [-math.inf, math.inf]
        median = float(self.ordinary.quantiles(0.5))
        return [self._limit(codes, median) for codes in _OUTWARDS]

    def split(self, low: float, high: float) -> tuple[Distribution, list[float]]:
        """Give the measurements, and the codes that were found at or beyond some limits."""
        is_real = (low < self.suspects.values) & (self.suspects.values < high)
        real = self.ordinary.plus(self.suspects.where(is_real))
        return real, self.suspects.values[~is_real].tolist()

    def _limit(self, codes: list[float], median: float) -> float:
        """The first of some codes, which run away from 0, that has next to no values near it."""
        sign = math.copysign(1, codes[0])
        real = self.ordinary
        counts = dict(zip(self.suspects.values, self.suspects.counts, strict=True))
        for code in codes:
            count = counts.get(code, 0)
            edge = median + (code - median) / _FAR
            if sign < 0:  # A code that is the only negative number is evident at any distance.
                strays = real.counts[: real.values.searchsorted(min(edge, 0))].sum()
            else:
                first = real.values.searchsorted(min(edge, code / _FAR_ABOVE), "right")
                strays = real.counts[first:].sum()
            is_outside = sign * code > sign * median
            could_be_flag = sign > 0 and len(real.values) == 1  # A fee may be 0 or 999.
            is_alone = strays * _CELLS_PER_STRAY <= min(count, real.size)
            if is_outside and is_alone and not could_be_flag:
                return float(code)
            if count:
                real = real.including([code], [count])
        return float(sign * math.inf)


def check_codes(name: str, codes: object) -> None:
    """Refuse anything but a finite number, or a list of them."""
    for code in checks.several(codes):
        checks.real(f"Each of {name}", code)


@functools.lru_cache(256)
def _codes_beyond(low: float, high: float, *named: float) -> list[float]:
    """Some named codes, and the usual ones at or beyond two limits, in ascending order."""
    return sorted([*named, *USUAL_CODES[(low >= USUAL_CODES) | (high <= USUAL_CODES)].tolist()])


def _cells(values: Array, codes: list[float]) -> dict[float, Array]:
    """The rows that hold each of some ascending codes, leaving out codes that none holds."""
    if not codes or not len(values):
        return {}
    low = float(np.fmin.reduce(values))
    high = float(np.fmax.reduce(values))
    if math.isnan(low):
        return {}
    first = bisect.bisect_left(codes, min(low * (1 - _ROUNDING), low * (1 + _ROUNDING)))
    last = bisect.bisect_right(codes, max(high * (1 - _ROUNDING), high * (1 + _ROUNDING)))
    found = {}
    for code in codes[first:last]:
        # A fraction or a huge number may have been rounded to single precision on its way.
        is_exact = code.is_integer() and abs(code) < 2**63
        with np.errstate(over="ignore"):
            cells = values if is_exact else values.astype(np.float32, copy=False)
            if len(rows := np.flatnonzero(cells == code)):
                found[code] = rows
    return found


def _blanked(values: Array, cells: dict[float, Array]) -> Array:
    if cells:
        values = values.copy()
        values[np.concatenate(list(cells.values()))] = np.nan
    return values
