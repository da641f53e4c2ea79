"""The elastic net."""

import functools
import math

import numpy as np

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, Real, Whole
from hebbkit.core.arrays import Array
from hebbkit.core.declarations import setting
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, fma, load, load_first, splat, store, store_first, zeros
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.cortex.orientation import FeatureMap

_SPACING = 2  # of the stimuli, in lattice units
_REACH = 4.5  # in widths, where the Gaussian is 4e-5


class ElasticNet(FeatureMap):
    """Durbin and Mitchison's (1990) map: stimuli pull on units, and neighbours on each other.

    Each stimulus shares a pull of 1 among the units within about sigma of it. Columns appear
    once sigma falls below ``sqrt(v - tension - tension ln(v / tension))``, where v is a
    feature's variance. Stimuli lie on a grid, 2 apart. The default values are a reconstruction.
    The model makes its own input, so `fit` needs no arguments.

    Parameters
    ----------
    side
        The number of units along each side, which must be even.
    n_orientations
        The number of stimuli on the ring of orientations.
    tension
        How strongly neighbours pull on each other.
    learning_rate
        What both pulls are multiplied by.
    sigma_start
        How far a stimulus reaches in the first step.
    sigma_end
        How far it reaches in the last.

    Attributes
    ----------
    weights_ : ndarray of shape (side, side, 4 or 5)
        Each receptive field's displacement from perfect retinotopy (x, y), its orientation
        ``r (cos 2 theta, sin 2 theta)``, and its eye if there are two.
    orientation_, retinotopy_, dominance_ : ndarray
        The maps that those weights make.
    n_steps_ : int
        Steps so far.

    References
    ----------
    Durbin, R. and Mitchison, G. (1990). A dimension reduction framework for understanding cortical
    maps. Nature 343, 644-647.
    """

    selectivity: float = setting(Real(), default=12**0.5)
    n_orientations: int = setting(Whole(3, 64), default=8)
    tension: float = setting(POSITIVE, default=0.6)
    learning_rate: float = setting(POSITIVE, default=0.25)
    sigma_start: float = setting(Real(above=0.3), default=2.2)
    sigma_end: float = setting(Real(above=0.3), default=1.4)
    n_steps: int = setting(Whole(0), default=400)

    def _check_together(self) -> None:
        if self.side % _SPACING:
            raise InputError(f"side must be even; got {self.side}.")
        if self.learning_rate * (1 + 8 * self.tension) >= 2:
            raise InputError("The net is unstable unless learning_rate (1 + 8 tension) is below 2.")

    def _start(self, given: int) -> None:
        self.weights_ = checks.generator(self.random_state).normal(0, 0.1, self._shape())

    def _features(self) -> Array:
        """A row for each stimulus at one place: its orientation, and its eye if there are two."""
        count = self.n_orientations
        ring = self.selectivity * np.exp(2j * np.pi * np.arange(count) / count)
        if self.weights_.shape[2] == 4:
            return np.column_stack([ring.real, ring.imag])
        return np.array([(z.real, z.imag, sign * self.eye) for z in ring for sign in (1, -1)])

    def _advance(self) -> None:
        weights = self.weights_
        features = self._features()
        width = self._annealed(self.sigma_start, self.sigma_end)
        side = len(weights)
        places = side // _SPACING
        window = min(places, math.ceil(2 * _REACH * width / _SPACING))
        size = window * len(features)
        # Bands of units are fixed, so the sums do not depend on the threads.
        bands = spans(side, max(16, side // 4))
        threads = thread_count()
        factors = np.empty((side, side, 2 * window + len(features)), np.float32)

        def coverage(band: slice) -> Array:
            sums = np.zeros((places, places + window, len(features)), np.float32)
            row_pull = np.zeros(size, np.float32)
            _cover(weights, features, width, band.start, band.stop, factors, row_pull, sums)
            return sums

        sums = functools.reduce(np.add, parallel_map(coverage, bands, threads))
        sums[:, :window] += sums[:, places:]
        sums[:, places:] = sums[:, :window]
        shares = 1 / np.maximum(sums, np.float32(1e-30))
        pull = np.empty_like(weights)

        def attract(band: slice) -> None:
            columns = np.zeros((2, size + LANES), np.float32)
            _attract(weights, features, band.start, band.stop, factors, shares, columns, pull)

        parallel_map(attract, bands, threads)
        self.weights_ = np.empty_like(weights)
        rate = float(self.learning_rate)
        gain = rate * _SPACING**2 / len(features)
        _relax(weights, pull, gain, rate * self.tension, self.weights_)


@inline
def _first_place(position: float, window: int) -> int:
    """The first of the `window` stimulus places nearest to a position, before wrapping."""
    return math.ceil(position / _SPACING - window / 2)


@inline
def _add_scaled(a: Array, at: int, factor: float, b: Array) -> None:
    """``a[at : at + len(b)] += factor * b``, where `at` is a flat index."""
    rest = len(b) % LANES
    whole, scale = len(b) - rest, splat(factor)
    for k in range(0, whole, LANES):
        store(a, at + k, fma(scale, load(b, k), load(a, at + k)))
    last = fma(scale, load_first(b, whole, rest), load_first(a, at + whole, rest))
    store_first(a, at + whole, last, rest)


@kernel
def _cover(
    weights: Array,
    features: Array,
    width: float,
    top: int,
    bottom: int,
    factors: Array,
    row_pull: Array,
    sums: Array,
) -> None:
    """Add each unit's Gaussian to the stimuli near it. It is a product of three `factors`."""
    places, count, falloff = len(sums), len(features), -0.5 / width**2
    window, curve = len(row_pull) // count, math.exp(2 * falloff * _SPACING**2)
    for row in range(top, bottom):
        for column in range(len(weights)):
            w, own = weights[row, column], factors[row, column]
            for axis, position in enumerate((column + w[0], row + w[1])):
                gap = _first_place(position, window) * _SPACING - position
                value = math.exp(falloff * gap**2)
                ratio = math.exp(falloff * _SPACING * (2 * gap + _SPACING))
                for k in range(window):
                    own[axis * window + k], value, ratio = value, value * ratio, ratio * curve
            for f in range(count):
                square = 0.0
                for k in range(features.shape[1]):
                    square += (features[f, k] - w[2 + k]) ** 2
                own[2 * window + f] = np.exp(np.float32(max(falloff * square, -50)))
            for k in range(window):
                for f in range(count):
                    row_pull[k * count + f] = own[k] * own[2 * window + f]
            left = _first_place(column + w[0], window) % places
            line = _first_place(row + w[1], window) % places
            for k in range(window):
                at = (line * sums.shape[1] + left) * count
                _add_scaled(sums, at, own[window + k], row_pull)
                line = line + 1 if line + 1 < places else 0


@kernel
def _attract(
    weights: Array,
    features: Array,
    top: int,
    bottom: int,
    factors: Array,
    shares: Array,
    columns: Array,
    pull: Array,
) -> None:
    """Sum ``share * Gaussian * (stimulus - unit)`` over the stimuli near each unit."""
    places, count = len(shares), len(features)
    window = (factors.shape[2] - count) // 2
    for row in range(top, bottom):
        for column in range(len(weights)):
            w, own, out = weights[row, column], factors[row, column], pull[row, column]
            left, first = _first_place(column + w[0], window), _first_place(row + w[1], window)
            for j in range(0, window * count, LANES):  # Down the columns, plain and times the step.
                plain, stepped, line = zeros(shares), zeros(shares), first % places
                for k in range(window):
                    at = (line * shares.shape[1] + left % places) * count + j
                    values = load_first(shares, at, window * count - j)
                    plain = fma(splat(own[window + k]), values, plain)
                    stepped = fma(splat(own[window + k] * np.float32(k)), values, stepped)
                    line = line + 1 if line + 1 < places else 0
                store(columns, j, plain)
                store(columns, columns.shape[1] + j, stepped)
            mass = across = down = 0.0
            for k in range(2, len(w)):
                out[k] = 0
            for f in range(count):
                plain_sum = across_sum = down_sum = np.float32(0)
                for k in range(window):
                    value = own[k] * columns[0, k * count + f]
                    plain_sum, across_sum = plain_sum + value, across_sum + value * np.float32(k)
                    down_sum += own[k] * columns[1, k * count + f]
                likeness = own[2 * window + f]
                mass = mass + likeness * plain_sum
                across = across + likeness * across_sum
                down = down + likeness * down_sum
                for k in range(2, len(w)):
                    out[k] += likeness * plain_sum * (features[f, k - 2] - w[k])
            out[0] = _SPACING * across + mass * (left * _SPACING - column - w[0])
            out[1] = _SPACING * down + mass * (first * _SPACING - row - w[1])


@kernel
def _relax(weights: Array, pull: Array, gain: float, tension: float, out: Array) -> None:
    side = len(weights)
    for row in range(side):
        for column in range(side):
            below, right = (row + 1) % side, (column + 1) % side
            for k in range(weights.shape[2]):
                w = weights[row, column, k]
                vertical = weights[row - 1, column, k] + weights[below, column, k]
                around = vertical + weights[row, column - 1, k] + weights[row, right, k]
                out[row, column, k] = w + gain * pull[row, column, k] + tension * (around - 4 * w)
