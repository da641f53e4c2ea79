"""Memories with a hidden unit per pattern, which hold far more patterns than they have units.

Their `weights_` are (patterns, units), so to `lesion` a unit is to remove a memory.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, SEED, OneOf, Whole
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.declarations import derived, setting
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.memory.attractor import (
    Autoassociator,
    BipolarAutoassociator,
    Settling,
    in_step,
    settle,
)
from hebbkit.memory.coding import Coding, cues_to_bipolar


class _UnitPerPattern(Autoassociator):
    def _weights_with(self, new: Array) -> Array:
        return self.patterns_.copy()

    def _silent(self) -> Array:
        return np.empty(0, np.intp)

    def _memories(self) -> Array:
        return np.delete(self.weights_, self._dead_units(), 0) if self.damage_ else self.weights_


class DenseAssociativeMemory(_UnitPerPattern, BipolarAutoassociator):
    """-1/+1 units that descend ``E = -sum((pattern . s) ** degree)`` (Krotov and Hopfield, 2016).

    Degree 2 is Hopfield's net. Capacity grows as N ** (degree - 1).

    Parameters
    ----------
    degree
        The power of each pattern's match in the energy.
    max_sweeps
        The most times that each unit is updated in recall.
    random_state
        Seeds the order in which units are updated.

    Attributes
    ----------
    patterns_ : ndarray of shape (patterns, units)
        What was stored, as -1/+1.
    weights_ : ndarray of shape (patterns, units)
    binary_ : bool
        Whether the patterns came as 0/1, as cues and answers then do.
    damage_ : tuple
        The lesions so far.

    References
    ----------
    Krotov, D. and Hopfield, J. J. (2016). Dense associative memory for pattern recognition.
    Advances in Neural Information Processing Systems 29.
    """

    degree: int = setting(Whole(2, 40), default=3, kw_only=False)
    max_sweeps: int = setting(Whole(), default=60)
    random_state: checks.Seed = setting(SEED, default=None)

    def _energy(self, states: Array) -> Array:
        return np.asarray(-((states @ self._memories().T).astype(float) ** self.degree).sum(axis=1))

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        memories = self._memories()
        size = states.shape[1]
        rng = checks.generator(self.random_state)
        by_unit = frozen(memories.T, np.int8)
        matches = np.arange(-size, size + 1.0)
        gains = (matches + 1) ** self.degree - (matches - 1) ** self.degree

        def sweep(rows: Array) -> Array:
            order = rng.permutation(size)
            flips = np.empty_like(rows)

            def part(s: slice) -> None:
                dots = (states[rows[s]] @ memories.T).astype(np.int32) + size
                _sweep(by_unit, gains, order, free, rows[s], dots, states, flips[s])

            parallel_map(part, spans(len(rows), 1 + 2**22 // (by_unit.size + 1)), thread_count())
            return flips > 0

        return settle(states, sweep, self.max_sweeps, record=record)


class ModernHopfield(_UnitPerPattern):
    """Real-valued recall by attention: ``s <- X^T softmax(beta X s)`` (Ramsauer et al., 2021).

    If the patterns are -1/+1 or 0/1, the final state is rounded to that coding.

    Parameters
    ----------
    beta
        How sharply the best match wins; low values blend memories. By default one over the
        variance of the stored values, which is about 1 for -1/+1.
    match
        "distance" takes half of each pattern's squared length off its dot product, so that long
        patterns cannot capture the cues of short ones. For equal lengths the two are the same.
    max_sweeps
        The most times that the state is updated in recall.

    Attributes
    ----------
    patterns_ : ndarray of shape (patterns, units)
        What was stored.
    weights_ : ndarray of shape (patterns, units)
    damage_ : tuple
        The lesions so far.

    References
    ----------
    Ramsauer, H. et al. (2021). Hopfield networks is all you need. International Conference on
    Learning Representations.
    """

    beta: float | None = setting(POSITIVE, default=None, kw_only=False)
    match: str = setting(OneOf("distance", "dot"), default="distance")
    max_sweeps: int = setting(Whole(), default=10)

    _known_coding: Coding | None = derived()
    _variance: float | None = derived()

    def _finish(self, given: Array) -> None:
        super()._finish(given)
        self._coding()
        self._beta()

    def _coding(self) -> Coding:
        self._known_coding = self._known_coding or Coding.of(self.patterns_)
        return self._known_coding

    def _beta(self) -> float:
        if self._variance is None:
            with np.errstate(over="ignore", invalid="ignore"):
                self._variance = float(self.patterns_.var(dtype=np.float64)) or 1.0
        return self.beta or 1 / self._variance

    def _origin(self) -> Array:
        """The point that matches are measured from.

        Distances are the same from anywhere. A point among the patterns keeps an offset that they
        share, such as a year, from swamping their differences in the dot products.
        """
        if self.match == "dot":
            return np.zeros(self.patterns_.shape[1])
        sample = self.patterns_[:: 1 + len(self.patterns_) // 16]
        return np.asarray(np.sort(sample, axis=0)[len(sample) // 2], np.float64)

    def _logits(self, states: Array, memories: Array, seen: Array | None = None) -> Array:
        """Each memory's match to each state, both less `_origin`, on the units that are `seen`."""
        logits = (states if seen is None else states * seen) @ memories.T
        if self.match == "distance":
            logits -= (np.vecdot(memories, memories) if seen is None else seen @ memories.T**2) / 2
        return np.asarray(self._beta() * logits)

    def _energy(self, states: Array) -> Array:
        origin = self._origin()
        states = states - origin
        logits = self._logits(states, self._memories() - origin)
        return np.asarray(np.vecdot(states, states) / 2 - logsumexp(logits, axis=1) / self._beta())

    def _encode(self, cues: Array, known: Array | None) -> Array:
        if self._coding().bipolar and Coding.of(cues).binary:
            cues_to_bipolar(cues, False, known)  # Refuses 0/1 cues for -1/+1 patterns.
        return cues

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        memories = self._memories()
        any_known = not free.all()
        origin = self._origin()
        centred = memories - origin

        def attend(rows: Array) -> Array:
            out = np.zeros((len(rows), states.shape[1]))
            for s in spans(len(rows) if len(memories) else 0, 1 + 2**21 // (len(memories) + 1)):
                known = ~free[rows[s]]
                seen = known | ~known.any(axis=1, keepdims=True) if any_known else None
                logits = self._logits(states[rows[s]] - origin, centred, seen)
                # Weights far below the best would be denormal, which is slow.
                floor = logits.max(axis=1, keepdims=True) - 200
                out[s] = softmax(np.maximum(logits, floor), axis=1) @ memories
            return out

        result = settle(states, in_step(states, free, attend, 1e-6), self.max_sweeps, record=record)
        coding = self._coding()
        if coding.bipolar or coding.binary:
            low = -1 if coding.bipolar else 0
            states[:] = np.where(states >= (1 + low) / 2, 1, low)
        return result


@kernel
def _sweep(
    by_unit: Array,
    gains: Array,
    order: Array,
    free: Array,
    rows: Array,
    dots: Array,
    states: Array,
    flips: Array,
) -> None:
    """Give each unit its lower-energy sign. `dots` are offset so that they index `gains`."""
    for at, row in enumerate(rows):
        flips[at] = 0
        for unit in order:
            if not free[row, unit]:
                continue
            old, drive, signs = int(states[row, unit]), 0.0, by_unit[unit]
            for memory in range(len(signs)):
                drive += signs[memory] * gains[dots[at, memory] - signs[memory] * old]
            if drive * old < 0 or old == 0:
                new = states[row, unit] = 1 if drive >= 0 else -1
                flips[at] += 1
                for memory in range(len(signs)):
                    dots[at, memory] += signs[memory] * (new - old)
