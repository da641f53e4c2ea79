"""Full, diluted and bit-packed wirings, and the weight matrices that hold their values.

Each is a `Wiring`, which describes the methods that rules call.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from hebbkit.core.arrays import Array, float_type, frozen
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, fma, load, splat, store, total, zeros
from hebbkit.core.rules.batch import Patterns, dense
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.memory.bits import BitMatrix

_BLOCK = 4 * LANES  # patterns handled together


class _FloatWiring:
    def switch_on(self: Any, values: Array | None, X: Patterns, Y: Patterns) -> Array:
        return np.asarray(np.minimum(self.products(X, Y) + (0 if values is None else values), 1))


@dataclass(frozen=True)
class Full(_FloatWiring):
    """Every input reaches every unit."""

    n_units: int
    n_inputs: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_units, self.n_inputs

    def at_inputs(self, per_input: Array) -> Array:
        return per_input

    def products(self, X: Patterns, Y: Patterns) -> Array:
        return np.ascontiguousarray(dense(Y.T @ X))

    def net_input(self, values: Array, X: Patterns) -> Array:
        """(patterns, units): the weighted sums."""
        return np.asarray(X @ values.T)

    def correct(self, values: Array, X: Patterns, Y: Patterns, rates: Array) -> None:
        """Apply the delta rule to each pattern in turn.

        A pattern's error depends linearly on the errors before it, so a block of them is one
        triangular solve, and the rest is matrix products.
        """
        for block in spans(X.shape[0], _BLOCK):
            x = dense(X[block])
            rate = rates[block, None]
            errors = rate * (dense(Y[block]) - x @ values.T)
            options = {"lower": True, "unit_diagonal": True, "check_finite": False}
            values += solve_triangular(rate * (x @ x.T), errors, **options).T @ x

    def matrix(self, values: Array) -> Any:
        """The values as a (units, inputs) matrix that shares their memory."""
        return values

    def values(self, matrix: Any) -> Array:
        """The inverse of `matrix`."""
        return np.asarray(matrix)


class FullByInput(Full):
    """A full wiring whose values keep together the weights that leave each input."""

    def products(self, X: Patterns, Y: Patterns) -> Array:
        return super().products(Y, X).T


class Packed(Full):
    """A full wiring of on/off synapses. Its values are the bytes of a `BitMatrix`."""

    def switch_on(self, values: Array | None, X: Patterns, Y: Patterns) -> Array:
        """The values, changed in place: a copy would take far longer than a pair does."""
        matrix = BitMatrix.zeros(*self.shape) if values is None else self.matrix(values)
        matrix.store(X, Y)
        return matrix.bits

    def net_input(self, values: Array, X: Patterns) -> Array:
        return self.matrix(values).net_input(X, float_type(X))

    def matrix(self, values: Array) -> BitMatrix:
        return BitMatrix(values, self.n_units)

    def values(self, matrix: BitMatrix) -> Array:
        return matrix.bits


@dataclass(frozen=True, eq=False)
class Diluted(_FloatWiring):
    """Each unit has the same number of inputs, so time and memory follow the connections."""

    sources: Array
    """(units, fan-in): each unit's inputs, ascending."""
    n_inputs: int

    @classmethod
    def random(
        cls, n_units: int, n_inputs: int, fan_in: int, rng: np.random.Generator, loops: bool = True
    ) -> Self:
        """Choose each unit's inputs at random. Without `loops`, unit i never gets input i."""
        sources = np.empty((n_units, fan_in), np.int32)
        n_choices = n_inputs - (not loops)
        _sample(rng.random(sources.shape), np.zeros(n_choices, np.bool_), sources)
        if not loops:
            sources += sources >= np.arange(n_units)[:, None]
        sources.sort(axis=1)
        return cls(sources, n_inputs)

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        """The wiring of a `matrix`, which keeps a connection even when its weight is zero."""
        return cls(matrix.indices.reshape(matrix.shape[0], -1), matrix.shape[1])

    @property
    def n_units(self) -> int:
        """The number of units."""
        return len(self.sources)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_units, self.sources.shape[1]

    def at_inputs(self, per_input: Array) -> Array:
        return np.asarray(per_input[self.sources])

    def products(self, X: Patterns, Y: Patterns) -> Array:
        values = np.zeros(self.shape, X.dtype)
        for block in spans(X.shape[0], _BLOCK):
            _add_products(frozen(self.sources), _by_unit(X[block]), _by_unit(Y[block]), values)
        return values

    def net_input(self, values: Array, X: Patterns) -> Array:
        """(patterns, units): the weighted sums."""
        if X.shape[0] < 4:
            return np.asarray((self.matrix(values) @ dense(X).T).T)
        net = np.empty((X.shape[0], self.n_units), X.dtype)
        sources, values = frozen(self.sources), frozen(values, X.dtype)

        def fill(block: slice) -> None:
            sums = np.empty((self.n_units, _BLOCK), X.dtype)
            _gather(sources, values, _by_unit(X[block]), sums)
            net[block] = sums.T[: block.stop - block.start]

        parallel_map(fill, spans(len(net), _BLOCK), thread_count())
        return net

    def correct(self, values: Array, X: Patterns, Y: Patterns, rates: Array) -> None:
        for block in spans(X.shape[0], _BLOCK):
            x, y = (frozen(dense(patterns[block])) for patterns in (X, Y))
            _correct(frozen(self.sources), x, y, frozen(rates[block]), values)

    def matrix(self, values: Array) -> Any:
        """The values as a sparse (units, inputs) matrix that shares their memory."""
        starts = np.arange(self.n_units + 1, dtype=self.sources.dtype) * self.shape[1]
        parts = values.ravel(), self.sources.ravel(), starts
        return sparse.csr_array(parts, shape=(self.n_units, self.n_inputs))

    def values(self, matrix: Any) -> Array:
        """The inverse of `matrix`."""
        return np.asarray(matrix.data).reshape(self.shape)


