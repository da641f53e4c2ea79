"""A self-organising map that takes raw tables and answers in their units."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.maps.measures import Assessment
from hebbkit.maps.neighbourhood import Neighbourhood
from hebbkit.maps.som import SOM
from hebbkit.tables.columns import Columns, beside
from hebbkit.tables.roles import RESULT_PREFIX
from hebbkit.tables.table import as_table


class TableMap(SOM):
    """A `SOM` with its choice of columns and their scaling built in.

    Every method takes raw tables: Polars or pandas frames, dicts of columns, arrays, or what
    `read_table` returns. Columns are matched by name. Distances, and so `codebook_` and a given
    `init`, are in scaled units; `prototypes_` is in the table's own.

    Parameters
    ----------
    columns : list of str, optional
        The columns to learn from. By default, the numeric ones that are neither identifiers nor
        constant.
    exclude : list of str, optional
        Columns not to learn from.
    scale : {"standard", "none"}
        Give each column mean 0 and standard deviation 1, so that its unit does not decide its
        influence; or leave columns as they are, where they share a unit (pixels, spectra).
    shape, lattice, wrap, ...
        As for `SOM`.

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
        scale: str = "standard",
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
        super().__init__(
            shape,
            lattice=lattice,
            wrap=wrap,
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
        )
        self.columns = columns
        self.exclude = exclude
        self.scale = scale

    @classmethod
    def from_codebook(
        cls, codebook: ArrayLike, shape: tuple[int, int] | None = None, **settings: Any
    ) -> Self:
        """A ready, unscaled map from prototypes. `columns` names their features."""
        model = super().from_codebook(codebook, shape, **{**settings, "scale": "none"})
        model.table_ = Columns.unscaled(model.columns, model.n_features_in_)
        return model

    @classmethod
    def from_som(cls, som: SOM) -> Self:
        """A trained `SOM` as an unscaled map of tables."""
        names = som.prototype_names_ if hasattr(som, "feature_names_in_") else None
        settings = som.get_params(deep=False) | {"shape": som.grid_.shape, "columns": names}
        return cls.from_codebook(som.codebook_, **settings)

    @property
    def columns_(self) -> list[str]:
        """The columns learned from."""
        return self.table_.names

    @property
    def roles_(self) -> dict[str, str]:
        """For every column, "learned" or the reason that it was not."""
        return self.table_.roles

    @property
    def prototypes_(self) -> Array:
        """(units, columns): the codebook in the table's own units."""
        return self.table_.restore(self.codebook_)

    @property
    def prototype_names_(self) -> list[str]:
        """The names of the prototypes' features."""
        return self.columns_

    def row_table(self, X: Any, assessment: Assessment | None = None) -> pl.DataFrame:
        """The table's own columns, then each row's unit, its place, and the distance to it."""
        table = as_table(X)
        assessment = assessment or self.assess(table)
        results = self._places(assessment.units) | {"distance": assessment.distances}
        return beside(table.cells, _results(results))

    def unit_table(self) -> pl.DataFrame:
        """One row per unit: its place, training hits and U-matrix value, then its prototype."""
        results = self._places(np.arange(self.grid_.n_units))
        results |= dict(zip("xy", self.positions_.T, strict=True))
        if hasattr(self, "labels_"):
            results["hits"] = self.hits().ravel()
        results["u_matrix"] = self.u_matrix().ravel()
        prototypes = pl.DataFrame(self.prototypes_, schema=self.columns_, orient="row")
        return beside(prototypes, _results(results), results_first=True)

    def _places(self, units: Array) -> dict[str, Array]:
        rows, columns = np.divmod(units, self.grid_.shape[1])
        return {"unit": units, "row": rows, "column": columns}

    def _rows(self, X: Any, reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self)
            return self.table_.matrix(as_table(X))
        self.table_, rows = Columns.learn(as_table(X), self.columns, self.exclude, self.scale)
        self.n_features_in_ = len(self.roles_)
        return rows


def _results(columns: dict[str, Array]) -> dict[str, Array]:
    return {RESULT_PREFIX + name: values for name, values in columns.items()}
