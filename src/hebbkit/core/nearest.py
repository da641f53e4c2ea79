"""Matching by distance: each row's nearest unit, and the sums that competitive rules need.

The search is exact: it returns what comparing float64 distances to every unit would. It is fast
because a float32 *screen* first rules out nearly all units. On wide data the screen works on a
few principal axes of the codebook, and bounds the rest of each dot product by the Cauchy-Schwarz
inequality. A trial on a few rows picks the cheapest screen; the choice never changes the result.
"""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, aligned_zeros, float_type, frozen, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.nearest import (
    HOLE,
    Metric,
    Screen,
    SearchBuffers,
    add_rows,
    centre_rows,
    find_centre,
    measure_all,
    search,
)
from hebbkit.core.kernels.panels import TILE, all_distances, padded, to_panels
from hebbkit.core.kernels.sift import buffers, scorers, sift
from hebbkit.core.kernels.simd import LANES
from hebbkit.core.threads import parallel_map, serial_blas, spans

# Costs are counted in the multiply-adds of a matrix product, about 10**11 a second on one core.
_LEAST_TASK = 8e6
_MOST_TASK = 1e9
_WORTH_PROJECTING = 1e9
_AXIS_COUNTS = (16, 32, 64)
_TRIAL_ROWS = 48
_FEW_VALUES = 2**13  # rows times weights, below which a screen costs more to build than it saves
_LEAST_SIFTED, _WIDEST_SIFTED = 1000, 64
_TASK_VALUES = 2**21  # Bounds the copy that a task makes of rows of another type or layout.
_PREPARED_VALUES = 2**18  # Rows scaled to length 1 are still in the cache when they are searched.
_LEAST_FLOAT32 = 1e-15  # Beside the largest value, a smaller distance's square may underflow.
_SCRATCH_VALUES = 2**16  # Scores in flight stay in the level 2 cache.


class Winners(NamedTuple):
    """The outcome of a search."""

    units: Array
    """Each row's nearest unit, the lower one in a tie."""
    distances: Array
    """The distance to it."""
    runners_up: Array
    """The second nearest if it was asked for and exists, otherwise the nearest again."""
    has_nan: bool = False
    """Whether any value was missing."""


type Prepare = Callable[[Any], Array]
"""Turns a block of rows into the dense values to compare, such as by normalising them."""

EUCLIDEAN = Metric(frozen(np.empty(0)))
TOO_FAR = "X holds values too far from the units to measure. Rescale the data."


