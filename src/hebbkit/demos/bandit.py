"""Exploring against exploiting."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, epsilon: float = 0.1, n_problems: int = 2000) -> Outcome:
    """Play many ten-armed bandits, greedily and with some random choices."""
    means = hk.patterns.random(n_problems, 10, "real", seed)
    figure, ax = panels(1, 1, (6.5, 4))
    findings = []
    for chance, expected in ((epsilon, "0.73 to 0.83"), (0, "0.31 to 0.41")):
        optimal = hk.ActionValues(chance, random_state=seed + 1).fit(means).optimal_
        ax.plot(np.arange(1, len(optimal) + 1), optimal, label=f"epsilon {chance:g}")
        label = f"best arm chosen late on, epsilon {chance:g}"
        findings.append(Finding(label, optimal[900:].mean(), expected))
    ax.set(xlabel="step", ylabel="share choosing the best arm", ylim=(0, 1))
    ax.legend(frameon=False)
    story = [
        "A value is learned only for actions that are tried. A greedy learner settles on the first "
        "arm that pays, and usually never finds the best. A little randomness does.",
    ]
    return Outcome(story, findings, figure, "Sutton and Barto (2018), section 2.3")
