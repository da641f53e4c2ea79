"""Interference and capacity."""

from functools import partial

import numpy as np

import hebbkit as hk
from hebbkit.core.arrays import Array
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, size: int = 300, n_seeds: int = 4) -> Outcome:
    """Store more and more patterns under several rules."""

    def pairs(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        cues = hk.patterns.sparse(n, size, size // 10, rng)
        return cues, hk.patterns.sparse(n, size, size // 10, rng)

    def memories(n: int, rng: np.random.Generator) -> Array:
        return hk.patterns.random(n, size, random_state=rng)

    steps = np.arange(1, 11) * size
    rules = ("hebb", "covariance", "willshaw")
    associators = {rule: hk.PatternAssociator(rule, output="k-winners") for rule in rules}
    attractors = {rule: hk.Hopfield(rule) for rule in ("hebb", "storkey", "projection")}
    curve = partial(hk.recall_curve, n_seeds=n_seeds, random_state=seed)
    paired = curve(associators, pairs, load=steps // 10)
    settled = curve(attractors, memories, load=steps // 20, noise=0.1)
    figure, (left, right) = panels(1, 2, (11, 3.8), sharey=True)
    hk.plot.curve(paired, left).set_title(f"Pattern associator, {size} units, a tenth active")
    hk.plot.curve(settled, right)
    right.set_title(f"Hopfield net, {size} units, a tenth of the cue flipped")
    right.axvline(0.138 * size, color="grey", linestyle=":")
    right.label_outer()
    story = [
        "All memories share the same synapses, so each adds noise to the others. Plain Hebb fails "
        "first, because outputs that are often active come to win every time. The covariance rule "
        "subtracts that background.",
        "In Hopfield's net errors feed back, so recall collapses soon after 0.138 patterns per "
        "unit (the dotted line). Rules that cancel the crosstalk hold several times as many.",
    ]
    hebb = settled.filter(model="hebb")["recall"]
    storkey = settled.filter(model="storkey")["recall"]
    findings = [
        Finding("Hopfield, 0.1 patterns per unit", hebb[1], "above 0.97"),
        Finding("Hopfield, 0.25 patterns per unit", hebb[4], "below 0.6"),
        Finding("the same, Storkey's rule", storkey[4], "above 0.97"),
    ]
    source = "Amit, Gutfreund and Sompolinsky (1985); Storkey (1997)"
    return Outcome(story, findings, figure, source)
