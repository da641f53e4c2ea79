"""Prototype extraction."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.glyphs import SHAPE, glyphs
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_exemplars: int = 10, noise: float = 0.2) -> Outcome:
    """Teach one unit to answer distortions of a pattern, then show it the pattern itself."""
    prototype = glyphs("A")
    exemplars = hk.patterns.exemplars(prototype, n_exemplars, noise, seed)
    net = hk.PatternAssociator().fit(exemplars, np.ones(n_exemplars))
    seen, unseen = net.net_input(exemplars), net.net_input(prototype)[0]

    figure, (left, middle, right) = panels(1, 3, (12, 3.2), width_ratios=(2.4, 1, 2))
    hk.plot.patterns(exemplars[:10], SHAPE, left, 5).set_title("What it was shown")
    hk.plot.patterns(net.weights_, SHAPE, middle).set_title("Its weights")
    right.bar(np.arange(1, n_exemplars + 1), seen, color="#9db8d2", label="exemplars")
    right.bar(n_exemplars + 1.5, unseen, color="#b2182b", label="prototype, never shown")
    right.set(xticks=[], ylabel="net input", ylim=(0, 1.35 * unseen))
    right.legend(frameon=False, loc="upper left")
    story = [
        "Hebb's rule adds each exemplar to the weights. What the exemplars share adds up, and "
        "their separate distortions cancel, so the weights come to look like the prototype.",
        "The unit then answers the prototype, which it never saw, more strongly than anything "
        "that it did see. People do the same with dot patterns.",
    ]
    findings = [Finding("prototype / best exemplar", unseen / seen.max(), "above 1")]
    return Outcome(story, findings, figure, "after Posner and Keele (1968)")
