"""Where a command's results go.

A command claims their place before it does any work, and holds it until it ends. The claim is
refused if another run holds that place, or if a result would replace an input, something that is
not a file, or, without --overwrite, any file. The results then arrive all together or not at all.
"""

import json
import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import typer

from hebbkit.cli.console import note
from hebbkit.cli.locks import TakenError, locked
from hebbkit.cli.running import stopping_on_request
from hebbkit.core.atomic import SCRATCH, Stage, real_path, require_replaceable
from hebbkit.core.errors import InputError
from hebbkit.core.words import some

RECORD = ".hebbkit.json"
"""The file that lists what the last run wrote in a folder, with a checksum of each."""

Inputs = Sequence[Path | None]
"""The files and folders that a command reads. None stands for an option that was not given."""


def claim_file(
    context: typer.Context, out: Path | None, default: str, inputs: Inputs, overwrite: bool
) -> Path:
    """Claim `out`, or else `default`, numbered if it is taken. Write it with `replacing`."""

    def claim(file: Path) -> Path:
        require_safe([file], inputs)
        hold(context, [file], overwrite)
        return file

    if out or overwrite:
        return claim(out or Path(default))
    suffix = Path(default).suffix
    return _first_free(default.removesuffix(suffix), suffix, claim)


def claim_folder(
    context: typer.Context,
    out: Path | None,
    default: str,
    names: Sequence[str],
    inputs: Inputs,
    overwrite: bool,
    *,
    shared: bool = False,
) -> Results:
    """Claim these names in the folder `out`, or else in `default`, numbered if it is taken.

    The folder holds one run, unless it is `shared`, as by the figures of several demos.
    """

    def claim(folder: Path) -> Path:
        files = [folder / name for name in names]
        require_safe(files if shared else [*files, folder / RECORD], inputs, folder)
        hold(context, files, overwrite)
        return folder

    folder = claim(out or Path(default)) if out or overwrite else _first_free(default, "", claim)
    return Results(folder, inputs, overwrite, shared)


@dataclass(frozen=True)
class Results:
    """A folder that this run has claimed."""

    folder: Path
    inputs: Inputs
    overwrite: bool
    shared: bool
    _checksums: dict[Path, Future[str]] = field(default_factory=dict, init=False)
    _ended: threading.Event = field(default_factory=threading.Event, init=False)

    def finished(self, file: Path) -> None:
        """Say that a large new file is complete, so that its checksum can be taken meanwhile."""
        pool = ThreadPoolExecutor(1, "hebbkit-checksum")
        self._checksums[file] = pool.submit(_checksum, file, self._ended)
        pool.shutdown(wait=False)

    @contextmanager
    def writing(self, optional: Iterable[str] = ()) -> Iterator[Path]:
        """Yield an empty folder, whose files replace the earlier run's if the block succeeds.

        `optional` names what the command writes under other options. The user is told of any such
        file that stays because it is not known to be the earlier run's.
        """
        with Stage(self.folder) as stage, ExitStack() as stack:
            stack.callback(wait, self._checksums.values())
            stack.callback(self._ended.set)
            yield stage.path
            if self.shared:
                return
            earlier = _read_record(self.folder / RECORD)
            written = {
                file.name: taken.result()
                if (taken := self._checksums.get(file))
                else _checksum(file)
                for file in sorted(stage.path.iterdir())
            }
            (stage.path / RECORD).write_text(json.dumps(written, indent=1), encoding="utf-8")
            present = {file.name for file in self.folder.iterdir()}
            others = (present & {*earlier, *optional}) - set(written)
            stale = {name for name in others if self._may_delete(name, earlier.get(name))}
            for name in stale:
                stage.remove(name)
        if kept := sorted(others - stale):
            note(f"Left as it was in {self.folder}, though not from this run: {some(kept, 20)}")

    def _may_delete(self, name: str, checksum: object) -> bool:
        """Whether a file is just as the earlier run wrote it, and is not an input of this one."""
        file = self.folder / name
        return (
            self.overwrite
            and checksum is not None
            and file.is_file()
            and _checksum(file) == checksum
            and _input_among([file], self.inputs, self.folder) is None
        )


def hold(context: typer.Context, files: Sequence[Path], overwrite: bool) -> None:
    """Keep other runs from these files until the command ends."""
    with ExitStack() as stack:
        stack.enter_context(stopping_on_request())  # So that a SIGTERM, too, leaves nothing behind.
        for file in sorted(files):
            stack.enter_context(locked(file))
        for file in files:  # Only now can no other run be about to write them.
            if file.exists() and not overwrite:
                raise TakenError(f"{file} exists. Choose another place, or add --overwrite.")
        context.with_resource(stack.pop_all())


def require_safe(files: Sequence[Path], inputs: Inputs, folder: Path | None = None) -> None:
    """Refuse to write files that are inputs, or are not ordinary files, even with --overwrite."""
    targets: dict[Path, Path] = {}
    for file in files:
        require_replaceable(file)
        if (first := targets.setdefault(real_path(file), file)) != file:
            raise InputError(f"{first} and {file} lead to one file, which cannot hold both.")
    if clash := _input_among(files, inputs, folder):
        result, source = clash
        raise InputError(
            f"Writing {result} would destroy {source}, which is an input of this run. "
            f"Put the results elsewhere."
        )


def _first_free(stem: str, suffix: str, claim: Callable[[Path], Path]) -> Path:
    """Claim the first of STEM, STEM-2, STEM-3... that is unused and that no other run holds."""
    number = 1
    while True:
        place = Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
        if place.is_dir() and not suffix:  # What a killed run left does not make a folder used.
            used = not all(file.name.startswith(SCRATCH) for file in place.glob("*"))
        else:
            used = os.path.lexists(place)
        if not used:
            with suppress(TakenError):
                return claim(place)
        number += 1


def _input_among(
    files: Sequence[Path], inputs: Inputs, folder: Path | None
) -> tuple[Path, Path] | None:
    """One of `files` that is an input under any name or link, and that input."""
    existing = [(file, file.stat()) for file in files if file.exists()]
    if not existing:
        return None
    for source in _input_files(inputs, folder):
        with suppress(OSError):  # The reader will say what is wrong with it.
            status = source.stat()
            for file, other in existing:
                if os.path.samestat(status, other):
                    return file, source
    return None


def _input_files(inputs: Inputs, results: Path | None) -> Iterator[Path]:
    """The inputs and the files inside them, except in a folder of `results` nested in one."""
    for path in filter(None, inputs):
        yield path
        for parent, folders, names in os.walk(path):
            if results:
                folders[:] = [
                    f for f in folders if real_path(Path(parent, f)) != real_path(results)
                ]
            yield from (Path(parent, name) for name in names)


def _read_record(path: Path) -> dict[str, object]:
    """Each file of the earlier run and its checksum. A missing or damaged record lists none."""
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError, TypeError, ValueError:
        return {}


def _checksum(path: Path, stop: threading.Event | None = None) -> str:
    crc = 0
    with path.open("rb") as file:
        while (block := file.read(2**20)) and not (stop and stop.is_set()):
            crc = zlib.crc32(block, crc)
        return f"{file.tell()} bytes, crc32 {crc:08x}"
