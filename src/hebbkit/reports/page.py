"""One HTML file in which to explore a map, with no network."""

import base64
import dataclasses
import importlib.metadata
import os
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl

from hebbkit.core.arrays import Data
from hebbkit.core.atomic import replacing
from hebbkit.core.checks import several
from hebbkit.core.errors import InputError
from hebbkit.core.words import brief_names, counted, some
from hebbkit.data.names import unique_names
from hebbkit.data.table import Table
from hebbkit.io.cluster_files import blank_clusters
from hebbkit.maps.profiles import Profile
from hebbkit.maps.som import SOM
from hebbkit.reports import geometry, reasons
from hebbkit.reports.cells import Cells
from hebbkit.reports.digest import Anomaly, Digest, digest
from hebbkit.reports.held import HeldRows
from hebbkit.reports.packing import pack_numbers
from hebbkit.reports.pooling import LEAST_POOLED, pooled
from hebbkit.reports.sheet import naming_columns, sheet
from hebbkit.tables.columns import Columns
from hebbkit.views import maps as views

MAX_UNITS = 40_000

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hebbkit.reports"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "number": reasons.number,
    "share": reasons.share,
    "counted": counted,
    "some": some,
}


def report(
    model: SOM,
    X: Data,
    path: str | os.PathLike[str],
    title: str = "Map",
    label: Any = None,
    image: tuple[int, int] | None = None,
    *,
    show: Sequence[str] | None = None,
    rows: bool = True,
) -> None:
    """Write an offline page for exploring a map of the rows `X`.

    Parameters
    ----------
    model : SOM or TableMap
    X : table, matrix or path
    path : path
    title : str
    label : str or array, optional
        A column's name, or a class for each row, to show the mix of in each unit and cluster.
    image : (int, int), optional
        The height and width of a row that is a picture.
    show : list of str, optional
        Columns that the model excludes, but that the page should hold. By default it holds none.
    rows : bool
        False makes a page for sharing. It holds no row, and nothing of the columns that were
        not learned from, apart from summaries by unit of those in `label` and `show`.
    """
    if not isinstance(model, SOM):
        raise InputError(f"report shows a SOM or TableMap; got a {type(model).__name__}.")
    require_drawable(model.grid_.n_units)
    shown = several(show)
    found = digest(model, X, shown=[*shown, label] if isinstance(label, str) else shown)
    if label is not None and not isinstance(label, str):
        found, label = _with_labels(found, label)
    page = render(model, found, title, label=label, image=image, shown=shown, rows=rows)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def require_drawable(n_units: int) -> None:
    """Refuse a map that is too large for a page."""
    if n_units > MAX_UNITS:
        raise InputError(f"A report can show up to {MAX_UNITS:,} units; this map has {n_units:,}.")


def render(
    model: SOM,
    found: Digest,
    title: str,
    *,
    label: str | None = None,
    image: tuple[int, int] | None = None,
    shown: Sequence[str] = (),
    rows: bool = True,
    command: str | None = None,
    row_file: str = "rows.csv",
) -> str:
    """The page as text. A `command` wrote the rows to `row_file`."""
    held, fit = found.held, found.fit
    assert held is not None
    columns = model.preprocessing_
    if not isinstance(columns, Columns):
        columns = Columns.unscaled(model.prototype_names_, model.n_features_in_)
    names = Table(pl.DataFrame(schema=list(held.columns)))
    label = names.find(label) if label else None
    is_sample = len(held) < fit.n_rows
    if not rows:
        wanted = [*map(names.find, shown), *filter(None, [label])]
        held = pooled(held, fit.hits.ravel(), model.clusters_, wanted, label)
    naming = naming_columns(held) if rows else []
    cuts = _cuts(model, found, columns, "--clusters {}" if command else "n_clusters={}")
    briefs = brief_names([*held.columns, *model.prototype_names_])
    profile = found.profile_of(model.clusters_.count)
    anomalies = _explained(model, found.anomalies, held, profile, naming, briefs) if rows else []
    features = geometry.features(model, columns, held, profile.spreads(model.preprocessing_))
    data = features | {
        "title": title,
        "n_rows": fit.n_rows,
        "has_rows": rows,
        "is_sample": is_sample,
        "sheet": sheet(held, columns, [label] if label else []),
        "unusual": pack_numbers(held.unusual if rows else np.zeros(0)),
        "reasons": {row["place"]: row["why"] for row in anomalies},
        "naming": naming,
        "briefs": [[name, brief] for name, brief in briefs.items() if name != brief],
        "label": label,
        "cells": geometry.cells(model, fit.hits),
        "links": geometry.links(model),
        "picture": geometry.picture(
            model, columns, image or held.image, len(features["planes"]["low"])
        ),
        "cuts": [cut["drawing"] for cut in cuts],
        "own_cut": model.clusters_.count,
        "cluster_file": blank_clusters(model),
        "categories": views.CATEGORIES,
    }
    return _TEMPLATES.get_template("report.html").render(
        data=data,
        model=model,
        fit=fit,
        held=held,
        cuts=cuts,
        briefs=briefs,
        anomalies=anomalies,
        column_notes=reasons.column_notes(columns, getattr(model, "scale", "none")),
        missing_notes=reasons.missing_notes(columns, found),
        least_pooled=LEAST_POOLED,
        command=command,
        row_file=row_file,
        libraries=_bokeh(),
        modules=_modules(),
    )


