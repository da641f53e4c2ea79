"""Distributed against local codes."""

import numpy as np
import polars as pl

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, size: int = 196, load: int = 12) -> Outcome:
    """Give each cue one input of its own, or a fifth of all the inputs, and cut input lines."""
    rng = np.random.default_rng(seed)
    targets = hk.patterns.sparse(load, size, size // 10, rng)
    codes = {
        "local": np.eye(load, size),
        "distributed": hk.patterns.sparse(load, size, size // 5, rng),
    }
    curves = {
        name: hk.recall_curve(
            {name: hk.PatternAssociator("ltd" if name == "distributed" else "hebb")},
            (cues, targets),
            inputs=np.arange(11) / 10,
            n_seeds=20,
            random_state=rng,
        )
        for name, cues in codes.items()
    }
    figure, (left, right) = panels(1, 2, (11, 3.8))
    hk.plot.patterns(np.vstack([cues[:3] for cues in codes.values()]), None, left, 3, list(codes))
    left.set_title("Three cues in each code")
    hk.plot.curve(pl.concat(curves.values()), right)
    story = [
        "In a local code each cue is one unit. Lose that unit and the memory is gone, so recall "
        "falls in step with the damage. A cue can also resemble no other, so nothing generalises.",
        "In a distributed code each cue is a pattern over many units, and what is left of the "
        "pattern still points to its target.",
    ]
    findings = [
        Finding("local code, half the inputs cut", curves["local"]["recall"][5], "0.4 to 0.6"),
        Finding("distributed code, the same", curves["distributed"]["recall"][5], "above 0.95"),
    ]
    return Outcome(story, findings, figure, "after McLeod, Plunkett and Rolls (1998), chapter 3")
