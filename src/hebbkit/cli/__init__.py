"""The command line. Commands import the library when they run, so that `--help` is instant."""

import sys
import warnings
from typing import Annotated

import typer

import hebbkit
from hebbkit.cli import (
    apply,
    associate,
    clusters,
    complete,
    demo,
    extract,
    features,
    lab,
    maps,
    options,
    project,
    tlearn,
)
from hebbkit.cli.console import fail, note
from hebbkit.cli.running import with_address
from hebbkit.core.errors import InputError, UnseenCategoryWarning

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("map")(maps.map_table)
app.command("apply")(apply.apply)
app.command("clusters")(clusters.clusters)
app.command("extract")(extract.extract)
app.command("associate")(associate.associate)
app.command("complete")(complete.complete)
app.command("features")(features.features)
app.command("tlearn", context_settings=options.OPEN)(tlearn.tlearn)
app.add_typer(project.app, name="project")
app.command("demo", context_settings=options.OPEN)(demo.demo)
app.command("lab")(lab.lab)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(hebbkit.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Hebbian learning, associative memory and self-organising maps."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one message and status 1, not a traceback."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UnseenCategoryWarning)  # The commands count them.
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            app(with_address(sys.argv[1:] if arguments is None else arguments), prog_name="hebbkit")
    except InputError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        fail("There is not enough memory for this job.")
    sys.exit(1)
