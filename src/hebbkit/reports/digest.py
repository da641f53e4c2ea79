"""All that a report needs of a table, from one pass over its parts."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.data.door import as_table, portable
from hebbkit.data.joined import Joined
from hebbkit.data.order import stratified
from hebbkit.data.parts import Parts, merged, required
from hebbkit.data.table import TEXT_TYPES, Table
from hebbkit.io.writing import write_csv
from hebbkit.maps.clusters import Profile
from hebbkit.maps.measures import Fit
from hebbkit.maps.som import SOM
from hebbkit.reports import data
from hebbkit.tables.roles import find_all
from hebbkit.tables.table_map import TableMap

_SAMPLE_CELLS = 2_000_000
_MOST_UNSEEN = 20


class Digest(NamedTuple):
    """Totals over all the rows, and the cells of all or an even sample of them."""

    fit: Fit
    profile: Profile
    missing: Array
    """By feature."""
    unseen: dict[str, Counter[str]]
    """By encoded column, the commonest categories that the model has not seen."""
    unusual: int
    """How many rows score as the most anomalous 1% of the training rows did."""
    anomalies: list[dict[str, Any]]
    tables: list[Table]
    numbers: list[Array]
    units: list[Array]

    def plus(self, later: "Digest") -> "Digest":
        """Of both sets of rows."""
        anomalies = sorted(self.anomalies + later.anomalies, key=lambda row: -row["score"])
        unseen = {
            name: self.unseen.get(name, Counter()) + later.unseen.get(name, Counter())
            for name in self.unseen | later.unseen
        }
        return Digest(
            self.fit.plus(later.fit),
            self.profile.plus(later.profile),
            self.missing + later.missing,
            unseen,
            self.unusual + later.unusual,
            anomalies[: data.MOST_ANOMALIES],
            self.tables + later.tables,
            self.numbers + later.numbers,
            self.units + later.units,
        )

    def sample(self) -> tuple[Table, Array, Array]:
        """The kept cells, and each of those rows' number and unit."""
        table = Joined.of(self.tables, labelled=False) if len(self.tables) > 1 else self.tables[0]
        return table, np.concatenate(self.numbers), np.concatenate(self.units)


def digest(
    model: SOM, X: Any, rows: BinaryIO | None = None, watch: Any = None, shown: Sequence[str] = ()
) -> Digest:
    """Digest a table or `Parts`. A `TableMap` can write its `row_table` to `rows` as it goes.

    `watch` is told the share that is done. The digest keeps no cell of a column that the model
    excludes, unless that column is among those to be `shown`.
    """
    parts = X.measured() if isinstance(X, Parts) else Parts.of(_sized(X))
    starts, _ = parts.starts, (model.unit_clusters_, model._isolation())  # Found once, for all.
    cells = starts[-1] * (model.n_features_in_ + 4)
    share = min(1, _SAMPLE_CELLS / cells) if len(starts) > 2 else 1
    each = partial(_digest, portable(model, parts), share, rows is not None, shown)

    def written() -> Iterator[Digest]:
        results = parts.map(each, starts[:-1])
        for (part, frame), start, done in zip(results, starts, starts[1:], strict=False):
            if rows is not None and frame is not None:
                write_csv(frame, rows, header=not start)
            if watch:
                watch(done / starts[-1])
            yield part

    return required(merged(Digest.plus, written()))


def write_parts(make: Callable[[Table], pl.DataFrame], X: Any, out: BinaryIO) -> None:
    """Write the frames that a function makes of a table or its parts, as one CSV file."""
    parts = (X if isinstance(X, Parts) else Parts.of(X)).measured()
    for number, frame in enumerate(parts.map(make)):
        write_csv(frame, out, header=not number)


def _sized(X: Any) -> Any:
    return as_table(X) if isinstance(X, Mapping) else X


def _digest(
    model: Any, share: float, written: bool, shown: Sequence[str], X: Any, start: int
) -> tuple[Digest, pl.DataFrame | None]:
    analysis = model.analyse(X)
    units, matrix = analysis.fit.units, analysis.rows
    table = as_table({"unit": units} if sparse.issparse(X) else X)
    frame = model.row_table(table, analysis) if written else None
    hidden: set[str] = set()
    unseen = {}
    if isinstance(model, TableMap):
        hidden = set(model.table_.excluded(table)) - find_all(table, shown)
        unseen = {name: _counted(cells) for name, cells in model.table_.unseen(table).items()}
    extras = [name for name in data.extras(model, table) if name not in hidden]
    anomalies = data.anomalies(model, analysis, table, extras[:3], start)
    kept = np.arange(len(table))
    if share < 1:
        kept = stratified(len(table), 1 + int(share * len(table)), np.random.default_rng(start))
    listed = [name for name in table.names if name not in hidden][: data.MOST_COLUMNS]
    wanted = {*listed, *extras[: data.MOST_CARRIED], *find_all(table, shown)}
    trained, dense = model._reference is not None, not sparse.issparse(matrix)
    part = Digest(
        Fit(*(getattr(analysis.fit, field.name) for field in dataclasses.fields(Fit))),
        model._profile(matrix, units),
        np.isnan(matrix).sum(axis=0) if dense and np.isnan(matrix.min()) else np.zeros(1, int),
        unseen,
        int((analysis.anomaly > model.anomaly_threshold(0.01)).sum()) if trained else 0,
        anomalies,
        [_excerpt(table, [name for name in table.names if name in wanted], extras, kept)],
        [start + kept],
        [units[kept]],
    )
    return part, frame


def _excerpt(table: Table, names: list[str], extras: list[str], rows: Array) -> Table:
    """Some cells, cut short and copied, so that the part's own memory can be freed."""
    every = len(rows) == len(table)
    cells, numbers = {}, {}
    for name in names:
        column = table.column(name)
        cells[name] = data.shortened(column if every else column.gather(rows))
        if name in extras and column.dtype in TEXT_TYPES:
            values = table.reading(name).values
            numbers[name] = values if every else values.gather(rows)
    return Table(pl.DataFrame(cells), stored=pl.DataFrame(numbers), image=table.image)


def _counted(labels: pl.Series) -> Counter[str]:
    """The counts of the commonest labels. The rest are counted together, under ""."""
    commonest = labels.alias("label").value_counts(sort=True).head(_MOST_UNSEEN)
    counts = Counter(dict(commonest.rows()))
    return counts + Counter({"": len(labels) - counts.total()})
