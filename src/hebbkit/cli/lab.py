"""`hebbkit lab`."""

from pathlib import Path
from typing import Annotated

import typer

from hebbkit.cli.console import say
from hebbkit.cli.options import option
lazy from hebbkit.core.checks import extra
lazy from hebbkit.lab.server import serve

PORT = 1949  # Fixed, so that a link works on every machine. It is the year of Hebb's book.


def lab(
    file: Annotated[
        Path | None, typer.Argument(help="A table, a tlearn project's .cf, or an exercise.")
    ] = None,
    port: Annotated[int, option("0 takes any free port.", min=0, max=65535)] = PORT,
    browser: Annotated[bool, option("Open the page.")] = True,
) -> None:
    """Watch networks learn, in a browser. Only this machine can connect."""
    extra("panel", "lab")
    serve(file, port, browser, lambda url: say(f"The lab is at {url} until you press Ctrl-C."))
