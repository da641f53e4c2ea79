"""Principal components by Hebbian learning."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbkit.core import lateral, rules
from hebbkit.core.allowed import FLAG, POSITIVE, THREADS, Real, Whole
from hebbkit.core.arrays import Array, Data, unit_scale
from hebbkit.core.constraints import Orthonormal, SharedInputs, UnitLength, unit_rows
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.progress import Step
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.data.door import as_rows, by_parts
from hebbkit.data.order import Strided
from hebbkit.data.parts import Parts
from hebbkit.features.averages import Averages, averages, part_sums
from hebbkit.features.base import LayerBase, chosen_schedule
from hebbkit.features.centring import of_centred
from hebbkit.features.encoder import Rows
from hebbkit.features.layer import GRADED
from hebbkit.features.recipes import RecipeOf


class _Symmetric(rules.Hebb):
    """Hebb's rule on orthonormal weights, which to first order is the subspace rule."""

    def batch_step(
        self, weights: Array, yx: Array, yy: Array, running: Array, rate: float
    ) -> float:
        return rules.Subspace().batch_step(weights, yx, yy, running, rate)


NETWORKS = RecipeOf(
    {
        "sanger": Recipe(rules.Sanger()),
        "rubner-tavan": Recipe(rules.Hebb(), lateral.RubnerTavan(), UnitLength()),
        "apex": Recipe(rules.Oja(), lateral.Apex()),
        "ccipca": Recipe(rules.CCIPCA()),
        "subspace": Recipe(rules.Subspace()),
        "symmetric": Recipe(_Symmetric(), constraint=Orthonormal()),
        "foldiak": Recipe(rules.Oja(), lateral.Foldiak()),
        "similarity-matching": Recipe(rules.Leaky(), lateral.SimilarityMatching()),
        "specialising": Recipe(rules.Relative(), constraint=SharedInputs()),
    }
)

_AMNESIA = 4.0  # A batch counts this many times its share of the rows so far.
_LEAST_ROWS = 50_000
_FREE_WORK = 1e9  # multiply-adds: about what a user does not notice
_MOST_STEPS = 5000
_SETTLED = 1e-5
_NOT_CONVERGED = "The components have not converged. Standardise the columns, or use rule='sanger'."


