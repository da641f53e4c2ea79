"""Ocular dominance columns."""

import numpy as np
from matplotlib.axes import Axes

import hebbkit as hk
from hebbkit.cortex.measures import column_spacing
from hebbkit.demos.outcome import Film, Finding, Outcome
from hebbkit.plot.canvas import panels


def run(
    seed: int = 0, side: int = 25, interaction: float = 0.933, correlation: float = 2.8
) -> Outcome:
    """Let two eyes with equal, overlapping inputs compete."""
    model = hk.OcularDominance(
        side, interaction=interaction, correlation=correlation, random_state=seed
    )
    frames = [model.start().dominance_, *(model.step(5).dominance_ for _ in range(40))]

    def draw(ax: Axes, frame: int) -> None:
        hk.plot.dominance(frames[frame], ax).set_title(f"Step {5 * frame}")

    figure, axes = panels(1, 5, (14, 3))
    for ax, frame in zip(axes, (0, 8, 12, 40), strict=False):
        draw(ax, frame)
    axes[4].hist(frames[-1].ravel(), np.linspace(-1, 1, 12), color="#505c6c")
    axes[4].set(xlabel="right eye to left eye", ylabel="cells")
    story = [
        "Inputs from one eye fire together, so they win or lose a cortical cell together. Near "
        "cells excite each other and farther ones inhibit, so the winning eye alternates.",
        "The width of the stripes comes from that interaction, not from the eyes: try "
        "--interaction 1.4. A narrower --correlation leaves more cells binocular.",
    ]
    findings = [
        Finding("share of monocular cells", np.mean(np.abs(frames[-1]) >= 0.8), "above 0.9"),
        Finding("share won by the left eye", np.mean(frames[-1] > 0), "0.4 to 0.6"),
        Finding("period of the stripes", column_spacing(frames[-1]), "4.4 to 6.5"),
    ]
    source = "Miller, Keller and Stryker (1989); the constants are a reconstruction"
    return Outcome(story, findings, figure, source, Film(len(frames), draw))
