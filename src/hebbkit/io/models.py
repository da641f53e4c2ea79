"""Model files: safetensors arrays, with everything else as JSON in the metadata.

A file holds a model's public name, its declared settings and its declared state, and no code.
Loading decodes it to plain data, upgrades that if an earlier release wrote it, and only then builds
objects. `hebbkit.io.plain` describes the plain data.
"""

import dataclasses
import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

import hebbkit
from hebbkit.core.arrays import Array
from hebbkit.core.atomic import replacing
from hebbkit.core.errors import InputError
from hebbkit.core.model import Model, restored
from hebbkit.core.pieces import Piece, Value
from hebbkit.io import format_1
from hebbkit.io.plain import Stored, from_json, mapped, to_json

FORMAT = 2

_UPGRADES = {1: format_1.upgraded}
"""For each earlier format, the step that turns its plain data into that of the next."""


def save(model: Model[Any], path: str | os.PathLike[str]) -> None:
    """Write a model to one file. An earlier file is replaced only once the new one is whole.

    Parameters
    ----------
    model : estimator
        Any of hebbkit's, fitted or not.
    path : path
    """
    if not isinstance(model, Model):
        raise InputError(f"save takes a model and then a path; got a {type(model).__name__} first.")
    arrays: dict[str, Array] = {}
    description = json.dumps(to_json(_plain(model), "model", arrays), allow_nan=False)
    metadata = {"hebbkit_format": str(FORMAT), "model": description}
    metadata["crc32"] = _checksum(description, arrays)
    with replacing(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, metadata))


def load(path: str | os.PathLike[str], *pieces: Any, **named_pieces: Any) -> Any:
    """Read a model that `save` wrote, in this release or any earlier one.

    Parameters
    ----------
    path : path
    *pieces, **named_pieces : class or object
        Code is never stored, so a model with a rule or other piece of your own needs it again, as
        in ``load(path, rule=MyRule)``. Its saved parameters are restored.

    Returns
    -------
    estimator
    """
    if not Path(path).is_file():
        raise InputError(f"{path} does not exist or is not a file.")
    given = (*pieces, *named_pieces.values())
    classes = [piece if isinstance(piece, type) else type(piece) for piece in given]
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            metadata = file.metadata() or {}
            version = _known_format(metadata.get("hebbkit_format"), path)
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if metadata["crc32"] != _checksum(metadata["model"], arrays):
            raise ValueError("its checksum does not match")
        plain = from_json(json.loads(metadata["model"]), arrays)
        for earlier in range(version, FORMAT):
            plain = _UPGRADES[earlier](plain)
        return _built(plain, {kind.__name__: kind for kind in classes})
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, TypeError, LookupError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a hebbkit model, or it is cut short or damaged ({cause})."
        ) from None


def _known_format(version: str | None, path: object) -> int:
    if version is None:
        raise InputError(f"{path} is a safetensors file, but not a hebbkit model.")
    if int(version) > FORMAT:
        raise InputError(f"{path} was written by a newer hebbkit (format {version}). Upgrade it.")
    return int(version)


def _checksum(description: str, arrays: dict[str, Array]) -> str:
    crc = zlib.crc32(description.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


def _plain(item: Any) -> Any:
    """An object as plain data."""
    name = type(item).__name__
    if isinstance(item, Model):
        if getattr(hebbkit, name, None) is not type(item):
            raise InputError(f"A {name} cannot be saved: model files hold hebbkit's own models.")
        settings = {key: getattr(item, key) for key, s in item.declared_settings.items() if s.saved}
        learned = vars(item)
        state = None
        if item.__sklearn_is_fitted__():
            state = {
                key: learned.get(key) if declared.optional else learned[key]
                for key, declared in item.declared_state.items()
            }
        output = learned.get("_sklearn_output_config", {}).get("transform")  # from `set_output`
        entries = {"settings": settings, "state": state, "output": output}
        return Stored(f"model/{name}", _plain(entries))
    if isinstance(item, Piece):
        is_built_in = getattr(hebbkit.rules, name, None) is type(item)
        return Stored(f"{'piece' if is_built_in else 'own'}/{name}", _plain(_fields(item)))
    if isinstance(item, Value):
        return Stored(f"value/{item.kind}", _plain(_fields(item)))
    return mapped(_plain, item)


def _fields(item: Piece | Value) -> dict[str, Any]:
    return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}


def _built(item: Any, own: dict[str, type]) -> Any:
    """The object that plain data describes. `own` holds the user's classes."""
    if not isinstance(item, Stored):
        return mapped(lambda inner: _built(inner, own), item)
    kind = _class_of(item.kind, own)  # This comes first, as it imports the classes of its values.
    entries = _built(item.entries, own)
    if not issubclass(kind, Model):
        if not item.kind.startswith("own/"):  # The user may have given it another parameter since.
            _require_keys(item.kind, entries, [field.name for field in dataclasses.fields(kind)])
        return kind(**entries)
    _require_keys(item.kind, entries, ["settings", "state", "output"])
    saved = [name for name, declared in kind.declared_settings.items() if declared.saved]
    _require_keys(item.kind, entries["settings"], saved)
    if entries["state"] is not None:
        _require_keys(item.kind, entries["state"], list(kind.declared_state))
    model = restored(kind, entries["settings"], entries["state"] or {})
    return model.set_output(transform=entries["output"]) if entries["output"] else model


def _class_of(kind: str, own: dict[str, type]) -> Any:
    role, _, name = kind.partition("/")
    if role == "own":
        if name not in own:
            raise InputError(
                f"This model uses {name}, which is not part of hebbkit, and code is never "
                f"stored. Pass it in: load(path, {name})."
            )
        return own[name]
    if role == "value":
        found = Value.by_kind.get(name)
    else:
        found = getattr(hebbkit if role == "model" else hebbkit.rules, name, None)
    base = {"model": Model, "piece": Piece, "value": Value}[role]
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"This model has a {name!r}, which needs a newer hebbkit.")
    return found


def _require_keys(kind: str, entries: dict[str, Any], wanted: list[str]) -> None:
    for key in wanted:
        if key not in entries:
            raise ValueError(f"its {kind} lacks {key!r}")
    for key in entries:
        if key not in wanted:
            raise ValueError(f"its {kind} has an unknown entry {key!r}")
