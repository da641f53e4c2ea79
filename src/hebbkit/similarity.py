"""How alike two patterns are.

Each function compares along the last axis and broadcasts over the others, so it takes two
patterns, two lists of patterns pair by pair, or a list and one pattern.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core.arrays import Array
from hebbkit.core.checks import one_of, require_finite
from hebbkit.core.errors import InputError


def dot(a: ArrayLike, b: ArrayLike) -> Any:
    """The dot product: for 0/1 patterns, how many active units they share.

    Parameters
    ----------
    a, b : array-like of shape (..., units)

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> float(dot([1, 0, 1, 1], [1, 1, 0, 1]))
    2.0
    """
    return np.vecdot(*_pair(a, b))


def normalised_dot(a: ArrayLike, b: ArrayLike) -> Any:
    """The dot product divided by the number of units: for -1/+1 patterns, their overlap.

    Parameters
    ----------
    a, b : array-like of shape (..., units)

    Returns
    -------
    float or ndarray
    """
    return dot(a, b) / np.shape(a)[-1]


def strength(a: ArrayLike) -> Any:
    """A pattern's normalised dot product with itself.

    Parameters
    ----------
    a : array-like of shape (..., units)

    Returns
    -------
    float or ndarray
    """
    return normalised_dot(a, a)


def cosine(a: ArrayLike, b: ArrayLike) -> Any:
    """The cosine of the angle between patterns; 0 if either is all zeros.

    Parameters
    ----------
    a, b : array-like of shape (..., units)

    Returns
    -------
    float or ndarray
    """
    return np.clip(np.vecdot(*map(_direction, _pair(a, b))), -1, 1)


def correlation(a: ArrayLike, b: ArrayLike) -> Any:
    """Pearson's correlation across units; 0 if either pattern is constant.

    Parameters
    ----------
    a, b : array-like of shape (..., units)

    Returns
    -------
    float or ndarray
    """
    return cosine(*map(_centred, _pair(a, b)))


def angle(a: ArrayLike, b: ArrayLike) -> Any:
    """The angle between patterns, in degrees.

    Parameters
    ----------
    a, b : array-like of shape (..., units)

    Returns
    -------
    float or ndarray
    """
    return np.degrees(np.arccos(cosine(a, b)))


def orthogonality_table(
    patterns: ArrayLike, measure: str = "dot", others: ArrayLike | None = None
) -> Array:
    """Every pattern compared with every other, or with `others`. Orthogonal pairs give 0, or 90.

    Parameters
    ----------
    patterns : array-like of shape (patterns, units)
    measure : {"dot", "normalised_dot", "cosine", "correlation", "angle"}
    others : array-like of shape (others, units), optional

    Returns
    -------
    ndarray of shape (patterns, others)
    """
    one_of("measure", measure, ("dot", "normalised_dot", "cosine", "correlation", "angle"))
    a, b = map(np.atleast_2d, _pair(patterns, patterns if others is None else others))
    if measure.endswith("dot"):
        return np.asarray(a @ b.T / (1 if measure == "dot" else a.shape[1]))
    a, b = (_direction(_centred(rows) if measure == "correlation" else rows) for rows in (a, b))
    cosines = np.clip(a @ b.T, -1, 1)
    if others is None:
        np.fill_diagonal(cosines, a.any(axis=1))
    return np.asarray(np.degrees(np.arccos(cosines)) if measure == "angle" else cosines)


def _pair(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    a, b = (np.atleast_1d(np.asarray(pattern, dtype=np.float64)) for pattern in (a, b))
    if a.shape[-1] != b.shape[-1]:
        raise InputError(f"Patterns of {a.shape[-1]} and {b.shape[-1]} units cannot be compared.")
    for patterns in (a, b):
        require_finite(patterns.reshape(-1, patterns.shape[-1]), "the patterns")
    return a, b


def _centred(a: Array) -> Array:
    a = a - a[..., :1]  # A constant pattern becomes exactly zero.
    return np.asarray(a - a.mean(axis=-1, keepdims=True))


def _direction(a: Array) -> Array:
    largest = np.abs(a).max(axis=-1, keepdims=True)
    a = a / np.where(largest > 0, largest, 1)
    return np.asarray(a / np.maximum(np.linalg.norm(a, axis=-1, keepdims=True), 1))
