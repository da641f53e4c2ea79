"""The JSON file in which a report saves a cut of its map and the clusters' names."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from hebbkit.core.errors import InputError
from hebbkit.maps.som import SOM

FORMAT = 1

_KIND = "hebbkit clusters"


def blank_clusters(som: SOM) -> dict[str, Any]:
    """What such a file says of its map. The page adds each unit's cluster, and the names."""
    checksum = zlib.crc32(np.ascontiguousarray(som.codebook_, "<f8").tobytes())
    return {"kind": _KIND, "format": FORMAT, "map": f"{checksum:08x}"}


def load_clusters(som: SOM, path: str | os.PathLike[str]) -> SOM:
    """Give a map the clusters and names that were saved from its report.

    Parameters
    ----------
    som : SOM or TableMap
        It is changed in place, and only if the file is one of its own.
    path : path

    Returns
    -------
    SOM or TableMap
        The same map.
    """
    units, names = _read(Path(path), blank_clusters(som), som.grid_.n_units)
    clusters = som.assign_clusters(units).clusters_
    renumbered = dict(zip(clusters.units.tolist(), units, strict=True))
    return som.name_clusters({now: names[saved] for now, saved in renumbered.items()})


def _read(path: Path, blank: dict[str, Any], n_units: int) -> tuple[list[int], list[str]]:
    try:
        saved = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        saved = None
    if not isinstance(saved, dict) or saved.get("kind") != _KIND:
        raise InputError(f"{path} is not a file of clusters that was saved from a report.")
    if saved.get("format") != FORMAT:
        raise InputError(f"{path} is from a later version of hebbkit. Upgrade to read it.")
    if saved.get("map") != blank["map"]:
        raise InputError(f"{path} is of another map. Use the model that came with its report.")
    units, names = saved.get("units"), saved.get("names")
    if not (
        isinstance(names, list)
        and all(isinstance(name, str) for name in names)
        and isinstance(units, list)
        and len(units) == n_units
        and all(type(cluster) is int and 0 <= cluster < len(names) for cluster in units)
    ):
        raise InputError(f"{path} is damaged: it needs names, and a cluster for each unit.")
    given = [name.strip() for name in names if name.strip()]
    if len(set(given)) < len(given):
        raise InputError(f"{path} gives two clusters the same name. Rename one.")
    return units, names
