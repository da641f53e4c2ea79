"""The batch map: each unit moves to the neighbourhood-weighted mean of the rows.

    w_j = sum_i h(j, winner_i) x_i / sum_i h(j, winner_i)        (Kohonen, 2001, section 3.6)

Rows with the same winner share their weights, so a step needs only each unit's sum and count.
"""

from collections.abc import Sequence

import numpy as np

from hebbkit.core.arrays import Array, float_type
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.progress import Callback, Progress
from hebbkit.maps.medians import move_to_medians
from hebbkit.maps.neighbourhood import Spread
from hebbkit.maps.rescue import rescue_strays
from hebbkit.maps.rows import Rows
from hebbkit.maps.schedule import Step


def train_batch(
    data: Rows,
    codebook: Array,
    origin: Array,
    spread: Spread,
    steps: Sequence[Step],
    *,
    rescue: bool,
    rng: np.random.Generator,
    callback: Callback | None,
) -> Array:
    """Run the steps and return the new codebook. Sums are taken about `origin`."""
    codebook, space = codebook.astype(float_type(data.X), order="C"), data.space
    done, work = 0, sum(step.n_rows for step in steps)
    for number, (sigma, n_rows) in enumerate(steps, 1):
        rows = data if n_rows == len(data) else data.sample(n_rows, rng)
        found = space.winners(rows.X, codebook, rows.threads)
        if space.metric == "manhattan":
            move_to_medians(
                rows.X, found.units, rows.weights, codebook, spread, sigma, rows.threads
            )
        else:
            sums = space.sums(rows.X, found, len(codebook), origin, rows.weights, rows.threads)
            _move_to_means(spread.smooth(sums, sigma), origin, codebook)
        if rescue and number == len(steps):
            rescue_strays(data, codebook, found)
        codebook = space.standard(codebook, 0)
        done += n_rows
        if callback and callback(Progress(number, len(steps), done / work, codebook.copy())):
            break
    return codebook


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
