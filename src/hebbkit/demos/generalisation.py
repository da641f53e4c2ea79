"""Generalisation in a pattern associator."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, size: int = 200, load: int = 20) -> Outcome:
    """Test with cues that share less and less with the stored ones."""
    rng = np.random.default_rng(seed)
    pairs = tuple(hk.patterns.sparse(load, size, size // 10, rng) for _ in range(2))
    nets = {rule: hk.PatternAssociator(rule) for rule in ("hebb", "covariance")}
    curve = hk.recall_curve(nets, (pairs[0], pairs[1]), noise=np.arange(11) / 10, random_state=rng)
    figure, ax = panels(1, 1, (6.5, 4))
    hk.plot.curve(curve, ax).set_xlabel("share of the cue's active units moved elsewhere")
    recall = curve.filter(model="covariance")["recall"]
    story = [
        "An output unit adds up its weights from the active inputs, so its net input follows how "
        "much a cue overlaps the stored ones. Nothing extra is needed to treat like cues alike.",
        "See how the answer stays right until about half of the cue is new, and is unrelated to "
        "the target once all of it is.",
    ]
    findings = [
        Finding("recall with 30% of the cue new", recall[3], "above 0.97"),
        Finding("recall with all of it new", recall[10], "below 0.1"),
    ]
    return Outcome(story, findings, figure, "after McLeod, Plunkett and Rolls (1998), chapter 3")
