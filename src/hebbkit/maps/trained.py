"""Everything that a trained map can say about rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator
from hebbkit.core.nearest import Winners
from hebbkit.core.threads import spans, thread_count
from hebbkit.data.door import as_rows, by_parts, opened, portable
from hebbkit.data.parts import Parts
from hebbkit.maps import clusters, measures
from hebbkit.maps.census import Reference
from hebbkit.maps.grid import Grid
from hebbkit.maps.rows import rows_on
from hebbkit.maps.space import Space

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


class Analysis(NamedTuple):
    """What a map says about some rows."""

    fit: measures.Assessment
    places: Array
    anomaly: Array
    rows: Array
    """As the map sees them."""


class TrainedMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """The answers of a map, apart from how it is trained. A row with no values has unit -1."""

    codebook_: Array
    grid_: Grid
    space_: Space
    n_clusters: int | None
    n_jobs: int | None
    device: str
    _reference: Reference | None = None
    _source: Parts | None = None
    _cache: Any = None

    @by_parts
    def predict(self, X: Data) -> Array:
        """Each row's winner: its nearest unit, the lower one in a tie."""
        return self._winners(self._rows(X)).units

    @by_parts
    def transform(self, X: Data) -> Array:
        """(rows, units): the distance from each row to every unit."""
        rows = self._rows(X)
        return self.space_.table(rows, self.codebook_, thread_count(self.n_jobs))

    @by_parts
    def project(self, X: Data) -> Array:
        """(rows, 2): smooth x and y, within the winner's cell and towards its nearer neighbours."""
        rows = self._rows(X)
        return measures.project(
            rows,
            self._winners(rows).units,
            self.codebook_,
            self.grid_,
            self.space_,
            thread_count(self.n_jobs),
        )

    @by_parts
    def impute(self, X: Data) -> Array:
        """A dense copy in which each missing value is the winner's. Empty rows get the mean."""
        rows = self._rows(X)
        units, filled = (
            self._winners(rows).units,
            sparse.csr_array(rows).toarray() if sparse.issparse(rows) else rows,
        )
        filled = np.array(filled, float_type(rows))
        for block in spans(len(filled), 1 + 2**18 // filled.shape[1]):
            part = filled[block]
            if (missing := np.isnan(part)).any():
                part[missing] = self._expected(part, units[block])[missing]
        return filled

    @by_parts
    def score_samples(self, X: Data) -> Array:
        """Minus each row's distance to its winner: higher is more normal."""
        return -self._winners(self._rows(X)).distances

    def score(self, X: Data, y: object = None) -> float:
        """Minus the quantisation error, for model selection."""
        return -self.quantization_error(X)

    def quantization_error(self, X: Data) -> float:
        """The mean distance from a row to its winner."""
        return self._fit_of(X, runners_up=False).quantization_error

    def topographic_error(self, X: Data) -> float:
        """The share of rows whose two best units do not touch (6 neighbours on hex, 8 on rect)."""
        return self.errors(X).topographic_error

    def errors(self, X: Data) -> measures.Fit:
        """Hits and both errors, from one pass over `X`, in memory that does not grow with it."""
        return self._fit_of(X, runners_up=True)

    def neighbourhood_preservation(self, X: Data, n_neighbours: int = 10) -> float:
        """Trustworthiness, up to 1: how far rows that are near on the map are truly near.

        It is measured on at most 2,000 rows.
        """
        from sklearn.manifold import trustworthiness

        rows = self._rows(X)
        rows = rows[:: -(-rows.shape[0] // 2000)]
        rows = rows[(units := self._winners(rows).units) >= 0]
        units, points = units[units >= 0], self.space_.embed(rows)
        points = np.where(np.isnan(points), self.space_.embed(self.codebook_)[units], points)
        places = measures.project(rows, units, self.codebook_, self.grid_, self.space_, 1)
        count = checks.whole("n_neighbours", n_neighbours, 1, max(1, (len(units) - 1) // 2))
        metric = "manhattan" if self.space_.metric == "manhattan" else "euclidean"
        return float(
            trustworthiness(points, self.grid_.unrolled(places), n_neighbors=count, metric=metric)
        )

    def assess(self, X: Data) -> measures.Assessment:
        """Winners, distances, hits and both errors, from one pass over `X`."""
        return measures.assess(self._winners(self._rows(X), runners_up=True), self.grid_)

    def analyse(self, X: Data) -> Analysis:
        """`assess`, `project` and `anomaly_score` together, from one search."""
        rows = self._rows(X)
        fit = measures.assess(self._winners(rows, runners_up=True), self.grid_)
        places = measures.project(
            rows, fit.units, self.codebook_, self.grid_, self.space_, thread_count(self.n_jobs)
        )
        return Analysis(fit, places, self._anomaly(fit.units, fit.distances), rows)

    def hits(self, X: Data = None) -> Array:
        """(rows, columns): how many rows of `X`, or else of the training data, each unit wins."""
        if X is not None:
            return self._fit_of(X, runners_up=False).hits
        return np.array(self._trained()._reference.counts).reshape(self.grid_.shape)

    def u_matrix(self) -> Array:
        """(rows, columns): each prototype's mean distance to those 1 away on the grid."""
        check_is_fitted(self)
        return measures.u_matrix(self.codebook_, self.grid_, self.space_)

    def summarise(self, X: Data, values: Any, statistic: str = "mean", by: str = "unit") -> Array:
        """The mean, median, min, max, std, sum, count or mode of a value per row.

        `by` "unit" gives a (rows, columns) array, and "cluster" a value per cluster.
        """
        if checks.one_of("by", by, ("unit", "cluster")) == "cluster":
            return clusters.summarise(
                self.predict_cluster(X), values, self.unit_clusters_.max() + 1, statistic
            )
        return clusters.summarise(self.predict(X), values, len(self.codebook_), statistic).reshape(
            self.grid_.shape
        )

    @property
    def unit_clusters_(self) -> Array:
        """Each unit's cluster, numbered from the largest. `n_clusters` may be set after fitting."""
        return self._derived(
            ("clusters", self.n_clusters),
            lambda: clusters.cluster_units(
                self.space_.embed(self.codebook_, 0), self._weights(), self.n_clusters
            ),
        )

    @by_parts
    def predict_cluster(self, X: Data) -> Array:
        """Each row's cluster."""
        return self.clusters_of(self.predict(X))

    def clusters_of(self, units: Array) -> Array:
        """The clusters of units, with -1 for -1."""
        return np.asarray(np.append(self.unit_clusters_, -1)[units])

    def cluster_profile(self, X: Data) -> "pl.DataFrame":
        """What sets each cluster apart: its means, in standard deviations from the overall ones."""
        check_is_fitted(self)
        self.unit_clusters_  # noqa: B018 (found once, before the parts share it)
        found: clusters.Profile = self._total("_profile_of", X)
        return found.table(self.prototype_names_)

    @by_parts
    def anomaly_score(self, X: Data) -> Array:
        """The distance to the winner, plus how unusually far the winner lies from other rows.

        The second part catches rare rows that are alike enough to have won units of their own.
        """
        return self._anomaly(*self._winners(self._rows(X))[:2])

    def anomaly_threshold(self, share: float = 0.01) -> float:
        """The score that this share of the training rows exceed."""
        *_, units, distances = self._trained()._reference
        return float(np.quantile(self._anomaly(units, distances), 1 - checks.share("share", share)))

    @by_parts
    def explain(self, X: Data) -> Array:
        """(rows, features): how far each value is above or below what the map expects of it.

        The features of largest size are those behind a row's `anomaly_score`.
        """
        rows = self._rows(X)
        return self._residuals(rows, *self._winners(rows)[:2])

    def drift(self, X: Data) -> float:
        """The rows' mean distance to the map, as a multiple of the training rows'."""
        error = (X if isinstance(X, measures.Fit) else self._fit_of(X, False)).quantization_error
        return error / float(self._trained()._reference.distances.mean() or np.nan)

    @cached_property
    def labels_(self) -> Array:
        """The winners of training rows that were not in memory. Otherwise `fit` sets them."""
        if self._source is None:
            raise AttributeError("This map has no labels_. Call predict on its rows.")
        return self.predict(self._source)

    @property
    def positions_(self) -> Array:
        """(units, 2): x and y on the grid. Adjacent units are 1 apart."""
        return self.grid_.positions.copy()

    @property
    def prototypes_(self) -> Array:
        """(units, features): the codebook in the units of the data."""
        return self._restore(self.codebook_)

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
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _rows(self, X: Any, reset: bool = False) -> Array:
        """`X` as a matrix in the codebook's space."""
        return as_rows(self, X, reset=reset, accept_sparse=True)

    def _restore(self, rows: Array) -> Array:
        """The inverse of `_rows`."""
        return rows

    def _winners(self, rows: Array, runners_up: bool = False) -> Winners:
        data = rows_on(self.device, rows, None, self.space_, thread_count(self.n_jobs))
        return data.winners(self.codebook_, runners_up)

    def _check_device(self) -> None:
        if self.device != "cpu":
            from hebbkit.maps.device import torch_device

            torch_device(self.device)

    def _total(self, method: str, X: Any, **options: Any) -> Any:
        """A method's result for all of `X`, added up over its parts if it has any."""
        if not isinstance(X := opened(X), Parts):
            return getattr(self, method)(X, **options)
        check_is_fitted(self)
        each = partial(getattr(portable(self, X), method), **options)
        return X.reduce(each, _plus)

    def _fit_of(self, X: Any, runners_up: bool) -> measures.Fit:
        return cast(measures.Fit, self._total("_part_fit", X, runners_up=runners_up))

    def _part_fit(self, X: Any, runners_up: bool) -> measures.Fit:
        return measures.fit_of(self._winners(self._rows(X), runners_up), self.grid_, runners_up)

    def _profile_of(self, X: Any) -> clusters.Profile:
        return self._profile(rows := self._rows(X), self._winners(rows).units)

    def _trained(self) -> Any:
        check_is_fitted(self)
        if self._reference is None:
            raise InputError(
                "This map was made from a codebook, so it has no training rows to go by."
            )
        return self

    def _weights(self) -> Array:
        return np.ones(len(self.codebook_)) if self._reference is None else self._reference.hits

    def _derived(self, key: object, compute: Callable[[], T]) -> T:
        """A result that depends on the codebook, computed when first asked for."""
        check_is_fitted(self)
        if self._cache is None:
            self._cache = {}
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(T, self._cache[key])

    def _isolation(self) -> tuple[Array, Array]:
        return self._derived(
            "isolation",
            lambda: measures.isolation(
                self.codebook_, self._weights(), self.space_, thread_count(self.n_jobs)
            ),
        )

    def _anomaly(self, units: Array, distances: Array) -> Array:
        return np.asarray(distances + self._isolation()[0][units])

    def _residuals(self, rows: Array, units: Array, distances: Array) -> Array:
        isolation, common = self._isolation()
        usual = np.where(isolation[units] > distances, common[units], units)
        return np.asarray(self.space_.embed(rows) - self.space_.embed(self.codebook_[usual]))

    def _expected(self, rows: Array, units: Array) -> Array:
        prototypes = np.vstack([self.codebook_, np.average(self.codebook_, 0, self._weights())])[
            units
        ]
        if not self.space_.angular:
            return np.asarray(prototypes)
        known, level = ~np.isnan(rows), 0.0  # Match the prototype's size, and level, to the row's.
        values = np.nan_to_num(rows).astype(np.float64)  # The squares of float32 could overflow.
        if self.space_.metric == "correlation":
            count = np.maximum(known.sum(axis=1, keepdims=True), 1)
            level = values.sum(axis=1, keepdims=True) / count
            prototypes = prototypes - (prototypes * known).sum(axis=1, keepdims=True) / count
        sizes = [
            np.linalg.norm(part * known, axis=1, keepdims=True)
            for part in (values - level, prototypes)
        ]
        return np.asarray(
            level
            + prototypes
            * np.divide(sizes[0], sizes[1], out=np.ones_like(sizes[0]), where=sizes[1] > 0)
        )

    def _profile(self, rows: Array, units: Array) -> clusters.Profile:
        groups, count = self.clusters_of(units), self.unit_clusters_.max() + 1
        return clusters.Profile.of(rows, groups, count, self._restore, thread_count(self.n_jobs))


def _plus(a: Any, b: Any) -> Any:
    return a.plus(b)
