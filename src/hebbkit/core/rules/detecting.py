"""Rules by which units come to detect features, where `y` is their own activity."""

from typing import Any, ClassVar

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.constraints import unit_rows
from hebbkit.core.rules.base import LocalRule, Rule, negligible


class Oja(LocalRule, name="oja"):
    """dw = y (x - y w): Hebb's rule with a decay that holds |w| at 1 (Oja, 1982).

    A linear unit finds the first principal component.
    """

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - y * w)

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        return np.asarray(yx - np.diag(yy)[:, None] * weights)


class Competitive(LocalRule, name="competitive"):
    """dw = y (x - w): an active unit moves towards its input.

    As conditional PCA (O'Reilly and Munakata, 2000), each weight tends to P(x = 1 given y = 1).
    """

    gated: ClassVar[bool] = True

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - w)


class Leaky(LocalRule, name="leaky"):
    """dw = y x - w: each weight is a running mean of y x, as in similarity matching."""

    averaging_schedule: ClassVar[tuple[float, float]] = 0.4, 5

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * x - w

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        return np.asarray(yx - weights)

    def batch_step(
        self, weights: Array, yx: Array, yy: Array, running: Array, rate: float
    ) -> float:
        weights += rate * self.mean_change(weights, yx, yy)
        return rate


class BCM(Rule, name="bcm"):
    """dw = y (y - theta) x, where theta follows y^2 (Bienenstock, Cooper and Munro, 1982).

    The state is each unit's theta, and `tau` its time constant in patterns.
    """

    tau: float = 100.0

    centred: ClassVar[bool] = False
    n_patterns: ClassVar[int] = 60_000

    def __post_init__(self) -> None:
        checks.real("tau", self.tau, above=0)

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for unit in range(len(y)):
            state[unit] += (y[unit] ** 2 - state[unit]) / self.tau
            step = rate * y[unit] * (y[unit] - state[unit])
            for j in range(len(x)):
                weights[unit, j] += step * x[j]

    def initial_weights(self, rows: Array, n_units: int, rng: np.random.Generator) -> Array:
        total_input = np.abs(rows).sum(axis=1).mean() or 1
        return rng.uniform(0.1, 0.5, (n_units, rows.shape[1])) / total_input

    def default_rate(self, mean_square: float) -> float:
        # The rule is stable only while the weights move slowly beside the threshold.
        return 0.001 / (mean_square or 1)


class Sanger(Rule, name="sanger"):
    """dW = y x^T - lower(y y^T) W: each unit learns what those before it leave (Sanger, 1989).

    The units find the principal components, in order.
    """

    sorts_components: ClassVar[bool] = True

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

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        return np.asarray(yx - np.tril(yy) @ weights)

    def batch_step(
        self, weights: Array, yx: Array, yy: Array, running: Array, rate: float
    ) -> float:
        # Each unit goes at its own pace, and never by more than its own length.
        change = self.mean_change(weights, yx, yy)
        lengths = np.sqrt(np.vecdot(change, change))
        change /= np.maximum(np.maximum(np.diag(running), lengths), negligible(running))[:, None]
        # The rule orthogonalises only to first order, which is not enough for steps this large.
        basis, triangle = np.linalg.qr((weights + rate * change).T)
        weights[:] = (basis * np.where(np.diag(triangle) < 0, -1, 1)).T
        return rate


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

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        return np.asarray(yx - yy @ weights)

    def batch_step(
        self, weights: Array, yx: Array, yy: Array, running: Array, rate: float
    ) -> float:
        # Dividing by the whole covariance favours no unit.
        floor = negligible(running) * np.eye(len(running))
        change = np.linalg.solve(running + floor, self.mean_change(weights, yx, yy))
        change /= max(1, np.linalg.norm(change, axis=1).max())
        weights += rate * change
        return rate


class CCIPCA(Sanger, name="ccipca"):
    """v <- (1 - rate) v + rate (u . x) x with u = v / |v|, then u is removed from x.

    Each row tends to an eigenvector times its eigenvalue (Weng, Zhang and Hwang, 2003).
    """

    averaging_schedule: ClassVar[tuple[float, float]] = 0.75, 4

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

    def directions(self, weights: Array) -> Array:
        return unit_rows(weights)

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        # Deflating the input is, on average, Gram-Schmidt.
        return np.asarray(yx - np.tril(yy, -1) @ unit_rows(weights) - weights)

    def batch_step(
        self, weights: Array, yx: Array, yy: Array, running: Array, rate: float
    ) -> float:
        basis, triangle = np.linalg.qr((weights + rate * self.mean_change(weights, yx, yy)).T)
        lengths = np.diag(triangle)
        floor = negligible(running)
        weights[:] = (basis * np.where(abs(lengths) > floor, lengths, floor)).T
        return rate


class Relative(Rule, name="relative"):
    """dw = (y - mean y) x: a unit gains only what the other units lose."""

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        mean = y.sum() / len(y)
        for unit in range(len(y)):
            step = x.dtype.type(rate * (y[unit] - mean))
            for j in range(len(x)):
                weights[unit, j] += step * x[j]

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        return np.asarray(yx - yx.mean(axis=0))
