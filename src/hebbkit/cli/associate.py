"""`hebbkit associate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

import hebbkit as hk
from hebbkit.cli import options as o
from hebbkit.cli.console import MOST_ROWS, numbers, say, say_rest, show_table
from hebbkit.cli.results import claim_file
from hebbkit.core.errors import InputError
lazy from hebbkit.core.arrays import Array
lazy from hebbkit.core.checks import generator
lazy from hebbkit.io.patterns import in_order, read_patterns

_NET, _TEST = "The network", "Testing"


def associate(
    context: typer.Context,
    cues: Annotated[Path, typer.Argument(help="A table with one cue per row.")],
    targets: Annotated[Path, typer.Argument(help="A table with each cue's target.")],
    save: Annotated[Path | None, o.option("Save the model to this file.")] = None,
    overwrite: o.Overwrite = False,
    seed: o.Seed = 0,
    rule: Annotated[
        str,
        o.option(
            "hebb, covariance, correlational, ltd, decay, normalised, willshaw or delta.", _NET
        ),
    ] = "hebb",
    rate: Annotated[float | None, o.option("The learning rate.", _NET)] = None,
    epochs: Annotated[int, o.option("Presentations of each pair.", _NET)] = 1,
    output: Annotated[
        str, o.option("linear, threshold, sign, logistic or k-winners.", _NET)
    ] = "auto",
    threshold: Annotated[float | None, o.option("A unit fires from this net input.", _NET)] = None,
    winners: Annotated[int | None, o.option("How many units fire.", _NET)] = None,
    fan_in: Annotated[int | None, o.option("Inputs per unit, for a diluted net.", _NET)] = None,
    recall: Annotated[Path | None, o.option("A table of new cues to answer.", _TEST)] = None,
    noise: Annotated[float, o.option("Noise to add to the cues, from 0 to 1.", _TEST)] = 0.0,
    blank: o.Blank = 0.0,
    cut: Annotated[
        str | None, o.option("Synapses to cut: a share (0.2 or 20%), or output:input,...", _TEST)
    ] = None,
    cut_inputs: Annotated[str | None, o.option("A share, or numbers from 1: 2,5.", _TEST)] = None,
    cut_units: Annotated[str | None, o.option("A share, or numbers from 1: 2,5.", _TEST)] = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip: o.Skip = None,
    footer: o.Footer = None,
    unit_rows: o.UnitRows = None,
) -> None:
    """Learn to answer each cue with its target, and show the weights and the recall."""
    if save:
        claim_file(context, save, "", [cues, targets, recall], overwrite)
    reading = o.reading(context)
    X, Y = read_patterns(cues, **reading), read_patterns(targets, **reading)
    if len(X.values) != len(Y.values):
        raise InputError(
            f"{cues} has {len(X.values)} cues, but {targets} has {len(Y.values)} targets. "
            f"Each cue needs one."
        )
    if recall:
        new = read_patterns(recall, **reading)
        new_cues = in_order(new, X.units, X.values.shape[1], recall)
    net = hk.PatternAssociator(
        rule,
        learning_rate=rate,
        threshold=threshold,
        output=output,
        n_winners=winners,
        fan_in=fan_in,
        n_epochs=epochs,
        random_state=seed,
    ).fit(X.values, Y.values)

    rng, (n_units, n_inputs) = generator(seed), net.weights_.shape
    if cut or cut_inputs or cut_units:
        net = hk.lesion(
            net,
            synapses=_lesion("--cut", cut, n_units, n_inputs),
            inputs=_lesion("--cut-inputs", cut_inputs, n_inputs),
            units=_lesion("--cut-units", cut_units, n_units),
            random_state=rng,
        )

    def spoiled(values: Array) -> Array:
        return hk.patterns.blanked(hk.patterns.noisy(values, noise, rng), blank, rng)

    _show_weights(net, Y.units)
    _show_recall("Recall", net, X.labels, spoiled(X.values), Y.values)
    if recall:
        _show_recall("New cues", net, new.labels, spoiled(new_cues))
    if save:
        hk.save(net, save)
        say(f"\nSaved the model to {save}")


def _lesion(flag: str, text: str | None, *counts: int) -> float | list[list[int]] | None:
    """A share, or the places named, which the command line counts from 1."""
    if text is None:
        return None
    if match := re.fullmatch(r"(\d*\.\d+)|(\d+\.?\d*)%", text):
        return float(match[1] or match[2]) / (100 if match[2] else 1)
    places = [item.split(":") for item in text.split(",")]
    for place in places:
        fit = (n.isdecimal() and 0 < int(n) <= most for n, most in zip(place, counts, strict=True))
        if len(place) != len(counts) or not all(fit):
            last = ":".join(map(str, counts))
            raise InputError(
                f"{flag} takes a share such as 0.2, or places from 1 up to {last}; got {text!r}."
            )
    return [[int(number) - 1 for number in place] for place in places]


def _show_weights(net: hk.PatternAssociator, names: list[str] | None) -> None:
    n_units, n_inputs = net.weights_.shape
    weights = net.weights_.toarray() if hasattr(net.weights_, "toarray") else net.weights_
    names = names or [str(unit + 1) for unit in range(n_units)]
    rows = [(name, numbers(row)) for name, row in zip(names[:MOST_ROWS], weights, strict=False)]
    show_table(f"Weights ({n_units:,} outputs x {n_inputs:,} inputs)", ("output", "weights"), rows)
    say_rest(n_units)


def _show_recall(
    title: str,
    net: hk.PatternAssociator,
    labels: list[str],
    cues: Array,
    targets: Array | None = None,
) -> None:
    recalled = net.predict(cues)
    columns = {"cue": cues, "net input": net.net_input(cues), "recall": recalled}
    if targets is not None:
        columns["target"] = targets
    rows = [
        (label, *(numbers(column[row], 12) for column in columns.values()))
        for row, label in enumerate(labels[:MOST_ROWS])
    ]
    show_table(title, ("", *columns), rows)
    say_rest(len(labels))
    if targets is not None:
        exact = (abs(recalled - targets) < 1e-6).all(axis=1).sum()
        say(
            f"{exact:,} of {len(cues):,} recalled exactly; "
            f"mean correlation with the target {net.score(cues, targets):.3f}"
        )
