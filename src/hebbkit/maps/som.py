"""Kohonen's self-organising map."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.errors import CellError, InputError
from hebbkit.core.estimator import all_or_nothing
from hebbkit.core.progress import Callback
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.maps import schedule
from hebbkit.maps.batch import train_batch
from hebbkit.maps.grid import Grid
from hebbkit.maps.neighbourhood import NEIGHBOURHOODS, Neighbourhood, Spread
from hebbkit.maps.online import train_online
from hebbkit.maps.rows import Rows, checked_weights
from hebbkit.maps.space import METRICS, Space
from hebbkit.maps.start import STARTS, Survey
from hebbkit.maps.trained import Reference, TrainedMap

ALGORITHMS = ("auto", "batch", "online")
MAX_CODEBOOK_VALUES = 250_000_000
MAX_EPOCHS = 1_000_000

_REMEMBERED = 10_000  # training rows whose fit is kept, for thresholds and drift


class SOM(TrainedMap):
    """A self-organising map: prototypes on a grid, placed so that neighbours are alike.

    Each row picks its nearest unit, the *winner*, and pulls that unit and its grid neighbours
    towards itself. The neighbourhood starts wide, which orders the map, and narrows, which fits
    it to the data. The data are never rescaled; `TableMap` standardises columns first.

    Parameters
    ----------
    shape : (int, int), optional
        Rows and columns; ``(1, n)`` is a chain. By default about 5 sqrt(rows of data) units, and
        at most 2,500.
    lattice : {"hex", "rect"}
    wrap : bool
        Make a torus, or of a chain a ring. A hexagonal torus needs an even number of rows.
    metric : {"euclidean", "cosine", "correlation", "manhattan"}
        Units are means; under Manhattan distance, medians. Missing values (NaN) are left out of
        both distances and updates.
    feature_weights : array, optional
        Each feature's weight in the sum that makes a distance. One of weight 0 is only mapped.
    blocks : list of (columns, weight), optional
        Groups of features that each count by their weight, whatever their number and variance.
        The features in no group make one more, of weight 1.
    n_clusters : int, optional
        For `unit_clusters_`. By default the number is chosen.
    neighbourhood : {"gaussian", "bubble"} or Neighbourhood
        The Gaussian's standard deviation, or the bubble's radius, is sigma.
    algorithm : {"auto", "batch", "online"}
        "batch" makes `n_epochs` passes over all rows. "auto" makes batch steps on samples, sized
        to the neighbourhood, and a last one on all rows. "online" is Kohonen's rule, with
        ``n_epochs * rows`` updates.
    n_epochs : int, optional
        By default 10 to 25 steps for "auto", 10 passes for "batch", and 500 updates per unit
        for "online". With 0, the map stays at its start.
    sigma_start, sigma_end : float, optional
        The neighbourhood's width in the first and last step, in units of the grid. A smaller
        `sigma_end` fits the rows more closely and keeps less order. If it is not given, "auto"
        ends by moving a few units into rare, distant groups of rows that have none.
    learning_rate, learning_rate_end : float
        The first and last rate of "online". The batch algorithms have no rate.
    init : {"pca", "sample", "random"} or array of shape (units, features)
        Start on the plane of the first principal axes, on random rows, at random within the
        range of the data, or from a given codebook.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same map, whatever `n_jobs` is.
    n_jobs : int, optional
        Threads. By default, all cores.

    Attributes
    ----------
    codebook_ : ndarray of shape (units, features)
        The prototypes, where ``unit = row * columns + column``.
    grid_ : Grid
    labels_ : ndarray of shape (rows,)
        The winner of each training row, under the final codebook.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, 3rd edition. Springer.

    Examples
    --------
    >>> colours = np.random.default_rng(0).random((1000, 3))
    >>> som = SOM(shape=(10, 12), random_state=0).fit(colours)
    >>> som.codebook_.shape, som.u_matrix().shape
    ((120, 3), (10, 12))
    >>> som.quantization_error(colours) < 0.15
    True
    """

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        lattice: str = "hex",
        wrap: bool = False,
        metric: str = "euclidean",
        feature_weights: Any = None,
        blocks: Sequence[tuple[Sequence[Any], float]] | None = None,
        n_clusters: int | None = None,
        neighbourhood: str | Neighbourhood = "gaussian",
        algorithm: str = "auto",
        n_epochs: int | None = None,
        sigma_start: float | None = None,
        sigma_end: float | None = None,
        learning_rate: float = 0.5,
        learning_rate_end: float = 0.01,
        init: str | ArrayLike = "pca",
        random_state: checks.Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.shape = shape
        self.lattice = lattice
        self.wrap = wrap
        self.metric = metric
        self.feature_weights = feature_weights
        self.blocks = blocks
        self.n_clusters = n_clusters
        self.neighbourhood = neighbourhood
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.sigma_start = sigma_start
        self.sigma_end = sigma_end
        self.learning_rate = learning_rate
        self.learning_rate_end = learning_rate_end
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_codebook(
        cls, codebook: ArrayLike, shape: tuple[int, int] | None = None, **settings: Any
    ) -> Self:
        """A ready map from prototypes: (units, features) and `shape`, or (rows, columns, features).

        `settings` are those of the constructor, such as `lattice` and `wrap`.
        """
        som = cls(shape, **settings)
        som._adopt(codebook)
        return som

    @all_or_nothing
    def fit(
        self,
        X: Data,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        callback: Callback | None = None,
    ) -> Self:
        """Learn a map of `X` (rows, features). `callback` sees each step, and can stop early."""
        rows = self._rows(X, reset=True)
        weights = (
            None
            if sample_weight is None
            else checked_weights("sample_weight", sample_weight, rows.shape[0])
        )
        data = Rows(rows, weights, self._space(rows.shape[1]), thread_count(self.n_jobs))
        online, rng = (
            checks.one_of("algorithm", self.algorithm, ALGORITHMS) == "online",
            checks.generator(self.random_state),
        )
        try:
            with serial_blas():
                if self.blocks is not None:
                    data = dataclasses.replace(
                        data, space=self._balanced(data.space, Survey(data, rng))
                    )
                survey, self.space_ = Survey(data, rng), data.space
                self.grid_, start = self._start(survey, rows.shape[1])
                train = self._train_online if online else self._train_batch
                self.codebook_ = train(data, start, survey, rng, callback)
                self.labels_, distances, *_ = self._winners(rows)
        except CellError:
            checks.require_finite(rows, allow_missing=True)  # Name its row in X, not in a sample.
            raise
        sample = data.draw(min(len(data), _REMEMBERED), rng)
        sample = sample[self.labels_[sample] >= 0]
        hits = np.bincount(self.labels_ + 1, weights, len(self.codebook_) + 1)[1:]
        self._reference, self._cache = Reference(hits, self.labels_[sample], distances[sample]), {}
        return self

    def fit_predict(self, X: Data, y: object = None, **options: Any) -> Array:
        """Fit, and return each row's winner."""
        return self.fit(X, **options).labels_

    def _adopt(self, codebook: ArrayLike) -> None:
        self.grid_, self.codebook_ = self._given("codebook", codebook)
        self.shape, self.n_features_in_ = self.grid_.shape, self.codebook_.shape[1]
        self.space_ = self._space(self.n_features_in_)

    def _features(self, columns: Sequence[Any]) -> list[int]:
        """The features that columns, by name or position, stand for."""
        names = {name: feature for feature, name in enumerate(self.prototype_names_)}
        return [
            names[checks.one_of("A column", column, names)]
            if isinstance(column, str)
            else checks.whole("A column", column, 0, len(names) - 1)
            for column in columns
        ]

    def _space(self, n_features: int) -> Space:
        weights = np.ones(n_features)
        if isinstance(self.feature_weights, dict):
            for column, weight in self.feature_weights.items():
                weights[self._features([column])] = weight
        elif self.feature_weights is not None:
            weights = self.feature_weights
        metric = checks.one_of("metric", self.metric, METRICS)
        return Space(metric, checked_weights("feature_weights", weights, n_features))

    def _balanced(self, space: Space, survey: Survey) -> Space:
        """The space in which each block's share of the spread is its share of the weight."""
        groups, shares = np.zeros(len(space.weights), int), [1.0]
        for columns, weight in self.blocks or ():
            if groups[features := self._features(columns)].any():
                raise InputError("A column is in two blocks.")
            groups[features] = len(shares)
            shares.append(checks.real("A block's weight", weight, above=0))
        spreads = space.weights * survey.variances ** (0.5 if space.metric == "manhattan" else 1)
        totals = np.bincount(groups, spreads, len(shares))
        weights = space.weights * (shares / np.where(totals > 0, totals, np.inf))[groups]
        return (
            Space(
                space.metric,
                weights * spreads.sum() / (weights @ np.divide(spreads, space.weights + 1e-300)),
            )
            if weights.any()
            else space
        )

    def _given(self, name: str, values: ArrayLike) -> tuple[Grid, Array]:
        """The grid and a private copy of a codebook that the user supplied."""
        given = np.asarray(values)
        shape = given.shape[:2] if self.shape is None and given.ndim == 3 else self.shape
        if shape is None:
            raise InputError(f"Give the map's shape, or {name} as (rows, columns, features).")
        grid = Grid(shape, self.lattice, self.wrap)
        if given.shape[:-1] not in (grid.shape, (grid.n_units,)) or not given.size:
            raise InputError(
                f"{name} must have one row for each of the {grid.n_units} units of a "
                f"{grid.shape[0]} x {grid.shape[1]} map; got an array of shape {given.shape}."
            )
        codebook = given.astype(float_type(given), order="C").reshape(grid.n_units, -1)
        checks.require_finite(codebook, name)
        return grid, codebook

    def _start(self, survey: Survey, n_features: int) -> tuple[Grid, Array]:
        if not isinstance(self.init, str):
            grid, codebook = self._given("init", self.init)
            if codebook.shape[1] != n_features:
                raise InputError(f"init has {codebook.shape[1]} features, but X has {n_features}.")
            return grid, codebook
        name = checks.one_of("init", self.init, STARTS)
        even_rows = bool(self.wrap) and self.lattice == "hex"
        shape = survey.default_shape(even_rows) if self.shape is None else self.shape
        grid = Grid(shape, self.lattice, self.wrap)
        checks.weight_count(grid.n_units * n_features, MAX_CODEBOOK_VALUES)
        return grid, survey.start(name, grid)

    def _neighbourhood(self) -> Neighbourhood:
        return checks.piece("neighbourhood", self.neighbourhood, Neighbourhood, NEIGHBOURHOODS)

    def _sigmas(self) -> tuple[float, float]:
        start, end = (
            None if value is None else checks.real(name, value, above=1e-6, at_most=1e6)
            for name, value in (("sigma_start", self.sigma_start), ("sigma_end", self.sigma_end))
        )
        stretch = self._neighbourhood().stretch
        if end is None:
            end = min(stretch * schedule.default_sigma_end(self.grid_), start or np.inf)
        if start is None:
            ordered = not isinstance(self.init, str) or self.init == "pca"
            start = max(stretch * schedule.default_sigma_start(self.grid_, ordered), end)
        if start < end:
            raise InputError(f"sigma_start ({start:g}) must not be below sigma_end ({end:g}).")
        return start, end

    def _epochs(self, default: int) -> int:
        given = self.n_epochs
        return default if given is None else checks.whole("n_epochs", given, 0, MAX_EPOCHS)

    def _train_batch(
        self, data: Rows, start: Array, survey: Survey, rng: Any, callback: Callback | None
    ) -> Array:
        auto = self.algorithm == "auto"
        if auto:
            count = self._epochs(schedule.auto_step_count(len(data)))
            steps = schedule.auto_steps(self.grid_, len(data), *self._sigmas(), count)
        else:
            sigmas = schedule.decay(*self._sigmas(), self._epochs(schedule.BATCH_EPOCHS))
            steps = [schedule.Step(sigma, len(data)) for sigma in sigmas]
        spread, rescue = Spread(self.grid_, self._neighbourhood()), auto and self.sigma_end is None
        return train_batch(
            data, start, survey.centre, spread, steps, rescue=rescue, rng=rng, callback=callback
        )

    def _train_online(
        self, data: Rows, start: Array, survey: Survey, rng: Any, callback: Callback | None
    ) -> Array:
        first = checks.real("learning_rate", self.learning_rate, above=0, at_most=1)
        last = checks.real("learning_rate_end", self.learning_rate_end, above=0, at_most=1)
        checks.require_finite(data.X, allow_missing=True)
        return train_online(
            data,
            start,
            survey,
            Spread(self.grid_, self._neighbourhood()),
            self._epochs(schedule.online_epochs(self.grid_, len(data))),
            sigmas=self._sigmas(),
            rates=(first, min(first, last)),
            rng=rng,
            callback=callback,
        )
