"""A neighbourhood made by lateral connections."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_units: int = 40) -> Outcome:
    """Show random directions to a ring of units that excite their neighbours."""
    angles = np.random.default_rng(seed).uniform(-np.pi, np.pi, 2000)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = hk.LateralRing(n_units, n_epochs=0, random_state=seed + 1).fit(X)
    before = ring.weights_ @ [1, 1j]
    after = ring.partial_fit(X).weights_ @ [1, 1j]
    figure, (left, middle, right) = panels(1, 3, (13, 3.4))
    left.plot(ring.competition_state_[n_units // 2], marker=".")
    left.axhline(0, color="grey", linestyle=":")
    left.set(title="Lateral weights of the middle unit", xlabel="unit")
    middle.plot(ring.transform([[1, 0], [0, 1], [-1, 0]]).T, marker=".")
    middle.set(title="Activity for three inputs", xlabel="unit")
    for label, weights, colour in (("before", before, "#b8c2ce"), ("after", after, "C0")):
        right.plot(np.degrees(np.angle(weights)), "o", color=colour, label=label)
    right.set(title="Preferred direction, before and after", xlabel="unit", ylabel="degrees")
    story = [
        "No program picks a winner here. Units excite near neighbours and inhibit far ones, so "
        "activity settles into one bubble, and every unit in the bubble learns.",
        "That is enough to order the map: preferred direction winds once around the ring.",
    ]
    steps = np.sign(np.angle(np.roll(after, 1) / after))
    findings = [Finding("share of neighbours in order", abs(steps.mean()), "1")]
    return Outcome(story, findings, figure, "after Kohonen (1982), with parameters of our own")
