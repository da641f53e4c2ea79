"""Clusters of units, and summaries of rows by unit or cluster."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from hebbkit.core import checks
from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.errors import InputError
from hebbkit.core.moments import Moments
from hebbkit.core.nearest import Prepare, nearest, unit_sums
from hebbkit.core.threads import serial_blas

if TYPE_CHECKING:  # A map that makes no table is spared its time and memory.
    import polars as pl

STATISTICS = ("mean", "median", "min", "max", "std", "sum", "count", "mode")
MOST_CHOSEN = 12

_AS_GOOD = 0.01  # Silhouettes this close are a tie, which fewer clusters win.
_POINTS = 600  # shared among the units by their hits, besides one for each unit that has any
_MOST_POINTS = 3000


def cluster_units(points: Array, hits: Array, n_clusters: int | None) -> Array:
    """Ward's clusters of prototypes weighted by their hits, numbered from the largest.

    If their number is not given, it is the one up to `MOST_CHOSEN` with the best silhouette.
    """
    points = points - points.mean(axis=0, dtype=float)
    points *= unit_scale(np.abs(points).max())
    if points.shape[1] > 48:
        with serial_blas():
            points = points @ principal_axes(points, 48, passes=2)[0].T
    if n_clusters is not None and checks.whole(
        "n_clusters", n_clusters, 1, min(len(points), _MOST_POINTS // 2)
    ) > np.count_nonzero(hits):
        hits = hits + 1e-9
    members = np.repeat(np.arange(len(points)), np.ceil(hits * (_POINTS / hits.sum())).astype(int))
    members = members[:: -(-len(members) // _MOST_POINTS)]
    distances = pdist(points[members])
    if not distances.any():
        return np.zeros(len(points), np.intp)
    tree = hierarchy.linkage(distances, "ward")
    cuts = [
        hierarchy.fcluster(tree, k, "maxclust") - 1
        for k in ([n_clusters] if n_clusters else range(2, MOST_CHOSEN + 1))
    ]
    table, weights = squareform(distances), hits[members] / np.bincount(members)[members]
    scores = np.array([_silhouette(table, labels, weights, members) for labels in cuts])
    best = cuts[np.argmax(scores >= scores.max() - _AS_GOOD)]
    clusters = best[nearest(points, points[members]).units]
    return np.asarray(np.argsort(np.argsort(-np.bincount(clusters, hits), kind="stable"))[clusters])


def of_units(unit_clusters: Array, units: Array) -> Array:
    """The clusters of some units, with -1 for unit -1."""
    return np.asarray(np.append(unit_clusters, -1)[units])


def _silhouette(table: Array, labels: Array, weights: Array, members: Array) -> float:
    shares = (labels[:, None] == np.arange(labels.max() + 1)) * weights[:, None]
    means, own = table @ (shares / shares.sum(axis=0)), (np.arange(len(labels)), labels)
    others = 1 - np.bincount(members, weights)[members] / shares.sum(axis=0)[labels]
    inside = means[own] / np.maximum(others, 1e-9)  # A unit's distance to itself says nothing.
    means[own] = table.max() * 2
    outside = means.min(axis=1)
    # A cluster of one unit has no spread to judge by, so it counts for nothing.
    return float(
        np.average((outside - inside) / np.maximum(outside, inside) * (inside > 0), weights=weights)
    )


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
