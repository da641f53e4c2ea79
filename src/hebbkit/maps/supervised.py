"""Classification and regression with a map, from rows of which only some need labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, all_or_nothing
from hebbkit.maps.som import SOM


class _Labelled(Estimator):
    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        som: SOM | None = None,
        unlabelled: Any = None,
        random_state: checks.Seed = None,
    ) -> None:
        self.shape = shape
        self.som = som
        self.unlabelled = unlabelled
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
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

    def _learn(self, X: Data, known: Array, columns: Array, values: Array, width: int) -> None:
        """Average `values`, which go in `columns`, over each unit's labelled rows."""
        given = {"shape": self.shape, "random_state": self.random_state}
        som = (
            clone(checks.instance("som", self.som, SOM, "a SOM") or SOM())
            .set_params(**{k: v for k, v in given.items() if v is not None})
            .fit(X)
        )
        if len(known) != len(som.labels_):
            raise InputError(f"X has {len(som.labels_)} rows, but y has {len(known)}.")
        units, n_units = som.labels_[known], len(som.codebook_)
        sums = np.zeros((n_units + 1, width))  # The last row, for unit -1, gets the overall mean.
        np.add.at(sums, (units, columns), values)
        counts = np.bincount(units % (n_units + 1), minlength=n_units + 1)
        sums[-1], counts[-1] = sums.sum(axis=0), len(units)
        source, labelled = np.full(n_units + 1, n_units), np.flatnonzero(counts[:-1])
        if len(labelled):  # A unit with no labelled rows answers as the nearest that has some.
            found = som.space_.winners(som.codebook_, som.codebook_[labelled], 1).units
            source[:-1], source[labelled] = labelled[found], labelled
        self.som_, self.unit_values_ = som, sums[source] / counts[source, None]
        self.n_features_in_ = som.n_features_in_
        if hasattr(som, "feature_names_in_"):
            self.feature_names_in_ = som.feature_names_in_

    def _answers(self, X: Data) -> Array:
        check_is_fitted(self)
        return np.asarray(self.unit_values_[self.som_.predict(X)])


class SOMClassifier(ClassifierMixin, _Labelled):  # type: ignore[misc]
    """Maps all the rows, and answers with the classes of the labelled rows in each winner.

    Parameters
    ----------
    shape : (int, int), optional
    som : SOM or TableMap, optional
        The map to train, for any other setting.
    unlabelled : optional
        A label that means unknown, such as -1. None and NaN always do.
    random_state : int, Generator or RandomState, optional

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [9, 9], [9, 8]]
    >>> SOMClassifier((1, 2)).fit(X, ["a", None, "b", None]).predict(X).tolist()
    ['a', 'a', 'b', 'b']
    """

    @all_or_nothing
    def fit(self, X: Data, y: Data) -> Self:
        """Learn the map from every row, and the classes from the labelled ones."""
        known, labels = self._split(y)
        if labels.dtype.kind == "f":
            check_array(labels, ensure_2d=False, input_name="y")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._learn(X, known, codes, np.ones(len(codes)), len(self.classes_))
        return self

    def predict_proba(self, X: Data) -> Array:
        """(rows, classes): the share of each class in each row's winner."""
        return self._answers(X)

    def predict(self, X: Data) -> Array:
        """The commonest class in each row's winner."""
        best = self._answers(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class SOMRegressor(RegressorMixin, _Labelled):  # type: ignore[misc]
    """Maps all the rows, and answers with the mean target in each winner. See `SOMClassifier`."""

    @all_or_nothing
    def fit(self, X: Data, y: Data) -> Self:
        """Learn the map from every row, and the targets from those that have one."""
        known, labels = self._split(y)
        targets = check_array(labels, ensure_2d=False, dtype=float, input_name="y")
        self._learn(X, known, np.zeros(len(targets), int), targets, 1)
        return self

    def predict(self, X: Data) -> Array:
        """The mean target in each row's winner."""
        return self._answers(X)[:, 0]
