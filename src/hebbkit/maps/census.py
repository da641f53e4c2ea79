"""What a map remembers of its training rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.maps.rows import Rows, Source

REMEMBERED = 10_000
"""Training rows whose fit is kept, for thresholds and drift."""


class Reference(NamedTuple):
    """The hits of all the rows, and the winners of an even sample."""

    hits: Array
    """By unit, weighted."""
    counts: Array
    """By unit, unweighted."""
    units: Array
    distances: Array

    def plus(self, other: "Reference") -> "Reference":
        """Of both sets of rows. The sample keeps the latest."""
        units, distances = (
            np.concatenate(pair)[-REMEMBERED:] for pair in zip(self[2:], other[2:], strict=True)
        )
        return Reference(self.hits + other.hits, self.counts + other.counts, units, distances)


def census(data: Source, codebook: Array) -> tuple[Reference, Array | None]:
    """The reference, and every row's winner if the rows are in memory."""
    marks = data.marks(min(len(data), REMEMBERED), np.random.default_rng(0))
    count = partial(_count, codebook, isinstance(data, Rows))
    return data.reduce(count, _merge, marks, by_weight=True)


def _count(codebook: Array, keep: bool, rows: Rows, marks: Array) -> tuple[Reference, Array | None]:
    units, distances, *_ = rows.winners(codebook)
    sample = rows.index(marks)
    sample = sample[units[sample] >= 0]
    counts = np.bincount(units + 1, minlength=len(codebook) + 1)[1:]
    hits = counts if rows.weights is None else rows.hits(units, len(codebook))
    return Reference(hits, counts, units[sample], distances[sample]), units if keep else None


def _merge(
    a: tuple[Reference, Array | None], b: tuple[Reference, Array | None]
) -> tuple[Reference, None]:
    return a[0].plus(b[0]), None
