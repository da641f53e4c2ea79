"""Lateral competition makes detectors differ."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.clouds import gaussian, history
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_patterns: int = 5000) -> Outcome:
    """Train two Oja units with and without anti-Hebbian inhibition between them."""
    X, _ = gaussian([4, 1], n_patterns, seed)
    layer = hk.Layer(2, learning_rate=0.004, half_life=2000, random_state=seed + 1)
    figure, axes = panels(1, 2, (10, 4.2))
    cases = {
        "Independent units": ("none", "above 0.99"),
        "With lateral inhibition": ("apex", "below 0.05"),
    }
    findings = []
    for ax, (title, (competition, expected)) in zip(axes, cases.items(), strict=True):
        layer.set_params(competition=competition)
        hk.plot.path(X, history(layer, X), ax).set_title(title)
        alike = abs(np.corrcoef(layer.transform(X).T)[0, 1])
        findings.append(Finding(f"{title.lower()}: correlation of the outputs", alike, expected))
    story = [
        "Units that see the same input under the same rule all find the first component, so the "
        "second unit says nothing new.",
        "Let inhibition between them grow whenever they fire together, and the second unit is "
        "left with what the first does not explain.",
    ]
    return Outcome(story, findings, figure, "Kung and Diamantaras (1990)")
