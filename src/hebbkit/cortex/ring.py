"""Kohonen's network with its neighbourhood made by real lateral connections."""

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.competition import Competition
from hebbkit.core.constraints import UnitLength
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.matching import Dot
from hebbkit.core.rules import Competitive
from hebbkit.features.base import LayerBase


class RingBubble(Competition):
    """Near units excite and far ones inhibit, so activity settles into one bubble on a ring.

    The state is the lateral matrix, ``tuning cos(angle between units) - inhibition``, here scaled
    for 40 units. Activity follows ``a += 0.3 (clip(0.25 (1 + h) + L a, 0, 1) - a)`` from zero.
    """

    tuning: float = 0.15
    inhibition: float = 0.04
    n_cycles: int = 60

    def initial_state(self, n_units: int) -> Array:
        angles = 2 * np.pi * np.arange(n_units) / n_units
        return np.asarray(
            (self.tuning * np.cos(angles[:, None] - angles) - self.inhibition) * 40 / n_units
        )

    def compete(self, net: Array, y: Array, state: Array) -> None:
        y[:] = 0
        for _ in range(self.n_cycles):
            y += 0.3 * (np.clip(0.25 * (1 + net) + state @ y, 0, 1) - y)


class LateralRing(LayerBase):
    """Units on a ring that order themselves, with no winner picked by the program.

    Inputs should have length 1. `transform` gives the settled activity. The values are tuned for
    this example, and are not Kohonen's own.

    Parameters
    ----------
    n_components : int
    tuning, inhibition : float
        See `RingBubble`.
    learning_rate, learning_rate_end : float
        The rate falls geometrically over the first 2,000 patterns.
    n_epochs : int, optional
        By default, enough for that many.
    random_state : int, Generator or RandomState, optional
    """

    def __init__(
        self,
        n_components: int = 40,
        *,
        tuning: float = 0.15,
        inhibition: float = 0.04,
        learning_rate: float = 0.2,
        learning_rate_end: float = 0.01,
        n_epochs: int | None = None,
        random_state: checks.Seed = None,
    ) -> None:
        self.n_components = n_components
        self.tuning = tuning
        self.inhibition = inhibition
        self.learning_rate = learning_rate
        self.learning_rate_end = learning_rate_end
        self.n_epochs = n_epochs
        self.random_state = random_state

    def _compose(self, sample: Array) -> tuple[Recipe, Schedule]:
        first, last = (
            checks.real("Each rate", r, 0, 1) for r in (self.learning_rate, self.learning_rate_end)
        )
        count = self._default_updates()
        bubble = RingBubble(
            checks.real("tuning", self.tuning), checks.real("inhibition", self.inhibition)
        )
        recipe = Recipe(Dot(), bubble, Competitive(), UnitLength())
        return recipe, Schedule(first, horizon=count, fall=(last / first) ** (1 / count))

    def _default_updates(self) -> int:
        return 2000
