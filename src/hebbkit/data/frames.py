"""Tables from what users hold in memory. Every cell keeps its type."""

import datetime
import functools
import multiprocessing
import numbers
import os
import threading
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
lazy from sklearn.utils.validation import check_array

from hebbkit.core.arrays import unmasked
from hebbkit.core.errors import InputError
from hebbkit.data.names import default_names, unique_names
from hebbkit.data.table import Table

_IMPORTING_PROCESS = os.getpid()
_POLARS_ANSWERS_WITHIN = 3  # seconds


def table_of(X: Any) -> Table:
    """A table from a Polars, pandas or Arrow frame, a dict of columns, or a matrix."""
    require_working_polars()
    if isinstance(X, Table):
        return X
    if isinstance(X, pl.DataFrame):
        return Table(X)
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        X = {name: np.array(X[name]) for name in X.dtype.names}
    if hasattr(X, "items"):
        items = list(X.items())
        names = unique_names(name for name, _ in items)
        columns = dict(zip(names, (cells for _, cells in items), strict=True))
        numbered = [name for name in names if _are_numbered_categories(columns[name])]
        return of_columns(columns, roles=dict.fromkeys(numbered, "category"))
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "rename_columns"):
        cells = pl.DataFrame(X.rename_columns(unique_names(X.schema.names)))
        return Table(cells, roles=pandas_roles(X.schema, cells))
    matrix = check_array(unmasked(X), dtype=None, ensure_all_finite=False)
    return of_columns(dict(zip(default_names(matrix.shape[1]), matrix.T, strict=True)), named=False)


def of_columns(columns: Mapping[str, Any], **facts: Any) -> Table:
    """A table of arrays, series or lists. `facts` are its other attributes."""
    typed = {name: _typed(cells) for name, cells in columns.items()}
    if len({len(cells) for cells, _ in typed.values()}) > 1:
        raise InputError("The columns of the table are not all of the same length.")
    stored = {name: values for name, (_, values) in typed.items() if values is not None}
    frame = pl.DataFrame({name: cells for name, (cells, _) in typed.items()})
    return Table(frame, stored=pl.DataFrame(stored) if stored else None, **facts)


def pandas_roles(schema: Any, cells: pl.DataFrame) -> dict[str, str]:
    """The columns that pandas recorded in an Arrow schema as its index, or as categories."""
    about = getattr(schema, "pandas_metadata", None) or {}
    types = cells.schema
    roles = {
        column["field_name"]: "category"
        for column in about.get("columns", ())
        if column.get("pandas_type") == "categorical"
        and types.get(column.get("field_name"), pl.String).is_numeric()
    }
    index = [name for name in about.get("index_columns", ()) if isinstance(name, str)]
    return roles | dict.fromkeys(index, "index")


def cell_text(cell: object) -> str:
    """A typed cell as a text file would hold it."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return "" if cell is None else str(cell)


def require_working_polars() -> None:
    """Refuse at once where Polars would hang: in a process forked after Polars had been used."""
    is_child = os.getpid() != _IMPORTING_PROCESS or multiprocessing.parent_process() is not None
    if is_child and not _polars_answers(os.getpid()):
        raise InputError(
            "Tables cannot be used in a process that was forked after Polars had started its "
            "threads. Start the processes with multiprocessing.get_context('spawn'), or use "
            "threads or joblib."
        )


@functools.cache
def _polars_answers(process: int) -> bool:
    trial = threading.Thread(target=lambda: pl.Series([0.0]).fill_nan(None), daemon=True)
    trial.start()
    trial.join(_POLARS_ANSWERS_WITHIN)
    return not trial.is_alive()


def _are_numbered_categories(cells: Any) -> bool:
    """Whether this is a pandas column of categories that are numbers."""
    categories = getattr(getattr(cells, "dtype", None), "categories", None)
    return getattr(categories, "inferred_type", None) in ("integer", "floating", "boolean")


def _typed(cells: Any) -> tuple[pl.Series, pl.Series | None]:
    """A column, and if it mixes numbers with other cells, those numbers."""
    if isinstance(cells, pl.Series):
        return cells, None
    if isinstance(cells, list | tuple):
        return _of_objects(cells)
    array = np.asarray(unmasked(cells))
    if array.ndim != 1:
        raise InputError(f"A column must be a list of cells; got an array of shape {array.shape}.")
    kind = array.dtype.kind
    if kind in "Mm" and np.datetime_data(array.dtype)[0] not in ("ms", "us", "ns"):
        is_day = array.dtype == "M8[D]"
        return pl.Series(array if is_day else array.astype(f"{kind}8[ms]")), None
    # NumPy has no missing whole number, and as floats, long ones would lose their last digits.
    is_rounded = hasattr(cells, "isna") and kind == "f" and cells.dtype.kind in "iu"
    if kind in "biufMm" and not is_rounded:
        native = np.float64 if array.dtype.itemsize > 8 else array.dtype.newbyteorder("=")
        return pl.Series(array.astype(native, copy=False)), None
    if hasattr(cells, "isna"):
        array = np.array(cells, object)
        array[np.asarray(cells.isna())] = None
    column, stored = _of_objects(array.tolist())
    is_categorical = hasattr(cells, "cat") and column.dtype == pl.String
    return column.cast(pl.Categorical) if is_categorical else column, stored


def _of_objects(cells: Sequence[Any]) -> tuple[pl.Series, pl.Series | None]:
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, np.number | np.bool) for kind in types):
        return _of_objects([c.item() if isinstance(c, np.number | np.bool) else c for c in cells])
    if types == {datetime.date, datetime.datetime}:
        return pl.Series(np.array(cells, "M8[us]")), None
    plain = (bool, str, datetime.date, datetime.time, datetime.timedelta)
    if len(types) == 1 and issubclass(next(iter(types)), plain):
        return pl.Series(cells, strict=False), None
    if types == {float}:
        return pl.Series(cells, dtype=pl.Float64), None
    if types == {int} and max(abs(cell or 0) for cell in cells) < 2**63:
        return pl.Series(cells, dtype=pl.Int64), None
    is_number = {kind: issubclass(kind, numbers.Real | Decimal) for kind in types}
    values = [float(cell) if is_number.get(type(cell)) else None for cell in cells]
    stored = pl.Series(values, dtype=pl.Float64)
    if all(is_number.values()) and types != {int}:
        return stored, None
    text = [
        None if cell is None or value != value else cell_text(cell)
        for cell, value in zip(cells, values, strict=True)
    ]
    return pl.Series(text, dtype=pl.String), stored if stored.count() else None
