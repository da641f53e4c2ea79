"""What a map remembers of its training rows."""

from functools import partial

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.pieces import Value
from hebbkit.maps.rows import Rows, Source

REMEMBERED = 10_000
"""Training rows whose fit is kept, for thresholds and drift."""


class TrainingSummary(Value, kind="training-summary"):
    """The hits of all the training rows, and the best-matching units of an even sample.

    Attributes
    ----------
    hits, weighted_hits : ndarray of shape (units,)
        The number of rows that each unit wins, and their total weight.
    units, distances : ndarray
        Each sampled row's best-matching unit, and its distance from that unit.
    """

    hits: Array
    weighted_hits: Array
    units: Array
    distances: Array

    def plus(self, later: "TrainingSummary", fading: float = 1) -> "TrainingSummary":
        """Add later rows, after `fading` the weight of these. The sample keeps the latest."""
        return TrainingSummary(
            self.hits + later.hits,
            self.weighted_hits * fading + later.weighted_hits,
            np.concatenate([self.units, later.units])[-REMEMBERED:],
            np.concatenate([self.distances, later.distances])[-REMEMBERED:],
        )


Summarised = tuple[TrainingSummary, Array | None]


def summarised(data: Source, codebook: Array) -> Summarised:
    """The summary of some rows, and if they are in memory, every row's best-matching unit."""
    draws = data.draws(min(len(data), REMEMBERED), np.random.default_rng(0))
    of_part = partial(_of_part, codebook, isinstance(data, Rows))
    return data.reduce(of_part, _merged, draws, by_weight=True)


def _of_part(codebook: Array, keep: bool, rows: Rows, draws: Array) -> Summarised:
    units, distances, *_ = rows.winners(codebook)
    sample = rows.index(draws)
    sample = sample[units[sample] >= 0]
    hits = np.bincount(units + 1, minlength=len(codebook) + 1)[1:]
    weighted = hits if rows.weights is None else rows.hits(units, len(codebook))
    summary = TrainingSummary(hits, weighted, units[sample], distances[sample])
    return summary, units if keep else None


def _merged(earlier: Summarised, later: Summarised) -> Summarised:
    return earlier[0].plus(later[0]), None
