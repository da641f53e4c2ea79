"""What all auto-associative memories share: storing patterns, and settling from a cue."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.damage import Lesionable
from hebbkit.core.declarations import state
from hebbkit.core.errors import InputError
from hebbkit.core.model import IncrementalModel
from hebbkit.core.progress import Step
from hebbkit.core.rules import Rule
from hebbkit.core.rules.batch import BatchRule, Learned, Wiring
from hebbkit.data.door import as_floats
from hebbkit.memory.coding import Coding, cues_to_bipolar, require_binary, to_bipolar
from hebbkit.memory.pairwise import RunningState, batch_form
from hebbkit.memory.scoring import recall_score

type Sweep = Callable[[Array], Array]
"""Updates the states of the given cues in place, and says for each whether it changed."""


@dataclass(frozen=True)
class Settling:
    """How each cue settled.

    Attributes
    ----------
    states : ndarray of shape (cues, units)
    converged : ndarray of bool
        The last sweep changed nothing.
    cycled : ndarray of bool
        The state came back after two sweeps, and would go on alternating.
    n_sweeps : ndarray of int
        The sweeps that changed something.
    trajectory : ndarray of shape (sweeps + 1, cues, units), or None
        With ``record=True``, the states from the cue on.
    energy : ndarray of shape (sweeps + 1, cues), or None
        Their energies.
    orders : ndarray of shape (sweeps, units), or None
        The order in which each recorded sweep visited the units, if it took them in turn.
    """

    states: Array
    converged: Array
    cycled: Array
    n_sweeps: Array
    trajectory: Array | None = None
    energy: Array | None = None
    orders: Array | None = None

    def changes(self, cue: int = 0) -> Array:
        """One cue's states, from itself on: after each unit's change, or else after each sweep.

        Parameters
        ----------
        cue : int
            Which of the cues, counting from 0.

        Returns
        -------
        ndarray of shape (changes + 1, units)
        """
        if self.trajectory is None:
            raise InputError("Settle with record=True to keep the changes.")
        path = self.trajectory[:, cue]
        if self.orders is None:
            return path[: 1 + self.n_sweeps[cue]]
        states = [path[0]]
        for before, after, order in zip(path, path[1:], self.orders, strict=False):
            for unit in order[(before != after)[order]]:
                states.append(states[-1].copy())
                states[-1][unit] = after[unit]
        return np.array(states)


def settle(
    states: Array,
    sweep: Sweep,
    max_sweeps: int,
    *,
    cycles: bool = False,
    stops: bool = True,
    record: bool = False,
) -> Settling:
    """Sweep until each cue converges. `cycles` watches for them; noisy dynamics never `stops`."""
    converged, cycled = np.zeros((2, len(states)), bool)
    n_sweeps = np.zeros(len(states), int)
    moving = np.arange(len(states))
    history = [states.copy()] if record else []
    earlier = [np.full_like(states, np.nan)] if cycles else []
    for _ in range(max_sweeps):
        earlier = [earlier[-1], states.copy()] if cycles else []
        changed = sweep(moving)
        n_sweeps[moving] += changed
        converged[moving] = ~changed
        if cycles:
            cycled[moving] = changed & (states[moving] == earlier[0][moving]).all(axis=1)
        if record and changed.any():
            history.append(states.copy())
        if stops and not len(moving := moving[changed & ~cycled[moving]]):
            break
    return Settling(states, converged, cycled, n_sweeps, np.stack(history) if record else None)


def in_step(
    states: Array, free: Array, rule: Callable[[Array], Array], tolerance: float = 0
) -> Sweep:
    """A sweep in which all free units take ``rule(rows)`` at once."""

    def sweep(rows: Array) -> Array:
        old = states[rows]
        states[rows] = new = np.where(free[rows], rule(rows), old)
        return np.asarray(np.abs(new - old).max(axis=1) > tolerance * np.abs(new).max(axis=1))

    return sweep


class Autoassociator(Lesionable[Array], IncrementalModel[Array]):
    """A memory that completes its own patterns, which are the rows of `X`."""

    patterns_: Array = state()
    weights_: Array = state()

    def recall(self, cues: Data, known: ArrayLike | None = None) -> Array:
        """The state that each cue settles into.

        Parameters
        ----------
        cues : array-like of shape (cues, units) or (units,)
        known : array-like of bool, optional
            Units to clamp, for all cues or for each. The others then start blank. In -1/+1 cues,
            0 also marks a blank unit.

        Returns
        -------
        ndarray of the shape of `cues`
        """
        states = self.settle(cues, known).states
        return states[0] if np.ndim(cues) == 1 else states

    def predict(self, X: Data) -> Array:
        """`recall`, under scikit-learn's name.

        Parameters
        ----------
        X : array-like of shape (cues, units)

        Returns
        -------
        ndarray of shape (cues, units)
        """
        self._ready()
        return self._run(as_floats(self, X, "the cues"), None, record=False).states

    def score(self, X: Data, y: Data = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean correlation between what each cue recalls and what it should.

        Parameters
        ----------
        X : array-like of shape (cues, units)
        y : array-like of shape (cues, units), optional
            The right patterns. By default, the cues themselves.
        sample_weight : array-like of shape (cues,), optional
            How much each cue counts.

        Returns
        -------
        float
        """
        return recall_score(self.predict(X), y if np.ndim(y) == 2 else X, sample_weight)

    def settle(self, cues: Data, known: ArrayLike | None = None, record: bool = False) -> Settling:
        """Let cues settle, and report how.

        Parameters
        ----------
        cues : array-like of shape (cues, units) or (units,)
        known : array-like of bool, optional
            Units to clamp, for all cues or for each. The others then start blank. In -1/+1 cues,
            0 also marks a blank unit.
        record : bool
            Whether to keep every sweep's state and energy.

        Returns
        -------
        Settling
        """
        return self._run(self._patterns(cues, "the cues"), known, record)

    def energy(self, states: Data) -> Array:
        """The energy of each state.

        Parameters
        ----------
        states : array-like of shape (states, units)

        Returns
        -------
        ndarray of shape (states,)
        """
        return self._energy(self._encode(self._patterns(states, "the states"), None))

    def overlap(self, states: Data) -> Array:
        """The normalised dot product of each state with each stored pattern.

        Parameters
        ----------
        states : array-like of shape (states, units)

        Returns
        -------
        ndarray of shape (states, patterns)
        """
        rows = self._encode(self._patterns(states, "the states"), None)
        return np.asarray(rows @ self.patterns_.T / rows.shape[1])

    def _accept(self, X: Data, y: Data, first: bool) -> Array:
        return as_floats(self, X, "the patterns", reset=first)

    def _start(self, given: Array) -> None:
        self.patterns_ = given[:0]

    def _steps(self, given: Array, watched: bool) -> Iterator[Step]:
        self.patterns_ = np.concatenate([self.patterns_, given], dtype=self.patterns_.dtype)
        n_epochs = self._n_epochs()
        for epoch in range(1, n_epochs + 1):
            with np.errstate(over="ignore", invalid="ignore"):
                self.weights_ = self._weights_with(self.patterns_[-len(given) :])
            yield Step(epoch, n_epochs)

    def _finish(self, given: Array) -> None:
        checks.require_bounded(self.weights_)
        self._keep_damage()

    def _n_epochs(self) -> int:
        return 1

    def _weights_with(self, new: Array) -> Array:
        """New weights that also hold `new`, which already ends `patterns_`."""
        raise NotImplementedError

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        raise NotImplementedError

    def _energy(self, states: Array) -> Array:
        return np.asarray(-0.5 * np.vecdot(states @ self.weights_.T, states))

    def _patterns(self, rows: Data, name: str) -> Array:
        self._ready()
        return as_floats(self, np.atleast_2d(rows) if np.ndim(rows) == 1 else rows, name)

    def _encode(self, cues: Array, known: Array | None) -> Array:
        return cues

    def _decode(self, states: Array) -> Array:
        return states

    def _silent(self) -> Array:
        """Units of the state that a lesion has removed."""
        return self._dead_units()

    def _run(self, cues: Array, known: ArrayLike | None, record: bool) -> Settling:
        clamped = None if known is None else _mask(known, cues.shape)
        states = self._encode(cues, clamped).astype(float_type(cues, self.weights_), order="C")
        free = np.ones(cues.shape, bool) if clamped is None else ~clamped
        if clamped is not None:
            states[free] = 0
        silent = self._silent()
        states[:, silent] = free[:, silent] = 0
        result = self._settle(states, free, record)
        checks.require_no_overflow(result.states)
        if (path := result.trajectory) is not None:
            energy = np.stack([self._energy(step) for step in path])
            path = self._decode(path.astype(states.dtype))
            result = replace(result, trajectory=path, energy=energy)
        return replace(result, states=self._decode(result.states.astype(states.dtype, copy=False)))


