"""What a map remembers of its training rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.nearest import Winners
from hebbkit.core.pieces import Value
from hebbkit.data.parts import joined
from hebbkit.maps.responses import Responses, responses_to, sample_size
from hebbkit.maps.rows import Rows, Source

REMEMBERED = 10_000
"""How many of the latest rows of a stream have their fit kept, for thresholds and drift."""


class TrainingSummary(Value, kind="training-summary"):
    """The hits of all the training rows, and how the map answers an even sample of them.

    Attributes
    ----------
    hits, weighted_hits : ndarray of shape (units,)
        The number of rows that each unit wins, and their total weight.
    units, distances : ndarray
        Each sampled row's best-matching unit, and its distance from that unit.
    responses : Responses or None
        What the links are learned from. A map from a file of format 1 has none.
    """

    hits: Array
    weighted_hits: Array
    units: Array
    distances: Array
    responses: Responses | None


class _Tally(NamedTuple):
    """The hits of some parts, and their sampled rows with those rows' winners."""

    hits: Array
    weighted_hits: Array
    rows: list[Any]
    found: list[Winners]
    every: list[Winners]

    def plus(self, later: _Tally) -> _Tally:
        hits, weighted_hits = self.hits + later.hits, self.weighted_hits + later.weighted_hits
        rows = self.rows + later.rows
        return _Tally(hits, weighted_hits, rows, self.found + later.found, self.every + later.every)


def summarised(
    data: Source,
    codebook: Array,
    earlier: TrainingSummary | None = None,
    fading: float = 1,
    runners_up: bool = False,
) -> tuple[TrainingSummary, list[Winners]]:
    """The summary of some rows, and each part's winners if they are in memory or `runners_up`.

    In a stream it includes the `earlier` summary, whose weights are multiplied by `fading`.
    """
    size = min(len(data), sample_size(len(codebook), data.first.X))
    draws = data.draws(size, np.random.default_rng(0))
    of_part = partial(_tally, codebook, runners_up or isinstance(data, Rows), runners_up)
    hits, weighted, rows, found, every = data.reduce(of_part, _Tally.plus, draws, by_weight=True)
    units = np.concatenate([part.units for part in found])
    distances = np.concatenate([part.distances for part in found])
    responses = earlier.responses if earlier else None
    if len(units):
        winners = Winners(units, distances, units, any(part.has_nan for part in found))
        about = codebook, data.space, data.threads
        responses = responses_to(joined(rows), winners, *about, responses, fading)
    if earlier:
        hits = earlier.hits + hits
        weighted = earlier.weighted_hits * fading + weighted
        units = np.concatenate([earlier.units, units])[-REMEMBERED:]
        distances = np.concatenate([earlier.distances, distances])[-REMEMBERED:]
    return TrainingSummary(hits, weighted, units, distances, responses), every


def _tally(codebook: Array, keeps_all: bool, runners_up: bool, rows: Rows, draws: Array) -> _Tally:
    units, distances, _, has_nan = every = rows.winners(codebook, runners_up)
    sample = rows.index(draws)
    sample = sample[units[sample] >= 0]
    hits = np.bincount(units + 1, minlength=len(codebook) + 1)[1:]
    weighted = hits if rows.weights is None else rows.hits(units, len(codebook))
    is_whole = np.array_equal(sample, np.arange(len(rows))) if len(sample) == len(rows) else False
    found = Winners(units[sample], distances[sample], units[sample], has_nan)
    taken = rows.X if is_whole else rows.take(sample)
    return _Tally(hits, weighted, [taken], [found], [every] * keeps_all)
