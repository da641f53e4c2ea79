"""What the models that make their own input share."""

from collections.abc import Iterator
from typing import Self

from hebbkit.core import checks
from hebbkit.core.allowed import SEED, Real, Whole
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import setting, state
from hebbkit.core.model import Model
from hebbkit.core.progress import Step
from hebbkit.core.schedules import annealed
from hebbkit.core.threads import serial_blas

RATE = Real(above=0, at_most=1)


class Developing(Model[int]):
    """A sheet of cortex that develops step by step. Settings may be changed between steps.

    It makes its own input, so `fit` and `steps` need no arguments. A subclass writes how to
    `_start`, and how to `_advance` by one step without changing an array in place.

    Parameters
    ----------
    n_steps
        The steps that `fit` takes, over which any widths and rates fall.
    """

    n_steps: int = setting(Whole(0), default=100)
    random_state: checks.Seed = setting(SEED, default=None)

    weights_: Array = state()
    n_steps_: int = state(start=0)

    def start(self) -> Self:
        """Go back to the undeveloped sheet.

        Returns
        -------
        self
        """
        return self._learn(None, None, None, afresh=True, count=0)

    def step(self, count: int = 1) -> Self:
        """Develop further, starting first if need be. If this fails, the model stays as it was.

        Parameters
        ----------
        count : int
            The number of steps.

        Returns
        -------
        self
        """
        return self._learn(None, None, None, afresh=False, count=checks.whole("count", count, 0))

    def _accept(self, X: Data, y: Data, first: bool, count: int | None = None) -> int:
        return self.n_steps if count is None else count

    def _steps(self, given: int, watched: bool) -> Iterator[Step]:
        stride = 1 if watched else max(given, 1)
        for done in range(stride, given + 1, stride):
            with serial_blas():  # It is not held while the caller has control.
                for _ in range(stride):
                    self._advance()
                    self.n_steps_ += 1
            yield Step(done, given)

    def _advance(self) -> None:
        raise NotImplementedError

    def _annealed(self, first: float, last: float) -> float:
        """Geometrically from `first` to `last` over `n_steps`, and then held."""
        return float(annealed(first, last, min(1.0, self.n_steps_ / max(self.n_steps - 1, 1))))
