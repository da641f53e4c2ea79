"""Kohonen's rule in slow motion."""

import numpy as np

from hebbkit import patterns
from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, Checked, OneOf, PieceOf, Whole
from hebbkit.core.arrays import Array
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.cortex.development import RATE, Developing
from hebbkit.maps.grid import LATTICES, Grid
from hebbkit.maps.neighbourhood import Neighbourhood

_SHAPE = Checked(lambda name, shape: Grid(shape), "(int, int)")


class KohonenSheet(Developing):
    """A map that takes one random stimulus a step, and shows how it answered.

    The nearest unit wins, and ``w_j += rate * h(j, winner) * (x - w_j)``. This is the rule of
    ``SOM(algorithm="online")``, which is the one to use for data.

    Parameters
    ----------
    stimuli
        A kind of `hebbkit.patterns.points`. The model draws them, so `fit` needs no arguments.
    shape
        The rows and columns of the map. ``(1, n)`` is a chain.
    lattice
        Whether units lie on a hexagonal or a rectangular grid.
    neighbourhood
        The function h of distance on the grid.
    sigma_start
        The neighbourhood's width in the first step.
    sigma_end
        Its width in the last.
    learning_rate
        The rate in the first step.
    learning_rate_end
        The rate in the last.

    Attributes
    ----------
    weights_ : ndarray of shape (units, 2 or 3)
    grid_ : Grid
    stimulus_, winner_, sigma_, rate_
        Of the latest step. Before the first, `winner_` is None.
    shares_ : ndarray of shape (units,)
        Each unit's neighbourhood weight h in that step.
    n_steps_ : int
        Steps so far.
    generator_ : Generator
        The source of further stimuli.

    References
    ----------
    Kohonen, T. (1982). Self-organized formation of topologically correct feature maps. Biological
    Cybernetics 43, 59-69.

    Examples
    --------
    >>> sheet = KohonenSheet("square", (1, 20), random_state=0).step(100)
    >>> float(sheet.shares_[sheet.winner_])
    1.0
    """

    stimuli: str = setting(OneOf(*patterns.POINTS), default="colours", kw_only=False)
    shape: tuple[int, int] = setting(_SHAPE, default=(16, 16), kw_only=False, fixed=True)
    lattice: str = setting(OneOf(*LATTICES), default="rect", fixed=True)
    neighbourhood: str | Neighbourhood = setting(PieceOf(Neighbourhood), default="gaussian")
    sigma_start: float = setting(POSITIVE, default=6.0)
    sigma_end: float = setting(POSITIVE, default=0.8)
    learning_rate: float = setting(RATE, default=0.3)
    learning_rate_end: float = setting(RATE, default=0.03)
    n_steps: int = setting(Whole(0), default=5000)

    grid_: Grid = state()
    stimulus_: Array = state()
    winner_: int | None = state(start=None)
    sigma_: float = state()
    rate_: float = state()
    shares_: Array = state()
    generator_: np.random.Generator = state()

    def _require_fixed_settings(self) -> None:
        super()._require_fixed_settings()
        if (self.stimuli == "colours") != (self.weights_.shape[1] == 3):
            raise InputError("A sheet cannot change between colours and shapes. Call fit again.")

    def _start(self, given: int) -> None:
        self.grid_ = Grid(self.shape, self.lattice)
        self.generator_ = checks.generator(self.random_state)
        self.weights_ = patterns.points(self.grid_.n_units, self.stimuli, self.generator_)
        self.stimulus_ = self.weights_[0] * np.nan
        self.shares_ = np.zeros(self.grid_.n_units)
        self._anneal()

    def _anneal(self) -> None:
        self.sigma_ = self._annealed(self.sigma_start, self.sigma_end)
        self.rate_ = self._annealed(self.learning_rate, self.learning_rate_end)

    def _advance(self) -> None:
        self._anneal()
        self.stimulus_ = patterns.points(1, self.stimuli, self.generator_)[0]
        gaps: Array = self.stimulus_ - self.weights_
        self.winner_ = int(np.vecdot(gaps, gaps).argmin())
        distances = self.grid_.squared_distances(self.winner_, np.arange(len(gaps)))
        self.shares_ = Neighbourhood.of(self.neighbourhood)(distances, self.sigma_)
        self.weights_ = self.weights_ + self.rate_ * self.shares_[:, None] * gaps
