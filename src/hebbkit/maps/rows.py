"""The training rows, with their weights and the space that they are compared in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.order import stratified
from hebbkit.maps.space import Space


@dataclass(frozen=True, eq=False)
class Rows:
    """A dense or CSR matrix. `weights` of None are all 1."""

    X: Any
    weights: Array | None
    space: Space
    threads: int

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Row numbers spread evenly through the data, each in proportion to its weight."""
        if self.weights is None:
            return stratified(len(self), size, rng)
        marks = (np.arange(size) + rng.random(size)) * (self._cumulative[-1] / size)
        return np.asarray(np.searchsorted(self._cumulative, marks, "right")).clip(max=len(self) - 1)

    def sample(self, size: int, rng: np.random.Generator) -> "Rows":
        """Unweighted rows that stand for these."""
        return replace(self, X=self.X[self.draw(size, rng)], weights=None)

    @cached_property
    def _cumulative(self) -> Array:
        return np.cumsum(np.asarray(self.weights))


def checked_weights(name: str, given: Any, count: int) -> Array:
    """Weights as floats: one for each of `count`, none negative, and not all zero."""
    weights = np.asarray(given, np.float64)
    if weights.shape != (count,):
        raise InputError(f"{name} must have shape ({count},); got {weights.shape}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"{name} must be finite and not negative, and the weights not all zero.")
    return weights.copy()
