"""From a table to the matrix that a model learns from, the same way every time."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from hebbkit.core import checks
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.threads import spans
from hebbkit.tables.roles import LEARNED, assign_roles, find_all
from hebbkit.tables.table import Table, default_names, stack, unique_names

SCALES = ("standard", "robust", "none")
TRANSFORMS: dict[str, tuple[Any, Any]] = {
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
    "arcsinh": (np.arcsinh, np.sinh),
}
ENCODED = "encoded"
MAX_CATEGORIES = 200


@dataclass(frozen=True, eq=False)
class Columns:
    """Which columns are learned from, and how: ``(transform(raw) - offset) / scale``.

    An encoded column becomes a 0/1 feature per category, which is not scaled.
    """

    roles: dict[str, str]
    offset: Array
    scale: Array
    named: bool
    allow_missing: bool = True
    transforms: dict[str, str] = field(default_factory=dict)
    cofactor: float = 5.0
    categories: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        table: Table,
        columns: Sequence[str] | None,
        exclude: Sequence[str] | None,
        scale: str,
        *,
        encode: Sequence[str] | None = None,
        transforms: str | Mapping[str, str] | None = None,
        cofactor: float = 5.0,
        allow_missing: bool = True,
    ) -> tuple[Self, Array]:
        """Choose and measure the columns. Returns the table's matrix too."""
        checks.one_of("scale", scale, SCALES)
        encoded = find_all(table, encode or ())
        roles = assign_roles(table, columns, exclude, dict.fromkeys(encoded, ENCODED))
        numeric = [name for name, role in roles.items() if role == LEARNED]
        wanted = (
            dict.fromkeys(numeric, transforms) if isinstance(transforms, str) else transforms or {}
        )
        chosen = {
            table.find(n): checks.one_of("A transform", t, TRANSFORMS) for n, t in wanted.items()
        }
        if unused := set(chosen) - set(numeric):
            raise InputError(
                f"{min(unused)!r} is not a learned numeric column, so it has no transform."
            )
        levels = {name: _levels(table, name) for name in roles if name in encoded}
        blank = np.empty(0)
        self = cls(
            roles,
            blank,
            blank,
            table.named,
            allow_missing,
            chosen,
            checks.real("cofactor", cofactor, above=0),
            levels,
        )
        raw = self._transformed(table, self.names)
        offset, spread = np.zeros(raw.shape[1]), np.ones(raw.shape[1])
        if scale != "none":
            offset, spread = _mean_and_deviation(raw)
        for feature in range(raw.shape[1] if scale == "robust" else 0):
            low, offset[feature], high = np.nanquantile(raw[:, feature], [0.25, 0.5, 0.75])
            spread[feature] = (high - low) / 1.349 or spread[
                feature
            ]  # As an SD, for Gaussian data.
        flags = np.isin(self.sources, list(levels))
        self = replace(self, offset=np.where(flags, 0, offset), scale=np.where(flags, 1, spread))
        return self, self._scaled(raw)

    @classmethod
    def unscaled(cls, names: Sequence[str] | None, width: int) -> Self:
        """Every column as it is."""
        roles = dict.fromkeys(names or default_names(width), LEARNED)
        return cls(roles, np.zeros(width), np.ones(width), names is not None)

    @property
    def names(self) -> list[str]:
        """The columns that are learned from."""
        return [name for name, role in self.roles.items() if role in (LEARNED, ENCODED)]

    @property
    def sources(self) -> list[str]:
        """The column behind each feature."""
        return [name for name in self.names for _ in self.categories.get(name, [name])]

    @property
    def features(self) -> list[str]:
        """The name of each feature."""
        levels = (
            [f"{n}={level}" for level in self.categories[n]] if n in self.categories else [n]
            for n in self.names
        )
        return unique_names(itertools.chain.from_iterable(levels))

    def matrix(self, table: Table) -> Array:
        """The scaled matrix of new rows."""
        if not len(table):
            raise InputError(f"{table.source} has no rows.")
        return self._scaled(self._transformed(table, self._matching(table)))

    def restore(self, scaled: Array) -> Array:
        """Scaled rows in the table's own units."""
        raw = np.asarray(scaled * self.scale + self.offset)
        for feature, name in enumerate(self.sources if self.transforms else ()):
            if kind := self.transforms.get(name):
                raw[:, feature] = TRANSFORMS[kind][1](raw[:, feature]) * self._divisor(kind)
        return raw

    def filled(self, table: Table, scaled: Array) -> pl.DataFrame:
        """The table with its missing cells taken from scaled rows. Other columns are untouched."""
        raw, sources, changed = self.restore(scaled), np.array(self.sources), []
        for name, own in zip(self.names, self._matching(table), strict=True):
            guesses = raw[:, sources == name]
            if name in self.categories:
                known, guessed = (
                    table.labels(own),
                    pl.Series(self.categories[name]).gather(guesses.argmax(axis=1)),
                )
            else:
                known, guessed = table.numbers(own, True).cast(float), pl.Series(guesses[:, 0])
            if known.has_nulls():
                changed.append(known.zip_with(known.is_not_null(), guessed).alias(own))
        return table.cells.with_columns(changed)

    def _divisor(self, kind: str) -> float:
        return self.cofactor if kind == "arcsinh" else 1.0

    def _transformed(self, table: Table, own_names: list[str]) -> Array:
        columns = []
        for name, own in zip(self.names, own_names, strict=True):
            if levels := self.categories.get(name):  # A category not seen before counts as missing.
                codes = table.labels(own).cast(pl.Enum(levels), strict=False).to_physical()
                columns += [(codes == code).cast(float) for code in range(len(levels))]
                continue
            values = table.numbers(own, self.allow_missing)
            if not len(self.offset) and not values.count():
                raise InputError(f"{table.source}, column {own!r} has no values to learn from.")
            if kind := self.transforms.get(name):
                floor = {"log": 0, "log1p": -1}.get(kind, -np.inf)
                if len(low := (values <= floor).arg_true()):
                    raise InputError(
                        f"{table.where(low[0])}, column {own!r}: {values[low[0]]:g} has no {kind}. "
                        f"Use log1p for counts with zeros, or arcsinh for values of either sign."
                    )
                values = pl.Series(TRANSFORMS[kind][0](values.to_numpy() / self._divisor(kind)))
            columns.append(values)
        return stack(columns)

    def _scaled(self, raw: Array) -> Array:
        if self.offset.any() or (self.scale != 1).any():
            for block in spans(len(raw), 1 + 2**15 // raw.shape[1]):
                raw[block] = (raw[block] - self.offset) / self.scale
        return raw

    def _matching(self, table: Table) -> list[str]:
        """The table's names for the learned columns. Unnamed columns are taken in order."""
        if table.named and self.named:
            return [table.find(name) for name in self.names]
        if len(table.names) == len(self.roles):
            return [
                n
                for n, role in zip(table.names, self.roles.values(), strict=True)
                if role in (LEARNED, ENCODED)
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
    added = pl.DataFrame(results, nan_to_null=True)
    names = unique_names([*added.columns, *own.columns])[added.width :]
    own = own.rename(dict(zip(own.columns, names, strict=True)))
    return added.hstack(own) if results_first else own.hstack(added)


def _levels(table: Table, name: str) -> list[str]:
    levels = table.labels(name).drop_nulls().unique().sort().to_list()
    if not 0 < len(levels) <= MAX_CATEGORIES:
        raise InputError(
            f"{name!r} has {len(levels):,} categories; 1 to {MAX_CATEGORIES} can be encoded."
        )
    return levels


def _mean_and_deviation(raw: Array) -> tuple[Array, Array]:
    """Of each column's known values, at any offset or scale. A constant column's deviation is 1."""
    moments = np.zeros((5, raw.shape[1]))
    _moments(frozen(raw), moments)
    first, reach, count, sums, squares = moments
    mean = sums / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 0)) * reach
    return first + mean * reach, np.where(deviation > 0, deviation, 1)


@kernel
def _moments(raw: Array, out: Array) -> None:
    """By column: a known value, the furthest reach from it, then sums in units of that reach."""
    origin, reach, count, sums, squares = out[0], out[1], out[2], out[3], out[4]
    for row in range(len(raw)):
        for j in range(raw.shape[1]):
            if raw[row, j] == raw[row, j]:
                origin[j] = origin[j] if count[j] else raw[row, j]
                reach[j], count[j] = max(reach[j], abs(raw[row, j] - origin[j])), count[j] + 1
    for row in range(len(raw)):
        for j in range(raw.shape[1]):
            value = (raw[row, j] - origin[j]) / reach[j]
            value = value if value == value else 0.0
            sums[j], squares[j] = sums[j] + value, squares[j] + value * value
