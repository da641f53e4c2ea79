"""What shells do differently: expanding patterns, and quoting."""

import glob
import re
import shlex
import sys
from pathlib import Path
from typing import Any

import typer


def expand(paths: list[Path] | None) -> list[Path]:
    """Replace each path that has * or ? by the files that it matches, which cmd.exe does not do.

    A path that exists, or that matches nothing, stays as it is. Brackets are never a pattern.
    Typer's own expansion would read d1.csv for d[1].csv, and would change ``--shape 2*3`` too.
    """
    expanded = []
    for path in paths or ():
        pattern = str(path).replace("[", "[[]")
        matches = [] if path.exists() else sorted(glob.glob(pattern))  # noqa: PTH207
        expanded += [Path(match) for match in matches] or [path]
    return expanded


def command(context: typer.Context, *, script: bool = False, **changed: Any) -> str:
    """The command that repeats this run, to paste at a prompt or to keep in a `script`."""
    words = context.command_path.split()
    values = context.params | changed
    for parameter in context.command.params:
        value = values[parameter.name or ""]
        flag = parameter.opts[0]
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, bool) and item != parameter.default:
                words.append(flag if item else parameter.secondary_opts[0])
            elif item != parameter.default:
                words += [flag] * flag.startswith("-") + [str(item)]
    if sys.platform == "win32":
        return " ".join(_quoted_for_cmd(word, script) for word in words)
    return shlex.join(words)


def _quoted_for_cmd(word: str, script: bool) -> str:
    """A word as it must be typed to pass through cmd.exe and then the program's own splitting.

    Double quotes protect everything but % and themselves, so those two are escaped between quoted
    pieces. Backslashes are special only before a quote, where they are doubled.
    """
    if re.fullmatch(r"[\w.:/\\-]+", word):
        return word
    escapes = {"%": "%%" if script else "^%", '"': '\\^"'}
    pieces = [
        escapes.get(piece) or '"' + re.sub(r"(\\+)\Z", r"\1\1", piece) + '"'
        for piece in re.findall(r'[%"]|[^%"]+', word)
    ]
    return "".join(pieces) or '""'
