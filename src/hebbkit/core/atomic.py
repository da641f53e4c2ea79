"""Replacing files all together or not at all, so that a failure leaves the earlier ones."""

import os
import secrets
import shutil
import stat
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from hebbkit.core.errors import InputError

SCRATCH = ".hebbkit-"
"""How the name of every temporary file and folder begins."""


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` only if the block succeeds."""
    require_replaceable(Path(path))
    target = real_path(path)
    with Stage(target.parent) as stage:
        yield stage.path / target.name


class Stage:
    """A context whose new files move into `folder` only if the block succeeds.

    Write the files under `path`, where no other user can read them. Each takes the permissions of
    the file that it replaces. If that is a symbolic link, the link stays and its target changes.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._scratch: dict[Path, Path] = {}
        self._unwanted: list[Path] = []
        self._moves: list[tuple[Path, Path]] = []
        self._n_published = 0
        weakref.finalize(self, _remove, self._scratch)  # Ctrl-C can come just outside the block.

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        with naming(self.folder):
            self.path = self._scratch_in(real_path(self.folder)) / "new"
            self.path.mkdir()
        return self

    def remove(self, name: str) -> None:
        """Delete a file of the folder when the new files move in."""
        self._unwanted.append(self.folder / name)

    def publish(self, names: Iterable[str]) -> None:
        """Move these files in now. A later error takes them back, but Ctrl-C does not."""
        self._swap(self._finished(names))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                self._commit()
        except BaseException as failure:
            error = failure
            raise
        finally:
            try:
                if error is not None:
                    self._undo(self._n_published if isinstance(error, KeyboardInterrupt) else 0)
            except BaseException:
                self._scratch.clear()  # The earlier files are in it, so it must stay.
                raise
            _remove(self._scratch)

    def _commit(self) -> None:
        files = self._finished(file.name for file in self.path.iterdir())
        if len(files) == 1 and not self._unwanted:
            # One move needs no undoing, and the file is never missing, even after a kill.
            ((result, new),) = files.items()
            with naming(result):
                new.replace(real_path(result))
        else:
            self._swap(files)

    def _finished(self, names: Iterable[str]) -> dict[Path, Path]:
        """Each result and its new file, which is safely on the result's disk."""
        files = {}
        for name in sorted(names):
            new = self.path / name
            result = self.folder / name
            require_replaceable(result)
            target = real_path(result)
            with naming(result):
                if result.is_symlink():  # Its target may be on another disk.
                    new = self._scratch_in(target.parent) / f"{name}.new"
                    shutil.move(self.path / name, new)
                with new.open("rb+") as stream:
                    os.fsync(stream.fileno())
                if target.exists():
                    _copy_permissions(target, new)
            files[result] = new
        return files

    def _swap(self, files: dict[Path, Path]) -> None:
        """Move every old file aside before any new one comes, so that the two never mix."""
        old = {path: path for path in self._unwanted} | {path: real_path(path) for path in files}
        for result, path in old.items():
            if os.path.lexists(path):
                with naming(result):
                    scratch = self._scratch_in(real_path(path.parent))
                    self._move(path, scratch / f"{len(self._moves)}-{path.name}")
        for result, new in files.items():
            with naming(result):
                self._move(new, old[result])
        self._n_published = len(self._moves)

    def _move(self, source: Path, destination: Path) -> None:
        self._moves.append((source, destination))  # Noted first, as Ctrl-C can come at any moment.
        source.replace(destination)

    def _undo(self, n_kept: int) -> None:
        for source, destination in reversed(self._moves[n_kept:]):
            if os.path.lexists(destination):
                destination.replace(source)

    def _scratch_in(self, folder: Path) -> Path:
        if folder not in self._scratch:
            self._scratch[folder] = folder / f"{SCRATCH}{secrets.token_hex(8)}"
            self._scratch[folder].mkdir(mode=0o700)
        return self._scratch[folder]


def _remove(scratch: dict[Path, Path]) -> None:
    for folder in scratch.values():
        shutil.rmtree(folder, ignore_errors=True)


def real_path(path: str | os.PathLike[str]) -> Path:
    """The absolute path with every link followed. Unlike `Path.resolve`, it bears a loop."""
    return Path(os.path.realpath(path))


def require_replaceable(path: Path) -> None:
    """Refuse a path where there is, or could be, no ordinary file."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, so it cannot be written as a file.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device, not an ordinary file. Name a file.")
    if real_path(path).is_symlink():
        raise InputError(f"{path} is a link that leads back to itself.")
    parent = next(parent for parent in path.absolute().parents if parent.exists())
    if not parent.is_dir():
        raise InputError(f"{parent} is a file, so results cannot go inside it.")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make a system error name the user's `path`, not a temporary file."""
    try:
        yield
    except OSError as error:
        reason = (error.strerror or str(error)).rstrip(".")
        if isinstance(error, PermissionError) and path.is_file():
            reason += ". If it is open in another program, close it and try again"
        raise type(error)(error.errno, reason, str(path)) from None


def _copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode and group of `old`, and its owner too where that is allowed."""
    wanted = old.stat()
    mode = stat.S_IMODE(wanted.st_mode)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, wanted.st_gid)
            os.chown(new, wanted.st_uid, -1)
    if new.stat().st_gid != wanted.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # Another group gets what anyone does.
    with suppress(PermissionError):  # Some disks, such as FAT ones, have no modes to set.
        new.chmod(mode)