class BipolarAutoassociator(Autoassociator):
    """A memory of -1/+1 units. It also takes 0/1 patterns, and then answers in kind."""

    binary_: bool = state()

    def _accept(self, X: Data, y: Data, first: bool) -> Array:
        new = super()._accept(X, y, first)
        new, self.binary_ = to_bipolar(new, None if first else self.binary_, "The patterns")
        return new

    def _encode(self, cues: Array, known: Array | None) -> Array:
        return cues_to_bipolar(cues, self.binary_, known)

    def _decode(self, states: Array) -> Array:
        return (states > 0).astype(states.dtype) if self.binary_ else states


class RuleAutoassociator(Autoassociator):
    """A memory that takes any rule, with each pattern as both the cue and the target."""

    rule_: Rule = state()
    rule_state_: RunningState | None = state(start=None)

    def _start(self, given: Array) -> None:
        super()._start(given)
        checks.weight_count(given.shape[1] ** 2)

    def _use(self, setting: str | Rule, random_state: checks.Seed) -> BatchRule:
        """Take up a rule, which may differ from the last, and return its batch form."""
        rule = Rule.of(setting)
        if self.rule_state_ and type(rule) is not type(self.rule_):
            self.rule_state_ = None
        self.rule_ = rule
        return batch_form(rule, self.rule_state_, random_state)

    def _associate(self, form: BatchRule, wiring: Wiring, new: Array, rate: float | None) -> Array:
        """The weights after one pass over the `new` patterns."""
        if form.binary:
            require_binary(f"{type(form).__name__}'s rule", Coding.of(new))
        if form.pooled:  # Every pattern is at hand, so no moments need be kept.
            weights = form.associate(wiring, Learned(), self.patterns_, self.patterns_, rate).values
        else:
            old = Learned(getattr(self, "weights_", None), self.rule_state_)
            weights, self.rule_state_ = form.associate(wiring, old, new, new, rate)
        return np.asarray(weights)


def _mask(known: ArrayLike, shape: tuple[int, ...]) -> Array:
    mask = np.asarray(known)
    if mask.shape not in (shape, shape[1:]) or not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"known must be True or False for each of the {shape[1]} units, for all cues or for "
            f"each; got an array of shape {mask.shape}."
        )
    return np.broadcast_to(mask.astype(bool), shape)
