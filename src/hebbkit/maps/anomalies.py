"""How far each unit lies from the common rows, which a row's own distance cannot show.

Rare rows that are alike win a unit of their own, and then lie close to it. So a row's anomaly score
adds that unit's *isolation*: how much further than usual it is from the nearest tenth of the rows.
"""

from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.maps.space import Space
from hebbkit.maps.summary import TrainingSummary

OUTLIER_SCORES = ("trimmed", "plain")

_CROWD = 300  # So many units, each as often as it holds rows, stand for all the rows.
_NEAR = 0.1
_TRIMMED = 0.2
_WEIGHT = 2.0  # A mean over the nearest rows moves about half as far as their edge does.


class Isolation(NamedTuple):
    """Each unit's isolation, and the unit that stands for the common rows nearest to it."""

    lengths: Array
    common: Array

    @classmethod
    def plain(cls, codebook: Array, hits: Array, space: Space, threads: int) -> Isolation:
        """Measure how far each unit must reach to take in a tenth of all the rows."""
        crowd = _crowd(hits)
        table = np.nan_to_num(space.table(codebook, codebook[crowd], threads))
        edge = _edge(table, _NEAR)
        return cls(_beyond_usual(table[np.arange(len(table)), edge], crowd), crowd[edge])

    @classmethod
    def trimmed(
        cls, codebook: Array, training: TrainingSummary, space: Space, threads: int
    ) -> Isolation:
        """Measure each unit's mean distance to the nearest tenth of the ordinary rows.

        This is the distance to a measure of Chazal, Cohen-Steiner and Merigot (2011). A first round
        finds the most unusual fifth of the rows. The second leaves them out, so that anomalies
        cannot vouch for one another.
        """
        everyone = _crowd(training.weighted_hits)

        def measured(crowd: Array, share: float) -> Isolation:
            table = np.nan_to_num(space.table(codebook, codebook[crowd], threads))
            count = int(_CROWD * share)
            means = np.partition(table, count, axis=1)[:, :count].mean(axis=1, dtype=float)
            return cls(_WEIGHT * _beyond_usual(means, everyone), crowd[_edge(table, share)])

        scores = training.distances + measured(everyone, _TRIMMED).lengths[training.units]
        ordinary = training.units[scores <= np.quantile(scores, 1 - _TRIMMED)]
        return measured(_crowd(np.bincount(ordinary)), _NEAR)


def _crowd(hits: Array) -> Array:
    targets = (np.arange(_CROWD) + 0.5) * (hits.sum() / _CROWD)
    return np.asarray(np.searchsorted(hits.cumsum(), targets))


def _edge(table: Array, share: float) -> Array:
    """For each row of distances, the place of the first that lies beyond the nearest share."""
    count = int(_CROWD * share)
    return np.argpartition(table, count, axis=1)[:, count]


def _beyond_usual(lengths: Array, crowd: Array) -> Array:
    return np.asarray(np.maximum(lengths - np.median(lengths[crowd]), 0))
