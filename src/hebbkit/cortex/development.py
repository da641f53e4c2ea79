"""What the models that make their own input share."""

from typing import Self

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.estimator import Estimator, all_or_nothing
from hebbkit.core.progress import Callback, Progress
from hebbkit.core.threads import serial_blas


class Developing(Estimator):
    """A sheet of cortex that develops step by step. Settings may be changed between steps.

    Attributes
    ----------
    n_steps_ : int
        Steps so far.
    """

    n_steps: int
    weights_: Array

    @all_or_nothing
    def start(self) -> Self:
        """Go back to the undeveloped sheet."""
        self.n_steps_ = 0
        with serial_blas():
            self._begin()
        return self

    def step(self, count: int = 1) -> Self:
        """Develop further, starting first if need be."""
        if not hasattr(self, "n_steps_"):
            self.start()
        with serial_blas():
            for _ in range(checks.whole("count", count, 0)):
                self._advance()
                self.n_steps_ += 1
        return self

    @all_or_nothing
    def fit(self, X: object = None, y: object = None, *, callback: Callback | None = None) -> Self:
        """Start, and run `n_steps`. `callback` sees each step, and can stop early."""
        total = checks.whole("n_steps", self.n_steps, 0)
        self.start()
        if callback is None:
            return self.step(total)
        for done in range(1, total + 1):
            self.step()
            if callback(Progress(done, total, done / total, self.weights_.copy())):
                break
        return self

    def _begin(self) -> None:
        raise NotImplementedError

    def _advance(self) -> None:
        raise NotImplementedError

    def _annealed(self, first: float, last: float) -> float:
        """Geometrically from `first` to `last` over `n_steps`, and then held."""
        return float(first * (last / first) ** min(1, self.n_steps_ / max(self.n_steps - 1, 1)))
