"""What every layer that learns pattern by pattern shares."""

import copy
import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from hebbkit.core import checks, compiling
from hebbkit.core.allowed import ARRAY, OneOf, Whole
from hebbkit.core.arrays import Array, Data, float_type, frozen
from hebbkit.core.competition import Competition
from hebbkit.core.constraints import unit_rows
from hebbkit.core.damage import Lesionable
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.loop import LayerArrays, Recipe, Schedule, present, rehearse
from hebbkit.core.matching import Match
from hebbkit.core.progress import Step
from hebbkit.data import parts
from hebbkit.data.door import as_rows, by_parts
from hebbkit.data.order import Shuffled, Strided
from hebbkit.features.centring import of_centred
from hebbkit.features.encoder import OnlineEncoder, Rows

INIT = OneOf("random", "sample") | ARRAY

_WATCHED_STEPS = 200
_STEP_WORK = 2**24  # weights times patterns between checks for divergence and Ctrl-C


class LayerBase(OnlineEncoder, Lesionable[Rows]):
    """A layer that learns by a `Recipe`. Subclasses choose it, the schedule and the start.

    The recipe and schedule are worked out from the settings at each call, so a change is honoured.
    Of a Dask collection or a large file, `fit` learns from an even sample.

    Parameters
    ----------
    n_components
        The number of units.
    learning_rate
        By default, a falling rate that suits the input. A given rate is used as it is.
    half_life
        The rate at pattern t is ``learning_rate / (1 + t / half_life)``.
    n_epochs
        Shuffled passes in `fit`. By default, enough for 20,000 patterns, or as the rule asks.
    init
        The weights to start from: "random" directions, a "sample" of rows, or (units, features).

    Attributes
    ----------
    weights_, components_ : ndarray of shape (units, features)
    mean_ : ndarray of shape (features,)
        The running mean that is subtracted from the input; zeros if it is not centred.
    mean_square_ : float
        The running mean of the input's squared length, after centring and scaling.
    competition_state_, rule_state_ : ndarray
        Such as lateral weights, win frequencies or BCM's thresholds.
    n_samples_seen_ : int
        The number of patterns presented.
    """

    n_epochs: int | None = setting(Whole(0, 10**7), default=None)

    weights_: Array = state()
    mean_: Array = state()
    mean_square_: float = state(start=0.0)
    competition_state_: Array = state()
    rule_state_: Array = state()

    @by_parts
    def net_input(self, X: Data) -> Array:
        """How well each unit matches each row, before competition.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection

        Returns
        -------
        ndarray of shape (rows, units)
        """
        self._ready()
        return self._net_input(self._recipe(), as_rows(self, X))

    @by_parts
    def transform(self, X: Data) -> Array:
        """The units' activity.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection

        Returns
        -------
        ndarray of shape (rows, units)
        """
        self._ready()
        recipe = self._recipe()
        net = self._net_input(recipe, as_rows(self, X))
        if self.damage_:
            net[:, self._dead_units()] = 0 if recipe.competition.graded else -np.inf
        activity = self._repeatably(recipe.competition, net)(net, self.competition_state_)
        if self.damage_:
            activity[:, self._dead_units()] = 0
        return activity

    @property
    def components_(self) -> Array:
        """What each unit detects, as (units, features)."""
        return self.weights_

    def _recipe(self) -> Recipe:
        """The pieces. A `fixed` setting is read from `started_with_`, since it suits the state."""
        raise NotImplementedError

    def _schedule(self, recipe: Recipe) -> Schedule:
        raise NotImplementedError

    def _measure_input(self, sample: Array) -> None:
        """Record anything about the first rows that the recipe or schedule is relative to."""

    def _initial_weights(self, sample: Array, n_units: int, rng: np.random.Generator) -> Array:
        return chosen_weights("random", sample, n_units, rng)

    def _n_units(self) -> int:
        return int(self.n_components)

    def _default_patterns(self, recipe: Recipe) -> int:
        return recipe.rule.n_patterns

    def _start(self, given: Rows) -> None:
        assert given.rng
        rows = given.held
        shape = self._n_units(), rows.shape[1]
        checks.weight_count(math.prod(shape))
        size = max(min(2**16 // shape[1], 4096), 128, shape[0])
        sample = rows[given.scattered.next(min(size, len(rows)))].astype(np.float64)
        if not np.isfinite(sample).all():
            checks.require_finite(rows)
        self.mean_ = np.zeros(shape[1])
        self._measure_input(sample)
        recipe = self._recipe()
        has_own = compiling.own_names(recipe)
        seed = self._seed() if compiling.may_draw(recipe) else 0
        with compiling.rehearsing(recipe, seed) if has_own else nullcontext():
            dtype = float_type(rows)
            start = self._initial_weights(sample, shape[0], given.rng)
            self.weights_ = np.array(start, dtype, order="C")
            if self.weights_.shape != shape:
                raise InputError(f"init must have shape {shape}; got {self.weights_.shape}.")
            checks.require_finite(self.weights_, "init")
            recipe.constraint.prepare(self.weights_)
            competition_state = recipe.competition.initial_state(shape[0])
            self.competition_state_ = np.array(competition_state, dtype, ndmin=1)
            self.rule_state_ = np.array(recipe.rule.initial_state(self.weights_), dtype, ndmin=1)
            if has_own:
                rehearse(recipe, self._arrays(), sample[0].astype(dtype))

    def _steps(self, given: Rows, watched: bool) -> Iterator[Step]:
        return self._train(given.held, self.n_epochs, given.rng, watched)

    def _further_steps(self, given: Rows, watched: bool) -> Iterator[Step]:
        for name in ("weights_", "competition_state_", "rule_state_", "mean_"):
            setattr(self, name, getattr(self, name).copy())
        return super()._further_steps(given, watched)

    def _learn_part(self, rows: Array) -> None:
        for _ in self._train(rows, 1, None, watched=False):
            pass

    def _train(
        self, rows: Array, n_epochs: int | None, rng: np.random.Generator | None, watched: bool
    ) -> Iterator[Step]:
        """Learn in place, pattern by pattern. Without `rng`, the rows keep their order."""
        recipe = self._recipe()
        schedule = self._schedule(recipe)
        dtype = self.weights_.dtype
        whole = rows.size <= parts.PART_VALUES or (rows.dtype == dtype and rows.flags.c_contiguous)
        X = frozen(rows, dtype) if whole else rows  # Otherwise each step converts its own rows.
        if n_epochs is None:
            n_epochs = math.ceil(self._default_patterns(recipe) / len(X))
        drifting = schedule.memory < np.inf
        order = Strided(len(X)) if rng is None or drifting else Shuffled(len(X), rng)
        most_rows = 2**18 if whole else 2**20 // max(X.shape[1], 4)
        most = min(_STEP_WORK // self.weights_.size, most_rows)
        ends = _step_ends(len(X) * n_epochs, max(most, 1), watched)
        with compiling.runner(recipe, self._seed) as run:
            for step, (start, end) in enumerate(zip([0, *ends], ends, strict=False), 1):
                picks = order.next(end - start)
                batch = (X, picks) if whole else (frozen(X[picks], dtype), np.arange(len(picks)))
                so_far = self.n_samples_seen_, self.mean_square_
                self.mean_square_ = run(present, recipe, schedule, self._arrays(), *batch, *so_far)
                self.n_samples_seen_ += len(picks)
                if not math.isfinite(self.mean_square_):
                    checks.require_finite(rows)
                self._check_weights()
                yield Step(step, len(ends), end / ends[-1])

    def _codes(self, Y: Data) -> Array:
        """Checked outputs, for `inverse_transform`."""
        self._ready()
        codes: Array = check_array(Y, dtype=[np.float64, np.float32])
        if codes.shape[1] != (count := len(self.weights_)):
            raise InputError(f"Y has {codes.shape[1]} columns, but there are {count} components.")
        return codes

    def _arrays(self) -> LayerArrays:
        return LayerArrays(self.weights_, self.competition_state_, self.rule_state_, self.mean_)

    def _check_weights(self) -> None:
        with np.errstate(over="ignore"):
            squares = self.weights_**2
        advice = "Lower the rate, or use a rule or constraint that bounds them."
        checks.require_bounded(squares, advice)
        self._keep_damage()

    def _net_input(self, recipe: Recipe, rows: Array) -> Array:
        def answer(centred: Array) -> Array:
            return self._repeatably(recipe.match, centred)(self.weights_, centred)

        return of_centred(rows, self.mean_, len(self.weights_), answer)

    def _seed(self) -> int:
        """A seed for pieces that draw random numbers. It takes none from the layer's own stream."""
        rng = checks.generator(copy.deepcopy(self.random_state))
        return int(rng.integers(2**32)) + self.n_samples_seen_

    def _repeatably(self, piece: Match | Competition, given: Array) -> Callable[..., Array]:
        """A piece to answer with, whose random numbers follow from the seed and what is `given`."""
        if not compiling.may_draw([piece]):
            return piece
        return compiling.rehearsing([piece], self._seed() + zlib.crc32(given.tobytes()))(piece)


def chosen_schedule(rate: float | None, half_life: float | None, default: Schedule) -> Schedule:
    """`default`, unless the user gave a rate: that is taken as it is, and constant by default."""
    if rate is not None:
        default = Schedule(rate, centre=default.centre)
    return default if half_life is None else default._replace(half_life=half_life)


def chosen_weights(init: ArrayLike, sample: Array, n_units: int, rng: np.random.Generator) -> Array:
    """The starting weights that a setting of `INIT` asks for."""
    if not isinstance(init, str):
        return np.asarray(init)
    if init == "random":
        return unit_rows(rng.standard_normal((n_units, sample.shape[1])))
    return np.asarray(sample[rng.choice(len(sample), n_units, replace=len(sample) < n_units)])


def _step_ends(n_patterns: int, most: int, watched: bool) -> list[int]:
    """How many patterns have been presented at the end of each step."""
    ends = [min(end, n_patterns) for end in range(most, n_patterns + most, most)]
    if watched and n_patterns:  # Weights move fastest at first, so look more often then.
        shares = np.linspace(0, 1, _WATCHED_STEPS + 1)[1:] ** 2
        return sorted({*ends, *map(math.ceil, shares * n_patterns)})
    return ends
