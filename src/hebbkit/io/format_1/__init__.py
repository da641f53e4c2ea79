"""The upgrade of model files from format 1, which held each object's attributes as they were.

Each family's module maps its old kinds to functions. One takes an object's attributes, whose own
contents have been upgraded already, and returns what format 2 holds. It works on plain data alone,
so no change to a class can affect it.
"""

from typing import Any

from hebbkit.io.format_1 import features, maps, memory, others
from hebbkit.io.plain import Stored, mapped

_KINDS = features.KINDS | maps.KINDS | memory.KINDS | others.KINDS
_PIECE_ROLES = ("rule", "competition", "constraint", "match", "neighbourhood", "profile")
_PIECE_NAMES = {"bcm": "BCM", "ccipca": "CCIPCA", "none": "Constraint"}


def upgraded(item: Any) -> Any:
    """Plain data of format 1, as format 2 holds it."""
    if not isinstance(item, Stored):
        return mapped(upgraded, item)
    attributes = upgraded(item.entries)
    role, _, name = item.kind.partition("/")
    if role == "own":
        return Stored(item.kind, attributes)
    if role in _PIECE_ROLES:
        return Stored(f"piece/{_PIECE_NAMES.get(name, name.title().replace('-', ''))}", attributes)
    output = attributes.pop("_sklearn_output_config", {}).get("transform")
    stored = _KINDS[item.kind](attributes)
    if isinstance(stored, Stored) and stored.kind.startswith("model/"):
        stored.entries["output"] = output
    return stored
