"""Memories with a hidden unit per pattern, which hold far more patterns than they have units.

Their `weights_` are (patterns, units), so to `lesion` a unit is to remove a memory.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from hebbkit.core import checks
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.memory.attractor import Autoassociator, Settling, in_step, settle
from hebbkit.memory.coding import Coding, cues_to_bipolar


class _UnitPerPattern(Autoassociator):
    def _learn(self, new: Array, first: bool) -> Array:
        return self.patterns_.copy()

    def _silent(self) -> Array:
        return np.empty(0, np.intp)

    def _memories(self) -> Array:
        return (
            np.delete(self.weights_, self._dead_units(), axis=0) if self._damage else self.weights_
        )


class DenseAssociativeMemory(_UnitPerPattern):
    """-1/+1 units that descend ``E = -sum((pattern . s) ** degree)`` (Krotov and Hopfield, 2016).

    Degree 2 is Hopfield's net. Capacity grows as N ** (degree - 1).

    Parameters
    ----------
    degree : int
    max_sweeps : int
    random_state : int, Generator or RandomState, optional
        Seeds the order in which units are updated.
    """

    _bipolar = True

    def __init__(
        self, degree: int = 3, *, max_sweeps: int = 60, random_state: checks.Seed = None
    ) -> None:
        self.degree = degree
        self.max_sweeps = max_sweeps
        self.random_state = random_state

    def _degree(self) -> int:
        return checks.whole("degree", self.degree, 2, 40)

    def _energy(self, states: Array) -> Array:
        return np.asarray(
            -((states @ self._memories().T).astype(float) ** self._degree()).sum(axis=1)
        )

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        memories, size, rng = self._memories(), states.shape[1], checks.generator(self.random_state)
        by_unit, matches = frozen(memories.T, np.int8), np.arange(-size, size + 1.0)
        gains = (matches + 1) ** self._degree() - (matches - 1) ** self._degree()

        def sweep(rows: Array) -> Array:
            order, flips = rng.permutation(size), np.empty_like(rows)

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
    beta : float, optional
        How sharply the best match wins; low values blend memories. By default one over the
        variance of the stored values, which is about 1 for -1/+1.
    match : {"distance", "dot"}
        "distance" takes half of each pattern's squared length off its dot product, so that long
        patterns cannot capture the cues of short ones. For equal lengths the two are the same.
    max_sweeps : int
    """

    def __init__(
        self, beta: float | None = None, *, match: str = "distance", max_sweeps: int = 10
    ) -> None:
        self.beta = beta
        self.match = match
        self.max_sweeps = max_sweeps

    def _learn(self, new: Array, first: bool) -> Array:
        self._coding = Coding.of(self.patterns_)
        self._variance = float(self.patterns_.var(dtype=np.float64)) or 1.0
        return super()._learn(new, first)

    def _beta(self) -> float:
        return 1 / self._variance if self.beta is None else checks.real("beta", self.beta, above=0)

    def _origin(self) -> Array:
        """The point that matches are measured from.

        Distances are the same from anywhere. A point among the patterns keeps an offset that they
        share, such as a year, from swamping their differences in the dot products.
        """
        if checks.one_of("match", self.match, ("distance", "dot")) == "dot":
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
        if self._coding.bipolar and Coding.of(cues).binary:
            cues_to_bipolar(cues, False, known)  # Refuses 0/1 cues for -1/+1 patterns.
        return cues

    def _settle(self, states: Array, free: Array, record: bool) -> Settling:
        memories, clamped = self._memories(), not free.all()
        origin = self._origin()
        centred = memories - origin

        def attend(rows: Array) -> Array:
            out = np.zeros((len(rows), states.shape[1]))
            for s in spans(len(rows) if len(memories) else 0, 1 + 2**21 // (len(memories) + 1)):
                held = ~free[rows[s]]
                seen = held | ~held.any(axis=1, keepdims=True) if clamped else None
                logits = self._logits(states[rows[s]] - origin, centred, seen)
                # Weights far below the best would be denormal, which is slow.
                floor = logits.max(axis=1, keepdims=True) - 200
                out[s] = softmax(np.maximum(logits, floor), axis=1) @ memories
            return out

        result = settle(states, in_step(states, free, attend, 1e-6), self.max_sweeps, record=record)
        if self._coding.bipolar or self._coding.binary:
            low = -1 if self._coding.bipolar else 0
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
