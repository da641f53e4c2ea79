"""`hebbkit map` and `hebbkit apply`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import progress_bar, say, some
from hebbkit.core.errors import InputError

if TYPE_CHECKING:
    from hebbkit.maps.measures import Assessment
    from hebbkit.tables.table import Table

RESULTS = ("report.html", "rows.csv", "units.csv", "model.safetensors")

_COLUMNS, _MAP = "Columns", "The map"
File = Annotated[Path | None, typer.Argument(help="A CSV, TSV, Parquet, xlsx or .npy file.")]


def map_table(
    file: File = None,
    example: Annotated[str | None, o.option("Map wine, iris or digits instead of a file.")] = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    seed: o.Seed = 0,
    columns: Annotated[
        list[str] | None, o.option("Learn from these only: a,b,c.", _COLUMNS)
    ] = None,
    exclude: Annotated[list[str] | None, o.option("Do not learn from these.", _COLUMNS)] = None,
    scale: Annotated[
        str, o.option("standard, or none where columns share a unit.", _COLUMNS)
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
    sides = _sides(shape)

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
    _describe_table(table)
    model = hk.TableMap(
        sides,
        columns=_names(columns, table),
        exclude=_names(exclude, table),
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
    _describe_roles(model)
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
    model: Annotated[Path, typer.Argument(help="A model file from `hebbkit map`.")],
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
    """Place new rows on a saved map."""
    from hebbkit.io.atomic import replacing
    from hebbkit.io.tables import write_csv

    out = out or Path(f"{file.stem}-rows.csv")
    o.require_free([out], overwrite)
    loaded = hk.load(model)
    if not isinstance(loaded, hk.SOM) or not hasattr(loaded, "codebook_"):
        raise InputError(f"{model} holds a {type(loaded).__name__}; apply needs a trained map.")
    table = hk.read_table(
        file, separator=separator, decimal=decimal, header=header, encoding=encoding, sheet=sheet
    )
    mapper = loaded if isinstance(loaded, hk.TableMap) else hk.TableMap.from_som(loaded)
    _describe_table(table)
    assessment = mapper.assess(table)
    _describe_fit(mapper, assessment)
    with replacing(out) as partial:
        write_csv(mapper.row_table(table, assessment), partial)
    say(f"Wrote {out}")


def _sides(shape: str | None) -> tuple[int, int] | None:
    if shape is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,9})\s*[xX,*\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", shape):
        return int(match[1]), int(match[2])
    raise InputError(f"--shape must be rows x columns, such as 20x30; got {shape!r}.")


def _names(given: list[str] | None, table: "Table") -> list[str] | None:
    """Split at commas, except in the name of a column."""
    if not given:
        return None
    return [name for item in given for name in ([item] if item in table.names else item.split(","))]


def _describe_table(table: "Table") -> None:
    say(
        " ".join(
            [f"{table.source}: {len(table):,} rows, {len(table.names):,} columns.", *table.notes]
        )
    )


def _describe_roles(model: "hk.TableMap") -> None:
    how = "standardised" if model.scale == "standard" else "unscaled"
    say(f"Learned from {len(model.columns_):,} columns, {how}: {some(model.columns_)}")
    for role in dict.fromkeys(model.roles_.values()):
        if role != "learned":
            names = [name for name in model.roles_ if model.roles_[name] == role]
            say(f"Carried along ({role}): {some(names)}")


def _describe_fit(model: "hk.TableMap", assessment: "Assessment") -> None:
    rows, columns = model.grid_.shape
    say(
        f"{rows} x {columns} {model.grid_.lattice} map: quantisation error "
        f"{assessment.quantization_error:.4g}, topographic error {assessment.topographic_error:.1%}"
    )
