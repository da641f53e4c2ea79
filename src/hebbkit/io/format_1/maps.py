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


def _table_map(attributes: Attributes) -> Stored:
    upgrade = _map("TableMap", (*_OF_MAP, *_OF_COLUMNS, "missing_values"))
    stored: Stored = upgrade({**attributes, "missing_values": None})
    return stored


def _columns(fields: Attributes) -> Stored:
    no_data = Stored("value/no-data", {"named": [], "limits": {}, "seen": {}})
    added: Attributes = {k: {} for k in ("units", "cofactors", "traits", "known", "percentiles")}
    return Stored("value/columns", {**added, "no_data": no_data, "compressed": False, **fields})


KINDS: dict[str, Upgrade] = {
    "som": _map("SOM", _OF_MAP),
    "table-map": _table_map,
    "table-features": _tidied(model("TableFeatures", change=_count_columns)),
    "som-classifier": model("SOMClassifier"),
    "som-regressor": model("SOMRegressor"),
    "columns": _columns,
    "grid": value("grid"),
    "space": value("space"),
    "map-reference": value("training-summary", {"hits": "weighted_hits", "counts": "hits"}),
    "map-stream": value("stream"),
}
