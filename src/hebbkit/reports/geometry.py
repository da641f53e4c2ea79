"""What the page draws of the map itself: cells, links, planes and prototypes."""

import math
import re
from typing import Any

import numpy as np
from scipy import sparse
lazy from scipy.cluster.hierarchy import leaves_list, linkage

from hebbkit.core.arrays import Array
from hebbkit.maps.som import SOM
from hebbkit.reports.held import HeldRows
from hebbkit.reports.packing import pack_numbers
from hebbkit.tables import scaling
from hebbkit.tables.columns import Columns
from hebbkit.views import maps as views

MOST_PLANE_VALUES = 2_600_000

_LEVELS = 2**14
_DRAWN_LINKS = 3  # A link is drawn if it is among so many strongest of either of its units.
_SMOOTH = 0.6


def cells(model: SOM, hits: Array) -> dict[str, Any]:
    """The grid, and each unit's measures."""
    grid = model.grid_
    return {
        "shape": grid.shape,
        "outline": grid.outline.tolist(),
        "extent": views.extent(grid),
        "x": pack_numbers(grid.positions[:, 0]),
        "y": pack_numbers(grid.positions[:, 1]),
        "hits": pack_numbers(hits),
        "u_matrix": pack_numbers(model.u_matrix()),
    }


def links(model: SOM) -> dict[str, Any]:
    """The strongest links, each with its strength as a percentile among them."""
    every = model.links_.tocoo()
    order = np.lexsort((-every.data, every.row))
    ranks = np.arange(len(order)) - np.searchsorted(every.row[order], every.row[order])
    kept = order[ranks < _DRAWN_LINKS]
    strong = sparse.csr_array((every.data[kept], (every.row[kept], every.col[kept])), every.shape)
    drawn = sparse.triu(strong.maximum(strong.T), format="coo")
    strengths = 100 * np.argsort(np.argsort(drawn.data)) // max(drawn.nnz - 1, 1)
    packed = map(pack_numbers, (drawn.row, drawn.col, strengths))
    return dict(zip(("starts", "ends", "strengths"), packed, strict=True))


def features(model: SOM, columns: Columns, held: HeldRows, spreads: Array) -> dict[str, Any]:
    """The features whose columns the page holds: how each is scaled, and as many planes as fit."""
    places = {name: place for place, name in enumerate(held.columns)}
    sources = columns.sources
    kept = [at for at, name in enumerate(sources) if held.sources.get(name) in places]
    steps = columns.scaling_table().rows_by_key("column", named=True, unique=True)
    names = columns.features
    described = []
    for at in kept:
        source = sources[at]
        step = steps.get(source, {})
        described.append(
            {
                "name": names[at],
                "column": places[held.sources[source]],
                "level": None if step else at - sources.index(source),
                "weight": float(model.space_.weights[at]),
                "spread": float(spreads[at]),
                "uneven": is_uneven(columns, source),
            }
            | {key: step.get(key) for key in ("transform", "cofactor", "centre", "scale")}
        )
    planes = model.codebook_[:, kept[: max(1, MOST_PLANE_VALUES // len(model.codebook_))]].T
    planes = planes.astype(float)
    low = planes.min(axis=1, keepdims=True)
    steps_up = (planes.max(axis=1, keepdims=True) - low) / _LEVELS
    levels = np.rint((planes - low) / np.where(steps_up > 0, steps_up, 1))
    return {
        "features": described,
        "metric": model.space_.metric,
        "tails": [scaling.LINEAR, scaling.BEND] if columns.compressed else None,
        "planes": {
            "levels": pack_numbers(levels),
            "low": low.ravel().tolist(),
            "step": steps_up.ravel().tolist(),
            "by_likeness": _by_likeness(levels),
        },
    }


def is_uneven(columns: Columns, name: str) -> bool:
    """Whether a column's mean may be far from its typical value."""
    is_wild = scaling.WILD in columns.traits.get(name, ())
    return is_wild or name in columns.cofactors or name in columns.transforms


def picture(
    model: SOM, columns: Columns, image: tuple[int, int] | None, n_planes: int
) -> dict[str, Any] | None:
    """How to draw a prototype, if it is an image or a curve."""
    names = model.prototype_names_
    if n_planes < len(names):
        return None
    slots = [n for n, role in columns.roles.items() if role in ("learned", "constant", "empty")]
    side = math.isqrt(len(slots))
    are_pixels = all(re.fullmatch(r"(?i)(pixel|px|p|x)[\W_]*[\d_]+|\d+x\d+", n) for n in slots)
    if image is None and side >= 5 and are_pixels:
        image = side, side
    if image is not None and image[0] * image[1] == len(slots):
        planes = {name: plane for plane, name in enumerate(names)}
        return {"height": image[0], "width": image[1], "planes": [planes.get(n, -1) for n in slots]}
    if _are_in_series(names) and _are_smooth(model.prototypes_):
        return {"planes": list(range(len(names)))}
    return None


def _are_in_series(names: list[str]) -> bool:
    """Whether there are many names, which differ only in a number that rises or falls."""
    matches = [match for name in names if (match := re.fullmatch(r"(\D*?)(\d+\.?\d*)\D*", name))]
    if len(matches) < max(len(names), 12) or len({match[1] for match in matches}) > 1:
        return False
    return bool(abs(np.sign(np.diff([float(m[2]) for m in matches])).sum()) == len(names) - 1)


def _are_smooth(prototypes: Array) -> bool:
    """Whether next features differ less than those four apart, as in a spectrum."""
    near = np.mean(np.abs(prototypes[:, 1:-3] - prototypes[:, :-4]), axis=0)
    far = np.mean(np.abs(prototypes[:, 4:] - prototypes[:, :-4]), axis=0)
    return bool(np.mean(near <= _SMOOTH * far) > 0.5)


def _by_likeness(planes: Array) -> list[int]:
    """An order in which planes that look alike, or like each other's negative, are together."""
    if len(planes) < 3:
        return list(range(len(planes)))
    centred = planes - planes.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    unlikeness = 1 - np.minimum(np.abs(centred @ centred.T), 1)
    tree = linkage(unlikeness[np.triu_indices(len(planes), 1)], "average")
    return [int(plane) for plane in leaves_list(tree)]
