"""Kohonen's network with its neighbourhood made by real lateral connections."""

import numpy as np

from hebbkit.core.allowed import Real, Whole
from hebbkit.core.arrays import Array
from hebbkit.core.competition import Competition
from hebbkit.core.constraints import UnitLength
from hebbkit.core.declarations import setting
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.rules import Competitive
from hebbkit.core.schedules import annealed
from hebbkit.features.base import LayerBase

_ANNEALED_PATTERNS = 2000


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
        lateral = self.tuning * np.cos(angles[:, None] - angles) - self.inhibition
        return np.asarray(lateral * 40 / n_units)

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
    tuning
        How strongly near units excite each other, and opposite ones inhibit. See `RingBubble`.
    inhibition
        How strongly every unit inhibits every other.
    learning_rate
        The rate at first. It falls geometrically over the first 2,000 patterns.
    learning_rate_end
        The rate from then on.
    n_epochs
        Shuffled passes in `fit`. By default, enough for 2,000 patterns.

    Attributes
    ----------
    weights_, components_ : ndarray of shape (units, features)
    competition_state_ : ndarray
        The lateral weights, as (units, units).
    mean_, mean_square_, rule_state_, n_samples_seen_
        As for `Layer`.

    References
    ----------
    Kohonen, T. (1982). Self-organized formation of topologically correct feature maps. Biological
    Cybernetics 43, 59-69.
    """

    n_components: int = setting(Whole(), default=40, kw_only=False, fixed=True)
    tuning: float = setting(Real(), default=0.15, fixed=True)
    inhibition: float = setting(Real(), default=0.04, fixed=True)
    learning_rate: float = setting(Real(above=0, at_most=1), default=0.2)
    learning_rate_end: float = setting(Real(above=0, at_most=1), default=0.01)

    def _recipe(self) -> Recipe:
        bubble = RingBubble(float(self.tuning), float(self.inhibition))
        return Recipe(Competitive(), bubble, UnitLength())

    def _schedule(self, recipe: Recipe) -> Schedule:
        fall = annealed(1, self.learning_rate_end / self.learning_rate, 1 / _ANNEALED_PATTERNS)
        return Schedule(self.learning_rate, horizon=_ANNEALED_PATTERNS, fall=fall)

    def _default_patterns(self, recipe: Recipe) -> int:
        return _ANNEALED_PATTERNS
