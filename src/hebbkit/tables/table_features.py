"""A feature detector that takes raw tables."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags

from hebbkit.core.allowed import Instance
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import derived, setting, state
from hebbkit.core.model import Model
from hebbkit.core.progress import Step
from hebbkit.data.door import as_table, by_parts
from hebbkit.data.parts import Parts
from hebbkit.data.table import Table
from hebbkit.features.pca import HebbianPCA
from hebbkit.tables.columns import COLUMN_NAMES, SCALE, Columns, beside, table_parts


class TableFeatures(TransformerMixin, Model[Parts]):  # type: ignore[misc]
    """Any of the feature detectors, with its columns and scaling: what `hebbkit features` saves.

    Parameters
    ----------
    model
        The detector, which is copied. By default `HebbianPCA`.
    columns
        The columns to learn from. By default, the numeric ones that are neither identifiers nor
        constant.
    exclude
        Columns not to learn from.
    scale
        How to scale each column, as for `TableMap`.

    Attributes
    ----------
    model_ : estimator
        The fitted copy of `model`, which works on scaled rows.
    table_ : Columns
        The columns' roles and scaling.

    References
    ----------
    Sanger, T. D. (1989). Optimal unsupervised learning in a single-layer linear feedforward neural
    network. Neural Networks 2, 459-473. This is the rule of the default detector.
    """

    model: Model[Any] | None = setting(
        Instance(Model, "a feature detector"), default=None, kw_only=False
    )
    columns: Sequence[str] | None = setting(COLUMN_NAMES, default=None)
    exclude: Sequence[str] | None = setting(COLUMN_NAMES, default=None)
    scale: str = setting(SCALE, default="standard")

    model_: Model[Any] = state()
    table_: Columns = state()

    _latest_weights: Array | None = derived()

    @by_parts
    def transform(self, X: Data) -> Array:
        """Give the detector's outputs for raw rows.

        Parameters
        ----------
        X : table, Dask collection or path

        Returns
        -------
        ndarray of shape (rows, units)
        """
        self._ready()
        return np.asarray(self.model_.transform(self.table_.matrix(X)))

    def row_table(self, X: Data) -> pl.DataFrame:
        """Give the table's own columns, and then the detector's outputs.

        Parameters
        ----------
        X : table or path

        Returns
        -------
        polars.DataFrame
        """
        table, results = with_outputs(self, as_table(X))
        return beside(table.cells, results)

    def component_table(self) -> pl.DataFrame:
        """Give each unit's weights on the scaled columns.

        Returns
        -------
        polars.DataFrame
        """
        self._ready()
        weights = pl.DataFrame(self.model_.components_, self.table_.names, orient="row")
        about = {"feature": np.arange(1, len(weights) + 1)}
        if isinstance(self.model_, HebbianPCA):
            about["share_of_variance"] = self.model_.explained_variance_ratio_
        return beside(weights, about, results_first=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _accept(self, X: Data, y: object, first: bool) -> Parts:
        self.table_, parts = Columns.learn(
            table_parts(X), self.columns, self.exclude, self.scale, allow_missing=False
        )
        self.n_features_in_ = len(self.table_.roles)
        return parts.then(self.table_.matrix)

    def _start(self, given: Parts) -> None:
        self.model_ = HebbianPCA() if self.model is None else clone(self.model)

    def _steps(self, given: Parts, watched: bool) -> Iterator[Step]:
        rows = given.whole() if given.in_memory else given
        if not watched:
            self.model_.fit(rows)
            return
        with closing(self.model_.steps(rows)) as steps:
            for progress in steps:
                self._latest_weights = progress.weights
                yield Step(progress.step, progress.n_steps, progress.fraction)

    def _current_weights(self) -> Array:
        return np.asarray(self._latest_weights)


def with_outputs(model: TableFeatures, table: Table) -> tuple[Table, dict[str, Array]]:
    """Pair a table with the detector's outputs for its rows, by name."""
    return table, {f"feature_{n}": y for n, y in enumerate(model.transform(table).T, 1)}
