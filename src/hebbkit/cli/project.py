"""`hebbkit project`: the tools that tlearn's exercises use."""

import math
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import numpy as np

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import say
from hebbkit.cli.results import Inputs, claim_file, claim_folder
from hebbkit.core.atomic import replacing
from hebbkit.core.errors import InputError
lazy from hebbkit.core.arrays import Array
lazy from hebbkit.data.readers.text import read_text
lazy from hebbkit.io.tlearn.lesions import lesioned
lazy from hebbkit.io.tlearn.numbers import (
    format_activations,
    format_patterns,
    format_wts,
    parse_data,
    parse_vectors,
)
lazy from hebbkit.io.tlearn.project import BUNDLED
lazy from hebbkit.io.tlearn.symbols import Lexicon
lazy from hebbkit.plot.canvas import panels

app = typer.Typer(no_args_is_help=True, help="Look at, test and lesion a tlearn project.")

Name = Annotated[str, typer.Argument(help="The project's name, without .cf.")]
Load = Annotated[
    Path | None, o.option("A .wts file. By default, the latest.", None, "-l", "--load")
]
Novel = Annotated[Path | None, o.option("Use this .data file, not NAME.data.")]
Resets = Annotated[bool, o.option("Use the .reset file.", None, "-X", "--resets")]
Picture = Annotated[Path | None, o.option("A .png, .svg or .pdf file. By default, a new one.")]
Vectors = Annotated[Path, typer.Argument(help="A row of numbers per line, such as Probe prints.")]
Names = Annotated[Path | None, o.option("A name per line. Rows of one name are averaged.")]


@app.command()
def examples(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument()] = Path("tlearn-projects"),
    overwrite: o.Overwrite = False,
) -> None:
    """Copy the bundled projects (pa, and, xor, encoder, letters) into a folder."""
    files = sorted(BUNDLED.iterdir())
    names = [file.name for file in files]
    with claim_folder(context, folder, "", names, files, overwrite, shared=True).writing() as stage:
        for file in files:
            shutil.copyfile(file, stage / file.name)
    say(f"Copied {', '.join(file.stem for file in files if file.suffix == '.cf')} to {folder}")


@app.command()
def architecture(
    context: typer.Context, name: Name, out: Picture = None, overwrite: o.Overwrite = False
) -> None:
    """Draw the network."""
    project = hk.Project.open(name)
    stem = f"{project.root}-architecture"
    with _picture(context, out, stem, project.files(), overwrite) as (ax,):
        hk.plot.architecture(project.configuration.architecture, ax)


