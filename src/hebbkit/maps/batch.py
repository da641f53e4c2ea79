"""The batch map: each unit moves to the neighbourhood-weighted mean of the rows.

    w_j = sum_i h(j, winner_i) x_i / sum_i h(j, winner_i)        (Kohonen, 2001, section 3.6)

Rows with the same winner share their weights, so a step needs only each unit's sum and count.
Sums add, so the same loop serves memory, files, clusters and GPUs.
"""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import kernel
from hebbkit.maps.medians import move_to_medians
from hebbkit.maps.neighbourhood import Spread
from hebbkit.maps.rescue import Poll, Strays, rescue_strays
from hebbkit.maps.rows import Rows, Source, add_sums
from hebbkit.maps.run import Run
from hebbkit.maps.schedule import Step


class Tally(NamedTuple):
    """All that a step needs to know of some rows."""

    sums: Array
    width: int
    strays: Strays | None

    def plus(self, other: "Tally") -> "Tally":
        """Of both sets of rows."""
        strays = self.strays and other.strays and self.strays.plus(other.strays)
        return Tally(add_sums(self.sums, other.sums, self.width), self.width, strays)


def train_batch(
    data: Source,
    codebook: Array,
    origin: Array,
    spread: Spread,
    steps: Sequence[Step],
    *,
    rescue: bool,
    run: Run,
) -> Array:
    """Run the steps and return the new codebook. Sums are taken about `origin`."""
    codebook = run.resumed(codebook.astype(data.first.dtype, order="C"))
    marks = (None if size == len(data) else data.marks(size, run.rng) for _, size in steps)
    done = list(itertools.accumulate(step.n_rows for step in steps))
    for number, rows in enumerate(data.samples(itertools.islice(marks, run.done, None)), run.done):
        poll = Poll.of(len(data), len(origin)) if rescue and number == len(steps) - 1 else None
        codebook, _, strays = stepped(rows, codebook, origin, spread, steps[number].sigma, poll)
        if poll and strays:
            rescue_strays(strays, poll, codebook, data.space)
        codebook = data.space.standard(codebook, 0)
        if run.after(number + 1, len(steps), done[number] / done[-1], codebook, codebook.copy):
            break
    return codebook


def stepped(
    data: Source,
    codebook: Array,
    origin: Array,
    spread: Spread,
    sigma: float,
    poll: Poll | None = None,
) -> tuple[Array, Array, Strays | None]:
    """A new codebook, the weight of rows behind each of its units or values, and any strays."""
    picks = poll and poll.rows
    if data.space.metric == "manhattan":
        assert isinstance(data, Rows)  # Medians do not add, so the rows are held.
        found, moved = data.winners(codebook), codebook.copy()
        move_to_medians(data.X, found.units, data.weights, moved, spread, sigma, data.threads)
        counts = spread.smooth(data.hits(found.units, len(moved))[:, None].astype(float), sigma)
        return moved, counts, poll and Strays.among(data, found, picks, poll.size, len(moved))
    if poll is None and (quick := data.whole_step(codebook, spread, sigma)):
        return quick[0], quick[1], None
    count = partial(_tally, codebook, origin, poll.size if poll else 0)
    tally, moved = data.reduce(count, Tally.plus, picks), codebook.copy()
    _move_to_means(sums := spread.smooth(tally.sums, sigma, data.threads), origin, moved)
    return moved, sums[:, len(origin) :], tally.strays


def _tally(codebook: Array, origin: Array, n_strays: int, rows: Rows, picks: Array) -> Tally:
    sums, found = rows.summed(codebook, origin, keep=n_strays > 0)
    strays = found and Strays.among(rows, found, picks, n_strays, len(codebook))
    return Tally(sums, len(origin), strays)


@kernel
def _move_to_means(sums: Array, origin: Array, codebook: Array) -> None:
    """Sums over counts. A weight that no row's neighbourhood reaches stays where it was."""
    width = len(origin)
    for unit in range(len(codebook)):
        if sums.shape[1] > width + 1:
            for j in range(width):
                count = sums[unit, width + j]
                codebook[unit, j] = (
                    origin[j] + sums[unit, j] / count if count > 0 else codebook[unit, j]
                )
        elif sums[unit, width] > 0:
            share = 1 / sums[unit, width]
            for j in range(width):
                codebook[unit, j] = origin[j] + sums[unit, j] * share
