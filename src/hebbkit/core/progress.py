"""The one callback through which progress bars, animations and early stopping watch training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from hebbkit.core.arrays import Array


@dataclass(frozen=True)
class Progress:
    """Where training stands after a step.

    Attributes
    ----------
    step, n_steps : int
        Steps finished, and steps planned.
    fraction : float
        Share of the work finished. Steps can differ in size.
    weights : ndarray
        The weights after this step, one row per unit. The callback may keep the array.
    """

    step: int
    n_steps: int
    fraction: float
    weights: Array


type Callback = Callable[[Progress], bool | None]
"""Called after each step. Return True to stop and keep what has been learned so far."""


class Step(NamedTuple):
    """What a model's generator yields: the steps finished and planned, and the share done."""

    step: int
    n_steps: int
    fraction: float | None = None
    """By default, the steps are taken to be of one size."""

    @property
    def counts(self) -> tuple[int, int, float]:
        """The first three attributes of the step's `Progress`."""
        fraction = self.step / self.n_steps if self.fraction is None else self.fraction
        return self.step, self.n_steps, fraction
