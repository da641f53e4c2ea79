"""Noise makes redundancy optimal."""

import numpy as np

import hebbkit as hk
from hebbkit.core.checks import share
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, correlation: float = 0.5) -> Outcome:
    """Maximise the information in two noisy units, at several levels of noise."""
    spreads = np.sqrt([1 + share("correlation", correlation), 1 - correlation])
    corners = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    X = corners * spreads.repeat(2)[:, None]  # These four rows have exactly that covariance.
    noises = 2.0 ** np.arange(-4, 2.1, 0.5)
    cosines = []
    gains = []
    for noise in noises:
        free = hk.InfoMax(2, noise=noise, random_state=seed).fit(X)
        apart = hk.InfoMax(2, noise=noise, constraint="orthonormal").fit(X)
        cosines.append(abs(hk.similarity.cosine(*free.components_)))
        gains.append(100 * (free.information_ / apart.information_ - 1))
    figure, (left, right) = panels(1, 2, (10, 3.6), sharex=True)
    left.semilogx(noises, cosines, marker="o")
    left.set(xlabel="noise variance", ylabel="cosine between the two units")
    right.semilogx(noises, gains, marker="o")
    right.set(xlabel="noise variance", ylabel="% more information than orthogonal units")
    story = [
        "With quiet outputs, two units carry the most information by measuring different things.",
        "As noise grows they turn towards each other. Past a point it is best for both to measure "
        "the same strong direction, so that their noise averages out.",
    ]
    checks = {4: "0.16 to 0.175", 8: "0.66 to 0.675", 10: "above 0.99"}
    findings = [Finding(f"cosine at noise {noises[i]:g}", cosines[i], e) for i, e in checks.items()]
    return Outcome(story, findings, figure, "Linsker (1988)")
