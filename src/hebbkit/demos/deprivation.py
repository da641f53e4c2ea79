"""Monocular deprivation and the critical period."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, deprivation: float = 0.7) -> Outcome:
    """Weaken the right eye from different steps on."""
    model = hk.OcularDominance(deprived="right", deprivation=deprivation, random_state=seed)
    onsets = range(0, 101, 10)
    maps = {onset: model.set_params(onset=onset).fit().dominance_ for onset in onsets}
    shares = {onset: np.mean(values > 0) for onset, values in maps.items()}
    figure, axes = panels(1, 4, (13, 3.2), width_ratios=(1, 1, 1, 1.4))
    for ax, onset in zip(axes, (0, 30, 100), strict=False):
        hk.plot.dominance(maps[onset], ax).set_title(f"Closed from step {onset}")
    axes[3].plot(onsets, list(shares.values()), marker="o")
    axes[3].axhline(0.5, color="grey", linestyle=":")
    axes[3].set(xlabel="step at which the eye is closed", ylabel="share won by the open eye")
    story = [
        "Close an eye early and the open one (white) takes most of the cortex. Close it once the "
        "columns have formed and little changes, because their synapses have saturated.",
        "So a critical period appears with no change in the learning rule.",
    ]
    findings = [
        Finding("open eye's share, closed from the start", shares[0], "above 0.75"),
        Finding("closed from step 100", shares[100], "below 0.6"),
    ]
    source = "Miller, Keller and Stryker (1989); the constants are a reconstruction"
    return Outcome(story, findings, figure, source)
