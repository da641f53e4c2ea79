"""Orders in which rows are presented."""

import math

import numpy as np

from hebbkit.core.arrays import Array


def stratified(n_rows: int, size: int, rng: np.random.Generator) -> Array:
    """One random row from each of `size` equal stretches, so that sorted data are covered."""
    rows = ((np.arange(size) + rng.random(size)) * (n_rows / size)).astype(np.intp)
    return np.minimum(rows, n_rows - 1)


class Shuffled:
    """An endless run of row numbers: one random permutation after another."""

    def __init__(self, n_rows: int, rng: np.random.Generator) -> None:
        self._n_rows, self._rng = n_rows, rng
        self._queue: Array = np.empty(0, np.intp)

    def next(self, count: int) -> Array:
        """The next `count` rows."""
        if count > len(self._queue):
            epochs = -((len(self._queue) - count) // self._n_rows)
            fresh = np.tile(np.arange(self._n_rows), (epochs, 1))
            self._rng.permuted(fresh, axis=1, out=fresh)
            self._queue = np.concatenate([self._queue, fresh.ravel()])
        taken, self._queue = self._queue[:count], self._queue[count:]
        return taken


class Strided:
    """An endless run of row numbers in constant memory: in order, or scattered if given `rng`.

    Scattering steps by the golden ratio of the length. Each pass visits every row once, and any
    stretch of it covers the data evenly, even if they are sorted or periodic.
    """

    def __init__(self, n_rows: int, rng: np.random.Generator | None = None) -> None:
        self._n_rows, self._at, self._step = n_rows, 0, 1
        if rng is not None:
            self._at, self._step = int(rng.integers(n_rows)), round(n_rows * (5**0.5 - 1) / 2)
            while math.gcd(self._step, n_rows) != 1:
                self._step += 1

    def next(self, count: int) -> Array:
        """The next `count` rows."""
        rows = (self._at + self._step * np.arange(count)) % self._n_rows
        self._at = (self._at + self._step * count) % self._n_rows
        return np.asarray(rows)
