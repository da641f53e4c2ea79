"""Classification and regression with a map, from rows of which only some need labels."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from hebbkit.core import checks
from hebbkit.core.allowed import SEED, Instance
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import Model
from hebbkit.core.progress import Step
from hebbkit.maps.som import SHAPE, SOM


class _Labelled(NamedTuple):
    """Rows, and for each of those whose label is `known`, a value in one of `width` columns."""

    X: Data
    known: Array
    columns: Array
    values: Array
    width: int


class _SupervisedMap(Model[_Labelled]):
    """Maps all the rows, and then averages the labels in each unit.

    Parameters
    ----------
    shape
        The map's rows and columns.
    som
        The map to train, for any other setting.
    unlabelled
        A label that means unknown, such as -1. None and NaN always do.
    """

    shape: tuple[int, int] | None = setting(SHAPE, default=None, kw_only=False)
    som: SOM | None = setting(Instance(SOM, "a SOM"), default=None)
    unlabelled: object = setting(Instance(object, "a label"), default=None)
    random_state: checks.Seed = setting(SEED, default=None)

    som_: SOM = state()
    unit_values_: Array = state()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _split(self, y: Data) -> tuple[Array, Array]:
        """Which rows have a label, and those labels."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        labels = column_or_1d(np.array(y, object) if isinstance(y, list) else y, warn=True)
        absent = (
            str(label) in ("None", "nan", "<NA>") or label == self.unlabelled for label in labels
        )
        known = (
            ~np.fromiter(absent, bool, len(labels))
            if labels.dtype == object
            else (labels == labels) & (labels != self.unlabelled)
        )
        if len(labels) and not known.any():
            raise InputError("No row has a label.")
        return known, np.array(labels[known].tolist()) if isinstance(y, list) else labels[known]

    def _start(self, given: _Labelled) -> None:
        own = {"shape": self.shape, "random_state": self.random_state}
        self.som_ = clone(self.som or SOM())
        self.som_.set_params(**{name: value for name, value in own.items() if value is not None})

    def _steps(self, given: _Labelled, watched: bool) -> Iterator[Step]:
        if not watched:
            self.som_.fit(given.X)
            return
        with closing(self.som_.steps(given.X)) as steps:
            for progress in steps:
                yield Step(progress.step, progress.n_steps, progress.fraction)

    def _current_weights(self) -> Array:
        return self.som_.codebook_.copy()

    def _finish(self, given: _Labelled) -> None:
        _, known, columns, values, width = given
        som = self.som_
        if len(known) != len(som.labels_):
            raise InputError(f"X has {len(som.labels_)} rows, but y has {len(known)}.")
        units = som.labels_[known]
        n_units = som.grid_.n_units
        sums = np.zeros((n_units + 1, width))  # The last row, for unit -1, gets the overall mean.
        np.add.at(sums, (units, columns), values)
        counts = np.bincount(units % (n_units + 1), minlength=n_units + 1)
        sums[-1], counts[-1] = sums.sum(axis=0), len(units)
        source = np.full(n_units + 1, n_units)
        labelled = np.flatnonzero(counts[:-1])
        if len(labelled):  # A unit with no labelled rows answers as the nearest that has some.
            found = som.space_.winners(som.codebook_, som.codebook_[labelled], 1).units
            source[:-1], source[labelled] = labelled[found], labelled
        self.unit_values_ = sums[source] / counts[source, None]
        self.n_features_in_ = som.n_features_in_
        if hasattr(som, "feature_names_in_"):
            self.feature_names_in_ = som.feature_names_in_

    def _answers(self, X: Data) -> Array:
        self._ready()
        return np.asarray(self.unit_values_[self.som_.predict(X)])


class SOMClassifier(ClassifierMixin, _SupervisedMap):  # type: ignore[misc]
    """Maps all the rows, and answers with the classes of the labelled rows in each winner.

    Attributes
    ----------
    som_ : SOM
        The map, which is learned from every row.
    classes_ : ndarray
    unit_values_ : ndarray of shape (units + 1, classes)
        The share of each class in each unit, and last in all the labelled rows.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, 3rd edition. Springer.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [9, 9], [9, 8]]
    >>> SOMClassifier((1, 2)).fit(X, ["a", None, "b", None]).predict(X).tolist()
    ['a', 'a', 'b', 'b']
    """

    classes_: Array = state()

    def _accept(self, X: Data, y: Data, first: bool) -> _Labelled:
        known, labels = self._split(y)
        if labels.dtype.kind == "f":
            check_array(labels, ensure_2d=False, input_name="y")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return _Labelled(X, known, codes, np.ones(len(codes)), len(self.classes_))

    def predict_proba(self, X: Data) -> Array:
        """Give the share of each class in each row's best-matching unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        return self._answers(X)

    def predict(self, X: Data) -> Array:
        """Give the commonest class in each row's best-matching unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,)
        """
        best = self._answers(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class SOMRegressor(RegressorMixin, _SupervisedMap):  # type: ignore[misc]
    """Maps all the rows, and answers with the mean target in each best-matching unit.

    Attributes
    ----------
    som_ : SOM
        The map, which is learned from every row.
    unit_values_ : ndarray of shape (units + 1, 1)
        The mean target in each unit, and last in all the labelled rows.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, 3rd edition. Springer.
    """

    def _accept(self, X: Data, y: Data, first: bool) -> _Labelled:
        known, labels = self._split(y)
        targets = check_array(labels, ensure_2d=False, dtype=float, input_name="y")
        return _Labelled(X, known, np.zeros(len(targets), int), targets, 1)

    def predict(self, X: Data) -> Array:
        """Give the mean target in each row's best-matching unit.

        Parameters
        ----------
        X : array-like of shape (rows, features), Dask collection or path

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._answers(X)[:, 0]
