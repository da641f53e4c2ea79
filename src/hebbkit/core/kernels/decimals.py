"""Reading a plain decimal number from bytes, with the rounding of Python's `float`.

A plain number has up to 19 digits, perhaps with a sign, one decimal mark and an exponent. Anything
else is reported as `OTHER`, and left to the readers of text.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline

# These flags say how a cell is written. Those of a column are the union of its cells'.
OTHER = 1
"""It is neither a plain number nor plainly missing."""
POINT = 2
COMMA = 4
CLEAR = 8
"""Its mark can only be a decimal one, unlike that of ``1.234``."""
PADDED = 16
"""Its mark could be a thousands mark, and it ends in a zero."""
SHORT = 32
"""It has no mark, and is not zero."""
NON_ZERO = 64

_PLUS, _MINUS, _POINT, _COMMA, _ZERO, _A, _E, _N = b"+-.,0aen"
_LOWER_CASE = 32
_MOST_DIGITS = 19
_MOST_EXPONENT = 200
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** n for n in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1))
    ]
)
_U = np.uint64


@inline
def read_number(text: Array, start: int, separator: int) -> tuple[int, float, int]:
    """Read from `start`, in text that ends with a line end.

    The results are where the number ends, its value and its flags. An empty cell, NA and NaN have
    the value NaN. The caller must check that the cell ends there too.
    """
    sign = byte_at(text, start)
    first = start + ((sign == _MINUS) | (sign == _PLUS))
    at, digits = _digits(text, first, _U(0))
    n_whole = at - first
    n_decimals = 0
    flags = 0
    mark = byte_at(text, at)
    if mark == _POINT or (mark == _COMMA and separator != _COMMA):
        end, digits = _many_digits(text, at + 1, digits)
        n_decimals = end - at - 1
        at = end
        flags = (POINT if mark == _POINT else COMMA) | (OTHER if n_decimals == 0 else 0)
    if n_whole + n_decimals == 0:
        return _after_missing(text, start), np.nan, flags

    has_zero_first = byte_at(text, first) == _ZERO
    could_be_thousands = (n_decimals == 3) & (n_whole > 0) & (n_whole <= 3) & (not has_zero_first)
    flags |= OTHER * (has_zero_first & (n_whole > 1))  # A code such as 007 is known by its text.
    if n_whole + n_decimals > _MOST_DIGITS and _significant(text, first, at) > _MOST_DIGITS:
        flags |= OTHER
    exponent = 0
    if byte_at(text, at) | _LOWER_CASE == _E:
        at, exponent = _exponent(text, at + 1)
        could_be_thousands = False
    value = _rounded(digits, exponent - n_decimals)
    flags |= OTHER * (value != value)
    flags |= CLEAR * ((n_decimals > 0) & (not could_be_thousands))
    flags |= PADDED * (could_be_thousands & (byte_at(text, at - 1) == _ZERO))
    flags |= (NON_ZERO | SHORT * (n_decimals == 0)) * (value != 0)
    return at, value * (1 - 2 * (sign == _MINUS)), flags


@inline
def byte_at(text: Array, at: int) -> int:
    """``text[at]``, without the cost of allowing for a negative index."""
    byte: Any = np.int64(text[_U(at)])
    return byte  # type: ignore[no-any-return]


@inline
def word_at(text: Array, at: int) -> Any:
    """Eight bytes as one number, with the first as its lowest. It compiles to one load."""
    word = _U(0)
    for place in range(8):
        word |= _U(text[_U(at + place)]) << _U(8 * place)
    return word


@inline
def _digits(text: Array, at: int, digits: Any) -> tuple[int, Any]:
    """Where a run of digits ends, and the number that they make when put after `digits`."""
    while _U(byte_at(text, at) - _ZERO) < _U(10):
        digits = digits * _U(10) + _U(byte_at(text, at) - _ZERO)
        at += 1
    return at, digits


@inline
def _many_digits(text: Array, at: int, digits: Any) -> tuple[int, Any]:
    """`_digits`, eight at a time while there are so many (Lemire, 2021)."""
    while at + 8 <= len(text):
        word = word_at(text, at)
        values = word - _U(0x3030303030303030)
        if (values | (word + _U(0x4646464646464646))) & _U(0x8080808080808080):
            break
        pairs = (values * _U(10) + (values >> _U(8))) & _U(0x00FF00FF00FF00FF)
        fours = (pairs * _U(100) + (pairs >> _U(16))) & _U(0x0000FFFF0000FFFF)
        digits = digits * _U(10**8) + ((fours * _U(10**4) + (fours >> _U(32))) & _U(0xFFFFFFFF))
        at += 8
    return _digits(text, at, digits)


@inline
def _significant(text: Array, at: int, end: int) -> int:
    """At most how many digits there are from the first that is not zero."""
    while at < end and byte_at(text, at) <= _ZERO:
        at += 1
    count = 0
    for place in range(at, end):
        count += byte_at(text, place) >= _ZERO
    return count


@inline
def _exponent(text: Array, start: int) -> tuple[int, int]:
    """Where an exponent ends, and its value, which is out of range if it is malformed."""
    sign = byte_at(text, start)
    first = start + ((sign == _MINUS) | (sign == _PLUS))
    at, digits = _digits(text, first, _U(0))
    size = int(np.int64(digits)) if 0 < at - first <= 3 else 2**62
    return at, -size if sign == _MINUS else size


@inline
def _after_missing(text: Array, at: int) -> int:
    """The end of NA or NaN, if one starts here."""
    if byte_at(text, at) | _LOWER_CASE != _N or byte_at(text, at + 1) | _LOWER_CASE != _A:
        return at
    return at + 2 + (byte_at(text, at + 2) | _LOWER_CASE == _N)


@inline
def _rounded(digits: Any, exponent: int) -> float:
    """The float that is nearest to ``digits * 10**exponent``, or NaN if that is in any doubt."""
    if digits <= _U(2**53) and -len(_EXACT_POWERS) < exponent <= 0:  # Both floats are exact.
        return float(np.int64(digits) / _EXACT_POWERS[_U(-exponent)])
    if abs(exponent) > _MOST_EXPONENT:
        return np.nan
    # Each factor is the sum of two floats, and the product is good to about 100 bits.
    high = float(digits)
    low = float(np.int64(digits - _U(high)))
    power = _POWERS[exponent + _MOST_EXPONENT, 0]
    power_low = _POWERS[exponent + _MOST_EXPONENT, 1]
    product = high * power
    rest = _rounding_error(high, power, product) + (high * power_low + low * power)
    doubt = product * 2.0**-96
    value = product + (rest + doubt)
    return float(value) if value == product + (rest - doubt) else np.nan


@inline
def _rounding_error(a: float, b: float, product: float) -> float:
    """Exactly what the `product` of two floats has lost (Dekker, 1971)."""
    a_high = _high_half(a)
    b_high = _high_half(b)
    a_low = a - a_high
    b_low = b - b_high
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


@inline
def _high_half(value: float) -> float:
    scaled = value * (2.0**27 + 1)
    return scaled - (scaled - value)
