"""Leabra learns random pairs, and settles cycle by cycle."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_pairs: int = 25, hebbian: float = 0.01) -> Outcome:
    """Train a 25-49-25 net on patterns with 6 of 25 units on."""
    rng = np.random.default_rng(seed)
    X, Y = (hk.patterns.sparse(n_pairs, 25, 6, rng) for _ in range(2))
    net = hk.Leabra([49], hebbian=hebbian, random_state=rng).fit(X, Y)
    _, hidden, output = net.settle(X[0])
    figure, (left, middle, right) = panels(1, 3, (13, 3.4))
    left.plot(np.arange(1, len(net.errors_) + 1), net.errors_, marker="o")
    left.set(title="Learning", xlabel="epoch", ylabel="patterns wrong")
    hk.plot.settling(hidden, middle).set_title("Hidden units settling")
    hk.plot.settling(output, right).set_title("Output units settling")
    story = [
        "Activity rises through the layers and feeds back, while inhibition lets only about k "
        "units of each layer stay on. The net settles once on its own, and once with the "
        "target clamped.",
        "Each synapse learns from the difference between the two, using only its own two ends.",
    ]
    findings = [
        Finding("epochs to solve", len(net.errors_), "below 41"),
        Finding("outputs on at the end", (output.activity[-1] > 0.5).sum(), "6"),
    ]
    return Outcome(story, findings, figure, "O'Reilly and Munakata (2000)")
