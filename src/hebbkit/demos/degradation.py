"""Graceful degradation."""

from typing import Any

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, size: int = 200, load: int = 20) -> Outcome:
    """Cut more and more synapses, input lines or output units."""
    rng = np.random.default_rng(seed)
    cues, targets = (hk.patterns.random(load, size, random_state=rng) for _ in range(2))
    figure, axes = panels(1, 3, (11, 3.4), sharey=True)
    findings = []
    parts = {"synapses": "above 0.95", "inputs": "above 0.95", "units": "0.65 to 0.75"}
    for ax, (part, expected) in zip(axes, parts.items(), strict=True):
        damage: dict[str, Any] = {part: np.arange(11) / 10}
        curve = hk.recall_curve(hk.PatternAssociator(), (cues, targets), random_state=rng, **damage)
        hk.plot.curve(curve, ax).label_outer()
        findings.append(Finding(f"recall with half the {part} gone", curve["recall"][5], expected))
    story = [
        "Every memory is spread over all the synapses, so no one of them matters much. With half "
        "of them cut, recall is still almost perfect; it fades slowly, and never fails outright.",
        "Losing output units costs more, since each takes its part of every answer with it.",
    ]
    return Outcome(story, findings, figure, "after McLeod, Plunkett and Rolls (1998), chapter 3")
