"""What one node computes: its activity, its slope, and its error if it is an output."""

import math

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline
from hebbkit.supervised.plan import BINARY, BIPOLAR, LINEAR, LOGISTIC, Settings

NET_LIMIT = 10.0


@inline
def logistic(net: float) -> float:
    """1 / (1 + exp(-net)) to within rounding, in arithmetic that a loop can do a vector at a time.

    The exponential is the 16th power of a Padé approximant of order 7.
    """
    x = min(max(net, -NET_LIMIT), NET_LIMIT) / 16
    square = x * x
    even = 17297280 + square * (1995840 + square * (25200 + square * 56))
    odd = x * (8648640 + square * (277200 + square * (1512 + square)))
    rising = (even + odd) ** 16
    falling = (even - odd) ** 16
    return rising / (rising + falling)


@inline
def activity(kind: int, net: float) -> float:
    """A node's answer to its net input."""
    squashed = logistic(net)
    graded = squashed if kind == LOGISTIC else 2 * squashed - 1
    stepped = 1.0 if net > 0 else -1.0
    plain = net if kind == LINEAR else 0.0
    return graded if kind <= BIPOLAR else stepped if kind == BINARY else plain


@inline
def slope(kind: int, a: float) -> float:
    """The derivative of `activity`, from the activity itself."""
    if kind == LOGISTIC:
        return a * (1 - a)
    return (1 + a) * (1 - a) / 2 if kind == BIPOLAR else 1.0 * (kind == LINEAR)


@inline
def output_delta(settings: Settings, kind: int, a: float, target: float, loss: Array) -> float:
    """An output's delta. Its squared error and cross-entropy are added to `loss`."""
    if math.isnan(target):
        return 0.0
    loss[0] += (target - a) ** 2
    if settings.cross_entropy and kind <= BIPOLAR:
        p, q = (a, target) if kind == LOGISTIC else ((1 + a) / 2, (1 + target) / 2)
        if_on = q * math.log2(p) if q else 0
        if_off = (1 - q) * math.log2(1 - p) if q != 1 else 0
        loss[1] -= if_on + if_off
    if settings.hebbian:
        return target
    return (target - a) * (1 if settings.cross_entropy or kind == BINARY else slope(kind, a))
