"""Rules that associate a cue `x` with a target `y`, each with its equation and its batch form."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from hebbkit.core import checks
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.competition import Competition, Threshold
from hebbkit.core.constraints import unit_rows
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.rules import batch
from hebbkit.core.rules.base import LocalRule
from hebbkit.core.rules.batch import BatchRule, Learned, MomentRule, PairMoments, Patterns, Wiring


class Hebb(BatchRule, LocalRule, name="hebb"):
    """dw = y x: a synapse grows when both sides are active (Hebb, 1949)."""

    additive: ClassVar[bool] = True

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * x

    def mean_change(self, weights: Array, yx: Array, yy: Array) -> Array:
        return yx

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        values = wiring.products(X, Y)
        if rate not in (None, 1):
            values *= rate
        if old.values is not None:
            values += old.values
        return Learned(values)


class Depression(MomentRule, LocalRule, name="ltd"):
    """dw = y (x - a): an active unit also weakens its synapses from quiet inputs.

    This is heterosynaptic long-term depression. `input_activity` is a; an associator takes the
    mean of its cues if it is not given.
    """

    input_activity: float | None = None
    centres: ClassVar[tuple[bool, bool]] = (True, False)

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        """Nothing, once the mean is given."""
        return (batch.MEANS,) if self.input_activity is None else ()

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return y * (x - self.input_activity)

    def total_change(self, wiring: Wiring, X: Array, Y: Array) -> Array:
        """The sum of `change` over dense pairs, if the mean is given."""
        return wiring.products(X - self.input_activity, Y)

    def from_moments(self, wiring: Wiring, moments: PairMoments, rate: float) -> Array:
        a = moments.x.level(moments.n, self.input_activity)
        return rate * moments.about(wiring, a, moments.y.level(moments.n, 0))


class Covariance(MomentRule, LocalRule, name="covariance"):
    """dw = (y - b)(x - a) (Sejnowski, 1977).

    `input_activity` is a and `output_activity` is b; an associator takes the means of its cues
    and targets if they are not given.
    """

    input_activity: float | None = None
    output_activity: float | None = None

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        """Nothing, once both means are given."""
        return (batch.MEANS,) if self.input_activity is None or self.output_activity is None else ()

    def change(self, w: Any, x: Any, y: Any) -> Any:
        return (y - self.output_activity) * (x - self.input_activity)

    def total_change(self, wiring: Wiring, X: Array, Y: Array) -> Array:
        """The sum of `change` over dense pairs, if the means are given."""
        return wiring.products(X - self.input_activity, Y - self.output_activity)

    def from_moments(self, wiring: Wiring, moments: PairMoments, rate: float) -> Array:
        a = moments.x.level(moments.n, self.input_activity)
        b = moments.y.level(moments.n, self.output_activity)
        return rate * moments.about(wiring, a, b)


class Correlational(MomentRule, name="correlational"):
    """Hebb's rule on standardised activities, averaged: each weight is a Pearson correlation."""

    def from_moments(self, wiring: Wiring, moments: PairMoments, rate: float) -> Array:
        n = moments.n
        values = moments.about(wiring, moments.x.sums / n, moments.y.sums / n)
        values *= moments.y.inverse_deviations(n)[:, None] / n
        return np.asarray(values * wiring.at_inputs(moments.x.inverse_deviations(n)))


class Normalised(MomentRule, name="normalised"):
    """Hebb's rule over all the pairs, with each unit's weights then scaled to length 1."""

    centres: ClassVar[tuple[bool, bool]] = (False, False)

    def from_moments(self, wiring: Wiring, moments: PairMoments, rate: float) -> Array:
        return unit_rows(moments.products)


class Decay(BatchRule, name="decay"):
    """w <- (1 - decay) w + rate y x: old memories fade to make room for new ones."""

    decay: float = 0.01

    def __post_init__(self) -> None:
        checks.real("decay", self.decay, above=0, at_most=1)

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        for unit in range(len(y)):
            for j in range(len(x)):
                weights[unit, j] = (1 - self.decay) * weights[unit, j] + rate * y[unit] * x[j]

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        fading = (1 - self.decay) ** np.arange(X.shape[0], -1, -1.0)
        fading[fading < np.finfo(X.dtype).eps ** 2] = 0
        targets = sparse.diags_array(fading[1:].astype(X.dtype)) @ Y
        faded = old if old.values is None else Learned(old.values * float(fading[0]))
        return Hebb().associate(wiring, faded, X, targets, rate)


