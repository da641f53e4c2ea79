"""`hebbkit extract`."""

from pathlib import Path
from typing import Annotated

import typer
lazy import polars as pl

from hebbkit.cli import options as o
from hebbkit.cli.console import say
from hebbkit.cli.results import claim_file
from hebbkit.core.atomic import replacing
from hebbkit.core.errors import InputError
from hebbkit.core.words import counted
lazy from hebbkit.data.readers.files import read_table

_UNIT = "som_unit"


def extract(
    context: typer.Context,
    rows: Annotated[Path, typer.Argument(help="The rows that map or apply wrote.")],
    units: Annotated[Path, typer.Argument(help="A table of som_unit, as a report saves.")],
    out: Annotated[Path | None, o.option("The file to write. By default, UNITS-rows.csv.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Copy the rows that lie in some units of a map, from a file of any size."""
    is_parquet = rows.suffix.lower() == ".parquet"
    default = f"{units.stem}-rows.{'parquet' if is_parquet else 'csv'}"
    out = claim_file(context, out, default, [rows, units], overwrite)
    if (out.suffix.lower() == ".parquet") != is_parquet:
        raise InputError(f"Rows keep their format, so give --out a name like {default}.")
    table = read_table(units)
    wanted = table.numbers(table.find(_UNIT)).to_list()
    rows.open("rb").close()  # A missing file then gets the usual message.
    try:
        with replacing(out) as partial:
            kept = _scan(rows, is_parquet).filter(pl.col(_UNIT).cast(float).is_in(wanted))
            (kept.sink_parquet if is_parquet else kept.sink_csv)(partial)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{rows} is not as hebbkit map or apply wrote it, with a column {_UNIT}."
        ) from None
    count = _scan(out, is_parquet).select(pl.len()).collect().item()
    say(f"Wrote {counted(count, 'row')} to {out}")


def _scan(path: Path, is_parquet: bool) -> pl.LazyFrame:
    """Results are written in one known form, so nothing is guessed and no cell is converted."""
    if is_parquet:
        return pl.scan_parquet(path, glob=False)
    return pl.scan_csv(path, infer_schema=False, glob=False)
