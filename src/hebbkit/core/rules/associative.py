"""Rules that associate a cue `x` with a target `y`."""

from typing import Any

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.rules.base import LocalRule, Rule


class Hebb(LocalRule, name="hebb"):
    """dw = y x: a synapse grows when both sides are active (Hebb, 1949)."""

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * x

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        return yx


class Depression(LocalRule, name="ltd"):
    """dw = y (x - a): an active unit also weakens its synapses from quiet inputs.

    This is heterosynaptic long-term depression. `input_activity` is a; an associator takes the
    mean of its cues if it is not given.
    """

    input_activity: float | None = None

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - self.input_activity)


class Covariance(LocalRule, name="covariance"):
    """dw = (y - b)(x - a) (Sejnowski, 1977).

    `input_activity` is a and `output_activity` is b; an associator takes the means of its cues
    and targets if they are not given.
    """

    input_activity: float | None = None
    output_activity: float | None = None

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return (y - self.output_activity) * (x - self.input_activity)


class Decay(Rule, name="decay"):
    """w <- (1 - decay) w + rate y x: old memories fade to make room for new ones."""

    decay: float = 0.01

    def __post_init__(self) -> None:
        checks.real("decay", self.decay, above=0, at_most=1)

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for unit in range(len(y)):
            for j in range(len(x)):
                weights[unit, j] = (1 - self.decay) * weights[unit, j] + rate * y[unit] * x[j]


class Willshaw(Rule, name="willshaw"):
    """w <- w OR (y AND x): a synapse is a switch that stays on (Willshaw et al., 1969)."""

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights[:] = np.maximum(weights, np.outer(y, x))


class Delta(Rule, name="delta"):
    """dw = (y - W x) x: learn only what is still wrong (Widrow and Hoff, 1960)."""

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights += rate * np.outer(y - weights @ x, x)


class Correlational(Hebb, name="correlational"):
    """Hebb's rule on standardised activities, averaged: each weight is a Pearson correlation."""


class Normalised(Hebb, name="normalised"):
    """Hebb's rule, with each unit's weights then scaled to length 1."""
