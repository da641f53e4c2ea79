"""Principal components by Hebbian learning."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted

from hebbkit.core import checks, lateral, rules
from hebbkit.core.arrays import Array, Data, unit_scale
from hebbkit.core.competition import Linear
from hebbkit.core.constraints import Constraint, Orthonormal, SharedInputs, UnitLength, unit_rows
from hebbkit.core.errors import InputError
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.matching import Dot
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.data.door import by_parts
from hebbkit.data.order import Strided
from hebbkit.data.parts import Parts
from hebbkit.features import minibatch
from hebbkit.features.averages import Averages, checked_averages, part_sums
from hebbkit.features.base import LayerBase, chosen_schedule
from hebbkit.features.layer import GRADED

RECIPES = {
    name: Recipe(Dot(), *pieces)
    for name, pieces in {
        "sanger": (Linear(), rules.Sanger(), Constraint()),
        "rubner-tavan": (lateral.RubnerTavan(), rules.Hebb(), UnitLength()),
        "apex": (lateral.Apex(), rules.Oja(), Constraint()),
        "ccipca": (Linear(), rules.CCIPCA(), Constraint()),
        "subspace": (Linear(), rules.Subspace(), Constraint()),
        "symmetric": (Linear(), rules.Hebb(), Orthonormal()),
        "foldiak": (lateral.Foldiak(), rules.Oja(), Constraint()),
        "similarity-matching": (lateral.SimilarityMatching(), rules.Leaky(), Constraint()),
        "specialising": (Linear(), rules.Relative(), SharedInputs()),
    }.items()
}

# These two keep running means, so their rate has no unit.
_SCHEDULES = {"ccipca": Schedule(0.75, 4), "similarity-matching": Schedule(0.4, 5)}
# These are stable only in small steps, so on all but small tables they go pattern by pattern.
_GRADUAL = ("rubner-tavan", "apex", "foldiak", "specialising")
_AMNESIA = 4.0  # A batch counts this many times its share of the rows so far.
_LEAST_ROWS = 50_000
_FREE_WORK = 1e9  # multiply-adds: about what a user does not notice
_MOST_STEPS = 5000
_SETTLED = 1e-5


class HebbianPCA(LayerBase):
    """Principal components from a stream, in memory that does not grow with the rows.

    Parameters
    ----------
    n_components : int, optional
        By default 2, or 1 for a single feature.
    rule : str or Rule
        Hierarchical rules find the components in order: "sanger", "ccipca", and by lateral
        inhibition "rubner-tavan" and "apex". Heterarchical ones find an unordered basis of the
        same subspace: "subspace", "symmetric", "foldiak" and "similarity-matching". Under
        "specialising", units divide the inputs among them.
    batch_size : int, optional
        1 learns pattern by pattern, as a `Rule` object always does. By default batches grow
        from 256 rows as the estimate improves.
    learning_rate, half_life : float, optional
        The rate at row t is ``learning_rate / (1 + t / half_life)``. The default needs no tuning.
        With a given rate, `batch_size` defaults to 1.
    n_epochs : int, optional
        By default one pass over a large table, and as many as a small one needs.
    forgetting : float, optional
        The share of the past that each row displaces, such as 0.001, to follow a drifting stream.
    centre : bool
        Subtract the running mean. Without it, the mean tends to take the first component.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional

    Attributes
    ----------
    components_ : ndarray of shape (n_components, features)
        Each output's filter, lateral weights included, scaled to length 1.
    explained_variance_, explained_variance_ratio_ : ndarray
        Each output's variance: exact for a small table, and otherwise a running estimate.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 3)) * [1, 5, 2]
    >>> np.abs(HebbianPCA(2, random_state=0).fit(X).components_).round(1)
    array([[0., 1., 0.],
           [0., 0., 1.]])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        rule: str | rules.Rule = "sanger",
        batch_size: int | None = None,
        learning_rate: float | None = None,
        half_life: float | None = None,
        n_epochs: int | None = None,
        forgetting: float | None = None,
        centre: bool = True,
        random_state: checks.Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.rule = rule
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.half_life = half_life
        self.n_epochs = n_epochs
        self.forgetting = forgetting
        self.centre = centre
        self.random_state = random_state
        self.n_jobs = n_jobs

    @by_parts
    def transform(self, X: Data) -> Array:
        """(rows, n_components): the rows' coordinates."""
        check_is_fitted(self)
        across, mean = self.components_.T, self.mean_
        out = self._by_blocks(X, lambda rows: rows @ across.astype(rows.dtype, copy=False))
        out -= (mean - mean.astype(out.dtype)) @ across  # What rounding the mean left out.
        return out

    def inverse_transform(self, Y: Data) -> Array:
        """The points in the components' subspace that have these coordinates."""
        check_is_fitted(self)
        codes, components = check_array(Y, dtype=[np.float64, np.float32]), self.components_
        if codes.shape[1] != len(components):
            raise InputError(
                f"Y has {codes.shape[1]} columns, but there are {len(components)} components."
            )
        return np.asarray(codes @ np.linalg.pinv(components).T + self.mean_, codes.dtype)

    @property
    def components_(self) -> Array:
        """(n_components, features): the outputs' filters, of length 1."""
        return unit_rows(minibatch.filters_of(self._recipe, self._state))

    @property
    def explained_variance_(self) -> Array:
        """The variance of each output."""
        return np.asarray(self._variances / self._schedule.scale**2)

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each output's share of the total variance."""
        return np.asarray(self._variances / (self._total or 1))

    def _n_units(self, n_features: int) -> int:
        wanted = min(2, n_features) if self.n_components is None else self.n_components
        if checks.whole("n_components", wanted) > n_features:
            raise InputError(f"n_components is {wanted}, but X has only n_features={n_features}.")
        return wanted

    def _compose(self, sample: Array) -> tuple[Recipe, Schedule]:
        # Later components are weaker, so the rate must stay high for longer.
        default = GRADED._replace(half_life=150 * max(3, self._n_units(sample.shape[1])))
        if isinstance(self.rule, rules.Rule):
            recipe = RECIPES["sanger"]._replace(rule=self.rule)
        else:
            name = checks.one_of("rule", self.rule, RECIPES)
            recipe, default = RECIPES[name], _SCHEDULES.get(name, default)
        spread = sample - sample.mean(axis=0) if self.centre and len(sample) > 1 else sample
        scale = unit_scale(np.abs(spread).max())
        scale *= unit_scale(math.sqrt(np.vecdot(spread * scale, spread * scale).mean()))
        schedule = chosen_schedule(
            self.learning_rate,
            self.half_life,
            default._replace(centre=bool(self.centre), scale=scale),
        )
        if self.forgetting is not None:
            memory = 1 / checks.real("forgetting", self.forgetting, above=0, at_most=0.5)
            horizon = (
                memory * schedule.rate * schedule.half_life / 4 if schedule.relative else 3 * memory
            )
            schedule = schedule._replace(memory=memory, horizon=min(horizon, 1e18))
        return recipe, schedule

    def _start(self, sample: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        self._variances, self._total = np.zeros(shape[0]), 0.0
        self._covariance = np.zeros((shape[0], shape[0]))
        if self.rule == "specialising":
            return rng.uniform(0.30, 0.37, shape)
        return np.asarray(np.linalg.qr(rng.standard_normal(shape).T).Q.T)

    def _default_updates(self) -> int:
        return _LEAST_ROWS

    def _train(
        self, rows: Array, epochs: int | None, rng: Any, watched: bool
    ) -> Iterator[tuple[int, int, float]]:
        size = None if self.batch_size is None else checks.whole("batch_size", self.batch_size)
        gradual = self.rule in _GRADUAL and (len(rows) > 2000 or rng is None)
        if not isinstance(self.rule, str) or (size is None and (self.learning_rate or gradual)):
            size = 1
        with serial_blas():
            if size == 1:
                with contextlib.suppress(GeneratorExit):  # The callback may stop it.
                    yield from super()._train(rows, epochs, rng, watched)
                self._measure(rows, rng is None)
            else:
                yield from self._train_in_batches(rows, epochs, size, rng)

    def _averages(self, X: Array, rows: Array, filters: Array) -> Averages:
        threads = thread_count(self.n_jobs)
        return checked_averages(X, rows, self.mean_, self._schedule.scale, filters, threads)

    def _finish(self, parts: Parts) -> None:
        """One exact step on all the rows, whose sums are taken where the parts are."""
        filters, starts = minibatch.filters_of(self._recipe, self._state), parts.starts
        threads = 1 if parts.remote else thread_count(self.n_jobs)
        each = partial(part_sums, self.mean_, self._schedule.scale, filters, threads)
        sums = parts.reduce(each, Averages.plus)
        gradual = (
            self.rule in _GRADUAL or not isinstance(self.rule, str) or bool(self.learning_rate)
        )
        self._state.seen = int(starts[-1])
        self._take_batch(sums.times(1 / starts[-1]), filters, self._state.seen, True, not gradual)
        if self.rule == "sanger" and not gradual:
            self._sort_components()

    def _take_batch(
        self, batch: Averages, filters: Array, count: int, whole: bool, learn: bool = True
    ) -> Array:
        """Update the mean, variances and weights from a batch. Returns its centred Hebbian term."""
        (yx, x, power), schedule, state = batch, self._schedule, self._state
        if schedule.centre:
            pull = 1 if whole else min(1, count / min(state.seen, schedule.memory))
            state.mean = state.mean + pull * x / schedule.scale
            yx, power = yx - pull * np.outer(filters @ x, x), power - pull * float(x @ x)
        yy, share = yx @ filters.T, 1.0 if whole else self._share(count, state.seen)
        self._covariance = self._covariance + share * (yy - self._covariance)
        self._blend(np.diag(yy) / np.maximum(np.vecdot(filters, filters), 1e-30), power, share)
        if learn:
            self._learn_batch(yx, yy, share, count)
            self._check()
        return yx

    def _measure(self, X: Array, streaming: bool) -> None:
        """Update the variances from the latest rows, with the components as they now stand."""
        count = min(
            len(X), max(8192, 2**22 // X.shape[1]), 1 + int(min(self._schedule.memory, len(X)))
        )
        latest = np.arange(len(X) - count, len(X))
        drifting = streaming or self.forgetting is not None
        rows = latest if drifting else np.linspace(0, len(X) - 1, count).astype(int)
        yx, _, power = self._averages(X, rows, components := self.components_)
        share = self._share(len(X), self._state.seen) if streaming else 1.0
        self._blend(np.vecdot(yx, components), power, share)

    def _blend(self, variances: Array, power: float, share: float) -> None:
        self._variances = self._variances + share * (variances - self._variances)
        self._total += share * (power - self._total)

    def _share(self, count: int, seen: int) -> float:
        """How much the latest `count` of `seen` rows count."""
        return min(1.0, count * max(_AMNESIA / max(seen, 1), 1 / self._schedule.memory))

    def _batch_sizes(self, n_rows: int, epochs: int | None, size: int | None) -> list[int]:
        free = _FREE_WORK / self.weights_.size if epochs is None and size is None else 0
        usual = max(math.ceil(_LEAST_ROWS / n_rows), int(free / n_rows))
        total = n_rows * (usual if epochs is None else epochs)
        most = min(n_rows, max(1, self._schedule.memory / 4))
        largest = max(8192, 2**22 // self.weights_.shape[1])
        sizes: list[int] = []
        done = 0
        while done < total and (epochs is not None or done < n_rows or len(sizes) < _MOST_STEPS):
            grown = min(max((self._state.seen + done) // 3, 256), largest)
            sizes.append(int(min(size or grown, most, total - done)))
            done += sizes[-1]
        return sizes

    def _train_in_batches(
        self, X: Array, epochs: int | None, size: int | None, rng: Any
    ) -> Iterator[tuple[int, int, float]]:
        recipe, schedule, state = self._recipe, self._schedule, self._state
        order = Strided(len(X), rng if self.forgetting is None else None)
        sizes, done, exact = self._batch_sizes(len(X), epochs, size), 0, False
        total = sum(sizes)
        for step, count in enumerate(sizes, 1):
            rows, filters = order.next(count), minibatch.filters_of(recipe, state)
            whole = rng is not None and count == len(X)  # An exact batch can count fully.
            if schedule.centre and not state.seen:
                state.mean = X[rows].mean(axis=0, dtype=np.float64)
            state.seen, done = state.seen + count, done + count
            yx = self._take_batch(self._averages(X, rows, filters), filters, count, whole)
            yield step, len(sizes), done / total
            exact = whole and epochs is None
            if exact and np.abs(self.components_ - unit_rows(filters)).max() < _SETTLED:
                break
        if self.rule == "sanger" and self.learning_rate is None and rng is not None and sizes:
            self._sort_components()
        if exact and self.rule != "specialising" and minibatch.unexplained(filters, yx) > 0.05:
            advice = "Standardise the columns, or use rule='sanger'."
            warnings.warn(
                f"The components have not converged. {advice}", ConvergenceWarning, stacklevel=4
            )

    def _sort_components(self) -> None:
        """Turn within the subspace: one pass is too few to part components of similar variance."""
        variances, turn = np.linalg.eigh(self._covariance)
        turn = turn[:, ::-1] * np.where(np.diag(turn[:, ::-1]) < 0, -1, 1)
        self._state.weights[:] = turn.T @ self._state.weights
        self._variances = np.maximum(variances[::-1], 0)
        self._covariance = np.diag(self._variances)

    def _learn_batch(self, yx: Array, yy: Array, share: float, count: int) -> None:
        recipe, state = self._recipe, self._state
        if self.learning_rate is None:
            minibatch.take_step(recipe, state, yx, yy, self._covariance, 0.8 * share)
            return
        elapsed = min(state.seen - count, self._schedule.horizon)
        rate = self._schedule.rate / (1 + elapsed / self._schedule.half_life)
        with np.errstate(over="ignore", invalid="ignore"):
            change, link_change = minibatch.mean_changes(recipe, state, yx, yy)
            state.weights += rate * change
            state.competition += rate * link_change
        self._check()
        recipe.constraint.prepare(state.weights)
