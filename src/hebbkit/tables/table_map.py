"""A self-organising map that takes raw tables and answers in their units."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.maps.measures import Assessment
from hebbkit.maps.neighbourhood import Neighbourhood
from hebbkit.maps.som import SOM
from hebbkit.tables.roles import LEARNED, RESULT_PREFIX, assign_roles
from hebbkit.tables.table import Table, as_table, default_names, unique_names

SCALES = ("standard", "none")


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
    columns_ : list of str
        The columns learned from.
    roles_ : dict
        For every column, "learned" or the reason that it was not.
    offset_, scale_ : ndarray
        Scaled values are ``(raw - offset_) / scale_``.

    Examples
    --------
    >>> table = {"name": ["a", "b", "c", "d"], "kg": [1, 2, 8, 9], "mm": [900, 950, 100, 150]}
    >>> model = TableMap((1, 2), random_state=0).fit(table)
    >>> model.roles_
    {'name': 'text', 'kg': 'learned', 'mm': 'learned'}
    >>> bool(model.predict({"mm": [920], "kg": [1.5]}) == model.labels_[0])
    True
    """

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
        width = model.n_features_in_
        model.columns_ = list(model.columns or default_names(width))
        model._named = model.columns is not None
        model.roles_ = dict.fromkeys(model.columns_, LEARNED)
        model.offset_, model.scale_ = np.zeros(width), np.ones(width)
        return model

    @classmethod
    def from_som(cls, som: SOM) -> Self:
        """A trained `SOM` as an unscaled map of tables."""
        names = som.prototype_names_ if hasattr(som, "feature_names_in_") else None
        settings = som.get_params(deep=False) | {"shape": som.grid_.shape, "columns": names}
        return cls.from_codebook(som.codebook_, **settings)

    @property
    def prototypes_(self) -> Array:
        """(units, columns): the codebook in the table's own units."""
        return np.asarray(self.codebook_ * self.scale_ + self.offset_)

    @property
    def prototype_names_(self) -> list[str]:
        """The names of the prototypes' features."""
        return self.columns_

    def row_table(self, X: Any, assessment: Assessment | None = None) -> pl.DataFrame:
        """The table's own columns, then each row's unit, its place, and the distance to it."""
        table = as_table(X)
        assessment = assessment or self.assess(table)
        results = self._places(assessment.units) | {"distance": assessment.distances}
        return _beside(table.cells, results, results_first=False)

    def unit_table(self) -> pl.DataFrame:
        """One row per unit: its place, training hits and U-matrix value, then its prototype."""
        results = self._places(np.arange(self.grid_.n_units))
        results |= dict(zip("xy", self.positions_.T, strict=True))
        if hasattr(self, "labels_"):
            results["hits"] = self.hits().ravel()
        results["u_matrix"] = self.u_matrix().ravel()
        prototypes = pl.DataFrame(self.prototypes_, schema=self.columns_, orient="row")
        return _beside(prototypes, results, results_first=True)

    def _places(self, units: Array) -> dict[str, Array]:
        rows, columns = np.divmod(units, self.grid_.shape[1])
        return {"unit": units, "row": rows, "column": columns}

    def _rows(self, X: Any, reset: bool = False) -> Array:
        table = as_table(X)
        if reset:
            return self._learn_columns(table)
        check_is_fitted(self)
        if not len(table):
            raise InputError(f"{table.source} has no rows.")
        return self._scaled(table.matrix(self._matching(table)))

    def _learn_columns(self, table: Table) -> Array:
        standard = checks.one_of("scale", self.scale, SCALES) == "standard"
        self.roles_ = assign_roles(table, self.columns, self.exclude)
        self.columns_ = [name for name, role in self.roles_.items() if role == LEARNED]
        self.n_features_in_, self._named = len(self.roles_), table.named
        raw = table.matrix(self.columns_)
        self.offset_, self.scale_ = np.zeros(raw.shape[1]), np.ones(raw.shape[1])
        if standard:
            self.offset_, self.scale_ = _mean_and_deviation(raw)
        return self._scaled(raw)

    def _scaled(self, raw: Array) -> Array:
        if self.offset_.any() or (self.scale_ != 1).any():
            raw -= self.offset_
            raw /= self.scale_
        return raw

    def _matching(self, table: Table) -> list[str]:
        """The table's names for the learned columns. Unnamed columns are taken in order."""
        if table.named and self._named:
            return [table.find(name) for name in self.columns_]
        if len(table.names) == len(self.roles_):
            return [
                n for n, r in zip(table.names, self.roles_.values(), strict=True) if r == LEARNED
            ]
        if len(table.names) != len(self.columns_):
            raise InputError(
                f"{table.source} has {len(table.names)} columns, but the map was made "
                f"from {len(self.roles_)} and learned from {len(self.columns_)} of them."
            )
        return table.names


def _mean_and_deviation(raw: Array) -> tuple[Array, Array]:
    """Of each column, safely at any offset or scale. A constant column gets a deviation of 1."""
    low, high = raw.min(axis=0).astype(np.float64), raw.max(axis=0).astype(np.float64)
    middle, reach = low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, 1)
    sums = np.zeros((2, raw.shape[1]))
    for block in spans(len(raw), max(1, 2**16 // raw.shape[1])):
        values = (raw[block] - middle) / reach
        sums += np.einsum("ij->j", values), np.einsum("ij,ij->j", values, values)
    mean, square = sums / len(raw)
    return middle + mean * reach, np.where(high > low, np.sqrt(square - mean**2) * reach, 1)


def _beside(own: pl.DataFrame, results: dict[str, Array], results_first: bool) -> pl.DataFrame:
    """Join results to a table's columns. A column of the same name is kept, under a number."""
    added = pl.DataFrame({RESULT_PREFIX + name: values for name, values in results.items()})
    names = unique_names([*added.columns, *own.columns])[added.width :]
    own = own.rename(dict(zip(own.columns, names, strict=True)))
    return added.hstack(own) if results_first else own.hstack(added)
