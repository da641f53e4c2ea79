"""Orientation maps by dimension reduction: a sheet folds to cover position, orientation and eye."""

import math

import numpy as np

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, Real, Whole
from hebbkit.core.arrays import Array
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.cortex.development import RATE, Developing
from hebbkit.maps.neighbourhood import Gaussian
from hebbkit.maps.online import NEGLIGIBLE


class FeatureMap(Developing):
    """A torus of units, each a point in the space of stimuli.

    Parameters
    ----------
    side
        The number of units along each side.
    selectivity
        The radius r of the ring of orientations, whose variance is r^2 / 2.
    eye
        The eyes' distance from zero; 0 leaves them out. r / sqrt(2) matches the orientations.
    """

    side: int = setting(Whole(8, 1024), default=64, kw_only=False, fixed=True)
    eye: float = setting(Real(), default=0.0)

    @property
    def orientation_(self) -> Array:
        """Complex: the preferred orientation is half the angle, and selectivity the modulus."""
        return np.asarray(self.weights_[..., 2] + 1j * self.weights_[..., 3])

    @property
    def dominance_(self) -> Array:
        """From about +1 for the left eye to -1 for the right."""
        if self.weights_.shape[2] < 5:
            raise AttributeError("This map has one eye. Give `eye` a value to have two.")
        return np.asarray(self.weights_[..., 4] / self.eye)

    @property
    def retinotopy_(self) -> Array:
        """(side, side, 2): the x and y of each receptive field."""
        return np.asarray(np.indices(self.weights_.shape[:2]).T + self.weights_[..., :2])

    def _require_fixed_settings(self) -> None:
        super()._require_fixed_settings()
        if self.eye and self.weights_.shape[2] < 5:
            raise InputError(
                "This map began with one eye. Set eye to 0, or call fit to start again."
            )

    def _shape(self) -> tuple[int, int, int]:
        return self.side, self.side, 5 if self.eye else 4


class KohonenOrientation(FeatureMap):
    """The map of `ElasticNet` by Kohonen's rule, one random stimulus at a time.

    Columns appear when ``selectivity / sqrt(2)`` is above about ``1.17 sigma``. The model makes its
    own input, so `fit` needs no arguments.

    Parameters
    ----------
    sigma
        The neighbourhood's width, which stays fixed.
    learning_rate
        The share of the way to a stimulus that its best-matching unit moves, in the first step.
    learning_rate_end
        That share in the last step.
    stimuli_per_unit
        The number of stimuli over all `n_steps`, divided by the number of units.

    Attributes
    ----------
    weights_ : ndarray of shape (side, side, 4 or 5)
        Each receptive field's displacement from perfect retinotopy (x, y), its orientation
        ``r (cos 2 theta, sin 2 theta)``, and its eye if there are two.
    orientation_, retinotopy_, dominance_ : ndarray
        The maps that those weights make.
    n_steps_ : int
        Steps so far.
    generator_ : Generator
        The source of further stimuli.

    References
    ----------
    Obermayer, K., Ritter, H. and Schulten, K. (1990). A principle for the formation of the spatial
    structure of cortical feature maps. Proceedings of the National Academy of Sciences 87,
    8345-8349.
    """

    selectivity: float = setting(Real(), default=32**0.5)
    sigma: float = setting(POSITIVE, default=2.5)
    learning_rate: float = setting(RATE, default=0.1)
    learning_rate_end: float = setting(RATE, default=0.01)
    stimuli_per_unit: float = setting(Real(above=0, at_most=1e4), default=10.0)

    generator_: np.random.Generator = state()

    def _start(self, given: int) -> None:
        self.weights_ = np.zeros(self._shape())
        self.generator_ = checks.generator(self.random_state)

    def _advance(self) -> None:
        side, _, width = self.weights_.shape
        count = math.ceil(self.stimuli_per_unit * side**2 / max(self.n_steps, 1))
        ring = self.selectivity * np.exp(2j * np.pi * self.generator_.random(count))
        positions = self.generator_.uniform(0, side, (count, 2))
        eyes = self.generator_.choice([-self.eye, self.eye], count)
        stimuli = np.column_stack([positions, ring.real, ring.imag, eyes])[:, :width].copy()
        pull = Gaussian()(np.arange(-((side - 1) // 2), (side + 1) // 2) ** 2, self.sigma)
        rate = self._annealed(self.learning_rate, self.learning_rate_end)
        drift = float(np.abs(self.weights_[..., :2]).max())
        self.weights_ = self.weights_.copy()
        _kohonen(self.weights_, stimuli, pull[pull >= NEGLIGIBLE], rate, drift)


@inline
def _distance(w: Array, stimulus: Array, row: int, column: int) -> float:
    square = (stimulus[0] - column - w[0]) ** 2 + (stimulus[1] - row - w[1]) ** 2
    for k in range(2, len(w)):
        square += (stimulus[k] - w[k]) ** 2
    return float(square)


@kernel
def _kohonen(weights: Array, stimuli: Array, pull: Array, rate: float, drift: float) -> None:
    """Kohonen's rule where position wraps. Rows and columns count unwrapped, around the stimulus.

    No unit has moved further than `drift`, so only those near the stimulus can win.
    """
    side, half = len(weights), len(pull) // 2
    for stimulus in stimuli:
        x, y = round(stimulus[0]), round(stimulus[1])
        best, top, left = _distance(weights[y % side, x % side], stimulus, y, x), y, x
        reach = min(int(math.sqrt(best) + drift + 1), side // 2)
        for row in range(y - reach, y + reach + 1):
            line, at = weights[row % side], (x - reach) % side
            for column in range(x - reach, x + reach + 1):
                square = _distance(line[at], stimulus, row, column)
                if square < best:
                    best, top, left = square, row, column
                at = at + 1 if at + 1 < side else 0
        for row in range(top - half, top + half + 1):
            line, at = weights[row % side], (left - half) % side
            for column in range(left - half, left + half + 1):
                w, share = line[at], rate * pull[row - top + half] * pull[column - left + half]
                w[0] += share * (stimulus[0] - column - w[0])
                w[1] += share * (stimulus[1] - row - w[1])
                for k in range(2, len(w)):
                    w[k] += share * (stimulus[k] - w[k])
                drift = max(drift, abs(w[0]), abs(w[1]))
                at = at + 1 if at + 1 < side else 0
