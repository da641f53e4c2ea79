"""Kohonen's self-organising map, as an estimator."""

import dataclasses
import itertools
import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
lazy import polars as pl

from hebbkit.core import allowed, checks
from hebbkit.core.allowed import Checked, Instance, OneOf, PieceOf, Real, Whole
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import derived, setting, state
from hebbkit.core.errors import CellError, InputError
from hebbkit.core.model import IncrementalModel
from hebbkit.core.nearest import Winners
from hebbkit.core.progress import Callback, Step
from hebbkit.core.threads import serial_blas, thread_count
from hebbkit.data.door import as_parts, as_rows
from hebbkit.data.parts import Parts, required
from hebbkit.maps import imputation, measures, profiles
from hebbkit.maps.anomalies import OUTLIER_SCORES
from hebbkit.maps.checkpoint import Checkpoint
from hebbkit.maps.chunked import ChunkedRows
from hebbkit.maps.clustering.finder import METHODS, ClusterFinder
from hebbkit.maps.clusters import Clusters, KeptClusters
from hebbkit.maps.grid import LATTICES, Grid
from hebbkit.maps.hardware import Hardware, check_device
from hebbkit.maps.neighbourhood import Neighbourhood, Smoother
from hebbkit.maps.plan import Plan
from hebbkit.maps.preprocessing import (
    Converted,
    Passthrough,
    Preprocessing,
    weighted_matrices,
    weighted_matrix,
    with_weights,
)
from hebbkit.maps.rows import Rows, Source, checked_weights
from hebbkit.maps.space import METRICS, Space
from hebbkit.maps.start import STARTS, SampleStatistics, given_codebook
from hebbkit.maps.stream import Stream, follow
from hebbkit.maps.summary import summarised
from hebbkit.maps.trained import Analysis, TrainedMap
from hebbkit.maps.trickle import Trickle, is_trickle

MAX_CODEBOOK_VALUES = 250_000_000
MAX_EPOCHS = 1_000_000

SHAPE = Checked(lambda _, shape: Grid(shape), "(int, int)")
_SIGMA = Real(above=1e-6, at_most=1e6)
_RATE = Real(above=0, at_most=1)


def _check_blocks(name: str, blocks: object) -> None:
    for block in checks.several(blocks):
        if len(pair := checks.several(block)) != 2:
            raise InputError(f"Each block must be (columns, weight); got {block!r:.80}.")
        checks.real("A block's weight", pair[1], above=0)


