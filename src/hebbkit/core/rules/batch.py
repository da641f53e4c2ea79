"""The bases of rules that can learn many pairs of a cue and a target at once."""

from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.competition import Competition, WidestGap
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Value
from hebbkit.core.rules.base import Rule

type Patterns = Any
"""A (patterns, units) NumPy array or SciPy CSR array."""

# What a rule may need, and a model may offer.
TARGETS = "a target for each pattern"
MEANS = "the mean activities of all the pairs, unless its parameters give them"
STATISTICS = "statistics of all the pairs at once"
RECURRENCE = "units that are each other's inputs"
BIPOLAR_RECURRENCE = "-1/+1 units that are each other's inputs"


def dense(patterns: Patterns) -> Array:
    """The patterns as a NumPy array."""
    return np.asarray(patterns.toarray() if sparse.issparse(patterns) else patterns)


class Wiring(Protocol):
    """Which inputs reach which units. A batch form is written once, for full and diluted nets.

    A wiring's *values* are a (units, fan-in) array with the weight of each connection.
    """

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the values."""

    def at_inputs(self, per_input: Array) -> Array:
        """A number for each input, arranged to broadcast against the values."""

    def products(self, X: Patterns, Y: Patterns) -> Array:
        """The sum over patterns of y x, at each connection."""

    def correct(self, values: Array, X: Patterns, Y: Patterns, rates: Array) -> None:
        """Remove a share of each pair's error in turn, in place."""

    def switch_on(self, values: Array | None, X: Patterns, Y: Patterns) -> Array:
        """On/off values, with those on that join the active units of any pair."""


class Learned(NamedTuple):
    """A wiring's values, and what else the rule keeps. Before any learning, both are None."""

    values: Any = None
    state: Any = None


class BatchRule(Rule):
    """A rule with a batch form, `associate`, which gives what its equation would pair by pair.

    A subclass that changes the equation, but not the batch form, is applied pair by pair instead.
    """

    additive: ClassVar[bool] = False
    """Whether the order of the pairs is of no account, so that parts can be learned apart."""
    pooled: ClassVar[bool] = False
    """Whether the weights are found anew from all the pairs, rather than changed by new ones."""
    binary: ClassVar[bool] = False
    """Whether activities and weights are only 0 and 1, so that a weight can take one bit."""
    self_connections: ClassVar[bool] = False
    """Whether exact recall in a linear recurrent net needs each unit to be its own input."""
    projects: ClassVar[bool] = False
    """Whether the weights are a projection, so that recall can be repeated without growing."""

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        """What is learned after one pass over cues `X` and targets `Y`.

        A `rate` of None means the rule's own. Unless its values are bits, `old` stays as it was.
        """
        raise NotImplementedError

    def shared_state(self, wiring: Wiring, X: Patterns, Y: Patterns) -> Any:
        """The state that every part of the pairs starts from, given the first few."""
        return None

    def merge(self, wiring: Wiring, one: Learned, other: Learned, rate: float | None) -> Learned:
        """What an `additive` rule learns from two parts, given what it learns from each."""
        return Learned(one.values + other.values)

    def default_output(self, binary: bool, fewest: int, most: int) -> Competition | None:
        """The threshold stage for targets that have from `fewest` to `most` 1s.

        None means that a unit fires if every active input that reaches it excites it.
        """
        if not binary:
            raise InputError("Give a threshold: it is found only for targets of 0s and 1s.")
        return WidestGap(fewest, most)


class UnitMoments(Value, kind="unit-moments"):
    """Each unit's sum and sum of squares, about a fixed origin so that offsets do not cancel."""

    origin: Array
    sums: Array
    squares: Array

    def shifted(self, patterns: Patterns) -> Patterns:
        """Patterns less the origin, in float64."""
        return dense(patterns) - self.origin if self.origin.any() else patterns.astype(np.float64)

    def plus(self, sums: Array, squares: Array) -> UnitMoments:
        """The moments with those of more patterns about the same origin."""
        return UnitMoments(self.origin, self.sums + sums, self.squares + squares)

    def level(self, n: int, given: float | None) -> Array:
        """The mean activity of all the units, or a given one, relative to the origin."""
        activity = np.mean(self.origin + self.sums / n) if given is None else given
        return np.asarray(activity - self.origin)

    def inverse_deviations(self, n: int) -> Array:
        """One over each unit's standard deviation; 0 for a unit that never varies."""
        variances = self.squares / n - (self.sums / n) ** 2
        varies = variances > 1e-13 * self.squares / n
        return np.where(varies, 1 / np.sqrt(np.where(varies, variances, 1)), 0)


class PairMoments(Value, kind="pair-moments"):
    """All that a `MomentRule` needs to know of `n` pairs, so `partial_fit` can equal `fit`."""

    n: int
    products: Array
    x: UnitMoments
    y: UnitMoments

    def about(self, wiring: Wiring, a: Array, b: Array) -> Array:
        """The sum of (y - b)(x - a), for `a` and `b` relative to the origins."""
        values = self.products - self.y.sums[:, None] * wiring.at_inputs(a)
        values -= b[:, None] * wiring.at_inputs(self.x.sums - self.n * a)
        return np.asarray(values)


class MomentRule(BatchRule):
    """A rule whose weights follow `from_moments` of all the pairs."""

    needs: ClassVar[tuple[str, ...]] = (STATISTICS,)
    additive: ClassVar[bool] = True
    pooled: ClassVar[bool] = True
    centres: ClassVar[tuple[bool, bool]] = (True, True)
    """Whether it subtracts a mean from the cues, and from the targets."""

    def from_moments(self, wiring: Wiring, moments: PairMoments, rate: float) -> Array:
        """The values of the connections."""
        raise NotImplementedError

    def shared_state(self, wiring: Wiring, X: Patterns, Y: Patterns) -> PairMoments:
        """The moments of no pairs. The first dense pattern is the origin of a centred side."""
        sides = []
        for patterns, centred in zip((X, Y), self.centres, strict=True):
            zeros = np.zeros(patterns.shape[1])
            origin = zeros + patterns[0] if centred and not sparse.issparse(patterns) else zeros
            sides.append(UnitMoments(origin, zeros, zeros))
        return PairMoments(0, np.zeros(wiring.shape), *sides)

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        earlier = old.state or self.shared_state(wiring, X, Y)
        x = earlier.x.shifted(X)
        y = earlier.y.shifted(Y)
        products = wiring.products(x, y)
        products += earlier.products
        cues = earlier.x.plus(x.sum(axis=0), (x * x).sum(axis=0))
        targets = earlier.y.plus(y.sum(axis=0), (y * y).sum(axis=0))
        moments = PairMoments(earlier.n + X.shape[0], products, cues, targets)
        values = self.from_moments(wiring, moments, rate or 1.0)
        return Learned(values.astype(X.dtype, copy=False), moments)

    def merge(self, wiring: Wiring, one: Learned, other: Learned, rate: float | None) -> Learned:
        a, b = one.state, other.state
        cues = a.x.plus(b.x.sums, b.x.squares)
        targets = a.y.plus(b.y.sums, b.y.squares)
        moments = PairMoments(a.n + b.n, a.products + b.products, cues, targets)
        values = self.from_moments(wiring, moments, rate or 1.0)
        return Learned(values.astype(one.values.dtype, copy=False), moments)
