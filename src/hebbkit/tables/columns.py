"""From a table to the matrix that a model learns from, the same way every time."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from hebbkit.core import checks
from hebbkit.core.allowed import Checked, OneOf
from hebbkit.core.arrays import Array, Data, float_type, frozen
from hebbkit.core.errors import InputError, UnseenCategoryWarning
from hebbkit.core.pieces import Value
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.data import parts as limits
from hebbkit.data.door import as_parts, as_table
from hebbkit.data.names import default_names, unique_names
from hebbkit.data.parts import Parts
from hebbkit.data.table import Table, loosely
from hebbkit.tables import scaling
from hebbkit.tables.categories import MAX_CATEGORIES, codes
from hebbkit.tables.evidence import Findings, examine
from hebbkit.tables.no_data import NoData
from hebbkit.tables.roles import EXCLUDED, LEARNED, find_all, settled_roles, stated_roles

SCALE = OneOf("auto", "standard", "robust", "none")
COLUMN_NAMES = Checked(lambda *_: None, "list of str")
"""Only a table can show whether these are right."""
TRANSFORMS: dict[str, tuple[Any, Any]] = {
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
    "arcsinh": (np.arcsinh, np.sinh),
}
ENCODED = "encoded"

_FLOORS = {"log": 0, "log1p": -1}
_UNSEEN = "Column {!r} has categories that the model has not seen. They are left out of distances."
_SCALING_TABLE: dict[str, Any] = {
    "column": str,
    "transform": str,
    "cofactor": float,
    "centre": float,
    "scale": float,
    "notes": str,
    "missing_values": pl.List(pl.Float64),
}
_PERCENTILES = (np.arange(100) + 0.5) / 100
_TASK_VALUES = 2**21
_GROUP = 16  # Columns are copied a cache line of each row at a time.


class Columns(Value, kind="columns"):
    """Which columns are learned from, and how: ``(transform(raw) - offset) / scale``.

    An encoded column becomes a 0/1 feature per category, which is not scaled. `units` holds the
    unit that each numeric column was written in, such as "kg", or "" for plain numbers. It is
    empty if they are unknown.

    ``scale="auto"`` adds the steps in `hebbkit.tables.scaling`. `cofactors` holds those of the
    columns that it found to be skewed, `traits` lists what else it found in each, and `compressed`
    says that far values are drawn in.

    For drift, `known` counts each numeric column's training values, and `percentiles` holds them in
    the column's own units. Both are empty if there is no such record.
    """

    roles: dict[str, str]
    offset: Array
    scale: Array
    named: bool
    allow_missing: bool = True
    transforms: dict[str, str] = field(default_factory=dict)
    cofactor: float = 5.0
    categories: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    no_data: NoData = field(default_factory=NoData)
    cofactors: dict[str, float] = field(default_factory=dict)
    traits: dict[str, list[str]] = field(default_factory=dict)
    compressed: bool = False
    known: dict[str, int] = field(default_factory=dict)
    percentiles: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        parts: Parts,
        columns: Sequence[str] | None,
        exclude: Sequence[str] | None,
        scale: str,
        *,
        encode: Sequence[str] | None = None,
        transforms: str | Mapping[str, str] | None = None,
        cofactor: float = 5.0,
        missing_values: Sequence[float] | float | None = None,
        allow_missing: bool = True,
    ) -> tuple[Self, Parts]:
        """Choose and measure the columns of tables in one pass, which measures the parts too."""
        head = as_table(parts.head())
        if parts.in_memory and not len(head):
            raise InputError(f"{head.source} has no rows.")
        cofactor = float(cofactor)
        encoded = find_all(head, encode) - find_all(head, exclude)
        stated = stated_roles(head, columns, exclude) | dict.fromkeys(encoded, ENCODED)
        numeric = [name for name, role in stated.items() if role in (None, LEARNED)]
        everywhere = isinstance(transforms, str)
        wanted: Any = dict.fromkeys(numeric, transforms) if everywhere else transforms or {}
        kinds = {head.find(name): kind for name, kind in wanted.items()}
        forward = {name: partial(_forward, kind, cofactor) for name, kind in kinds.items()}
        no_data = NoData([float(code) for code in checks.several(missing_values)])
        n_parts = len(parts.sources)
        look = partial(examine, numeric, encoded, forward, scale == "robust", no_data, n_parts)
        found = parts.reduce(look, Findings.plus, range(n_parts))

        roles = settled_roles(stated, found.evidence, head.source, need=not encoded)
        learned = {name for name, role in roles.items() if role == LEARNED}
        if not everywhere and (unused := set(kinds) - learned):
            raise InputError(
                f"{min(unused)!r} is not a learned numeric column, so it has no transform."
            )
        for name in learned:
            if not found.evidence[name].numbers.size + found.evidence[name].unread:
                raise InputError(f"{head.source}, column {name!r} has no values to learn from.")
        levels = {name: _levels(name, found.levels[name]) for name in roles if name in encoded}
        kinds = {name: kind for name, kind in kinds.items() if name in learned}
        units = {name: found.evidence[name].unit for name in roles if name in learned}
        width = len(learned) + sum(map(len, levels.values()))
        unscaled = np.zeros(width), np.ones(width)
        self = cls(
            roles, *unscaled, head.named, allow_missing, kinds, cofactor, levels, units, no_data
        )
        for feature, name in enumerate(self.sources):
            if name in learned:
                self._fit(feature, name, scale, found)
        lengths = [found.lengths.get(number, 0) for number in range(n_parts)]
        return replace(self, compressed=scale == "auto"), parts.measured(lengths)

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

    @property
    def spreads(self) -> Array | None:
        """What counts as one deviation of each scaled feature, if not its standard deviation."""
        if not self.compressed:
            return None
        return np.array([0.5 if name in self.categories else 1.0 for name in self.sources])

    def features_of(self, columns: Sequence[Any]) -> list[int]:
        """The numbers of the features that some learned columns stand for."""
        names = [checks.one_of("A learned column", column, self.names) for column in columns]
        return np.flatnonzero(np.isin(self.sources, names)).tolist()

    def row_weights(self, X: Data, sample_weight: Any) -> Any:
        """The numbers in the column that `sample_weight` names, or else `sample_weight` itself."""
        if not isinstance(sample_weight, str):
            return sample_weight
        table = as_table(X)
        return table.numbers(table.find(sample_weight)).to_numpy()

    def matrix(self, X: Data) -> Array:
        """The scaled matrix of new rows."""
        table = as_table(X)
        if not len(table):
            raise InputError(f"{table.source} has no rows.")
        features = list(self.values(table, transformed=True))
        out = np.empty((len(table), len(features)), float_type(*features))
        cofactors = np.array([self.cofactors.get(name, 0.0) for name in self.sources])
        groups = []
        for group in spans(len(features), _GROUP):
            columns = [frozen(values, out.dtype) for values in features[group]]
            columns += columns[:1] * (_GROUP - len(columns))
            steps = cofactors[group], self.offset[group], self.scale[group], self.compressed
            groups.append((tuple(columns), *steps, out, group.start))

        def scale(rows: slice) -> None:
            for group in groups:
                scaling.scale_into(*group, (rows.start, rows.stop))

        blocks = spans(len(out), max(_TASK_VALUES // len(features), 256))
        parallel_map(scale, blocks, thread_count())
        return out

    def restore(self, scaled: Array) -> Array:
        """Scaled rows in the table's own units."""
        raw = scaling.expanded(scaled) if self.compressed else np.array(scaled, float)
        raw *= self.scale
        raw += self.offset
        for feature, name in enumerate(self.sources if self.transforms or self.cofactors else ()):
            if name in self.cofactors:
                raw[:, feature] = np.sinh(raw[:, feature]) * self.cofactors[name]
            elif kind := self.transforms.get(name):
                factor = self.cofactor if kind == "arcsinh" else 1.0
                raw[:, feature] = TRANSFORMS[kind][1](raw[:, feature]) * factor
        return raw

    def filled(self, table: Table, scaled: Array) -> pl.DataFrame:
        """The table with its missing cells taken from scaled rows. Other columns are untouched."""
        raw, sources, changed = self.restore(scaled), np.array(self.sources), []
        for name, own in zip(self.names, self.matching(table), strict=True):
            guesses = raw[:, sources == name]
            if name in self.categories:
                known = table.labels(own)
                guessed = pl.Series(self.categories[name]).gather(guesses.argmax(axis=1))
            else:
                values = self.no_data.blanked(name, table.numbers(own, True).to_numpy())
                known = pl.Series(values, nan_to_null=True).cast(float)
                guessed = pl.Series(guesses[:, 0])
            if known.has_nulls():
                changed.append(known.zip_with(known.is_not_null(), guessed).alias(own))
        return table.cells.with_columns(changed)

    def roles_in(self, table: Table) -> dict[str, str]:
        """The roles of those of a table's columns that the model knows, by the table's names."""
        if table.named and self.named:
            roles = {loosely(name): role for name, role in self.roles.items() if role != EXCLUDED}
            roles |= {loosely(name): role for name, role in self.roles.items() if role == EXCLUDED}
            return {name: roles[loosely(name)] for name in table.names if loosely(name) in roles}
        if len(table.names) != len(self.roles):
            return {}
        return dict(zip(table.names, self.roles.values(), strict=True))

    def excluded(self, table: Table) -> list[str]:
        """The table's names for the columns that the user left out."""
        return [name for name, role in self.roles_in(table).items() if role == EXCLUDED]

    def coded(self, table: Table) -> Counter[tuple[float, str]]:
        """Count the cells that hold each no-data code in each column."""
        found: Counter[tuple[float, str]] = Counter()
        for name, own in zip(self.names, self.matching(table), strict=True):
            if name not in self.categories:
                cells = self.no_data.cells(name, table.reading(own).values.to_numpy())
                found.update({(code, name): len(rows) for code, rows in cells.items()})
        return found

    def scaling_table(self) -> pl.DataFrame:
        """Give the table that `TableMap.scaling_table` describes."""
        rows = []
        for name, centre, scale in zip(self.sources, self.offset, self.scale, strict=True):
            if name not in self.categories:
                kind = "arcsinh" if name in self.cofactors else self.transforms.get(name)
                cofactor = self.cofactors.get(name, self.cofactor) if kind == "arcsinh" else None
                notes = ["skewed"] * (name in self.cofactors) + self.traits.get(name, [])
                codes = self.no_data.named + self.no_data.seen.get(name, [])
                rows.append((name, kind, cofactor, centre, scale, ", ".join(notes), codes))
        return pl.DataFrame(rows, _SCALING_TABLE, orient="row")

    def unseen(self, table: Table) -> dict[str, pl.Series]:
        """For each encoded column that has any, the cells whose category was not learned."""
        found = {}
        for name, own in zip(self.names, self.matching(table), strict=True):
            if name in self.categories:
                labels = table.labels(own).drop_nulls()
                found[name] = labels.filter(codes(labels, self.categories[name]).is_null())
        return {name: cells for name, cells in found.items() if len(cells)}

    def values(self, table: Table, transformed: bool = False) -> Iterator[Array]:
        """Yield each feature with NaN for its missing cells, after any transform if asked to."""
        for name, own in zip(self.names, self.matching(table), strict=True):
            if levels := self.categories.get(name):
                labels = table.labels(own)
                found = codes(labels, levels)
                if found.count() < labels.count():
                    warnings.warn(_UNSEEN.format(name), UnseenCategoryWarning, stacklevel=2)
                yield from ((found == code).cast(float).to_numpy() for code in range(len(levels)))
                continue
            written = table.numbers(own, self.allow_missing, self.units.get(name)).to_numpy()
            values = self.no_data.blanked(name, written)
            if values is not written and not self.allow_missing:
                row = int(np.isnan(values).argmax())
                raise InputError(
                    f"{table.where(row)}, column {own!r}: {written[row]:g} stands for a missing "
                    f"value. Fill it in."
                )
            kind = self.transforms.get(name) if transformed else None
            if kind in _FLOORS and len(low := np.flatnonzero(values <= _FLOORS[kind])):
                raise InputError(
                    f"{table.where(low[0])}, column {own!r}: {values[low[0]]:g} has no {kind}. "
                    f"Use log1p for counts with zeros, or arcsinh for values of either sign."
                )
            yield _forward(kind, self.cofactor, values) if kind else values

    def _fit(self, feature: int, name: str, scale: str, found: Findings) -> None:
        """Fill in one numeric column's scaling, while these columns are being learned."""
        limits = found.values[name].limits() if scale == "auto" else [-math.inf, math.inf]
        column, seen = found.values[name].split(*limits)
        self.known[name] = round(column.size)
        self.percentiles[name] = column.quantiles(_PERCENTILES) if column.size else column.values
        if scale != "auto":
            if scale != "none":
                self.offset[feature], self.scale[feature] = found.spreads[name].centre_and_scale()
            return
        self.no_data.limits[name] = limits
        if seen:
            self.no_data.seen[name] = seen
        values = column.values
        with np.errstate(all="ignore"):  # A cell that has no logarithm is named when it is used.
            if name in self.transforms:
                values = _forward(self.transforms[name], self.cofactor, values)
            elif cofactor := scaling.fit_cofactor(column):
                self.cofactors[name] = cofactor
                values = _forward("arcsinh", cofactor, values)
        column = column._replace(values=values).where(np.isfinite(values))
        self.offset[feature], self.scale[feature] = scaling.centre_and_scale(column)
        if traits := scaling.traits(column, self.offset[feature], self.scale[feature]):
            self.traits[name] = traits

    def matching(self, table: Table) -> list[str]:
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


