"""The winner search for large codebooks, which scores only the patches that could hold a winner.

A *patch* is a panel of units that lie near one another, within a radius r of their mean c. By the
triangle inequality none is nearer to a row x than ``|x - c| - r``. So a row first settles the patch
whose mean is nearest, and then only those patches that could beat what it found there. Rows queue
at each patch, so that they still share the loads of its weights.
"""

from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.nearest import FAR, Screen, SearchBuffers, begin, finish, settle
from hebbkit.core.kernels.panels import TILE, chosen_products, locate_lowest, multiply
from hebbkit.core.kernels.simd import (
    LANES,
    at_most,
    fma,
    load,
    load_first,
    lowest_bit,
    minimum,
    splat,
    store,
    total,
    zeros,
)

_MASK_BITS = 64


class Patches(NamedTuple):
    """The means of a screen's panels, prepared as its units are, and their radii."""

    axes: Array  # panels of orthonormal axes to project rows onto; none to screen on all features
    means: Array  # panels
    bias: Array
    radii: Array  # rounded up; NaN for padding


class PatchBuffers(NamedTuple):
    """One thread's further buffers."""

    projected: Array  # (rows in flight, at least the axes and one more)
    no_bias: Array
    scores: Array  # (rows in flight, patches): those of the means
    queues: Array  # (patches, rows in flight): the rows that wait for each patch
    lengths: Array  # how many they are, which is 0 between calls


@kernel
def enclose(units: Array, order: Array, means: Array, radii: Array) -> None:
    """Add each patch's mean to `means`, and find its distance from the patch's furthest unit."""
    for patch in range(len(means)):
        members = order[patch * LANES : (patch + 1) * LANES]
        mean = means[patch]
        share = np.float32(1 / len(members))
        for unit in members:
            for j in range(len(mean)):
                mean[j] += share * units[unit, j]
        furthest = 0.0
        for unit in members:
            squares = zeros(mean)
            for j in range(0, len(mean), LANES):
                gaps = load_first(units[unit], j, len(mean) - j) - load_first(
                    mean, j, len(mean) - j
                )
                squares = fma(gaps, gaps, squares)
            furthest = max(furthest, total(squares))
        radii[patch] = np.sqrt(furthest)


@kernel
def search_patches(
    X: Array,
    screen: Screen,
    patches: Patches,
    scratch: SearchBuffers,
    buffers: PatchBuffers,
    units: Array,
    distances: Array,
) -> tuple[int, int]:
    """Do what `search` does. Return how many patches were scored, and units measured."""
    in_flight = len(scratch.centred) - 1  # The last row fills up the tiles of short queues.
    features = buffers.projected if len(patches.axes) else scratch.centred
    scored = measured = 0
    for start in range(0, len(X), in_flight):
        n_rows = min(in_flight, len(X) - start)
        begin(X, start, n_rows, screen, scratch, units)
        if len(patches.axes):
            _project(n_rows, screen, patches, scratch, buffers)
        multiply(features, n_rows, patches.means, patches.bias, buffers.scores, scratch.lows)
        for stage in range(2):
            for row in range(n_rows):
                if stage == 0:
                    _queue_at_nearest(row, scratch, buffers)
                else:
                    _queue_at_rivals(row, units.shape[1], screen, patches, scratch, buffers)
                scratch.counts[row] = 0
            for patch in range(len(screen.panels)):
                scored += _score_queue(features, patch, screen, scratch, buffers)
            for row in range(n_rows):
                lows = splat(FAR)
                for vector in range(scratch.counts[row]):
                    lows = minimum(load(scratch.scores[row], vector * LANES), lows)
                store(scratch.lows, row * LANES, lows)
            measured += settle(X, start, n_rows, screen, scratch, units)
        finish(start, n_rows, screen, scratch, distances)
    return scored, measured


@inline
def _project(
    n_rows: int, screen: Screen, patches: Patches, scratch: SearchBuffers, buffers: PatchBuffers
) -> None:
    """Write each row's coordinates on the axes, and then the length of the rest of it."""
    n_axes, projected = screen.panels.shape[1] - 1, buffers.projected
    multiply(scratch.centred, n_rows, patches.axes, buffers.no_bias, projected, scratch.lows)
    for row in range(n_rows):
        kept = zeros(projected)
        for j in range(0, n_axes, LANES):
            values = load_first(projected[row], j, n_axes - j)
            kept = fma(values, values, kept)
        norm = scratch.norms[row, 1]
        projected[row, n_axes] = np.sqrt(max(norm - total(kept), 0.0) + screen.slack * norm)
        store(scratch.lows, row * LANES, splat(FAR))


@inline
def _queue_at_nearest(row: int, scratch: SearchBuffers, buffers: PatchBuffers) -> None:
    patch = locate_lowest(buffers.scores[row], load(scratch.lows, row * LANES))
    buffers.scores[row, patch] = np.nan  # It is no longer a rival.
    _queue(row, patch, buffers)


@inline
def _queue_at_rivals(
    row: int,
    ranks: int,
    screen: Screen,
    patches: Patches,
    scratch: SearchBuffers,
    buffers: PatchBuffers,
) -> None:
    """Queue a row at each patch whose mean is within its radius of the last unit so far."""
    reach = splat(np.float32(np.sqrt(scratch.squares[row, ranks - 1]) * (1 + screen.slack)))
    offset = splat(np.float32(-scratch.norms[row, 0]))
    for first in range(0, len(patches.radii), _MASK_BITS):
        rivals = 0  # One long mask is read with fewer wrongly predicted branches than several.
        for at in range(first, min(first + _MASK_BITS, len(patches.radii)), LANES):
            furthest = reach + load(patches.radii, at)
            limits = fma(furthest, furthest, offset)
            rivals |= at_most(load(buffers.scores[row], at), limits) << (at - first)
        while rivals:
            _queue(row, first + lowest_bit(rivals), buffers)
            rivals &= rivals - 1


@inline
def _queue(row: int, patch: int, buffers: PatchBuffers) -> None:
    length = buffers.lengths[patch]
    buffers.queues[np.uintp(patch), length] = row
    buffers.lengths[np.uintp(patch)] = length + 1


@inline
def _score_queue(
    features: Array, patch: int, screen: Screen, scratch: SearchBuffers, buffers: PatchBuffers
) -> int:
    """Score a patch for the rows that wait for it, and say how many they were."""
    queue, length = buffers.queues[patch], int(buffers.lengths[patch])
    if length == 0:
        return 0
    buffers.lengths[patch] = 0
    for at in range(length, length + TILE):
        queue[at] = len(scratch.centred) - 1
    bias = load(screen.bias, patch * LANES)
    for at in range(0, length, TILE):
        rows = queue[at], queue[at + 1], queue[at + 2], queue[at + 3], queue[at + 4], queue[at + 5]
        a, b, c, d, e, f = chosen_products(features, rows, screen.panels, patch, bias)
        _keep(a, rows[0], patch, scratch)
        _keep(b, rows[1], patch, scratch)
        _keep(c, rows[2], patch, scratch)
        _keep(d, rows[3], patch, scratch)
        _keep(e, rows[4], patch, scratch)
        _keep(f, rows[5], patch, scratch)
    return length


@inline
def _keep(scores: Any, row: int, patch: int, scratch: SearchBuffers) -> None:
    """Add a vector to a row's scores, if any of it could win. It is written even if not."""
    count = scratch.counts[row]
    store(scratch.scores, row * scratch.scores.shape[1] + count * LANES, scores)
    scratch.panels[row, count] = patch
    scratch.counts[row] = count + (at_most(scores, splat(scratch.limits[row])) != 0)
