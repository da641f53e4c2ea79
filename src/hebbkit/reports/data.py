"""The numbers and text that the report's script works from, kept within a fixed size."""

import base64
import math
import re
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.data.table import TEXT_TYPES, Table, as_text
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.profiles import summarise
from hebbkit.maps.som import SOM
from hebbkit.maps.trained import Analysis, TrainedMap
from hebbkit.views import maps as views

MOST_CLASSES = len(views.CATEGORIES)
MOST_ANOMALIES = 20
MOST_COLUMNS = 24
MOST_CARRIED = 40

_FINE_VALUES = 1_200_000  # Up to this many, planes keep 16 bits a value; beyond, 8.
_MOST_VALUES = 2_600_000
_MOST_CELLS = 100_000  # in the sample of rows
_MOST_TEXT = 40
_MOST_KEPT_TEXT = 120
_THUMBNAIL_PIXELS = 240


def planes(model: SOM) -> dict[str, Any]:
    """As many planes as fit, as whole numbers between each one's low and high."""
    shown = max(1, _MOST_VALUES // len(model.codebook_))
    values = model.prototypes_[:, :shown].T.astype(np.float64)
    bits = 16 if values.size <= _FINE_VALUES else 8
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    levels = np.rint((values - low) / np.where(high > low, high - low, 1) * (2**bits - 1))
    pixels = views.raster(model.grid_, _THUMBNAIL_PIXELS)
    return {
        "names": model.prototype_names_[:shown],
        "bits": bits,
        "levels": _base64(levels.astype(f"<u{bits // 8}")),
        "low": low.ravel().tolist(),
        "high": high.ravel().tolist(),
        "raster": {"width": pixels.shape[1], "units": _base64(pixels.astype("<i4"))},
    }


def extras(roles: dict[str, str], table: Table) -> list[str]:
    """The columns that say something, but were not learned from as numbers."""
    dull = ("learned", "constant", "empty")
    return [name for name in table.names if roles.get(name, "learned") not in dull]


def class_counts(labels: pl.Series, units: Array, n_units: int) -> tuple[list[str], Array]:
    """The commonest classes, with the rest as one, and their (units, classes) counts."""
    ranked = (
        labels.drop_nulls()
        .alias("class")
        .value_counts()
        .sort("count", "class", descending=[True, False])["class"]
    )
    names = sorted(ranked[: MOST_CLASSES - (len(ranked) > MOST_CLASSES)])
    codes = (
        labels.cast(pl.Enum(names), strict=False)
        .to_physical()
        .cast(int)
        .fill_null(len(names))
        .to_numpy()
    )
    names += ["(others)"] * (len(ranked) > len(names))
    kept = labels.is_not_null().to_numpy() & (units >= 0)
    counts = np.bincount(units[kept] * len(names) + codes[kept], minlength=n_units * len(names))
    return names, counts.reshape(n_units, len(names))


def carried(table: Table, names: list[str], units: Array, n_units: int) -> list[dict[str, Any]]:
    """For columns that were not learned from, each unit's mean or commonest class."""
    views_ = []
    for name in names[: max(1, min(MOST_CARRIED, 200_000 // n_units))]:
        values, unread, *_ = table.reading(name)
        if not unread and values.count() and values.is_finite().all():
            means = pl.Series(summarise(units, values, n_units)).fill_nan(None)
            views_.append({"name": name, "values": means.round_sig_figs(5).to_list()})
        elif is_category(table, name):
            classes, counts = class_counts(table.labels(name), units, n_units)
            best = [int(row.argmax()) if row.any() else None for row in counts]
            views_.append({"name": name, "values": best, "classes": classes})
    return views_


def is_category(table: Table, name: str) -> bool:
    """Whether a column is text whose values repeat."""
    if table.column(name).dtype not in TEXT_TYPES:
        return False
    sample = table.column(name).gather_every(1 + len(table) // 5000).drop_nulls()
    return 1 < sample.n_unique() <= min(50, len(sample) / 2)


def sample_rows(table: Table, first: list[str], numbers: Array, units: Array) -> dict[str, Any]:
    """Rows to list for a selection, the same few from each unit if there are too many."""
    columns = list(dict.fromkeys([*first[: MOST_COLUMNS // 2], *table.names]))[:MOST_COLUMNS]
    room, hits = _MOST_CELLS // (len(columns) + 2), np.bincount(units + 1)
    rows = np.arange(len(units))
    if len(rows) > room:
        keys = np.random.default_rng(0).random(len(units)) * hits[units + 1]
        rows = np.sort(np.argpartition(keys, room)[:room])
    return {
        "columns": columns,
        "numbers": (numbers[rows] + 1).tolist(),
        "units": units[rows].tolist(),
        "cells": cells_of(table, columns, rows),
    }


def shortened(cells: pl.Series) -> pl.Series:
    """A column with any long texts and lists cut short, in memory of its own."""
    if cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean:
        return cells
    if cells.dtype in (pl.List, pl.Array):
        cells = (cells.arr.to_list() if cells.dtype == pl.Array else cells).list.head(4)
    elif cells.dtype == pl.Binary:
        cells = cells.bin.head(_MOST_TEXT)
    return as_text(cells).str.head(_MOST_KEPT_TEXT) + ""


def cells_of(table: Table, columns: list[str], rows: Array) -> list[list[str]]:
    """Cells as short text."""

    def text(cell: object) -> str:
        full = "" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell)
        return (
            full if len(full) <= _MOST_TEXT else full[: _MOST_TEXT - 1] + "\N{HORIZONTAL ELLIPSIS}"
        )

    return [
        list(map(text, row))
        for row in zip(*(table.column(name).gather(rows) for name in columns), strict=True)
    ]


def anomalies(
    trained: TrainedMap,
    hardware: Hardware,
    analysis: Analysis,
    table: Table,
    columns: list[str],
    start: int,
) -> list[dict[str, Any]]:
    """The most unusual rows, each with its scaled values and their residuals."""
    scores, fit = np.nan_to_num(analysis.anomaly, nan=-1), analysis.fit
    rows = np.argpartition(-scores, min(MOST_ANOMALIES, len(scores) - 1))[:MOST_ANOMALIES]
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    rows = rows[scores[rows] > 0]
    if not len(rows):
        return []
    scaled = analysis.rows[rows]
    residuals = trained.residuals(scaled, hardware)
    scaled = sparse.csr_array(scaled).toarray() if sparse.issparse(scaled) else scaled
    cells = cells_of(table, columns, rows) or [[]] * len(rows)
    return [
        {
            "number": start + row + 1,
            "unit": fit.units[row],
            "score": scores[row],
            "scaled": scaled[place],
            "residuals": residuals[place],
            "cells": cells[place],
        }
        for place, row in enumerate(rows)
    ]


def picture(
    names: list[str], roles: dict[str, str], image: tuple[int, int] | None
) -> dict[str, Any] | None:
    """How to draw a prototype, if it is an image or a curve."""
    slots = [n for n, role in roles.items() if role in ("learned", "constant", "empty")] or names
    side, planes_by_name = math.isqrt(len(slots)), {name: plane for plane, name in enumerate(names)}
    if (
        image is None
        and side >= 5
        and side**2 == len(slots)
        and all(re.fullmatch(r"(?i)(pixel|px|p|x)[\W_]*[\d_]+|\d+x\d+", n) for n in slots)
    ):
        image = side, side
    if image is not None and image[0] * image[1] == len(slots):
        return {
            "width": image[1],
            "height": image[0],
            "planes": [planes_by_name.get(name, -1) for name in slots],
        }
    numbers = [re.fullmatch(r"(\D*?)(\d+\.?\d*)\D*", name) for name in names]
    matched = [(match[1], float(match[2])) for match in numbers if match]
    if (
        len(matched) == len(names) >= 12
        and len({prefix for prefix, _ in matched}) == 1
        and abs(np.sign(np.diff([n for _, n in matched])).sum()) == len(names) - 1
    ):
        return {"planes": list(range(len(names)))}
    return None


def _base64(array: Array) -> str:
    return base64.b64encode(array.tobytes()).decode()
