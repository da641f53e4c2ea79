"""The worked example of Hebbian pattern association."""

import numpy as np

import hebbkit as hk
from hebbkit.core.arrays import Array
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels

SIGHTS = np.array([[1, 0, 1, 0, 1, 0], [1, 1, 0, 0, 0, 1]])
TASTES = np.array([[1, 1, 0, 0], [0, 1, 0, 1]])
NOVEL = np.array([1, 1, 0, 1, 0, 0])


def run(seed: int = 0, threshold: float = 2.0) -> Outcome:
    """Learn two pairs, recall them, try a new cue, and cut a synapse. Nothing here is random."""
    net = hk.PatternAssociator(threshold=threshold)
    first = net.partial_fit(SIGHTS[:1], TASTES[:1]).weights_
    both = net.partial_fit(SIGHTS[1:], TASTES[1:]).weights_
    cues = {"chocolate": SIGHTS[0], "apricot": SIGHTS[1], "like apricot": NOVEL}
    cut = hk.PatternAssociator(threshold=threshold).fit(SIGHTS, TASTES)
    cut.weights_[3, 1] = 0
    trials = [(name, net, cue) for name, cue in cues.items()] + [("apricot, cut", cut, SIGHTS[1])]
    inputs = np.vstack([model.net_input([cue]) for _, model, cue in trials])
    outputs = np.vstack([model.predict([cue]) for _, model, cue in trials])
    lines = [
        f"  {name:<14}{_bits(cue)}   net input {_row(h)}   recall {_bits(y)}"
        for (name, _, cue), h, y in zip(trials, inputs, outputs, strict=True)
    ]
    story = [
        f"The sight of chocolate, {_bits(SIGHTS[0])}, comes with its taste, {_bits(TASTES[0])}. "
        "Hebb's rule adds 1 to each synapse whose input and output are both active:",
        _matrix(first),
        f"Apricot pairs {_bits(SIGHTS[1])} with {_bits(TASTES[1])}. Its changes go on top, in the "
        "same synapses:",
        _matrix(both),
        "To recall, each output adds up its weights from the active inputs, and fires if the sum "
        f"reaches {threshold:g}:",
        "\n".join(lines[:2]),
        "A cue that it has never seen gets the answer of the one that it resembles:",
        lines[2],
        "Cutting the synapse from input 2 to output 4 lowers a net input, but leaves enough:",
        lines[3],
    ]

    figure, (left, middle, right) = panels(1, 3, (12, 3.3), width_ratios=(1, 1, 1.3))
    names = list("123456"), list("1234")
    hk.plot.weights(first, left, *names).set_title("After chocolate")
    hk.plot.weights(both, middle, *names).set_title("After apricot too")
    left.images[0].set_clim(-2, 2)
    for text in left.texts:
        text.set_color("black")
    for unit in range(4):
        colours = np.where(outputs[:, unit], "#b2182b", "#c3cad4")
        bars = right.bar(np.arange(4) + (unit - 1.5) * 0.2, inputs[:, unit], 0.18, color=colours)
        right.bar_label(bars, fontsize="small")
    right.axhline(threshold, color="black", linestyle=":", linewidth=1)
    right.set_xticks(range(4), [name for name, _, _ in trials])
    right.set(title="Outputs 1 to 4: red ones fire", ylabel="net input")
    right_answers = (outputs == TASTES[[0, 1, 1, 1]]).all(axis=1).sum()
    findings = [Finding("cues answered correctly", float(right_answers), "4")]
    return Outcome(story, findings, figure, "McLeod, Plunkett and Rolls (1998), chapter 3")


def _bits(pattern: Array) -> str:
    return "".join(f"{value:g}" for value in pattern)


def _row(values: Array) -> str:
    return " ".join(f"{value:g}" for value in values)


def _matrix(weights: Array) -> str:
    return "\n".join(f"  output {unit}:  {_row(row)}" for unit, row in enumerate(weights, 1))
