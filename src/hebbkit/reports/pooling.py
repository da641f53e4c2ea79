"""Stand-ins for the rows, for a page that is to be shared without them.

They give the same counts and means as the rows, but tell nothing of any one row. A number becomes
the mean of a block of neighbouring units, and each category is sorted within its unit.
"""

import dataclasses
from collections.abc import Collection

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.maps.clusters import Clusters
from hebbkit.reports.cells import Cells
from hebbkit.reports.held import HeldRows
from hebbkit.reports.sheet import is_category

LEAST_POOLED = 5
"""A mean is of at least this many values."""


def pooled(
    held: HeldRows, hits: Array, clusters: Clusters, shown: Collection[str], label: str | None
) -> HeldRows:
    """Replace the learned columns and those `shown`, and leave out all others."""
    rows = np.flatnonzero(held.quota.fair(held.numbers, held.units) & (held.units >= 0))
    held = held.take(rows[np.argsort(held.units[rows], kind="stable")])
    units = held.units
    weights = hits[units] / np.bincount(units)[units]
    columns = {}
    for name, cells in held.columns.items():
        if name not in shown and name not in held.sources.values():
            continue
        if cells.values is not None and name != label:
            columns[name] = Cells(_block_means(cells.values, units, weights, clusters))
        elif name == label or name in held.sources.values() or is_category(cells):
            frame = pl.DataFrame({"unit": units, "text": cells.written()}).sort("unit", "text")
            columns[name] = Cells(None, frame["text"])
    numbers = np.arange(len(units))
    return dataclasses.replace(held, numbers=numbers, results={"unit": units}, columns=columns)


def _block_means(values: Array, units: Array, weights: Array, clusters: Clusters) -> Array:
    """Each row's block's mean. A unit's missing values stay missing, and come last."""
    is_known = ~np.isnan(values)
    counts = np.bincount(units, is_known, len(clusters.units))
    blocks = _blocks(counts, clusters)[units]
    sums = np.bincount(blocks, np.where(is_known, values * weights, 0))
    totals = np.bincount(blocks, is_known * weights)
    means = sums / np.where(np.bincount(blocks, is_known) >= LEAST_POOLED, totals, np.nan)
    ranks = np.arange(len(units)) - np.searchsorted(units, units)
    return np.where(ranks < counts[units], means[blocks], np.nan)


def _blocks(counts: Array, clusters: Clusters) -> Array:
    """Number runs of units within each cluster that have enough values between them."""
    blocks = np.empty(len(counts), int)
    block = -1
    for cluster in range(clusters.count):
        units = np.flatnonzero(clusters.units == cluster)
        left = counts[units].sum()
        block += 1
        size = 0
        for unit, count in zip(units.tolist(), counts[units].tolist(), strict=True):
            if min(size, left) >= LEAST_POOLED:
                block += 1
                size = 0
            blocks[unit] = block
            size += count
            left -= count
    return blocks
