"""A self-organising map that takes raw tables and answers in their units."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, Checked
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import setting, state
from hebbkit.data.door import as_table
from hebbkit.data.parts import Parts
from hebbkit.maps.clusters import Clusters
from hebbkit.maps.grid import Grid
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.profiles import with_names
from hebbkit.maps.rows import Source
from hebbkit.maps.som import SOM
from hebbkit.maps.trained import Analysis, TrainedMap
from hebbkit.tables.carried import Carried, carried_names
from hebbkit.tables.columns import (
    COLUMN_NAMES,
    SCALE,
    Columns,
    beside,
    check_transforms,
    table_parts,
)
from hebbkit.tables.drift import Features, cluster_shares
from hebbkit.tables.no_data import check_codes
from hebbkit.tables.roles import RESULT_PREFIX, find_all

_SMALL_ROWS = 20_000
_SMALL_CELLS = 500_000


class TableMap(SOM):
    """A `SOM` with its choice of columns and their scaling built in.

    Every method takes raw tables: Polars or pandas frames, dicts of columns, arrays, or what
    `read_table` returns. Columns are matched by name. Distances, and so `codebook_` and a given
    `init`, are in scaled units; `prototypes_` is in the table's own. `sample_weight` may name a
    column, which is then not learned from. `partial_fit` keeps the scaling of its first call.
    `blocks`, and `feature_weights` as a dict, take the names of columns. Sparse rows are made
    dense, a part at a time if they are many.

    Parameters
    ----------
    columns
        The columns to learn from. By default, the numeric ones that are neither identifiers nor
        constant.
    exclude
        Columns not to learn from.
    encode
        Columns of categories to learn from, as a 0/1 feature per category.
    transforms
        "log", "log1p" or "arcsinh", for all numeric columns or by name. Applied before scaling.
    cofactor
        Values are divided by this before arcsinh: usually 5 in mass cytometry, and 150 in flow.
    scale
        How columns are put on one scale, so that a column's unit does not decide its influence.
        "auto" resists wild values, takes the arcsinh of skewed amounts, keeps rare flags from
        taking over, and treats evident no-data codes such as -9999 as missing. "standard" gives
        each column mean 0 and standard deviation 1. "robust" does the same by median and quartiles.
        "none" leaves columns as they are, where they share a unit (pixels, spectra).
    missing_values
        Numbers that stand for a missing value in any learned numeric column, under any `scale`.

    Attributes
    ----------
    table_ : Columns
        The columns' roles and scaling. The other attributes are those of `SOM`.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, 3rd edition. Springer.

    Examples
    --------
    >>> table = {"name": ["a", "b", "c", "d"], "kg": [1, 2, 8, 9], "mm": [900, 950, 100, 150]}
    >>> model = TableMap((1, 2), random_state=0).fit(table)
    >>> model.roles_
    {'name': 'text', 'kg': 'learned', 'mm': 'learned'}
    >>> bool(model.predict({"mm": [920], "kg": [1.5]}) == model.labels_[0])
    True
    """

    columns: Sequence[str] | None = setting(COLUMN_NAMES, default=None, fixed=True)
    exclude: Sequence[str] | None = setting(COLUMN_NAMES, default=None, fixed=True)
    encode: Sequence[str] | None = setting(COLUMN_NAMES, default=None, fixed=True)
    transforms: str | Mapping[str, str] | None = setting(
        Checked(check_transforms, "str or dict"), default=None, fixed=True
    )
    cofactor: float = setting(POSITIVE, default=5.0, fixed=True)
    scale: str = setting(SCALE, default="auto", fixed=True)
    missing_values: Sequence[float] | float | None = setting(
        Checked(check_codes, "float or list of float"), default=None, fixed=True
    )

    table_: Columns = state()

    _most_winners_kept: ClassVar[int] = 2**21  # A report of a file then needs no other search.

    @classmethod
    def from_codebook(
        cls, codebook: ArrayLike, shape: tuple[int, int] | None = None, **settings: Any
    ) -> Self:
        """Make a ready, unscaled map from prototypes.

        Parameters
        ----------
        codebook, shape, **settings
            As for `SOM.from_codebook`. The setting `columns` names the features.

        Returns
        -------
        TableMap
        """
        return super().from_codebook(codebook, shape, **{**settings, "scale": "none"})

    @classmethod
    def from_som(cls, som: SOM) -> Self:
        """Make an unscaled map of tables from a trained `SOM`.

        Parameters
        ----------
        som : SOM

        Returns
        -------
        TableMap
        """
        names = som.prototype_names_ if hasattr(som, "feature_names_in_") else None
        own = {"shape": som.grid_.shape, "columns": names, "scale": "none"}
        model = cls(**som.get_params(deep=False) | own)
        with model._changing(afresh=True):
            model._assume_features(som.n_features_in_)
            model.map_ = som.map_
            if hasattr(som, "kept_clusters_"):
                model.kept_clusters_ = som.kept_clusters_
        return model

    @property
    def columns_(self) -> list[str]:
        """The columns learned from."""
        return self.table_.names

    @property
    def roles_(self) -> dict[str, str]:
        """For every column, "learned" or the reason that it was not."""
        return self.table_.roles

    @property
    def preprocessing_(self) -> Columns:
        """What turns a table into the matrix that `map_` takes, which is `table_`."""
        self._ready()
        return self.table_

    def impute(self, X: Data) -> pl.DataFrame:  # type: ignore[override]
        """Fill each missing cell of a learned column by regression on the nearest units.

        Parameters
        ----------
        X : table or path

        Returns
        -------
        polars.DataFrame
            The whole table, in its own units.
        """
        table = as_table(X)
        return self.preprocessing_.filled(table, super().impute(table))

    def row_table(self, X: Data, analysis: Analysis | None = None) -> pl.DataFrame:
        """Give the table's own columns, and then each row's unit, place, cluster and fit.

        Parameters
        ----------
        X : table or path
        analysis : Analysis, optional
            What `analyse` gave for these rows, which saves searching again.

        Returns
        -------
        polars.DataFrame
        """
        table = as_table(X)
        results = row_results(analysis or self.analyse(table), self.map_, self.clusters_)
        return beside(table.cells, prefixed(results))

    def unit_table(self) -> pl.DataFrame:
        """Give each unit's place, training hits, cluster and U-matrix value, then its prototype.

        Returns
        -------
        polars.DataFrame
        """
        prototypes = pl.DataFrame(self.prototypes_, schema=self.prototype_names_, orient="row")
        results = _places(np.arange(self.grid_.n_units), self.grid_)
        results |= dict(zip("xy", self.positions_.T, strict=True))
        if self.map_.training:
            results["hits"] = self.map_.training.hits
        results |= _clusters(self.clusters_, self.unit_clusters_)
        results["u_matrix"] = self.u_matrix().ravel()
        return beside(prototypes, prefixed(results), results_first=True)

    def scaling_table(self) -> pl.DataFrame:
        """Say what is done to each numeric column before rows are compared.

        Returns
        -------
        polars.DataFrame
            Each `column` has any `transform` and its `cofactor`, and then the `centre` that is
            subtracted and the `scale` that divides. `notes` says what "auto" found: "skewed",
            "two-valued" or "wild values". `missing_values` lists the no-data codes that were named,
            and those that were evident in the training rows.
        """
        return self.preprocessing_.scaling_table()

    def carried_profile(self, X: Data, show: Sequence[str] | None = None) -> pl.DataFrame:
        """Tabulate the columns that were not learned from, by cluster.

        Parameters
        ----------
        X : table, Dask collection or path
        show : list of str, optional
            Columns to include even if they are excluded, identifiers or new to the model.

        Returns
        -------
        polars.DataFrame
            A `column` of categories has a row per `cluster` and `value`, with its `count`, and its
            `share` of the cluster's known cells beside the `overall_share`. A column of numbers has
            a row per cluster with no `value`, which gives the `count` of known cells, their `mean`
            and the `overall_mean`. One with up to 12 different numbers has rows of both kinds.
        """
        parts = self._as_parts(X)
        hardware = self.hardware_.for_parts(parts)
        about = self.preprocessing_, self.map_, hardware, self.clusters_, checks.several(show)
        return with_names(
            parts.reduce(partial(_carried, *about), Carried.plus).table(), self.clusters_
        )

    def column_drift(self, X: Data) -> pl.DataFrame:
        """Compare each learned column of new rows with the training rows.

        Parameters
        ----------
        X : table, Dask collection or path

        Returns
        -------
        polars.DataFrame
            A row per `feature`, with those that have `drifted` first. `typical` is the median of
            its `known` values, or their mean if it has only two, beside `training_typical`.
            `distance` is Kolmogorov and Smirnov's, from 0 to 1. `factor` says how many times as
            large the values are, if that suggests another unit. A feature has drifted if it has a
            factor, or a distance that is over 0.25 and is not chance.
        """
        columns = self.preprocessing_
        parts = self._as_parts(X)
        of_part = partial(Features.of, columns, n_parts=len(parts.sources))
        found = parts.reduce(of_part, Features.plus)
        return found.drift(columns, self.map_)

    def cluster_drift(self, X: Data) -> pl.DataFrame:
        """Compare the clusters' shares of new rows with their shares of the training rows.

        Parameters
        ----------
        X : table, Dask collection or path

        Returns
        -------
        polars.DataFrame
            Each `cluster` has its `rows`, `training_share`, `share` and `change`.
        """
        return with_names(cluster_shares(self.clusters_, self.hits(), self.hits(X)), self.clusters_)

    def _as_parts(self, X: Data) -> Parts:
        return table_parts(X)

    def _learn_features(self, parts: Parts, sample_weight: Any) -> Parts:
        weight_column = [sample_weight] if isinstance(sample_weight, str) else []
        self.table_, parts = Columns.learn(
            parts,
            self.columns,
            [*checks.several(self.exclude), *weight_column],
            self.scale,
            encode=self.encode,
            transforms=self.transforms,
            cofactor=self.cofactor,
            missing_values=self.missing_values,
        )
        self.n_features_in_ = len(self.roles_)
        return parts

    def _least_sample(self, rows: Source) -> int:
        """Sampling saves little on a small table, and lets the seed move its clusters."""
        is_small = len(rows) <= min(_SMALL_ROWS, _SMALL_CELLS / len(rows.space.weights))
        return len(rows) if is_small and self.scale == "auto" else 0

    def _assume_features(self, count: int) -> None:
        self.table_ = Columns.unscaled(self.columns, count)
        self.n_features_in_ = count


def row_results(analysis: Analysis, trained: TrainedMap, clusters: Clusters) -> dict[str, Array]:
    """Each row's unit, place, cluster and fit."""
    units = analysis.fit.units
    results = _places(units, trained.grid) | {
        "x": analysis.places[:, 0].round(3),
        "y": analysis.places[:, 1].round(3),
        **_clusters(clusters, clusters.of_units(units)),
        "distance": analysis.fit.distances,
        "anomaly": analysis.anomaly,
    }
    if 1e-30 < np.abs(trained.codebook).max() < 1e30:  # More digits would be noise, and slow.
        results = {k: v.astype("f") if v.dtype == np.float64 else v for k, v in results.items()}
    return results


def _carried(
    columns: Columns,
    trained: TrainedMap,
    hardware: Hardware,
    clusters: Clusters,
    show: list[str],
    X: Data,
) -> Carried:
    table = as_table(X)
    groups = clusters.of_units(trained.units(columns.matrix(table), hardware))
    names = carried_names(columns, table, find_all(table, show))
    return Carried.of(table, names, groups, clusters.count)


def _clusters(clusters: Clusters, numbers: Array) -> dict[str, Any]:
    """Some numbers of clusters, and their names if any cluster has one."""
    if not any(clusters.names):
        return {"cluster": numbers}
    names = pl.Series([name or None for name in [*clusters.names, ""]], dtype=pl.String)
    return {"cluster": numbers, "cluster_name": names.gather(numbers)}


def _places(units: Array, grid: Grid) -> dict[str, Array]:
    rows, columns = np.divmod(units, grid.shape[1])
    return {"unit": units, "row": rows, "column": np.where(units < 0, -1, columns)}


def prefixed(columns: dict[str, Array]) -> dict[str, Array]:
    """Name results so that they stand apart from a table's own columns."""
    return {RESULT_PREFIX + name: values for name, values in columns.items()}
