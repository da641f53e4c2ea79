"""What the commands that learn from a table share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from hebbkit.cli.console import MOST_ROWS, say, say_rest, show_table
from hebbkit.cli.options import reading
from hebbkit.core.errors import InputError
from hebbkit.core.words import counted, some
lazy from hebbkit.data.dask_parts import DaskParts, connected
lazy from hebbkit.data.readers.files import scan_table
lazy from hebbkit.data.table import TEXT_TYPES, Table
lazy from hebbkit.io.examples import example_table
lazy from hebbkit.maps.som import SOM
lazy from hebbkit.reports.digest import Digest
lazy from hebbkit.reports.reasons import column_notes, missing_notes, share, verdict
lazy from hebbkit.tables.columns import Columns
lazy from hebbkit.tables.table_map import TableMap


def sides(text: str | None, flag: str) -> tuple[int, int] | None:
    """Rows and columns, from text such as 20x30."""
    if text is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,9})\s*[xX,*\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text):
        return int(match[1]), int(match[2])
    raise InputError(f"{flag} must be rows x columns, such as 20x30; got {text!r}.")


def chosen(given: list[str] | None, table: Table) -> list[str] | None:
    """Column names, split at commas except where a name has one."""
    if not given:
        return None
    return [name for item in given for name in ([item] if item in table.names else item.split(","))]


def read_all(
    context: typer.Context,
    files: list[Path] | None,
    example: str | None,
    scheduler: str | None,
    meanwhile: Callable[[], object] | None = None,
) -> tuple[Any, Table]:
    """The table or `Parts` of an example or files, and its first rows. Says how it read.

    With a `scheduler`, the parts are read on that Dask cluster until the command ends.
    `meanwhile` is as for `scan_table`.
    """
    if scheduler:
        context.with_resource(connected(scheduler))
    if example:
        return described(table := example_table(example)), table
    paths = [file.absolute() if scheduler else file for file in files or ()]
    kind = DaskParts if scheduler else None
    found = scan_table(*paths, in_parts=kind, meanwhile=meanwhile, **reading(context))
    if found.in_memory:
        return described(table := found.whole()), table
    head, names = found.head(), some([str(file) for file in files or ()], 3)
    size = f"{found.starts[-1]:,} rows, " if found.lengths else ""
    count = counted(len(found.sources), "part")
    say(" ".join([f"{names}: {size}{len(head.names):,} columns, read in {count}.", *_notes(head)]))
    return found, head


def described(table: Table) -> Table:
    """Say what a table holds and how it was read."""
    size = f"{table.source}: {len(table):,} rows, {len(table.names):,} columns."
    say(" ".join([size, *_notes(table)]))
    return table


def _notes(table: Table) -> list[str]:
    """What the reader decided, and what was made of the marks in numbers."""
    text = [name for name, dtype in table.types.items() if dtype in TEXT_TYPES]
    commas = [] if table.decimal else [n for n in text if table.decimal_mark(n) == ","]
    return [*table.notes, *[f"Decimal commas in {some(commas)}."] * bool(commas)]


def describe_columns(columns: Columns, scale: str) -> None:
    """Say what was done with each column."""
    say("\n".join(column_notes(columns, scale)))


def describe_fit(model: TableMap, found: Digest) -> None:
    """Say what was missing, and how well the map fits."""
    for note in missing_notes(model.table_, found):
        say(note)
    fit = found.fit
    rows, columns = model.grid_.shape
    count = model.clusters_.count
    say(
        f"{rows} x {columns} {model.grid_.lattice} map, {count} cluster{'s' * (count > 1)}: "
        f"quantisation error {fit.quantization_error:.4g}, "
        f"topographic error {fit.topographic_error:.1%}"
    )


def describe_clusters(model: SOM, most: int | None = MOST_ROWS) -> None:
    """List up to the `most` clusters, and say how far their number can be trusted."""
    table = model.cluster_table()
    if len(table) > 1:
        rows = [
            [f"{number} {name or ''}", f"{size:,}", f"{part:.1%}", share(apart), share(stable)]
            for number, name, size, part, apart, stable in table.rows()[:most]
        ]
        show_table("Clusters", ["Cluster", "Rows", "Share", "Separation", "Stability"], rows)
        if most:
            say_rest(len(table))
    say(verdict(model.best_cuts(), len(table), table["stability"], "--clusters {}"))
