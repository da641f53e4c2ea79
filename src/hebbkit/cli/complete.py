"""`hebbkit complete`."""

from pathlib import Path
from typing import Annotated, Any

import typer
lazy import numpy as np
lazy import polars as pl

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import MOST_ROWS, say, say_rest, show_table
from hebbkit.cli.results import claim_folder
from hebbkit.core.errors import InputError
lazy from hebbkit.core import checks
lazy from hebbkit.data.names import default_names, unique_names
lazy from hebbkit.io.images import read_images
lazy from hebbkit.io.patterns import Patterns, in_order, read_patterns
lazy from hebbkit.io.writing import write_csv
lazy from hebbkit.plot.canvas import panels

RESULTS = ("recall.png", "recalled.csv", "model.safetensors")
MEMORIES = ("projection", "hebb", "storkey", "sparse", "dense", "modern", "linear")

MOST_VALUES = 10_000_000
"""The limit on patterns times units, and on cues times units. Recall holds several copies."""

_MOST_DRAWN = 12
_BATCH_VALUES = 2**20


def complete(
    context: typer.Context,
    stored: Annotated[Path, typer.Argument(help="A table of patterns, or a folder of images.")],
    cues: Annotated[Path | None, o.option("Cues to complete. By default, the patterns.")] = None,
    noise: Annotated[
        float | None, o.option("Noise to add. By default 0.2, if no cues or blank.")
    ] = None,
    blank: o.Blank = 0.0,
    memory: Annotated[
        str | None,
        o.option(
            f"{', '.join(MEMORIES)}. The first three are Hopfield's net under that rule. "
            "By default projection, or modern for real values."
        ),
    ] = None,
    size: Annotated[int, o.option("Shrink images to this many pixels a side.", min=1)] = 48,
    out: o.OutFolder = None,
    overwrite: o.Overwrite = False,
    seed: o.Seed = 0,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip: o.Skip = None,
    footer: o.Footer = None,
    unit_rows: o.UnitRows = None,
) -> None:
    """Store patterns or images in an attractor memory, and complete damaged cues."""
    default = f"{stored.resolve().stem}-recall"
    results = claim_folder(context, out, default, RESULTS, [stored, cues], overwrite)

    def read(path: Path, shape: tuple[int, int] | None = None) -> Patterns:
        if not path.is_dir():
            return _within_limit(read_patterns(path, any_size=False, **o.reading(context)), path)
        images = _within_limit(read_images(path, size, shape), path)
        return images if memory in ("modern", "linear") else _two_tone(images, memory == "sparse")

    patterns = read(stored)
    given = read(cues, patterns.shape) if cues else patterns
    probes = in_order(given, patterns.units, patterns.values.shape[1], cues)
    rng = checks.generator(seed)
    noise = (0 if cues or blank else 0.2) if noise is None else noise
    noisy = hk.patterns.noisy(probes, noise, rng) if noise else probes
    probes = hk.patterns.blanked(noisy, blank, rng)
    two_valued = np.isin(patterns.values, (-1, 0, 1)).all()
    memory = checks.one_of("memory", memory or ("projection" if two_valued else "modern"), MEMORIES)
    model = _model(memory, seed)
    model.fit(patterns.values)

    # To save memory, cues settle in batches, and only those listed are compared with the patterns.
    n_batches = max(1, min(probes.size // _BATCH_VALUES, len(probes) // MOST_ROWS))
    batches = np.array_split(np.arange(len(probes)), n_batches)
    result = model.settle(probes[batches[0]])
    listed = result.states[:MOST_ROWS]
    table = hk.similarity.orthogonality_table(listed, "correlation", patterns.values)
    endings = np.where(result.converged, "settled", np.where(result.cycled, "cycled", "stopped"))
    rows = []
    for row, matches in enumerate(table):
        nearest = patterns.labels[matches.argmax()]
        ending = f"{endings[row]} after {result.n_sweeps[row]}"
        rows.append((given.labels[row], nearest, f"{matches.max():.3f}", ending))
    say(f"Stored {len(patterns.values):,} patterns of {probes.shape[1]:,} units in {model!r}.")
    show_table("Recall", ("cue", "nearest memory", "correlation", "sweeps"), rows)
    say_rest(len(probes))

    count = min(len(probes), _MOST_DRAWN)
    shown = [probes, result.states, patterns.values[table.argmax(axis=1)]]
    figure, ax = panels(1, 1, (1.5 + 1.1 * count, 3.6))
    tiles = np.vstack([part[:count] for part in shown])
    hk.plot.patterns(tiles, patterns.shape, ax, count, ("cue", "recall", "nearest memory"))
    names = unique_names(["cue", *(patterns.units or default_names(probes.shape[1]))])
    with results.writing() as stage:
        figure.savefig(stage / RESULTS[0], dpi=130)
        with (stage / RESULTS[1]).open("wb") as file:
            for number, batch in enumerate(batches):
                states = model.recall(probes[batch]) if number else result.states
                recalled = pl.DataFrame(states, names[1:], orient="row")
                recalled.insert_column(0, pl.Series("cue", [given.labels[row] for row in batch]))
                write_csv(recalled, file, header=number == 0)
        hk.save(model, stage / RESULTS[2])
    say(f"\nWrote {', '.join(RESULTS)} to {results.folder}")


def _within_limit(patterns: Patterns, source: Path) -> Patterns:
    count, n_units = patterns.values.shape
    if count * n_units > MOST_VALUES:
        most = MOST_VALUES // n_units
        smaller = "a smaller --size" if patterns.shape else "fewer units"
        raise InputError(
            f"{source} has {count:,} patterns of {n_units:,} units, but the limit is "
            f"{MOST_VALUES:,} values. Use at most {most:,} patterns, or {smaller}."
        )
    return patterns


def _two_tone(images: Patterns, binary: bool) -> Patterns:
    """Each image split midway between its lightest and darkest pixel."""
    values = images.values
    dark = values > (values.min(axis=1, keepdims=True) + values.max(axis=1, keepdims=True)) / 2
    return images._replace(values=dark * 1.0 if binary else dark * 2.0 - 1)


def _model(memory: str, seed: int) -> Any:
    if memory == "dense":
        return hk.DenseAssociativeMemory(random_state=seed)
    others = {
        "sparse": hk.SparseAutoassociator,
        "modern": hk.ModernHopfield,
        "linear": hk.LinearAutoassociator,
    }
    return others[memory]() if memory in others else hk.Hopfield(memory, random_state=seed)
