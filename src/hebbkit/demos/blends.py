"""Blends against decisions."""

import numpy as np

import hebbkit as hk
from hebbkit.core.checks import whole
from hebbkit.demos.glyphs import SHAPE, glyphs
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_steps: int = 8) -> Outcome:
    """Move a cue from one stored cue to another, with two kinds of output."""
    targets, cues = glyphs("XO"), hk.patterns.orthogonal(2, 64, random_state=seed)
    shares = np.linspace(0, 1, whole("n_steps", n_steps, 2, 40))
    mixtures = np.column_stack([1 - shares, shares]) @ cues
    nets = {kind: hk.PatternAssociator(output=kind) for kind in ("linear", "sign")}
    outputs = {kind: net.fit(cues, targets).predict(mixtures) for kind, net in nets.items()}
    figure, (left, right) = panels(1, 2, (12, 3.2), width_ratios=(2.2, 1))
    hk.plot.patterns(np.vstack(list(outputs.values())), SHAPE, left, n_steps, list(outputs))
    left.set_title("From the first cue to the second")
    for kind, rows in outputs.items():
        right.plot(shares, hk.similarity.normalised_dot(rows, targets[1]), marker="o", label=kind)
    right.set(xlabel="share of the second cue", ylabel="overlap with O")
    right.legend(frameon=False)
    story = [
        "With linear outputs, a mixture of cues gives the same mixture of targets. That suits "
        "interpolation, such as aiming between two practised movements.",
        "A threshold turns the same net inputs into a decision: the stronger cue takes all.",
    ]
    pure = {k: np.isclose(np.abs(rows), 1).all(axis=1).sum() for k, rows in outputs.items()}
    findings = [
        Finding("linear outputs that are a stored target", pure["linear"], "2"),
        Finding("sign outputs that are", pure["sign"], "8"),
    ]
    return Outcome(story, findings, figure, "after McLeod, Plunkett and Rolls (1998), chapter 3")
