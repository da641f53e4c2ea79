"""The columns that a map only carries along, by cluster: counts, shares and means."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.data.table import TEXT_TYPES, Table
from hebbkit.tables.categories import MAX_CATEGORIES
from hebbkit.tables.columns import Columns

_WORTH_A_TABLE = ("text", "category", "not chosen", "label")
_MOST_CLASSES = 12  # A column of numbers with no more values than this is counted as well.
_SCHEMA = {
    "column": pl.String,
    "cluster": pl.Int64,
    "rows": pl.Int64,
    "value": pl.String,
    "count": pl.Int64,
    "share": pl.Float64,
    "overall_share": pl.Float64,
    "mean": pl.Float64,
    "overall_mean": pl.Float64,
}


class Totals(NamedTuple):
    """One column's totals in each cluster."""

    counts: dict[str, Array] | None
    """The cells that hold each value, or None if there are too many values."""
    numbers: Array | None
    """The count and the sum of the numbers, or None if some cell is not a finite number."""

    @classmethod
    def of(cls, table: Table, name: str, clusters: Array, n_clusters: int) -> Totals:
        """Total a column. A row in cluster -1 is left out."""
        reading = table.reading(name)
        numbers = None
        if not reading.problem and not reading.values.is_infinite().any():
            values = reading.values.to_numpy()
            kept = (clusters >= 0) & ~np.isnan(values)
            numbers = np.array(
                [
                    np.bincount(clusters[kept], weights, n_clusters)
                    for weights in (None, values[kept])
                ]
            )
        if table.column(name).head(50 * MAX_CATEGORIES).n_unique() > 2 * MAX_CATEGORIES:
            return cls(None, numbers)
        cells = pl.DataFrame({"value": table.column(name), "cluster": clusters})
        if table.types[name] not in TEXT_TYPES:  # Text is quicker to tidy once it is grouped.
            cells = cells.with_columns(value=table.labels(name))
        found = cells.group_by("value", "cluster").len().filter(pl.col("cluster") >= 0)
        found = found.with_columns(value=Table(found).labels("value")).drop_nulls()
        if found["value"].n_unique() > MAX_CATEGORIES:
            return cls(None, numbers)
        counts: dict[str, Array] = {}
        for value, cluster, count in found.rows():
            counts.setdefault(value, np.zeros(n_clusters, int))[cluster] += count
        return cls(counts, numbers)

    def plus(self, other: Totals) -> Totals:
        """Add the totals of other rows."""
        counts = None
        if self.counts is not None and other.counts is not None:
            values = self.counts | other.counts
            if len(values) <= MAX_CATEGORIES:
                counts = {v: np.add(self.counts.get(v, 0), other.counts.get(v, 0)) for v in values}
        if self.numbers is None or other.numbers is None:
            return Totals(counts, None)
        return Totals(counts, self.numbers + other.numbers)

    def tables(self) -> list[pl.DataFrame]:
        """Give the means and the counts by cluster, as far as each says something."""
        tables = []
        most = MAX_CATEGORIES
        if self.numbers is not None and self.numbers[0].any():
            known, sums = self.numbers
            most = _MOST_CLASSES
            means = {"mean": sums / known, "overall_mean": sums.sum() / known.sum()}
            tables.append(pl.DataFrame({"count": known} | means).with_row_index("cluster"))
        if self.counts and len(self.counts) <= most:
            known = np.sum(list(self.counts.values()), axis=0)
            if 2 * len(self.counts) > known.sum():  # Values that seldom repeat are names.
                return tables
            for value, counts in sorted(self.counts.items()):
                shares = {"share": counts / known, "overall_share": counts.sum() / known.sum()}
                table = pl.DataFrame({"value": value, "count": counts} | shares)
                tables.append(table.with_row_index("cluster"))
        return tables


class Carried(NamedTuple):
    """The size of each cluster, and the totals of some columns. They add across parts."""

    sizes: Array
    columns: dict[str, Totals]

    @classmethod
    def of(cls, table: Table, names: list[str], clusters: Array, n_clusters: int) -> Carried:
        """Total some columns of rows whose clusters are known."""
        sizes = np.bincount(clusters + 1, minlength=n_clusters + 1)[1:]
        return cls(sizes, {name: Totals.of(table, name, clusters, n_clusters) for name in names})

    def plus(self, other: Carried) -> Carried:
        """Add the totals of other rows."""
        columns = {name: own.plus(other.columns[name]) for name, own in self.columns.items()}
        return Carried(self.sizes + other.sizes, columns)

    def table(self) -> pl.DataFrame:
        """Give the table that `TableMap.carried_profile` describes."""
        tables = [pl.DataFrame(schema=_SCHEMA)]
        for name, totals in self.columns.items():
            with np.errstate(invalid="ignore"):
                own = totals.tables()
            if own:
                table = pl.concat(own, how="diagonal_relaxed").sort("cluster", maintain_order=True)
                rows = pl.Series(self.sizes[table["cluster"].to_numpy()])
                tables.append(table.with_columns(column=pl.lit(name), rows=rows))
        return pl.concat(tables, how="diagonal_relaxed").cast(pl.Schema(_SCHEMA)).fill_nan(None)


def carried_names(columns: Columns, table: Table, shown: Collection[str]) -> list[str]:
    """List the carried columns that could describe a cluster, and any that are to be `shown`."""
    roles = columns.roles_in(table)
    return [name for name in table.names if name in shown or roles.get(name) in _WORTH_A_TABLE]
