"""Constraints: what keeps Hebbian weights from growing without bound."""

from typing import ClassVar

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.pieces import Piece


def unit_rows(weights: Array) -> Array:
    """A copy with each row scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights, dtype=np.float64))
    return np.asarray(weights / np.where(lengths > 0, lengths, 1).astype(weights.dtype)[:, None])


class Constraint(Piece, name="none"):
    """Applied after every update. This base leaves the weights free."""

    non_negative: ClassVar[bool] = False
    """Whether no weight can be negative, so that the units cannot be principal components."""

    def constrain(self, weights: Array) -> None:
        """Change `weights` in place."""

    def prepare(self, weights: Array) -> None:
        """Make any weights meet the constraint. This runs uncompiled, at the start."""
        self.constrain(weights)


class UnitLength(Constraint, name="unit-length"):
    """Each unit's weights have length 1."""

    def constrain(self, weights: Array) -> None:
        for unit in range(len(weights)):
            square = weights.dtype.type(0)
            for j in range(weights.shape[1]):
                square += weights[unit, j] ** 2
            shrink = weights.dtype.type(1 / np.sqrt(square) if square else 0)
            for j in range(weights.shape[1]):
                weights[unit, j] *= shrink

    def prepare(self, weights: Array) -> None:
        weights[:] = unit_rows(weights)


class Orthonormal(Constraint, name="orthonormal"):
    """W <- 1.5 W - 0.5 W W^T W, which keeps the rows orthonormal and favours none of them."""

    def constrain(self, weights: Array) -> None:
        old = weights.copy()
        for unit in range(len(old)):
            for other in range(len(old)):
                overlap = old.dtype.type(0)
                for j in range(old.shape[1]):
                    overlap += old[unit, j] * old[other, j]
                excess = old.dtype.type(0.5 * (overlap - (unit == other)))
                for j in range(old.shape[1]):
                    weights[unit, j] -= excess * old[other, j]

    def prepare(self, weights: Array) -> None:
        left, _, right = np.linalg.svd(weights, full_matrices=False)
        weights[:] = left @ right


class SharedInputs(Constraint, name="shared-inputs"):
    """Weights are not negative, each input's add up to 1, and then each unit gets an equal total.

    Units must therefore compete for inputs.
    """

    non_negative: ClassVar[bool] = True

    def constrain(self, weights: Array) -> None:
        n_units, n_inputs = weights.shape
        totals = np.full(n_inputs, 1e-30, weights.dtype)
        for unit in range(n_units):
            for j in range(n_inputs):
                weights[unit, j] = weights[unit, j] if weights[unit, j] > 0 else 0
                totals[j] += weights[unit, j]
        for unit in range(n_units):
            total = weights.dtype.type(1e-30)
            for j in range(n_inputs):
                weights[unit, j] /= totals[j]
                total += weights[unit, j]
            stretch = weights.dtype.type(n_inputs / n_units / total)
            for j in range(n_inputs):
                weights[unit, j] *= stretch

    def prepare(self, weights: Array) -> None:
        np.maximum(weights, 0, out=weights)
        weights /= weights.sum(axis=0) + 1e-30
        weights /= (weights.sum(axis=1, keepdims=True) + 1e-30) * len(weights) / weights.shape[1]


class Bounds(Constraint, name="bounds"):
    """Each weight stays between `low` and `high`."""

    low: float = 0.0
    high: float = 1.0

    def constrain(self, weights: Array) -> None:
        for unit in range(len(weights)):
            for j in range(weights.shape[1]):
                weights[unit, j] = min(max(weights[unit, j], self.low), self.high)
