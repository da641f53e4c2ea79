"""Scaling that no few cells can capture: what ``scale="auto"`` fits, and the kernel that scales.

A column goes through three steps, each of which can be undone:

1. If it is an evidently skewed amount, ``arcsinh(x / cofactor)``, which is a logarithm for large
   values and a straight line through 0.
2. Its centre is subtracted, and it is divided by its scale. These are the mean and the standard
   deviation, except that wild values count as if they were only moderately far out.
3. What then lies over `LINEAR` from 0 is compressed, in a way that keeps its order.

Every estimate changes gradually with the data, so a sample gives nearly the same scaling as the
whole, and no small change to a table can flip it.
"""

import math
import sys
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.tables.distribution import Distribution

LINEAR = 3.0
"""Scaled values up to this size are not compressed."""
TWO_VALUED = "two-valued"
WILD = "wild values"

BEND = 4.0  # With this, 10 deviations become 7.4, 100 become 11, and a million become 16.
_WILD = 10.0  # A column with a value this far out is said to have wild values.
_HUBER = 3.0  # A value counts towards the centre and scale as if it were at most this far out.
_BULK = np.linspace(0.04, 0.96, 47)  # Only these quantiles say whether a column is skewed.
_COFACTORS = 2.0 ** np.arange(2, -30, -0.5)  # These are tried, as multiples of the top of the bulk.
_LEAST_GAIN = 0.025  # A transform must add this much to the log likelihood of each value.
_CHANCE_GAIN = 3.0  # It must also add this much in all, which a few values seldom do by chance.
_DOUBT = 3.0  # What it loses as a single group counts this many times against it.
_LEVELS = (6, 18)  # Between so many different quantiles, ratings and ranks give way to amounts.
_SHARES = np.arange(len(_BULK) + 1) / len(_BULK)
_NAMING = _SHARES ** (-2 * _SHARES)  # A group's part in the entropy, as a factor of the variance.


def fit_cofactor(column: Distribution) -> float:
    """Find the mildest arcsinh that suits a skewed amount about as well as any does.

    The measure is the likelihood of Box and Cox (1964), but of one to three Gaussian groups with a
    common variance. So a column is not bent just because its groups differ in size. Zeros are left
    out, since no transform can spread them. The result is 0 if the column is better left as it is.
    """
    amounts = column.where(column.values != 0)
    if len(amounts.values) <= _LEVELS[0]:
        return 0.0
    bulk = amounts.quantiles(_BULK)
    top = bulk[-1]
    if top <= 2 * abs(bulk[0]) and bulk[0] < 0:
        return 0.0
    # Evidence counts for less as the values become few, or reach as far below 0 as half the top.
    trust = np.interp(len(np.unique(bulk)), _LEVELS, (0, 1)) * min(1 + 2 * bulk[0] / top, 1)
    if not trust:
        return 0.0
    bulk = bulk / top
    # A cofactor below the smallest amounts would only push the zeros further from them.
    cofactors = np.unique(np.maximum(_COFACTORS, np.abs(bulk).min() / 2))[::-1]
    ratios = bulk / cofactors[:, None]
    jacobians = -np.log(np.hypot(ratios, 1) * cofactors[:, None]).mean(axis=1)
    bent = np.arcsinh(ratios)
    as_groups = jacobians + list(map(_log_likelihood, bent)) - _log_likelihood(bulk)
    as_one = jacobians - np.log(bent.std(axis=1) / bulk.std())
    # Groups whose width grows with their level are not enough, if the whole is not skewed.
    gains = trust * (as_groups + _DOUBT * np.minimum(as_one, 0))
    best = gains.max()
    least = _LEAST_GAIN + _CHANCE_GAIN / amounts.size
    if best <= least:
        return 0.0
    wanted = best - least**2 / best  # The stronger the evidence, the less is held back.
    strength = np.interp(wanted, np.r_[0, np.maximum.accumulate(gains)], np.r_[0, 1 / cofactors])
    return float(top / strength)


