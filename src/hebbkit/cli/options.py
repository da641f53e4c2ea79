"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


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
    str | None, option("A workbook's sheet, NetCDF variable or archive's member.", _READING)
]
Skip = Annotated[int | None, option("How many lines come above the table.", _READING)]
Footer = Annotated[int | None, option("How many of the last rows to leave out.", _READING)]
UnitRows = Annotated[int | None, option("How many rows below the header are not data.", _READING)]
COLUMNS = "Columns"
Columns = Annotated[list[str] | None, option("Learn from these only: a,b,c.", COLUMNS)]
Exclude = Annotated[
    list[str] | None, option("Keep these out of the model and the report.", COLUMNS)
]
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


def reading(context: typer.Context) -> dict[str, Any]:
    """The command's options under the heading "Reading the file", as keywords for a reader."""
    return {
        parameter.name: context.params[parameter.name]
        for parameter in context.command.params
        if parameter.name and getattr(parameter, "rich_help_panel", None) == _READING
    }
