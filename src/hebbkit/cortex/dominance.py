"""Ocular dominance columns from correlations within each eye."""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, load_first, maximum, minimum, splat, store_first, zeros
from hebbkit.core.pieces import Piece
from hebbkit.core.threads import parallel_map, thread_count
from hebbkit.cortex.development import Developing
from hebbkit.maps.grid import Grid

Profile: TypeAlias = Callable[[Array], Array]

EYES = ("left", "right")
MOST_WEIGHT = 8.0


class Bell(Piece):
    """height exp(-d^2 / width^2)"""

    width: float = 2.8
    height: float = 1.0

    def __call__(self, distance: Array) -> Array:
        return np.asarray(
            self.height * np.exp(-((distance / checks.real("width", self.width, above=0)) ** 2))
        )


class MexicanHat(Piece):
    """Excitation of this width, less inhibition three times as wide and of the same volume."""

    width: float = 0.933

    def __call__(self, distance: Array) -> Array:
        return np.asarray(Bell(self.width)(distance) - Bell(3 * self.width, 1 / 9)(distance))


class OcularDominance(Developing):
    """Two eyes compete for a sheet of cortex (Miller, Keller and Stryker, 1989).

    A synapse grows with its input's correlation to the other inputs of its own cell and, through
    the cortical interaction, of nearby cells. Each cell's total weight is held by subtraction, so
    one eye's gain is the other's loss. Synapses that reach 0 or 8 freeze. All sheets are tori.

    Parameters
    ----------
    side : int
    arbor : int
        Each cell sees this odd number of positions squared, in each eye.
    interaction, correlation : float or function of distance
        A number is the width of a `MexicanHat` and of a `Bell`. Stripes repeat at about six times
        the interaction's width.
    opposite : float or function of distance
        The correlation between the eyes; a number is a multiple of that within an eye.
    deprived : {None, "left", "right"}
        The eye whose learning is multiplied by `deprivation`, from step `onset` on.
    learning_rate : float, optional
        By default, such that the fastest pattern grows by a tenth in each step.
    n_steps : int
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    weights_ : ndarray of shape (2, side, side, arbor, arbor)
    dominance_ : ndarray of shape (side, side)
        From +1, driven by the left eye alone, to -1.
    """

    _cache: Any = None

    def __init__(
        self,
        side: int = 25,
        *,
        arbor: int = 7,
        interaction: float | Profile = 0.933,
        correlation: float | Profile = 2.8,
        opposite: float | Profile = 0.0,
        deprived: str | None = None,
        deprivation: float = 0.7,
        onset: int = 0,
        learning_rate: float | None = None,
        n_steps: int = 200,
        random_state: checks.Seed = None,
    ) -> None:
        self.side = side
        self.arbor = arbor
        self.interaction = interaction
        self.correlation = correlation
        self.opposite = opposite
        self.deprived = deprived
        self.deprivation = deprivation
        self.onset = onset
        self.learning_rate = learning_rate
        self.n_steps = n_steps
        self.random_state = random_state

    @property
    def weights_(self) -> Array:  # type: ignore[override]
        """By eye, cell and place in the arbor."""
        return self._weights.transpose(0, 2, 4, 1, 3)

    @property
    def dominance_(self) -> Array:
        """(left - right) / (left + right) for each cell."""
        left, right = self._weights.sum(axis=(1, 3), dtype=float)
        return np.asarray((left - right) / (left + right))

    def _begin(self) -> None:
        side = checks.whole("side", self.side, 3, 256)
        if checks.whole("arbor", self.arbor, 1, min(side, 21)) % 2 == 0:
            raise InputError(f"arbor must be odd, so that it has a centre; got {self.arbor}.")
        # Indexed by eye, then (place in the arbor, cell) along each axis in turn.
        weights = checks.generator(self.random_state).uniform(
            0.8, 1.2, (2, *(self.arbor, side) * 2)
        )
        self._weights: Array = (weights / weights.mean(axis=(0, 1, 3), keepdims=True)).astype(
            np.float32
        )
        self._operators()

    def _operators(self) -> Any:
        """The terms within and between the eyes, and the default rate, for the present settings."""
        key = self.interaction, self.correlation, self.opposite, self._weights.shape
        if self._cache is None or self._cache[0] != key:
            _, arbor, side, *_ = self._weights.shape
            distances = np.sqrt(
                Grid((side, side), "rect", True).squared_distances(0, np.arange(side**2))
            )
            interaction, same = (
                (given if callable(given) else usual(given))(distances).reshape(side, side)
                for given, usual in ((self.interaction, MexicanHat), (self.correlation, Bell))
            )
            other = (
                self.opposite(distances).reshape(side, side)
                if callable(self.opposite)
                else checks.real("opposite", self.opposite) * same
            )
            within, between = (
                _terms(interaction, correlation, arbor) for correlation in (same, other)
            )
            size = arbor * side
            growth = LinearOperator(
                (size**2,) * 2,
                lambda v: _apply(within, v.reshape(size, size).astype("f")).ravel(),
                dtype=float,
            )
            start = np.random.default_rng(0).standard_normal(size**2)
            fastest = eigsh(growth, 1, which="LA", tol=0.01, ncv=8, v0=start)[0][0] if within else 0
            if not fastest > 0:
                raise InputError("With this interaction and correlation, no pattern grows.")
            self._cache = key, within, between, 0.1 / fastest
        return self._cache[1:]

    def _advance(self) -> None:
        within, between, usual = self._operators()
        rate = (
            usual
            if self.learning_rate is None
            else checks.real("learning_rate", self.learning_rate, above=0)
        )
        gains = np.full(2, rate, np.float32)
        if self.deprived is not None and self.n_steps_ >= checks.whole("onset", self.onset, 0):
            gains[EYES.index(checks.one_of("deprived", self.deprived, EYES))] *= checks.share(
                "deprivation", self.deprivation
            )
        _, arbor, side, *_ = self._weights.shape
        sheets = self._weights.reshape(2, arbor * side, -1)
        changes = np.empty_like(sheets)

        def grow(eye: int) -> None:
            change = _apply(within, sheets[eye])
            if between:
                change += _apply(between, sheets[1 - eye])
            np.multiply(change, gains[eye], out=changes[eye])

        parallel_map(grow, (0, 1), thread_count())
        by_cell = 2 * arbor, side, arbor, side
        _compete(self._weights.reshape(by_cell), changes.reshape(by_cell))


