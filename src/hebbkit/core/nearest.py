"""Matching by distance: each row's nearest unit, and the sums that competitive rules need.

The search is exact: it returns what comparing float64 distances to every unit would. It is fast
because a float32 *screen* first rules out nearly all units. On wide data the screen works on a
few principal axes of the codebook, and bounds the rest of each dot product by the Cauchy-Schwarz
inequality. A trial on a few rows picks the cheapest screen; the choice never changes the result.
"""

import functools
import math
import threading
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, aligned_zeros, float_type, frozen, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.nearest import Scratch, Screen, add_rows, centre_rows, find_centre, search
from hebbkit.core.kernels.panels import TILE, all_distances, padded, to_panels
from hebbkit.core.kernels.simd import LANES
from hebbkit.core.threads import parallel_map, serial_blas, spans

# Costs are counted in the multiply-adds of a matrix product, about 10**11 a second on one core.
_LEAST_TASK = 2e7
_MOST_TASK = 1e9
_WORTH_PROJECTING = 1e9
_AXIS_COUNTS = (16, 32, 64)
_TRIAL_ROWS = 48
_TASK_VALUES = 2**21  # Bounds the copy that a task makes of rows of another type or layout.
_SCRATCH_VALUES = 2**16  # Scores in flight stay in the level 2 cache.


class Winners(NamedTuple):
    """The outcome of a search."""

    units: Array
    """Each row's nearest unit, the lower one in a tie."""
    distances: Array
    """The distance to it."""
    runners_up: Array
    """The second nearest if it was asked for and exists, otherwise the nearest again."""


def nearest(X: Array, codebook: Array, threads: int = 1, runners_up: bool = False) -> Winners:
    """Find the unit nearest to each row, in memory that does not grow with rows x units."""
    _check_width(X, codebook)
    ranks = 2 if runners_up and len(codebook) > 1 else 1
    screen, cost = _choose_screen(X, frozen(codebook, float_type(X, codebook)), ranks)
    units, distances = np.empty((len(X), ranks), np.intp), np.empty(len(X))
    tasks = _tasks(X, cost, threads)
    parallel_map(lambda rows: _run(X[rows], screen, units[rows], distances[rows]), tasks, threads)
    if not np.isfinite(distances.max()):
        require_finite(X)
        raise InputError("X holds values too far from the units to measure. Rescale the data.")
    return Winners(units[:, 0], distances, units[:, -1])


def distance_table(X: Array, codebook: Array, threads: int = 1) -> Array:
    """The (rows, units) distances, from differences, so that small ones keep their precision."""
    _check_width(X, codebook)
    dtype = float_type(X, codebook)
    scale = unit_scale(max(_magnitude(X), _magnitude(codebook)), dtype)
    panels, factor = to_panels(codebook * scale, dtype), np.array([1 / scale], dtype)
    out = np.empty((len(X), len(codebook)), dtype)

    def fill(rows: slice) -> None:
        all_distances(frozen(np.multiply(X[rows], scale, dtype=dtype)), panels, factor, out[rows])

    parallel_map(fill, _tasks(X, 2 * panels.size, threads), threads)
    return out


