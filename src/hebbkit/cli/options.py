"""Options that several commands share, and where results go."""

import itertools
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from hebbkit.core.errors import InputError


def option(help: str, panel: str | None = None, *names: str, **more: Any) -> Any:
    """A Typer option, under a heading of the help."""
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


_READING = "Reading the file (worked out from it if not given)"

Separator = Annotated[str | None, option("A character, 'tab' or 'space'.", _READING)]
Decimal = Annotated[str | None, option("The decimal mark: . or ,", _READING)]
Header = Annotated[
    bool | None,
    option("Whether the first row names the columns.", _READING, "--header/--no-header"),
]
Encoding = Annotated[str | None, option("Such as cp1250 or shift_jis.", _READING)]
Sheet = Annotated[
    str | None, option("The sheet of a workbook, or variable of a NetCDF file.", _READING)
]
COLUMNS = "Columns"
Columns = Annotated[list[str] | None, option("Learn from these only: a,b,c.", COLUMNS)]
Exclude = Annotated[list[str] | None, option("Do not learn from these.", COLUMNS)]
_LARGE = "Large jobs"
Device = Annotated[str, option("cpu, cuda or mps.", _LARGE)]
Scheduler = Annotated[
    str | None,
    option(
        "A Dask scheduler's address. With none, start a local one.", _LARGE, metavar="[ADDRESS]"
    ),
]
Resume = Annotated[bool, option("Go on from the checkpoint in --out.", _LARGE, "--resume")]
Seed = Annotated[int, option("The same seed gives the same result.")]
Blank = Annotated[float, option("The share of each cue to blank.")]
Overwrite = Annotated[bool, option("Replace earlier results.", None, "--overwrite", "--force")]
OutFolder = Annotated[Path | None, option("The folder for the results. By default, a new one.")]


OPEN = {"allow_extra_args": True, "ignore_unknown_options": True}
"""Settings for a command that looks at the words that Typer does not know."""


def command(context: typer.Context, **changed: Any) -> str:
    """The command that repeats this run."""
    words, values = context.command_path.split(), context.params | changed
    for parameter in context.command.params:
        value, flag = values[parameter.name or ""], parameter.opts[0]
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, bool) and item != parameter.default:
                words.append(flag if item else parameter.secondary_opts[0])
            elif item != parameter.default:
                words += [flag] * flag.startswith("-") + [str(item)]
    return shlex.join(words)


def require_free(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse, before any work is done, to replace results without being asked."""
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another place, or add --overwrite.")
        if (parent := next(p for p in path.absolute().parents if p.exists())).is_file():
            raise InputError(f"{parent} is a file, so results cannot go inside it.")


def fresh(stem: str, suffix: str, overwrite: bool) -> Path:
    """A default place for results, numbered if it is taken."""
    numbered = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in itertools.count(1))
    return next(path for path in numbered if overwrite or not path.exists())


def results_folder(out: Path | None, stem: str, files: Iterable[str], overwrite: bool) -> Path:
    """`out` if it may be written; by default `stem`, numbered if that is taken."""
    out = out or fresh(stem, "", overwrite)
    require_free((out / name for name in files), overwrite)
    return out
