"""Orientation maps by dimension reduction: a sheet folds to cover position, orientation and eye."""

import math

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.cortex.development import Developing
from hebbkit.maps.neighbourhood import Gaussian
from hebbkit.maps.online import NEGLIGIBLE


class FeatureMap(Developing):
    """A torus of units, each a point in the space of stimuli.

    Attributes
    ----------
    weights_ : ndarray of shape (side, side, 4 or 5)
        Each receptive field's displacement from perfect retinotopy (x, y), its orientation
        ``r (cos 2 theta, sin 2 theta)``, and its eye if there are two.
    """

    side: int
    eye: float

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

    def _shape(self) -> tuple[int, int, int]:
        side = checks.whole("side", self.side, 8, 1024)
        return side, side, 4 + bool(checks.real("eye", self.eye))


class KohonenOrientation(FeatureMap):
    """The same map by Kohonen's rule, one random stimulus at a time (Obermayer et al., 1990).

    Columns appear when ``selectivity / sqrt(2)`` is above about ``1.17 sigma``.

    Parameters
    ----------
    side, selectivity, eye, random_state
        As for `ElasticNet`.
    sigma : float
        The neighbourhood's width, which stays fixed.
    learning_rate, learning_rate_end : float
    stimuli_per_unit : float
        Over all `n_steps`.
    """

    def __init__(
        self,
        side: int = 64,
        *,
        selectivity: float = 32**0.5,
        eye: float = 0.0,
        sigma: float = 2.5,
        learning_rate: float = 0.1,
        learning_rate_end: float = 0.01,
        stimuli_per_unit: float = 10.0,
        n_steps: int = 100,
        random_state: checks.Seed = None,
    ) -> None:
        self.side = side
        self.selectivity = selectivity
        self.eye = eye
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.learning_rate_end = learning_rate_end
        self.stimuli_per_unit = stimuli_per_unit
        self.n_steps = n_steps
        self.random_state = random_state

    def _begin(self) -> None:
        self.weights_, self._rng = np.zeros(self._shape()), checks.generator(self.random_state)

    def _advance(self) -> None:
        side, _, width = self.weights_.shape
        per_unit = checks.real("stimuli_per_unit", self.stimuli_per_unit, above=0, at_most=1e4)
        count, rng = math.ceil(per_unit * side**2 / max(self.n_steps, 1)), self._rng
        ring = checks.real("selectivity", self.selectivity) * np.exp(2j * np.pi * rng.random(count))
        stimuli = np.column_stack(
            [
                rng.uniform(0, side, (count, 2)),
                ring.real,
                ring.imag,
                rng.choice([-self.eye, self.eye], count),
            ]
        )
        pull = Gaussian()(
            np.arange(-((side - 1) // 2), (side + 1) // 2) ** 2,
            checks.real("sigma", self.sigma, above=0),
        )
        rate = self._annealed(
            *(
                checks.real("Each rate", r, 0, 1)
                for r in (self.learning_rate, self.learning_rate_end)
            )
        )
        drift = float(np.abs(self.weights_[..., :2]).max())
        _kohonen(
            self.weights_,
            np.ascontiguousarray(stimuli[:, :width]),
            pull[pull >= NEGLIGIBLE],
            rate,
            drift,
        )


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
