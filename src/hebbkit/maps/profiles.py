"""Summaries of rows by unit or cluster."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.moments import Moments
from hebbkit.core.nearest import Prepare, unit_sums

if TYPE_CHECKING:  # A map that makes no table is spared its time and memory.
    import polars as pl

STATISTICS = ("mean", "median", "min", "max", "std", "sum", "count", "mode")


def summarise(groups: Array, values: Any, n_groups: int, statistic: str = "mean") -> Array:
    """A statistic of `values` in each group but -1; NaN or None where it has none."""
    import polars as pl

    column = (
        values
        if isinstance(values, pl.Series)
        else pl.Series(np.asarray(values).tolist(), strict=False)
    )
    if len(column) != len(groups):
        raise InputError(f"There are {len(column):,} values for {len(groups):,} rows.")
    if (
        checks.one_of("statistic", statistic, STATISTICS) not in ("mode", "count")
        and column.dtype == pl.String
    ):
        raise InputError(f"Text has no {statistic}. Use 'mode' or 'count'.")
    cell = (
        pl.col("value").fill_nan(None) if column.dtype.is_float() else pl.col("value")
    ).drop_nulls()
    wanted = cell.mode().min() if statistic == "mode" else getattr(cell, statistic)()
    found = pl.DataFrame({"group": groups, "value": column}).group_by("group").agg(wanted)
    every = pl.DataFrame({"group": np.arange(n_groups)}).join(
        found, "group", "left", maintain_order="left"
    )
    return (every["value"].fill_null(0) if statistic == "count" else every["value"]).to_numpy()


class Profile(NamedTuple):
    """Totals by cluster and feature, in the data's own units."""

    sums: Array
    counts: Array
    sizes: Array
    spreads: list[Moments]
    """Each feature's moments, in an even sample."""

    @classmethod
    def of(cls, rows: Any, groups: Array, count: int, restore: Prepare, threads: int) -> "Profile":
        """Total a matrix whose rows are in `count` groups, in the units that `restore` gives."""
        width = rows.shape[1]

        def raw(block: Any) -> Array:
            return np.asarray(restore(block.toarray() if sparse.issparse(block) else block))

        sample = raw(rows[:: 1 + rows.shape[0] * width // 2**21])
        totals = unit_sums(rows, groups, count, np.zeros(width), threads, has_nan=True, prepare=raw)
        sizes = np.bincount(groups + 1, minlength=count + 1)[1:]
        return cls(totals[:, :width], totals[:, width:], sizes, list(map(Moments.of, sample.T)))

    def plus(self, other: "Profile") -> "Profile":
        """Add the totals of other rows."""
        sums, counts, sizes = (a + b for a, b in zip(self[:3], other[:3], strict=True))
        return Profile(sums, counts, sizes, list(map(Moments.plus, self.spreads, other.spreads)))

    def table(self, names: Sequence[str]) -> "pl.DataFrame":
        """A row per cluster and feature, with the features that set each cluster apart first."""
        import polars as pl

        with np.errstate(invalid="ignore"):
            means = self.sums / self.counts
            overall = self.sums.sum(axis=0) / self.counts.sum(axis=0)
        clusters, features = np.indices(means.shape).reshape(2, -1)
        deviations = (means - overall) / [spread.deviation or 1 for spread in self.spreads]
        table = pl.DataFrame(
            {
                "cluster": clusters,
                "rows": self.sizes[clusters],
                "feature": pl.Series(names).gather(features),
                "mean": means.ravel(),
                "overall": overall[features],
                "deviations": deviations.ravel(),
            }
        )
        return table.fill_nan(None).sort(
            "cluster", -pl.col("deviations").abs(), nulls_last=True, maintain_order=True
        )
