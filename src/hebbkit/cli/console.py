"""Showing things in the terminal. Users' text is never read as markup or control codes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

MOST_ROWS = 24

out = Console(markup=False, highlight=False, emoji=False)
_errors = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str = "", style: str | None = None) -> None:
    """Print a line without breaking it, so that paths can be copied."""
    out.print(_plain(text), style=style, soft_wrap=True)


def note(text: str) -> None:
    """Print a remark that is not part of the output."""
    _errors.print(_plain(text), soft_wrap=True)


def fail(message: str) -> None:
    """Print an error."""
    _errors.print(f"Error: {_plain(message)}", style="red", soft_wrap=True)


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print rows under a header."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(_plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    say(f"\n{title}", "bold")
    out.print(table)


def say_rest(count: int) -> None:
    """Say how many of `count` rows a table left out."""
    if count > MOST_ROWS:
        say(f"... and {count - MOST_ROWS:,} more")


def numbers(values: Sequence[float], most: int = 16) -> str:
    """A pattern on one line, cut short if it is long."""
    shown = " ".join(
        f"{value + 0.0:.3g}" if value % 1 else f"{value + 0.0:g}" for value in values[:most]
    )
    return shown + " ..." * (len(values) > most)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[Any], None]]:
    """A callback, of training or a share done, that moves a bar shown only on a terminal."""
    with Progress(console=_errors, transient=True, disable=not _errors.is_terminal) as bar:
        task = bar.add_task(label, total=1)
        yield lambda done: bar.update(task, completed=getattr(done, "fraction", done))


def _plain(text: str) -> str:
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
    return text.encode(out.encoding, "replace").decode(out.encoding)
