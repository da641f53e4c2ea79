"""Kohonen's self-organising map."""

import dataclasses
import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.errors import CellError
from hebbkit.core.estimator import all_or_nothing
from hebbkit.core.progress import Callback
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.data.door import as_parts, opened, portable
from hebbkit.data.parts import Parts, length
from hebbkit.maps import schedule
from hebbkit.maps.batch import train_batch
from hebbkit.maps.census import census
from hebbkit.maps.chunked import ChunkedRows
from hebbkit.maps.neighbourhood import Neighbourhood, Spread
from hebbkit.maps.online import train_online
from hebbkit.maps.rows import Source, checked_weights, rows_on
from hebbkit.maps.run import Run
from hebbkit.maps.settings import MapSettings
from hebbkit.maps.start import Survey
from hebbkit.maps.stream import ORDERING, Stream, follow

ALGORITHMS = ("auto", "batch", "online")


class SOM(MapSettings):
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
    device : {"cpu", "cuda", "cuda:N", "mps", "torch"}
        Where the winner search and the sums run. "torch" is the GPU's code on the processor.

    Attributes
    ----------
    codebook_ : ndarray of shape (units, features)
        The prototypes, where ``unit = row * columns + column``.
    grid_ : Grid
    labels_ : ndarray of shape (rows,)
        The winner of each training row, under the final codebook. After a fit on files or Dask it
        is worked out when first asked for, and is not saved.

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

    _stream: Stream | None = None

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
        device: str = "cpu",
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
        self.device = device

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
        sample_weight: Any = None,
        *,
        callback: Callback | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn a map of `X`: a matrix or frame, a Dask collection, or the path of a table.

        `callback` sees each step, and can stop early. A long, stopped or interrupted run saves
        itself to the file `checkpoint`, and the same call then resumes it.
        """
        checks.one_of("algorithm", self.algorithm, ALGORITHMS)
        data, run = self._training_rows(opened(X), sample_weight), Run(self.random_state, callback)
        if checkpoint is not None:
            run.keep(checkpoint, self.get_params(deep=False), data.fingerprint())
        try:
            with serial_blas(), run:
                data, survey = self._surveyed(data, run.rng)
                train = self._train_online if self.algorithm == "online" else self._train_batch
                self.codebook_ = train(data, survey, run)
                self._reference, labels = census(data, self.codebook_)
        except CellError:
            data.require_finite()  # Name the row by its place in X, not in a sample.
            raise
        self._stream, self._cache = None, {}
        self.__dict__.pop("labels_", None)
        if labels is not None:
            self.labels_ = labels
        return self

    @all_or_nothing
    def partial_fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Learn from the next rows of a stream, in their order.

        The width falls over the first 100 rows per unit and then stays at `sigma_end`. Units
        remember the latest tenth of the rows so far, and at most 1,000 rows per unit, so the map
        follows drift. A map that was fitted or given goes on at its last width. The first call
        settles the start, and the shape if none is given.
        """
        if isinstance(X := opened(X), Parts):
            paired = sample_weight is not None and not isinstance(sample_weight, str)
            for part in X.beside(as_parts(sample_weight), "sample_weight") if paired else X:
                rows, weights = part if paired else (part, sample_weight)
                self.partial_fit(rows, sample_weight=weights)
            return self
        fresh = not hasattr(self, "codebook_")
        data: Any = self._training_rows(X, sample_weight, fresh)
        data.require_finite()
        with serial_blas():
            if fresh:
                data, _ = self._surveyed(data, checks.generator(self.random_state))
                self.codebook_ = self.codebook_.astype(data.dtype)
                self._stream = Stream(0, np.ones((len(self.codebook_), 1)))
            spread, sigmas = (
                Spread(self.grid_, self._neighbourhood()),
                self._sigmas(trust_pca=False),
            )
            stream = self._stream or self._joined_stream(spread, sigmas[1])
            self.codebook_, self._stream = follow(data, self.codebook_, stream, spread, sigmas)
            latest, labels = census(data, self.codebook_)
        if earlier := self._reference:
            faded = earlier.hits * math.exp(-len(data) / self._stream.memory())
            latest = earlier._replace(hits=faded).plus(latest)
        self.labels_, self._reference, self._cache = np.asarray(labels), latest, {}
        return self

    def fit_predict(self, X: Data, y: object = None, **options: Any) -> Array:
        """Fit, and return each row's winner."""
        return self.fit(X, **options).labels_

    def _training_rows(self, X: Any, sample_weight: Any, fresh: bool = True) -> Source:
        threads, self._source = thread_count(self.n_jobs), None
        self._check_device()
        if not isinstance(X, Parts):
            rows = self._rows(X, reset=fresh)
            weights = self._row_weights(X, sample_weight, rows.shape[0])
            space = self._space(rows.shape[1]) if fresh else self.space_
            return rows_on(self.device, rows, weights, space, threads)
        self._source = parts = self._inspected(X)
        model = portable(self, parts)
        if sample_weight is None or isinstance(sample_weight, str):
            parts = parts.then(partial(model._block, weights=sample_weight))
        else:
            parts = parts.beside(as_parts(sample_weight), "sample_weight").then(
                model._weighted_block
            )
        width = len(self.prototype_names_)
        return ChunkedRows(parts.kept_if_small(width), self._space(width), threads, self.device)

    def _inspected(self, parts: Parts) -> Parts:
        """Record the features of rows that come in parts, and measure the parts."""
        self._rows(parts.head(), reset=True)
        return parts.measured()

    def _row_weights(self, X: Any, weights: Any, count: int, part: bool = False) -> Array | None:
        return None if weights is None else checked_weights("sample_weight", weights, count, part)

    def _block(self, X: Any, weights: Any) -> tuple[Array, Array | None]:
        return self._rows(X), self._row_weights(X, weights, length(X), part=True)

    def _weighted_block(self, pair: tuple[Any, Any]) -> tuple[Array, Array | None]:
        return self._block(*pair)

    def _surveyed(self, data: Any, rng: np.random.Generator) -> tuple[Source, Survey]:
        """Settle the space, the grid and the first codebook."""
        if self.blocks is not None:
            data = dataclasses.replace(data, space=self._balanced(data.space, Survey(data, rng)))
        survey, self.space_ = Survey(data, rng), data.space
        self.grid_, self.codebook_ = self._start(survey, len(survey.centre))
        return data, survey

    def _joined_stream(self, spread: Spread, sigma: float) -> Stream:
        """The stream of a map that is already in order."""
        hits = self._weights()[:, None].astype(float)
        seen = 0 if self._reference is None else int(self._reference.counts.sum())
        stream = Stream(max(seen, ORDERING * len(hits)), spread.smooth(hits, sigma))
        return stream._replace(mass=stream.mass * min(1, stream.memory() / max(seen, 1)))

    def _train_batch(self, data: Source, survey: Survey, run: Run) -> Array:
        data = data.held(run.rng) if self.metric == "manhattan" else data
        auto = self.algorithm == "auto"
        if auto:
            count = self._epochs(schedule.auto_step_count(len(data)))
            steps = schedule.auto_steps(self.grid_, len(data), *self._sigmas(), count)
        else:
            sigmas = schedule.decay(*self._sigmas(), self._epochs(schedule.BATCH_EPOCHS))
            steps = [schedule.Step(sigma, len(data)) for sigma in sigmas]
        spread, rescue = Spread(self.grid_, self._neighbourhood()), auto and self.sigma_end is None
        return train_batch(
            data, self.codebook_, survey.centre, spread, steps, rescue=rescue, run=run
        )

    def _train_online(self, data: Source, survey: Survey, run: Run) -> Array:
        first = checks.real("learning_rate", self.learning_rate, above=0, at_most=1)
        last = checks.real("learning_rate_end", self.learning_rate_end, above=0, at_most=1)
        (rows := data.held(run.rng)).require_finite()
        return train_online(
            rows,
            self.codebook_,
            survey,
            Spread(self.grid_, self._neighbourhood()),
            self._epochs(schedule.online_epochs(self.grid_, len(rows))),
            sigmas=self._sigmas(),
            rates=(first, min(first, last)),
            run=run,
        )
