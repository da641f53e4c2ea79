"""Measures of orientation and dominance maps, from a model or from imaging.

An orientation map is complex, ``selectivity * exp(2j * angle)``, or real angles in radians.
`wrap` says that opposite edges of the map join, as they do in the models.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError


class Pinwheels(NamedTuple):
    """Points around which every orientation occurs once."""

    positions: Array
    """(pinwheels, 2): x and y in pixels, at the centre of the 2 x 2 cell that holds each."""
    signs: Array
    """+1 where the angle grows from the x axis towards the y axis, otherwise -1."""


def as_field(orientation: ArrayLike) -> Array:
    """An orientation map in complex form."""
    values = _sheet(orientation)
    if np.iscomplexobj(values):
        return values
    if np.abs(values).max() > 2 * np.pi + 1e-6:
        raise InputError("Orientations must be in radians. Convert degrees with np.radians.")
    return np.asarray(np.exp(2j * values))


def pinwheels(orientation: ArrayLike, wrap: bool = False) -> Pinwheels:
    """Find each cell round which the phase turns by a whole circle.

    Parameters
    ----------
    orientation : array-like of shape (height, width)
        A complex field, or angles in radians.
    wrap : bool
        Whether the sheet is a torus.

    Returns
    -------
    Pinwheels
        Their positions and signs.
    """
    z = np.pad(as_field(orientation), (0, int(wrap)), "wrap")
    across, down = np.angle(z[:, 1:] * z[:, :-1].conj()), np.angle(z[1:] * z[:-1].conj())
    turns = np.rint((across[:-1] + down[:, 1:] - across[1:] - down[:, :-1]) / (2 * np.pi))
    return Pinwheels(np.argwhere(turns)[:, ::-1] + 0.5, turns[turns != 0].astype(int))


def column_spacing(field: ArrayLike) -> float:
    """The period, in pixels, of a dominance map or of a complex orientation map (`as_field`).

    It comes from the mean wavenumber, weighted by power, around the strongest ring of the spectrum.

    Parameters
    ----------
    field : array-like of shape (height, width)

    Returns
    -------
    float
    """
    values = _sheet(field)
    power, side = np.abs(np.fft.fft2(values - values.mean())) ** 2, min(values.shape)
    radius = side * np.hypot(*np.meshgrid(*map(np.fft.fftfreq, values.shape), indexing="ij"))
    rings = np.rint(radius).astype(int).ravel()
    means = np.bincount(rings, power.ravel())[1:] / np.maximum(np.bincount(rings)[1:], 1)
    if not means.any():
        raise InputError("The map is uniform, so it has no columns.")
    near = np.abs(radius / (1 + means.argmax()) - 1) <= 0.5
    return float(side / np.average(radius[near], weights=power[near]))


def pinwheel_density(orientation: ArrayLike, wrap: bool = False) -> float:
    """Pinwheels per squared column spacing. Check selectivity first: mere noise also scores 3.

    Parameters
    ----------
    orientation : array-like of shape (height, width)
        A complex field, or angles in radians.
    wrap : bool
        Whether the sheet is a torus.

    Returns
    -------
    float
    """
    z = as_field(orientation)
    cells = np.prod(np.subtract(z.shape, not wrap))
    return float(len(pinwheels(z, wrap).signs) * column_spacing(z) ** 2 / cells)


def crossing_angles(orientation: ArrayLike, dominance: ArrayLike, wrap: bool = False) -> Array:
    """Degrees between lines of equal orientation and the borders of the eyes' columns.

    There is one for each pixel on a border. Unrelated maps average 45.

    Parameters
    ----------
    orientation : array-like of shape (height, width)
        A complex field, or angles in radians.
    dominance : array-like of shape (height, width)
        Positive for one eye, and negative for the other.
    wrap : bool
        Whether the sheet is a torus.

    Returns
    -------
    ndarray
    """
    z, eye = _both(orientation, dominance)
    turning = [np.imag(z.conj() * slope) for slope in _slopes(z, wrap)]
    sloping = _slopes(eye, wrap)
    between = np.arctan2(*turning) - np.arctan2(*sloping)
    padded = np.pad(eye > 0, (0, 1), "wrap" if wrap else "edge")
    border = (padded[:-1, :-1] != padded[1:, :-1]) | (padded[:-1, :-1] != padded[:-1, 1:])
    return np.asarray(np.degrees(np.arccos(np.abs(np.cos(between[border])))))


def dominance_at_pinwheels(
    orientation: ArrayLike, dominance: ArrayLike, wrap: bool = False
) -> float:
    """Mean absolute dominance at pinwheels, over that everywhere. Above 1, they avoid borders.

    Parameters
    ----------
    orientation : array-like of shape (height, width)
        A complex field, or angles in radians.
    dominance : array-like of shape (height, width)
        Positive for one eye, and negative for the other.
    wrap : bool
        Whether the sheet is a torus.

    Returns
    -------
    float
    """
    z, eye = _both(orientation, dominance)
    x, y = pinwheels(z, wrap).positions.astype(int).T
    padded = np.pad(eye, (0, 1), "wrap")
    centres = (padded[y, x] + padded[y + 1, x] + padded[y, x + 1] + padded[y + 1, x + 1]) / 4
    return float(np.abs(centres).mean() / np.abs(eye).mean())


def _sheet(values: ArrayLike) -> Array:
    sheet = np.asarray(values)
    if sheet.ndim != 2 or min(sheet.shape) < 2 or not np.isfinite(sheet).all():
        raise InputError("A map must be a 2-D array without missing values. Crop it to the tissue.")
    return sheet


def _both(orientation: ArrayLike, dominance: ArrayLike) -> tuple[Array, Array]:
    z, eye = as_field(orientation), _sheet(dominance)
    if z.shape != eye.shape:
        raise InputError(f"The two maps differ in shape: {z.shape} and {eye.shape}.")
    return z, eye


def _slopes(values: Array, wrap: bool) -> list[Array]:
    padded = np.pad(values, 1, "wrap" if wrap else "edge")
    return [padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]]
