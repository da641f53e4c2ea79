"""`hebbkit clusters`."""

from pathlib import Path
from typing import Annotated

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import say
from hebbkit.cli.results import claim_file
from hebbkit.cli.tables import describe_clusters
from hebbkit.core.errors import InputError
from hebbkit.core.words import some


def clusters(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="The model file of a map.")],
    count: Annotated[
        str | None, o.option("Cut afresh into so many, or 'auto'.", None, "--clusters")
    ] = None,
    clustering: Annotated[str | None, o.option("Cut afresh by links, ward or average.")] = None,
    saved: Annotated[
        Path | None, o.option("Take the cut and names saved from the report.", None, "--from")
    ] = None,
    name: Annotated[list[str] | None, o.option("Name a cluster: '0=T cells'.")] = None,
    merge: Annotated[list[str] | None, o.option("Make one of several: 1,3.")] = None,
    out: Annotated[Path | None, o.option("The model file to write. By default, MODEL.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Show a saved map's clusters, or recut, name and merge them, in that order."""
    target = claim_file(context, out, out.name, [model, saved], overwrite) if out else model
    som = hk.load(model)
    if not isinstance(som, hk.SOM) or not hasattr(som, "map_"):
        raise InputError(f"{model} holds a {type(som).__name__}; clusters needs a trained map.")
    if saved and (count or clustering):
        raise InputError("--from gives a cut, so it cannot go with --clusters or --clustering.")
    if count or clustering or saved:
        before = som.clusters_.names
        if saved:
            hk.load_clusters(som, saved)
        else:
            som.set_params(clustering=clustering or som.clustering)
            som.recut(_count(count) if count else som.n_clusters)
        lost = [repr(old) for old in before if old and old not in som.clusters_.names]
        if lost and not (out or overwrite):
            raise InputError(
                f"The new cut has no cluster like {some(lost)}, so {model} was left as it is. "
                f"Give --out to write another file, or --overwrite to let such names go."
            )
    groups = [[_cluster(som, word) for word in group.split(",")] for group in merge or ()]
    if name:
        som.name_clusters(dict(_naming(som, text) for text in name))
    if groups:
        som.merge_clusters(*groups)
    describe_clusters(som, most=None)
    if count or clustering or saved or name or merge or out:
        hk.save(som, target)
        say(f"Wrote {target}. Use hebbkit apply to give rows these clusters.")


def _count(text: str) -> int | None:
    if text != "auto" and not text.isdecimal():
        raise InputError(f"--clusters takes a whole number or auto; got {text!r}.")
    return None if text == "auto" else int(text)


def _cluster(som: hk.SOM, word: str) -> int:
    """The cluster that a number or a name stands for."""
    word = word.strip()
    return som.clusters_.number_of(int(word) if word.isdecimal() else word)


def _naming(som: hk.SOM, text: str) -> tuple[int, str]:
    cluster, equals, name = text.partition("=")
    if not equals:
        raise InputError(f"--name takes a cluster and its name, such as '0=T cells'; got {text!r}.")
    return _cluster(som, cluster), name
