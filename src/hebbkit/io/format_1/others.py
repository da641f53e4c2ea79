"""Supervised and cortical models in format 1."""

import numpy as np

from hebbkit.io.format_1.common import Attributes, Upgrade, model, value
from hebbkit.io.plain import Stored

_RENAMED = {
    "_rng": "generator_",
    "_damage": "damage_",
    "_values": "link_weights_",
    "_pending": "n_pending_",
    "_flat": "flat_targets_",
    "_weights": "linear_weights_",
    "_biases": "biases_",
    "_sizes": "layer_sizes_",
    "_winners": "n_winners_",
    "_log": "trials_",
}


def _network(settings: Attributes, state: Attributes) -> None:
    """Of the kernel's slots, keep those of the nodes: it fills in the rest before reading them."""
    wiring = state["architecture_"].entries
    first, n_nodes = 1 + wiring["n_inputs"], wiring["n_nodes"]
    at_rest = *np.zeros((2, len(state["link_weights_"]))), np.zeros((1, first + n_nodes))
    state["gradients_"], state["weight_changes_"], slots = state.pop("_memory") or at_rest
    state["activity_"] = slots[:, first : first + n_nodes].copy()


def _leabra(settings: Attributes, state: Attributes) -> None:
    del state["_projections"]  # They follow from the layers' sizes.


def _temporal_difference(attributes: Attributes) -> Stored:
    if "weights_" not in attributes:  # A fit to no episodes left a list of errors and no more.
        attributes = {key: item for key, item in attributes.items() if not key.endswith("_")}
    return model("TemporalDifference")(attributes)  # type: ignore[no-any-return]


def _ocular_dominance(settings: Attributes, state: Attributes) -> None:
    state["weights_"] = state.pop("_weights").transpose(0, 2, 4, 1, 3)
    _, side, _, arbor, _ = state["weights_"].shape
    _restore(settings, state, side=side, arbor=arbor)


def _feature_map(settings: Attributes, state: Attributes) -> None:
    side, _, width = state["weights_"].shape
    _restore(settings, state, side=side)
    if width == 4:
        settings["eye"] = 0.0


def _sheet(settings: Attributes, state: Attributes) -> None:
    grid = state["grid_"].entries
    _restore(settings, state, shape=grid["shape"], lattice=grid["lattice"])


def _restore(settings: Attributes, state: Attributes, **actual: object) -> None:
    """Undo any change to settings that steps ignored once the sheet had been made."""
    settings.update(actual)
    state["started_with_"] = actual


KINDS: dict[str, Upgrade] = {
    "links": value("links"),
    "architecture": value("architecture"),
    "network": model("Network", ("architecture",), _RENAMED, change=_network),
    "leabra": model("Leabra", ("hidden", "n_winners"), _RENAMED, change=_leabra),
    "rescorla-wagner": model("RescorlaWagner", renamed=_RENAMED),
    "action-values": model("ActionValues", (), _RENAMED, {"optimal_": None, "rewards_": None}),
    "temporal-difference": _temporal_difference,
    "ocular-dominance": model("OcularDominance", change=_ocular_dominance),
    "elastic-net": model("ElasticNet", change=_feature_map),
    "kohonen-orientation": model("KohonenOrientation", renamed=_RENAMED, change=_feature_map),
    "kohonen-sheet": model("KohonenSheet", renamed=_RENAMED, change=_sheet),
}
