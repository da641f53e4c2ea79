"""`hebbkit map`."""

import importlib
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli import shell
from hebbkit.cli.console import progress_bar, say
from hebbkit.cli.results import claim_folder
from hebbkit.cli.running import resumable
from hebbkit.cli.tables import (
    chosen,
    describe_clusters,
    describe_columns,
    describe_fit,
    read_all,
    sides,
)
from hebbkit.core.errors import InputError
from hebbkit.core.words import some
lazy from hebbkit.data.door import as_parts
lazy from hebbkit.data.table import Table
lazy from hebbkit.io import som_files
lazy from hebbkit.io.row_files import row_file, write_rows
lazy from hebbkit.io.writing import write_csv
lazy from hebbkit.plot.canvas import panels
lazy from hebbkit.plot.maps import MAX_PLANES
lazy from hebbkit.reports.digest import digest
lazy from hebbkit.reports.page import MAX_UNITS, render

RESULTS = ("report.html", "rows.csv", "units.csv", "clusters.csv", "model.safetensors")
ROWS = ("rows.csv", "rows.parquet")
"""Under --parquet, the second takes the place of the first."""
CARRIED = "carried.csv"
"""It is written only if some carried column has a table."""
EXPORTS = {"som_pak": ("map.cod", "rows.dat"), "esom": ("map.wts", "map.bm", "map.umx", "rows.lrn")}
FIGURES = ("u-matrix", "hits", "clusters", "planes")
FORMATS = ("png", "svg")

_MAP, _MORE = "The map", "More results"
Names = list[str] | None


