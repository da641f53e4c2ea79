"""Kohonen's rule in slow motion."""

import numpy as np

from hebbkit import patterns
from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.cortex.development import Developing
from hebbkit.maps.grid import Grid
from hebbkit.maps.neighbourhood import NEIGHBOURHOODS, Neighbourhood


class KohonenSheet(Developing):
    """A map that takes one random stimulus a step, and shows how it answered.

    The nearest unit wins, and ``w_j += rate * h(j, winner) * (x - w_j)``. This is the rule of
    ``SOM(algorithm="online")``, which is the one to use for data.

    Parameters
    ----------
    stimuli : str
        A kind of `hebbkit.patterns.points`.
    shape, lattice, neighbourhood, sigma_start, sigma_end, learning_rate, learning_rate_end
        As for `SOM`.
    n_steps : int
        The width and the rate fall over this many stimuli.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    weights_ : ndarray of shape (units, 2 or 3)
    grid_ : Grid
    stimulus_, winner_, sigma_, rate_
        Of the latest step. Before the first, `winner_` is None.
    shares_ : ndarray of shape (units,)
        Each unit's neighbourhood weight h in that step.

    Examples
    --------
    >>> sheet = KohonenSheet("square", (1, 20), random_state=0).step(100)
    >>> float(sheet.shares_[sheet.winner_])
    1.0
    """

    def __init__(
        self,
        stimuli: str = "colours",
        shape: tuple[int, int] = (16, 16),
        *,
        lattice: str = "rect",
        neighbourhood: str | Neighbourhood = "gaussian",
        sigma_start: float = 6.0,
        sigma_end: float = 0.8,
        learning_rate: float = 0.3,
        learning_rate_end: float = 0.03,
        n_steps: int = 5000,
        random_state: checks.Seed = None,
    ) -> None:
        self.stimuli = stimuli
        self.shape = shape
        self.lattice = lattice
        self.neighbourhood = neighbourhood
        self.sigma_start = sigma_start
        self.sigma_end = sigma_end
        self.learning_rate = learning_rate
        self.learning_rate_end = learning_rate_end
        self.n_steps = n_steps
        self.random_state = random_state

    def _begin(self) -> None:
        self.grid_, self._rng = Grid(self.shape, self.lattice), checks.generator(self.random_state)
        self.weights_ = patterns.points(self.grid_.n_units, self.stimuli, self._rng)
        self.stimulus_, self.shares_ = self.weights_[0] * np.nan, np.zeros(self.grid_.n_units)
        self.winner_: int | None = None
        self.sigma_, self.rate_ = self._schedule()

    def _schedule(self) -> tuple[float, float]:
        sigmas = (checks.real("Each sigma", s, above=0) for s in (self.sigma_start, self.sigma_end))
        rates = (
            checks.real("Each rate", rate, above=0, at_most=1)
            for rate in (self.learning_rate, self.learning_rate_end)
        )
        return self._annealed(*sigmas), self._annealed(*rates)

    def _advance(self) -> None:
        reach = checks.piece("neighbourhood", self.neighbourhood, Neighbourhood, NEIGHBOURHOODS)
        self.sigma_, self.rate_ = self._schedule()
        self.stimulus_ = patterns.points(1, self.stimuli, self._rng)[0]
        gaps: Array = self.stimulus_ - self.weights_
        self.winner_ = int(np.vecdot(gaps, gaps).argmin())
        distances = self.grid_.squared_distances(self.winner_, np.arange(len(gaps)))
        self.shares_ = reach(distances, self.sigma_)
        self.weights_ = self.weights_ + self.rate_ * self.shares_[:, None] * gaps
