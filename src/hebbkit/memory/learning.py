"""The associator's rules in the form that learns many pairs at once.

Each gives what applying `Rule.update` to the pairs in turn would, by matrix products.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.constraints import unit_rows
from hebbkit.core.errors import InputError
from hebbkit.core.rules import (
    Correlational,
    Covariance,
    Decay,
    Delta,
    Depression,
    Hebb,
    Normalised,
    Rule,
    Willshaw,
)
from hebbkit.memory.wiring import Diluted, Patterns, Wiring, dense

RULES: dict[str, Rule] = {
    "hebb": Hebb(),
    "covariance": Covariance(),
    "correlational": Correlational(),
    "ltd": Depression(),
    "decay": Decay(),
    "normalised": Normalised(),
    "willshaw": Willshaw(),
    "delta": Delta(),
}

POOLED = (Covariance, Correlational, Depression, Normalised)
"""Rules whose weights depend on statistics of all the pairs, and so are derived from `Moments`."""
ADDITIVE = (Hebb, Willshaw, *POOLED)
"""Rules to which the order of the pairs does not matter, so that parts can be learned apart."""


@dataclass(frozen=True, eq=False)
class Side:
    """Sums over one side's patterns, taken about a fixed origin so that offsets do not cancel."""

    origin: Array
    sums: Array
    squares: Array

    @classmethod
    def about(cls, origin: Array) -> Self:
        """No patterns yet."""
        return cls(origin, np.zeros(len(origin)), np.zeros(len(origin)))

    def shifted(self, patterns: Patterns) -> Patterns:
        """Patterns less the origin, in float64."""
        return dense(patterns) - self.origin if self.origin.any() else patterns.astype(np.float64)

    def plus(self, shifted: Patterns) -> "Side":
        """The sums with more shifted patterns."""
        squares = self.squares + (shifted * shifted).sum(axis=0)
        return Side(self.origin, self.sums + shifted.sum(axis=0), squares)

    def merge(self, other: "Side") -> "Side":
        """The sums of two sets of patterns about the same origin."""
        return Side(self.origin, self.sums + other.sums, self.squares + other.squares)

    def level(self, n: int, given: float | None) -> Array:
        """The mean activity of the whole side, or a given one, relative to the origin."""
        return np.asarray(
            (np.mean(self.origin + self.sums / n) if given is None else given) - self.origin
        )

    def inverse_deviations(self, n: int) -> Array:
        """One over each unit's standard deviation; 0 for a unit that never varies."""
        variances = self.squares / n - (self.sums / n) ** 2
        varies = variances > 1e-13 * self.squares / n
        return np.where(varies, 1 / np.sqrt(np.where(varies, variances, 1)), 0)


@dataclass(frozen=True, eq=False)
class Moments:
    """All that the pooled rules need to know of the pairs, so `partial_fit` can equal `fit`."""

    n: int
    products: Array
    x: Side
    y: Side

    @classmethod
    def start(cls, rule: Rule, wiring: Wiring, X: Patterns, Y: Patterns) -> Self:
        """No pairs yet. The first dense pair is the origin, for the rules that subtract a mean."""
        sides = (
            Side.about(
                P[0].astype(np.float64)
                if centred and not sparse.issparse(P)
                else np.zeros(P.shape[1])
            )
            for P, centred in ((X, type(rule) is not Normalised), (Y, type(rule) in POOLED[:2]))
        )
        return cls(0, np.zeros(wiring.shape), *sides)

    def plus(self, wiring: Wiring, X: Patterns, Y: Patterns) -> "Moments":
        """The moments with more pairs."""
        x, y = self.x.shifted(X), self.y.shifted(Y)
        products = wiring.products(x, y)
        products += self.products
        return Moments(self.n + X.shape[0], products, self.x.plus(x), self.y.plus(y))

    def merge(self, other: "Moments") -> "Moments":
        """The moments of two sets of pairs about the same origins."""
        products = self.products + other.products
        return Moments(self.n + other.n, products, self.x.merge(other.x), self.y.merge(other.y))

    def weights(self, rule: Rule, wiring: Wiring, rate: float) -> Array:
        """The values of the connections under a pooled rule."""
        n, x, y = self.n, self.x, self.y
        if isinstance(rule, Covariance):
            a, b = x.level(n, rule.input_activity), y.level(n, rule.output_activity)
            return rate * self._about(wiring, a, b)
        if isinstance(rule, Depression):
            return rate * self._about(wiring, x.level(n, rule.input_activity), y.level(n, 0))
        if isinstance(rule, Correlational):
            values = self._about(wiring, x.sums / n, y.sums / n)
            values *= y.inverse_deviations(n)[:, None] / n
            return np.asarray(values * wiring.at_inputs(x.inverse_deviations(n)))
        return unit_rows(self.products)

    def _about(self, wiring: Wiring, a: Array, b: Array) -> Array:
        """The sum of (y - b)(x - a)."""
        values = self.products - self.y.sums[:, None] * wiring.at_inputs(a)
        values -= b[:, None] * wiring.at_inputs(self.x.sums - self.n * a)
        return np.asarray(values)


def learn(
    rule: Rule,
    wiring: Wiring,
    values: Array | None,
    X: Patterns,
    Y: Patterns,
    rate: float | None,
    state: Array | None,
) -> tuple[Array, Array | None]:
    """The new values and rule state after one pass of a rule that is not pooled.

    `values` of None are zeros. The arguments are left as they were.
    """
    kind, n_pairs = type(rule), X.shape[0]
    if kind in (Hebb, Decay, Willshaw):
        if isinstance(rule, Decay):
            fading = (1 - rule.decay) ** np.arange(n_pairs, -1, -1.0)
            fading[fading < np.finfo(X.dtype).eps ** 2] = 0
            Y = sparse.diags_array(fading[1:].astype(X.dtype)) @ Y
            values = None if values is None else values * float(fading[0])
        change = wiring.products(X, Y)
        if rate not in (None, 1) and kind is not Willshaw:
            change *= rate
        if values is not None:
            change += values
        return np.minimum(change, 1) if kind is Willshaw else change, None

    values = np.zeros(wiring.shape, X.dtype) if values is None else values.astype(X.dtype)
    if kind is Delta:
        wiring.correct(values, X, Y, _delta_rates(X, rate))
        return values, None
    if isinstance(wiring, Diluted):
        raise InputError(f"fan_in works with the built-in rules only, not {kind.__name__}.")
    state = rule.initial_state(values) if state is None else state.copy()
    for row in range(n_pairs):
        x, y = (dense(P[row : row + 1])[0] for P in (X, Y))
        rule.update(values, x, y, 1.0 if rate is None else rate, state)
    return values, state


def _delta_rates(X: Patterns, rate: float | None) -> Array:
    """The given rate, or for each pattern the one that just removes its error."""
    squares: Any = (X * X).sum(axis=1)
    if rate is None:
        return np.asarray(1 / np.where(squares > 0, squares, 1), X.dtype)
    if rate * squares.max() > 2:
        raise InputError(
            f"The delta rule diverges unless learning_rate x |cue|^2 is below 2, and here it "
            f"reaches {rate * squares.max():.3g}. Use a rate below {2 / squares.max():.3g}, "
            f"or leave it out."
        )
    return np.full(len(squares), rate, X.dtype)
