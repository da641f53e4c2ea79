"""Pictures of a map: one value per cell."""

import math
from dataclasses import dataclass

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError, suggest
from hebbkit.core.nearest import nearest
from hebbkit.maps.grid import Grid
from hebbkit.maps.som import SOM

# Paul Tol's muted and light colours, which stay distinct to colour-blind eyes.
CATEGORIES = (
    "#88ccee",
    "#ddcc77",
    "#cc6677",
    "#44aa99",
    "#aa4499",
    "#999933",
    "#ee8866",
    "#8f87d0",
    "#117733",
    "#ffaabb",
    "#0077bb",
    "#bbcc33",
)


@dataclass(frozen=True)
class MapView:
    """A value for each unit, and how to colour it. Row 0 is drawn at the top."""

    grid: Grid
    values: Array
    title: str
    label: str
    palette: str
    """A Matplotlib colour map. Light is low, except in viridis."""
    ceiling: float = math.inf
    """Values above it share the top colour."""
    learned: Array | None = None
    """The values on the scale that the map learned, which the colours then follow."""

    @property
    def limits(self) -> tuple[float, float]:
        """The values at the two ends of the colour scale."""
        low, high = float(self.values.min()), min(float(self.values.max()), self.ceiling)
        return low, high if high > low else max(float(self.values.max()), low + 1)


def cells(grid: Grid) -> Array:
    """(units, corners, 2): the outline of each cell."""
    return np.asarray(grid.positions[:, None] + grid.outline)


def extent(grid: Grid) -> tuple[float, float, float, float]:
    """The left, right, top and bottom of the drawing."""
    left, top = grid.positions.min(axis=0) + grid.outline.min(axis=0)
    right, bottom = grid.positions.max(axis=0) + grid.outline.max(axis=0)
    return float(left), float(right), float(top), float(bottom)


def borders(grid: Grid, labels: Array) -> Array:
    """(segments, 2, 2): the edges between cells of different labels, except across seams."""
    a, b = grid.positions[grid.edges[labels[grid.edges[:, 0]] != labels[grid.edges[:, 1]]].T]
    near = np.linalg.norm(b - a, axis=1) < 1.01
    middles, steps = (a + b)[near] / 2, (b - a)[near]
    half = steps[:, ::-1] * [1, -1] * np.linalg.norm(grid.outline[0] - grid.outline[1]) / 2
    return np.stack([middles - half, middles + half], axis=1)


def cluster_colours(grid: Grid, labels: Array, like: Array | None = None) -> Array:
    """Each cluster's place in `CATEGORIES`. Clusters that touch differ, and few colours repeat.

    `like` gives each unit's colour in another cut, which the largest cluster there keeps if it can.
    """
    count = labels.max() + 1
    touching = np.zeros((count, count), bool)
    touching[tuple(labels[grid.edges].T)] = True
    touching |= touching.T
    colours = np.empty(count, int)
    for cluster in range(count):
        earlier = colours[:cluster]
        uses = np.bincount(earlier, minlength=len(CATEGORIES))
        clashes = np.bincount(earlier[touching[cluster, :cluster]], minlength=len(CATEGORIES))
        kept = np.bincount([] if like is None else like[labels == cluster], minlength=len(uses))
        colours[cluster] = np.lexsort((-kept, uses, clashes))[0]
    return colours


def label_places(grid: Grid, labels: Array) -> Array:
    """For each label, the position of its unit nearest the middle of them all."""
    groups = (grid.positions[labels == label] for label in range(labels.max() + 1))
    return np.array(
        [own[((own - np.median(own, axis=0)) ** 2).sum(axis=1).argmin()] for own in groups]
    )


def raster(grid: Grid, longest: int) -> Array:
    """An image of the unit under each pixel, -1 outside the map, for drawing many planes fast."""
    left, right, top, bottom = extent(grid)
    size = max(right - left, bottom - top) / longest
    x, y = (
        np.arange(low + size / 2, max(high, low + size), size)
        for low, high in ((left, right), (top, bottom))
    )
    pixels = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    units = nearest(pixels, grid.positions).units
    towards_edges = grid.outline + np.roll(grid.outline, 1, axis=0)  # unit vectors
    inside = ((pixels - grid.positions[units]) @ towards_edges.T).max(axis=1) <= 0.5 + 1e-9
    return np.where(inside, units, -1).reshape(len(y), len(x))


def u_matrix_view(som: SOM) -> MapView:
    """Dark ridges are gaps between clusters."""
    values = som.u_matrix().ravel()
    ceiling = float(np.quantile(values, 0.99, method="higher"))  # Or one outlier pales the rest.
    return MapView(som.grid_, values, "U-matrix", "distance to neighbours", "YlOrBr", ceiling)


def hits_view(grid: Grid, hits: Array) -> MapView:
    """How many rows each unit wins."""
    return MapView(grid, hits.ravel(), "Hits", "rows", "Blues")


def plane_view(som: SOM, feature: int | str) -> MapView:
    """One feature of every prototype, by name or position, in the data's own units."""
    names = som.prototype_names_
    if isinstance(feature, str):
        if feature not in names:
            raise InputError(f"The map has no feature {feature!r}.{suggest(feature, names)}")
        feature = names.index(feature)
    feature = checks.whole("feature", feature, 0, len(names) - 1)
    values, learned = som.prototypes_[:, feature], som.codebook_[:, feature]
    return MapView(som.grid_, values, names[feature], "", "viridis", learned=learned)
