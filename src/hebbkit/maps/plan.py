"""How a map is to be trained: its algorithm, its widths and its steps."""

from collections.abc import Iterator
from typing import NamedTuple

from numpy.typing import ArrayLike

from hebbkit.maps import schedule
from hebbkit.maps.batch import train_batch
from hebbkit.maps.checkpoint import Checkpoint, Stage
from hebbkit.maps.grid import Grid
from hebbkit.maps.neighbourhood import Neighbourhood, Smoother
from hebbkit.maps.online import train_online
from hebbkit.maps.rescue import searched_rows
from hebbkit.maps.rows import Source
from hebbkit.maps.start import SampleStatistics
from hebbkit.maps.trained import TrainedMap


class Plan(NamedTuple):
    """Those settings of a `SOM` that say how it learns."""

    neighbourhood: str | Neighbourhood
    algorithm: str
    n_epochs: int | None
    sigma_start: float | None
    sigma_end: float | None
    learning_rate: float
    learning_rate_end: float
    init: str | ArrayLike

    def narrowing(self, grid: Grid, is_ordered: bool) -> tuple[Smoother, tuple[float, float]]:
        """The neighbourhood on a grid, and its first and last width."""
        piece = Neighbourhood.of(self.neighbourhood)
        sigmas = schedule.widths(grid, piece.stretch, self.sigma_start, self.sigma_end, is_ordered)
        return Smoother(grid, piece), sigmas

    def stages(
        self, rows: Source, start: TrainedMap, sample: SampleStatistics, checkpoint: Checkpoint
    ) -> Iterator[Stage]:
        """Yield the start, and then the outcome of each step."""
        grid, count = start.grid, self.n_epochs
        smoother, sigmas = self.narrowing(
            grid, not isinstance(self.init, str) or self.init == "pca"
        )
        if self.algorithm == "online" or start.space.metric == "manhattan":  # Neither is a sum.
            rows = rows.in_memory(checkpoint.rng)
        if self.algorithm == "online":
            rows.require_finite()
            count = schedule.online_epochs(grid, len(rows)) if count is None else int(count)
            first_rate = float(self.learning_rate)
            rates = first_rate, min(first_rate, float(self.learning_rate_end))
            about = rows.first, start.codebook, sample, smoother, count
            yield from train_online(*about, sigmas=sigmas, rates=rates, checkpoint=checkpoint)
            return
        rescue = self.algorithm == "auto" and self.sigma_end is None
        if self.algorithm == "auto":
            shape = len(rows), len(sample.centre)
            least_last = searched_rows(shape[1]) if rescue else 0
            steps = schedule.auto_steps(grid, shape, *sigmas, count, sample.least, least_last)
        else:
            steps = schedule.full_steps(len(rows), *sigmas, count)
        yield from train_batch(
            rows,
            start.codebook,
            sample.centre,
            smoother,
            steps,
            rescue=rescue,
            checkpoint=checkpoint,
        )
