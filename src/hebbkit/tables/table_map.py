"""A self-organising map that takes raw tables and answers in their units."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.data.door import as_table
from hebbkit.data.parts import Parts
from hebbkit.maps.neighbourhood import Neighbourhood
from hebbkit.maps.rows import Source
from hebbkit.maps.som import SOM
from hebbkit.maps.trained import Analysis
from hebbkit.tables.columns import Columns, beside
from hebbkit.tables.roles import RESULT_PREFIX


class TableMap(SOM):
    """A `SOM` with its choice of columns and their scaling built in.

    Every method takes raw tables: Polars or pandas frames, dicts of columns, arrays, or what
    `read_table` returns. Columns are matched by name. Distances, and so `codebook_` and a given
    `init`, are in scaled units; `prototypes_` is in the table's own. `sample_weight` may name a
    column, which is then not learned from. `partial_fit` keeps the scaling of its first call.

    Parameters
    ----------
    columns : list of str, optional
        The columns to learn from. By default, the numeric ones that are neither identifiers nor
        constant.
    exclude : list of str, optional
        Columns not to learn from.
    encode : list of str, optional
        Columns of categories to learn from, as a 0/1 feature per category.
    transforms : str or dict, optional
        "log", "log1p" or "arcsinh", for all numeric columns or by name. Applied before scaling.
    cofactor : float
        Values are divided by this before arcsinh: usually 5 in mass cytometry, and 150 in flow.
    scale : {"standard", "robust", "none"}
        Give each column mean 0 and standard deviation 1, so that its unit does not decide its
        influence; do the same by median and quartiles, which outliers do not sway; or leave
        columns as they are, where they share a unit (pixels, spectra).
    shape, lattice, wrap, ...
        As for `SOM`. `blocks`, and `feature_weights` as a dict, take the names of columns.

    Attributes
    ----------
    table_ : Columns
        The columns' roles and scaling.

    Examples
    --------
    >>> table = {"name": ["a", "b", "c", "d"], "kg": [1, 2, 8, 9], "mm": [900, 950, 100, 150]}
    >>> model = TableMap((1, 2), random_state=0).fit(table)
    >>> model.roles_
    {'name': 'text', 'kg': 'learned', 'mm': 'learned'}
    >>> bool(model.predict({"mm": [920], "kg": [1.5]}) == model.labels_[0])
    True
    """

    table_: Columns

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        encode: Sequence[str] | None = None,
        transforms: str | Mapping[str, str] | None = None,
        cofactor: float = 5.0,
        scale: str = "standard",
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
        super().__init__(
            shape,
            lattice=lattice,
            wrap=wrap,
            metric=metric,
            feature_weights=feature_weights,
            blocks=blocks,
            n_clusters=n_clusters,
            neighbourhood=neighbourhood,
            algorithm=algorithm,
            n_epochs=n_epochs,
            sigma_start=sigma_start,
            sigma_end=sigma_end,
            learning_rate=learning_rate,
            learning_rate_end=learning_rate_end,
            init=init,
            random_state=random_state,
            n_jobs=n_jobs,
            device=device,
        )
        self.columns = columns
        self.exclude = exclude
        self.encode = encode
        self.transforms = transforms
        self.cofactor = cofactor
        self.scale = scale

    @classmethod
    def from_codebook(
        cls, codebook: ArrayLike, shape: tuple[int, int] | None = None, **settings: Any
    ) -> Self:
        """A ready, unscaled map from prototypes. `columns` names their features."""
        model = cls(shape, **{**settings, "scale": "none"})
        model.table_ = Columns.unscaled(model.columns, np.shape(codebook)[-1])
        model._adopt(codebook)
        return model

    @classmethod
    def from_som(cls, som: SOM) -> Self:
        """A trained `SOM` as an unscaled map of tables."""
        names = som.prototype_names_ if hasattr(som, "feature_names_in_") else None
        settings = som.get_params(deep=False) | {"shape": som.grid_.shape, "columns": names}
        model = cls.from_codebook(som.codebook_, **settings)
        model.space_, model._reference = som.space_, som._reference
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
    def prototype_names_(self) -> list[str]:
        """The names of the prototypes' features."""
        return self.table_.features

    def impute(self, X: Any) -> pl.DataFrame:  # type: ignore[override]
        """The table with each missing cell of a learned column taken from the row's winner."""
        table = as_table(X)
        return self.table_.filled(table, super().impute(table))

    def analyse(self, X: Any) -> Analysis:
        """Everything that the map says about a table, from one reading of it."""
        return super().analyse(as_table(X))

    def row_table(self, X: Any, analysis: Analysis | None = None) -> pl.DataFrame:
        """The table's own columns, then each row's unit, place, cluster and fit."""
        table = as_table(X)
        fit, places, anomaly, _ = analysis or self.analyse(table)
        results = self._places(fit.units) | {
            "x": places[:, 0].round(3),
            "y": places[:, 1].round(3),
            "cluster": self.clusters_of(fit.units),
        }
        results |= {"distance": fit.distances, "anomaly": anomaly}
        if 1e-30 < np.abs(self.codebook_).max() < 1e30:  # More digits would be noise, and slow.
            results = {k: v.astype("f") if v.dtype.kind == "f" else v for k, v in results.items()}
        return beside(table.cells, _results(results))

    def unit_table(self) -> pl.DataFrame:
        """One row per unit: its place, training hits and U-matrix value, then its prototype."""
        results = self._places(np.arange(self.grid_.n_units))
        results |= dict(zip("xy", self.positions_.T, strict=True))
        if self._reference is not None:
            results["hits"] = self.hits().ravel()
        results["cluster"] = self.unit_clusters_
        results["u_matrix"] = self.u_matrix().ravel()
        prototypes = pl.DataFrame(self.prototypes_, schema=self.prototype_names_, orient="row")
        return beside(prototypes, _results(results), results_first=True)

    def _places(self, units: Array) -> dict[str, Array]:
        rows, columns = np.divmod(units, self.grid_.shape[1])
        return {"unit": units, "row": rows, "column": np.where(units < 0, -1, columns)}

    def _restore(self, rows: Array) -> Array:
        return self.table_.restore(rows)

    def _features(self, columns: Sequence[Any]) -> list[int]:
        names = [checks.one_of("A learned column", column, self.columns_) for column in columns]
        return np.flatnonzero(np.isin(self.table_.sources, names)).tolist()

    def _rows(self, X: Any, reset: bool = False) -> Array:
        table = as_table(X)
        if reset:
            if not len(table):
                raise InputError(f"{table.source} has no rows.")
            self._inspected(Parts.of(table))
        check_is_fitted(self)
        return self.table_.matrix(table)

    def _inspected(self, parts: Parts) -> Parts:
        self.table_, parts = Columns.learn(
            parts,
            self.columns,
            [*checks.several(self.exclude), *checks.several(self._weight_column)],
            self.scale,
            encode=self.encode,
            transforms=self.transforms,
            cofactor=self.cofactor,
        )
        self.n_features_in_ = len(self.roles_)
        return parts

    def _training_rows(self, X: Any, sample_weight: Any, fresh: bool = True) -> Source:
        self._weight_column = sample_weight if isinstance(sample_weight, str) else None
        return super()._training_rows(X, sample_weight, fresh)

    def _row_weights(self, X: Any, weights: Any, count: int, part: bool = False) -> Array | None:
        if isinstance(weights, str):
            weights = (table := as_table(X)).numbers(table.find(weights)).to_numpy()
        return super()._row_weights(X, weights, count, part)


def _results(columns: dict[str, Array]) -> dict[str, Array]:
    return {RESULT_PREFIX + name: values for name, values in columns.items()}
