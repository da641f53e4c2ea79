"""One detector finds the first eigenvector."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.clouds import gaussian
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, learning_rate: float = 0.002, n_patterns: int = 3000) -> Outcome:
    """Start a unit nearly across the data's long axis, under Oja's rule and plain Hebb."""
    X, axes = gaussian([4, 0.6], n_patterns, seed)
    settings = {
        "learning_rate": learning_rate,
        "n_epochs": 1,
        "init": [0.1 * axes[0] + 0.6 * axes[1]],
    }
    watched: dict[str, list[hk.Progress]] = {"oja": [], "hebb": []}
    for rule, log in watched.items():
        hk.Detector(rule, random_state=seed).set_params(**settings).fit(X, callback=log.append)
    paths = {rule: [step.weights for step in log] for rule, log in watched.items()}
    figure, (left, right) = panels(1, 2, (10, 4))
    hk.plot.path(X, paths["oja"], left).set_title("Oja's rule turns to the long axis")
    for rule, steps in paths.items():
        seen = [step.fraction * n_patterns for step in watched[rule]]
        right.semilogy(seen, np.linalg.norm(steps, axis=2), label=rule)
    right.set(xlabel="patterns seen", ylabel="length of the weight vector")
    right.legend(frameon=False)
    story = [
        "Hebb's rule strengthens the weights most along the direction in which the input varies "
        "most, so the weight vector turns towards the covariance's first eigenvector.",
        "Plain Hebb also grows without end. Oja's decay term holds the length at 1.",
    ]
    findings = [
        Finding(
            f"{rule}: cosine with the eigenvector",
            abs(hk.similarity.cosine(steps[-1][0], axes[0])),
            "above 0.99",
        )
        for rule, steps in paths.items()
    ]
    findings.append(Finding("oja: length", float(np.linalg.norm(paths["oja"][-1])), "0.98 to 1.02"))
    return Outcome(story, findings, figure, "Oja (1982)")
