"""The plain data that a model file holds, and its spelling as JSON beside named arrays.

Plain data are numbers, text, None, lists, tuples, dicts, arrays, CSR matrices, random generators,
and `Stored` records of these. They depend on none of hebbkit's classes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError

_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


@dataclass
class Stored:
    """A model, a piece or a learned value, by name.

    Attributes
    ----------
    kind : str
        Such as "model/SOM", "piece/Hebb" or "value/grid"; "own/MyRule" for a user's piece.
    entries : dict
        A piece's or value's fields. A model has "settings" and "state", which is None if it has
        not been fitted. Optional state that it lacks is None. Its "output" is the kind of
        frame that `set_output` chose, if any.
    """

    kind: str
    entries: dict[str, Any]


def mapped(function: Callable[[Any], Any], item: Any) -> Any:
    """A list, tuple or dict with a function applied to its items. Anything else stays as it is."""
    if isinstance(item, dict):
        return {key: function(inner) for key, inner in item.items()}
    if isinstance(item, list | tuple | range):
        return (list if isinstance(item, list) else tuple)(map(function, item))
    return item


def to_json(item: Any, name: str, arrays: dict[str, Array]) -> Any:
    """JSON for plain data. Arrays go to `arrays`; what JSON lacks becomes a one-tag object."""

    def listed(items: Any) -> list[Any]:
        return [to_json(inner, f"{name}.{place}", arrays) for place, inner in enumerate(items)]

    def named(items: dict[str, Any]) -> dict[str, Any]:
        return {key: to_json(inner, f"{name}.{key}", arrays) for key, inner in items.items()}

    item = item.item() if isinstance(item, np.generic) else item
    if isinstance(item, float) and not math.isfinite(item):
        return {"float": str(item)}
    if item is None or isinstance(item, bool | int | float | str):
        return item
    if isinstance(item, Stored):
        return {"kind": item.kind, "state": named(item.entries)}
    if isinstance(item, list | tuple):
        return listed(item) if isinstance(item, list) else {"tuple": listed(item)}
    if isinstance(item, dict):
        are_names = all(isinstance(key, str) and key.isidentifier() for key in item)
        return {"named": named(item)} if are_names else {"dict": listed(map(list, item.items()))}
    if sparse.issparse(item):
        rows = item.tocsr()
        return {"csr": listed([rows.data, rows.indices, rows.indptr, rows.shape])}
    if isinstance(item, np.random.Generator):
        return {"generator": to_json(item.bit_generator.state, name, arrays)}
    if isinstance(item, np.random.RandomState):
        return {"random-state": to_json(item.get_state(), name, arrays)}
    if not hasattr(item, "__array__"):
        raise InputError(f"{name} cannot be saved: model files hold no {type(item).__name__}.")
    array = np.asarray(item)
    if array.dtype.kind in "OU":
        return {"labels": listed(array.tolist()), "text": array.dtype.kind == "U"}
    arrays[name] = np.asarray(array, order="C")  # safetensors scrambles other layouts.
    return {"array": name}


def from_json(node: Any, arrays: dict[str, Array]) -> Any:
    """The plain data that `to_json` spelt, in any format so far."""

    def inner(nodes: Any) -> Any:
        return mapped(lambda each: from_json(each, arrays), nodes)

    match node:
        case {"array": name}:
            return arrays[name]
        case {"float": text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(inner(items))
        case {"named": dict(items)}:
            return inner(items)
        case {"dict": list(pairs)}:
            return dict(inner(pairs))
        case {"labels": list(items), "text": text}:
            return np.array(inner(items), dtype=str if text else object)
        case {"csr": list(parts)}:
            *contents, shape = inner(parts)
            matrix = sparse.csr_array(tuple(contents), shape=shape)
            matrix.check_format()
            return matrix
        case {"generator": state}:
            state = from_json(state, arrays)
            bits = getattr(np.random, _GENERATORS[_GENERATORS.index(state["bit_generator"])])()
            bits.state = state
            return np.random.Generator(bits)
        case {"random-state": state}:
            legacy = np.random.RandomState()
            legacy.set_state(from_json(state, arrays))
            return legacy
        case {"kind": str(kind), "state": dict(entries)}:
            return Stored(kind, inner(entries))
        case {"custom": str(name), "state": dict(entries)}:  # Format 1 spelt a user's piece so.
            return Stored(f"own/{name}", inner(entries))
        case dict():
            raise ValueError("unknown entry")
    return inner(node)
