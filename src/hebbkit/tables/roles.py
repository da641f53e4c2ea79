"""Which columns a map learns from, and why it only carries the others along."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from hebbkit.core.errors import InputError
from hebbkit.tables.table import Table

LEARNED = "learned"
RESULT_PREFIX = "som_"

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|key)$|^id[\W_])|[a-z]I[dD]$")
_DATE = r"^\s*\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}"
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|timestamp)$|^date[\W_]")
_SERIAL_NAME = re.compile(r"(?i)^unnamed|(^|[\W_])(index|no|nr|number|row|sample|code)\.?$|^#$")


def assign_roles(
    table: Table,
    columns: Sequence[object] | None,
    exclude: Sequence[object] | None,
    given: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """For each column in order, `LEARNED` or the reason that it is carried."""
    if not len(table):
        raise InputError(f"{table.source} has no rows.")
    excluded = find_all(table, exclude or ())
    chosen = None if columns is None else find_all(table, columns)
    roles = {}
    for name in table.names:
        if given and name in given:
            roles[name] = given[name]
        elif name in excluded:
            roles[name] = "excluded"
        elif chosen is not None:
            roles[name] = LEARNED if name in chosen else "not chosen"
        else:
            roles[name] = column_role(table, name)
    for fallback in ("row number", "constant"):  # Better these than nothing.
        if LEARNED not in roles.values() and not given:
            roles = {name: LEARNED if role == fallback else role for name, role in roles.items()}
    if LEARNED not in roles.values() and not given:
        found = ", ".join(f"{name!r} ({role})" for name, role in list(roles.items())[:8])
        raise InputError(f"{table.source} has no numeric column to learn from. It has {found}.")
    return roles


def find_all(table: Table, names: Sequence[object]) -> set[str]:
    """The table's own names for one column or several."""
    return {table.find(name) for name in ([names] if isinstance(names, str) else names)}


def column_role(table: Table, name: str) -> str:
    """What one column's name and cells suggest."""
    if name in table.roles:
        return table.roles[name]
    if name.startswith(RESULT_PREFIX):
        return "earlier result"
    values, unread, _ = table.reading(name)
    if table.cells[name].dtype.is_temporal():
        return "date"
    if not values.count() and not unread:
        return "empty"
    if values.count() < unread:
        cells = table.cells[name]
        return (
            "date"
            if cells.dtype == pl.String and cells.head(100).str.contains(_DATE).all()
            else "text"
        )
    if _DATE_NAME.search(name) and (values > 10_000).all():  # A day count, or 20240115.
        return "date"
    head = values.head(1000)
    if (head == head.floor()).all() and (values == values.floor()).all():
        cells = table.cells[name]
        if _ID_NAME.search(name) or (cells.dtype == pl.String and _zero_padded(cells)):
            return "identifier"
        if _SERIAL_NAME.search(name) and values.n_unique() == len(values) > 1:
            return "identifier"
        if len(values) >= 10 and values[0] in (0, 1) and (values.diff() == 1).all():
            return "row number"
    if (
        not unread
        and head.min() == head.max()
        and values.min() == values.max()
        and values.is_finite().all()
    ):
        return "constant"
    return LEARNED


def _zero_padded(cells: pl.Series) -> bool:
    return bool(cells.str.contains(r"^\s*0\d\d+\s*$").any())
