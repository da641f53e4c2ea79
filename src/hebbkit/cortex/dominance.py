"""Ocular dominance columns from correlations within each eye."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, SHARE, Instance, OneOf, Real, Whole
from hebbkit.core.arrays import Array
from hebbkit.core.declarations import derived, setting
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, load_first, maximum, minimum, splat, store_first, zeros
from hebbkit.core.pieces import Piece
from hebbkit.core.threads import parallel_map, serial_blas, thread_count
from hebbkit.cortex.development import Developing
from hebbkit.maps.grid import Grid

type Profile = Callable[[Array], Array]

EYES = ("left", "right")
MOST_WEIGHT = 8.0

_PROFILE = Instance(Callable, "a function of distance")
# A step takes the weights by eye, and then by (place in the arbor, cell) along each axis in turn.
_BY_AXIS = 0, 3, 1, 4, 2
_BY_CELL = 0, 2, 4, 1, 3


class Bell(Piece):
    """height exp(-d^2 / width^2)"""

    width: float = 2.8
    height: float = 1.0

    def __call__(self, distance: Array) -> Array:
        width = checks.real("width", self.width, above=0)
        return np.asarray(self.height * np.exp(-((distance / width) ** 2)))


class MexicanHat(Piece):
    """Excitation of this width, less inhibition three times as wide and of the same volume."""

    width: float = 0.933

    def __call__(self, distance: Array) -> Array:
        return np.asarray(Bell(self.width)(distance) - Bell(3 * self.width, 1 / 9)(distance))


class _Operators(NamedTuple):
    """The Hebbian change as `_terms`, and the settings that they were made for."""

    settings: tuple[float | Profile, ...]
    within_eye: list[tuple[Array, Array]]
    between_eyes: list[tuple[Array, Array]]
    default_rate: float


class OcularDominance(Developing):
    """Two eyes compete for a sheet of cortex.

    A synapse grows with its input's correlation to the other inputs of its own cell and, through
    the cortical interaction, of nearby cells. Each cell's total weight is held by subtraction, so
    one eye's gain is the other's loss. Synapses that reach 0 or 8 freeze. All sheets are tori.
    The model makes its own input, so `fit` needs no arguments.

    Parameters
    ----------
    side
        The number of cells along each side of the cortex, and of each eye.
    arbor
        Each cell sees this odd number of positions squared, in each eye.
    interaction
        How cells affect each other. A number is the width of a `MexicanHat`. Stripes repeat at
        about six times that width.
    correlation
        The correlation within an eye. A number is the width of a `Bell`.
    opposite
        The correlation between the eyes. A number is a multiple of that within an eye.
    deprived
        The eye that is closed, if any.
    deprivation
        What the closed eye's learning is multiplied by.
    onset
        The step from which that eye is closed.
    learning_rate
        By default, such that the fastest pattern grows by a tenth in each step.
    n_steps
        The steps that `fit` takes.

    Attributes
    ----------
    weights_ : ndarray of shape (2, side, side, arbor, arbor)
        By eye, cell and place in the arbor.
    dominance_ : ndarray of shape (side, side)
        From +1, driven by the left eye alone, to -1.
    n_steps_ : int
        Steps so far.

    References
    ----------
    Miller, K. D., Keller, J. B. and Stryker, M. P. (1989). Ocular dominance column development:
    analysis and simulation. Science 245, 605-615.
    """

    side: int = setting(Whole(3, 256), default=25, kw_only=False, fixed=True)
    arbor: int = setting(Whole(1, 21), default=7, fixed=True)
    interaction: float | Profile = setting(POSITIVE | _PROFILE, default=0.933)
    correlation: float | Profile = setting(POSITIVE | _PROFILE, default=2.8)
    opposite: float | Profile = setting(Real() | _PROFILE, default=0.0)
    deprived: str | None = setting(OneOf(*EYES), default=None)
    deprivation: float = setting(SHARE, default=0.7)
    onset: int = setting(Whole(0), default=0)
    learning_rate: float | None = setting(POSITIVE, default=None)
    n_steps: int = setting(Whole(0), default=200)

    _last_operators: _Operators | None = derived(lasting=True)

    @property
    def dominance_(self) -> Array:
        """(left - right) / (left + right) for each cell."""
        left, right = self.weights_.sum(axis=(3, 4), dtype=float)
        return np.asarray((left - right) / (left + right))

    def _check_together(self) -> None:
        if checks.whole("arbor", self.arbor, 1, min(self.side, 21)) % 2 == 0:
            raise InputError(f"arbor must be odd, so that it has a centre; got {self.arbor}.")

    def _start(self, given: int) -> None:
        shape = 2, self.arbor, self.side, self.arbor, self.side
        weights = checks.generator(self.random_state).uniform(0.8, 1.2, shape)
        weights /= weights.mean(axis=(0, 1, 3), keepdims=True)
        self.weights_ = weights.astype(np.float32).transpose(_BY_CELL)
        self._last_operators = None
        with serial_blas():
            self._operators()

    def _operators(self) -> _Operators:
        settings = self.interaction, self.correlation, self.opposite
        if self._last_operators is None or self._last_operators.settings != settings:
            self._last_operators = _operators_for(*settings, self.side, self.arbor)
        return self._last_operators

    def _advance(self) -> None:
        _, within, between, default_rate = self._operators()
        gains = np.full(2, self.learning_rate or default_rate, np.float32)
        if self.deprived is not None and self.n_steps_ >= self.onset:
            gains[EYES.index(self.deprived)] *= float(self.deprivation)
        weights = self.weights_.transpose(_BY_AXIS).copy()
        sheets = weights.reshape(2, self.arbor * self.side, -1)
        changes = np.empty_like(sheets)

        def grow(eye: int) -> None:
            change = _apply(within, sheets[eye])
            if between:
                change += _apply(between, sheets[1 - eye])
            np.multiply(change, gains[eye], out=changes[eye])

        parallel_map(grow, (0, 1), thread_count())
        shape = 2 * self.arbor, self.side, self.arbor, self.side
        _compete(weights.reshape(shape), changes.reshape(shape))
        self.weights_ = weights.transpose(_BY_CELL)


def _operators_for(
    interaction: float | Profile,
    correlation: float | Profile,
    opposite: float | Profile,
    side: int,
    arbor: int,
) -> _Operators:
    distances = np.sqrt(Grid((side, side), "rect", True).squared_distances(0, np.arange(side**2)))

    def sampled(profile: Profile) -> Array:
        return profile(distances).reshape(side, side)

    cortical = sampled(interaction if callable(interaction) else MexicanHat(interaction))
    same = sampled(correlation if callable(correlation) else Bell(correlation))
    other = sampled(opposite) if callable(opposite) else opposite * same
    within = _terms(cortical, same, arbor)
    between = _terms(cortical, other, arbor)
    size = arbor * side

    def grown(weights: Array) -> Array:
        return _apply(within, weights.reshape(size, size).astype("f")).ravel()

    growth = LinearOperator((size**2,) * 2, grown, dtype=float)
    start = np.random.default_rng(0).standard_normal(size**2)
    fastest = eigsh(growth, 1, which="LA", tol=0.01, ncv=8, v0=start)[0][0] if within else 0
    if not fastest > 0:
        raise InputError("With this interaction and correlation, no pattern grows.")
    return _Operators((interaction, correlation, opposite), within, between, 0.1 / fastest)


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
                            continue
                        if stage == 1:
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
