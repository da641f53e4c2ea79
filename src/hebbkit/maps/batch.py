"""The batch map: each unit moves to the neighbourhood-weighted mean of the rows.

    w_j = sum_i h(j, winner_i) x_i / sum_i h(j, winner_i)        (Kohonen, 2001, section 3.6)

Rows with the same winner share their weights, so a step needs only each unit's sum and count.
Sums add, so the same loop serves memory, files, clusters and GPUs.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.progress import Step
from hebbkit.maps.checkpoint import Checkpoint, Stage
from hebbkit.maps.medians import move_to_medians
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.rescue import Outliers, OutlierSearch, rescue_outliers
from hebbkit.maps.rows import Rows, Source, add_sums
from hebbkit.maps.schedule import BatchStep


class StepSums(NamedTuple):
    """All that a step needs to know of some rows."""

    sums: Array
    width: int
    outliers: Outliers | None

    def plus(self, other: StepSums) -> StepSums:
        """Add the sums and outliers of other rows."""
        outliers = self.outliers and other.outliers and self.outliers.plus(other.outliers)
        return StepSums(add_sums(self.sums, other.sums, self.width), self.width, outliers)


def train_batch(
    data: Source,
    codebook: Array,
    origin: Array,
    smoother: Smoother,
    steps: Sequence[BatchStep],
    *,
    rescue: bool,
    checkpoint: Checkpoint,
) -> Iterator[Stage]:
    """Yield the start, and then the outcome of each step. Sums are taken about `origin`."""
    codebook = checkpoint.resumed(codebook.astype(data.first.dtype, order="C"))
    yield Stage(Step(checkpoint.done, len(steps)), codebook)
    draws = (None if size == len(data) else data.draws(size, checkpoint.rng) for _, size in steps)
    samples = data.samples(itertools.islice(draws, checkpoint.done, None))
    work = list(itertools.accumulate(step.n_rows for step in steps))
    for number, rows in enumerate(samples, checkpoint.done):
        is_last = number == len(steps) - 1
        search = OutlierSearch.of(len(rows), len(origin), len(data)) if rescue and is_last else None
        sigma = steps[number].sigma
        codebook, _, outliers = stepped(rows, codebook, origin, smoother, sigma, search)
        if search and outliers:
            rescue_outliers(outliers, search, codebook, data.space)
        codebook = data.space.standard(codebook, 0)
        yield Stage(Step(number + 1, len(steps), work[number] / work[-1]), codebook)


def stepped(
    data: Source,
    codebook: Array,
    origin: Array,
    smoother: Smoother,
    sigma: float,
    search: OutlierSearch | None = None,
) -> tuple[Array, Array, Outliers | None]:
    """A new codebook, the weight of rows behind each of its units or values, and any outliers."""
    picks = search and search.rows
    if data.space.metric == "manhattan":
        assert isinstance(data, Rows)  # Medians do not add, so the rows are in memory.
        found = data.winners(codebook)
        moved = codebook.copy()
        move_to_medians(data.X, found.units, data.weights, moved, smoother, sigma, data.threads)
        counts = smoother.smooth(data.hits(found.units, len(moved))[:, None].astype(float), sigma)
        return moved, counts, search and Outliers.among(data, found, picks, search.size, len(moved))
    if search is None and (quick := data.whole_step(codebook, smoother, sigma)):
        return quick[0], quick[1], None
    count = partial(_step_sums, codebook, origin, search.size if search else 0)
    total = data.reduce(count, StepSums.plus, picks)
    sums = smoother.smooth(total.sums, sigma, data.threads)
    moved = codebook.copy()
    move_to_means(sums, origin, moved)
    return moved, sums[:, len(origin) :], total.outliers


def _step_sums(
    codebook: Array, origin: Array, n_outliers: int, rows: Rows, picks: Array
) -> StepSums:
    sums, found = rows.summed(codebook, origin, keep=n_outliers > 0)
    outliers = found and Outliers.among(rows, found, picks, n_outliers, len(codebook))
    return StepSums(sums, len(origin), outliers)


@kernel
def move_to_means(sums: Array, origin: Array, codebook: Array) -> None:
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
