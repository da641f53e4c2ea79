"""Tables of activity patterns, one per row, with an optional column of names."""

import os
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.data.parts import Parts
from hebbkit.data.readers.files import read_table, scan_table
from hebbkit.data.table import Table, as_text
from hebbkit.tables.roles import assign_roles


class Patterns(NamedTuple):
    """Patterns, what each is called, and the names of their units if the file has a header."""

    values: Array
    labels: list[str]
    units: list[str] | None
    shape: tuple[int, int] | None = None
    """The height and width, if the patterns are images."""


def read_patterns(path: str | os.PathLike[str], any_size: bool = True, **options: Any) -> Patterns:
    """Read patterns with a column per unit, or written as strings of bits such as ``101010``.

    Without `any_size`, a file that would take more than about 1 GB of memory is refused unread.
    """
    parts = Parts.of(read_table(path, **options)) if any_size else scan_table(path, **options)
    table = parts.head()
    if not parts.in_memory:
        count, width = parts.starts[-1], len(table.names)
        raise InputError(
            f"{path} has {count:,} patterns of {width:,} units, over the limit of what can be held."
        )
    roles = assign_roles(table, need=False)
    text = [name for name, role in roles.items() if role == "text"]
    others = [name for name in table.names if name not in text]
    labels = [str(row + 1) for row in range(len(table))]
    if text:
        labels = as_text(table.column(text[0])).fill_null("").to_list()
    if len(others) == 1 and (bits := _bit_strings(table, others[0])) is not None:
        return Patterns(bits, labels, None)
    units = [name for name in others if roles[name] not in ("identifier", "index")]
    if not units:
        raise InputError(f"{table.source} has no numeric column.")
    return Patterns(table.matrix(units), labels, units if table.named else None)


def in_order(patterns: Patterns, units: list[str] | None, width: int, source: object) -> Array:
    """The values with their columns arranged as `units`, where both sides have names."""
    if patterns.values.shape[1] != width:
        count = patterns.values.shape[1]
        raise InputError(f"{source} has patterns of {count} units, but the network takes {width}.")
    if units is None or patterns.units is None:
        return patterns.values
    table = Table(pl.DataFrame(patterns.values, patterns.units, orient="row"), str(source))
    return table.matrix([table.find(unit) for unit in units])


def _bit_strings(table: Table, name: str) -> Array | None:
    if table.column(name).dtype != pl.String:
        return None
    cells = table.column(name).fill_null("").str.strip_chars()
    if not cells.str.contains("^[01]{2,}$").all():
        return None
    lengths = cells.str.len_chars()
    if len(odd := (lengths != lengths[0]).arg_true()):
        raise InputError(
            f"{table.where(odd[0])} has {lengths[odd[0]]} bits, but the first has {lengths[0]}."
        )
    digits = np.frombuffer("".join(cells).encode(), np.uint8).reshape(len(cells), -1)
    return (digits - ord("0")).astype(np.float64)
