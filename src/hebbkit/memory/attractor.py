"""What all auto-associative memories share: storing patterns, and settling from a cue."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, Lesionable, all_or_nothing
from hebbkit.data.door import as_floats
from hebbkit.memory.coding import cues_to_bipolar, to_bipolar
from hebbkit.similarity import correlation

Sweep: TypeAlias = Callable[[Array], Array]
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
        """One cue's states, from itself on: after each unit's change, or else after each sweep."""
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
    n_sweeps, moving = np.zeros(len(states), int), np.arange(len(states))
    history, earlier = [states.copy()] * record, [np.full_like(states, np.nan)] * cycles
    for _ in range(checks.whole("max_sweeps", max_sweeps)):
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


class Autoassociator(Lesionable, Estimator):
    """A memory that completes its own patterns.

    Attributes
    ----------
    patterns_ : ndarray of shape (patterns, units)
        What was stored; as -1/+1 in the models that work that way.
    weights_ : ndarray
    """

    _bipolar: ClassVar[bool] = False
    """Whether the model works on -1/+1. It then also takes 0/1, and answers in kind."""
    _binary = False
    patterns_: Array
    weights_: Array

    @all_or_nothing
    def fit(self, X: Data, y: object = None) -> Self:
        """Store the rows of `X`, forgetting anything stored before."""
        return self._add(X, first=True)

    @all_or_nothing
    def partial_fit(self, X: Data, y: object = None) -> Self:
        """Store more patterns. If this fails, the memory stays as it was."""
        return self._add(X, first=not hasattr(self, "weights_"))

    def recall(self, cues: Data, known: ArrayLike | None = None) -> Array:
        """The state that each cue, or a single cue, settles into. See `settle`."""
        states = self.settle(cues, known).states
        return states[0] if np.ndim(cues) == 1 else states

    def predict(self, X: Data) -> Array:
        """`recall`, under scikit-learn's name."""
        return self._run(as_floats(self, X, "the cues"), None, record=False).states

    def score(self, X: Data, y: Data = None) -> float:
        """The mean correlation of what cues recall with the patterns `y`, or with themselves."""
        return float(np.mean(correlation(self.predict(X), y if np.ndim(y) == 2 else X)))

    def settle(self, cues: Data, known: ArrayLike | None = None, record: bool = False) -> Settling:
        """Let cues settle, and report how.

        `known` marks units to clamp, for all cues or for each; the others then start blank. In
        -1/+1 cues, 0 also marks a blank unit. `record` keeps every sweep's state and energy.
        """
        return self._run(self._patterns(cues, "the cues"), known, record)

    def energy(self, states: Data) -> Array:
        """The energy of each state."""
        return self._energy(self._encode(self._patterns(states, "the states"), None))

    def overlap(self, states: Data) -> Array:
        """(states, patterns): the normalised dot product with each stored pattern."""
        rows = self._encode(self._patterns(states, "the states"), None)
        return np.asarray(rows @ self.patterns_.T / rows.shape[1])

    def _learn(self, new: Array, first: bool) -> Array:
        """New weights that also hold `new`, which already ends `patterns_`."""
        raise NotImplementedError

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        raise NotImplementedError

    def _energy(self, states: Array) -> Array:
        return np.asarray(-0.5 * np.vecdot(states @ self.weights_.T, states))

    def _add(self, X: Data, first: bool) -> Self:
        new = as_floats(self, X, "the patterns", reset=first)
        if self._bipolar:
            new, self._binary = to_bipolar(new, None if first else self._binary, "The patterns")
        if first:
            self.patterns_, self._damage = new[:0], ()
        self.patterns_ = np.concatenate([self.patterns_, new], dtype=self.patterns_.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            self.weights_ = self._learn(self.patterns_[-len(new) :], first)
        checks.require_bounded(self.weights_)
        self._keep_damage()
        return self

    def _patterns(self, rows: Data, name: str) -> Array:
        return as_floats(self, np.atleast_2d(rows) if np.ndim(rows) == 1 else rows, name)

    def _encode(self, cues: Array, known: Array | None) -> Array:
        return cues_to_bipolar(cues, self._binary, known) if self._bipolar else cues

    def _decode(self, states: Array) -> Array:
        return (states > 0).astype(states.dtype) if self._binary else states

    def _silent(self) -> Array:
        """Units of the state that a lesion has removed."""
        return self._dead_units()

    def _run(self, cues: Array, known: ArrayLike | None, record: bool) -> Settling:
        held = None if known is None else _mask(known, cues.shape)
        states = self._encode(cues, held).astype(float_type(cues, self.weights_), order="C")
        free = np.ones(cues.shape, bool) if held is None else ~held
        if held is not None:
            states[free] = 0
        states[:, self._silent()], free[:, self._silent()] = 0, False
        result = self._settle(states, free, record)
        checks.require_no_overflow(result.states)
        path = result.trajectory
        return Settling(
            self._decode(result.states.astype(states.dtype, copy=False)),
            result.converged,
            result.cycled,
            result.n_sweeps,
            None if path is None else self._decode(path.astype(states.dtype)),
            None if path is None else np.stack([self._energy(step) for step in path]),
            result.orders,
        )


def _mask(known: Any, shape: tuple[int, ...]) -> Array:
    mask = np.asarray(known)
    if mask.shape not in (shape, shape[1:]) or not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"known must be True or False for each of the {shape[1]} units, for all cues or for "
            f"each; got an array of shape {mask.shape}."
        )
    return np.broadcast_to(mask.astype(bool), shape)
