"""Noise removal by a pattern associator."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.glyphs import SHAPE, glyphs
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, noise: float = 0.3) -> Outcome:
    """Pair random cues with letters, and recall from cues with many units flipped."""
    rng, targets = np.random.default_rng(seed), glyphs("HEBKIT")
    cues = hk.patterns.random(len(targets), targets.shape[1], random_state=rng)
    net, spoiled = hk.PatternAssociator().fit(cues, targets), hk.patterns.noisy(cues, noise, rng)
    sums, recalled = net.net_input(spoiled), net.predict(spoiled)
    rows = {
        "stored cue": cues,
        "noisy cue": spoiled,
        "net input": sums / np.abs(sums).max(),
        "output": recalled,
    }
    figure, ax = panels(1, 1, (8, 5))
    hk.plot.patterns(np.vstack(list(rows.values())), SHAPE, ax, len(cues), list(rows))
    story = [
        "Each output sums hundreds of inputs. The cue's own part of that sum adds up, while the "
        "errors mostly cancel; the threshold then discards what is left of them.",
        "So the output is cleaner than the input, and the next stage of processing starts afresh.",
    ]
    findings = [
        Finding("share of the cue wrong", float(np.mean(spoiled != cues)), "0.29 to 0.31"),
        Finding("share of the output wrong", float(np.mean(recalled != targets)), "below 0.01"),
    ]
    return Outcome(story, findings, figure, "after McLeod, Plunkett and Rolls (1998), chapter 3")
