"""Learning rules: how one pattern changes the weights.

Weights are (units, inputs), `x` is the input and `y` the units' activity. In an associator, `y`
is the target.
"""

from typing import Any, ClassVar

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.pieces import Piece


class Rule(Piece):
    """A rule that sees the whole layer."""

    gated: ClassVar[bool] = False
    """Whether a silent unit's weights never change, so that it can be skipped."""

    def initial_state(self, weights: Array) -> Array:
        """The rule's running state before any learning. By default, a zero for each unit."""
        return np.zeros(len(weights), weights.dtype)

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        """Change `weights` and `state` in place."""
        raise NotImplementedError


class LocalRule(Rule):
    """A rule in which each synapse sees only its own weight and the activity on either side."""

    def change(self, w: Any, x: Any, y: Any) -> Any:
        """The change to one weight, before it is multiplied by the rate."""
        raise NotImplementedError

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights += rate * self.change(weights, x, y[:, None])
