"""The batch map: each unit moves to the neighbourhood-weighted mean of the rows.

    w_j = sum_i h(j, winner_i) x_i / sum_i h(j, winner_i)        (Kohonen, 2001, section 3.6)

Rows with the same winner share their weights, so a step needs only each unit's sum and count.
"""

from collections.abc import Sequence

import numpy as np

from hebbkit.core.arrays import Array, float_type
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.nearest import nearest, unit_sums
from hebbkit.core.order import stratified
from hebbkit.core.progress import Callback, Progress
from hebbkit.maps.neighbourhood import Spread
from hebbkit.maps.rescue import rescue_strays
from hebbkit.maps.schedule import Step


def train_batch(
    X: Array,
    codebook: Array,
    origin: Array,
    spread: Spread,
    steps: Sequence[Step],
    *,
    rescue: bool,
    rng: np.random.Generator,
    threads: int,
    callback: Callback | None,
) -> Array:
    """Run the steps and return the new codebook. Sums are taken about `origin`."""
    codebook = codebook.astype(float_type(X), order="C")
    done, work = 0, sum(step.n_rows for step in steps)
    for number, (sigma, n_rows) in enumerate(steps, 1):
        rows = X if n_rows == len(X) else X[stratified(len(X), n_rows, rng)]
        winners = nearest(rows, codebook, threads)
        sums = spread.smooth(unit_sums(rows, winners.units, len(codebook), origin, threads), sigma)
        _move_to_means(sums, origin, codebook)
        if rescue and number == len(steps):
            rescue_strays(X, codebook, winners)
        done += n_rows
        if callback and callback(Progress(number, len(steps), done / work, codebook.copy())):
            break
    return codebook


@kernel
def _move_to_means(sums: Array, origin: Array, codebook: Array) -> None:
    """Sums over counts. A unit that no row's neighbourhood reaches stays where it was."""
    for unit in range(len(codebook)):
        count = sums[unit, len(origin)]
        if count > 0:
            share = 1 / count
            for j in range(len(origin)):
                codebook[unit, j] = origin[j] + sums[unit, j] * share
