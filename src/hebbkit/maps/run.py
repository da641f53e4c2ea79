"""One run of training: its random numbers, its callback and its checkpoint.

Everything before the first step follows from the data, the settings and the seed. So a checkpoint
holds only those identities, the number of steps done and the weights, and a resumed run repeats the
rest.
"""

import json
import os
import re
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import safetensors.numpy

import hebbkit
from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.atomic import replacing, require_replaceable
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Piece
from hebbkit.core.progress import Callback, Progress

SECONDS_BETWEEN = 5.0
"""The least time between checkpoints. A run shorter than this writes none unless it is stopped."""

_FREE = ("n_jobs", "device", "n_clusters")  # These may change without changing the map.


class Run:
    """A context that saves the latest step if training is interrupted."""

    def __init__(self, random_state: object, callback: Callback | None) -> None:
        self.rng, self.done = checks.generator(random_state), 0
        self._seed = int(random_state) if isinstance(random_state, Integral) else None
        if self._seed is None:
            self._reseed(int(self.rng.integers(2**63)))
        self._callback, self._saved_at = callback, time.monotonic()
        self._path: Path | None = None
        self._identity: dict[str, str] = {}
        self._resumed: Array | None = None
        self._unsaved: tuple[int, Array] | None = None

    def keep(self, path: str | os.PathLike[str], settings: Mapping[str, Any], data: str) -> None:
        """Checkpoint to `path`, and resume from it if it exists. `data` identifies the rows."""
        self._path = Path(path)
        self._identity = {name: _identity(v) for name, v in settings.items() if name not in _FREE}
        self._identity |= {"data": data, "version of hebbkit": hebbkit.__version__}
        if not self._path.exists():
            return
        about, self._resumed = _read(self._path)
        for name, value in self._identity.items():
            if about["identity"].get(name) != value:
                what = "other data" if name == "data" else f"a different {name}"
                raise InputError(
                    f"{path} is the checkpoint of a run with {what}. Repeat that run to resume "
                    f"it, or delete the file to start again."
                )
        self.done = about["step"]
        self._reseed(about["seed"])

    def resumed(self, start: Array) -> Array:
        """The weights to go on from: the checkpoint's, or else `start`."""
        return start if self._resumed is None else self._resumed

    def after(
        self, step: int, n_steps: int, fraction: float, state: Array, show: Callable[[], Array]
    ) -> bool:
        """Record a step, whose `state` must not change later. Returns whether to stop."""
        if self._path is not None:
            self._unsaved = step, state
            due = time.monotonic() - self._saved_at >= SECONDS_BETWEEN
            if due or (step == n_steps and self._path.exists()):
                self._save()
        stop = bool(self._callback and self._callback(Progress(step, n_steps, fraction, show())))
        if stop:
            self._save()
        return stop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and not issubclass(kind, InputError):
            self._save()

    def _reseed(self, seed: int) -> None:
        self._seed, self.rng = seed, np.random.default_rng(seed)

    def _save(self) -> None:
        if self._path is None or self._unsaved is None:
            return
        step, state = self._unsaved[0], np.ascontiguousarray(self._unsaved[1])
        about = json.dumps({"step": step, "seed": self._seed, "identity": self._identity})
        metadata = {"hebbkit_checkpoint": about, "crc32": _checksum(about, state)}
        with replacing(self._path) as partial:
            partial.write_bytes(safetensors.numpy.save({"state": state}, metadata))
        self._unsaved, self._saved_at = None, time.monotonic()


def restart_checkpoint(path: str | os.PathLike[str], number: int) -> str:
    """Where one of several restarts keeps its own checkpoint."""
    return f"{os.fspath(path)}.{number}"


def checkpoints(path: Path) -> list[Path]:
    """The checkpoints at `path` and of its restarts. A file with only such a name is not one."""
    found = []
    for file in path.parent.iterdir():
        if re.fullmatch(re.escape(path.name) + r"(\.\d+)?", file.name):
            with suppress(InputError):
                _read(file)
                found.append(file)
    return found


def _read(path: Path) -> tuple[dict[str, Any], Array]:
    require_replaceable(path)  # Opening a pipe would wait for ever.
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            metadata, state = file.metadata() or {}, file.get_tensor("state")
        if metadata["crc32"] == _checksum(metadata["hebbkit_checkpoint"], state):
            return json.loads(metadata["hebbkit_checkpoint"]), state
    except (safetensors.SafetensorError, KeyError, OSError, TypeError):
        pass
    raise InputError(f"{path} is not a checkpoint, or is damaged. Move it, or use another place.")


def _checksum(about: str, state: Array) -> str:
    return (
        f"{zlib.crc32(state.data, zlib.crc32(f'{about} {state.dtype} {state.shape}'.encode())):08x}"
    )


def _identity(setting: Any) -> str:
    if isinstance(setting, np.random.Generator | np.random.RandomState):
        return "generator"  # It has moved on since, but the seed that it gave is saved.
    return repr(setting) if isinstance(setting, Piece) else str(joblib.hash(setting))
