"""Learning rules: how one pattern changes the weights.

Weights are (units, inputs), `x` is the input and `y` the units' activity. In an associator, `y`
is the target.
"""

from typing import Any, ClassVar

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.pieces import Piece


class Rule(Piece):
    """A rule that sees the whole layer. Only `update` must be defined.

    A subclass that changes the equation inherits neither the batch form, `mean_change` and
    `batch_step`, nor the promises `gated` and `sorts_components`.
    """

    gated: ClassVar[bool] = False
    """Whether a silent unit's weights never change, so that it can be skipped."""
    sorts_components: ClassVar[bool] = False
    """Whether batches end with orthonormal weights, to be turned into order of variance."""
    centred: ClassVar[bool] = True
    """Whether a layer of linear units centres its input by default."""
    n_patterns: ClassVar[int] = 20_000
    """How many patterns a layer presents by default."""
    averaging_schedule: ClassVar[tuple[float, float] | None] = None
    """If the weights are running means, the rate and half-life that find principal components."""

    _equation = "update", "change"
    _shortcuts = "mean_change", "batch_step", "gated", "sorts_components"

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        """Change `weights` and `state` in place."""
        raise NotImplementedError

    def initial_state(self, weights: Array) -> Array:
        """The rule's running state before any learning. By default, a zero for each unit."""
        return np.zeros(len(weights), weights.dtype)

    def initial_weights(self, rows: Array, n_units: int, rng: np.random.Generator) -> Array | None:
        """The weights to start from, given some of the rows. None leaves it to the layer."""
        return None

    def default_rate(self, mean_square: float) -> float | None:
        """A constant rate for inputs whose |x|^2 has this mean. None leaves it to the layer."""
        return None

    def directions(self, weights: Array) -> Array:
        """The vectors onto which the units project their input. By default, the weights."""
        return weights

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        """A batch's mean change to linear units at a rate of 1, from its mean y x^T and y y^T."""
        raise NotImplementedError

    def batch_step(
        self, weights: Array, yx: Array, yy: Array, running: Array, rate: float
    ) -> float:
        """Learn from a batch in place, at a `rate` up to 1, whatever the scale of the input.

        `running` is the outputs' running covariance. The result is the rate for any lateral
        weights, which are stable only if they and all the units keep one pace.
        """
        change = self.mean_change(weights, yx, yy)
        longest = np.linalg.norm(change, axis=1).max()
        pace = 2 * max(np.linalg.eigvalsh(running)[-1], longest, negligible(running))
        weights += rate * (change / pace)
        return float(rate / pace)

    @property
    def is_local(self) -> bool:
        """Whether the equation is `change`, for one synapse, rather than `update`."""
        return type(self).update is LocalRule.update

    @property
    def has_batch_form(self) -> bool:
        """Whether the rule defines `mean_change`."""
        return type(self).mean_change is not Rule.mean_change

    @property
    def takes_large_steps(self) -> bool:
        """Whether the rule has a `batch_step` of its own, rather than the cautious default."""
        return type(self).batch_step is not Rule.batch_step


class LocalRule(Rule):
    """A rule in which each synapse sees only its own weight and the activity on either side."""

    def change(self, w: Any, x: Any, y: Any) -> Any:
        """The change to one weight, before it is multiplied by the rate."""
        raise NotImplementedError

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights += rate * self.change(weights, x, y[:, None])


def negligible(covariance: Array) -> Any:
    """A variance that counts for nothing beside these, but is safe to divide by."""
    return np.trace(covariance) * 1e-12 + 1e-300