def wiring_of(matrix: Any) -> Full | Diluted:
    """The wiring that made a weight matrix."""
    if isinstance(matrix, np.ndarray):
        return Full(*matrix.shape)
    return Packed(*matrix.shape) if isinstance(matrix, BitMatrix) else Diluted.of(matrix)


def _by_unit(patterns: Patterns) -> Array:
    """(units, _BLOCK): up to a block of patterns, transposed and padded with zeros."""
    out = np.zeros((patterns.shape[1], _BLOCK), patterns.dtype)
    out[:, : patterns.shape[0]] = dense(patterns).T
    return frozen(out)


@kernel
def _sample(uniform: Array, taken: Array, out: Array) -> None:
    """Fill each row with distinct numbers below ``len(taken)``, by Floyd's algorithm."""
    for row in range(len(out)):
        for k in range(out.shape[1]):
            last = len(taken) - out.shape[1] + k
            pick = int(uniform[row, k] * (last + 1))
            out[row, k] = last if taken[pick] else pick
            taken[out[row, k]] = True
        for k in range(out.shape[1]):
            taken[out[row, k]] = False


@inline
def _block(array: Array, row: int) -> tuple[Any, Any, Any, Any]:
    at = row * _BLOCK
    first, second = load(array, at), load(array, at + LANES)
    return first, second, load(array, at + 2 * LANES), load(array, at + 3 * LANES)


@kernel
def _add_products(sources: Array, X: Array, Y: Array, values: Array) -> None:
    for unit in range(len(sources)):
        y = _block(Y, unit)
        for k in range(sources.shape[1]):
            x = _block(X, sources[unit, k])
            values[unit, k] += total(fma(x[0], y[0], x[1] * y[1]) + fma(x[2], y[2], x[3] * y[3]))


@kernel
def _gather(sources: Array, values: Array, X: Array, sums: Array) -> None:
    for unit in range(len(sources)):
        a = b = c = d = zeros(X)
        for k in range(sources.shape[1]):
            w, x = splat(values[unit, k]), _block(X, sources[unit, k])
            a, b, c, d = fma(w, x[0], a), fma(w, x[1], b), fma(w, x[2], c), fma(w, x[3], d)
        store(sums, unit * _BLOCK, a)
        store(sums, unit * _BLOCK + LANES, b)
        store(sums, unit * _BLOCK + 2 * LANES, c)
        store(sums, unit * _BLOCK + 3 * LANES, d)


@kernel
def _correct(sources: Array, X: Array, Y: Array, rates: Array, values: Array) -> None:
    for unit in range(len(sources)):
        for row in range(len(X)):
            error = Y[row, unit]
            for k in range(sources.shape[1]):
                error -= values[unit, k] * X[row, sources[unit, k]]
            for k in range(sources.shape[1]):
                values[unit, k] += rates[row] * error * X[row, sources[unit, k]]
