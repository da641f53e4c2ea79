"""The geometry of a map. Training, measures and drawings all take it from here."""

import math
from functools import cached_property

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.checks import one_of, whole
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Value

LATTICES = ("hex", "rect")
MAX_UNITS = 1_000_000
MAX_SIDE = 10_000


class Grid(Value, kind="grid", eq=True):
    """Units on a hexagonal or rectangular lattice, numbered ``row * columns + column``.

    Adjacent units are 1 apart. On the hexagonal lattice, odd rows sit 0.5 to the right and rows
    are sqrt(3)/2 apart. Squared distances are multiples of 1/4, so they compare exactly.

    Parameters
    ----------
    shape : (int, int)
        Rows and columns. ``(1, n)`` is a chain.
    lattice : {"hex", "rect"}
    wrap : bool
        Join opposite edges into a torus, or the ends of a chain into a ring.

    Examples
    --------
    >>> Grid((3, 3), "hex").neighbours(4).tolist()
    [1, 2, 3, 5, 7, 8]
    """

    shape: tuple[int, int]
    lattice: str = "hex"
    wrap: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.shape, tuple | list | np.ndarray) or np.shape(self.shape) != (2,):
            raise InputError(
                f"shape must be (rows, columns), such as (20, 30); got {self.shape!r}."
            )
        rows, columns = (whole("Each side of shape", side, 1, MAX_SIDE) for side in self.shape)
        object.__setattr__(self, "shape", (rows, columns))
        if self.n_units > MAX_UNITS:
            raise InputError(f"shape {self.shape} is over the limit of {MAX_UNITS:,} units.")
        one_of("lattice", self.lattice, LATTICES)
        if self.wrap not in (True, False):
            raise InputError(f"wrap must be True or False; got {self.wrap!r}.")
        if self.wrap and self.period == 2 and rows % 2:
            raise InputError(
                f"A hexagonal torus needs an even number of rows, or its edges do not meet; "
                f"got {rows}. Use {rows + 1} rows, or the 'rect' lattice."
            )

    @property
    def n_units(self) -> int:
        """The number of units."""
        return self.shape[0] * self.shape[1]

    @property
    def period(self) -> int:
        """After how many rows the lattice repeats: 2 where odd rows are shifted, otherwise 1."""
        return 2 if self.lattice == "hex" and self.shape[0] > 1 else 1

    @cached_property
    def positions(self) -> Array:
        """(units, 2): each unit's x and y."""
        rows, columns = np.divmod(np.arange(self.n_units), self.shape[1])
        return np.column_stack([columns + self._shift(rows), rows * math.sqrt(self._row_gap2)])

    @property
    def outline(self) -> Array:
        """(corners, 2): the corners of a cell, relative to its unit."""
        corners = 6 if self.lattice == "hex" else 4
        angles = (2 * np.arange(corners) + 1) * np.pi / corners
        radius = 0.5 / math.cos(math.pi / corners)
        return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])

    def vertical2(self, row_steps: Array) -> Array:
        """The squared vertical distance across a number of rows, the shorter way round."""
        return np.asarray(self._shorter(row_steps, self.shape[0]) ** 2 * self._row_gap2)

    def horizontal2(self, column_steps: Array, from_row: int | Array, to_row: int | Array) -> Array:
        """The squared horizontal distance across a number of columns, between two rows."""
        steps = column_steps + (self._shift(to_row) - self._shift(from_row))
        return self._shorter(steps, self.shape[1]) ** 2

    def squared_distances(self, a: int | Array, b: int | Array) -> Array:
        """Squared distances on the grid between units `a` and `b`, which broadcast."""
        (row_a, column_a), (row_b, column_b) = (np.divmod(u, self.shape[1]) for u in (a, b))
        vertical = self.vertical2(row_b - row_a)
        return np.asarray(vertical + self.horizontal2(column_b - column_a, row_a, row_b))

    def offsets(self, a: Array, b: Array) -> Array:
        """(pairs, 2): x and y from units `a` to `b`, the shorter way round."""
        offsets = self.positions[b] - self.positions[a]
        return np.asarray(offsets - self._size * np.rint(offsets / self._size) * self.wrap)

    def unrolled(self, places: Array) -> Array:
        """Coordinates in which places that are near across a seam are near: circles, if wrapped."""
        angles, radii = 2 * np.pi * places / self._size, self._size / (2 * np.pi)
        return np.hstack([radii * np.cos(angles), radii * np.sin(angles)]) if self.wrap else places

    def touching(self, a: int | Array, b: int | Array) -> Array:
        """Whether cells are the same or share an edge or corner: 6 others on hex, 8 on rect."""
        return self.squared_distances(a, b) <= (1 if self.lattice == "hex" else 2)

    def neighbours(self, unit: int) -> Array:
        """The units 1 away from a unit."""
        return np.flatnonzero(self.squared_distances(unit, np.arange(self.n_units)) == 1)

    @cached_property
    def edges(self) -> Array:
        """(pairs, 2): every pair of units 1 apart, once, the lower unit first."""
        n_rows, n_columns = self.shape
        units = np.arange(self.n_units)
        rows, columns = np.divmod(units, n_columns)
        keys = []
        for down, right in ((0, 1), (1, -1), (1, 0), (1, 1)):
            others = (rows + down) % n_rows * n_columns + (columns + right) % n_columns
            key = np.minimum(units, others) * self.n_units + np.maximum(units, others)
            keys.append(key[self.squared_distances(units, others) == 1])
        return np.column_stack(np.divmod(np.unique(np.concatenate(keys)), self.n_units))

    @property
    def _size(self) -> Array:
        return np.array([self.shape[1], self.shape[0] * math.sqrt(self._row_gap2)])

    @property
    def _row_gap2(self) -> float:
        return 0.75 if self.lattice == "hex" else 1.0

    def _shift(self, rows: int | Array) -> float | Array:
        return rows % self.period * 0.5

    def _shorter(self, steps: Array, around: int) -> Array:
        steps = np.abs(steps)
        return np.minimum(steps, around - steps) if self.wrap else steps
