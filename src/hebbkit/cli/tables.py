"""What the commands that learn from a table share."""

import re
from typing import TYPE_CHECKING

from hebbkit.cli.console import say, some
from hebbkit.core.errors import InputError

if TYPE_CHECKING:
    from hebbkit.tables.columns import Columns
    from hebbkit.tables.table import Table


def sides(text: str | None, flag: str) -> tuple[int, int] | None:
    """Rows and columns, from text such as 20x30."""
    if text is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,9})\s*[xX,*\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text):
        return int(match[1]), int(match[2])
    raise InputError(f"{flag} must be rows x columns, such as 20x30; got {text!r}.")


def chosen(given: list[str] | None, table: "Table") -> list[str] | None:
    """Column names, split at commas except where a name has one."""
    if not given:
        return None
    return [name for item in given for name in ([item] if item in table.names else item.split(","))]


def describe_table(table: "Table") -> None:
    """Say what was read, and how."""
    size = f"{table.source}: {len(table):,} rows, {len(table.names):,} columns."
    say(" ".join([size, *table.notes]))


def describe_columns(columns: "Columns", scale: str) -> None:
    """Say what was done with each column."""
    how = "standardised" if scale == "standard" else "unscaled"
    say(f"Learned from {len(columns.names):,} columns, {how}: {some(columns.names)}")
    for role in dict.fromkeys(columns.roles.values()):
        if role != "learned":
            names = [name for name in columns.roles if columns.roles[name] == role]
            say(f"Carried along ({role}): {some(names)}")