def map_table(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Tables with the same columns: CSV, Parquet or its folder, xlsx, .npy...",
            callback=shell.expand,
        ),
    ] = None,
    example: Annotated[str | None, o.option("Map wine, iris or digits instead of a file.")] = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    label: Annotated[
        str | None, o.option("Classes to show, and not learn from.", o.COLUMNS)
    ] = None,
    encode: Annotated[Names, o.option("Categories to learn from.", o.COLUMNS)] = None,
    weight: Annotated[str | None, o.option("The column of each row's weight.", o.COLUMNS)] = None,
    block: Annotated[
        Names, o.option("Columns that count as one, and their weight: a,b,c=2.", o.COLUMNS)
    ] = None,
    log: Annotated[Names, o.option("Take the log of these, or of 'all'.", o.COLUMNS)] = None,
    log1p: Annotated[Names, o.option("Take log(1 + x) of these.", o.COLUMNS, "--log1p")] = None,
    arcsinh: Annotated[Names, o.option("Take arcsinh(x / cofactor) of these.", o.COLUMNS)] = None,
    cofactor: Annotated[float, o.option("5 for mass cytometry; 150 for flow.", o.COLUMNS)] = 5.0,
    scale: Annotated[
        str, o.option("auto, standard, robust, or none where columns share a unit.", o.COLUMNS)
    ] = "auto",
    missing: Annotated[
        Names, o.option("Numbers that mean no data: 0,-1.", o.COLUMNS, metavar="CODES")
    ] = None,
    shape: Annotated[str | None, o.option("Rows x columns, such as 20x30.", _MAP)] = None,
    lattice: Annotated[str, o.option("hex or rect.", _MAP)] = "hex",
    wrap: Annotated[bool, o.option("Join opposite edges.", _MAP, "--wrap")] = False,
    metric: Annotated[
        str, o.option("euclidean, cosine, correlation or manhattan.", _MAP)
    ] = "euclidean",
    clusters: Annotated[int | None, o.option("How many. By default, chosen.", _MAP)] = None,
    clustering: Annotated[str, o.option("links, ward or average.", _MAP)] = "links",
    restarts: Annotated[int, o.option("Keep the best of this many runs.", _MAP, min=1)] = 1,
    algorithm: Annotated[str, o.option("auto, batch or online.", _MAP)] = "auto",
    neighbourhood: Annotated[str, o.option("gaussian or bubble.", _MAP)] = "gaussian",
    init: Annotated[str | None, o.option("pca (sample, with restarts) or random.", _MAP)] = None,
    epochs: Annotated[int | None, o.option("Steps or passes of training.", _MAP)] = None,
    sigma_start: Annotated[float | None, o.option("The first neighbourhood width.", _MAP)] = None,
    sigma_end: Annotated[float | None, o.option("The last neighbourhood width.", _MAP)] = None,
    parquet: Annotated[
        bool, o.option("Write the rows as rows.parquet, not rows.csv.", _MORE, "--parquet")
    ] = False,
    impute: Annotated[
        bool, o.option("Write imputed.csv, with missing cells filled.", _MORE, "--impute")
    ] = False,
    figures: Annotated[str | None, o.option("Write the figures too: png or svg.", _MORE)] = None,
    export: Annotated[str | None, o.option("Write som_pak or esom files too.", _MORE)] = None,
    image: Annotated[str | None, o.option("Draw prototypes as pictures: 28x28.", _MORE)] = None,
    show: Annotated[Names, o.option("Excluded columns that the report may hold.", _MORE)] = None,
    rows: Annotated[
        bool, o.option("List rows in the report. For sharing, don't.", _MORE, "--rows/--no-rows")
    ] = True,
    device: o.Device = "cpu",
    scheduler: o.Scheduler = None,
    resume: o.Resume = False,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip: o.Skip = None,
    footer: o.Footer = None,
    unit_rows: o.UnitRows = None,
) -> None:
    """Learn a map of a table, and write a report, the rows with their units, and the model."""
    if bool(files) == (example is not None):
        raise InputError("Give either a FILE or an example, such as --example wine.")
    if figures not in (None, *FORMATS) or export not in (None, *EXPORTS):
        raise InputError("--figures takes png or svg, and --export takes som_pak or esom.")
    name = files[0].resolve().stem if files else str(example)
    extras = _extras(impute, [figures] if figures else [], [export] if export else [])
    out = out or (Path(f"{name}-map") if resume else None)
    usual = [ROWS[parquet] if result in ROWS else result for result in RESULTS]
    claimed = [*usual, CARRIED, *extras]
    results = claim_folder(context, out, f"{name}-map", claimed, files or (), overwrite)
    folder = results.folder
    size, picture = sides(shape, "--shape"), sides(image, "--image")

    if size and size[0] * size[1] > MAX_UNITS:
        raise InputError(f"--shape is over the report's limit of {MAX_UNITS:,} units.")
    X, table = read_all(context, files, example, scheduler, _import_the_rest)
    if export and scheduler:
        raise InputError("--export needs the rows on this machine, so it cannot use --scheduler.")
    shown = [table.find(name) for name in [*(chosen(show, table) or ()), *filter(None, [label])]]
    model = hk.TableMap(
        size,
        columns=chosen(columns, table),
        exclude=[*(chosen(exclude, table) or ()), *filter(None, [label])],
        encode=chosen(encode, table),
        transforms=_transforms(table, log=log, log1p=log1p, arcsinh=arcsinh),
        cofactor=cofactor,
        blocks=[_block(text, table) for text in block] if block else None,
        scale=scale,
        missing_values=_codes(missing),
        lattice=lattice,
        wrap=wrap,
        metric=metric,
        n_clusters=clusters,
        clustering=clustering,
        algorithm=algorithm,
        neighbourhood=neighbourhood,
        init=init or ("pca" if restarts == 1 else "sample"),
        n_epochs=epochs,
        sigma_start=sigma_start,
        sigma_end=sigma_end,
        random_state=seed,
        device=device,
    )
    with resumable(context, folder, resume, overwrite) as checkpoint:
        model = _trained(model, X, restarts, sample_weight=weight, checkpoint=checkpoint)
        model.recut(clusters)  # The file then holds the very clusters that the report shows.
        describe_columns(model.table_, scale)
        X = model.training_parts_ or X  # Its parts have been measured.
        with results.writing(optional=[*ROWS, CARRIED, *_extras(True, FORMATS, EXPORTS)]) as stage:
            report, row_table, units, profiles, saved = (stage / result for result in usual)
            with row_file(row_table, model.table_) as file, progress_bar("Writing") as watch:
                found = digest(model, X, file, watch, shown, winners=model.training_winners_)
            results.finished(row_table)
            describe_fit(model, found)
            describe_clusters(model)
            command = shell.command(context, resume=False)
            page = render(
                model,
                found,
                name,
                label=label,
                image=picture,
                shown=shown,
                rows=rows,
                command=command,
                row_file=row_table.name,
            )
            report.write_text(page, encoding="utf-8")
            write_csv(model.unit_table(), units)
            write_csv(found.profile_of(model.clusters_.count).table(model.preprocessing_), profiles)
            if len(carried := found.carried.table()):
                write_csv(carried, stage / CARRIED)
            hk.save(model, saved)
            for extra in extras:
                _write_extra(stage / extra, model, X)
    written = [*usual[1:], *[CARRIED] * bool(len(carried)), *extras]
    say(f"Wrote {some(written, 20)} to {folder}")
    say(f"Report: {(folder / RESULTS[0]).absolute()}", "bold")


