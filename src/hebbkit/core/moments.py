"""The count, range, mean and spread of one column, in a form that adds across parts."""

import math
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.kernels.simd import (
    LANES,
    fma,
    if_nan,
    load,
    minimum,
    smallest,
    splat,
    total,
    zeros,
)


class Moments(NamedTuple):
    """Of the values that are not NaN. They are right at any offset and scale."""

    size: int = 0
    low: float = math.inf
    high: float = -math.inf
    mean: float = 0.0
    deviation: float = 0.0

    @classmethod
    def of(cls, values: Array) -> Moments:
        """Measure a column."""
        padded = np.empty(-(-len(values) // LANES) * LANES)
        padded[: len(values)], padded[len(values) :] = values, np.nan
        return cls(*_measure(frozen(padded)))

    def plus(self, other: Moments) -> Moments:
        """Of both parts together (Chan, Golub and LeVeque, 1979)."""
        if not self.size or not other.size:
            return self if self.size else other
        size, gap = self.size + other.size, other.mean - self.mean
        a, b = math.sqrt(self.size / size), math.sqrt(other.size / size)
        deviation = math.hypot(a * self.deviation, b * other.deviation, a * b * gap)
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Moments(size, low, high, self.mean + gap * (other.size / size), deviation)


@kernel
def _measure(values: Array) -> tuple[int, float, float, float, float]:
    zero, one = zeros(values), splat(1.0)
    counts, lows, highs = zero, splat(np.inf), splat(np.inf)
    for at in range(0, len(values), LANES):
        x = load(values, at)
        counts = counts + if_nan(x, zero, one)
        lows, highs = minimum(x, lows), minimum(zero - x, highs)
    size, low, high = total(counts), smallest(lows), -smallest(highs)
    if not low < high:
        return int(size), low, high, low if size else 0.0, 0.0
    mean, reach, variance = low / 2 + high / 2, max(high / 2 - low / 2, 1e-300), 0.0
    for _ in range(2):  # The second round is about the mean, so that nothing cancels.
        sums = squares = zero
        for at in range(0, len(values), LANES):
            x = (load(values, at) - splat(mean)) * splat(1 / reach)
            x = if_nan(x, zero, x)
            sums, squares = sums + x, fma(x, x, squares)
        shift = total(sums) / size
        mean, variance = mean + shift * reach, total(squares) / size - shift**2
    return int(size), low, high, mean, np.sqrt(max(variance, 0.0)) * reach
