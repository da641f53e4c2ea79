"""Sheets of cortex as smooth images."""

import numpy as np
from scipy.ndimage import zoom

from hebbkit.core.arrays import Array


def enlarged(values: Array, wrap: bool, pixels: int = 320) -> Array:
    """A sheet interpolated to about this many pixels a side."""
    factor, mode = max(1, pixels // max(values.shape)), "grid-wrap" if wrap else "nearest"
    return np.asarray(zoom(values, factor, order=1, mode=mode, grid_mode=True))


def preferred_degrees(field: Array, wrap: bool, pixels: int = 320) -> Array:
    """An image of orientations from 0 to 180. The complex field is interpolated, not its angle."""
    return np.asarray(np.degrees(np.angle(enlarged(field, wrap, pixels))) / 2 % 180)
