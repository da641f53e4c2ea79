"""`hebbkit apply`."""

from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import progress_bar, say
from hebbkit.cli.results import claim_file
from hebbkit.cli.shell import expand
from hebbkit.cli.tables import describe_fit, read_all
from hebbkit.core.atomic import replacing
from hebbkit.core.errors import InputError
from hebbkit.core.words import some
lazy from hebbkit.io.row_files import row_file, write_rows
lazy from hebbkit.reports.digest import Digest, digest
lazy from hebbkit.reports.reasons import number
lazy from hebbkit.tables.drift import cluster_shares
lazy from hebbkit.tables.table_features import with_outputs

_MUCH_WORSE = 1.5
_MOST_WARNINGS = 5


def apply(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A model file, or a .cod or .wts codebook.")],
    files: Annotated[
        list[Path], typer.Argument(help="Tables with the columns that it learned.", callback=expand)
    ],
    out: Annotated[
        Path | None, o.option("The .csv or .parquet file to write. By default, FILE-rows.csv.")
    ] = None,
    overwrite: o.Overwrite = False,
    device: o.Device = "cpu",
    scheduler: o.Scheduler = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip: o.Skip = None,
    footer: o.Footer = None,
    unit_rows: o.UnitRows = None,
) -> None:
    """Place new rows on a saved map, or give them saved features."""
    default = f"{files[0].absolute().stem}-rows.csv"
    out = claim_file(context, out, default, [model, *files], overwrite)
    load = cache(partial(_loaded, model))
    X, _ = read_all(context, files, None, scheduler, meanwhile=load)
    loaded = load()
    with replacing(out) as path, row_file(path, loaded.table_, out.suffix) as rows:
        if isinstance(loaded, hk.TableMap):
            with progress_bar("Placing") as watch:
                found = digest(loaded.set_params(device=device), X, rows, watch, drift=True)
            describe_fit(loaded, found)
            if loaded.map_.training:
                _describe_shares(loaded, found)
                _describe_drift(loaded, found)
        else:
            write_rows(partial(with_outputs, loaded), X, rows)
    say(f"Wrote {out}")


def _loaded(path: Path) -> Any:
    """A model that takes tables."""
    loaded = hk.read_codebook(path) if path.suffix.lower() in (".cod", ".wts") else hk.load(path)
    if hasattr(loaded, "table_"):
        return loaded
    if not hasattr(loaded, "codebook_"):
        raise InputError(f"{path} holds a {type(loaded).__name__}; apply needs a trained map.")
    return hk.TableMap.from_som(loaded)


def _describe_shares(model: hk.TableMap, found: Digest) -> None:
    """Say how the clusters' shares have changed, with the largest change first."""
    shares = cluster_shares(model.clusters_, model.hits(), found.fit.hits).to_dicts()
    names = model.cluster_names_
    changes = [
        f"cluster {names[row['cluster']]} from {row['training_share']:.1%} to {row['share']:.1%}"
        for row in sorted(shares, key=lambda row: -abs(row["change"]))
    ]
    if len(changes) > 1:
        say(f"Shares of the rows, from training to now: {some(changes, 6)}")


def _describe_drift(model: hk.TableMap, found: Digest) -> None:
    """Warn of columns that differ from those of the training rows, and of rows that fit badly."""
    drifted = found.features.drift(model.table_, model.map_).filter("drifted").to_dicts()
    for row in drifted[:_MOST_WARNINGS]:
        typical = f"typically {number(row['typical'])}, against {number(row['training_typical'])}"
        if factor := row["factor"]:
            times = number(float(f"{max(factor, 1 / factor):.1g}"))
            way = "larger" if factor > 1 else "smaller"
            problem = f"is about {times} times {way} than in training ({typical}). Check its unit."
        else:
            problem = (
                f"has drifted: it is {typical} in training, and at least {row['distance']:.0%} of "
                f"its values would have to change to match."
            )
        say(f"Warning: {row['feature']} {problem}")
    if others := [row["feature"] for row in drifted[_MOST_WARNINGS:]]:
        say(f"Warning: these have drifted too: {some(others)}")
    if (drift := model.drift(found.fit)) > _MUCH_WORSE:
        unusual = found.unusual / found.fit.n_rows
        say(
            f"Warning: these rows fit much worse than the training rows did. They lie "
            f"{drift:.3g} times as far from the map, and {unusual:.0%} are as unusual as "
            f"the worst 1% were. Check their units and source."
        )
