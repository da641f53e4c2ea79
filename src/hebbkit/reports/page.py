"""One HTML file in which to explore a map, with no network."""

import os
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np
from bokeh.embed import components
from bokeh.resources import Resources

from hebbkit.core.arrays import Data
from hebbkit.core.atomic import replacing
from hebbkit.core.checks import several
from hebbkit.core.errors import InputError
from hebbkit.data.table import Table
from hebbkit.maps.som import SOM
from hebbkit.reports import data, figures, reasons
from hebbkit.reports.digest import Digest, digest
from hebbkit.tables.columns import beside
from hebbkit.views import maps as views

MAX_UNITS = 40_000

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("hebbkit.reports"), autoescape=True)
_TEMPLATES.filters |= {"number": reasons.number, "share": reasons.share}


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
        A column's name, or a class for each row, to show the mix of in each unit.
    image : (int, int), optional
        The height and width of a row that is a picture.
    show : list of str, optional
        Columns that the model excludes, but that the page should hold. By default it holds none.
    rows : bool
        False makes a page for sharing. It lists no row, and holds nothing of the columns that were
        not learned from, apart from summaries by unit of those in `label` and `show`.
    """
    if not isinstance(model, SOM):
        raise InputError(f"report shows a SOM or TableMap; got a {type(model).__name__}.")
    shown = several(show)
    found = digest(model, X, shown=[*shown, label] if isinstance(label, str) else shown)
    if label is not None and not isinstance(label, str):
        if len(label) != found.fit.n_rows:
            raise InputError(f"There are {len(label):,} labels for {found.fit.n_rows:,} rows.")
        table, numbers, _ = found.sample()
        cells = beside(table.cells, {"label": np.asarray(label)[numbers].astype(str)})
        found, label = found._replace(tables=[Table(cells, image=table.image)]), "label"
    page = render(model, found, title, label=label, image=image, shown=shown, rows=rows)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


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
) -> str:
    """The page as text."""
    grid, fit, clusters = model.grid_, found.fit, model.unit_clusters_
    if grid.n_units > MAX_UNITS:
        raise InputError(
            f"A report can show up to {MAX_UNITS:,} units; this map has {grid.n_units:,}."
        )
    table, numbers, units = found.sample()
    roles = getattr(model, "roles_", {})
    extras = data.extras(roles, table)
    if not rows:
        extras = [table.find(name) for name in shown]
    label = (
        table.find(label)
        if label
        else next((n for n in extras[: data.MOST_CARRIED] if data.is_category(table, n)), None)
    )
    classes, counts = (
        data.class_counts(table.labels(label), units, grid.n_units) if label else ([], None)
    )

    pictures = {
        "u_matrix": views.u_matrix_view(model),
        "hits": views.hits_view(grid, fit.hits),
        "plane": views.plane_view(model, 0),
    }
    columns = {key: view.values.astype(float) for key, view in pictures.items()}
    source = figures.cell_source(
        grid,
        columns | {"cluster": clusters.astype(np.int32), "plane_text": np.full(grid.n_units, "")},
    )
    plots = {
        key: figures.value_figure(view, source, key, clusters) for key, view in pictures.items()
    }
    plots["clusters"] = figures.cluster_figure(grid, source, clusters)
    if counts is not None:
        plots["mix"] = figures.mix_figure(grid, source, counts, clusters)
    script, divs = components(plots)

    planes = data.planes(model)
    profile = found.profile.table(model.preprocessing_)
    payload = {
        "planes": planes,
        "palette": figures.palette("viridis"),
        "categories": views.CATEGORIES,
        "carried": data.carried(table, extras, units, grid.n_units),
        "mix": None if counts is None else {"classes": classes, "counts": counts.tolist()},
        "rows": data.sample_rows(table, extras, numbers, units) if rows else None,
        "picture": data.picture(planes["names"], roles, image or table.image),
        "shape": grid.shape,
    }
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        model=model,
        grid=grid,
        fit=fit,
        unplaced=fit.n_rows - fit.hits.sum(),
        sampled=len(table) if len(table) < fit.n_rows else None,
        used=np.count_nonzero(fit.hits),
        carried={name: role for name, role in roles.items() if role not in ("learned", "encoded")},
        profiles=reasons.cluster_descriptions(profile),
        trust=model.cluster_table().to_dicts(),
        verdict=reasons.verdict(model, "--clusters {}" if command else "n_clusters={}"),
        anomalies=_explained(model, found) if rows else None,
        anomaly_columns=extras[:3],
        label=label,
        command=command,
        data=payload,
        # Only the inline scripts: an imported Bokeh extension, such as Panel, adds linked ones.
        bokeh=Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw,
        script=script,
        divs=divs,
    )


def _explained(model: SOM, found: Digest) -> list[dict[str, Any]]:
    """The most unusual rows, each with its reasons."""
    if not found.anomalies:
        return []
    rows = np.array([row["scaled"] for row in found.anomalies], float)
    residuals = np.array([row["residuals"] for row in found.anomalies], float)
    why = reasons.row_reasons(model.map_, model.preprocessing_, found.profile, rows, residuals)
    return [row | {"why": own} for row, own in zip(found.anomalies, why, strict=True)]
