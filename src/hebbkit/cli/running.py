"""Long jobs: where they run, and how they stop and resume."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from hebbkit.cli.console import note, say
from hebbkit.cli.shell import command, expand
from hebbkit.core.errors import InputError
lazy from hebbkit.maps.checkpoint import checkpoints

CHECKPOINT = "checkpoint.safetensors"


def with_address(arguments: list[str]) -> list[str]:
    """Fill in "local" after a --scheduler that has no address, which Typer cannot parse."""
    filled = []
    for word, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        bare = following.startswith("-") or expand([Path(following)])[0].exists()
        filled += [word, "local"] if word == "--scheduler" and bare else [word]
    return filled


@contextmanager
def resumable(
    context: typer.Context, folder: Path, resume: bool, overwrite: bool
) -> Iterator[Path]:
    """Yield the path of a checkpoint, which is removed once the block succeeds."""

    def saved() -> list[Path]:
        return checkpoints(folder / CHECKPOINT)

    def discard() -> None:
        for file in saved():
            file.unlink()

    if resume and not saved():
        say(f"{folder} has no checkpoint, so this starts from the beginning.")
    elif saved() and not resume:
        if not overwrite:
            raise InputError(f"{folder} holds an unfinished run. Add --resume, or --overwrite.")
        discard()
    try:
        yield folder / CHECKPOINT
    except KeyboardInterrupt:
        again = command(context, out=folder, resume=True)
        note(f"Stopped. To resume, run: {again}" if saved() else "Stopped before the first step.")
        raise typer.Exit(130) from None
    discard()


@contextmanager
def stopping_on_request() -> Iterator[None]:
    """Treat the signal that job schedulers send as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