def unit_sums(X: Array, units: Array, n_units: int, origin: Array, threads: int = 1) -> Array:
    """For each unit, the float64 sum of its rows less `origin`, then their count.

    The blocks that are summed apart depend on the sizes alone, so threads do not alter rounding.
    """
    shape = (n_units, X.shape[1] + 1)
    origin, dtype = frozen(origin, np.float64), float_type(X)
    n_blocks = min(len(X) // (24 * n_units), X.size // 2**20, 2**23 // math.prod(shape), 32)

    def add_block(block: slice) -> Array:
        rows, winners, sums = X[block], units[block], np.zeros(shape)
        for part in spans(len(rows), max(1, _TASK_VALUES // X.shape[1])):
            add_rows(frozen(rows[part], dtype), frozen(winners[part]), origin, sums)
        return sums

    blocks = spans(len(X), math.ceil(len(X) / max(1, n_blocks)))
    total, *others = parallel_map(add_block, blocks, threads)
    for sums in others:
        total += sums
    return total


def _check_width(X: Array, codebook: Array) -> None:
    if X.shape[1] != codebook.shape[1]:
        raise InputError(f"X has {X.shape[1]} features, but the units have {codebook.shape[1]}.")


def _magnitude(values: Array) -> float:
    return max(float(values.max()), -float(values.min()))


def _tasks(X: Array, cost_per_row: float, threads: int) -> list[slice]:
    """Shares of the rows: large enough to repay a thread, small enough to balance and interrupt."""
    work = len(X) * cost_per_row
    count = max(min(work / _LEAST_TASK, 4 * threads), work / _MOST_TASK, X.size / _TASK_VALUES, 1)
    count = int(count) if count < threads else math.ceil(int(count) / threads) * threads
    return spans(len(X), math.ceil(len(X) / count))


def _run(X: Array, screen: Screen, units: Array, distances: Array) -> int:
    scratch = _scratch(threading.get_ident(), X.shape[1], len(screen.axes), len(screen.bias))
    return search(frozen(X, screen.codebook.dtype), screen, scratch, units, distances)


@functools.lru_cache(maxsize=16)
def _scratch(thread: int, n_features: int, axis_panels: int, n_scores: int) -> Scratch:
    """Buffers for one thread, kept because a fit asks for the same ones at every step."""
    rows = TILE * min(max(_SCRATCH_VALUES // max(n_features, n_scores) // TILE, 2), 8)
    # One spare vector in a row keeps rows out of each other's cache sets.
    reduced = (axis_panels + 1) * LANES
    sizes = (padded(n_features) + LANES, reduced, n_scores, LANES)
    centred, projected, scores, lows = (aligned_zeros((rows, n), np.float32) for n in sizes)
    no_bias, squares = np.zeros(reduced, np.float32), np.empty((rows, 2))
    return Scratch(centred, np.empty(rows), projected, scores, lows, no_bias, squares)


def _choose_screen(X: Array, codebook: Array, ranks: int) -> tuple[Screen, float]:
    """The screen expected to be fastest on these rows, and its cost per row."""
    n_units, n_features = codebook.shape
    centre, centred = np.zeros(n_features), np.empty(codebook.shape, np.float32)
    spread = find_centre(codebook, centre)
    centre = centre.astype(codebook.dtype)
    scale = np.array([unit_scale(spread or _magnitude(centre), codebook.dtype)], codebook.dtype)
    slack = min(2 * (n_features + 16) * float(np.finfo(np.float32).eps), 0.5)
    norms = np.full(padded(n_units), np.inf, np.float32)
    centre_rows(codebook, centre, scale, centred, norms)
    if not math.isfinite(norms[:n_units].max()):
        raise InputError("The units hold values that are missing or too large to compare.")
    bias, norms = norms * (1 - slack), norms[:n_units]

    def build(axes: Array, features: Array) -> Screen:
        panels = to_panels(features, np.float32)
        panels *= -2
        return Screen(codebook, centre, scale, slack, to_panels(axes, np.float32), panels, bias)

    measuring = 8 * n_features + 1500
    best, best_cost = None, float(len(bias) * (n_features + 3) + 2 * measuring)
    counts = [count for count in _AXIS_COUNTS if 2 * count <= min(n_features, n_units // 2)]
    if counts and len(X) >= 2000 and len(X) * best_cost >= _WORTH_PROJECTING:
        with serial_blas():
            axes, _ = principal_axes(centred[:: n_units // 512 + 1], counts[-1], passes=2)
            coordinates = centred @ axes.T
        trial = X[:: len(X) // _TRIAL_ROWS]
        outputs = np.empty((len(trial), ranks), np.intp), np.empty(len(trial))
        for count in counts:
            cost: float = padded(count) * n_features + len(bias) * (count + 4) + 2 * measuring
            if cost >= best_cost:
                break
            kept = coordinates[:, :count]
            rest = np.maximum(norms - np.einsum("ij,ij->i", kept, kept), 0) + slack * norms
            screen = build(axes[:count], np.column_stack([kept, np.sqrt(rest)]))
            cost += measuring * _run(trial, screen, *outputs) / len(trial)
            if cost < best_cost:
                best, best_cost = screen, cost
    return best or build(centred[:0], centred), best_cost
