"""Learning from rows that keep coming, in steps whose pace depends only on how many have come.

With t the rows seen per unit, the width falls as it does under "auto" until t reaches `ORDERING`,
and then stays. Each unit is a running neighbourhood-weighted mean that forgets over `memory` rows.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.maps.batch import stepped
from hebbkit.maps.neighbourhood import Spread
from hebbkit.maps.rows import Rows
from hebbkit.maps.schedule import lingering

ORDERING = 100
LONGEST_MEMORY = 1000  # rows per unit

_REMEMBERED_SHARE = 0.1


class Stream(NamedTuple):
    """How far a map is along its stream."""

    seen: int
    mass: Array
    """(units, 1 or features): the weight of the remembered rows behind the codebook."""

    def memory(self) -> float:
        """The rows after which a row's weight has fallen by a factor of e."""
        n_units = len(self.mass)
        return min(max(_REMEMBERED_SHARE * self.seen, n_units), LONGEST_MEMORY * n_units)


def follow(
    data: Rows, codebook: Array, stream: Stream, spread: Spread, sigmas: tuple[float, float]
) -> tuple[Array, Stream]:
    """The codebook and the stream after more rows."""
    origin, at = codebook.mean(axis=0, dtype=np.float64), 0
    while at < len(data):
        part = slice(at, at := min(at + max(32, int(stream.memory() / 2)), len(data)))
        rows = replace(
            data, X=data.X[part], weights=None if data.weights is None else data.weights[part]
        )
        sigma = lingering(*sigmas, max(0, 1 - stream.seen / (ORDERING * len(codebook))))
        target, counts, _ = stepped(rows, codebook, origin, spread, sigma)
        mass = stream.mass * math.exp(-len(rows) / stream.memory()) + counts
        mass[mass < 1e-200] = 0  # Any smaller could become denormal, which is slow.
        share = np.divide(counts, mass, out=np.zeros_like(mass), where=mass > 0)
        moved = codebook + share.astype(codebook.dtype) * (target - codebook)
        codebook, stream = data.space.standard(moved, 0), Stream(stream.seen + len(rows), mass)
    return codebook, stream