def nearest(
    X: Array,
    codebook: Array,
    threads: int = 1,
    runners_up: bool = False,
    *,
    metric: Metric = EUCLIDEAN,
    missing: Literal["refuse", "skip values", "skip rows"] = "refuse",
    prepare: Prepare = np.asarray,
) -> Winners:
    """Find the unit nearest to each row, in memory that does not grow with rows x units.

    If missing values are skipped, distances count the known features, scaled up to the whole row.
    A row that is skipped, or has no known feature, gets unit -1 and a distance of NaN.
    """
    check_width(X, codebook)
    n_rows, ranks = X.shape[0], 2 if runners_up and len(codebook) > 1 else 1
    codebook = frozen(codebook, float_type(X, codebook))
    units, distances = np.empty((n_rows, ranks), np.intp), np.empty(n_rows)
    if ranks == 1 and (n_rows <= 2 or n_rows * codebook.size <= _FEW_VALUES):
        rows = frozen(prepare(X), codebook.dtype)
        if measure_all(rows, codebook, metric, units, distances):
            return Winners(units[:, 0], distances, units[:, 0])
    trial = prepare(X[:: max(1, n_rows // _TRIAL_ROWS)])
    importance = _shares(metric, X.shape[1]) if missing == "skip values" else None
    has_nan = importance is not None and bool(np.isnan(trial).any())

    def search_all(count: int, divide: Callable[[float], Sequence[Any]], shares: Any) -> None:
        screen, cost = _choose_screen(count, trial, codebook, ranks, shares, metric)
        plain = ranks == 1 and shares is None and not len(screen.axes) and not metric.manhattan
        sifts = plain and count >= _LEAST_SIFTED and X.shape[1] <= _WIDEST_SIFTED
        find = functools.partial(_sift_then_run, scorers(screen)) if sifts else _run

        def run(task: Any) -> None:
            rows, outputs = X[task], (units[task], distances[task])
            step = 1 + _PREPARED_VALUES // X.shape[1] if metric.angular else rows.shape[0]
            for part in spans(rows.shape[0], step):
                find(prepare(rows[part]), screen, outputs[0][part], outputs[1][part])
            if not isinstance(task, slice):
                units[task], distances[task] = outputs

        parallel_map(run, divide(cost), threads)

    search_all(n_rows, lambda cost: tasks(X.shape, cost, threads), importance if has_nan else None)
    if np.isfinite(distances.max()):
        return Winners(units[:, 0], distances, units[:, -1], has_nan)
    if importance is not None and not has_nan:  # The trial rows had none, but others do.
        rest = np.flatnonzero(np.isnan(distances))
        shape = len(rest), X.shape[1]
        if len(rest):
            search_all(
                len(rest), lambda cost: [rest[s] for s in tasks(shape, cost, threads)], importance
            )
    if not np.isfinite(distances.max()):
        require_finite(X, allow_missing=missing != "refuse")
        if missing == "refuse" or np.isinf(distances).any():
            raise InputError(TOO_FAR)
    units[np.isnan(distances)] = -1
    return Winners(units[:, 0], distances, units[:, -1], True)


def distance_table(
    X: Array, codebook: Array, threads: int = 1, metric: Metric = EUCLIDEAN
) -> Array:
    """The (rows, units) distances, from differences, so that small ones keep their precision.

    Missing values are skipped, as in `nearest`.
    """
    check_width(X, codebook)
    dtype = float_type(X, codebook)
    size = magnitude(X)
    has_nan = math.isnan(size)
    size = magnitude(np.nan_to_num(X)) if has_nan else size
    scale = unit_scale(max(size, magnitude(codebook)), dtype)
    panels = to_panels(np.multiply(codebook, scale, dtype=dtype), dtype)
    general = has_nan or metric.manhattan
    weights = _weights(metric, X.shape[1]) if general else metric.weights
    out = np.empty((len(X), len(codebook)), dtype)

    def fill(task: slice) -> None:
        rows, table = np.multiply(X[task], scale, dtype=dtype), out[task]
        factors = np.full(len(rows), 1 / scale)
        if has_nan:
            known = np.einsum("ij,j->i", ~np.isnan(rows), _shares(metric, X.shape[1]))
            factors /= np.where(known > 0, known if metric.manhattan else np.sqrt(known), np.nan)
        arrays = frozen(rows), frozen(weights, dtype)
        all_distances(*arrays, metric.manhattan, panels, frozen(factors, dtype), table)
        if dtype == np.float32 and (tiny := table < _LEAST_FLOAT32 / scale).any():
            again, units = tiny.any(axis=1), tiny.any(axis=0)
            wide = X[task][again].astype(float)
            table[np.ix_(again, units)] = distance_table(wide, codebook[units], 1, metric)

    parallel_map(fill, tasks(X.shape, 2 * panels.size, threads), threads)
    return out


def unit_sums(
    X: Array,
    units: Array,
    n_units: int,
    origin: Array,
    threads: int = 1,
    *,
    weights: Array | None = None,
    has_nan: bool = False,
    prepare: Prepare = np.asarray,
) -> Array:
    """For each unit, the float64 sum of its rows less `origin`, then their count.

    With `has_nan` there is a count for each feature. The blocks that are summed apart depend on the
    sizes alone, so threads do not alter rounding.
    """
    (n_rows, width), origin, dtype = X.shape, frozen(origin, np.float64), float_type(X)
    shape = (n_units, 2 * width if has_nan else width + 1)
    n_blocks = min(n_rows // (24 * n_units), n_rows * width // 2**20, 2**23 // math.prod(shape), 32)
    weights = frozen(np.empty(0) if weights is None else weights, np.float64)

    def add_block(block: slice) -> Array:
        sums = np.zeros(shape)
        for start in range(block.start, block.stop, step := max(1, _TASK_VALUES // 8 // width)):
            part = slice(start, min(start + step, block.stop))
            add_rows(
                frozen(prepare(X[part]), dtype), frozen(units[part]), weights[part], origin, sums
            )
        return sums

    blocks = spans(n_rows, math.ceil(n_rows / max(1, n_blocks)))
    total, *others = parallel_map(add_block, blocks, threads)
    for sums in others:
        total += sums
    return total


def check_width(X: Array, codebook: Array) -> None:
    """Refuse rows that the units cannot be compared with."""
    if X.shape[1] != codebook.shape[1]:
        raise InputError(f"X has {X.shape[1]} features, but the units have {codebook.shape[1]}.")


def magnitude(values: Array) -> float:
    """The largest absolute value, or NaN if any value is."""
    return max(float(values.max()), -float(values.min()))


def _weights(metric: Metric, n_features: int) -> Array:
    return metric.weights if len(metric.weights) else np.ones(n_features)


def _shares(metric: Metric, n_features: int) -> Array:
    weights = _weights(metric, n_features)
    return np.asarray(weights / weights.sum())


def tasks(shape: tuple[int, ...], cost_per_row: float, threads: int) -> list[slice]:
    """Shares of the rows: large enough to repay a thread, small enough to balance and interrupt."""
    work = shape[0] * cost_per_row
    count = max(
        min(work / _LEAST_TASK, 4 * threads), work / _MOST_TASK, math.prod(shape) / _TASK_VALUES, 1
    )
    count = int(count) if count < threads else math.ceil(int(count) / threads) * threads
    return spans(shape[0], math.ceil(shape[0] / count))


def _run(X: Array, screen: Screen, units: Array, distances: Array) -> int:
    scratch = _scratch(
        threading.get_ident(),
        X.shape[1] + len(screen.importance),
        len(screen.axes),
        len(screen.bias),
    )
    return search(frozen(X, screen.codebook.dtype), screen, scratch, units, distances)


def _sift_then_run(
    scoring: tuple[Array, Array], X: Array, screen: Screen, units: Array, distances: Array
) -> None:
    X = frozen(X, screen.codebook.dtype)
    close = np.empty(len(X), np.intp)
    close = close[: sift(X, screen, *scoring, *buffers(X.shape[1]), units, distances, close)]
    if len(close):
        outputs = units[close], distances[close]
        _run(X[close], screen, *outputs)
        units[close], distances[close] = outputs


@functools.lru_cache(maxsize=16)
def _scratch(thread: int, n_features: int, axis_panels: int, n_scores: int) -> SearchBuffers:
    """Buffers for one thread, kept because a fit asks for the same ones at every step."""
    rows = TILE * min(max(_SCRATCH_VALUES // max(n_features, n_scores) // TILE, 2), 8)
    # One spare vector in a row keeps rows out of each other's cache sets.
    reduced = (axis_panels + 1) * LANES
    sizes = (padded(n_features) + LANES, reduced, n_scores, LANES)
    centred, projected, scores, lows = (aligned_zeros((rows, n), np.float32) for n in sizes)
    no_bias, squares = np.zeros(reduced, np.float32), np.empty((rows, 2))
    return SearchBuffers(centred, np.empty((rows, 3)), projected, scores, lows, no_bias, squares)


def _choose_screen(
    n_rows: int, trial: Array, codebook: Array, ranks: int, importance: Array | None, metric: Metric
) -> tuple[Screen, float]:
    """The screen expected to be fastest on these rows, and its cost per row."""
    n_units, n_features = codebook.shape
    centre, centred = np.zeros(n_features), np.empty(codebook.shape, np.float32)
    stretch = np.power(_weights(metric, n_features), 1 if metric.manhattan else 0.5)
    spread = find_centre(codebook, stretch, centre)
    centre = centre.astype(codebook.dtype)
    scale = unit_scale(spread or magnitude(centre * stretch), codebook.dtype)
    factors = (scale * stretch).astype(codebook.dtype)
    slack = min(2 * (n_features + 16) * float(np.finfo(np.float32).eps), 0.5)
    norms = np.full(padded(n_units), np.inf, np.float32)
    centre_rows(codebook, centre, factors, centred, norms)
    if not math.isfinite(norms[:n_units].max()):
        raise InputError("The units hold values that are missing or too large to compare.")
    bias, norms = norms, norms[:n_units].copy()
    measuring = 8 * n_features + 1500
    shares = frozen(np.empty(0) if importance is None else importance)
    if metric.manhattan:
        bias[:n_units] = 0
        norms = np.abs(centred).sum(axis=1)
    elif importance is not None:
        centred = np.hstack([centred, centred**2 / (2 * HOLE)])
        n_features = 2 * n_features
        slack = 2 * slack
        norms = np.einsum("ij,ij->i", centred, centred)
    bias[:n_units] -= slack * norms

    def build(axes: Array, features: Array) -> Screen:
        panels = to_panels(features, np.float32)
        panels *= 1 if metric.manhattan else -2
        axes = to_panels(axes, np.float32)
        return Screen(codebook, metric, centre, scale, factors, slack, axes, panels, bias, shares)

    best, best_cost = None, float(len(bias) * (n_features + 3) + 2 * measuring)
    if metric.manhattan:  # It has no dot product to project, and takes longer for each feature.
        return build(centred[:0], centred), 4 * best_cost
    counts = [count for count in _AXIS_COUNTS if 2 * count <= min(n_features, n_units // 2)]
    if counts and n_rows >= 2000 and n_rows * best_cost >= _WORTH_PROJECTING:
        with serial_blas():
            axes, _ = principal_axes(centred[:: n_units // 512 + 1], counts[-1], passes=2)
            coordinates = centred @ axes.T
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
