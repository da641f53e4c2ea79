"""Matching by distance: each row's nearest unit, and the sums that competitive rules need.

The search is exact: it returns what comparing float64 distances to every unit would. It is fast
because a float32 *screen*, from `hebbkit.core.screens`, first rules out nearly all units.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, float_type, frozen, unit_scale
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.nearest import Metric, measure_all
from hebbkit.core.kernels.panels import all_distances, to_panels
from hebbkit.core.kernels.sums import add_rows
from hebbkit.core.screens import TRIAL_ROWS, Screens, feature_weights
from hebbkit.core.threads import parallel_map, spans

# Costs are counted in the multiply-adds of a matrix product, about 10**11 a second on one core.
_LEAST_TASK = 4e6
_LEAST_SPARE_TASK = 3e7  # Tasks beyond one for each thread serve only to balance the threads.
_MOST_TASK = 1e9
_FEW_VALUES = 1.5e6  # Measuring so many takes as long as building a screen does.
_PAIR_VALUES = 100  # Each pair of a row and a unit costs as much as so many more values.
_TASK_VALUES = 2**21  # Bounds the copy that a task makes of rows of another type or layout.
_PREPARED_VALUES = 2**18  # Rows scaled to length 1 are still in the cache when they are searched.
_LEAST_FLOAT32 = 1e-15  # Beside the largest value, a smaller distance's square may underflow.

_first_searches = itertools.repeat(True, 32)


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

type Missing = Literal["refuse", "skip values", "skip rows"]

EUCLIDEAN = Metric(frozen(np.empty(0)))
TOO_FAR = "X holds values too far from the units to measure. Rescale the data."


def nearest(
    X: Array,
    codebook: Array,
    threads: int = 1,
    runners_up: bool = False,
    *,
    metric: Metric = EUCLIDEAN,
    missing: Missing = "refuse",
    prepare: Prepare = np.asarray,
) -> Winners:
    """Find the unit nearest to each row, in memory that does not grow with rows x units.

    If missing values are skipped, distances count the known features, scaled up to the whole row.
    A row that is skipped, or has no known feature, gets unit -1 and a distance of NaN.
    """
    units = np.empty((X.shape[0], 2 if runners_up and len(codebook) > 1 else 1), np.intp)
    distances = np.empty((len(units), 1))
    options: dict[str, Any] = {"metric": metric, "missing": missing, "prepare": prepare}
    has_nan = rank_units(X, codebook, units, distances, threads, **options)
    return Winners(units[:, 0], distances[:, 0], units[:, -1], has_nan)


def rank_units(
    X: Array,
    codebook: Array,
    units: Array,
    distances: Array,
    threads: int = 1,
    *,
    among: Array | None = None,
    metric: Metric = EUCLIDEAN,
    missing: Missing = "refuse",
    prepare: Prepare = np.asarray,
) -> bool:
    """Fill each row of `units` with that row's nearest, and say whether any value was missing.

    `distances` may have fewer columns. Only the units that the mask `among` marks take part, and
    they must be enough. The rest is as for `nearest`.
    """
    check_width(X, codebook)
    n_rows, ranks = units.shape
    codebook = frozen(codebook, float_type(X, codebook))
    if n_rows <= 2 or _is_little(n_rows * len(codebook) * (X.shape[1] + _PAIR_VALUES)):
        rows = frozen(prepare(X), codebook.dtype)
        chosen = np.arange(len(codebook)) if among is None else np.flatnonzero(among)
        if measure_all(rows, codebook, chosen, metric, units, distances, np.empty(ranks)):
            return False
    trial = prepare(X[:: max(1, n_rows // TRIAL_ROWS)])
    importance = _shares(metric, X.shape[1]) if missing == "skip values" else None
    has_nan = importance is not None and bool(np.isnan(trial).any())

    def search_all(count: int, divide: Callable[[float], Sequence[Any]], shares: Any) -> bool:
        route = Screens(codebook, metric, shares, among).cheapest(count, trial, ranks, threads)

        def run(task: Any) -> bool:
            rows, outputs = X[task], (units[task], distances[task])
            step = 1 + _PREPARED_VALUES // X.shape[1] if metric.angular else rows.shape[0]
            for part in spans(rows.shape[0], step):
                block = frozen(prepare(rows[part]), codebook.dtype)
                route.find(block, outputs[0][part], outputs[1][part])
            if not isinstance(task, slice):
                units[task], distances[task] = outputs
            return math.isfinite(outputs[1].max())

        return all(parallel_map(run, divide(route.cost), threads))

    shares = importance if has_nan else None
    if search_all(n_rows, lambda cost: tasks(X.shape, cost, threads), shares):
        return has_nan
    if importance is not None and not has_nan:  # The trial rows had none, but others do.
        rest = np.flatnonzero(np.isnan(distances[:, 0]))
        shape = len(rest), X.shape[1]
        if len(rest):
            search_all(
                len(rest), lambda cost: [rest[s] for s in tasks(shape, cost, threads)], importance
            )
    if not np.isfinite(distances[:, 0].max()):
        require_finite(X, allow_missing=missing != "refuse")
        if missing == "refuse" or np.isinf(distances[:, 0]).any():
            raise InputError(TOO_FAR)
    units[np.isnan(distances[:, 0])] = -1
    return True


def _is_little(work: int) -> bool:
    """Whether to do without a screen. The answer is the same either way.

    A process allows a little more for its first searches, since the screen's kernels take longer to
    load than those do, and seconds to compile.
    """
    return work <= _FEW_VALUES or (work <= 8 * _FEW_VALUES and next(_first_searches, False))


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
    weights = feature_weights(metric, X.shape[1]) if general else metric.weights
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

    step = max(1, _PREPARED_VALUES // width)
    blocks = spans(n_rows, math.ceil(n_rows / max(1, n_blocks)))
    total, *others = totals = [np.zeros(shape) for _ in blocks]
    # Where blocks are few, threads share out a block's units, which leaves each sum's order alone.
    n_shares = min(threads // len(blocks), n_rows * width // len(blocks) // _PREPARED_VALUES)

    def add(task: tuple[int, slice]) -> None:
        number, share = task
        block = blocks[number]
        for start in range(block.start, block.stop, step):
            part = slice(start, min(start + step, block.stop))
            rows = frozen(prepare(X[part]), dtype)
            add_rows(
                rows, frozen(units[part]), weights[part], origin, share.start, totals[number][share]
            )

    shares = spans(n_units, math.ceil(n_units / max(1, n_shares)))
    parallel_map(add, list(itertools.product(range(len(blocks)), shares)), threads)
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


def _shares(metric: Metric, n_features: int) -> Array:
    weights = feature_weights(metric, n_features)
    return np.asarray(weights / weights.sum())


def tasks(shape: tuple[int, ...], cost_per_row: float, threads: int) -> list[slice]:
    """Shares of the rows: large enough to repay a thread, small enough to balance and interrupt."""
    work = shape[0] * cost_per_row
    balancing = min(work / _LEAST_SPARE_TASK, 4 * threads)
    bounding = max(work / _MOST_TASK, math.prod(shape) / _TASK_VALUES)
    count = max(min(work / _LEAST_TASK, threads), balancing, bounding, 1)
    count = int(count) if count < threads else math.ceil(int(count) / threads) * threads
    return spans(shape[0], math.ceil(shape[0] / count))
