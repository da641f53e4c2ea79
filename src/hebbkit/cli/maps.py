"""`hebbkit map` and `hebbkit apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import progress_bar, say, some
from hebbkit.cli.tables import chosen, describe_columns, describe_table, sides
from hebbkit.core.errors import InputError

if TYPE_CHECKING:
    from hebbkit.maps.measures import Assessment

RESULTS = ("report.html", "rows.csv", "units.csv", "model.safetensors")

_MAP = "The map"
File = Annotated[Path | None, typer.Argument(help="A CSV, TSV, Parquet, xlsx or .npy file.")]


def map_table(
    file: File = None,
    example: Annotated[str | None, o.option("Map wine, iris or digits instead of a file.")] = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    scale: Annotated[
        str, o.option("standard, or none where columns share a unit.", o.COLUMNS)
    ] = "standard",
    shape: Annotated[str | None, o.option("Rows x columns, such as 20x30.", _MAP)] = None,
    lattice: Annotated[str, o.option("hex or rect.", _MAP)] = "hex",
    wrap: Annotated[bool, o.option("Join opposite edges.", _MAP, "--wrap")] = False,
    algorithm: Annotated[str, o.option("auto, batch or online.", _MAP)] = "auto",
    neighbourhood: Annotated[str, o.option("gaussian or bubble.", _MAP)] = "gaussian",
    init: Annotated[str, o.option("pca, sample or random.", _MAP)] = "pca",
    epochs: Annotated[int | None, o.option("Steps or passes of training.", _MAP)] = None,
    sigma_start: Annotated[float | None, o.option("The first neighbourhood width.", _MAP)] = None,
    sigma_end: Annotated[float | None, o.option("The last neighbourhood width.", _MAP)] = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Learn a map of a table, and write a report, the rows with their units, and the model."""
    if (file is None) == (example is None):
        raise InputError("Give either a FILE or an example, such as --example wine.")
    name = file.stem if file else str(example)
    folder = o.results_folder(out, f"{name}-map", RESULTS, overwrite)
    size = sides(shape, "--shape")

    from hebbkit.io.atomic import staged
    from hebbkit.io.tables import write_csv
    from hebbkit.reports.page import render

    if file:
        table = hk.read_table(
            file,
            separator=separator,
            decimal=decimal,
            header=header,
            encoding=encoding,
            sheet=sheet,
        )
    else:
        from hebbkit.io.examples import example_table

        table = example_table(name)
    describe_table(table)
    model = hk.TableMap(
        size,
        columns=chosen(columns, table),
        exclude=chosen(exclude, table),
        scale=scale,
        lattice=lattice,
        wrap=wrap,
        algorithm=algorithm,
        neighbourhood=neighbourhood,
        init=init,
        n_epochs=epochs,
        sigma_start=sigma_start,
        sigma_end=sigma_end,
        random_state=seed,
    )
    with progress_bar("Learning") as callback:
        model.fit(table, callback=callback)
    assessment = model.assess(table)
    describe_columns(model.table_, scale)
    _describe_fit(model, assessment)

    with staged(folder) as stage:
        report, rows, units, saved = (stage / result for result in RESULTS)
        report.write_text(render(model, assessment, name), encoding="utf-8")
        write_csv(model.row_table(table, assessment), rows)
        write_csv(model.unit_table(), units)
        hk.save(model, saved)
    say(f"Wrote {some(RESULTS[1:])} to {folder}")
    say(f"Report: {(folder / RESULTS[0]).absolute()}", "bold")


def apply_map(
    model: Annotated[Path, typer.Argument(help="A model file from `hebbkit map` or `features`.")],
    file: Annotated[Path, typer.Argument(help="A table with the columns that the map learned.")],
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

    out = out or Path(f"{file.stem}-rows.csv")
    o.require_free([out], overwrite)
    loaded = hk.load(model)
    if not hasattr(loaded, "codebook_") and not hasattr(loaded, "table_"):
        raise InputError(f"{model} holds a {type(loaded).__name__}; apply needs a trained map.")
    table = hk.read_table(
        file, separator=separator, decimal=decimal, header=header, encoding=encoding, sheet=sheet
    )
    describe_table(table)
    if isinstance(loaded, hk.SOM):
        mapper = loaded if isinstance(loaded, hk.TableMap) else hk.TableMap.from_som(loaded)
        _describe_fit(mapper, assessment := mapper.assess(table))
        rows = mapper.row_table(table, assessment)
    else:
        rows = loaded.row_table(table)
    with replacing(out) as partial:
        write_csv(rows, partial)
    say(f"Wrote {out}")


def _describe_fit(model: "hk.TableMap", assessment: "Assessment") -> None:
    rows, columns = model.grid_.shape
    say(
        f"{rows} x {columns} {model.grid_.lattice} map: quantisation error "
        f"{assessment.quantization_error:.4g}, topographic error {assessment.topographic_error:.1%}"
    )
