"""How new rows differ from the training rows: column by column, and in the clusters' shares."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array, Data
from hebbkit.data.door import as_table
from hebbkit.maps.clusters import Clusters
from hebbkit.maps.trained import TrainedMap
from hebbkit.tables.columns import Columns
from hebbkit.tables.distribution import NOTHING, Distribution

_LEAST_DISTANCE = 0.25  # Two Gaussians are this far apart when their means differ by 0.64.
_BY_CHANCE = 2.7  # Kolmogorov's statistic exceeds this about once in a million samples.
_LEAST_RATIO = 30
_FEWEST = 5  # values, to judge a column's unit by


class Features(NamedTuple):
    """The distribution of each feature in some rows, in the table's own units."""

    distributions: list[Distribution]

    @classmethod
    def of(cls, columns: Columns, X: Data, n_parts: int = 1) -> Features:
        """Summarise the rows of one of so many parts."""
        width = len(columns.offset)
        features = columns.values(as_table(X))
        return cls([Distribution.of(values, width, n_parts) for values in features])

    def plus(self, other: Features) -> Features:
        """Add other rows."""
        return Features(
            list(map(Distribution.plus, self.distributions, other.distributions, strict=True))
        )

    def drift(self, columns: Columns, trained: TrainedMap) -> pl.DataFrame:
        """Compare each feature with the training rows, as `TableMap.column_drift` describes."""
        references = _references(columns, trained)
        changes = map(_Reference.compared, references, self.distributions, strict=True)
        table = pl.DataFrame(list(changes), _Change.__annotations__, orient="row").fill_nan(None)
        table = table.insert_column(0, pl.Series("feature", columns.features))
        return table.sort(
            "drifted", "distance", descending=True, nulls_last=True, maintain_order=True
        )


def cluster_shares(clusters: Clusters, training_hits: Array, hits: Array) -> pl.DataFrame:
    """Compare the clusters' shares of some rows with their shares of the training rows."""
    before = np.bincount(clusters.units, training_hits.ravel())
    rows = np.bincount(clusters.units, hits.ravel())
    table = pl.DataFrame(
        {
            "cluster": np.arange(len(rows)),
            "rows": rows.astype(int),
            "training_share": before / max(before.sum(), 1),
            "share": rows / max(rows.sum(), 1),
        }
    )
    return table.with_columns(change=pl.col("share") - pl.col("training_share"))


class _Change(NamedTuple):
    known: int
    training_typical: float
    typical: float = math.nan
    distance: float = math.nan
    factor: float = math.nan
    drifted: bool = False


class _Reference(NamedTuple):
    """What a model knows of one feature in its training rows.

    If it knows only the prototypes, which vary less than the rows did, then `values` holds those,
    and `ceiling` is a size that few of the rows can have exceeded.
    """

    values: Distribution
    ceiling: float | None = None

    def compared(self, new: Distribution) -> _Change:
        old = self.values
        seen = new.values[:3] if self.ceiling else np.union1d(old.values[:3], new.values[:3])
        is_flag = len(seen) == 2
        known = round(new.size)
        if not known or not old.size:
            return _Change(known, _typical(old, is_flag))
        typical = _typical(old, is_flag), _typical(new, is_flag)
        factor = self._factor(new)
        if self.ceiling is not None:
            return _Change(known, *typical, math.nan, factor, not math.isnan(factor))
        # The same number may have been held in single precision on one side.
        slack = 2e-7 * np.abs(new.values)
        above = new.shares_below(new.values) - old.shares_below(new.values + slack)
        slack = 2e-7 * np.abs(old.values)
        below = old.shares_below(old.values) - new.shares_below(old.values + slack)
        distance = float(max(above.max(), below.max(), 0))
        chance = _BY_CHANCE * math.sqrt(1 / new.size + 1 / old.size)
        drifted = distance > max(_LEAST_DISTANCE, chance + 0.01) or not math.isnan(factor)
        return _Change(known, *typical, distance, factor, drifted)

    def _factor(self, new: Distribution) -> float:
        """How many times as large the values are, if that suggests another unit; otherwise NaN."""
        old_sizes = self.values.distances(0)
        new_sizes = new.distances(0)
        if new_sizes.size < _FEWEST or not old_sizes.size:
            return math.nan
        low, usual, high = old_sizes.quantiles(np.array([0.1, 0.5, 0.9])).tolist()
        first, median, third = new_sizes.quantiles(np.array([0.25, 0.5, 0.75])).tolist()
        is_smaller = third < low
        is_larger = first > high
        if self.ceiling is not None:
            is_smaller = third < low / 3 and new_sizes.size >= 2 * _FEWEST
            is_larger = new_sizes.counts[new_sizes.values > self.ceiling].sum() > new.size / 4
        factor = median / usual
        is_far = not 1 / _LEAST_RATIO < factor < _LEAST_RATIO
        return factor if is_far and (is_smaller or is_larger) else math.nan


def _references(columns: Columns, trained: TrainedMap) -> list[_Reference]:
    training = trained.require_training()
    used = training.hits > 0
    hits = training.hits[used].astype(float)
    codebook = trained.codebook[used].astype(float)
    is_scaled = (columns.offset != 0) | (columns.scale != 1)
    # Rows lie about this far from their prototypes. A step along a logarithm goes much further.
    steps = [1 if name in columns.transforms else 2 for name in columns.sources]
    reach = np.where(is_scaled, steps, training.distances.mean())
    with np.errstate(over="ignore"):
        prototypes = columns.restore(codebook)
        outer = np.maximum(*(np.abs(columns.restore(codebook + step)) for step in (reach, -reach)))
    references = []
    for feature, name in enumerate(columns.sources):
        if name in columns.percentiles:
            values = columns.percentiles[name]
            counts = np.full(len(values), columns.known[name] / max(len(values), 1))
            reference = _Reference(NOTHING.including(values, counts))
        elif trained.space.angular and not is_scaled[feature]:  # The prototypes are directions.
            reference = _Reference(NOTHING)
        elif name in columns.categories:
            share = np.average(prototypes[:, feature], weights=hits).clip(0, 1)
            reference = _Reference(NOTHING.including([0, 1], hits.sum() * np.r_[1 - share, share]))
        else:
            ceiling = 3 * float(NOTHING.including(outer[:, feature], hits).quantiles(0.9))
            reference = _Reference(NOTHING.including(prototypes[:, feature], hits), ceiling)
        references.append(reference)
    return references


def _typical(column: Distribution, is_flag: bool) -> float:
    """The median; or the mean of a column with two values, since that tells their shares."""
    if not column.size:
        return math.nan
    if is_flag:
        return float(np.average(column.values, weights=column.counts))
    return float(column.quantiles(0.5))
