"""The rows that a page holds: all of them, or past its limits, a fair sample and the unusual ones.

Each row has a key that follows from its number, and a sample is the rows with the lowest keys. So
parts hold the same rows as the whole, and a sample can be thinned whenever its text grows too long.
"""

import dataclasses
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type
from hebbkit.data.table import Table
from hebbkit.reports.cells import Cells, Sample
from hebbkit.tables.columns import Columns
from hebbkit.tables.roles import EXCLUDED, LEARNED, is_named_as_identifier

MOST_ROWS = 250_000
MOST_CELLS = 5_000_000
MOST_COLUMNS = 2000
MOST_TEXT = 24_000_000
"""This many bytes of different texts."""
LEAST_UNUSUAL = 20

_SPARE = 10  # One part in so many of a sample's room is for unusual rows, and one for small units.
_THINNING = 0.75
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread evenly over any run of rows, and never repeat.


@dataclasses.dataclass(frozen=True)
class Quota:
    """How many of a table's rows there is `room` for, and the score above which one is unusual."""

    n_rows: int
    n_units: int
    threshold: float
    room: int = MOST_ROWS

    def unusual(self, scores: Array) -> Array:
        """The places of the unusual rows, from the most unusual."""
        scores = np.nan_to_num(scores, nan=0)
        count = int(np.count_nonzero(scores > self.threshold))
        count = min(max(min(count, self.room // _SPARE), LEAST_UNUSUAL), len(scores))
        candidates = np.flatnonzero((scores >= np.partition(scores, -count)[-count]) & (scores > 0))
        return np.asarray(candidates[np.argsort(-scores[candidates], kind="stable")[:count]])

    def fair(self, numbers: Array, units: Array) -> Array:
        """Whether each row is in the sample, which has a few rows of even the smallest unit."""
        if self.n_rows <= self.room:
            return np.ones(len(numbers), bool)
        keys = (numbers + 1) * _GOLDEN % 1
        is_taken = keys < (1 - 2 / _SPARE) * self.room / self.n_rows
        least = max(self.room // (_SPARE * self.n_units), 1)
        is_short = np.bincount(units[is_taken] + 1, minlength=self.n_units + 1) < least
        rows = np.flatnonzero(is_short[units + 1])
        rows = rows[np.argsort(units[rows] + keys[rows])]
        ranks = np.arange(len(rows)) - np.searchsorted(units[rows], units[rows])
        is_taken[rows[ranks < least]] = True
        return np.asarray(is_taken)

    def chosen(self, numbers: Array, units: Array, scores: Array) -> Array:
        """The places of the rows to hold."""
        is_held = self.fair(numbers, units)
        is_held[self.unusual(scores)] = True
        return np.flatnonzero(is_held)


@dataclasses.dataclass(frozen=True)
class HeldRows:
    """Rows in their table's order, with their `numbers` in it, which count from 0."""

    quota: Quota
    numbers: Array
    results: dict[str, Array]
    """Each row's "unit", "x", "y", "distance" and "anomaly"."""
    columns: dict[str, Cells]
    roles: dict[str, str]
    """Those of the columns that the model knows, by the table's names."""
    sources: dict[str, str]
    """For each learned column, the table's name for it."""
    n_left_out: int
    """The number of columns past the limit."""
    image: tuple[int, int] | None

    @classmethod
    def of(
        cls,
        table: Table,
        start: int,
        results: Mapping[str, Array],
        columns: Columns,
        shown: Collection[str],
        quota: Quota,
    ) -> HeldRows:
        """Choose from a part. No excluded column is held, unless it is among those `shown`."""
        sources = dict(zip(columns.names, columns.matching(table), strict=True))
        roles = {own: columns.roles[name] for name, own in sources.items()}
        roles = columns.roles_in(table) | roles
        allowed = [name for name in table.names if roles.get(name) != EXCLUDED or name in shown]
        unexamined = (name for name in allowed if roles.get(name) in (EXCLUDED, "not chosen"))
        roles |= dict.fromkeys(filter(is_named_as_identifier, unexamined), "identifier")
        names = _most_telling(allowed, roles, shown)
        quota, rows, kept = _choose(quota, len(names), start, results)
        sample = Sample(table, rows)
        cells = {name: Cells.of(sample, name, roles.get(name)) for name in names}
        for name, own in sources.items():
            if own in cells and (values := cells[own].values) is not None:
                for coded in columns.no_data.cells(name, values).values():
                    cells[own] = cells[own].without(coded)
        left_out = len(allowed) - len(names)
        held = cls(
            quota, start + rows, kept, cells, roles, sources, left_out, table.image
        )._thinned()
        copies = {name: own.copied() for name, own in held.columns.items()}
        return dataclasses.replace(held, columns=copies)

    @classmethod
    def of_matrix(
        cls,
        matrix: Array,
        start: int,
        results: Mapping[str, Array],
        features: list[str],
        image: tuple[int, int] | None,
        quota: Quota,
    ) -> HeldRows:
        """Choose from a part that is dense or sparse, of which every column was learned from."""
        names = features[:MOST_COLUMNS]
        quota, rows, kept = _choose(quota, len(names), start, results)
        values = matrix[rows][:, :MOST_COLUMNS]
        values = sparse.csr_array(values).toarray() if sparse.issparse(values) else values
        by_column = np.array(values.T, float_type(values), order="C")
        cells = dict(zip(names, map(Cells, by_column), strict=True))
        roles = dict.fromkeys(names, LEARNED)
        sources = {name: name for name in names}
        left_out = len(features) - len(names)
        return cls(quota, start + rows, kept, cells, roles, sources, left_out, image)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def units(self) -> Array:
        """Each row's unit."""
        return self.results["unit"]

    @cached_property
    def unusual(self) -> Array:
        """The places of the unusual rows, from the most unusual."""
        return self.quota.unusual(self.results["anomaly"])

    def plus(self, *later: HeldRows) -> HeldRows:
        """Add later rows. Every row is copied, so it is quicker to add several parts at once."""
        every = [self, *later]
        quota = min((held.quota for held in every), key=lambda quota: quota.room)
        numbers = np.concatenate([held.numbers for held in every])
        results = {key: np.concatenate([own.results[key] for own in every]) for key in self.results}
        rows = quota.chosen(numbers, results["unit"], results["anomaly"])
        return dataclasses.replace(
            self,
            quota=quota,
            numbers=numbers[rows],
            results={key: values[rows] for key, values in results.items()},
            columns={
                name: own.plus(*(held.columns[name] for held in later)).take(rows)
                for name, own in self.columns.items()
            },
        )._thinned()

    def take(self, rows: Array) -> HeldRows:
        """The rows at some places."""
        return dataclasses.replace(
            self,
            numbers=self.numbers[rows],
            results={key: values[rows] for key, values in self.results.items()},
            columns={name: cells.take(rows) for name, cells in self.columns.items()},
        )

    def _within(self, quota: Quota) -> HeldRows:
        rows = quota.chosen(self.numbers, self.units, self.results["anomaly"])
        return dataclasses.replace(self if len(rows) == len(self) else self.take(rows), quota=quota)

    def _thinned(self) -> HeldRows:
        held = self
        while held.quota.room and held._has_too_much_text():
            room = int(held.quota.room * _THINNING)
            held = held._within(dataclasses.replace(held.quota, room=room))
        return held

    def _has_too_much_text(self) -> bool:
        texts = [cells.text for cells in self.columns.values() if cells.text is not None]
        if sum(text.str.len_bytes().cast(int).sum() for text in texts) <= MOST_TEXT:
            return False
        return sum(text.unique().str.len_bytes().cast(int).sum() for text in texts) > MOST_TEXT


def _choose(
    quota: Quota, n_columns: int, start: int, results: Mapping[str, Array]
) -> tuple[Quota, Array, dict[str, Array]]:
    """The quota for so many columns, the rows of a part that it takes, and their results."""
    quota = dataclasses.replace(quota, room=min(MOST_ROWS, MOST_CELLS // n_columns))
    units = results["unit"]
    rows = quota.chosen(start + np.arange(len(units)), units, results["anomaly"])
    kept = {name: results[name][rows] for name in ("unit", "x", "y", "distance", "anomaly")}
    return quota, rows, kept


def _most_telling(names: list[str], roles: Mapping[str, str], shown: Collection[str]) -> list[str]:
    """The columns that fit in a page: those asked for, a few carried ones, and the first others."""
    if len(names) <= MOST_COLUMNS:
        return names
    carried = [name for name in names if roles.get(name) not in (LEARNED, "constant", "empty")]
    learned = [name for name in names if roles.get(name) == LEARNED]
    ranked = dict.fromkeys([*shown, *carried[: MOST_COLUMNS // 10], *learned, *names])
    kept = set(list(ranked)[:MOST_COLUMNS])
    return [name for name in names if name in kept]