@dataclasses.dataclass
class _Training:
    """The rows of one call. `fit` has a checkpoint, and `partial_fit` may have later batches."""

    rows: Source
    checkpoint: Checkpoint | None = None
    later: Iterator[tuple[Data, Any]] | tuple[()] = ()
    sample: SampleStatistics = dataclasses.field(init=False)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A context for work on the rows, in which BLAS rounds the same way every time."""
        try:
            with serial_blas(), self.checkpoint or nullcontext():
                yield
        except CellError:
            self.rows.require_finite()  # Name the row by its place in X, not in a sample.
            raise


class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, IncrementalModel[_Training]):  # type: ignore[misc]
    """A self-organising map: prototypes on a grid, placed so that neighbours are alike.

    Each row picks its best-matching unit, or *winner*, and pulls that unit and its grid neighbours
    towards itself. The neighbourhood starts wide, which orders the map, and narrows, which fits
    it to the data. The data are never rescaled; `TableMap` scales columns first.

    `X` is a matrix or frame, a Dask collection, or the path of a table. A row with no values has
    unit -1.

    Parameters
    ----------
    shape
        Rows and columns; ``(1, n)`` is a chain. By default about 5 sqrt(rows of data) units, and
        at most 2,500.
    lattice
        Whether the cells are hexagons or squares.
    wrap
        Make a torus, or of a chain a ring. A hexagonal torus needs an even number of rows.
    metric
        Units are means; under Manhattan distance, medians. Missing values (NaN) are left out of
        both distances and updates.
    feature_weights
        Each feature's weight in the sum that makes a distance. One of weight 0 is only mapped.
    blocks
        Groups of features that each count by their weight, whatever their number and variance.
        The features in no group make one more, of weight 1.
    n_clusters
        For `unit_clusters_`. By default the number is chosen. It may be set after fitting.
    clustering
        Clusters are the parts that few rows link, of any shape; or groups of near prototypes, by
        Ward's method or average linkage. It may be set after fitting.
    outlier_scores
        With "trimmed", `anomaly_score` compares a row with the ordinary rows only, and
        `score_samples` is minus that. With "plain" it compares it with all the rows, and
        `score_samples` is minus the distance from the best-matching unit.
    neighbourhood
        The Gaussian's standard deviation, or the bubble's radius, is sigma.
    algorithm
        "batch" makes `n_epochs` passes over all rows. "auto" makes batch steps on samples, sized
        to the neighbourhood, and largest at the end. "online" is Kohonen's rule, with
        ``n_epochs * rows`` updates.
    n_epochs
        By default 10 to 25 steps for "auto", 10 passes for "batch", and 500 updates per unit
        for "online". With 0, the map stays at its start.
    sigma_start
        The neighbourhood's width in the first step, in units of the grid.
    sigma_end
        Its width in the last step. A smaller one fits the rows more closely and keeps less order.
        If it is not given, "auto" ends by moving a few units into rare, distant groups of rows
        that have none.
    learning_rate
        The first rate of "online". The batch algorithms have no rate.
    learning_rate_end
        The last rate of "online".
    init
        Start on the plane of the first principal axes, on random rows, at random within the
        range of the data, or from a given codebook of shape (units, features).
    device
        Where the search for best-matching units and the sums run. "torch" is the GPU's code on the
        processor. It is not saved.

    Attributes
    ----------
    map_ : TrainedMap
        The codebook, grid and metric, and what is remembered of the training rows.
    codebook_ : ndarray of shape (units, features)
        The prototypes, where ``unit = row * columns + column``.
    grid_ : Grid
    links_ : sparse array of shape (units, units)
        How strongly the training rows tie two units, by making both answer.
    unit_clusters_ : ndarray of shape (units,)
        Each unit's cluster, numbered from the largest.
    cluster_names_ : list of str
        Each cluster's name, or else its number.
    kept_clusters_ : KeptClusters
        After `recut`, `merge_clusters` or `name_clusters`, the result.
    labels_ : ndarray of shape (rows,)
        The best-matching unit of each training row, under the final codebook. After a fit on files
        or Dask it is worked out when first asked for, and is not saved.
    training_labels_ : ndarray of shape (rows,)
        `labels_`, if the rows were in memory.
    stream_ : Stream
        After `partial_fit`, how many rows it has seen and how much each unit remembers.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, 3rd edition. Springer.

    Martinetz, T. and Schulten, K. (1994). Topology representing networks. Neural Networks, 7,
    507-522.

    Examples
    --------
    >>> colours = np.random.default_rng(0).random((1000, 3))
    >>> som = SOM(shape=(10, 12), random_state=0).fit(colours)
    >>> som.codebook_.shape, som.u_matrix().shape
    ((120, 3), (10, 12))
    >>> som.quantization_error(colours) < 0.15
    True
    """

    shape: tuple[int, int] | None = setting(SHAPE, default=None, kw_only=False, fixed=True)
    lattice: str = setting(OneOf(*LATTICES), default="hex", fixed=True)
    wrap: bool = setting(allowed.FLAG, default=False, fixed=True)
    metric: str = setting(OneOf(*METRICS), default="euclidean", fixed=True)
    feature_weights: ArrayLike | dict[Any, float] | None = setting(
        Instance(dict, "dict") | allowed.ARRAY, default=None, fixed=True
    )
    blocks: Sequence[tuple[Sequence[Any], float]] | None = setting(
        Checked(_check_blocks, "list of (columns, weight)"), default=None, fixed=True
    )
    n_clusters: int | None = setting(Whole(), default=None)
    clustering: str = setting(OneOf(*METHODS), default="links")
    outlier_scores: str = setting(OneOf(*OUTLIER_SCORES), default="trimmed", fixed=True)
    neighbourhood: str | Neighbourhood = setting(PieceOf(Neighbourhood), default="gaussian")
    algorithm: str = setting(OneOf("auto", "batch", "online"), default="auto")
    n_epochs: int | None = setting(Whole(0, MAX_EPOCHS), default=None)
    sigma_start: float | None = setting(_SIGMA, default=None)
    sigma_end: float | None = setting(_SIGMA, default=None)
    learning_rate: float = setting(_RATE, default=0.5)
    learning_rate_end: float = setting(_RATE, default=0.01)
    init: str | ArrayLike = setting(OneOf(*STARTS) | allowed.ARRAY, default="pca")
    random_state: checks.Seed = setting(allowed.SEED, default=None)
    n_jobs: int | None = setting(allowed.THREADS, default=None)
    device: str = setting(
        Checked(check_device, '{"cpu", "cuda", "cuda:N", "mps", "torch"}'),
        default="cpu",
        saved=False,
    )

    map_: TrainedMap = state()
    training_labels_: Array = state(optional=True)
    stream_: Stream = state(optional=True)
    kept_clusters_: KeptClusters = state(optional=True)

    _most_winners_kept: ClassVar[int] = 0
    _last_finder: ClusterFinder | None = derived()
    _training_parts: Parts | None = derived()
    _training_winners: list[Winners] | None = derived()
    _labels_of_parts: Array | None = derived()
    _trickle: Trickle | None = derived(lasting=True)

    @classmethod
    def from_codebook(
        cls, codebook: ArrayLike, shape: tuple[int, int] | None = None, **settings: Any
    ) -> Self:
        """Make a ready map from prototypes.

        Parameters
        ----------
        codebook : array-like of shape (units, features) or (rows, columns, features)
        shape : (int, int), optional
            It is needed if `codebook` does not show it.
        **settings
            Those of the constructor, such as `lattice` and `wrap`.

        Returns
        -------
        SOM
        """
        som = cls(shape, **settings)
        grid, values = given_codebook("codebook", codebook, shape, som.lattice, som.wrap)
        som.shape = grid.shape
        with som._changing(afresh=True):
            som._assume_features(values.shape[1])
            som.map_ = TrainedMap(values, grid, som._first_space(), som.outlier_scores)
        return som

    def fit(
        self,
        X: Data = None,
        y: object = None,
        sample_weight: Any = None,
        *,
        callback: Callback | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn a map from the start. If this fails, the model stays as it was.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path
        y : ignored
        sample_weight : array-like of shape (rows,), optional
        callback : callable, optional
            It is given a `Progress` after each step, and stops learning by returning True.
        checkpoint : path, optional
            A long, stopped or interrupted run saves itself there, and the same call resumes it.

        Returns
        -------
        self
        """
        with serial_blas():  # Each phase asks for this, and only the outermost request is slow.
            return self._learn(
                X, y, callback, afresh=True, sample_weight=sample_weight, checkpoint=checkpoint
            )

    def partial_fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Learn from the next rows of a stream, in their order.

        The width falls over the first 100 rows per unit and then stays at `sigma_end`. Units
        remember the latest tenth of the rows so far, and at most 1,000 rows per unit, so the map
        follows drift. A map that was fitted or given goes on at its last width. The first call
        settles the start, and the shape if none is given.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path
        y : ignored
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        self
        """
        is_few = sample_weight is None and is_trickle(X) and "stream_" in vars(self)
        if is_few and self._trickled(self.preprocessing_.matrix(X)):
            return self  # The rest of the life cycle would cost more than the step.
        return self._learn(X, y, None, afresh=False, sample_weight=sample_weight, streaming=True)

    def fit_predict(self, X: Data, y: object = None, **options: Any) -> Array:
        """Fit, and give each row's best-matching unit.

        Parameters
        ----------
        X, y, **options
            As for `fit`.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self.fit(X, **options).labels_

    def predict(self, X: Data) -> Array:
        """Find each row's best-matching unit: the nearest, and the lower one in a tie.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._for_each_row(TrainedMap.units, X)

    def transform(self, X: Data) -> Array:
        """Measure the distance from each row to every unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows, units)
        """
        return self._for_each_row(TrainedMap.distances, X)

    def project(self, X: Data) -> Array:
        """Place each row within its best-matching unit's cell, towards the nearer neighbours.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows, 2)
            Smooth x and y.
        """
        return self._for_each_row(TrainedMap.places, X)

    def impute(self, X: Data) -> Array:
        """Fill each missing value by regression on the units nearest to the row's known values.

        A row with no values gets the mean.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows, features)
            A dense copy.
        """
        self._ready()
        smoother, (_, sigma) = self.plan_.narrowing(self.grid_, is_ordered=True)
        return self._for_each_row(imputation.Imputer(smoother.neighbourhood, sigma).imputed, X)

    def score_samples(self, X: Data) -> Array:
        """Give minus each row's `anomaly_score`, so that higher is more normal.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._for_each_row(TrainedMap.normality, X)

    def predict_cluster(self, X: Data) -> Array:
        """Find each row's cluster, which is that of its best-matching unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self.clusters_of(self.predict(X))

    def anomaly_score(self, X: Data) -> Array:
        """Add each row's distance from its unit to how unusually far that unit is from other rows.

        The second part catches rare rows that are alike enough to have won units of their own.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._for_each_row(TrainedMap.anomaly_scores, X)

    def explain(self, X: Data) -> Array:
        """Find how far each value is above or below what the map expects of it.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows, features)
            The features of largest size are those behind a row's `anomaly_score`.
        """
        return self._for_each_row(TrainedMap.residuals, X)

    def score(self, X: Data, y: object = None, sample_weight: Any = None) -> float:
        """Give minus the quantisation error, for model selection.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path
        y : ignored
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the mean.

        Returns
        -------
        float
        """
        if sample_weight is None:
            return -self.quantization_error(X)
        pairs = weighted_matrices(self.preprocessing_, self._as_parts(X), sample_weight)
        of_part = partial(_weighted_distance, self.map_, self.hardware_.for_parts(pairs))
        distance, weight = pairs.reduce(of_part, operator.add)
        if not weight:
            raise InputError("No row has both a weight and a value that the map can use.")
        return -float(distance / weight)

    def quantization_error(self, X: Data) -> float:
        """Measure the mean distance from a row to its best-matching unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        float
        """
        return self._total(TrainedMap.totals, X).quantization_error

    def topographic_error(self, X: Data) -> float:
        """Measure the share of rows whose two best units do not touch.

        A unit touches 6 others on the hexagonal lattice, and 8 on the rectangular one.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        float
        """
        return self.errors(X).topographic_error

    def errors(self, X: Data) -> measures.Fit:
        """Find the hits and both errors in one pass, in memory that does not grow with the rows.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        Fit
            It has `hits`, `quantization_error` and `topographic_error`.
        """
        return self._total(partial(TrainedMap.totals, runners_up=True), X)

    def hits(self, X: Data = None) -> Array:
        """Count the rows that each unit wins.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path
            By default, the training rows.

        Returns
        -------
        ndarray of the grid's shape
        """
        if X is not None:
            return self._total(TrainedMap.totals, X).hits
        self._ready()
        return np.array(self.map_.require_training().hits).reshape(self.grid_.shape)

    def drift(self, X: Data) -> float:
        """Measure the rows' mean distance from the map, as a multiple of the training rows'.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path
            The result of `errors` serves too.

        Returns
        -------
        float
        """
        self._ready()
        usual = float(self.map_.require_training().distances.mean() or np.nan)
        error = X.quantization_error if isinstance(X, measures.Fit) else self.quantization_error(X)
        return error / usual

    def cluster_profile(self, X: Data) -> pl.DataFrame:
        """Find what sets each cluster apart.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        polars.DataFrame
            A row per `cluster` and `feature`, with the features that set a cluster apart first.
            One that is `known` in few of the cluster's `rows` ranks lower. `deviations` is the
            distance from the overall mean on the scale that was learned. `typical` and
            `overall_typical` are those two means in the data's units, and `mean` and `overall`
            are the plain means.
        """
        restore = self.preprocessing_.restore
        profile = partial(TrainedMap.profile, clusters=self.clusters_, restore=restore)
        table = self._total(profile, X).table(self.preprocessing_)
        return profiles.with_names(table, self.clusters_)

    def assess(self, X: Data) -> measures.Assessment:
        """Find each row's best-matching unit and distance, the hits and both errors, in one pass.

        Parameters
        ----------
        X : array-like of shape (rows, features) or path

        Returns
        -------
        Assessment
            It has `units` and `distances`, besides all that `errors` gives.
        """
        rows = self.preprocessing_.matrix(X)
        return self.map_.assess(rows, self.hardware_)

    def analyse(self, X: Data) -> Analysis:
        """Do the work of `assess`, `project` and `anomaly_score` with one search.

        Parameters
        ----------
        X : array-like of shape (rows, features) or path

        Returns
        -------
        Analysis
            Their results are its `fit`, `places` and `anomaly`.
        """
        rows = self.preprocessing_.matrix(X)
        return self.map_.analyse(rows, self.hardware_)

    def neighbourhood_preservation(self, X: Data, n_neighbours: int = 10) -> float:
        """Measure trustworthiness: how far rows that are near on the map are truly near.

        Parameters
        ----------
        X : array-like of shape (rows, features) or path
            At most 2,000 of them are used.
        n_neighbours : int

        Returns
        -------
        float
            It is 1 at best.
        """
        rows = self.preprocessing_.matrix(X)
        return self.map_.trustworthiness(rows, self.hardware_, n_neighbours)

    def summarise(self, X: Data, values: Any, statistic: str = "mean", by: str = "unit") -> Array:
        """Summarise a value of each row over the units or the clusters.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path
        values : array-like of shape (rows,)
        statistic : {"mean", "median", "min", "max", "std", "sum", "count", "mode"}
        by : {"unit", "cluster"}

        Returns
        -------
        ndarray of the grid's shape, or of shape (clusters,)
        """
        if checks.one_of("by", by, ("unit", "cluster")) == "cluster":
            count = self.clusters_.count
            return profiles.summarise(self.predict_cluster(X), values, count, statistic)
        by_unit = profiles.summarise(self.predict(X), values, self.grid_.n_units, statistic)
        return by_unit.reshape(self.grid_.shape)

    def u_matrix(self) -> Array:
        """Measure each prototype's mean distance from those 1 away on the grid.

        Returns
        -------
        ndarray of the grid's shape
        """
        self._ready()
        return measures.u_matrix(self.codebook_, self.grid_, self.space_)

    def anomaly_threshold(self, share: float = 0.01) -> float:
        """Find the `anomaly_score` that a share of the training rows exceed.

        Parameters
        ----------
        share : float

        Returns
        -------
        float
        """
        self._ready()
        return self.map_.anomaly_threshold(share, self.hardware_)

    def clusters_of(self, units: Array) -> Array:
        """Look up the clusters of some units.

        Parameters
        ----------
        units : array of int

        Returns
        -------
        ndarray
            Unit -1 has cluster -1.
        """
        return self.clusters_.of_units(units)

    def cluster_table(self) -> pl.DataFrame:
        """Say how large each cluster is, how well it stands apart, and how stable it is.

        Returns
        -------
        polars.DataFrame
            Each `cluster` has its `name`, and its `rows` and `share` in training. `separation` is 1
            if no row lies between it and its closest neighbour, and below about 0.4 if the two are
            one cloud. `stability` is its mean overlap with its best match when the rows are
            resampled and the same map is clustered again. Trust one that is over 0.85.
        """
        return self.cluster_finder_.table(self.clusters_)

    def best_cuts(self) -> pl.DataFrame:
        """List the few numbers of clusters that suit the rows best, with the chosen one first.

        Returns
        -------
        polars.DataFrame
            Each `n_clusters` has its `support`, a rough share of belief from 0 to 1.
        """
        return self.cluster_finder_.best_cuts()

    def recut(self, n_clusters: int | None = None) -> Self:
        """Cut the clusters afresh, without training, and keep them even if learning goes on.

        Any merges are undone. A name stays with a cluster that keeps nearly the same rows.

        Parameters
        ----------
        n_clusters : int, optional
            By default the number is chosen.

        Returns
        -------
        self
        """
        clusters = self._named(self.cluster_finder_.clusters(n_clusters))
        self.n_clusters = n_clusters
        return self._keep(clusters)

    def merge_clusters(self, *groups: Sequence[int | str]) -> Self:
        """Make one cluster of each group, and number them all again from the largest.

        Parameters
        ----------
        *groups : lists of int or str
            Clusters, by their present numbers or names.

        Returns
        -------
        self
        """
        return self._keep(self.clusters_.merged(groups, self.map_.unit_weights))

    def name_clusters(self, names: Mapping[int | str, str] | Sequence[str]) -> Self:
        """Name clusters. The names are saved with the model.

        Parameters
        ----------
        names : dict or list
            New names by present number or name, or in the clusters' order. "" removes a name.

        Returns
        -------
        self
        """
        by_cluster = names if isinstance(names, Mapping) else enumerate(checks.several(names))
        return self._keep(self.clusters_.named(dict(by_cluster)))

    def assign_clusters(self, labels: ArrayLike) -> Self:
        """Put the units into clusters of your own, which are then numbered from the largest.

        A name stays with a cluster that keeps nearly the same rows.

        Parameters
        ----------
        labels : array-like of shape (units,), or of the grid's shape
            Units with the same label form a cluster.

        Returns
        -------
        self
        """
        self._ready()
        labels = np.ravel(labels)
        if len(labels) != self.grid_.n_units:
            raise InputError(f"There are {len(labels):,} labels for {self.grid_.n_units:,} units.")
        return self._keep(self._named(Clusters.numbered(labels, self.map_.unit_weights)))

    @property
    def codebook_(self) -> Array:
        """(units, features): the prototypes as they were trained."""
        return self.map_.codebook

    @property
    def grid_(self) -> Grid:
        """The geometry of the units."""
        return self.map_.grid

    @property
    def space_(self) -> Space:
        """The metric, and the weight of each feature."""
        return self.map_.space

    @property
    def labels_(self) -> Array:
        """The best-matching unit of each training row."""
        if hasattr(self, "training_labels_"):
            return self.training_labels_
        if self._training_parts is None:
            raise AttributeError("This map has no labels_. Call predict on its rows.")
        if self._labels_of_parts is None:
            self._labels_of_parts = self.predict(self._training_parts)
        return self._labels_of_parts

    @property
    def training_parts_(self) -> Parts | None:
        """The rows of the last `fit`, counted, if they were not in memory. They are not saved."""
        return self._training_parts

    @property
    def training_winners_(self) -> list[Winners]:
        """What the last search found in each of the `training_parts_`, if that was kept."""
        return self._training_winners or []

    @property
    def unit_clusters_(self) -> Array:
        """Each unit's cluster, numbered from the largest."""
        return self.clusters_.units

    @property
    def cluster_names_(self) -> list[str]:
        """Each cluster's name, or else its number."""
        return self.clusters_.titles

    @property
    def clusters_(self) -> Clusters:
        """The clusters of the units, with their names, as a value."""
        finder = self.cluster_finder_
        kept = getattr(self, "kept_clusters_", None)
        if kept and (kept.clustering, kept.n_clusters) == (self.clustering, self.n_clusters):
            return kept.clusters  # type: ignore[no-any-return]
        return self._named(finder.clusters(self.n_clusters))

    @property
    def cluster_finder_(self) -> ClusterFinder:
        """What cuts this map into any number of clusters, and judges them."""
        self._ready()
        last = self._last_finder
        if last is None or last.trained is not self.map_ or last.method != self.clustering:
            last = ClusterFinder(self.map_, self.clustering, self.hardware_.threads)
            self._last_finder = last
        return last

    @property
    def links_(self) -> sparse.csr_array:
        """(units, units): how strongly the training rows tie two units."""
        return self.cluster_finder_.links

    @property
    def positions_(self) -> Array:
        """(units, 2): x and y on the grid. Adjacent units are 1 apart."""
        return self.grid_.positions.copy()

    @property
    def prototypes_(self) -> Array:
        """(units, features): the codebook in the units of the data."""
        return self.preprocessing_.restore(self.codebook_)

    @property
    def prototype_names_(self) -> list[str]:
        """The names of the prototypes' features."""
        return self.preprocessing_.features

    @property
    def preprocessing_(self) -> Preprocessing:
        """What turns `X` into the matrix that `map_` takes."""
        self._ready()
        return Passthrough(self)

    @property
    def hardware_(self) -> Hardware:
        """The device and the number of threads that the settings give."""
        return Hardware(self.device, thread_count(self.n_jobs))

    @property
    def plan_(self) -> Plan:
        """How the settings say to train."""
        return Plan(*(getattr(self, name) for name in Plan._fields))

    @property
    def _n_features_out(self) -> int:
        return self.grid_.n_units

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _named(self, clusters: Clusters) -> Clusters:
        if not hasattr(self, "kept_clusters_"):
            return clusters
        return clusters.named_like(self.kept_clusters_.clusters, self.map_.unit_weights)

    def _keep(self, clusters: Clusters) -> Self:
        count = self.n_clusters and int(self.n_clusters)
        self.kept_clusters_ = KeptClusters(clusters, self.clustering, count)
        return self

    def _for_each_row(
        self, answer: Callable[[TrainedMap, Array, Hardware], Array], X: Data
    ) -> Array:
        """The map's answers for rows of any number."""
        preprocessing = self.preprocessing_
        if type(X) is np.ndarray and X.shape[:1] == (1,):  # Parts would cost more than the answer.
            return answer(self.map_, preprocessing.matrix(X), Hardware(self.device, 1))
        parts = self._as_parts(X)
        hardware = self.hardware_.for_parts(parts)
        answers: Array = parts.stack(partial(_answered, answer, self.map_, preprocessing, hardware))
        return answers

    def _total[T](self, answer: Callable[[TrainedMap, Array, Hardware], T], X: Data) -> T:
        """The map's totals for each part of the rows, added up."""
        preprocessing = self.preprocessing_
        parts = self._as_parts(X)
        hardware = self.hardware_.for_parts(parts)
        of_part = partial(_answered, answer, self.map_, preprocessing, hardware)
        total: T = of_part(parts.whole()) if parts.in_memory else parts.reduce(of_part, _plus)
        return total

    def _check_together(self) -> None:
        start, end = self.sigma_start, self.sigma_end
        if start is not None and end is not None and start < end:
            raise InputError(f"sigma_start ({start:g}) must not be below sigma_end ({end:g}).")

    def _as_parts(self, X: Data) -> Parts:
        """Any rows, as parts that `preprocessing_` takes."""
        return as_parts(X)

    def _learn_features(self, parts: Parts, sample_weight: Any) -> Parts:
        """Settle `preprocessing_` from the training rows, and return them, counted."""
        matrix = as_rows(self, parts.head(), reset=True, accept_sparse=True)
        return Parts.of(Converted(matrix)) if parts.in_memory else parts.measured()

    def _least_sample(self, rows: Source) -> int:
        """The fewest of the rows that a sample may hold."""
        return 0

    def _assume_features(self, count: int) -> None:
        """Settle `preprocessing_` for a codebook that comes with no rows."""
        self.n_features_in_ = count

    def _accept(
        self,
        X: Data,
        y: object,
        first: bool,
        sample_weight: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        streaming: bool = False,
    ) -> _Training:
        if streaming:
            batches = iter(with_weights(self._as_parts(X), sample_weight))
            X, sample_weight = required(next(batches, None))
            X = self._learn_features(Parts.of(X), sample_weight).whole() if first else X
            space = self._first_space() if first else self.space_
            return _Training(self._batch((X, sample_weight), space), later=batches)
        parts = self._learn_features(self._as_parts(X), sample_weight)
        pairs = weighted_matrices(self.preprocessing_, parts, sample_weight)
        space = self._first_space()
        rows: Source
        if parts.in_memory:
            matrix, weights = pairs.whole()
            rows = self.hardware_.rows(matrix, weights, space)
        else:
            self._training_parts = parts
            pairs = pairs.kept(len(space.weights))
            rows = ChunkedRows(pairs, space, self.hardware_.threads, self.device)
        run = Checkpoint(self.random_state)
        if checkpoint is not None:
            run.keep(checkpoint, self.get_params(deep=False), rows.fingerprint())
        return _Training(rows, run)

    def _batch(self, pair: tuple[Data, Any], space: Space) -> Rows:
        """The checked rows of one batch of a stream."""
        matrix, weights = weighted_matrix(self.preprocessing_, False, pair)
        rows = self.hardware_.rows(matrix, weights, space)
        rows.require_finite()
        return rows

    def _first_space(self) -> Space:
        count = len(self.prototype_names_)
        weights: Any = self.feature_weights
        if weights is None or isinstance(weights, dict):
            by_column = weights or {}
            weights = np.ones(count)
            for column, weight in by_column.items():
                weights[self.preprocessing_.features_of([column])] = weight
        return Space(self.metric, checked_weights("feature_weights", weights, count))

    def _start(self, given: _Training) -> None:
        rng = given.checkpoint.rng if given.checkpoint else checks.generator(self.random_state)
        with given.running():
            if self.blocks is not None:
                blocks = [
                    (self.preprocessing_.features_of(checks.several(columns)), weight)
                    for columns, weight in checks.several(self.blocks)
                ]
                space = given.rows.space.balanced(
                    blocks, SampleStatistics(given.rows, rng).variances
                )
                given.rows = dataclasses.replace(given.rows, space=space)  # type: ignore[type-var]
            given.sample = SampleStatistics(given.rows, rng, self._least_sample(given.rows))
            grid, codebook = self._first_codebook(given.sample)
        if given.checkpoint is None:
            codebook = codebook.astype(given.rows.first.dtype)
            self.stream_ = Stream(0, np.ones((grid.n_units, 1)))
        self.map_ = TrainedMap(codebook, grid, given.rows.space, self.outlier_scores)

    def _first_codebook(self, sample: SampleStatistics) -> tuple[Grid, Array]:
        width = len(sample.centre)
        if not isinstance(self.init, str):
            grid, codebook = given_codebook("init", self.init, self.shape, self.lattice, self.wrap)
            if codebook.shape[1] != width:
                raise InputError(f"init has {codebook.shape[1]} features, but X has {width}.")
            return grid, codebook
        even_rows = bool(self.wrap) and self.lattice == "hex"
        shape = sample.default_shape(even_rows) if self.shape is None else self.shape
        grid = Grid(shape, self.lattice, self.wrap)
        checks.weight_count(grid.n_units * width, MAX_CODEBOOK_VALUES)
        return grid, sample.start(self.init, grid)

    def _steps(self, given: _Training, watched: bool) -> Iterator[Step]:
        assert given.checkpoint
        # Code that runs between watched steps must find BLAS as it left it.
        with given.checkpoint if watched else given.running():
            stages = self.plan_.stages(given.rows, self.map_, given.sample, given.checkpoint)
            for number in itertools.count():
                with given.running() if watched else nullcontext():
                    stage = next(stages, None)
                if stage is None:
                    return
                if watched or stage.is_last:
                    codebook = stage.to_codebook(stage.state)
                    self.map_ = dataclasses.replace(self.map_, codebook=codebook)
                if number:  # The first stage is the start.
                    given.checkpoint.record(stage)
                    yield stage.step

    def _further_steps(self, given: _Training, watched: bool) -> Iterator[Step]:
        smoother, sigmas = self._narrowing()
        later = (self._batch(pair, self.space_) for pair in given.later)
        with serial_blas():
            if not hasattr(self, "stream_"):
                self.stream_ = Stream.joined(self.map_, smoother, sigmas[1])
            for rows in itertools.chain([given.rows.first], later):
                if rows.weights is None and is_trickle(rows.X) and self._trickled(rows.X):
                    continue
                learned = follow(rows, self.map_, self.stream_, smoother, sigmas)
                self.map_, self.stream_, self.training_labels_ = learned
        yield Step(1, 1)

    def _trickled(self, matrix: Array) -> bool:
        """Learn from a few rows of a stream under checked settings, or else change nothing."""
        trickle = self._trickle
        if trickle is None or trickle.settings is not self._checked:
            self._require_fixed_settings()
            trickle = self._trickle = Trickle(self.map_, *self._narrowing(), self._checked)
        learned = trickle.follow(matrix, self.map_, self.stream_)
        if learned is None:
            return False
        self._forget_derived()
        trained, stream, labels = learned
        self.__dict__.update(map_=trained, stream_=stream, training_labels_=labels)
        return True

    def _narrowing(self) -> tuple[Smoother, tuple[float, float]]:
        return self.plan_.narrowing(self.grid_, not isinstance(self.init, str))

    def _finish(self, given: _Training) -> None:
        if given.checkpoint:  # A stream sums up each batch as it goes.
            parts = self._training_parts
            keeps = bool(parts and not parts.remote and len(given.rows) <= self._most_winners_kept)
            with given.running():
                summary, found = summarised(given.rows, self.codebook_, runners_up=keeps)
            self.map_ = dataclasses.replace(self.map_, training=summary)
            if keeps:
                self._training_winners = found
            elif found:
                self.training_labels_ = found[0].units

    def _current_weights(self) -> Array:
        return self.codebook_.copy()


def _answered[T](
    answer: Callable[[TrainedMap, Array, Hardware], T],
    trained: TrainedMap,
    preprocessing: Preprocessing,
    hardware: Hardware,
    part: Data,
) -> T:
    return answer(trained, preprocessing.matrix(part), hardware)


def _weighted_distance(trained: TrainedMap, hardware: Hardware, part: tuple[Array, Array]) -> Array:
    """The weighted sum of the rows' distances from their units, and the sum of their weights."""
    matrix, weights = part
    found = trained.winners(matrix, hardware)
    placed = found.units >= 0
    return np.array([np.sum(weights * found.distances, where=placed), weights.sum(where=placed)])


def _plus(a: Any, b: Any) -> Any:
    return a.plus(b)
