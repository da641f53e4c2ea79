"""Model files: safetensors arrays, with everything else as JSON in the metadata.

A file holds data only. It can name no class but those in `KINDS` or passed to `load`.
"""

import dataclasses
import json
import os
import pkgutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from scipy import sparse
from sklearn.base import BaseEstimator

from hebbkit.core.arrays import Array
from hebbkit.core.atomic import replacing
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Piece
from hebbkit.io.kinds import KINDS

FORMAT = 1

_KIND_OF = {f"hebbkit.{path}": kind for kind, path in KINDS.items()}
_UNSAVED = ("_cache", "_source", "device")  # A model opens on any machine, without its data.
_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write a model to one file. An earlier file is replaced only once the new one is whole."""
    if not isinstance(model, BaseEstimator):
        raise InputError(f"save takes a model and then a path; got a {type(model).__name__} first.")
    arrays: dict[str, Array] = {}
    description = json.dumps(_encode(model, "model", arrays), allow_nan=False)
    metadata = {"hebbkit_format": str(FORMAT), "model": description}
    metadata["crc32"] = _checksum(description, arrays)
    with replacing(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, metadata))


def load(path: str | os.PathLike[str], *pieces: Any, **named_pieces: Any) -> Any:
    """Read a model that `save` wrote.

    Code is never stored, so a model with a rule or other piece of your own needs its class, or an
    instance of it, again: ``load(path, rule=MyRule)``. Its saved parameters are restored.
    """
    if not Path(path).is_file():
        raise InputError(f"{path} does not exist or is not a file.")
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            metadata = file.metadata() or {}
            _require_known_format(metadata.get("hebbkit_format"), path)
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if metadata["crc32"] != _checksum(metadata["model"], arrays):
            raise ValueError("its checksum does not match")
        given = (*pieces, *named_pieces.values())
        classes = [piece if isinstance(piece, type) else type(piece) for piece in given]
        return _Decoder(arrays, {c.__name__: c for c in classes}).decode(
            json.loads(metadata["model"])
        )
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, TypeError, LookupError) as error:
        raise InputError(
            f"{path} is not a hebbkit model, or it is cut short or damaged ({error})."
        ) from None


def _require_known_format(version: str | None, path: object) -> None:
    if version is None:
        raise InputError(f"{path} is a safetensors file, but not a hebbkit model.")
    if int(version) > FORMAT:
        raise InputError(f"{path} was written by a newer hebbkit (format {version}). Upgrade it.")


def _checksum(description: str, arrays: dict[str, Array]) -> str:
    crc = zlib.crc32(description.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


def _encode(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """JSON for a value. Arrays go to `arrays`; what JSON lacks becomes a one-tag object."""

    def each(items: dict[str, Any]) -> dict[str, Any]:
        return {key: _encode(item, f"{name}.{key}", arrays) for key, item in items.items()}

    def listed(items: Any) -> list[Any]:
        return [_encode(item, f"{name}.{i}", arrays) for i, item in enumerate(items)]

    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    cls = type(value)
    kind = _KIND_OF.get(f"{cls.__module__}.{cls.__qualname__}")
    if kind or isinstance(value, Piece):
        return {"kind" if kind else "custom": kind or cls.__name__, "state": each(_state(value))}
    if isinstance(value, list | tuple | range):
        return listed(value) if isinstance(value, list) else {"tuple": listed(value)}
    if isinstance(value, dict):
        return {"dict": listed(map(list, value.items()))}
    if sparse.issparse(value):
        rows = value.tocsr()
        return {"csr": listed([rows.data, rows.indices, rows.indptr, rows.shape])}
    if isinstance(value, np.random.Generator):
        return {"generator": _encode(value.bit_generator.state, name, arrays)}
    if isinstance(value, np.random.RandomState):
        return {"random-state": _encode(value.get_state(), name, arrays)}

    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind in "OU":
            return {"labels": listed(array.tolist()), "text": array.dtype.kind == "U"}
        arrays[name] = np.asarray(array, order="C")  # safetensors scrambles other layouts.
        return {"array": name}
    raise InputError(f"{name} cannot be saved: model files hold no {cls.__name__}.")


def _state(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    state = value._asdict() if hasattr(value, "_asdict") else vars(value)
    if state.get("_source") is not None:
        state = {key: item for key, item in state.items() if key != "labels_"}
    return {key: item for key, item in state.items() if key not in _UNSAVED}


@dataclasses.dataclass
class _Decoder:
    arrays: dict[str, Array]
    custom: dict[str, type]

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self.decode(item) for item in node]
            case {"array": name}:
                return self.arrays[name]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"labels": items, "text": text}:
                return np.array(self.decode(items), dtype=str if text else object)
            case {"csr": parts}:
                *contents, shape = self.decode(parts)
                matrix = sparse.csr_array(tuple(contents), shape=shape)
                matrix.check_format()
                return matrix
            case {"generator": state}:
                state = self.decode(state)
                bits = getattr(np.random, _GENERATORS[_GENERATORS.index(state["bit_generator"])])()
                bits.state = state
                return np.random.Generator(bits)
            case {"random-state": state}:
                legacy = np.random.RandomState()
                legacy.set_state(self.decode(state))
                return legacy
            case {"kind": kind, "state": dict(state)}:
                if kind not in KINDS:
                    raise InputError(f"This model has a {kind!r}, which needs a newer hebbkit.")
                return self._build(pkgutil.resolve_name(f"hebbkit.{KINDS[kind]}"), state)
            case {"custom": name, "state": dict(state)}:
                if name not in self.custom:
                    raise InputError(
                        f"This model uses {name}, which is not part of hebbkit, and code is never "
                        f"stored. Pass it in: load(path, {name})."
                    )
                return self._build(self.custom[name], state)
            case dict():
                raise ValueError("unknown entry")
        return node

    def _build(self, cls: Any, encoded: dict[str, Any]) -> Any:
        state = {key: self.decode(item) for key, item in encoded.items()}
        if not issubclass(cls, BaseEstimator):
            return cls(**state)
        model = cls()  # Settings added since the file was written keep their defaults.
        vars(model).update(state)
        return model
