"""Kohonen's self-organising map."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.errors import CellError, InputError
from hebbkit.core.estimator import all_or_nothing, as_rows
from hebbkit.core.nearest import Winners, distance_table, nearest
from hebbkit.core.progress import Callback
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.maps import measures, schedule
from hebbkit.maps.batch import train_batch
from hebbkit.maps.grid import Grid
from hebbkit.maps.neighbourhood import NEIGHBOURHOODS, Neighbourhood, Spread
from hebbkit.maps.online import train_online
from hebbkit.maps.start import STARTS, Survey

ALGORITHMS = ("auto", "batch", "online")
MAX_CODEBOOK_VALUES = 250_000_000
MAX_EPOCHS = 1_000_000


class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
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
        som.grid_, som.codebook_ = som._given("codebook", codebook)
        som.shape, som.n_features_in_ = som.grid_.shape, som.codebook_.shape[1]
        return som

    @all_or_nothing
    def fit(self, X: Data, y: object = None, *, callback: Callback | None = None) -> Self:
        """Learn a map of `X` (rows, features). `callback` sees each step, and can stop early."""
        rows = self._rows(X, reset=True)
        algorithm = checks.one_of("algorithm", self.algorithm, ALGORITHMS)
        rng, threads = checks.generator(self.random_state), thread_count(self.n_jobs)
        with serial_blas():
            survey = Survey(rows, rng)
            self.grid_, start = self._start(survey, rows.shape[1])
            if algorithm == "online":
                self.codebook_ = self._train_online(rows, start, survey, rng, callback)
            else:
                self.codebook_ = self._train_batch(rows, start, survey, rng, callback)
            self.labels_ = nearest(rows, self.codebook_, threads).units
        return self

    def predict(self, X: Data) -> Array:
        """Each row's winner: its nearest unit, the lower one in a tie."""
        return self._winners(X).units

    def fit_predict(self, X: Data, y: object = None, **options: Any) -> Array:
        """Fit, and return each row's winner."""
        return self.fit(X, **options).labels_

    def transform(self, X: Data) -> Array:
        """(rows, units): the distance from each row to every unit."""
        rows = self._rows(X)
        checks.require_finite(rows)
        return distance_table(rows, self.codebook_, thread_count(self.n_jobs))

    def score_samples(self, X: Data) -> Array:
        """Minus each row's distance to its winner: higher is more normal."""
        return -self._winners(X).distances

    def score(self, X: Data, y: object = None) -> float:
        """Minus the quantisation error, for model selection."""
        return -self.quantization_error(X)

    def quantization_error(self, X: Data) -> float:
        """The mean distance from a row to its winner."""
        return float(self._winners(X).distances.mean())

    def topographic_error(self, X: Data) -> float:
        """The share of rows whose two best units do not touch (6 neighbours on hex, 8 on rect)."""
        return self.assess(X).topographic_error

    def assess(self, X: Data) -> measures.Assessment:
        """Winners, distances, hits and both errors, from one pass over `X`."""
        rows = self._rows(X)
        return measures.assess(rows, self.codebook_, self.grid_, thread_count(self.n_jobs))

    def hits(self, X: Data = None) -> Array:
        """(rows, columns): how many rows of `X`, or else of the training data, each unit wins."""
        check_is_fitted(self)
        if X is None and not hasattr(self, "labels_"):
            raise InputError("This map was not trained here, so it has no hits yet. Pass the rows.")
        return measures.count_hits(self.labels_ if X is None else self.predict(X), self.grid_)

    def u_matrix(self) -> Array:
        """(rows, columns): each prototype's mean distance to those 1 away on the grid."""
        check_is_fitted(self)
        return measures.u_matrix(self.codebook_, self.grid_)

    @property
    def positions_(self) -> Array:
        """(units, 2): x and y on the grid. Adjacent units are 1 apart."""
        return self.grid_.positions.copy()

    @property
    def prototypes_(self) -> Array:
        """(units, features): the codebook in the units of the data."""
        return self.codebook_

    @property
    def prototype_names_(self) -> list[str]:
        """The names of the prototypes' features."""
        unnamed = (f"x{feature}" for feature in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", unnamed))

    @property
    def _n_features_out(self) -> int:
        return len(self.codebook_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rows(self, X: Any, reset: bool = False) -> Array:
        """`X` as a matrix in the codebook's space."""
        return as_rows(self, X, reset=reset)

    def _winners(self, X: Data) -> Winners:
        return nearest(self._rows(X), self.codebook_, thread_count(self.n_jobs))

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
        self, X: Array, start: Array, survey: Survey, rng: Any, callback: Callback | None
    ) -> Array:
        auto = self.algorithm == "auto"
        if auto:
            count = self._epochs(schedule.auto_step_count(len(X)))
            steps = schedule.auto_steps(self.grid_, len(X), *self._sigmas(), count)
        else:
            sigmas = schedule.decay(*self._sigmas(), self._epochs(schedule.BATCH_EPOCHS))
            steps = [schedule.Step(sigma, len(X)) for sigma in sigmas]
        try:
            return train_batch(
                X,
                start,
                survey.centre,
                Spread(self.grid_, self._neighbourhood()),
                steps,
                rescue=auto and self.sigma_end is None,
                rng=rng,
                threads=thread_count(self.n_jobs),
                callback=callback,
            )
        except CellError:
            checks.require_finite(X)  # The cell was found in a sample: name its row in X.
            raise

    def _train_online(
        self, X: Array, start: Array, survey: Survey, rng: Any, callback: Callback | None
    ) -> Array:
        first = checks.real("learning_rate", self.learning_rate, above=0, at_most=1)
        last = checks.real("learning_rate_end", self.learning_rate_end, above=0, at_most=1)
        checks.require_finite(X)
        return train_online(
            X,
            start,
            survey,
            Spread(self.grid_, self._neighbourhood()),
            self._epochs(schedule.online_epochs(self.grid_, len(X))),
            sigmas=self._sigmas(),
            rates=(first, min(first, last)),
            rng=rng,
            callback=callback,
        )
