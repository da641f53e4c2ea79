"""Matching: how a unit's weights and the input make its net input."""

from typing import ClassVar

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.constraints import unit_rows
from hebbkit.core.nearest import distance_table
from hebbkit.core.pieces import Piece


class Match(Piece):
    """Gives each unit a net input, higher for a better match."""

    init: ClassVar[str] = "random"
    """How a layer's weights start by default: as "random" directions, or a "sample" of rows."""

    _equation = ("match",)
    _shortcuts = ("__call__",)

    def match(self, weights: Array, x: Array, net: Array) -> None:
        """Fill `net` for one pattern."""
        raise NotImplementedError

    def __call__(self, weights: Array, X: Array) -> Array:
        """(patterns, units): the net inputs for many patterns."""
        net = np.zeros((len(X), len(weights)), X.dtype)
        for x, row in zip(X, net, strict=True):
            self.match(weights, x, row)
        return net


class Dot(Match, name="dot"):
    """h = w . x"""

    def match(self, weights: Array, x: Array, net: Array) -> None:
        for unit in range(len(net)):
            total = x.dtype.type(0)
            for j in range(len(x)):
                total += weights[unit, j] * x[j]
            net[unit] = total

    def __call__(self, weights: Array, X: Array) -> Array:
        return np.asarray(X @ weights.T)


class Projection(Match, name="projection"):
    """h = w . x / |w|, so that a unit cannot win by having large weights."""

    def match(self, weights: Array, x: Array, net: Array) -> None:
        for unit in range(len(net)):
            total = square = 0.0
            for j in range(len(x)):
                total += np.float64(weights[unit, j]) * x[j]
                square += np.float64(weights[unit, j]) ** 2
            net[unit] = total / np.sqrt(square) if square else 0

    def __call__(self, weights: Array, X: Array) -> Array:
        return np.asarray(X @ unit_rows(weights).T)


class Distance(Match, name="distance"):
    """h = -|x - w|^2"""

    init: ClassVar[str] = "sample"

    def match(self, weights: Array, x: Array, net: Array) -> None:
        for unit in range(len(net)):
            total = x.dtype.type(0)
            for j in range(len(x)):
                total += (x[j] - weights[unit, j]) ** 2
            net[unit] = -total

    def __call__(self, weights: Array, X: Array) -> Array:
        return np.asarray(-(distance_table(X, weights) ** 2))
