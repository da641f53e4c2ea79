"""A column's values in a bounded form that adds across the parts of a table."""

from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.data.order import stratified

_MOST_SORTED = 2**14
_MOST_POINTS = 1024


class Distribution(NamedTuple):
    """Ascending values, each with the number of cells that it stands for.

    The total and the extremes are exact. Other ranks are good to about a thousandth, or to about
    half a hundredth if a part was so long that it was sampled.
    """

    values: Array = np.empty(0)
    counts: Array = np.empty(0)

    @classmethod
    def of(cls, values: Array) -> "Distribution":
        """Summarise the finite values of a column."""
        finite = np.isfinite(values)
        values = values if finite.all() else values[finite]
        if len(values) <= _MOST_SORTED:
            return cls.counted(values)
        found = cls._sampled(values)
        commonest = found.counts.argmax()
        if 2 * found.counts[commonest] < len(values):
            return found
        # A sample of a mostly constant column would hold too few of its other values.
        mode = found.values[commonest : commonest + 1]
        others = values[values != mode]
        rest = cls.counted(others) if len(others) <= _MOST_SORTED else cls._sampled(others)
        return rest.plus(cls(mode, np.array([len(values) - len(others)], float)))

    @classmethod
    def counted(cls, values: Array) -> "Distribution":
        """Summarise finite values from every one of them."""
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct.astype(float), counts.astype(float))._thinned()

    @classmethod
    def weighted(cls, values: Array, counts: Array) -> "Distribution":
        """Summarise finite values, in any order, that each stand for some cells."""
        distinct, places = np.unique(values[counts > 0], return_inverse=True)
        return cls(distinct.astype(float), np.bincount(places, counts[counts > 0]))._thinned()

    @property
    def size(self) -> float:
        """The number of cells."""
        return float(self.counts.sum())

    def plus(self, other: "Distribution") -> "Distribution":
        """Add the values of other rows."""
        return Distribution.weighted(*map(np.concatenate, zip(self, other, strict=True)))

    def where(self, kept: Array) -> "Distribution":
        """Keep the values that a mask picks."""
        return Distribution(self.values[kept], self.counts[kept])

    def quantiles(self, levels: Array | float) -> Array:
        """Find the least values that such shares of the cells do not exceed."""
        ranks = self.counts.cumsum()
        return np.asarray(self.values[np.searchsorted(ranks, np.multiply(levels, ranks[-1]))])

    @classmethod
    def _sampled(cls, values: Array) -> "Distribution":
        rows = stratified(len(values), _MOST_SORTED, np.random.default_rng(len(values)))
        sample = cls.counted(values[rows])
        counts = sample.counts * ((len(values) - 2) / _MOST_SORTED)
        return cls.weighted(np.r_[sample.values, values.min(), values.max()], np.r_[counts, 1, 1])

    def _thinned(self) -> "Distribution":
        """Let the middle value of each short stretch of ranks stand for all of it."""
        if len(self.values) <= _MOST_POINTS + 2:
            return self
        ranks = self.counts.cumsum()
        stretches = ((ranks - self.counts / 2) * (_MOST_POINTS / ranks[-1])).astype(int)
        stretches[0] = -1
        stretches[-1] = _MOST_POINTS + 1
        starts = np.r_[0, 1 + np.flatnonzero(stretches[1:] != stretches[:-1])]
        counts = np.add.reduceat(self.counts, starts)
        middles = np.searchsorted(ranks, counts.cumsum() - counts / 2)
        return Distribution(self.values[middles], counts)
