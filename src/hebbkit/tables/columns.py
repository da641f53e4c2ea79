"""From a table to the matrix that a model learns from, the same way every time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.tables.roles import LEARNED, assign_roles
from hebbkit.tables.table import Table, default_names, unique_names

SCALES = ("standard", "none")


@dataclass(frozen=True, eq=False)
class Columns:
    """Which columns are learned from, and their scaling: ``(raw - offset) / scale``."""

    roles: dict[str, str]
    offset: Array
    scale: Array
    named: bool

    @classmethod
    def learn(
        cls, table: Table, columns: Sequence[str] | None, exclude: Sequence[str] | None, scale: str
    ) -> tuple[Self, Array]:
        """Choose and measure the columns. Returns the table's matrix too."""
        standard = checks.one_of("scale", scale, SCALES) == "standard"
        roles = assign_roles(table, columns, exclude)
        raw = table.matrix([name for name, role in roles.items() if role == LEARNED])
        plain = np.zeros(raw.shape[1]), np.ones(raw.shape[1])
        offset, deviation = _mean_and_deviation(raw) if standard else plain
        self = cls(roles, offset, deviation, table.named)
        return self, self._scaled(raw)

    @classmethod
    def unscaled(cls, names: Sequence[str] | None, width: int) -> Self:
        """Every column as it is."""
        roles = dict.fromkeys(names or default_names(width), LEARNED)
        return cls(roles, np.zeros(width), np.ones(width), names is not None)

    @property
    def names(self) -> list[str]:
        """The columns that are learned from."""
        return [name for name, role in self.roles.items() if role == LEARNED]

    def matrix(self, table: Table) -> Array:
        """The scaled matrix of new rows."""
        if not len(table):
            raise InputError(f"{table.source} has no rows.")
        return self._scaled(table.matrix(self._matching(table)))

    def restore(self, scaled: Array) -> Array:
        """Scaled rows in the table's own units."""
        return np.asarray(scaled * self.scale + self.offset)

    def _scaled(self, raw: Array) -> Array:
        if self.offset.any() or (self.scale != 1).any():
            raw -= self.offset
            raw /= self.scale
        return raw

    def _matching(self, table: Table) -> list[str]:
        """The table's names for the learned columns. Unnamed columns are taken in order."""
        if table.named and self.named:
            return [table.find(name) for name in self.names]
        if len(table.names) == len(self.roles):
            return [
                n
                for n, role in zip(table.names, self.roles.values(), strict=True)
                if role == LEARNED
            ]
        if len(table.names) != len(self.names):
            raise InputError(
                f"{table.source} has {len(table.names)} columns, but the model was made "
                f"from {len(self.roles)} and learned from {len(self.names)} of them."
            )
        return table.names


def beside(
    own: pl.DataFrame, results: dict[str, Array], results_first: bool = False
) -> pl.DataFrame:
    """Join results to a table's columns. A column of the same name is kept, under a number."""
    added = pl.DataFrame(results)
    names = unique_names([*added.columns, *own.columns])[added.width :]
    own = own.rename(dict(zip(own.columns, names, strict=True)))
    return added.hstack(own) if results_first else own.hstack(added)


def _mean_and_deviation(raw: Array) -> tuple[Array, Array]:
    """Of each column, safely at any offset or scale. A constant column gets a deviation of 1."""
    low, high = raw.min(axis=0).astype(np.float64), raw.max(axis=0).astype(np.float64)
    middle, reach = low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, 1)
    sums = np.zeros((2, raw.shape[1]))
    for block in spans(len(raw), max(1, 2**16 // raw.shape[1])):
        values = (raw[block] - middle) / reach
        sums += np.einsum("ij->j", values), np.einsum("ij,ij->j", values, values)
    mean, square = sums / len(raw)
    return middle + mean * reach, np.where(high > low, np.sqrt(square - mean**2) * reach, 1)
