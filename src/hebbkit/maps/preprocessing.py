"""How the rows that a user gives become the matrix that a map compares with its codebook."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.model import Model
from hebbkit.data.door import as_parts, as_rows
from hebbkit.data.parts import Parts
from hebbkit.maps.rows import checked_weights


class Preprocessing(Protocol):
    """What a map needs to know of its input. A `TableMap`'s `Columns` are one kind."""

    @property
    def features(self) -> list[str]:
        """The name of each feature of the codebook."""

    @property
    def spreads(self) -> Array | None:
        """What counts as one deviation of each feature, if not its standard deviation."""

    def matrix(self, X: Data) -> Array:
        """Rows as a dense or CSR matrix, in the units of the codebook."""

    def restore(self, scaled: Array) -> Array:
        """Rows of such a matrix, in the units of the data."""

    def features_of(self, columns: Sequence[Any]) -> list[int]:
        """The numbers of the features that some of the user's columns stand for."""

    def row_weights(self, X: Data, sample_weight: Any) -> Any:
        """The weights that `sample_weight` gives the rows, not yet checked."""


class Converted(NamedTuple):
    """Rows that have been checked and converted already, which takes long for a list or frame."""

    matrix: Array


class Passthrough:
    """Takes a matrix as it is, once its features are found to be those that a model recorded."""

    spreads = None

    def __init__(self, model: Model[Any]) -> None:
        # scikit-learn's checks need an estimator. This one holds nothing that is large to send.
        self._model = object.__new__(type(model))
        recorded = vars(model)
        for name in ("started_with_", "n_features_in_", "feature_names_in_"):
            if name in recorded:
                setattr(self._model, name, recorded[name])

    @property
    def features(self) -> list[str]:
        """The names of the columns, or else x0, x1 and so on."""
        unnamed = (f"x{feature}" for feature in range(self._model.n_features_in_))
        return list(getattr(self._model, "feature_names_in_", unnamed))

    def matrix(self, X: Data) -> Array:
        """The rows as a dense or CSR matrix."""
        if isinstance(X, Converted):
            return X.matrix
        return as_rows(self._model, X, accept_sparse=True)

    def restore(self, scaled: Array) -> Array:
        """The rows themselves."""
        return scaled

    def features_of(self, columns: Sequence[Any]) -> list[int]:
        """The numbers of columns that are given by name or by position."""
        numbers = {name: feature for feature, name in enumerate(self.features)}
        return [
            numbers[checks.one_of("A column", column, numbers)]
            if isinstance(column, str)
            else checks.whole("A column", column, 0, len(numbers) - 1)
            for column in columns
        ]

    def row_weights(self, X: Data, sample_weight: Any) -> Any:
        """The weights themselves."""
        return sample_weight


def weighted_matrices(preprocessing: Preprocessing, parts: Parts, sample_weight: Any) -> Parts:
    """Parts that are each a matrix and its rows' weights, which are None if none are given."""
    weigh = partial(weighted_matrix, preprocessing, not parts.in_memory)
    return with_weights(parts, sample_weight).then(weigh)


def with_weights(parts: Parts, sample_weight: Any) -> Parts:
    """Pairs of a part and its own `sample_weight`."""
    if parts.in_memory:
        return Parts.of((parts.whole(), sample_weight))
    if sample_weight is None or isinstance(sample_weight, str):
        return parts.then(partial(_paired, sample_weight))
    return parts.beside(as_parts(sample_weight), "sample_weight")


def weighted_matrix(
    preprocessing: Preprocessing, may_be_zero: bool, pair: tuple[Data, Any]
) -> tuple[Array, Array | None]:
    """The matrix and the checked weights of one pair from `with_weights`."""
    X, sample_weight = pair
    matrix = preprocessing.matrix(X)
    if sample_weight is None:
        return matrix, None
    weights = preprocessing.row_weights(X, sample_weight)
    return matrix, checked_weights("sample_weight", weights, matrix.shape[0], may_be_zero)


def _paired(sample_weight: Any, part: Data) -> tuple[Data, Any]:
    return part, sample_weight
