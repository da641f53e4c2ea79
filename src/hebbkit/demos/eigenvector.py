"""One detector finds the first eigenvector."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.clouds import gaussian
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, learning_rate: float = 0.002, n_patterns: int = 3000) -> Outcome:
    """Start a unit nearly across the data's long axis, under Oja's rule and plain Hebb."""
    X, axes = gaussian([4, 0.6], n_patterns, seed)
    start = [0.1 * axes[0] + 0.6 * axes[1]]
    detector = hk.Detector(learning_rate=learning_rate, n_epochs=1, init=start, random_state=seed)
    figure, (left, right) = panels(1, 2, (10, 4))
    paths = {}
    findings = []
    for rule in ("oja", "hebb"):
        steps = list(detector.set_params(rule=rule).steps(X))
        paths[rule] = [step.weights for step in steps]
        seen = [step.fraction * n_patterns for step in steps]
        right.semilogy(seen, np.linalg.norm(paths[rule], axis=2), label=rule)
        cosine = abs(hk.similarity.cosine(paths[rule][-1][0], axes[0]))
        findings.append(Finding(f"{rule}: cosine with the eigenvector", cosine, "above 0.99"))
    hk.plot.path(X, paths["oja"], left).set_title("Oja's rule turns to the long axis")
    right.set(xlabel="patterns seen", ylabel="length of the weight vector")
    right.legend(frameon=False)
    story = [
        "Hebb's rule strengthens the weights most along the direction in which the input varies "
        "most, so the weight vector turns towards the covariance's first eigenvector.",
        "Plain Hebb also grows without end. Oja's decay term holds the length at 1.",
    ]
    findings.append(Finding("oja: length", float(np.linalg.norm(paths["oja"][-1])), "0.98 to 1.02"))
    return Outcome(story, findings, figure, "Oja (1982)")
