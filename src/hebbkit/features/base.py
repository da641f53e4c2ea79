"""What every layer that learns pattern by pattern shares."""

import copy
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type, frozen
from hebbkit.core.constraints import unit_rows
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, Lesionable, all_or_nothing
from hebbkit.core.loop import LayerState, Recipe, Schedule, present, rehearse
from hebbkit.core.progress import Callback, Progress
from hebbkit.data import parts as chunks
from hebbkit.data.door import as_rows, by_parts, opened
from hebbkit.data.order import Shuffled, Strided, stratified
from hebbkit.data.parts import Parts
from hebbkit.features.centring import of_centred

_WATCHED_STEPS = 200
_CHUNK_VALUES = 2**24  # weights times patterns between checks for divergence and Ctrl-C


class Encoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A transformer with a row of `components_` per output."""

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class LayerBase(Lesionable, Encoder):
    """A layer that learns by a `Recipe`. Subclasses choose it, the schedule and the start.

    Attributes
    ----------
    weights_, components_ : ndarray of shape (units, features)
    mean_ : ndarray
        The running mean that is subtracted from the input; zeros if it is not centred.
    competition_state_, rule_state_ : ndarray
        Such as lateral weights, win frequencies or BCM's thresholds.
    """

    n_components: Any
    n_epochs: int | None
    random_state: checks.Seed
    _state: LayerState

    @all_or_nothing
    def fit(self, X: Data, y: object = None, *, callback: Callback | None = None) -> Self:
        """Learn from fresh weights. `callback` sees the weights as they change, and can stop.

        Of a Dask collection or a large file, a layer learns from an even sample.
        """
        X, rng = opened(X), checks.generator(self.random_state)
        if isinstance(X, Parts) and getattr(self, "forgetting", None) is not None:
            self.__dict__.pop("_state", None)  # The order matters, so a sample will not do.
            return self.partial_fit(X)
        parts = self._parts(X) if isinstance(X, Parts) else None
        rows = as_rows(self, X, reset=True) if parts is None else self._sample(parts, rng)
        self._begin(rows, rng)
        epochs = (
            None if self.n_epochs is None else checks.whole("n_epochs", self.n_epochs, 0, 10**7)
        )
        for step, n_steps, fraction in self._train(rows, epochs, rng, callback is not None):
            if callback and callback(Progress(step, n_steps, fraction, self.components_.copy())):
                return self
        if parts is not None and epochs != 0:
            self._finish(parts)
        return self

    @all_or_nothing
    def partial_fit(self, X: Data, y: object = None) -> Self:
        """Present each row once, in order. If this fails, the layer stays as it was."""
        if isinstance(X := opened(X), Parts):
            for part in X:
                self.partial_fit(part)
            return self
        first = not hasattr(self, "_state")
        rows = as_rows(self, X, reset=first)
        if first:
            self._begin(rows, checks.generator(self.random_state))
        self._state = copy.deepcopy(self._state)
        for _ in self._train(rows, 1, None, watched=False):
            pass
        return self

    @by_parts
    def net_input(self, X: Data) -> Array:
        """(rows, units): how well each unit matches each row, before competition."""
        return self._by_blocks(X, lambda rows: self._recipe.match(self.weights_, rows))

    @by_parts
    def transform(self, X: Data) -> Array:
        """(rows, units): the units' activity."""
        net, dead = self.net_input(X), self._dead_units()
        net[:, dead] = 0 if self._recipe.competition.graded else -np.inf
        activity = self._recipe.competition(net, self._state.competition)
        activity[:, dead] = 0
        return activity

    @property
    def weights_(self) -> Array:
        """(units, features)"""
        return self._state.weights

    @property
    def components_(self) -> Array:
        """(units, features): what each unit detects."""
        return self._state.weights

    @property
    def mean_(self) -> Array:
        """What is subtracted from the input."""
        return self._state.mean

    @property
    def competition_state_(self) -> Array:
        """Lateral weights, or win frequencies."""
        return self._state.competition

    @property
    def rule_state_(self) -> Array:
        """The rule's running state."""
        return self._state.rule

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def _by_blocks(self, X: Data, answer: Callable[[Array], Array]) -> Array:
        """(rows, units): a function of centred rows, which are converted a few at a time."""
        return of_centred(as_rows(self, X), self.mean_, len(self.weights_), answer)

    def _parts(self, X: Parts) -> Parts:
        as_rows(self, X.head(), reset=True)
        return X.measured().then(partial(as_rows, BaseEstimator(), reset=True))

    def _sample(self, parts: Parts, rng: np.random.Generator) -> Array:
        n_rows, most = parts.starts[-1], 1 + chunks.MOST_HELD // (self.n_features_in_ + 4)
        sample = parts.take(stratified(n_rows, min(n_rows, most), rng))
        if not np.isfinite(sample).all():  # Name the row by its place in X.
            list(parts.map(checks.require_finite))
        return np.asarray(sample)

    def _finish(self, parts: Parts) -> None:
        """Learn what can be learned from sums over all the rows."""

    def _compose(self, sample: Array) -> tuple[Recipe, Schedule]:
        """The pieces and schedule, given a finite sample of the first rows seen."""
        raise NotImplementedError

    def _n_units(self, n_features: int) -> int:
        return checks.whole("n_components", self.n_components)

    def _start(self, sample: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        return unit_rows(rng.standard_normal(shape))

    def _default_updates(self) -> int:
        return 20_000

    def _begin(self, rows: Array, rng: np.random.Generator) -> None:
        shape = self._n_units(rows.shape[1]), rows.shape[1]
        checks.weight_count(math.prod(shape))
        size = max(min(2**16 // shape[1], 4096), 128, shape[0])
        sample = rows[Strided(len(rows), rng).next(min(size, len(rows)))].astype(np.float64)
        if not np.isfinite(sample).all():
            checks.require_finite(rows)
        self._recipe, self._schedule = self._compose(sample)
        weights = np.array(self._start(sample, shape, rng), float_type(rows), order="C")
        if weights.shape != shape:
            raise InputError(f"init must have shape {shape}; got {weights.shape}.")
        checks.require_finite(weights, "init")
        self._recipe.constraint.prepare(weights)
        states = (
            self._recipe.competition.initial_state(shape[0]),
            self._recipe.rule.initial_state(weights),
        )
        competition, rule = (np.array(state, weights.dtype, ndmin=1) for state in states)
        self._state, self._damage = LayerState(weights, competition, rule, np.zeros(shape[1])), ()
        rehearse(self._recipe, self._state, sample[0].astype(weights.dtype))

    def _train(
        self, rows: Array, epochs: int | None, rng: np.random.Generator | None, watched: bool
    ) -> Iterator[tuple[int, int, float]]:
        """Learn, yielding the step, the number of steps and the share done. `rng` shuffles."""
        dtype, direct = self.weights_.dtype, rows.size <= chunks.PART_VALUES
        direct = direct or (rows.dtype == dtype and rows.flags.c_contiguous)
        X = frozen(rows, dtype) if direct else rows
        total = len(X) * (math.ceil(self._default_updates() / len(X)) if epochs is None else epochs)
        drifting = self._schedule.memory < np.inf
        order = Strided(len(X)) if rng is None or drifting else Shuffled(len(X), rng)
        chunk = max(
            1,
            min(
                _CHUNK_VALUES // self.weights_.size, 2**18, 2**20 if direct else 2**20 // X.shape[1]
            ),
        )
        ends = np.arange(chunk, total + chunk, chunk).clip(max=total)
        if watched and total:  # Weights move fastest at first, so look more often then.
            ends = np.union1d(
                ends, np.ceil(np.linspace(0, 1, _WATCHED_STEPS + 1)[1:] ** 2 * total).astype(int)
            )
        for step, count in enumerate(np.diff(ends, prepend=0), 1):
            picks = order.next(count)
            batch = (X, picks) if direct else (frozen(X[picks], dtype), np.arange(count))
            present(self._recipe, self._schedule, self._state, *batch)
            if not math.isfinite(self._state.power):
                checks.require_finite(rows)
            self._check()
            yield step, len(ends), ends[step - 1] / total

    def _check(self) -> None:
        with np.errstate(over="ignore"):
            squares = self.weights_**2
        checks.require_bounded(
            squares, "Lower the rate, or use a rule or constraint that bounds them."
        )
        self._keep_damage()


def chosen_schedule(rate: float | None, half_life: float | None, default: Schedule) -> Schedule:
    """`default`, unless the user gave a rate: that is taken as it is, and constant by default."""
    if rate is not None:
        default = Schedule(checks.real("learning_rate", rate, above=0), centre=default.centre)
    if half_life is not None:
        default = default._replace(half_life=checks.real("half_life", half_life, above=0))
    return default


def given_start(
    init: Any, sample: Array, shape: tuple[int, int], rng: np.random.Generator
) -> Array:
    """Starting weights: "random" directions, a "sample" of rows, or an array."""
    if not isinstance(init, str):
        return np.asarray(init)
    if checks.one_of("init", init, ("random", "sample")) == "random":
        return unit_rows(rng.standard_normal(shape))
    return np.asarray(sample[rng.choice(len(sample), shape[0], replace=len(sample) < shape[0])])
