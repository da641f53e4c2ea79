"""Hebb's rule against the delta rule."""

import numpy as np

import hebbkit as hk
from hebbkit.core.arrays import Array
from hebbkit.core.checks import share
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, load: int = 8, likeness: float = 0.5, n_epochs: int = 40) -> Outcome:
    """Learn the same targets from orthogonal cues, and from cues with a common part."""
    rng = np.random.default_rng(seed)
    common, *own = hk.patterns.orthogonal(load + 1, 4 * load, random_state=rng)
    likeness = share("likeness", likeness)
    cue_sets = {
        "orthogonal": np.array(own),
        "correlated": np.sqrt(likeness) * common + np.sqrt(1 - likeness) * np.array(own),
    }
    targets = hk.patterns.random(load, 16, random_state=rng)

    def error(net: hk.PatternAssociator, cues: Array) -> float:
        return float(np.sqrt(np.mean((net.predict(cues) - targets) ** 2)))

    figure, axes = panels(1, 2, (10, 3.6), sharey=True)
    errors = {}
    for ax, (kind, cues) in zip(axes, cue_sets.items(), strict=True):
        hebb = hk.PatternAssociator(output="linear").fit(cues, targets)
        delta = hk.PatternAssociator("delta", learning_rate=0.5, output="linear")
        once = error(hebb, cues)
        path = [error(delta.partial_fit(cues, targets), cues) for _ in range(n_epochs)]
        errors[kind] = once, path[-1]
        ax.axhline(once, color="C0", label="Hebb, one presentation")
        ax.plot(np.arange(1, n_epochs + 1), path, color="C1", label="delta")
        ax.set(title=f"{kind.capitalize()} cues", xlabel="presentations")
    axes[0].set_ylabel("root mean square error")
    axes[0].legend(frameon=False)
    story = [
        "Under Hebb's rule a cue calls up every stored target, in proportion to its overlap with "
        "that target's cue. Orthogonal cues do not overlap, so one presentation is perfect.",
        "Correlated cues interfere, and repeating them only scales the error. The delta rule "
        "learns from what is still wrong: it is slower, but it removes the interference.",
    ]
    findings = [
        Finding("Hebb, orthogonal cues", errors["orthogonal"][0], "below 1e-9"),
        Finding("Hebb, correlated cues", errors["correlated"][0], "above 0.5"),
        Finding("delta, correlated cues", errors["correlated"][1], "below 0.01"),
    ]
    return Outcome(story, findings, figure, "after Widrow and Hoff (1960)")
