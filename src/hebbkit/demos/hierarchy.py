"""Hierarchical against heterarchical PCA."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.clouds import gaussian
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_patterns: int = 20_000) -> Outcome:
    """Compare the units of Sanger's rule and of the subspace rule with the true eigenvectors."""
    X, axes = gaussian([4, 2, 1, *[0.25] * 7], n_patterns, seed)
    figure, grid = panels(2, 2, (10, 6), width_ratios=(2, 1))
    findings = []
    for (left, right), rule in zip(grid, ("sanger", "subspace"), strict=True):
        model = hk.HebbianPCA(3, rule=rule, batch_size=1, random_state=seed + 1).fit(X)
        cosines = np.abs(model.components_ @ axes[:5].T).round(2)
        hk.plot.weights(cosines, left, list("12345"), list("123"))
        left.set(title=f"{rule}: cosine with each eigenvector", xlabel="eigenvector", ylabel="unit")
        hk.plot.variance(model, right).set_ylim(0, 0.5)
        variance = model.explained_variance_.sum()
        findings.append(Finding(f"{rule}: total variance", variance, "6.8 to 7.2"))
        if rule == "sanger":
            least = cosines.diagonal().min()
            findings.append(Finding("sanger: least cosine, in order", least, "above 0.98"))
    story = [
        "Under Sanger's rule each unit learns from what the units before it leave, so they find "
        "the components in order. Losing the first unit costs the most.",
        "Under the subspace rule all units are equals. Together they span the same space and keep "
        "the same variance, but each is a mixture of the components.",
    ]
    return Outcome(story, findings, figure, "Sanger (1989); Oja (1989)")
