"""A feature detector that takes raw tables."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.estimator import Estimator, all_or_nothing
from hebbkit.core.progress import Callback
from hebbkit.data.door import as_table, by_parts, opened
from hebbkit.data.parts import Parts
from hebbkit.features.pca import HebbianPCA
from hebbkit.tables.columns import Columns, beside


class TableFeatures(TransformerMixin, Estimator):  # type: ignore[misc]
    """Any of the feature detectors, with its columns and scaling: what `hebbkit features` saves.

    Parameters
    ----------
    model : estimator, optional
        By default `HebbianPCA`.
    columns, exclude, scale
        As for `TableMap`.

    Attributes
    ----------
    model_ : estimator
        The fitted copy of `model`, which works on scaled rows.
    table_ : Columns
        The columns' roles and scaling.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        scale: str = "standard",
    ) -> None:
        self.model = model
        self.columns = columns
        self.exclude = exclude
        self.scale = scale

    @all_or_nothing
    def fit(self, X: Data, y: object = None, *, callback: Callback | None = None) -> Self:
        """Choose and scale the columns, and fit the model to them."""
        X = opened(X)
        parts = X.then(as_table) if isinstance(X, Parts) else Parts.of(X := as_table(X))
        self.table_, parts = Columns.learn(
            parts, self.columns, self.exclude, self.scale, allow_missing=False
        )
        rows = parts.then(self.table_.matrix) if isinstance(X, Parts) else self.table_.matrix(X)
        checks.instance("model", self.model, Estimator, "a feature detector")
        self.model_ = HebbianPCA() if self.model is None else clone(self.model)
        self.model_.fit(rows, callback=callback)
        return self

    @by_parts
    def transform(self, X: Data) -> Array:
        """The model's outputs for raw rows."""
        check_is_fitted(self)
        return np.asarray(self.model_.transform(self.table_.matrix(as_table(X))))

    def row_table(self, X: Data) -> pl.DataFrame:
        """The table's own columns, then its outputs."""
        table = as_table(X)
        outputs = self.transform(table).T
        return beside(table.cells, {f"feature_{n}": y for n, y in enumerate(outputs, 1)})

    def component_table(self) -> pl.DataFrame:
        """One row per unit, with its weights on the scaled columns."""
        weights = pl.DataFrame(self.model_.components_, self.table_.names, orient="row")
        about = {"feature": np.arange(1, len(weights) + 1)}
        if isinstance(self.model_, HebbianPCA):
            about["share_of_variance"] = self.model_.explained_variance_ratio_
        return beside(weights, about, results_first=True)
