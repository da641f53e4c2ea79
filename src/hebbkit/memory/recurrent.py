"""Auto-associators with real-valued or sparse units."""

import numpy as np

from hebbkit.core import checks
from hebbkit.core.allowed import FLAG, POSITIVE, PieceOf, Whole
from hebbkit.core.arrays import Array
from hebbkit.core.competition import TopK
from hebbkit.core.declarations import setting
from hebbkit.core.errors import InputError
from hebbkit.core.rules import Rule, batch
from hebbkit.memory.attractor import Autoassociator, RuleAutoassociator, Settling, in_step, settle
from hebbkit.memory.coding import Coding, require_binary
from hebbkit.memory.pairwise import batch_form
from hebbkit.memory.wiring import Full

_OFFERS = batch.TARGETS, batch.MEANS, batch.STATISTICS, batch.RECURRENCE


class LinearAutoassociator(RuleAutoassociator):
    """Real-valued units that answer a cue with ``W cue`` (Anderson, 1977; Kohonen, 1977).

    Parameters
    ----------
    rule
        The projection rule returns the part of a cue that the stored patterns can explain. The
        delta rule approaches it with practice. Hebb's rule is exact only for orthonormal patterns.
    learning_rate
        By default 1, or for the delta rule 1 / |pattern|^2.
    self_connections
        By default only the projection and delta rules, which need them to be exact, have them.
    n_epochs
        Presentations of each pattern, unless the rule finds the weights from all of them at once.
    max_sweeps
        By default 1, or for the projection rule as many as completing `known` units takes.

    Attributes
    ----------
    patterns_ : ndarray of shape (patterns, units)
        What was stored.
    weights_ : ndarray of shape (units, units)
    rule_ : Rule
        The rule that learned last.
    rule_state_ : RunningState or None
        What that rule keeps besides the weights.
    damage_ : tuple
        The lesions so far.

    References
    ----------
    Kohonen, T. (1977). Associative Memory: A System-Theoretical Approach. Springer.
    """

    rule: str | Rule = setting(PieceOf(Rule, _OFFERS), default="projection", kw_only=False)
    learning_rate: float | None = setting(POSITIVE, default=None)
    self_connections: bool | None = setting(FLAG, default=None)
    n_epochs: int = setting(Whole(), default=1)
    max_sweeps: int | None = setting(Whole(), default=None)

    def _n_epochs(self) -> int:
        return 1 if self.n_epochs == 1 or batch_form(Rule.of(self.rule)).pooled else self.n_epochs

    def _has_loops(self, form: batch.BatchRule) -> bool:
        return form.self_connections if self.self_connections is None else self.self_connections

    def _weights_with(self, new: Array) -> Array:
        form = self._use(self.rule, random_state=0)
        size = new.shape[1]
        weights = self._associate(form, Full(size, size), new, self.learning_rate)
        if not self._has_loops(form):
            np.fill_diagonal(weights, 0)
        return weights

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        form = batch_form(self.rule_)
        is_stable = form.projects and self._has_loops(form) and not self.damage_
        count = self.max_sweeps or (1000 if is_stable else 1)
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
    n_winners
        How many units are active in recall. By default, the mean over the stored patterns.
    max_sweeps
        The most times that the units are updated in recall.

    Attributes
    ----------
    patterns_ : ndarray of shape (patterns, units)
        What was stored.
    weights_ : ndarray of shape (units, units)
    damage_ : tuple
        The lesions so far.

    References
    ----------
    Tsodyks, M. V. and Feigelman, M. V. (1988). The enhanced storage capacity in neural networks
    with low activity level. Europhysics Letters 6, 101-105.
    """

    n_winners: int | None = setting(Whole(), default=None, kw_only=False)
    max_sweeps: int = setting(Whole(), default=10)

    def _weights_with(self, new: Array) -> Array:
        checks.weight_count(new.shape[1] ** 2)
        self._encode(new, None)
        self._competition()
        centred = self.patterns_ - self.patterns_.mean()  # New patterns can change the mean.
        weights = centred.T @ centred
        np.fill_diagonal(weights, 0)
        return np.asarray(weights)

    def _competition(self) -> TopK:
        k = self.n_winners or max(1, round(float(self.patterns_.sum(axis=1).mean())))
        return TopK(checks.whole("n_winners", k, at_most=self.patterns_.shape[1]))

    def _encode(self, cues: Array, known: Array | None) -> Array:
        require_binary("SparseAutoassociator", Coding.of(cues if known is None else cues * known))
        return cues

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        compete = self._competition()

        def winners(rows: Array) -> Array:
            now = states[rows]
            clamped = np.where(now > 0, np.inf, -np.inf).astype(now.dtype)
            fields = np.where(free[rows], now @ self.weights_.T, clamped)
            return np.asarray(compete(fields) * now.any(axis=1, keepdims=True))

        sweep = in_step(states, free, winners)
        return settle(states, sweep, self.max_sweeps, cycles=True, record=record)
