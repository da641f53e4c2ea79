"""The magnification law."""

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.cortex.magnification import measured_exponent, predicted_exponent, settled_chain
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, steepness: float = 3.0, n_steps: int = 20_000) -> Outcome:
    """Settle chains on an input whose density rises exponentially. Nothing here is random."""
    checks.real("steepness", steepness, above=0.1, at_most=20)

    def density(x: Array) -> Array:
        return np.asarray(np.exp(steepness * x))

    figure, ax = panels(1, 1, (6.5, 4.4))
    findings = []
    cases = {
        "Gaussian, sigma 2": ("gaussian", 2.0),
        "one neighbour each side": ("bubble", 1.0),
        "winner only": ("bubble", 0.5),
    }
    for label, (shape, sigma) in cases.items():
        chain = settled_chain(density, 100, shape, sigma, n_steps)
        theory = predicted_exponent(shape, sigma)
        slope, inner = measured_exponent(chain, density), chain[15:-15]
        log_density = steepness * (inner[1:] + inner[:-1]) / 2
        ax.plot(log_density, -np.log(np.diff(inner)), ".", label=f"{label}: slope {slope:.3f}")
        expected = f"{theory - 0.01:.3f} to {theory + 0.01:.3f}"
        findings.append(Finding(f"exponent, {label}", slope, expected))
    ax.set(xlabel="log density of the input", ylabel="log density of units")
    ax.legend(frameon=False)
    story = [
        "Common inputs get more units, as the fovea gets more cortex, but not in proportion. The "
        "exponent runs from 1/3 with no neighbourhood towards 2/3 with a wide one, so rare inputs "
        "are over-represented.",
    ]
    return Outcome(story, findings, figure, "Ritter (1991); Dersch and Tavan (1995)")
