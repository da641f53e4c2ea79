"""Hopfield's attractor network."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.allowed import SEED, OneOf, PieceOf, Real, Whole
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.declarations import setting
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.rules import Rule, batch
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.memory.attractor import (
    BipolarAutoassociator,
    RuleAutoassociator,
    Settling,
    settle,
)
from hebbkit.memory.wiring import FullByInput

_OFFERS = batch.TARGETS, batch.MEANS, batch.STATISTICS, batch.RECURRENCE, batch.BIPOLAR_RECURRENCE
_FEW_FLIPS = 1 / 8  # of the units: beyond this, a matrix product finds the new fields sooner


class Hopfield(BipolarAutoassociator, RuleAutoassociator):
    """A recurrent net of -1/+1 units whose memories are minima of ``E = -s W s / 2``.

    Each unit takes the sign of its field ``W s``, and keeps its state if the field is zero.
    0/1 patterns are converted, and then cues and answers are 0/1 too.

    Parameters
    ----------
    rule
        Hebb's ``W = sum(x x^T) / N`` holds about 0.14 N random patterns. Storkey's rule holds
        more. The projection rule holds any linearly independent patterns, however alike.
        Every rule learns at the rate 1 / N, and no unit is connected to itself.
    update
        One unit at a time in random order, which never raises the energy of symmetric weights; or
        all at once, which can cycle.
    temperature
        Above 0, a unit becomes +1 with probability ``1 / (1 + exp(-2 field / temperature))``,
        and every one of `max_sweeps` is run.
    max_sweeps
        The most times that each unit is updated in recall.
    random_state
        Seeds the order of the updates, and their noise.

    Attributes
    ----------
    patterns_ : ndarray of shape (patterns, units)
        What was stored, as -1/+1.
    weights_ : ndarray of shape (units, units)
    binary_ : bool
        Whether the patterns came as 0/1, as cues and answers then do.
    rule_ : Rule
        The rule that learned last.
    rule_state_ : RunningState or None
        What that rule keeps besides the weights.
    damage_ : tuple
        The lesions so far.

    References
    ----------
    Hopfield, J. J. (1982). Neural networks and physical systems with emergent collective
    computational abilities. PNAS 79, 2554-2558.

    Examples
    --------
    >>> net = Hopfield(random_state=0).fit([[1, 1, 1, -1, -1, -1]])
    >>> net.recall([1, 1, -1, -1, -1, 0])
    array([ 1.,  1.,  1., -1., -1., -1.])
    """

    rule: str | Rule = setting(PieceOf(Rule, _OFFERS), default="hebb", kw_only=False)
    update: str = setting(OneOf("asynchronous", "synchronous"), default="asynchronous")
    temperature: float = setting(Real(at_least=0), default=0.0)
    max_sweeps: int = setting(Whole(), default=60)
    random_state: checks.Seed = setting(SEED, default=None)

    @classmethod
    def from_weights(cls, weights: ArrayLike, **settings: Any) -> Self:
        """A net of -1/+1 units with given weights.

        Parameters
        ----------
        weights : array-like of shape (units, units)
        **settings
            As for the constructor.

        Returns
        -------
        Hopfield
        """
        matrix = np.array(weights, np.float64, ndmin=2)
        if matrix.shape != (len(matrix),) * 2:
            raise InputError(f"The weights must be a square matrix; got shape {matrix.shape}.")
        checks.require_finite(matrix, "the weights")
        with (net := cls(**settings))._changing(afresh=True):
            net._start(matrix)
            net.n_features_in_ = len(matrix)
            net.weights_ = matrix
            net.binary_ = False
            net.rule_ = Rule.of(net.rule)
        return net

    def _weights_with(self, new: Array) -> Array:
        form = self._use(self.rule, self.random_state)
        if form.binary:
            raise InputError(f"rule cannot be {self.rule!r} in this model: it needs 0/1 units.")
        size = new.shape[1]
        weights = self._associate(form, FullByInput(size, size), new, 1 / size)
        np.fill_diagonal(weights, 0)
        return np.asfortranarray(weights)  # Settling reads the weights that leave a unit together.

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        synchronous = self.update == "synchronous"
        temperature = self.temperature
        rng = checks.generator(self.random_state)
        # Only the fields' signs matter, so float32 will do. Within its rounding, a field is zero.
        outgoing = frozen(self.weights_.T, np.float32)
        states = states.astype(np.float32)
        tie = 8 * float(np.finfo(np.float32).eps * np.linalg.norm(outgoing))
        orders = []
        fields = states @ outgoing
        n_units = len(outgoing)

        def sweep(rows: Array) -> Array:
            order = np.arange(n_units) if synchronous else rng.permutation(n_units)
            shape = len(rows), n_units if temperature else 0
            jitter = rng.logistic(0, temperature / 2, shape).astype(np.float32)
            flips = np.empty_like(rows)

            def part(s: slice) -> None:
                changes = np.zeros(n_units if synchronous else 0, np.float32)
                about = rows[s], jitter[s], states, fields, changes, flips[s]
                _sweep(outgoing, tie, order, free, *about)

            parallel_map(part, spans(len(rows), 1 + 2**17 // n_units), thread_count())
            if synchronous:
                stale = rows[flips > _FEW_FLIPS * n_units]
                fields[stale] = states[stale] @ outgoing
            elif record and flips.any():
                orders.append(order)
            return flips > 0

        exact = not temperature
        result = settle(
            states, sweep, self.max_sweeps, cycles=synchronous and exact, stops=exact, record=record
        )
        return replace(result, orders=np.array(orders)) if orders else result


@kernel
def _sweep(
    outgoing: Array,
    tie: float,
    order: Array,
    free: Array,
    rows: Array,
    jitter: Array,
    states: Array,
    fields: Array,
    changes: Array,
    flips: Array,
) -> None:
    """Visit each unit once. Fields are kept up to date, so only a flip costs a row of weights.

    If there is room for the `changes`, they reach the fields only after the last visit, and are
    left to the caller unless they are few.
    """
    for at, row in enumerate(rows):
        state, field = states[row], fields[row]
        flips[at] = 0
        for unit in order:
            drive = field[unit] + jitter[at, unit] if jitter.shape[1] else field[unit]
            if (drive * state[unit] < -tie or state[unit] == 0) and free[row, unit]:
                change = np.float32(1 if drive >= -tie else -1) - state[unit]
                state[unit] += change
                flips[at] += 1
                if len(changes):
                    changes[unit] = change
                else:
                    _spread(change, outgoing[unit], field)
        for unit in range(len(changes) if flips[at] else 0):
            if changes[unit] and flips[at] <= _FEW_FLIPS * len(changes):
                _spread(changes[unit], outgoing[unit], field)
            changes[unit] = 0


@inline
def _spread(change: float, weights: Array, field: Array) -> None:
    for unit in range(len(field)):
        field[unit] += change * weights[unit]
