"""Competitive learning: one winner, which moves towards the input."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import kmeans_plusplus

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.competition import Conscience, TopK
from hebbkit.core.constraints import Constraint
from hebbkit.core.estimator import all_or_nothing
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.matching import Distance
from hebbkit.core.nearest import Winners, distance_table, nearest, unit_sums
from hebbkit.core.progress import Callback, Progress
from hebbkit.core.rules import Competitive
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.data.door import as_rows
from hebbkit.data.order import Strided
from hebbkit.features.base import Encoder, LayerBase, chosen_schedule, given_start


class _Prototypes(Encoder):
    n_jobs: int | None = None

    def predict(self, X: Data) -> Array:
        """Each row's nearest unit."""
        return self._winners(X).units

    def score(self, X: Data, y: object = None) -> float:
        """Minus the mean squared distance to the nearest unit."""
        return -float(np.mean(self._winners(X).distances ** 2))

    def _winners(self, X: Data) -> Winners:
        return nearest(as_rows(self, X), self.components_, thread_count(self.n_jobs))


class WinnerTakeAll(_Prototypes, LayerBase):
    """The nearest unit wins and moves towards the input, so units come to mark clusters.

    A conscience handicaps units that win often, so that none is left unused (DeSieno, 1988). It
    acts only during learning. `transform` gives 1 for the winner and 0 for the rest.

    Parameters
    ----------
    n_components : int
    conscience : float, optional
        The handicap, in squared distance, per share of wins above the fair one. 0 turns it off.
        By default, twice the total variance of the data.
    frequency_rate : float
        How fast the running shares of wins change.
    learning_rate, half_life, n_epochs, init, random_state
        As for `Layer`.
    """

    def __init__(
        self,
        n_components: int = 8,
        *,
        conscience: float | None = None,
        frequency_rate: float = 0.001,
        learning_rate: float | None = None,
        half_life: float | None = None,
        n_epochs: int | None = None,
        init: str | ArrayLike = "sample",
        random_state: checks.Seed = None,
    ) -> None:
        self.n_components = n_components
        self.conscience = conscience
        self.frequency_rate = frequency_rate
        self.learning_rate = learning_rate
        self.half_life = half_life
        self.n_epochs = n_epochs
        self.init = init
        self.random_state = random_state

    def _compose(self, sample: Array) -> tuple[Recipe, Schedule]:
        strength = 2 * sample.var(axis=0).sum() if self.conscience is None else self.conscience
        competition = Conscience(1, strength, self.frequency_rate) if strength else TopK(1)
        default = Schedule(0.1, 250 * self._n_units(sample.shape[1]))
        recipe = Recipe(Distance(), competition, Competitive(), Constraint())
        return recipe, chosen_schedule(self.learning_rate, self.half_life, default)

    def _start(self, sample: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        return given_start(self.init, sample, shape, rng)

    def _default_updates(self) -> int:
        return max(20_000, 1000 * len(self.weights_))


class MiniBatchCompetitive(_Prototypes):
    """Competitive learning in mini-batches, for many rows such as image patches.

    Each unit keeps a running mean of the rows that it wins, in which older batches count for
    less. A unit that stops winning splits a crowded one. `transform` gives distances.

    Parameters
    ----------
    n_components : int
    n_steps : int
        Batches in `fit`. They grow from 4 to 100 rows per unit.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
    """

    def __init__(
        self,
        n_components: int = 8,
        *,
        n_steps: int = 30,
        random_state: checks.Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_steps = n_steps
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Data, y: object = None, *, callback: Callback | None = None) -> Self:
        """Learn from fresh units. `callback` sees each step, and can stop early."""
        rows, rng = as_rows(self, X, reset=True), checks.generator(self.random_state)
        checks.require_finite(rows)
        order = self._begin(rows, rng)
        per_unit = np.geomspace(4, 100, checks.whole("n_steps", self.n_steps, 1, 10**6))
        sizes = np.minimum(per_unit * max(len(self.components_), 100), len(rows)).astype(int)
        for step, size in enumerate(sizes, 1):
            self._step(
                rows if size == len(rows) else rows[order.next(size)], 0.3, step < len(sizes) / 2
            )
            progress = Progress(
                step, len(sizes), sizes[:step].sum() / sizes.sum(), self.components_
            )
            if callback and callback(progress):
                break
        return self

    @all_or_nothing
    def partial_fit(self, X: Data, y: object = None) -> Self:
        """Learn from one batch."""
        first = not hasattr(self, "components_")
        rows = as_rows(self, X, reset=first)
        if first:
            checks.require_finite(rows)
            self._begin(rows, checks.generator(self.random_state))
        self._step(rows, max(0, 1 - 2 * len(rows) / (self._seen + len(rows))), True)
        return self

    def transform(self, X: Data) -> Array:
        """(rows, units): the distance from each row to every unit."""
        checks.require_finite(rows := as_rows(self, X))
        return distance_table(rows, self.components_, thread_count(self.n_jobs))

    def _begin(self, rows: Array, rng: np.random.Generator) -> Strided:
        """Spread the units over a sample by k-means++, on its leading axes if it is wide."""
        count, order = checks.whole("n_components", self.n_components), Strided(len(rows), rng)
        checks.weight_count(count * rows.shape[1])
        sample = rows[order.next(min(len(rows), max(1024, 4 * count)))].astype(float_type(rows))
        centred = sample - sample.mean(axis=0)
        centred *= unit_scale(np.abs(centred).max(), sample.dtype)
        with serial_blas():
            if min(centred.shape) > 64:
                centred = centred @ principal_axes(centred, 32, passes=1)[0].T
            seed = int(rng.integers(2**31))
            _, picks = kmeans_plusplus(centred, min(count, len(sample)), random_state=seed)
        self.components_: Array = sample[np.resize(picks, count)]
        self._counts, self._seen = np.zeros(count), 0
        return order

    def _step(self, batch: Array, keep: float, relocate: bool) -> None:
        old, threads = self.components_, thread_count(self.n_jobs)
        units, distances, *_ = nearest(batch, old, threads)
        sums = unit_sums(batch, units, len(old), old[0], threads)
        wins, counts = sums[:, -1:], keep * self._counts + sums[:, -1]
        new = old + (sums[:, :-1] - wins * (old - old[0])) / np.maximum(counts, 1e-9)[:, None]
        # A unit that wins next to nothing is better used splitting one with much error.
        errors = np.bincount(units, (distances * unit_scale(distances.max())) ** 2, len(old))
        idle, busy = np.argsort(counts)[: len(old) // 4], np.argsort(-errors)
        for spare, crowded in zip(idle, busy, strict=False) if relocate else ():
            if counts[spare] > 0.1 * counts.mean() or wins[crowded, 0] < 8:
                break
            new[spare] = 0.9 * new[crowded] + 0.1 * batch[np.argmax(units == crowded)]
            counts[spare] = counts[crowded] = counts[crowded] / 2
        self.components_, self._counts = new.astype(old.dtype), counts
        self._seen += len(batch)
