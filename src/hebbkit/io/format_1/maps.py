"""Maps and tables in format 1."""

from hebbkit.io.format_1.common import Attributes, Upgrade, model, value
from hebbkit.io.plain import Stored

_OF_MAP = ("shape", "lattice", "wrap", "metric", "feature_weights", "blocks", "outlier_scores")
_OF_COLUMNS = ("columns", "exclude", "encode", "transforms", "cofactor", "scale", "missing_values")


def _gather_map(settings: Attributes, state: Attributes) -> None:
    fields = {name: state.pop(f"{name}_") for name in ("codebook", "grid", "space")}
    fields |= {"outlier_scores": "plain", "training": state.pop("_reference", None)}
    state["map_"] = Stored("value/map", fields)


def _count_columns(settings: Attributes, state: Attributes) -> None:
    state["n_features_in_"] = len(state["table_"].entries["roles"])


def _given(upgrade: Upgrade, **added: object) -> Upgrade:
    """An upgrade that first adds what format 1 lacks, with the values that it behaved as having."""
    return lambda attributes: upgrade(
        added | {name: item for name, item in attributes.items() if name != "_weight_column"}
    )


def _map(name: str, fixed: tuple[str, ...], **added: object) -> Upgrade:
    renamed = {"labels_": "training_labels_", "_stream": "stream_"}
    absent = dict.fromkeys([*renamed.values(), "kept_clusters_"])
    upgrade = model(name, fixed, renamed, absent, _gather_map)
    return _given(upgrade, clustering="ward", outlier_scores="plain", **added)


def _supervised(name: str) -> Upgrade:
    return _given(model(name, defaults={"anchors_": None}), label_weight=0.0, n_neighbours=1)


def _columns(fields: Attributes) -> Stored:
    no_data = Stored("value/no-data", {"named": [], "limits": {}, "seen": {}})
    added: Attributes = {k: {} for k in ("units", "cofactors", "traits", "known", "percentiles")}
    return Stored("value/columns", {**added, "no_data": no_data, "compressed": False, **fields})


KINDS: dict[str, Upgrade] = {
    "som": _map("SOM", _OF_MAP),
    "table-map": _map("TableMap", _OF_MAP + _OF_COLUMNS, missing_values=None),
    "table-features": _given(model("TableFeatures", change=_count_columns)),
    "som-classifier": _supervised("SOMClassifier"),
    "som-regressor": _supervised("SOMRegressor"),
    "columns": _columns,
    "grid": value("grid"),
    "space": value("space"),
    "map-reference": _given(
        value("training-summary", {"hits": "weighted_hits", "counts": "hits"}), responses=None
    ),
    "map-stream": value("stream"),
}
