"""`hebbkit features`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import progress_bar, say
from hebbkit.cli.results import claim_folder
from hebbkit.cli.tables import chosen, describe_columns, described, sides
lazy from hebbkit.core.checks import one_of
lazy from hebbkit.features.pca import NETWORKS
lazy from hebbkit.io.writing import write_csv
lazy from hebbkit.plot.canvas import panels
lazy from hebbkit.tables.roles import LEARNED, assign_roles

RESULTS = ("features.png", "rows.csv", "components.csv", "model.safetensors")
CODERS = ("k-winners", "competitive", "infomax")


def features(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A CSV, TSV, Parquet, xlsx or .npy file.")],
    components: Annotated[
        int | None, o.option("How many units. By default up to 8.", None, "--components", "-n")
    ] = None,
    rule: Annotated[
        str,
        o.option(
            "For principal components: sanger, ccipca, rubner-tavan, apex, subspace, symmetric, "
            "foldiak, similarity-matching or specialising. For codes: k-winners, competitive or "
            "infomax."
        ),
    ] = "sanger",
    winners: Annotated[int | None, o.option("The k of k-winners.")] = None,
    image: Annotated[str | None, o.option("Draw receptive fields in this shape: 28x28.")] = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    scale: Annotated[
        str | None,
        o.option("standard or none. By default none for k-winners and images.", o.COLUMNS),
    ] = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip: o.Skip = None,
    footer: o.Footer = None,
    unit_rows: o.UnitRows = None,
) -> None:
    """Learn components or codes from a table, and write them with figures."""
    results = claim_folder(context, out, f"{file.stem}-features", RESULTS, [file], overwrite)
    shape = sides(image, "--image")
    table = described(hk.read_table(file, **o.reading(context)))
    only, skipped = chosen(columns, table), chosen(exclude, table)
    roles = assign_roles(table, only, skipped)
    if shape and not only:  # A pixel that never changes still has its place in the picture.
        only = [name for name, role in roles.items() if role in (LEARNED, "constant")]
    count = min(8, list(roles.values()).count(LEARNED)) if components is None else components
    scale = scale or ("none" if shape or rule == "k-winners" else "standard")
    learner = _model(rule, count, winners, seed)
    model = hk.TableFeatures(learner, columns=only, exclude=skipped, scale=scale)
    history = []
    with progress_bar("Learning") as advance:

        def watch(progress: hk.Progress) -> None:
            history.append(progress.weights[:8].copy())
            advance(progress)

        model.fit(table, callback=watch)
    describe_columns(model.table_, scale)

    fitted, rows = model.model_, model.table_.matrix(table)
    is_pca = isinstance(fitted, hk.HebbianPCA)
    widths = (1.7, 1, 0.8) if is_pca else (1.7, 1)
    figure, axes = panels(1, len(widths), (14 if is_pca else 11, 4.6), width_ratios=widths)
    hk.plot.fields(fitted, shape, axes[0], model.table_.names)
    hk.plot.path(rows, history, axes[1], directions=is_pca or rule == "infomax")
    if is_pca:
        hk.plot.variance(fitted, axes[2])
        shares = ", ".join(f"{share:.1%}" for share in fitted.explained_variance_ratio_[:16])
        say(f"Share of the variance: {shares}")
    elif rule == "infomax":
        say(f"Information: {fitted.information_:.3f} bits per row")
    elif rule == "k-winners" and ((rows == 0) | (rows == 1)).all():
        say(f"Description length: {fitted.description_length(rows):.3f} bits per row")
    with results.writing() as stage:
        figure.savefig(stage / RESULTS[0], dpi=130)
        write_csv(model.row_table(table), stage / RESULTS[1])
        write_csv(model.component_table(), stage / RESULTS[2])
        hk.save(model, stage / RESULTS[3])
    say(f"Wrote {', '.join(RESULTS)} to {results.folder}")


def _model(rule: str, count: int, winners: int | None, seed: int) -> Any:
    if one_of("rule", rule, (*NETWORKS.recipes, *CODERS)) in NETWORKS.recipes:
        return hk.HebbianPCA(count, rule=rule, random_state=seed)
    if rule == "k-winners":
        return hk.KWinners(count, winners, random_state=seed)
    return (hk.InfoMax if rule == "infomax" else hk.MiniBatchCompetitive)(count, random_state=seed)
