"""What hebbkit's estimators share beyond scikit-learn's base class."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hebbkit.core.arrays import Array, float_type
from hebbkit.core.checks import require_finite
from hebbkit.core.chunks import held
from hebbkit.core.errors import InputError

E = TypeVar("E", bound=BaseEstimator)
P = ParamSpec("P")

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that, once fitted, shows a summary and a picture in Jupyter."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        from hebbkit.plot.display import summary

        return {**super()._repr_mimebundle_(**options), **summary(self)}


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


def unmasked(X: Any) -> Any:
    """`X`, with any masked cells as NaN rather than the values behind the mask."""
    return np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X


def _is_plain(X: Any) -> bool:
    """Whether scikit-learn's checks, which take longer than a row does, would change nothing."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS


def _numeric(X: Any) -> Any:
    X = held(X)
    return X.as_numbers() if hasattr(X, "as_numbers") else unmasked(X)


def _real(rows: Any) -> Array:
    if sparse.issparse(rows):
        rows = sparse.csr_array(rows, copy=not rows.has_canonical_format)
        rows.sum_duplicates()
    known = rows.dtype.kind in "biu" or rows.dtype in _FLOATS
    return cast(Array, rows if known else rows.astype(np.float64))


def all_or_nothing(method: Callable[Concatenate[E, P], E]) -> Callable[Concatenate[E, P], E]:
    """Make a learning method leave the estimator as it was if it fails.

    The method must replace learned arrays, or change them only once nothing can fail.
    """

    @functools.wraps(method)
    def guarded(self: E, /, *args: P.args, **kwargs: P.kwargs) -> E:
        before = dict(vars(self))
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return guarded