class Willshaw(BatchRule, name="willshaw"):
    """w <- w OR (y AND x): a synapse is a switch that stays on (Willshaw et al., 1969)."""

    additive: ClassVar[bool] = True
    binary: ClassVar[bool] = True

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights[:] = np.maximum(weights, np.outer(y, x))

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        return Learned(wiring.switch_on(old.values, X, Y))

    def merge(self, wiring: Wiring, one: Learned, other: Learned, rate: float | None) -> Learned:
        either = np.bitwise_or if one.values.dtype == np.uint8 else np.maximum
        return Learned(either(one.values, other.values))

    def default_output(self, binary: bool, fewest: int, most: int) -> None:
        return None


class Delta(BatchRule, name="delta"):
    """dw = (y - W x) x: learn only what is still wrong (Widrow and Hoff, 1960).

    Its own rate for each pair is the one that just removes the error, 1 / |x|^2.
    """

    needs: ClassVar[tuple[str, ...]] = (batch.TARGETS,)
    self_connections: ClassVar[bool] = True

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        weights += rate * np.outer(y - weights @ x, x)

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        squares = (X * X).sum(axis=1)
        if rate and rate * squares.max() > 2:
            raise InputError(
                f"The delta rule diverges unless learning_rate x |cue|^2 is below 2, and here it "
                f"reaches {rate * squares.max():.3g}. Use a rate below {2 / squares.max():.3g}, "
                f"or leave it out."
            )
        rates = np.full_like(squares, rate) if rate else 1 / np.where(squares > 0, squares, 1)
        values = np.zeros(wiring.shape, X.dtype) if old.values is None else old.values.copy()
        wiring.correct(values, X, Y, rates)
        return Learned(values)

    def default_output(self, binary: bool, fewest: int, most: int) -> Competition | None:
        return Threshold(0.5) if fewest < most else super().default_output(binary, fewest, most)


class Pseudoinverse(BatchRule, name="projection"):
    """The projection rule, W = X^+ X, onto the span of the patterns (Personnaz et al., 1985)."""

    needs: ClassVar[tuple[str, ...]] = (batch.RECURRENCE, batch.STATISTICS)
    pooled: ClassVar[bool] = True
    self_connections: ClassVar[bool] = True
    projects: ClassVar[bool] = True

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        basis = orth(X.T)
        return Learned((basis @ basis.T).T)  # It is symmetric, and settling reads it by column.


class Storkey(BatchRule, name="storkey"):
    """dw_ij = x_i x_j - x_i h_ji - h_ij x_j: Hebb's rule less the crosstalk (Storkey, 1997).

    h_ij is unit i's field from all units but i and j.
    """

    needs: ClassVar[tuple[str, ...]] = (batch.BIPOLAR_RECURRENCE,)

    def update(self, weights: Array, x: Array, y: Array, rate: float, state: Array) -> None:
        _storkey(weights.T, x, x @ weights.T, rate)

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        outgoing = np.zeros(wiring.shape, X.dtype) if old.values is None else old.values.T.copy()
        for x in frozen(X):
            _storkey(outgoing, x, x @ outgoing, rate or 1 / len(x))
        # Far past its capacity, the rule diverges.
        checks.require_bounded(outgoing.astype(np.float32), "Store fewer patterns.")
        return Learned(outgoing.T)


@kernel
def _storkey(weights: Array, x: Array, fields: Array, rate: float) -> None:
    """Storkey's change for one pattern, with h_ij = fields_i - w_ij x_j."""
    for i in range(len(x)):
        for j in range(len(x)):
            crosstalk = x[i] * fields[j] + fields[i] * x[j] - 2 * weights[i, j]
            weights[i, j] += (x[i] * x[j] - crosstalk) * rate
        weights[i, i] = 0
