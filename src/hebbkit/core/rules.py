"""Learning rules: how one pattern changes the weights.

Weights are (units, inputs), `x` is the input and `y` the units' activity. In an associator, `y`
is the target.
"""

from typing import Any, ClassVar

import numpy as np

from hebbkit.core import checks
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


class Hebb(LocalRule):
    """dw = y x: a synapse grows when both sides are active (Hebb, 1949)."""

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * x


class Depression(LocalRule):
    """dw = y (x - a): an active unit also weakens its synapses from quiet inputs.

    This is heterosynaptic long-term depression. `input_activity` is a; an associator takes the
    mean of its cues if it is not given.
    """

    input_activity: float | None = None

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - self.input_activity)


class Covariance(LocalRule):
    """dw = (y - b)(x - a) (Sejnowski, 1977).

    `input_activity` is a and `output_activity` is b; an associator takes the means of its cues
    and targets if they are not given.
    """

    input_activity: float | None = None
    output_activity: float | None = None

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return (y - self.output_activity) * (x - self.input_activity)


class Decay(Rule):
    """w <- (1 - decay) w + rate y x: old memories fade to make room for new ones."""

    decay: float = 0.01

    def __post_init__(self) -> None:
        checks.real("decay", self.decay, above=0, at_most=1)

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for unit in range(len(y)):
            for j in range(len(x)):
                weights[unit, j] = (1 - self.decay) * weights[unit, j] + rate * y[unit] * x[j]


class Willshaw(Rule):
    """w <- w OR (y AND x): a synapse is a switch that stays on (Willshaw et al., 1969)."""

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights[:] = np.maximum(weights, np.outer(y, x))


class Delta(Rule):
    """dw = (y - W x) x: learn only what is still wrong (Widrow and Hoff, 1960)."""

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights += rate * np.outer(y - weights @ x, x)


class Oja(LocalRule):
    """dw = y (x - y w): Hebb's rule with a decay that holds |w| at 1 (Oja, 1982).

    A linear unit finds the first principal component.
    """

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - y * w)


class Competitive(LocalRule):
    """dw = y (x - w): an active unit moves towards its input.

    As conditional PCA (O'Reilly and Munakata, 2000), each weight tends to P(x = 1 given y = 1).
    """

    gated: ClassVar[bool] = True

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - w)


class Leaky(LocalRule):
    """dw = y x - w: each weight is a running mean of y x, as in similarity matching."""

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * x - w


class BCM(Rule):
    """dw = y (y - theta) x, where theta follows y^2 (Bienenstock, Cooper and Munro, 1982).

    The state is each unit's theta, and `tau` its time constant in patterns.
    """

    tau: float = 100.0

    def __post_init__(self) -> None:
        checks.real("tau", self.tau, above=0)

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for unit in range(len(y)):
            state[unit] += (y[unit] ** 2 - state[unit]) / self.tau
            step = rate * y[unit] * (y[unit] - state[unit])
            for j in range(len(x)):
                weights[unit, j] += step * x[j]


class Sanger(Rule):
    """dW = y x^T - lower(y y^T) W: each unit learns what those before it leave (Sanger, 1989).

    The units find the principal components, in order.
    """

    def initial_state(self, weights: Array) -> Array:
        return np.zeros(weights.shape[1], weights.dtype)  # room for the residual

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for j in range(len(x)):
            state[j] = x[j]
        for unit in range(len(y)):
            activity = y[unit]
            for j in range(len(x)):
                state[j] -= activity * weights[unit, j]
                weights[unit, j] += rate * activity * state[j]


class Subspace(Sanger):
    """dW = y x^T - y y^T W: every unit learns what all of them leave (Oja, 1989).

    The units span the principal subspace, in no particular directions.
    """

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for j in range(len(x)):
            state[j] = x[j]
        for unit in range(len(y)):
            activity = y[unit]
            for j in range(len(x)):
                state[j] -= activity * weights[unit, j]
        for unit in range(len(y)):
            step = rate * y[unit]
            for j in range(len(x)):
                weights[unit, j] += step * state[j]


class CCIPCA(Sanger):
    """v <- (1 - rate) v + rate (u . x) x with u = v / |v|, then u is removed from x.

    Each row tends to an eigenvector times its eigenvalue (Weng, Zhang and Hwang, 2003).
    """

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for j in range(len(x)):
            state[j] = x[j]
        kind = x.dtype.type
        for unit in range(len(y)):
            v, along, square = weights[unit], kind(0), kind(0)
            for j in range(len(x)):
                along, square = along + v[j] * state[j], square + v[j] ** 2
            keep, pull = kind(1 - rate), kind(rate * along / np.sqrt(square + 1e-300))
            along = square = kind(0)
            for j in range(len(x)):
                v[j] = keep * v[j] + pull * state[j]
                along, square = along + v[j] * state[j], square + v[j] ** 2
            share = kind(along / (square + 1e-300))
            for j in range(len(x)):
                state[j] -= share * v[j]


class Relative(Rule):
    """dw = (y - mean y) x: a unit gains only what the other units lose."""

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        mean = y.sum() / len(y)
        for unit in range(len(y)):
            step = x.dtype.type(rate * (y[unit] - mean))
            for j in range(len(x)):
                weights[unit, j] += step * x[j]