class HebbianPCA(LayerBase):
    """Principal components from a stream, in memory that does not grow with the rows.

    Parameters
    ----------
    n_components
        By default 2, or 1 for a single feature.
    rule
        Hierarchical rules find the components in order: "sanger", "ccipca", and by lateral
        inhibition "rubner-tavan" and "apex". Heterarchical ones find an unordered basis of the
        same subspace: "subspace", "symmetric", "foldiak" and "similarity-matching". Under
        "specialising", units divide the inputs among them.
    batch_size
        1 learns pattern by pattern, as a rule with no batch form always does. By default batches
        grow from 256 rows as the estimate improves.
    learning_rate
        The default needs no tuning. With a given rate, `batch_size` defaults to 1.
    n_epochs
        By default one pass over a large table, and as many as a small one needs.
    forgetting
        The share of the past that each row displaces, such as 0.001, to follow a drifting stream.
    centre
        Subtract the running mean. Without it, the mean tends to take the first component.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, features)
        Each output's filter, lateral weights included, scaled to length 1.
    explained_variance_, explained_variance_ratio_ : ndarray
        Each output's variance: exact for a small table, and otherwise a running estimate.
    scale_ : float
        The power of two that the input is multiplied by, to bring its length near 1.
    averaging_ : bool
        Whether the default rate is that of a running mean, rather than relative to the input.
    output_variances_, output_covariance_, input_variance_
        Running estimates for the scaled input: the variance along each component, the outputs'
        covariance in batches, and the total variance.
    weights_, mean_, mean_square_, competition_state_, rule_state_, n_samples_seen_
        As for `Layer`.

    References
    ----------
    Sanger, T. D. (1989). Optimal unsupervised learning in a single-layer linear feedforward neural
    network. Neural Networks 2, 459-473.

    Weng, J., Zhang, Y. and Hwang, W.-S. (2003). Candid covariance-free incremental principal
    component analysis. IEEE Transactions on Pattern Analysis and Machine Intelligence 25,
    1034-1040.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 3)) * [1, 5, 2]
    >>> np.abs(HebbianPCA(2, random_state=0).fit(X).components_).round(1)
    array([[0., 1., 0.],
           [0., 0., 1.]])
    """

    n_components: int | None = setting(Whole(), default=None, kw_only=False, fixed=True)
    rule: str | rules.Rule | lateral.Lateral = setting(NETWORKS, default="sanger", fixed=True)
    batch_size: int | None = setting(Whole(), default=None)
    learning_rate: float | None = setting(POSITIVE, default=None)
    half_life: float | None = setting(POSITIVE, default=None)
    forgetting: float | None = setting(Real(above=0, at_most=0.5), default=None)
    centre: bool = setting(FLAG, default=True, fixed=True)
    n_jobs: int | None = setting(THREADS, default=None)

    scale_: float = state()
    averaging_: bool = state()
    output_variances_: Array = state()
    output_covariance_: Array = state()
    input_variance_: float = state(start=0.0)

    @by_parts
    def transform(self, X: Data) -> Array:
        """The rows' coordinates along the components.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection

        Returns
        -------
        ndarray of shape (rows, n_components)
        """
        self._ready()
        across = self.components_.T

        def project(centred: Array) -> Array:
            return np.asarray(centred @ across.astype(centred.dtype, copy=False))

        out = of_centred(as_rows(self, X), self.mean_, len(self.weights_), project)
        out -= (self.mean_ - self.mean_.astype(out.dtype)) @ across  # What rounding left out.
        return out

    def inverse_transform(self, Y: Data) -> Array:
        """The points in the components' subspace that have these coordinates.

        Parameters
        ----------
        Y : array-like of shape (rows, n_components)

        Returns
        -------
        ndarray of shape (rows, features)
        """
        codes = self._codes(Y)
        return np.asarray(codes @ np.linalg.pinv(self.components_).T + self.mean_, codes.dtype)

    @property
    def components_(self) -> Array:
        """The outputs' filters, each of length 1, as (n_components, features)."""
        return unit_rows(self._filters())

    @property
    def explained_variance_(self) -> Array:
        """The variance of each output."""
        return np.asarray(self.output_variances_ / self.scale_**2)

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each output's share of the total variance."""
        return np.asarray(self.output_variances_ / (self.input_variance_ or 1))

    def _filters(self) -> Array:
        """The map from input to output, lateral weights included, as (units, features)."""
        recipe = self._recipe()
        directions = recipe.rule.directions(self.weights_)
        return recipe.competition(directions.T, self.competition_state_).T.copy()

    def _n_units(self) -> int:
        width = self.n_features_in_
        count = self.n_components or min(2, width)
        if count > width:
            raise InputError(f"n_components is {count}, but X has only n_features={width}.")
        return count

    def _recipe(self) -> Recipe:
        return NETWORKS.recipe(self.started_with_["rule"])

    def _schedule(self, recipe: Recipe) -> Schedule:
        # Later components are weaker, so the rate must stay high for longer.
        default = GRADED._replace(half_life=150 * max(3, len(self.weights_)))
        if self.averaging_ and recipe.rule.averaging_schedule:
            default = Schedule(*recipe.rule.averaging_schedule)
        schedule = chosen_schedule(self.learning_rate, self.half_life, default)
        memory = self._memory()
        horizon = 3 * memory
        if schedule.relative:
            horizon = memory * schedule.rate * schedule.half_life / 4
        return schedule._replace(
            horizon=min(horizon, 1e18), memory=memory, centre=bool(self.centre), scale=self.scale_
        )

    def _memory(self) -> float:
        """About how many rows the running estimates cover."""
        return 1 / self.forgetting if self.forgetting else math.inf

    def _measure_input(self, sample: Array) -> None:
        spread = sample - sample.mean(axis=0) if self.centre and len(sample) > 1 else sample
        scale = unit_scale(np.abs(spread).max())
        scale *= unit_scale(math.sqrt(np.vecdot(spread * scale, spread * scale).mean()))
        self.scale_ = 1.0 if self.learning_rate else scale  # A given rate is for the raw input.
        self.averaging_ = self._recipe().rule.averaging_schedule is not None

    def _initial_weights(self, sample: Array, n_units: int, rng: np.random.Generator) -> Array:
        shape = n_units, sample.shape[1]
        if self._recipe().constraint.non_negative:
            return rng.uniform(0.30, 0.37, shape)
        with serial_blas():  # Its own threads would go on spinning beside ours.
            return np.asarray(np.linalg.qr(rng.standard_normal(shape).T).Q.T)

    def _default_patterns(self, recipe: Recipe) -> int:
        return _LEAST_ROWS

    def _accept(self, X: Data, y: Data, first: bool, in_order: bool = False) -> Rows:
        return super()._accept(X, y, first, in_order or self.forgetting is not None)

    def _start(self, given: Rows) -> None:
        super()._start(given)
        count = len(self.weights_)
        self.output_variances_ = np.zeros(count)
        self.output_covariance_ = np.zeros((count, count))

    def _steps(self, given: Rows, watched: bool) -> Iterator[Step]:
        if self.forgetting and not given.parts.in_memory:  # A sample would lose the order.
            yield from self._further_steps(given, watched)
            return
        yield from super()._steps(given, watched)
        if not given.parts.in_memory and self.n_epochs != 0:
            self._learn_from_all(given.parts)

    def _further_steps(self, given: Rows, watched: bool) -> Iterator[Step]:
        if self.learning_rate and self.scale_ != 1 and not self._recipe().rule.averaging_schedule:
            # A rate has been given since the start, and it is meant for the raw input.
            estimates = "output_variances_", "output_covariance_", "input_variance_", "mean_square_"
            for name in estimates:
                setattr(self, name, getattr(self, name) / self.scale_**2)
            self.scale_ = 1.0
        return super()._further_steps(given, watched)

    def _train(
        self, rows: Array, n_epochs: int | None, rng: np.random.Generator | None, watched: bool
    ) -> Iterator[Step]:
        if self._goes_singly(small_table=len(rows) <= 2000 and rng is not None):
            with suppress(GeneratorExit):  # The variances are wanted after an early stop too.
                yield from super()._train(rows, n_epochs, rng, watched)
            self._measure_variances(rows, streaming=rng is None)
            return
        steps = self._train_in_batches(rows, n_epochs, rng)
        while True:
            with serial_blas():  # This is never held while the caller has control.
                step = next((step for step in steps if watched), None)
            if step is None:
                return
            yield step

    def _goes_singly(self, small_table: bool) -> bool:
        """Whether to learn pattern by pattern, rather than in batches."""
        rule = self._recipe().rule
        if not rule.has_batch_form:
            return True
        if self.batch_size:
            return self.batch_size == 1
        # The named networks that need small steps can afford many of them on a small table.
        affordable = small_table and NETWORKS.named(self.rule)
        return bool(self.learning_rate) or not (rule.takes_large_steps or affordable)

    def _averages(self, X: Array, rows: Array, filters: Array) -> Averages:
        return averages(X, rows, self.mean_, self.scale_, filters, thread_count(self.n_jobs))

    def _learn_from_all(self, parts: Parts) -> None:
        """Take one exact step on all the rows, whose sums are taken where the parts are."""
        rule = self._recipe().rule
        filters = self._filters()
        threads = 1 if parts.remote else thread_count(self.n_jobs)
        each = partial(part_sums, self.mean_, self.scale_, filters, threads)
        count = self.n_samples_seen_ = int(parts.starts[-1])
        batch = parts.reduce(each, Averages.plus).times(1 / count)
        yx, yy = self._absorb(batch, filters, count, whole=True)
        if rule.takes_large_steps and not self.learning_rate:
            self._step_on_batch(yx, yy, 1.0, count)
            self._sort_components()

    def _absorb(
        self, batch: Averages, filters: Array, count: int, whole: bool
    ) -> tuple[Array, Array]:
        """Update the mean and variances from a batch, and return its centred y x^T and y y^T."""
        yx, x, power = batch
        if self.centre:
            pull = 1 if whole else min(1, count / min(self.n_samples_seen_, self._memory()))
            self.mean_ = self.mean_ + pull * x / self.scale_
            yx = yx - pull * np.outer(filters @ x, x)
            power -= pull * float(x @ x)
        yy = yx @ filters.T
        share = 1.0 if whole else self._share(count)
        self.output_covariance_ = self.output_covariance_ + share * (yy - self.output_covariance_)
        self._blend(np.diag(yy) / np.maximum(np.vecdot(filters, filters), 1e-30), power, share)
        return yx, yy

    def _measure_variances(self, X: Array, streaming: bool) -> None:
        """Update the variances from the latest rows, with the components as they now stand."""
        count = min(len(X), max(8192, 2**22 // X.shape[1]), 1 + int(min(self._memory(), len(X))))
        latest = np.arange(len(X) - count, len(X))
        drifting = streaming or self.forgetting is not None
        rows = latest if drifting else np.linspace(0, len(X) - 1, count).astype(int)
        with serial_blas():
            yx, _, power = self._averages(X, rows, components := self.components_)
        self._blend(np.vecdot(yx, components), power, self._share(len(X)) if streaming else 1.0)

    def _blend(self, variances: Array, power: float, share: float) -> None:
        old = self.output_variances_
        self.output_variances_ = old + share * (variances - old)
        self.input_variance_ += share * (power - self.input_variance_)

    def _share(self, count: int) -> float:
        """How much the latest `count` rows count."""
        return min(1.0, count * max(_AMNESIA / max(self.n_samples_seen_, 1), 1 / self._memory()))

    def _batch_sizes(self, n_rows: int, n_epochs: int | None) -> list[int]:
        free = 0 if self.batch_size else _FREE_WORK / self.weights_.size
        usual = max(math.ceil(_LEAST_ROWS / n_rows), int(free / n_rows))
        total = n_rows * (usual if n_epochs is None else n_epochs)
        most = min(n_rows, max(1, self._memory() / 4))
        largest = max(8192, 2**22 // self.n_features_in_)
        sizes: list[int] = []
        done = 0
        while done < total and (n_epochs is not None or done < n_rows or len(sizes) < _MOST_STEPS):
            grown = min(max((self.n_samples_seen_ + done) // 3, 256), largest)
            sizes.append(int(min(self.batch_size or grown, most, total - done)))
            done += sizes[-1]
        return sizes

    def _train_in_batches(
        self, X: Array, n_epochs: int | None, rng: np.random.Generator | None
    ) -> Iterator[Step]:
        order = Strided(len(X), rng if self.forgetting is None else None)
        sizes = self._batch_sizes(len(X), n_epochs)
        total = sum(sizes)
        should_settle = False
        for step, (count, done) in enumerate(zip(sizes, accumulate(sizes), strict=True), 1):
            rows = order.next(count)
            filters = self._filters()
            whole = rng is not None and count == len(X)  # An exact batch can count fully.
            if self.centre and not self.n_samples_seen_:
                self.mean_ = X[rows].mean(axis=0, dtype=np.float64)
            self.n_samples_seen_ += count
            yx, yy = self._absorb(self._averages(X, rows, filters), filters, count, whole)
            self._step_on_batch(yx, yy, 1.0 if whole else self._share(count), count)
            yield Step(step, len(sizes), done / total)
            should_settle = whole and n_epochs is None
            if should_settle and np.abs(self.components_ - unit_rows(filters)).max() < _SETTLED:
                break
        if self.learning_rate is None and rng is not None and sizes:
            self._sort_components()
        finds_components = not self._recipe().constraint.non_negative
        if should_settle and finds_components and _unexplained(filters, yx) > 0.05:
            warnings.warn(_NOT_CONVERGED, ConvergenceWarning, stacklevel=8)

    def _step_on_batch(self, yx: Array, yy: Array, share: float, count: int) -> None:
        recipe = self._recipe()
        lateral_change = recipe.competition.mean_change(self.competition_state_, yy)
        if self.learning_rate is None:
            running = self.output_covariance_
            rate = recipe.rule.batch_step(self.weights_, yx, yy, running, 0.8 * share)
            self.competition_state_ += rate * lateral_change
        else:
            schedule = self._schedule(recipe)
            elapsed = min(self.n_samples_seen_ - count, schedule.horizon)
            rate = schedule.rate / (1 + elapsed / schedule.half_life)
            with np.errstate(over="ignore", invalid="ignore"):
                self.weights_ += rate * recipe.rule.mean_change(self.weights_, yx, yy)
                self.competition_state_ += rate * lateral_change
            self._check_weights()
        recipe.constraint.prepare(self.weights_)
        self._check_weights()

    def _sort_components(self) -> None:
        """Turn within the subspace: one pass is too few to part components of similar variance."""
        if not self._recipe().rule.sorts_components:
            return
        variances, turn = np.linalg.eigh(self.output_covariance_)
        turn = turn[:, ::-1] * np.where(np.diag(turn[:, ::-1]) < 0, -1, 1)
        self.weights_[:] = turn.T @ self.weights_
        self.output_variances_ = np.maximum(variances[::-1], 0)
        self.output_covariance_ = np.diag(self.output_variances_)


def _unexplained(filters: Array, yx: Array) -> float:
    """How far, in radians, one more exact step would turn the subspace. It is 0 at a solution."""
    basis = np.linalg.qr(filters.T).Q
    outside = yx - yx @ basis @ basis.T
    return float(np.linalg.norm(np.linalg.pinv(yx @ basis, rcond=1e-7) @ outside, axis=1).max())
