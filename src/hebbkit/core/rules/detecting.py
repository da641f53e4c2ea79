"""Rules by which units come to detect features, where `y` is their own activity."""

from typing import Any, ClassVar

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.rules.base import LocalRule, Rule


class Oja(LocalRule, name="oja"):
    """dw = y (x - y w): Hebb's rule with a decay that holds |w| at 1 (Oja, 1982).

    A linear unit finds the first principal component.
    """

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - y * w)


class Competitive(LocalRule, name="competitive"):
    """dw = y (x - w): an active unit moves towards its input.

    As conditional PCA (O'Reilly and Munakata, 2000), each weight tends to P(x = 1 given y = 1).
    """

    gated: ClassVar[bool] = True

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - w)


class Leaky(LocalRule, name="leaky"):
    """dw = y x - w: each weight is a running mean of y x, as in similarity matching."""

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * x - w


class BCM(Rule, name="bcm"):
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


class Sanger(Rule, name="sanger"):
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


class Subspace(Sanger, name="subspace"):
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


class CCIPCA(Sanger, name="ccipca"):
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


class Relative(Rule, name="relative"):
    """dw = (y - mean y) x: a unit gains only what the other units lose."""

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        mean = y.sum() / len(y)
        for unit in range(len(y)):
            step = x.dtype.type(rate * (y[unit] - mean))
            for j in range(len(x)):
                weights[unit, j] += step * x[j]