@app.command()
def activations(
    context: typer.Context,
    name: Name,
    load: Load = None,
    data: Novel = None,
    resets: Resets = False,
    first: Annotated[int, o.option("The first of up to 12 patterns to draw.", min=1)] = 1,
    out: Picture = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Draw every node's activity, pattern by pattern."""
    project, net, inputs = _trained(name, load, data)
    X, marks = project.inputs(data), project.resets(data) if resets else []
    shown = range(first - 1, max(first, min(first + 11, len(X))))
    stem = f"{project.root}-activations"
    with _picture(context, out, stem, inputs, overwrite, len(shown)) as axes:
        for pattern, ax in zip(shown, axes, strict=True):
            hk.plot.activations(net, X, pattern, ax, marks).set_title(f"Pattern {pattern + 1}")


@app.command()
def weights(
    context: typer.Context,
    name: Name,
    load: Load = None,
    out: Picture = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Draw the Hinton diagram."""
    project, net, inputs = _trained(name, load)
    with _picture(context, out, f"{project.root}-weights", inputs, overwrite) as (ax,):
        hk.plot.hinton(net, ax)


@app.command()
def error(
    context: typer.Context,
    name: Name,
    every: Annotated[
        int | None, o.option("The interval it was logged at.", None, "-E", "--error-every")
    ] = None,
    out: Picture = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Draw the error curve in NAME.err."""
    project = hk.Project.open(name)
    log = project.beside(None, ".err")
    stem = f"{project.root}-error"
    with _picture(context, out, stem, [*project.files(), log], overwrite) as (ax,):
        hk.plot.errors(_vectors(log), every, ax)


@app.command("test")
def try_patterns(
    name: Name,
    load: Load = None,
    data: Novel = None,
    resets: Resets = False,
    symbols: Annotated[
        Path | None, o.option("A lexicon: also name each output's nearest symbol.")
    ] = None,
) -> None:
    """Print each pattern's outputs, and its error if there is a .teach file."""
    project, net, _ = _trained(name, load)
    outputs = net.predict(project.inputs(data), project.resets(data) if resets else [])
    columns = [format_activations(outputs).splitlines()]
    if symbols:
        columns.append([f"{symbol}\t" for symbol in _lexicon(symbols).symbols_of(outputs)])
    if project.beside(data, ".teach").exists():
        squares = np.nansum((project.targets(data) - outputs) ** 2, axis=1)
        columns.append([f"error {error:.3f}" for error in np.sqrt(squares)])
    sys.stdout.writelines("".join(cells) + "\n" for cells in zip(*columns, strict=True))


@app.command()
def lesion(
    context: typer.Context,
    name: Name,
    load: Load = None,
    nodes: Annotated[str | None, o.option("Nodes to remove, such as 1,3-4.")] = None,
    connections: Annotated[
        str | None, o.option("Links to cut, such as '4 from i2', or 'all'.")
    ] = None,
    percent: Annotated[
        float, o.option("Take this share of them, at random.", min=0, max=100)
    ] = 100,
    seed: o.Seed = 0,
    out: Annotated[Path | None, o.option("By default, NAME-lesioned.wts.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Zero some weights, and save the result for testing with -l."""
    project, net, inputs = _trained(name, load)
    out = claim_file(context, out, f"{project.root}-lesioned.wts", inputs, overwrite)
    damaged = lesioned(net, nodes, connections, percent / 100, seed)
    with replacing(out) as partial:
        partial.write_text(format_wts(damaged.weights_, net.n_sweeps_))
    say(f"Zeroed {(damaged.weights_ != net.weights_).sum():,} weights. Wrote {out}")


@app.command()
def cluster(
    context: typer.Context,
    vectors: Vectors,
    names: Names = None,
    out: Picture = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Draw the cluster tree of probed activations."""
    stem = f"{vectors.with_suffix('')}-cluster"
    with _picture(context, out, stem, [vectors, names], overwrite) as (ax,):
        hk.plot.cluster_tree(_vectors(vectors), _names(names), ax)


@app.command()
def pca(
    context: typer.Context,
    vectors: Vectors,
    names: Names = None,
    components: Annotated[tuple[int, int], o.option("The two to draw.")] = (1, 2),
    out: Picture = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Draw probed activations on two principal components."""
    stem = f"{vectors.with_suffix('')}-pca"
    with _picture(context, out, stem, [vectors, names], overwrite) as (ax,):
        first, second = components
        hk.plot.projection(_vectors(vectors), _names(names), ax, (first - 1, second - 1))


@app.command()
def translate(
    lexicon: Annotated[Path, typer.Argument(help="Lines of a symbol and its vector.")],
    file: Annotated[Path, typer.Argument(help="Symbols, or with --reverse vectors.")],
    reverse: Annotated[
        bool, o.option("From vectors to their nearest symbols.", None, "--reverse")
    ] = False,
) -> None:
    """Print symbols as a .data or .teach file, or vectors as symbols."""
    table, text = _lexicon(lexicon), read_text(file)
    if not reverse:
        sys.stdout.write(format_patterns(table.vectors_of(text.split())))
        return
    headed = text.lstrip().lower().startswith(("distributed", "localist"))
    rows = parse_data(text, str(file), table.vectors.shape[1]) if headed else _vectors(file)
    say("\n".join(table.symbols_of(rows)))


def _trained(
    name: str, load: Path | None, data: Path | None = None
) -> tuple[hk.Project, hk.Network, Inputs]:
    """The project, its network, and the files that they come from."""
    project = hk.Project.open(name)
    load = load or project.latest_weights()
    return project, project.network(load), [*project.files(data), load]


def _vectors(path: Path) -> Array:
    return parse_vectors(read_text(path), str(path))


def _names(path: Path | None) -> list[str] | None:
    if path is None:
        return None
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]


def _lexicon(path: Path) -> Any:
    return Lexicon.parse(read_text(path), str(path))


@contextmanager
def _picture(
    context: typer.Context,
    out: Path | None,
    stem: str,
    inputs: Inputs,
    overwrite: bool,
    count: int = 1,
) -> Iterator[list[Any]]:
    if out and out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out} must end in .png, .svg or .pdf.")
    out = claim_file(context, out, f"{stem}.png", inputs, overwrite)
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure, _ = panels(rows, columns, (7.5, 5) if count == 1 else (4.2 * columns, 2.6 * rows))
    for spare in figure.axes[count:]:
        spare.remove()
    yield figure.axes
    with replacing(out) as partial:
        figure.savefig(partial, dpi=130, format=out.suffix[1:])  # A link may lead to any name.
    say(f"Wrote {out}")
