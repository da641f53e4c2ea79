"""`hebbkit apply`."""

from pathlib import Path
from typing import Annotated

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import say
from hebbkit.cli.tables import describe_fit, read_all
from hebbkit.core.errors import InputError

_MUCH_WORSE = 1.5


def apply(
    model: Annotated[Path, typer.Argument(help="A model file, or a .cod or .wts codebook.")],
    files: Annotated[list[Path], typer.Argument(help="Tables with the columns that it learned.")],
    out: Annotated[
        Path | None, o.option("The CSV file to write. By default, FILE-rows.csv.")
    ] = None,
    overwrite: o.Overwrite = False,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Place new rows on a saved map, or give them saved features."""
    from hebbkit.io.atomic import replacing
    from hebbkit.io.tables import write_csv

    out = out or o.fresh(f"{files[0].stem}-rows", ".csv", overwrite)
    o.require_free([out], overwrite)
    loaded = hk.read_codebook(model) if model.suffix.lower() in (".cod", ".wts") else hk.load(model)
    if not hasattr(loaded, "codebook_") and not hasattr(loaded, "table_"):
        raise InputError(f"{model} holds a {type(loaded).__name__}; apply needs a trained map.")
    table = read_all(
        files,
        None,
        separator=separator,
        decimal=decimal,
        header=header,
        encoding=encoding,
        sheet=sheet,
    )
    if isinstance(loaded, hk.SOM):
        mapper = loaded if isinstance(loaded, hk.TableMap) else hk.TableMap.from_som(loaded)
        describe_fit(mapper, analysis := mapper.analyse(table))
        if hasattr(loaded, "labels_") and (drift := mapper.drift(analysis)) > _MUCH_WORSE:
            unusual = (analysis.anomaly > mapper.anomaly_threshold(0.01)).mean()
            say(
                f"Warning: these rows fit much worse than the training rows did. They lie "
                f"{drift:.3g} times as far from the map, and {unusual:.0%} are as unusual as the "
                f"worst 1% were. Check their units and source."
            )
        rows = mapper.row_table(table, analysis)
    else:
        rows = loaded.row_table(table)
    with replacing(out) as partial:
        write_csv(rows, partial)
    say(f"Wrote {out}")
