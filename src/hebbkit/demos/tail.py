"""The feature that every animal has."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels

FEATURES = ("tail", "barks", "meows", "spotted")
ANIMALS = np.array([[1, 1, 0, 1], [1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 1, 0]])


def run(seed: int = 0) -> Outcome:
    """Show two dogs and two cats to three detectors."""
    cases = {  # the detector, and the weight that it should give the tail
        "Oja, centred": (hk.Detector("oja"), "below 0.01"),
        "Oja, not centred": (hk.Detector("oja", centre=False), "0.78 to 0.81"),
        "conditional PCA": (hk.Detector("conditional"), "0.97 to 1.03"),
    }
    figure, axes = panels(1, 3, (11, 3.2), sharey=True)
    findings = []
    for ax, (title, (detector, expected)) in zip(axes, cases.items(), strict=True):
        weights = detector.set_params(random_state=seed).fit(ANIMALS).components_[0]
        weights = weights * np.sign(weights[1])
        ax.bar_label(ax.bar(FEATURES, weights), fmt=lambda value: f"{round(value, 2) + 0:.2f}")
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set(title=title, ylim=(-0.85, 1.15))
        findings.append(Finding(f"{title}: weight of the tail", abs(weights[0]), expected))
    axes[0].set_ylabel("weight")
    story = [
        "Every animal here has a tail, so a tail tells them apart not at all. A detector that "
        "learns from variation gives it no weight, and finds dogs against cats instead.",
        "That needs centred inputs. Without centring, the tail gets the largest weight. "
        "Conditional PCA learns how often each feature is present, so it learns the tail best too.",
    ]
    source = "our data, after O'Reilly and Munakata (2000), chapter 4"
    return Outcome(story, findings, figure, source)