def centre_and_scale(column: Distribution) -> tuple[float, float]:
    """Find Huber's (1964) joint estimates, which are the mean and deviation if no value is far out.

    The scale is at least half the usual step away from the median. That is half the range of a
    column with two values, so a rare "yes" counts no more than a common one. A constant's is 1.
    """
    if len(column.values) < 2:
        return float(column.values.sum()), 1.0
    median = float(column.quantiles(0.5))
    with np.errstate(over="ignore"):
        least = min(float(column.distances(median).quantiles(0.5)), sys.float_info.max) / 2
        steps = (column.values - median) / (least or 1.0)
    centre, scale = _huber(frozen(steps), frozen(column.counts / column.size))
    return median + centre * least, scale * least or 1.0


def traits(column: Distribution, centre: float, scale: float) -> list[str]:
    """Name what a user should be told of how a column was scaled."""
    found = []
    if len(column.values) == 2:
        found.append(TWO_VALUED)
    if np.abs(column.values / 2 - centre / 2).max(initial=0) > _WILD / 2 * scale:
        found.append(WILD)
    return found


def expanded(scaled: Array) -> Array:
    """Undo the compression of the tails."""
    out = np.array(scaled, float, order="C")
    places = np.flatnonzero((out > LINEAR) | (out < -LINEAR))
    far = out.take(places)
    with np.errstate(over="ignore"):
        excess = BEND * np.sinh(np.sinh((np.abs(far) - LINEAR) / BEND))
    out.put(places, np.copysign(LINEAR + excess, far))
    return out


@kernel
def scale_into(
    columns: Any,
    cofactors: Array,
    offset: Array,
    scale: Array,
    compress: bool,
    out: Array,
    first: int,
    rows: tuple[int, int],
) -> None:
    """Scale a range of `rows` of some columns into the columns of `out` from `first` on.

    A cofactor of 0 means no arcsinh.
    """
    linear = LINEAR if compress else np.inf
    for start in range(rows[0], rows[1], 256):  # So many rows of `out` stay in cache.
        for j in range(len(offset)):
            values = columns[j]
            for row in range(start, min(start + 256, rows[1])):
                x = _arcsinh(values[row] / cofactors[j]) if cofactors[j] else values[row]
                z = (x - offset[j]) / scale[j]
                if abs(z) > linear:
                    excess = min(abs(z) - LINEAR, 1e300) / BEND
                    z = math.copysign(LINEAR + BEND * _arcsinh(_arcsinh(excess)), z)
                out[row, first + j] = z


@inline
def _arcsinh(x: float) -> float:
    """This is twice as quick as the library's, which also keeps the digits of tiny results."""
    size = abs(x)
    root = size if size > 1e150 else math.sqrt(size * size + 1)
    return math.copysign(math.log(size + root), x)


@kernel
def _log_likelihood(values: Array) -> float:
    """Find the log likelihood per value, less a constant, of the best cut into one to three groups.

    The values ascend. Smaller groups have less variance, but it costs more to name each value's.
    """
    size = len(values)
    mean = values.sum() / size
    total = 0.0
    for value in values:
        total += (value - mean) ** 2
    least = total
    low = 0.0
    for first in range(size):
        middle = 0.0
        for second in range(first + 1, size + 1):
            middle += values[second - 1] - mean
            n_middle = second - first
            n_high = size - second
            between = low**2 / max(first, 1) + middle**2 / n_middle
            between += (low + middle) ** 2 / max(n_high, 1)
            naming = _NAMING[first] * _NAMING[n_middle] * _NAMING[n_high]
            least = min(least, max(total - between, 1e-6 * total) * naming)
        low += values[first] - mean
    return -0.5 * math.log(least) if least > 0 else -np.inf


@kernel
def _huber(values: Array, shares: Array) -> tuple[float, float]:
    """The values are measured from their median, in units of the least scale that is allowed."""
    centre = 0.0
    scale = 1.0
    for _ in range(100):
        mean = 0.0
        square = 0.0
        for at in range(len(values)):
            gap = min(max(values[at] - centre, -_HUBER * scale), _HUBER * scale)
            mean += shares[at] * gap
            square += shares[at] * gap * gap
        before = scale
        centre += mean
        scale = max(math.sqrt(max(square - mean * mean, 0.0)), 1.0)
        if abs(mean) + abs(scale - before) < 1e-9 * scale:
            break
    return centre, scale
