"""Competitive learning: one winner, which moves towards the input."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import kmeans_plusplus

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, SHARE, THREADS, Real, Whole
from hebbkit.core.arrays import Array, Data, float_type, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.competition import Conscience, TopK
from hebbkit.core.declarations import setting, state
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.matching import Distance
from hebbkit.core.nearest import Winners, distance_table, nearest, unit_sums
from hebbkit.core.progress import Step
from hebbkit.core.rules import Competitive
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.data.door import as_rows, by_parts
from hebbkit.features.base import INIT, LayerBase, chosen_schedule, chosen_weights
from hebbkit.features.encoder import OnlineEncoder, Rows

_LEAST_SPLIT = 8  # rows of a batch that a unit must win before it can be split


class _Prototypes(OnlineEncoder):
    """A model whose units are points among the rows."""

    @by_parts
    def predict(self, X: Data) -> Array:
        """Each row's nearest unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._winners(X).units

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the mean squared distance to the nearest unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection
        y : ignored
        sample_weight : array-like of shape (rows,), optional
            How much each row counts.

        Returns
        -------
        float
        """
        squares = np.asarray(self._distances(X)) ** 2
        weights = checks.sample_weights(sample_weight, len(squares))
        return -float(np.average(squares, weights=weights))

    @by_parts
    def _distances(self, X: Data) -> Array:
        return self._winners(X).distances

    def _winners(self, X: Data) -> Winners:
        self._ready()
        rows = as_rows(self, X)
        threads = thread_count(getattr(self, "n_jobs", None)) if len(rows) > 1 else 1
        return nearest(rows, self.components_, threads)


class WinnerTakeAll(_Prototypes, LayerBase):
    """The nearest unit wins and moves towards the input, so units come to mark clusters.

    A conscience handicaps units that win often, so that none is left unused (DeSieno, 1988). It
    acts only during learning. `transform` gives 1 for the winner and 0 for the rest.

    Parameters
    ----------
    conscience
        The handicap, in squared distance, per share of wins above the fair one. 0 turns it off.
        By default, twice the total variance of the data.
    frequency_rate
        How fast the running shares of wins change.
    n_epochs
        Shuffled passes in `fit`. By default, enough for 1,000 patterns per unit and 20,000 in all.

    Attributes
    ----------
    weights_, components_ : ndarray of shape (units, features)
    competition_state_ : ndarray
        Each unit's running share of wins.
    mean_, mean_square_, rule_state_, n_samples_seen_
        As for `Layer`.
    total_variance_ : float
        The sum of the features' variances in the first rows.

    References
    ----------
    DeSieno, D. (1988). Adding a conscience to competitive learning. IEEE International Conference
    on Neural Networks 1, 117-124.
    """

    n_components: int = setting(Whole(), default=8, kw_only=False, fixed=True)
    conscience: float | None = setting(Real(), default=None)
    frequency_rate: float = setting(SHARE, default=0.001)
    learning_rate: float | None = setting(POSITIVE, default=None)
    half_life: float | None = setting(POSITIVE, default=None)
    init: str | ArrayLike = setting(INIT, default="sample")

    total_variance_: float = state()

    def _recipe(self) -> Recipe:
        strength = 2 * self.total_variance_ if self.conscience is None else self.conscience
        competition = Conscience(1, strength, self.frequency_rate) if strength else TopK(1)
        return Recipe(Competitive(), competition, match=Distance())

    def _schedule(self, recipe: Recipe) -> Schedule:
        default = Schedule(0.1, 250 * self.n_components)
        return chosen_schedule(self.learning_rate, self.half_life, default)

    def _measure_input(self, sample: Array) -> None:
        self.total_variance_ = float(sample.var(axis=0).sum())

    def _initial_weights(self, sample: Array, n_units: int, rng: np.random.Generator) -> Array:
        return chosen_weights(self.init, sample, n_units, rng)

    def _default_patterns(self, recipe: Recipe) -> int:
        return max(20_000, 1000 * self.n_components)


class MiniBatchCompetitive(_Prototypes):
    """Competitive learning in mini-batches, for many rows such as image patches.

    Each unit keeps a running mean of the rows that it wins, in which older batches count for
    less. A unit that stops winning splits a crowded one. `transform` gives distances. Of a Dask
    collection or a large file, `fit` learns from an even sample. `partial_fit` takes its rows as
    one batch, or each part as one.

    Parameters
    ----------
    n_components
        The number of units.
    n_steps
        Batches in `fit`. They grow from 4 to 100 rows per unit.

    Attributes
    ----------
    components_ : ndarray of shape (units, features)
    win_counts_ : ndarray of shape (units,)
        The rows that each unit has won, with older ones counting for less.
    n_samples_seen_ : int
        The number of rows in all the batches.

    References
    ----------
    Sculley, D. (2010). Web-scale k-means clustering. Proceedings of the 19th International
    Conference on World Wide Web, 1177-1178.
    """

    n_components: int = setting(Whole(), default=8, kw_only=False, fixed=True)
    n_steps: int = setting(Whole(1, 10**6), default=30)
    n_jobs: int | None = setting(THREADS, default=None)

    components_: Array = state()
    win_counts_: Array = state()

    @by_parts
    def transform(self, X: Data) -> Array:
        """The distance from each row to every unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection

        Returns
        -------
        ndarray of shape (rows, units)
        """
        self._ready()
        checks.require_finite(rows := as_rows(self, X))
        return distance_table(rows, self.components_, thread_count(self.n_jobs))

    def _start(self, given: Rows) -> None:
        """Spread the units over a sample by k-means++, on its leading axes if it is wide."""
        assert given.rng
        rows = given.held
        count = self.n_components
        checks.require_finite(rows)
        checks.weight_count(count * rows.shape[1])
        picks = given.scattered.next(min(len(rows), max(1024, 4 * count)))
        sample = rows[picks].astype(float_type(rows))
        centred = sample - sample.mean(axis=0)
        centred *= unit_scale(np.abs(centred).max(), sample.dtype)
        with serial_blas():
            if min(centred.shape) > 64:
                centred = centred @ principal_axes(centred, 32, passes=1)[0].T
            seed = int(given.rng.integers(2**31))
            _, picks = kmeans_plusplus(centred, min(count, len(sample)), random_state=seed)
        self.components_ = sample[np.resize(picks, count)]
        self.win_counts_ = np.zeros(count)

    def _steps(self, given: Rows, watched: bool) -> Iterator[Step]:
        rows = given.held
        per_unit = np.geomspace(4, 100, self.n_steps)
        sizes = np.minimum(per_unit * max(self.n_components, 100), len(rows)).astype(int)
        shares = sizes.cumsum() / sizes.sum()
        for step, size in enumerate(sizes, 1):
            batch = rows if size == len(rows) else rows[given.scattered.next(size)]
            self._learn_batch(batch, keep=0.3, relocate=step < len(sizes) / 2)
            yield Step(step, len(sizes), shares[step - 1])

    def _learn_part(self, rows: Array) -> None:
        keep = max(0, 1 - 2 * len(rows) / (self.n_samples_seen_ + len(rows)))
        self._learn_batch(rows, keep, relocate=True)

    def _learn_batch(self, batch: Array, keep: float, relocate: bool) -> None:
        """Move each unit to the mean of its rows, where earlier rows `keep` a share of weight."""
        old = self.components_
        threads = thread_count(self.n_jobs)
        units, distances, *_ = nearest(batch, old, threads)
        sums = unit_sums(batch, units, len(old), old[0], threads)
        wins = sums[:, -1:]
        counts = keep * self.win_counts_ + sums[:, -1]
        new = old + (sums[:, :-1] - wins * (old - old[0])) / np.maximum(counts, 1e-9)[:, None]
        if relocate and len(batch) >= _LEAST_SPLIT:
            # A unit that wins next to nothing is better used splitting one with much error.
            errors = np.bincount(units, (distances * unit_scale(distances.max())) ** 2, len(old))
            idle = np.argsort(counts)[: len(old) // 4]
            for spare, crowded in zip(idle, np.argsort(-errors), strict=False):
                if counts[spare] > 0.1 * counts.mean() or wins[crowded, 0] < _LEAST_SPLIT:
                    break
                new[spare] = 0.9 * new[crowded] + 0.1 * batch[np.argmax(units == crowded)]
                counts[spare] = counts[crowded] = counts[crowded] / 2
        self.components_ = new.astype(old.dtype)
        self.win_counts_ = counts
        self.n_samples_seen_ += len(batch)
