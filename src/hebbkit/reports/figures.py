"""Bokeh figures of a map, which share one source of cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bokeh import palettes
from bokeh.models import ColorBar, ColumnDataSource, HoverTool, LinearColorMapper
from bokeh.plotting import figure

from hebbkit.core.arrays import Array
from hebbkit.maps.grid import Grid
from hebbkit.views.maps import MapView, cells, extent


def palette(name: str) -> list[str]:
    """256 colours from low to high, as Matplotlib's colour map of that name runs."""
    if name == "viridis":
        return list(palettes.Viridis256)
    return list(palettes.interp_palette(palettes.all_palettes[name][9][::-1], 256))


def cell_source(grid: Grid, columns: Mapping[str, Array]) -> ColumnDataSource:
    """Each unit's outline, number, row and column, beside the given columns."""
    outlines, units = cells(grid).round(3), np.arange(grid.n_units, dtype=np.int32)
    row, column = np.divmod(units, grid.shape[1])
    geometry = {"xs": outlines[..., 0].tolist(), "ys": outlines[..., 1].tolist()}
    data: dict[str, Any] = {**geometry, "unit": units, "row": row, "column": column, **columns}
    return ColumnDataSource(data, name="cells")


def map_figure(
    view: MapView, source: ColumnDataSource, column: str, tooltips: list[tuple[str, str]]
) -> figure:
    """Cells coloured by a column of `source`. The colour mapper is named after the column."""
    left, right, top, bottom = extent(view.grid)
    low, high = view.limits
    mapper = LinearColorMapper(palette=palette(view.palette), low=low, high=high, name=column)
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
    colour = {"field": column, "transform": mapper}
    plot.patches(
        "xs",
        "ys",
        source=source,
        fill_color=colour,
        line_color=colour,
        hover_fill_color=colour,
        hover_line_color="black",
    )
    place = ("unit", "@unit (row @row, column @column)")
    plot.add_tools(HoverTool(tooltips=[place, *tooltips], point_policy="follow_mouse"))
    plot.add_layout(ColorBar(color_mapper=mapper, height=10, padding=6), "below")
    return plot
