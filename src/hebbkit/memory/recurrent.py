"""Auto-associators with real-valued or sparse units."""

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.competition import TopK
from hebbkit.core.errors import InputError
from hebbkit.core.rules import Delta, Hebb
from hebbkit.memory import learning
from hebbkit.memory.attractor import Autoassociator, Settling, in_step, settle
from hebbkit.memory.coding import Coding
from hebbkit.memory.hopfield import projector
from hebbkit.memory.wiring import Full


class LinearAutoassociator(Autoassociator):
    """Real-valued units that answer a cue with ``W cue`` (Anderson, 1977; Kohonen, 1977).

    Parameters
    ----------
    rule : {"projection", "hebb", "delta"}
        The projection rule returns the part of a cue that the stored patterns can explain. The
        delta rule approaches it with practice. Hebb's rule is exact only for orthonormal patterns.
    learning_rate : float, optional
        By default 1 for Hebb's rule, and 1 / |pattern|^2 for the delta rule.
    self_connections : bool, optional
        By default Hebb's rule has none, and the other two, which need them to be exact, do.
    n_epochs : int
        Presentations of each pattern.
    max_sweeps : int, optional
        By default 1, or for the projection rule as many as completing `known` units takes.
    """

    def __init__(
        self,
        rule: str = "projection",
        *,
        learning_rate: float | None = None,
        self_connections: bool | None = None,
        n_epochs: int = 1,
        max_sweeps: int | None = None,
    ) -> None:
        self.rule = rule
        self.learning_rate = learning_rate
        self.self_connections = self_connections
        self.n_epochs = n_epochs
        self.max_sweeps = max_sweeps

    def _learn(self, new: Array, first: bool) -> Array:
        rule, size = checks.one_of("rule", self.rule, ("projection", "hebb", "delta")), new.shape[1]
        checks.weight_count(size * size)
        rate = self.learning_rate
        rate = None if rate is None else checks.real("learning_rate", rate, above=0)
        loops = rule != "hebb" if self.self_connections is None else self.self_connections
        weights = None if first else self.weights_
        for _ in range(1 if rule == "projection" else checks.whole("n_epochs", self.n_epochs)):
            if rule == "projection":
                weights = projector(self.patterns_)
            else:
                piece = Hebb() if rule == "hebb" else Delta()
                weights, _ = learning.learn(piece, Full(size, size), weights, new, new, rate, None)
            if not loops:
                np.fill_diagonal(weights, 0)
        return np.asarray(weights)

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        stable = (
            self.rule == "projection" and self.self_connections is not False and not self._damage
        )
        count = self.max_sweeps or (1000 if stable else 1)
        tolerance = float(np.finfo(states.dtype).eps) ** 0.7
        sweep = in_step(states, free, lambda rows: states[rows] @ self.weights_.T, tolerance)
        with np.errstate(over="ignore", invalid="ignore"):
            result = settle(states, sweep, count, record=record)
        if not np.isfinite(states).all():
            raise InputError("Activity grew without bound. Lower max_sweeps or the learning rate.")
        return result


class SparseAutoassociator(Autoassociator):
    """Sparse 0/1 patterns, stored by the covariance rule and recalled by k-winners.

    ``W = sum((x - a)(x - a)^T)``, where a is the share of active units, with no self-connections
    (Tsodyks and Feigelman, 1988). The sparser the patterns, the more of them it holds.

    Parameters
    ----------
    n_winners : int, optional
        How many units are active in recall. By default, the mean over the stored patterns.
    max_sweeps : int
    """

    def __init__(self, n_winners: int | None = None, *, max_sweeps: int = 10) -> None:
        self.n_winners = n_winners
        self.max_sweeps = max_sweeps

    def _learn(self, new: Array, first: bool) -> Array:
        checks.weight_count(new.shape[1] ** 2)
        self._encode(new, None)
        self._competition()
        centred = self.patterns_ - self.patterns_.mean()  # New patterns can change the mean.
        weights = centred.T @ centred
        np.fill_diagonal(weights, 0)
        return np.asarray(weights)

    def _competition(self) -> TopK:
        usual = max(1, round(float(self.patterns_.sum(axis=1).mean())))
        k = usual if self.n_winners is None else self.n_winners
        return TopK(checks.whole("n_winners", k, at_most=self.patterns_.shape[1]))

    def _encode(self, cues: Array, known: Array | None) -> Array:
        if not Coding.of(cues if known is None else cues * known).binary:
            raise InputError("SparseAutoassociator takes patterns of 0s and 1s.")
        return cues

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        compete = self._competition()

        def winners(rows: Array) -> Array:
            now = states[rows]
            held = np.where(now > 0, np.inf, -np.inf).astype(now.dtype)
            fields = np.where(free[rows], now @ self.weights_.T, held)
            return np.asarray(compete(fields) * now.any(axis=1, keepdims=True))

        return settle(
            states, in_step(states, free, winners), self.max_sweeps, cycles=True, record=record
        )
