"""Checkpoints, from which an interrupted fit resumes.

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
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import safetensors.numpy

import hebbkit
from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.atomic import replacing, require_replaceable
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Piece
from hebbkit.core.progress import Step

SECONDS_BETWEEN = 5.0
"""The least time between checkpoints. A run shorter than this writes none unless it is stopped."""

_FREE = ("n_jobs", "device", "n_clusters", "clustering")  # These do not change the map.


class Stage(NamedTuple):
    """Where training stands. No later step changes `state`."""

    step: Step
    state: Array
    """The weights in the form that training goes on from, which is what a checkpoint holds."""
    to_codebook: Callable[[Array], Array] = np.asarray

    @property
    def is_last(self) -> bool:
        """Whether no step is left."""
        return self.step.step == self.step.n_steps


class Checkpoint:
    """A fit's random numbers, and a context that saves its latest step if it is cut short.

    Attributes
    ----------
    rng : Generator
    done : int
        The number of steps that an earlier run has made.
    """

    def __init__(self, random_state: checks.Seed) -> None:
        self.rng = checks.generator(random_state)
        self.done = 0
        self._seed: int | None = int(random_state) if isinstance(random_state, Integral) else None
        if self._seed is None:
            self._reseed(int(self.rng.integers(2**63)))
        self._saved_at = time.monotonic()
        self._path: Path | None = None
        self._identity: dict[str, str] = {}
        self._resumed: Array | None = None
        self._unsaved: Stage | None = None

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

    def record(self, stage: Stage) -> None:
        """Note a finished step, and save it if that is due."""
        if self._path is not None:
            self._unsaved = stage
            is_due = time.monotonic() - self._saved_at >= SECONDS_BETWEEN
            if is_due or (stage.is_last and self._path.exists()):
                self._save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and not issubclass(kind, InputError):
            self._save()

    def _reseed(self, seed: int) -> None:
        self._seed = seed
        self.rng = np.random.default_rng(seed)

    def _save(self) -> None:
        if self._path is None or self._unsaved is None:
            return
        step = self._unsaved.step.step
        state = np.ascontiguousarray(self._unsaved.state)
        about = json.dumps({"step": step, "seed": self._seed, "identity": self._identity})
        metadata = {"hebbkit_checkpoint": about, "crc32": _checksum(about, state)}
        with replacing(self._path) as partial:
            partial.write_bytes(safetensors.numpy.save({"state": state}, metadata))
        self._unsaved = None
        self._saved_at = time.monotonic()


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
    except safetensors.SafetensorError, KeyError, OSError, TypeError:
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
