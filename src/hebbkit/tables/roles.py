"""Which columns a map learns from, and why it only carries the others along."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.checks import several
from hebbkit.core.errors import InputError
from hebbkit.data.numbers import is_word
from hebbkit.data.table import Table
from hebbkit.tables.evidence import Evidence

LEARNED = "learned"
EXCLUDED = "excluded"
RESULT_PREFIX = "som_"

_ID_NAME = re.compile(
    r"""(?x) [a-z]I[dD]$ | (?i:
        (^|[\W_]) (id|uid|key|zip|fips|phone|isbn)$ | ^id[\W_]
        | (zip|post|postal|area|country|state|county|product|item|bar) [\W_]? code$
        | (sample|subject|patient|participant|specimen|record|case|row|serial|run|trial|customer
            |order|invoice|account|phone|ticket) [\W_]? (no\.?|nr\.?|num|number|\#)$
    )"""
)
# pandas and Dask give these names to an index that has none.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__")
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|timestamp)$|^date[\W_]")
_DAY_NAME = re.compile(r"(?i)(^|[\W_])(when|day|dob|born|created|updated|datum|fecha)$|_(at|on)$")
_SPREADSHEET_DAYS = (10_000, 60_000)  # from 1927 to 2064


def stated_roles(
    table: Table, columns: Sequence[object] | None, exclude: Sequence[object] | None
) -> dict[str, str | None]:
    """For each column in order, the role that the user or file gives it, or None."""
    excluded = find_all(table, exclude)
    chosen = None if columns is None else find_all(table, columns)

    def role(name: str) -> str | None:
        if name in excluded:
            return EXCLUDED
        if chosen is not None:
            return LEARNED if name in chosen else "not chosen"
        if _INDEX_NAME.fullmatch(name):
            return "index"
        return table.roles.get(name, "earlier result" if name.startswith(RESULT_PREFIX) else None)

    return {name: role(name) for name in table.names}


def settled_roles(
    stated: Mapping[str, str | None], evidence: Mapping[str, Evidence], source: str, need: bool
) -> dict[str, str]:
    """`LEARNED`, or the reason that it is carried, for each column. `need` requires one learned."""
    roles = {name: role or _evident_role(name, evidence[name]) for name, role in stated.items()}
    for fallback in ("row number", "constant"):  # Better these than nothing.
        if need and LEARNED not in roles.values():
            roles = {name: LEARNED if role == fallback else role for name, role in roles.items()}
    if need and LEARNED not in roles.values():
        found = ", ".join(f"{name!r} ({role})" for name, role in list(roles.items())[:8])
        raise InputError(f"{source} has no numeric column to learn from. It has {found}.")
    return roles


def assign_roles(
    table: Table,
    columns: Sequence[object] | None = None,
    exclude: Sequence[object] | None = None,
    need: bool = True,
) -> dict[str, str]:
    """The roles of the columns of a table in memory."""
    stated = stated_roles(table, columns, exclude)
    evidence = {name: Evidence.of(table, name) for name, role in stated.items() if role is None}
    return settled_roles(stated, evidence, table.source, need)


def find_all(table: Table, names: Sequence[object] | None) -> set[str]:
    """The table's own names for one column or several."""
    return {table.find(name) for name in several(names)}


def is_named_as_identifier(name: str) -> bool:
    """Whether a column's name says that it holds identifiers."""
    return bool(_ID_NAME.search(name))


def _evident_role(name: str, found: Evidence) -> str:
    size, low, high, *_ = found.numbers
    if not size and not found.unread:
        return "empty"
    # A number with a word after it is as often a phrase as a measurement, so it needs more proof.
    if size < found.unread * (20 if is_word(found.unit) else 1):
        return "date" if 2 * found.dates > found.unread else "text"
    if found.categorical:
        return "category"
    if _DATE_NAME.search(name) and low > _SPREADSHEET_DAYS[0]:  # A day count, or 20240115.
        return "date"
    if _DAY_NAME.search(name) and _SPREADSHEET_DAYS[0] < low <= high < _SPREADSHEET_DAYS[1]:
        return "date"
    if found.whole and (is_named_as_identifier(name) or found.padded or _are_serial(found.opening)):
        return "identifier"
    if found.counting and size >= 10 and low in (0, 1):
        return "row number"
    return "constant" if low == high and math.isfinite(low) and not found.unread else LEARNED


def _are_serial(numbers: Array) -> bool:
    """Whether numbers are all different, or mostly count up and start again."""
    if len(numbers) < 2:
        return False
    return len(np.unique(numbers)) == len(numbers) or bool(np.mean(np.diff(numbers) == 1) > 0.7)
