"""Hopfield's attractor network."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth

from hebbkit.core import checks
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.memory.attractor import Autoassociator, Settling, Sweep, in_step, settle

RULES = ("hebb", "storkey", "projection")
UPDATES = ("asynchronous", "synchronous")


class Hopfield(Autoassociator):
    """A recurrent net of -1/+1 units whose memories are minima of ``E = -s W s / 2``.

    Each unit takes the sign of its field ``W s``, and keeps its state if the field is zero.
    0/1 patterns are converted, and then cues and answers are 0/1 too.

    Parameters
    ----------
    rule : {"hebb", "storkey", "projection"}
        Hebb's ``W = sum(x x^T) / N`` holds about 0.14 N random patterns. Storkey's rule holds
        more. The projection rule holds any linearly independent patterns, however alike.
    update : {"asynchronous", "synchronous"}
        One unit at a time in random order, which never raises the energy; or all at once, which
        can cycle.
    temperature : float
        Above 0, a unit becomes +1 with probability ``1 / (1 + exp(-2 field / temperature))``,
        and every one of `max_sweeps` is run.
    max_sweeps : int
    random_state : int, Generator or RandomState, optional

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

    _bipolar = True

    def __init__(
        self,
        rule: str = "hebb",
        *,
        update: str = "asynchronous",
        temperature: float = 0.0,
        max_sweeps: int = 60,
        random_state: checks.Seed = None,
    ) -> None:
        self.rule = rule
        self.update = update
        self.temperature = temperature
        self.max_sweeps = max_sweeps
        self.random_state = random_state

    @classmethod
    def from_weights(cls, weights: ArrayLike, **settings: Any) -> Self:
        """A net of -1/+1 units with the given square matrix of weights."""
        net, matrix = cls(**settings), np.array(weights, np.float64, ndmin=2)
        if matrix.shape != (len(matrix),) * 2:
            raise InputError(f"The weights must be a square matrix; got shape {matrix.shape}.")
        checks.require_finite(matrix, "the weights")
        net.weights_, net.patterns_, net.n_features_in_ = matrix, matrix[:0], len(matrix)
        return net

    def _learn(self, new: Array, first: bool) -> Array:
        rule, size = checks.one_of("rule", self.rule, RULES), new.shape[1]
        checks.one_of("update", self.update, UPDATES)
        checks.weight_count(size * size)
        if rule == "projection":
            weights = projector(self.patterns_)
        elif rule == "hebb":
            weights = new.T @ new
            weights /= size
            weights += 0 if first else self.weights_.T
        else:
            weights = np.zeros((size, size), new.dtype) if first else self.weights_.T.copy()
            with np.errstate(over="ignore", invalid="ignore"):  # Far past capacity, it diverges.
                for pattern in new:
                    _storkey(weights, frozen(pattern), pattern @ weights)
                checks.require_bounded(weights.astype(np.float32), "Store fewer patterns.")
        np.fill_diagonal(weights, 0)
        return weights.T  # Settling reads the weights that leave a unit, so keep those together.

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        synchronous = checks.one_of("update", self.update, UPDATES) == "synchronous"
        temperature = (
            0.0 if self.temperature == 0 else checks.real("temperature", self.temperature, 0)
        )
        rng = checks.generator(self.random_state)
        # Only the fields' signs matter, so float32 will do. Within its rounding, a field is zero.
        outgoing, states = frozen(self.weights_.T, np.float32), states.astype(np.float32)
        tie, orders = zero_field(outgoing), []

        def noise(rows: Array) -> Array:
            shape = len(rows), states.shape[1] if temperature else 0
            return rng.logistic(0, temperature / 2, shape).astype(np.float32)

        def together(rows: Array) -> Array:
            fields = states[rows] @ outgoing
            return sign_or_keep(fields + noise(rows) if temperature else fields, states[rows], tie)

        def in_turn() -> Sweep:
            fields = states @ outgoing

            def sweep(rows: Array) -> Array:
                order, jitter, flips = (
                    rng.permutation(len(outgoing)),
                    noise(rows),
                    np.empty_like(rows),
                )

                def part(s: slice) -> None:
                    _sweep(outgoing, tie, order, free, rows[s], jitter[s], states, fields, flips[s])

                parallel_map(part, spans(len(rows), 1 + 2**17 // len(order)), thread_count())
                if record and flips.any():
                    orders.append(order)
                return flips > 0

            return sweep

        sweep = in_step(states, free, together) if synchronous else in_turn()
        exact = not temperature
        result = settle(
            states, sweep, self.max_sweeps, cycles=synchronous and exact, stops=exact, record=record
        )
        return replace(result, orders=np.array(orders)) if orders else result


def projector(patterns: Array) -> Array:
    """The matrix that projects onto the span of the patterns."""
    basis = orth(patterns.T)
    return np.asarray(basis @ basis.T)


def zero_field(weights: Array) -> float:
    """The size below which a field, summed from these weights, is only rounding."""
    return 8 * float(np.finfo(weights.dtype).eps * np.linalg.norm(weights))


def sign_or_keep(fields: Array, states: Array, tie: float) -> Array:
    """The sign of each field; where it is zero, the present state, or +1 for a blank unit."""
    return np.asarray(np.sign(np.where(np.abs(fields) > tie, fields, states + 0.5)))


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
    flips: Array,
) -> None:
    """Visit each unit once. Fields are kept up to date, so only a flip costs a row of weights."""
    for at, row in enumerate(rows):
        state, field = states[row], fields[row]
        flips[at] = 0
        for unit in order:
            drive = field[unit] + jitter[at, unit] if jitter.shape[1] else field[unit]
            if (drive * state[unit] < -tie or state[unit] == 0) and free[row, unit]:
                change = np.float32(1 if drive >= -tie else -1) - state[unit]
                state[unit] += change
                flips[at] += 1
                for other in range(len(field)):
                    field[other] += change * outgoing[unit, other]


@kernel
def _storkey(weights: Array, x: Array, fields: Array) -> None:
    """dw_ij = (x_i x_j - x_i h_ji - h_ij x_j) / N, where h_ij = fields_i - w_ij x_j."""
    share = 1 / len(x)
    for i in range(len(x)):
        for j in range(len(x)):
            crosstalk = x[i] * fields[j] + fields[i] * x[j] - 2 * weights[i, j]
            weights[i, j] += (x[i] * x[j] - crosstalk) * share
        weights[i, i] = 0