def _terms(interaction: Array, correlation: Array, arbor: int) -> list[tuple[Array, Array]]:
    """Matrices (A, B) such that the Hebbian change of weights S is the sum of ``A @ S @ B``.

    Each function is split into products of one function per axis. A Gaussian needs one such term
    and the Mexican hat two, so this is far less work than the convolution that it stands for.
    """
    side = len(interaction)
    places, cells = np.divmod(np.arange(arbor * side), side)
    apart = np.subtract.outer(cells, cells) % side
    inputs_apart = np.subtract.outer(cells + places, cells + places) % side

    def split(function: Array) -> list[tuple[Array, Array]]:
        if not np.isfinite(function).all():
            raise InputError("The interaction and correlations must be finite at every distance.")
        left, sizes, right = np.linalg.svd(function)
        return [(left[:, t] * sizes[t], right[t]) for t in np.flatnonzero(sizes > 1e-6 * sizes[0])]

    def matrix(cortical: Array, retinal: Array) -> Array:
        product = cortical[apart] * retinal[inputs_apart]
        return np.where(abs(product) > 1e-9 * abs(product).max(), product, 0).astype(np.float32)

    return [
        (matrix(i[0], c[0]), matrix(i[1], c[1]).T.copy())
        for i in split(interaction)
        for c in split(correlation)
    ]


def _apply(terms: list[tuple[Array, Array]], weights: Array) -> Array:
    return np.asarray(functools.reduce(operator.iadd, (a @ weights @ b for a, b in terms)))


@kernel
def _compete(weights: Array, changes: Array) -> None:
    """Apply changes, less each cell's mean, to its unfrozen synapses, and restore its total.

    Arrays are (eye and arbor row, cell row, arbor column, cell column), with a cell in each lane.
    """
    n_rows, side, n_columns, _ = weights.shape
    zero, one, top = zeros(weights), splat(np.float32(1)), splat(np.float32(MOST_WEIGHT))
    for row in range(side):
        for first in range(0, side, LANES):
            left, count, drift, frozen, free = side - first, zero, zero, zero, zero
            for stage in range(3):
                mean = drift / maximum(count, one)
                wanted = splat(np.float32(n_rows * n_columns)) - frozen
                factor = wanted / maximum(free, splat(np.float32(1e-20)))
                factor = minimum(maximum(factor, splat(np.float32(0.8))), splat(np.float32(1.2)))
                for k in range(n_rows):
                    for column in range(n_columns):
                        at = ((k * side + row) * n_columns + column) * side + first
                        w = load_first(weights, at, left)
                        alive = _unfrozen(w, top)
                        if stage == 0:
                            count = count + alive
                            drift = drift + alive * load_first(changes, at, left)
                        elif stage == 1:
                            w = w + alive * (load_first(changes, at, left) - mean)
                            w = minimum(maximum(w, zero), top)
                            alive = _unfrozen(w, top)
                            frozen, free = frozen + (one - alive) * w, free + alive * w
                        else:
                            w = minimum(w + alive * (factor - one) * w, top)
                        store_first(weights, at, w, left)


@inline
def _unfrozen(w: Any, top: Any) -> Any:
    """1 strictly between the bounds, and 0 at them."""
    return minimum(minimum(w, top - w) * splat(np.float32(1e30)), splat(np.float32(1)))
