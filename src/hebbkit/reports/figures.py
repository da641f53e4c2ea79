"""Bokeh figures of a map, which share one source of cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bokeh import palettes
from bokeh.models import (
    ColorBar,
    ColumnDataSource,
    HoverTool,
    LassoSelectTool,
    LinearColorMapper,
    TapTool,
)
from bokeh.plotting import figure

from hebbkit.core.arrays import Array
from hebbkit.maps.grid import Grid
from hebbkit.views.maps import CATEGORIES, MapView, borders, extent, label_places


def palette(name: str) -> list[str]:
    """256 colours from low to high, as Matplotlib's colour map of that name runs."""
    if name == "viridis":
        return list(palettes.Viridis256)
    return list(palettes.interp_palette(palettes.all_palettes[name][9][::-1], 256))


def cell_source(grid: Grid, columns: Mapping[str, Array]) -> ColumnDataSource:
    """Each unit's position, number, row and column, beside the given columns."""
    units = np.arange(grid.n_units, dtype=np.int32)
    (x, y), (row, column) = grid.positions.T.astype(np.float32), np.divmod(units, grid.shape[1])
    data: dict[str, Any] = {"x": x, "y": y, "unit": units, "row": row, "column": column, **columns}
    return ColumnDataSource(data, name="cells")


def value_figure(
    view: MapView, source: ColumnDataSource, column: str, clusters: Array | None = None
) -> figure:
    """Cells coloured by a column of `source`. The colour mapper is named after the column."""
    low, high = view.limits
    mapper = LinearColorMapper(
        palette=palette(view.palette), low=low, high=high, nan_color="#e8ebef", name=column
    )
    extra = [("value", "@plane_text")] * (column == "plane")
    plot = _sheet(view.grid, source, {"field": column, "transform": mapper}, clusters, extra)
    plot.add_layout(
        ColorBar(color_mapper=mapper, height=10, padding=6, name=f"{column}_bar"), "below"
    )
    return plot


def cluster_figure(grid: Grid, source: ColumnDataSource, clusters: Array) -> figure:
    """Cells coloured and numbered by cluster."""
    count = clusters.max() + 1
    mapper = LinearColorMapper(
        palette=np.resize(CATEGORIES, count).tolist(), low=-0.5, high=count - 0.5
    )
    plot = _sheet(grid, source, {"field": "cluster", "transform": mapper}, clusters, [])
    x, y = label_places(grid, clusters).T
    plot.text(
        x,
        y,
        list(map(str, range(count))),
        anchor="center",
        text_font_style="bold",
        text_color="black",
    )
    return plot


def mix_figure(grid: Grid, source: ColumnDataSource, counts: Array, clusters: Array) -> figure:
    """A pie in each cell, from (units, classes) counts. Its area grows with the unit's rows."""
    plot, totals = _sheet(grid, source, "#f3f5f8", clusters, []), counts.sum(axis=1)
    units, classes = np.nonzero(counts > 0.01 * totals[:, None])
    ends = 2 * np.pi * counts.cumsum(axis=1)[units, classes] / totals[units]
    starts = ends - 1.99999 * np.pi * counts[units, classes] / totals[units]
    radii = 0.2 + 0.3 * np.sqrt(np.minimum(totals[units] / np.median(totals[units]), 1))
    numbers = (
        values.astype(np.float32) for values in (*grid.positions[units].T, radii, starts, ends)
    )
    plot.wedge(*numbers, color=np.take(CATEGORIES, classes).tolist(), line_color=None)
    return plot


def _sheet(
    grid: Grid,
    source: ColumnDataSource,
    colour: Any,
    clusters: Array | None,
    tooltips: list[tuple[str, str]],
) -> figure:
    """Cells that can be hovered over, clicked and lassoed."""
    left, right, top, bottom = extent(grid)
    size = min(340 / (right - left), 460 / (bottom - top))
    plot = figure(
        x_range=(left, right),
        y_range=(bottom, top),
        frame_width=max(round(size * (right - left)), 12),
        frame_height=max(round(size * (bottom - top)), 12),
        tools="",
        toolbar_location=None,
        outline_line_color=None,
        min_border_left=12,
        min_border_right=12,
    )
    plot.axis.visible = plot.grid.visible = False
    # A marker is as wide as the cell, corner to corner; Bokeh's hexagon has to be stood upright.
    marker, angle, width = (
        ("hex", np.pi / 2, 2 * grid.outline[:, 1].max())
        if grid.lattice == "hex"
        else ("square", 0, 1)
    )
    style = {
        "fill_color": colour,
        "line_color": colour,
        "hover_fill_color": colour,
        "hover_line_color": "black",
        "nonselection_alpha": 0.3,
    }
    cells = plot.scatter(
        "x", "y", source=source, marker=marker, angle=angle, size=size * width, **style
    )
    if clusters is not None:
        starts, ends = borders(grid, clusters).astype(np.float32).transpose(1, 2, 0)
        plot.segment(*starts, *ends, color="#1c2430", line_width=1.2)
    about = [
        ("unit", "@unit (row @row, column @column)"),
        ("cluster", "@cluster"),
        ("rows", "@hits{0,0}"),
        ("distance to neighbours", "@u_matrix"),
    ]
    lasso = LassoSelectTool(renderers=[cells], continuous=False)
    plot.add_tools(
        HoverTool(renderers=[cells], tooltips=about + tooltips, limit=1),
        TapTool(renderers=[cells], mode="replace"),
        lasso,
    )
    plot.toolbar.active_drag = lasso
    return plot
