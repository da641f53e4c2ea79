"""Kohonen's rule: for one row at a time, ``w_j += rate * h(j, winner) * (x - w_j)``."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from hebbkit.core.arrays import Array, aligned_zeros, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.panels import (
    from_panels,
    general_distances,
    locate_lowest,
    padded,
    squared_distances,
    to_panels,
)
from hebbkit.core.kernels.simd import (
    LANES,
    absolute,
    at_most,
    fma,
    load,
    maximum,
    minimum,
    splat,
    store,
    zeros,
)
from hebbkit.core.progress import Step
from hebbkit.core.threads import spans
from hebbkit.data.order import Shuffled
from hebbkit.maps.checkpoint import Checkpoint, Stage
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.rows import Rows
from hebbkit.maps.schedule import decay
from hebbkit.maps.start import SampleStatistics

NEGLIGIBLE = 1e-4
"""Neighbourhood weights below this are taken as zero, which leaves most units untouched."""

_ALL_LANES = 2**LANES - 1
_CHUNK_VALUES = 2**17
_CHUNK_WORK = 2**30  # weights times rows between chances for Ctrl-C


def train_online(
    data: Rows,
    codebook: Array,
    sample: SampleStatistics,
    smoother: Smoother,
    n_epochs: int,
    *,
    sigmas: tuple[float, float],
    rates: tuple[float, float],
    checkpoint: Checkpoint,
) -> Iterator[Stage]:
    """Present every row once per epoch, in a fresh random order. Yield the start and each stage.

    The rate falls geometrically with each update. The width falls in up to 200 equal stages.
    """
    dtype, space = data.dtype, data.space
    centre, scale = sample.centre.astype(dtype), sample.scale
    n_updates = n_epochs * len(data)
    rng = checkpoint.rng
    panels = to_panels(checkpoint.resumed((codebook - centre) * scale), dtype)
    scratch = aligned_zeros((3, padded(len(codebook)) + LANES), dtype)
    scratch[0, len(codebook) :] = np.inf
    fall = (rates[1] / rates[0]) ** (1 / max(n_updates - 1, 1))
    order = Shuffled(len(data), rng)
    weights = frozen(space.weights / space.weights.max(), dtype)
    # Under Manhattan distance a weight steps towards the input by a set amount, to find a median.
    strides = frozen(
        np.sqrt(sample.variances) if space.metric == "manhattan" else np.empty(0), dtype
    )

    def state() -> Array:
        return from_panels(panels, len(codebook))

    def to_codebook(state: Array) -> Array:
        return space.standard(state / scale + centre, 0)

    def next_rows(size: int) -> Array:
        if data.weights is None:
            return order.next(size)
        return rng.permutation(data.index(data.draws(size, rng)))

    n_stages = min(n_updates, max(16, min(n_updates // 512, 200)))
    yield Stage(Step(checkpoint.done, n_stages), state(), to_codebook)
    for stage, sigma in enumerate(decay(*sigmas, n_stages), 1):
        stencil = padded_stencil(smoother, sigma, dtype)
        first, last = n_updates * (stage - 1) // n_stages, n_updates * stage // n_stages
        most = min(_CHUNK_VALUES // len(centre), _CHUNK_WORK // codebook.size)
        for chunk in spans(last - first, max(1, most)):
            picks = next_rows(chunk.stop - chunk.start)
            if stage <= checkpoint.done:  # Only its random numbers are repeated.
                continue
            rows = space.standard(data.take(picks)).astype(dtype, copy=False)
            rows -= centre
            rows *= scale
            chunk_rates = rates[0] * fall ** np.arange(first + chunk.start, first + chunk.stop)
            plain = not len(strides) and (weights == 1).all() and not np.isnan(rows.min())
            metric = weights[: 0 if plain else None], strides
            _learn(frozen(rows), chunk_rates.astype(dtype), metric, stencil, panels, *scratch)
        if stage <= checkpoint.done:
            continue
        if space.angular:
            panels = to_panels((to_codebook(state()) - centre) * scale, dtype)
        yield Stage(Step(stage, n_stages, last / n_updates), state(), to_codebook)


def padded_stencil(smoother: Smoother, sigma: float, dtype: DTypeLike) -> Array:
    """The stencil with a spare vector after each row, so that whole vectors can be copied."""
    weights = smoother.stencil(sigma)
    stencil = np.zeros((*weights.shape[:2], weights.shape[2] + LANES), dtype)
    np.copyto(stencil[..., :-LANES], weights, where=weights >= NEGLIGIBLE, casting="same_kind")
    return stencil


@kernel
def _learn(
    X: Array,
    rates: Array,
    metric: tuple[Array, Array],
    stencil: Array,
    panels: Array,
    penalty: Array,
    distances: Array,
    pull: Array,
) -> None:
    """Update `panels` with each row in turn. `penalty` is infinite for padding, otherwise 0.

    `metric` is the feature weights and Manhattan's strides, each empty if it is not needed.
    """
    weights, strides = metric
    n_panels, n_features = panels.shape[:2]
    n_units = (stencil.shape[1] + 1) // 2 * ((stencil.shape[2] - LANES + 1) // 2)
    for row in range(len(X)):
        x = X[row]
        lows = load(penalty, n_panels * LANES)
        for panel in range(n_panels):
            if len(weights):
                squares = general_distances(x, weights, len(strides) > 0, panels, panel)
            else:
                squares = squared_distances(x, panels, panel)
            squares = squares + load(penalty, panel * LANES)
            store(distances, panel * LANES, squares)
            lows = minimum(squares, lows)
        winner = min(locate_lowest(distances[: n_panels * LANES], lows), n_units - 1)
        _lay_out(stencil, winner, pull)
        store(pull, n_units, zeros(pull))
        for panel in range(n_panels):
            share = load(pull, panel * LANES) * splat(rates[row])
            if at_most(share, zeros(share)) == _ALL_LANES:
                continue
            for j in range(n_features):
                at = (panel * n_features + j) * LANES
                w = load(panels, at)
                gap = splat(x[j]) - w
                if not len(weights):
                    store(panels, at, fma(share, gap, w))
                elif x[j] == x[j]:
                    limit = share * (splat(strides[j]) if len(strides) else absolute(gap))
                    store(panels, at, w + minimum(maximum(gap, zeros(w) - limit), limit))


@inline
def _lay_out(stencil: Array, winner: int, pull: Array) -> None:
    """Write each unit's neighbourhood weight. A row's overshoot is overwritten by the next row."""
    period, height, width = stencil.shape
    rows, columns = (height + 1) // 2, (width - LANES + 1) // 2
    top, left = divmod(winner, columns)
    corner = (top % period * height + rows - 1 - top) * width + columns - 1 - left
    for row in range(rows):
        for column in range(0, columns, LANES):
            store(pull, row * columns + column, load(stencil, corner + row * width + column))
