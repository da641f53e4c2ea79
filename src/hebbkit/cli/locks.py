"""Keeping two runs from writing one file. The system frees a lock even if its run is killed."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hebbkit.core.atomic import SCRATCH, naming, real_path
from hebbkit.core.errors import InputError


class TakenError(InputError):
    """The place for a result belongs to another run."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file beside `path`. Folders made for it go afterwards, if they are empty."""
    target = real_path(path)
    lock = target.with_name(f"{SCRATCH}{target.name}.lock")
    with ExitStack() as stack:
        for folder in reversed(target.parents):
            if not folder.exists():
                stack.callback(_remove_if_empty, folder)
        with naming(path):
            descriptor = _acquire(lock)
        if descriptor is None:
            raise TakenError(f"Another run is writing {path}. Wait for it, or write elsewhere.")
        stack.callback(_release, lock, descriptor)
        yield


def _acquire(lock: Path) -> int | None:
    """The open lock file, or None if another run holds it."""
    while True:
        lock.parent.mkdir(parents=True, exist_ok=True)
        # One that another user's killed run left is read-only. That locks too, except over NFS.
        access = os.O_RDONLY if lock.exists() and not os.access(lock, os.W_OK) else os.O_RDWR
        try:
            descriptor = os.open(lock, access | os.O_CREAT, 0o666)
        except FileNotFoundError:
            if lock.parent.exists():
                raise
            continue  # A run that failed has just removed the folder.
        if not _try_lock(descriptor):
            os.close(descriptor)
            return None
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), lock.stat()):
                return descriptor
        os.close(descriptor)  # Its last holder has just deleted this file.


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            return not isinstance(error, PermissionError)  # A disk without locks is still usable.
        return True

    def _release(lock: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):  # Windows refuses if the next run has opened it already.
            lock.unlink()

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)  # A disk without locks is still usable.
        return True

    def _release(lock: Path, descriptor: int) -> None:
        with suppress(OSError):
            lock.unlink()  # While it is still held, so that it cannot be the next run's.
        os.close(descriptor)
