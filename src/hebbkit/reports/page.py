"""One HTML file that shows a map and needs no network."""

import base64
import os
from typing import Any

import jinja2
import numpy as np
from bokeh.embed import components
from bokeh.resources import Resources

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.io.atomic import replacing
from hebbkit.maps.measures import Assessment
from hebbkit.maps.som import SOM
from hebbkit.reports.figures import cell_source, map_figure, palette
from hebbkit.tables.roles import LEARNED
from hebbkit.views import maps as views

_FINE_VALUES = 1_500_000  # Up to this many, planes keep 16 bits a value; beyond, 8.
_THUMBNAIL_PIXELS = 240

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("hebbkit.reports"), autoescape=True)


def report(model: SOM, X: Any, path: str | os.PathLike[str], title: str = "Map") -> None:
    """Write an offline page with the U-matrix, hits, planes and errors of a map on rows `X`."""
    if not isinstance(model, SOM):
        raise InputError(f"report shows a SOM or TableMap; got a {type(model).__name__}.")
    page = render(model, model.assess(X), title)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def render(model: SOM, assessment: Assessment, title: str) -> str:
    """The page as text."""
    grid, names = model.grid_, model.prototype_names_
    shown = {
        "u_matrix": views.u_matrix_view(model),
        "hits": views.hits_view(grid, assessment.hits),
        "plane": views.plane_view(model, 0),
    }
    source = cell_source(grid, {key: view.values.astype(float) for key, view in shown.items()})
    tooltips = [("rows", "@hits{0,0}"), ("distance to neighbours", "@u_matrix")]
    source.data["plane_text"] = [""] * grid.n_units
    figures = {
        key: map_figure(
            view, source, key, [*tooltips, ("value", "@plane_text")][: 2 + (key == "plane")]
        )
        for key, view in shown.items()
    }
    script, divs = components(figures)
    pixels = views.raster(grid, _THUMBNAIL_PIXELS)
    planes = {
        "names": names,
        "palette": palette(shown["plane"].palette),
        "raster": {"width": pixels.shape[1], "units": _base64(pixels.astype("<i4"))},
        **_quantised(model.prototypes_),
    }
    roles = getattr(model, "roles_", {})
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        grid=grid,
        assessment=assessment,
        used=np.count_nonzero(assessment.hits),
        standardised=getattr(model, "scale", None) == "standard",
        carried={name: role for name, role in roles.items() if role != LEARNED},
        planes=planes,
        bokeh=Resources(mode="inline", components=["bokeh"], log_level="warn").render_js(),
        script=script,
        divs=divs,
    )


def _quantised(prototypes: Array) -> dict[str, Any]:
    """Every plane as whole numbers between its own low and high."""
    bits = 16 if prototypes.size <= _FINE_VALUES else 8
    planes = prototypes.T.astype(np.float64)
    low, high = planes.min(axis=1, keepdims=True), planes.max(axis=1, keepdims=True)
    levels = np.rint((planes - low) / np.where(high > low, high - low, 1) * (2**bits - 1))
    bounds = {"low": low.ravel().tolist(), "high": high.ravel().tolist()}
    return {"bits": bits, "levels": _base64(levels.astype(f"<u{bits // 8}")), **bounds}


def _base64(array: Array) -> str:
    return base64.b64encode(array.tobytes()).decode()
