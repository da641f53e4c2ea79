"""Learning from rows that keep coming, in steps whose pace depends only on how many have come.

With t the rows seen per unit, the width falls as it does under "auto" until t reaches `ORDERING`,
and then stays. Each unit is a running neighbourhood-weighted mean that forgets over `memory` rows.
"""

import math
from dataclasses import replace

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.pieces import Value
from hebbkit.maps.batch import stepped
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.rows import Rows
from hebbkit.maps.schedule import lingering
from hebbkit.maps.summary import summarised
from hebbkit.maps.trained import TrainedMap

ORDERING = 100
LONGEST_MEMORY = 1000  # rows per unit

_REMEMBERED_SHARE = 0.1


class Stream(Value, kind="stream"):
    """How far a map is along its stream."""

    seen: int
    mass: Array
    """(units, 1 or features): the weight of the remembered rows behind the codebook."""

    @staticmethod
    def joined(trained: TrainedMap, smoother: Smoother, sigma: float) -> Stream:
        """The stream with which a map that is already in order goes on."""
        mass = smoother.smooth(trained.unit_weights[:, None].astype(float), sigma)
        seen = 0 if trained.training is None else int(trained.training.hits.sum())
        stream = Stream(max(seen, ORDERING * len(mass)), mass)
        return Stream(stream.seen, mass * min(1, stream.memory() / max(seen, 1)))

    def memory(self) -> float:
        """The rows after which a row's weight has fallen by a factor of e."""
        n_units = len(self.mass)
        return min(max(_REMEMBERED_SHARE * self.seen, n_units), LONGEST_MEMORY * n_units)


def follow(
    data: Rows, trained: TrainedMap, stream: Stream, smoother: Smoother, sigmas: tuple[float, float]
) -> tuple[TrainedMap, Stream, Array]:
    """The map and the stream after more rows, and those rows' best-matching units."""
    codebook = trained.codebook
    origin = codebook.mean(axis=0, dtype=np.float64)
    at = 0
    while at < len(data):
        part = slice(at, at := min(at + max(32, int(stream.memory() / 2)), len(data)))
        rows = replace(
            data, X=data.X[part], weights=None if data.weights is None else data.weights[part]
        )
        sigma = lingering(*sigmas, max(0, 1 - stream.seen / (ORDERING * len(codebook))))
        target, counts, _ = stepped(rows, codebook, origin, smoother, sigma)
        mass = stream.mass * math.exp(-len(rows) / stream.memory()) + counts
        mass[mass < 1e-200] = 0  # Any smaller could become denormal, which is slow.
        share = np.divide(counts, mass, out=np.zeros_like(mass), where=mass > 0)
        moved = codebook + share.astype(codebook.dtype) * (target - codebook)
        codebook = data.space.standard(moved, 0)
        stream = Stream(stream.seen + len(rows), mass)
    fading = math.exp(-len(data) / stream.memory())
    summary, units = summarised(data, codebook, trained.training, fading)
    return replace(trained, codebook=codebook, training=summary), stream, np.asarray(units)
