"""Letters as small pictures, for demos that need patterns one can recognise."""

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from hebbkit.core.arrays import Array

SHAPE = (24, 24)


def glyphs(letters: str) -> Array:
    """A -1/+1 row for each letter, in the bold face that ships with Matplotlib."""
    down, across = np.indices(SHAPE).reshape(2, -1) - (np.array(SHAPE)[:, None] - 1) / 2
    rows = []
    for letter in letters:
        outline = TextPath((0, 0), letter, 26, FontProperties(family="DejaVu Sans", weight="bold"))
        pixels = np.column_stack([across, -down]) + outline.get_extents().get_points().mean(axis=0)
        # A pixel is ink if an odd number of contours enclose it.
        contours = map(Path, outline.to_polygons())
        inside = sum(contour.contains_points(pixels).astype(int) for contour in contours)
        rows.append(inside % 2 * 2.0 - 1)
    return np.array(rows)
