"""Writing results so that a failure leaves the earlier ones as they were."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hebbkit.core.errors import InputError


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` only if the block succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".hebbkit-", dir=folder) as name:
        yield Path(name)
        files = sorted(Path(name).iterdir())
        for file in files:
            if (folder / file.name).is_dir():
                raise InputError(f"{folder / file.name} is a folder, so it cannot be written.")
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        for file in files:
            file.replace(folder / file.name)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` only if the block succeeds."""
    path = Path(path).resolve()
    with staged(path.parent) as stage:
        yield stage / path.name
