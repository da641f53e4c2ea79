"""tlearn's displays of a network under test."""

from typing import Any, NamedTuple

import numpy as np

import hebbkit as hk
from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.lab.room import Values
from hebbkit.plot.canvas import figure_url, panels
from hebbkit.views.networks import layout, source_names

DISPLAYS = ("network", "architecture", "activations", "weights", "probe", "cluster tree", "PCA")
_MOST_ROWS, _MOST_COLUMNS, _MOST_LINKS, _MOST_PROBED = 64, 12, 400, 5000


class Trial(NamedTuple):
    """A network, and the patterns to try on it."""

    net: hk.Network
    X: Array
    y: Array | None
    resets: list[int]
    names: list[str]
    selected: list[int]

    def activations(self, count: int) -> Array:
        """Of every node, for the first `count` patterns."""
        return self.net.activations(self.X[:count], [row for row in self.resets if row < count])


def scene(trial: Trial, display: str, pattern: int) -> Values:
    """Verify's table, and one of the `DISPLAYS`."""
    wiring, activations = trial.net.architecture_, trial.activations(_MOST_ROWS)
    pattern, outputs = min(pattern, len(activations) - 1), list(wiring.outputs)
    names = trial.names if len(trial.names) == len(trial.X) else [""] * len(activations)
    shown: dict[str, Any] = {
        "displays": DISPLAYS,
        "display": checks.one_of("The display", display, DISPLAYS),
        "pattern": pattern,
        "labels": [f"{row + 1} {names[row]}" for row in range(len(activations))],
        "verify": _table(activations, outputs, trial.y),
        "cut_short": len(trial.X) > _MOST_ROWS or len(outputs) > _MOST_COLUMNS,
    }
    try:
        if display in ("probe", "cluster tree", "PCA") and not trial.selected:
            raise InputError("Name the nodes to probe in the .cf: `selected = ...` under SPECIAL:.")
        if display == "probe":
            return shown | {"probe": _table(activations, trial.selected, None)}
        if display == "network" and len(wiring.links.source) + wiring.n_sources <= _MOST_LINKS:
            activity = [1, *trial.X[pattern], *activations[pattern]]
            return shown | {"network": _network(trial, activity)}
        return shown | {"picture": _picture(trial, display, pattern)}
    except InputError as error:  # The rest of the page still holds.
        return shown | {"problem": str(error)}


def _table(activations: Array, nodes: list[int], targets: Array | None) -> Values:
    values = activations[:, nodes[:_MOST_COLUMNS]]
    return {"nodes": nodes[:_MOST_COLUMNS], "rows": values.tolist(), "targets": targets}


def _network(trial: Trial, activity: list[float]) -> Values:
    wiring = trial.net.architecture_
    links, places = wiring.links, layout(wiring) * [1, -1]
    first = int(0 not in links.source)  # The bias is drawn only if it is used.
    corner, size = places[first:].min(axis=0) - 0.6, np.ptp(places[first:], axis=0) + 1.2
    centres = (60 * (places - corner)).tolist()
    nodes = list(zip(source_names(wiring), centres, activity, strict=True))
    weights = trial.net.weights_[links.receiver, links.source]
    ends = zip(links.source, 1 + wiring.n_inputs + links.receiver, weights.tolist(), strict=True)
    return {
        "size": 60 * size,
        "nodes": nodes[first:],
        "links": [(nodes[source], nodes[receiver], weight) for source, receiver, weight in ends],
        "largest": np.abs(weights).max(initial=1),
    }


def _picture(trial: Trial, display: str, pattern: int) -> str:
    figure, ax = panels(1, 1, (5.2, 3.7))
    if display == "architecture":
        hk.plot.architecture(trial.net, ax)
    elif display == "weights":
        hk.plot.hinton(trial.net, ax)
    elif display in ("network", "activations"):
        hk.plot.activations(trial.net, trial.X, pattern, ax, trial.resets)
    else:
        draw = hk.plot.cluster_tree if display == "cluster tree" else hk.plot.projection
        probed = trial.activations(_MOST_PROBED)[:, trial.selected]
        draw(probed, trial.names[:_MOST_PROBED] or None, ax)
    return figure_url(figure, dpi=130)
