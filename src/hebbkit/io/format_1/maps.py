"""Maps and tables in format 1."""

from hebbkit.io.format_1.common import Attributes, Upgrade, model, value
from hebbkit.io.plain import Stored

_OF_MAP = ("shape", "lattice", "wrap", "metric", "feature_weights", "blocks")
_OF_COLUMNS = ("columns", "exclude", "encode", "transforms", "cofactor", "scale")


def _gather_map(settings: Attributes, state: Attributes) -> None:
    fields = {name: state.pop(f"{name}_") for name in ("codebook", "grid", "space")}
    state["map_"] = Stored("value/map", {**fields, "training": state.pop("_reference", None)})


def _count_columns(settings: Attributes, state: Attributes) -> None:
    state["n_features_in_"] = len(state["table_"].entries["roles"])


def _tidied(upgrade: Upgrade) -> Upgrade:
    return lambda attributes: upgrade(
        {k: v for k, v in attributes.items() if k != "_weight_column"}
    )


def _map(name: str, fixed: tuple[str, ...]) -> Upgrade:
    renamed = {"labels_": "training_labels_", "_stream": "stream_"}
    return _tidied(model(name, fixed, renamed, dict.fromkeys(renamed.values()), _gather_map))


def _supervised(name: str) -> Upgrade:
    upgrade = model(name, defaults={"anchors_": None})
    return lambda attributes: upgrade({"label_weight": 0.0, "n_neighbours": 1, **attributes})


KINDS: dict[str, Upgrade] = {
    "som": _map("SOM", _OF_MAP),
    "table-map": _map("TableMap", _OF_MAP + _OF_COLUMNS),
    "table-features": _tidied(model("TableFeatures", change=_count_columns)),
    "som-classifier": _supervised("SOMClassifier"),
    "som-regressor": _supervised("SOMRegressor"),
    "columns": lambda fields: Stored("value/columns", {"units": {}, **fields}),
    "grid": value("grid"),
    "space": value("space"),
    "map-reference": value("training-summary", {"hits": "weighted_hits", "counts": "hits"}),
    "map-stream": value("stream"),
}
