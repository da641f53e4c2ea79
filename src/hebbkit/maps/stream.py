"""Learning from rows that keep coming, in steps whose pace depends only on how many have come.

With t the rows seen per unit, the width falls as it does under "auto" until t reaches `ORDERING`,
and then stays. Each unit is a running neighbourhood-weighted mean that forgets over `memory` rows.
"""

import math
from dataclasses import replace

import numpy as np

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.pieces import Value
from hebbkit.maps.batch import stepped
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.rows import Rows
from hebbkit.maps.schedule import lingering
from hebbkit.maps.summary import summarised
from hebbkit.maps.trained import TrainedMap

ORDERING = 100
LONGEST_MEMORY = 1000  # rows per unit

_LEAST_STEP = 32  # rows
_REMEMBERED_SHARE = 0.1
# Products of anything smaller could become denormal, which is slow.
_LEAST_MASS = 1e-200
_LEAST_SHARE = 1e-30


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

    def fading(self, n_rows: int) -> float:
        """What the next `n_rows` multiply the weight of the earlier rows by."""
        return math.exp(-n_rows / self.memory())

    def width(self, sigmas: tuple[float, float]) -> float:
        """The neighbourhood's width for the next rows, given its first and last."""
        return lingering(*sigmas, max(0, 1 - self.seen / (ORDERING * len(self.mass))))


def follow(
    data: Rows, trained: TrainedMap, stream: Stream, smoother: Smoother, sigmas: tuple[float, float]
) -> tuple[TrainedMap, Stream, Array]:
    """The map and the stream after more rows, and those rows' best-matching units."""
    codebook = trained.codebook
    origin = codebook.mean(axis=0, dtype=np.float64)
    at = 0
    while at < len(data):
        part = slice(at, at := min(at + max(_LEAST_STEP, int(stream.memory() / 2)), len(data)))
        rows = replace(
            data, X=data.X[part], weights=None if data.weights is None else data.weights[part]
        )
        targets, counts, _ = stepped(rows, codebook, origin, smoother, stream.width(sigmas))
        mass = stream.mass + np.zeros(counts.shape)
        shares = np.empty(mass.shape)
        counts = frozen(np.broadcast_to(counts, mass.shape), float)
        _shares(counts, stream.fading(len(rows)), mass, shares)
        moved = codebook + shares.astype(codebook.dtype) * (targets - codebook)
        codebook = data.space.standard(moved, 0)
        stream = Stream(stream.seen + len(rows), mass)
    fading = stream.fading(len(data))
    summary, (found,) = summarised(data, codebook, trained.training, fading)
    return replace(trained, codebook=codebook, training=summary), stream, found.units


@inline
def fade(mass: Array, fading: float) -> None:
    """Let the rows that are remembered count for less."""
    for at, weight in enumerate(mass.flat):
        mass.flat[at] = weight * fading if weight > _LEAST_MASS else 0


@inline
def joined_share(mass: Array, at: int, weight: float) -> float:
    """Add a weight to ``mass.flat[at]``, and return its share of the sum."""
    mass.flat[at] += weight
    return weight / mass.flat[at] if weight > _LEAST_SHARE * mass.flat[at] else 0.0


@kernel
def _shares(counts: Array, fading: float, mass: Array, shares: Array) -> None:
    """Fade `mass` and add `counts` to it, and write how far each mean moves to its new rows."""
    fade(mass, fading)
    for at, count in enumerate(counts.flat):
        shares.flat[at] = joined_share(mass, at, count)