def table_parts(X: Data) -> Parts:
    """Any rows as parts. Those in memory become one table, unless they are too many to densify."""
    if sparse.issparse(X) and math.prod(X.shape) > limits.MOST_HELD:
        return Parts.of(sparse.csr_array(X), 1 + limits.PART_VALUES // X.shape[1])
    parts = as_parts(X)
    return Parts.of(as_table(parts)) if parts.in_memory else parts


def check_transforms(name: str, transforms: object) -> None:
    """Refuse anything but the name of a transform, or such names by column."""
    checks.instance(name, transforms, str | Mapping, "a name, or names by column")
    for kind in transforms.values() if isinstance(transforms, Mapping) else [transforms]:
        checks.one_of("A transform", kind, TRANSFORMS)


def beside(
    own: pl.DataFrame, results: Mapping[str, Array], results_first: bool = False
) -> pl.DataFrame:
    """Join results to a table's columns. A column of the same name is kept, under a number."""
    added = pl.DataFrame(results, nan_to_null=True)
    names = unique_names([*added.columns, *own.columns])[added.width :]
    own = own.rename(dict(zip(own.columns, names, strict=True)))
    return added.hstack(own) if results_first else own.hstack(added)


def _forward(kind: str, cofactor: float, values: Array) -> Array:
    return np.asarray(TRANSFORMS[kind][0](values / cofactor if kind == "arcsinh" else values))


def _levels(name: str, levels: frozenset[str]) -> list[str]:
    if not 0 < len(levels) <= MAX_CATEGORIES:
        problem = f"over {MAX_CATEGORIES}" if levels else "no"
        raise InputError(
            f"{name!r} has {problem} categories; 1 to {MAX_CATEGORIES} can be encoded."
        )
    return sorted(levels)
