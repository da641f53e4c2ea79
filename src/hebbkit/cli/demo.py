"""`hebbkit demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hebbkit import demos
from hebbkit.cli import options as o
from hebbkit.cli.console import out as console
from hebbkit.cli.console import say, show_table
from hebbkit.cli.results import claim_folder
from hebbkit.core.errors import InputError, suggest
lazy from hebbkit.demos.gallery import write_gallery


def demo(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="Leave it out to list the demos.")] = None,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    seed: o.Seed = 0,
    gallery: Annotated[
        Path | None, o.option("Run them all, and write a page to this folder.")
    ] = None,
) -> None:
    """Run an experiment and save its figure. Each takes settings of its own, as --name value."""
    if gallery:
        _gallery(context, gallery, overwrite)
        return
    if name is None:
        for topic, entries in demos.TOPICS.items():
            say(topic, "bold")
            for entry, summary in entries.items():
                say(f"  {entry:<22}{summary}")
        return

    run = demos.find(name)
    names = [f"{name}.png", f"{name}.gif"]
    results = claim_folder(context, out, f"{name}-demo", names, [], overwrite, shared=True)
    settings = _settings(name, context.args)
    outcome = run(seed=seed, **settings)
    say(demos.DEMOS[name], "bold")
    for paragraph in outcome.story:
        console.print(f"\n{paragraph}", soft_wrap=paragraph.startswith(" "))
    rows = [(label, f"{measured:.4g}", expected) for label, measured, expected in outcome.findings]
    show_table("Results", ("", "measured", "expected with the defaults"), rows)
    say(f"\nSource: {outcome.source}")
    say(" ".join([f"Settings: --seed {seed}", *(f"{_flag(k)} {v}" for k, v in settings.items())]))
    with results.writing() as stage:
        outcome.write(stage, name)
        written = sorted(path.name for path in stage.iterdir())
    for file in written:
        say(f"Wrote {results.folder / file}")


def _gallery(context: typer.Context, folder: Path, overwrite: bool) -> None:
    names = ["README.md", *(f"{name}.png" for name in demos.DEMOS)]
    with claim_folder(context, folder, "", names, [], overwrite, shared=True).writing() as stage:
        write_gallery(stage, say)
    say(f"Wrote {folder / 'README.md'}")


def _settings(name: str, arguments: list[str]) -> dict[str, Any]:
    """A demo's own settings: its defaults, changed by ``--name value`` or ``--name=value``."""
    settings = demos.defaults(name)
    names = {_flag(setting): setting for setting in settings}
    words = iter(part for argument in arguments for part in argument.split("=", 1))
    for flag in words:
        if flag not in names:
            hint = suggest(flag, names) or f" It takes {', '.join(['--seed', *names])}."
            raise InputError(f"This demo has no setting {flag}.{hint}")
        default, text = settings[names[flag]], next(words, "")
        try:
            settings[names[flag]] = type(default)(text)
        except ValueError:
            raise InputError(f"{flag} takes a value like {default}; got {text!r}.") from None
    return settings


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