def _with_labels(found: Digest, labels: Any) -> tuple[Digest, str]:
    """The digest with a column of classes added, and that column's name."""
    held = found.held
    assert held is not None
    if len(labels) != found.fit.n_rows:
        raise InputError(f"There are {len(labels):,} labels for {found.fit.n_rows:,} rows.")
    name = unique_names([*held.columns, "label"])[-1]
    cells = Cells(None, pl.Series(np.asarray(labels)[held.numbers].astype(str)))
    held = dataclasses.replace(held, columns=held.columns | {name: cells})
    return found._replace(held=held), name


def _cuts(model: SOM, found: Digest, columns: Columns, asking: str) -> list[dict[str, Any]]:
    """Each cut on offer, with what marks its clusters and how far they can be trusted."""
    own, grid = model.clusters_, model.grid_
    best = model.best_cuts()
    stabilities = model.cluster_table()["stability"]
    own_colours = views.cluster_colours(grid, own.units)
    uneven = {name for name in columns.names if geometry.is_uneven(columns, name)}
    cuts = []
    for count, clusters in found.cuts.offered.items():
        colours = views.cluster_colours(grid, clusters.units, like=own_colours[own.units])
        stability = stabilities if count == own.count else None
        profile = found.profile_of(count).table(model.preprocessing_)
        drawing = {
            "units": pack_numbers(clusters.units),
            "names": clusters.names,
            "colours": [views.CATEGORIES[colour] for colour in colours],
            "places": views.label_places(grid, clusters.units).round(3).tolist(),
            "support": dict(best.rows()).get(count, 0),
        }
        cuts.append(
            {
                "count": count,
                "drawing": drawing,
                "verdict": reasons.verdict(best, count, stability, asking),
                "clusters": reasons.cluster_descriptions(profile, uneven),
                "separation": model.cluster_finder_.separation(clusters),
                "stability": stability,
            }
        )
    return cuts


def _explained(
    model: SOM,
    anomalies: list[Anomaly],
    held: HeldRows,
    profile: Profile,
    naming: list[str],
    briefs: dict[str, str],
) -> list[dict[str, Any]]:
    """The most unusual rows, each with its place among the held rows, its names and its reasons."""
    if not anomalies:
        return []
    rows = np.array([row.scaled for row in anomalies], float)
    residuals = np.array([row.residuals for row in anomalies], float)
    about = model.map_, model.preprocessing_, profile
    features = [briefs[name] for name in model.prototype_names_]
    why = reasons.row_reasons(*about, rows, residuals, features)
    places = np.searchsorted(held.numbers, [row.number for row in anomalies])
    names = [held.columns[name].take(places).written().fill_null("") for name in naming]
    return [
        {
            "number": row.number + 1,
            "place": int(places[at]),
            "names": [column[at] for column in names],
            "unit": held.units[places[at]],
            "score": row.score,
            "why": why[at],
        }
        for at, row in enumerate(anomalies)
    ]


def _bokeh() -> list[str]:
    """BokehJS, from the installed package. Importing that would take longer than a small map."""
    folder = Path(str(importlib.metadata.distribution("bokeh").locate_file("bokeh")))
    files = (folder / f"server/static/js/{name}.min.js" for name in ("bokeh", "bokeh-api"))
    return [file.read_text(encoding="utf-8") for file in files]


def _modules() -> dict[str, str]:
    """The explorer's scripts as data URLs, by the names under which they import one another."""
    files = sorted((resources.files("hebbkit.reports") / "explorer").iterdir(), key=str)
    return {
        file.name: f"data:text/javascript;base64,{base64.b64encode(file.read_bytes()).decode()}"
        for file in files
    }
