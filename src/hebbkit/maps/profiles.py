"""Summaries of rows by unit or cluster."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
lazy import polars as pl

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.moments import Moments
from hebbkit.core.nearest import Prepare, unit_sums
from hebbkit.maps.clusters import Clusters
from hebbkit.maps.preprocessing import Preprocessing

STATISTICS = ("mean", "median", "min", "max", "std", "sum", "count", "mode")

_MOST_EXPLAINED = 0.8
_MOST_DOUBTED = 25  # missing cells of one feature in one cluster


def summarise(groups: Array, values: Any, n_groups: int, statistic: str = "mean") -> Array:
    """A statistic of `values` in each group but -1; NaN or None where it has none."""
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
    """Totals by cluster and feature, which add across parts."""

    sums: Array
    """In the data's own units."""
    scaled_sums: Array
    """In the units of the codebook."""
    counts: Array
    sizes: Array
    moments: list[Moments]
    """Of each feature in the units of the codebook, in an even sample."""

    @classmethod
    def of(
        cls,
        rows: Any,
        groups: Array,
        count: int,
        restore: Prepare,
        threads: int,
        features: Iterable[Array] | None = None,
    ) -> Profile:
        """Total a matrix whose rows are in `count` groups.

        `restore` gives rows in the data's own units. That takes longer than to use the `features`
        in those units, where they are at hand.
        """
        width = rows.shape[1]

        def dense(block: Any) -> Array:
            return np.asarray(block.toarray() if sparse.issparse(block) else block)

        total = partial(unit_sums, rows, groups, count, np.zeros(width), threads, has_nan=True)
        scaled_sums, counts = np.hsplit(total(prepare=dense), 2)
        bins = groups + 1
        if features is None:
            sums = total(prepare=lambda block: restore(dense(block)))[:, :width]
        else:
            known = (np.where(np.isnan(values), 0, values) for values in features)
            sums = np.array([np.bincount(bins, own, count + 1)[1:] for own in known]).T
        sizes = np.bincount(bins, minlength=count + 1)[1:]
        sample = dense(rows[:: 1 + rows.shape[0] * width // 2**21])
        return cls(sums, scaled_sums, counts, sizes, list(map(Moments.of, sample.T)))

    def plus(self, other: Profile) -> Profile:
        """Add the totals of other rows."""
        return Profile(
            self.sums + other.sums,
            self.scaled_sums + other.scaled_sums,
            self.counts + other.counts,
            self.sizes + other.sizes,
            list(map(Moments.plus, self.moments, other.moments, strict=True)),
        )

    def grouped(self, groups: Array) -> Profile:
        """Add up the clusters that are in the same group."""
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        sums, scaled_sums, counts, sizes = (
            np.add.reduceat(totals[order], starts) for totals in self[:4]
        )
        return Profile(sums, scaled_sums, counts, sizes, self.moments)

    @property
    def centre(self) -> Array:
        """Each feature's mean over all the clusters, in the units of the codebook."""
        return _means(self.scaled_sums.sum(axis=0), self.counts.sum(axis=0))

    def spreads(self, preprocessing: Preprocessing) -> Array:
        """Give what counts as one deviation of each feature, in the units of the codebook."""
        if (spreads := preprocessing.spreads) is not None:
            return spreads
        return np.array([moments.deviation or 1.0 for moments in self.moments])

    def table(self, preprocessing: Preprocessing) -> pl.DataFrame:
        """Give a row per cluster and feature, with those that set each cluster apart first."""
        spreads = self.spreads(preprocessing)
        scaled = _means(self.scaled_sums, self.counts)
        typical = in_own_units(preprocessing, np.vstack([scaled, self.centre]), spreads)
        clusters, features = np.indices(scaled.shape).reshape(2, -1)
        table = pl.DataFrame(
            {
                "cluster": clusters,
                "rows": self.sizes[clusters],
                "feature": pl.Series(preprocessing.features).gather(features),
                "mean": _means(self.sums, self.counts).ravel(),
                "overall": _means(self.sums.sum(axis=0), self.counts.sum(axis=0))[features],
                "deviations": ((scaled - self.centre) / spreads).ravel(),
                "known": self.counts.ravel().astype(int),
                "typical": typical[:-1].ravel(),
                "overall_typical": typical[-1][features],
            }
        )
        rank = -weighed() * pl.Series(self._sharpness(scaled)[features])
        return table.fill_nan(None).sort("cluster", rank, nulls_last=True, maintain_order=True)

    def _sharpness(self, means: Array) -> Array:
        """Each feature's deviation over its deviation within clusters, up to a limit.

        Of two features that are about as far out, the one that varies less within says more.
        """
        deviations = np.array([moments.deviation or 1.0 for moments in self.moments])
        squares = np.nan_to_num((means - self.centre) / deviations) ** 2
        between = (self.counts * squares).sum(axis=0) / np.maximum(self.counts.sum(axis=0), 1)
        return np.asarray(1 / np.sqrt(1 - np.minimum(between, _MOST_EXPLAINED)))


def with_names(table: pl.DataFrame, clusters: Clusters) -> pl.DataFrame:
    """Put each `cluster`'s name after its number, if any cluster has one."""
    if not any(clusters.names):
        return table
    names = pl.Series([name or None for name in clusters.names]).gather(table["cluster"])
    return table.clone().insert_column(table.get_column_index("cluster") + 1, names.alias("name"))


def weighed() -> pl.Expr:
    """Give the size of a profile's deviations, less for a feature that is known in few rows.

    It is what the deviation would be if some of the cluster's missing cells were ordinary.
    """
    known = pl.col("known")
    doubted = (pl.col("rows") - known).clip(upper_bound=_MOST_DOUBTED)
    return pl.col("deviations").abs() * known / (known + doubted)


def in_own_units(preprocessing: Preprocessing, scaled: Array, spreads: Array) -> Array:
    """Restore scaled rows for display. What is 0 but for rounding becomes exactly 0."""
    below, above = (preprocessing.restore(scaled + step * spreads) for step in (-1e-6, 1e-6))
    is_zero = (below < 0) & (above > 0)
    return np.where(is_zero, 0.0, preprocessing.restore(scaled))


def _means(sums: Array, counts: Array) -> Array:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
