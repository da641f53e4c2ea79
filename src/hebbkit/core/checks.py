"""Checks of settings and data, with messages that name the cause."""

import importlib
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import CellError, DivergenceError, InputError, suggest

type Seed = int | np.random.Generator | np.random.RandomState | None

MAX_WEIGHTS = 1_000_000_000


def one_of(name: str, value: object, options: Collection[str]) -> str:
    """`value`, which must be one of the named options."""
    if isinstance(value, str) and value in options:
        return value
    listed = ", ".join(map(repr, options))
    raise InputError(f"{name} must be one of {listed}; got {value!r}.{suggest(value, options)}")


def instance(name: str, value: Any, kind: Any, wanted: str) -> Any:
    """`value`, which must be None or of this kind."""
    if value is None or isinstance(value, kind):
        return value
    raise InputError(f"{name} must be {wanted}; got {value!r:.80}.")


def several(value: Any) -> list[Any]:
    """A setting that takes a list, where one item stands for a list of one, and None for none."""
    if value is None:
        return []
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def whole(name: str, value: object, at_least: int = 1, at_most: float = math.inf) -> int:
    """`value`, which must be a whole number within the bounds."""
    if (
        isinstance(value, Integral)
        and not isinstance(value, bool)
        and at_least <= int(value) <= at_most
    ):
        return int(value)
    bounds = f"from {at_least} to {at_most:,}" if at_most < math.inf else f"of {at_least} or more"
    raise InputError(f"{name} must be a whole number {bounds}; got {value!r}.")


def real(
    name: str,
    value: object,
    above: float = -math.inf,
    at_most: float = math.inf,
    *,
    at_least: float = -math.inf,
) -> float:
    """`value`, which must be a finite number within the bounds."""
    number = float(value) if isinstance(value, Real) else math.nan
    if math.isfinite(number) and above < number <= at_most and number >= at_least:
        return number
    wanted = f"a finite number {bounds(above, at_least, at_most)}".strip()
    raise InputError(f"{name} must be {wanted}; got {value!r}.")


def bounds(above: float = -math.inf, at_least: float = -math.inf, at_most: float = math.inf) -> str:
    """The bounds that are finite, in words."""
    words = {"above": above, "at least": at_least, "at most": at_most}
    return " and ".join(
        f"{word} {bound:,.10g}" for word, bound in words.items() if math.isfinite(bound)
    )


def numbers(name: str, value: object) -> Array:
    """`value`, which must be an array of numbers or something that can become one."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise InputError(f"{name} must be an array of numbers; got {value!r:.80}.")
    return array


def share(name: str, value: object) -> float:
    """`value`, which must be from 0 to 1."""
    if isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    raise InputError(f"{name} must be a share from 0 to 1; got {value!r}.")


def sample_weights(value: object, n_rows: int) -> Array | None:
    """`value`, which must be None or a weight for each row."""
    if value is None:
        return None
    weights = numbers("sample_weight", value).astype(float)
    if weights.shape != (n_rows,):
        raise InputError(f"X has {n_rows:,} rows, but sample_weight has shape {weights.shape}.")
    if not (weights.min() >= 0 and 0 < weights.sum() < math.inf):
        raise InputError("sample_weight must be finite, not negative, and not all zero.")
    return weights


def target_units(targets: Any, n_units: int) -> None:
    """Refuse further targets that are not as wide as the first."""
    if targets.shape[1] != n_units:
        raise InputError(
            f"The targets have {targets.shape[1]} units, but those learned so far have {n_units}."
        )


def weight_count(count: int, limit: int = MAX_WEIGHTS) -> None:
    """Refuse a model that is too large, before anything is allocated."""
    if count > limit:
        raise InputError(f"That would take {count:,} weights, over the limit of {limit:,}.")


def require_finite(X: Any, name: str = "X", allow_missing: bool = False) -> None:
    """Raise an error naming the first missing or infinite cell of a dense or CSR matrix."""
    if X.dtype.kind != "f":
        return
    values = X if isinstance(X, np.ndarray) else X.data[:, None]
    if (cell := _first_not_finite(values, allow_missing)) is None:
        return
    what = "missing (NaN)" if np.isnan(values[cell]) else "infinite"
    if values is not X:
        cell = int(np.searchsorted(X.indptr, cell[0], side="right")) - 1, int(X.indices[cell[0]])
    raise CellError(*cell, f"the value in {name} is {what}. Fill it in or remove the row.")


def require_bounded(weights: Array, advice: str = "Lower the rate or scale the patterns.") -> None:
    """Raise an error, rather than keep weights that have overflowed."""
    if _first_not_finite(weights) is not None:
        raise DivergenceError(f"Learning diverged: the weights grew without bound. {advice}")


def require_no_overflow(result: Array) -> None:
    """Raise an error, rather than answer with what has overflowed."""
    if _first_not_finite(result) is not None:
        raise InputError(f"These values overflow {result.dtype} on the way. Scale them down.")


def _first_not_finite(X: Array, allow_missing: bool = False) -> tuple[int, int] | None:
    step = max(1, 2**18 // max(1, X.shape[1]))
    for start in range(0, len(X), step):
        block = X[start : start + step]
        finite = ~np.isinf(block) if allow_missing else np.isfinite(block)
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            return start + int(row), int(column)
    return None


def extra(module: str, name: str) -> Any:
    """An optional dependency, or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"This needs {module}. In hebbkit's folder, run: pip install '.[{name}]'"
        ) from None


def generator(random_state: object) -> np.random.Generator:
    """A private random generator from a seed, None, or a NumPy generator of either kind."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    seed = None if random_state is None else whole("random_state", random_state, at_least=0)
    return np.random.default_rng(seed)
