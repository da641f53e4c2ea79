"""The one way in for rows: matrices, frames, the paths of files, and Dask collections.

`as_parts` takes any of them, at any size. The others are for calls that need every row at once.
Polars and the readers are imported only when they are needed, since a matrix needs neither.
"""

import copy
import functools
import os
import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hebbkit.core.arrays import Array, Data, float_type, unmasked
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import FileWarning, InputError
from hebbkit.data import parts
from hebbkit.data.dask_parts import DaskParts
from hebbkit.data.parts import Parts
lazy from hebbkit.data.frames import table_of
lazy from hebbkit.data.readers.files import scan_table
lazy from hebbkit.data.table import Table

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_ROOM_IF_NEEDED = 4  # A call that needs every row may hold this many times as much of a file.


def as_parts(X: Data) -> Parts:
    """Any rows as `Parts`. Those in memory, and those of a small file, are one part."""
    if _is_plain(X):
        return Parts.of(X)
    if isinstance(X, Parts):
        return X
    if isinstance(X, str | os.PathLike):
        return _of_file(X, 1)
    if hasattr(X, "__dask_graph__"):
        return DaskParts.of_collection(X)
    is_large = isinstance(X, np.ndarray) and X.ndim == 2 and X.size > parts.MOST_HELD
    if is_large and X.dtype.kind == "f" and X.dtype not in _FLOATS:  # It would be converted whole.
        return Parts.of(X, 1 + parts.PART_VALUES // X.shape[1])
    return Parts.of(all_rows(X))


def all_rows(X: Data) -> Data:
    """Rows in memory: `X`, or what it stands for. Too many to hold are refused."""
    if isinstance(X, str | os.PathLike):
        X = _of_file(X, _ROOM_IF_NEEDED)
    if isinstance(X, Parts):
        return X.whole()
    return X.collect() if hasattr(X, "sink_csv") else X  # A Polars LazyFrame has that method.


def as_table(X: Data) -> Table:
    """All the rows, as a table."""
    rows = all_rows(X)
    return table_of(rows.toarray() if sparse.issparse(rows) else rows)


def by_parts[F: Callable[..., Any]](method: F) -> F:
    """Let a method that answers for each row take files and Dask collections too."""

    @functools.wraps(method)
    def streaming(self: Any, X: Data) -> Any:
        if _is_plain(X):  # One row's answer takes less time than making its part would.
            return method(self, X)
        rows = as_parts(X)
        check_is_fitted(self)
        return rows.stack(functools.partial(method, portable(self, rows)))

    return cast(F, streaming)


def portable[T](model: T, rows: Parts) -> T:
    """A model to send to the parts. Later changes to the model do not reach it."""
    if rows.in_memory:
        return model
    model = copy.copy(model)
    if rows.remote and "n_jobs" in vars(model):
        vars(model)["n_jobs"] = 1  # The cluster runs a part on each core.
    return model


def as_rows(
    estimator: BaseEstimator, X: Any, *, reset: bool = False, accept_sparse: bool = False
) -> Array:
    """`X` as a matrix of real numbers, uncopied if it is one already.

    With `reset`, record its width and column names; otherwise check them against those of `fit`.
    Missing and infinite values are left for the caller, whose first pass may find them for free.
    """
    if _is_plain(X) and "feature_names_in_" not in vars(estimator):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if vars(estimator).get("n_features_in_") == X.shape[1]:
            return cast(Array, X)
    if not reset:
        check_is_fitted(estimator)
    options = {"ensure_all_finite": False, "accept_sparse": accept_sparse and "csr"}
    return _real(validate_data(estimator, _numeric(X), reset=reset, **options))


def as_floats(estimator: BaseEstimator, X: Any, name: str, *, reset: bool = False) -> Array:
    """`as_rows`, for callers that need finite floats."""
    rows = as_rows(estimator, X, reset=reset)
    require_finite(rows, name)
    return rows.astype(float_type(rows), copy=False)


def as_pairs(estimator: BaseEstimator, X: Any, y: Any, *, reset: bool) -> tuple[Any, Any, bool]:
    """Finite cues and targets, dense or CSR, and whether the targets came as a flat list."""
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    cues = as_rows(estimator, X, reset=reset, accept_sparse=True)
    options = {"ensure_all_finite": False, "accept_sparse": "csr", "ensure_2d": False}
    targets = y if _is_plain(y) else _real(check_array(_numeric(y), input_name="y", **options))
    flat = targets.ndim == 1
    targets = targets[:, None] if flat else targets
    if cues.shape[0] != targets.shape[0]:
        raise InputError(
            f"There are {cues.shape[0]} cues but {targets.shape[0]} targets. Each cue needs one."
        )
    require_finite(cues, "the cues")
    require_finite(targets, "the targets")
    return cues, targets, flat


def _is_plain(X: Any) -> bool:
    """Whether scikit-learn's checks, which take longer than a row does, would change nothing."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS


def _numeric(X: Any) -> Any:
    X = all_rows(X)
    return X.as_numbers() if hasattr(X, "as_numbers") else unmasked(X)


def _real(rows: Any) -> Array:
    if sparse.issparse(rows):
        rows = sparse.csr_array(rows, copy=not rows.has_canonical_format)
        rows.sum_duplicates()
    known = rows.dtype.kind in "biu" or rows.dtype in _FLOATS
    return cast(Array, rows if known else rows.astype(np.float64))


def _of_file(path: str | os.PathLike[str], room: int) -> Parts:
    found = scan_table(path, room=room)
    for note in found.head().notes:
        if note.startswith(("Skipped", "Took")):  # The caller never sees the table's notes.
            warnings.warn(f"{path}: {note}", FileWarning, stacklevel=4)
    return found
