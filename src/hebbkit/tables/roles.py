"""Which columns a map learns from, and why it only carries the others along."""

import math
import re
from collections.abc import Mapping, Sequence

from hebbkit.core.checks import several
from hebbkit.core.errors import InputError
from hebbkit.tables.evidence import Evidence
from hebbkit.tables.table import Table

LEARNED = "learned"
RESULT_PREFIX = "som_"

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|key)$|^id[\W_])|[a-z]I[dD]$")
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|timestamp)$|^date[\W_]")


def stated_roles(
    table: Table, columns: Sequence[object] | None, exclude: Sequence[object] | None
) -> dict[str, str | None]:
    """For each column in order, the role that the user or file gives it, or None."""
    excluded = find_all(table, exclude)
    chosen = None if columns is None else find_all(table, columns)

    def role(name: str) -> str | None:
        if name in excluded:
            return "excluded"
        if chosen is not None:
            return LEARNED if name in chosen else "not chosen"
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


def _evident_role(name: str, found: Evidence) -> str:
    size, low, high, *_ = found.numbers
    if not size and not found.unread:
        return "empty"
    if size < found.unread:
        return "date" if found.dates else "text"
    if _DATE_NAME.search(name) and low > 10_000:  # A day count, or 20240115.
        return "date"
    if found.whole and (_ID_NAME.search(name) or found.padded or (found.serial and size > 1)):
        return "identifier"
    if found.counting and size >= 10 and low in (0, 1):
        return "row number"
    return "constant" if low == high and math.isfinite(low) and not found.unread else LEARNED