def _import_the_rest() -> None:
    importlib.import_module("hebbkit.reports.page")


def _extras(impute: bool, formats: Iterable[str], exports: Iterable[str]) -> list[str]:
    """The files that --impute, --figures and --export add."""
    return [
        *["imputed.csv"] * impute,
        *(f"{figure}.{suffix}" for suffix in formats for figure in FIGURES),
        *(name for export in exports for name in EXPORTS[export]),
    ]


def _trained(model: hk.TableMap, X: Any, restarts: int, **options: Any) -> hk.TableMap:
    with progress_bar("Learning") as callback:
        if restarts == 1:
            return model.fit(X, callback=callback, **options)
        best, _, stability = hk.best_of(model, X, restarts, callback=callback, **options)
    say(f"Best of {restarts} runs, whose layouts agree at {stability:.2f} of 1.")
    return best


def _transforms(table: Table, **flags: Names) -> str | dict[str, str]:
    wanted = [(name, kind) for kind, names in flags.items() for name in chosen(names, table) or ()]
    if len(wanted) == 1 and wanted[0][0] == "all" and "all" not in table.names:
        return wanted[0][1]
    if len(dict(wanted)) < len(wanted):
        raise InputError("A column can have only one transform.")
    return dict(wanted)


def _codes(given: Names) -> list[float] | None:
    words = [word for item in given or () for word in item.split(",")]
    with suppress(ValueError):
        if all(math.isfinite(float(word)) for word in words):
            return [float(word) for word in words] or None
    raise InputError(f"--missing takes numbers, such as 0,-1.5; got {','.join(words)!r}.")


def _block(text: str, table: Table) -> tuple[list[str], float]:
    names, _, weight = text.rpartition("=") if "=" in text else (text, "", "1")
    try:
        number = float(weight)
    except ValueError:
        raise InputError(
            f"--block takes columns and a weight, such as a,b=2; got {text!r}."
        ) from None
    return [table.find(name) for name in chosen([names], table) or ()], number


def _write_extra(path: Path, model: hk.TableMap, X: Any) -> None:
    if path.suffix == ".csv":
        with row_file(path, model.table_) as file:
            write_rows(partial(_imputed, model), X, file)
    elif path.stem == "rows":
        rows = as_parts(X).stack(model.table_.matrix)
        som_files.write_data(rows, path, model.prototype_names_)
    elif path.stem == "map":
        som_files.write_codebook(model, path)
    else:
        _figure(model, path.stem).savefig(path, dpi=150)


def _imputed(model: hk.TableMap, table: Table) -> tuple[Table, dict[str, Any]]:
    return Table(model.impute(table)), {}


def _figure(model: hk.TableMap, name: str) -> Any:
    count = min(len(model.prototype_names_), MAX_PLANES) if name == "planes" else 1
    columns = min(count, 4)
    rows = -(-count // columns)
    figure, _ = panels(rows, columns, (6.5, 4.5) if count == 1 else (3.6 * columns, 2.5 * rows))
    axes = figure.axes
    for spare in axes[count:]:
        spare.remove()
    if name == "planes":
        return hk.plot.planes(model, range(count), axes)
    getattr(hk.plot, name.replace("-", "_"))(model, ax=axes[0])
    return figure
