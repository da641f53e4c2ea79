"""A chain orders itself by pitch."""

import numpy as np

import hebbkit as hk
from hebbkit.core.arrays import Array
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def cochlea(pitches: Array) -> Array:
    """The response of 20 broadly tuned channels to tones whose log frequency is from 0 to 1."""
    return np.asarray(np.exp(-((pitches[:, None] - np.linspace(0, 1, 20)) ** 2) / (2 * 0.1**2)))


def run(seed: int = 0, n_units: int = 30, n_tones: int = 5000) -> Outcome:
    """Play random tones to a chain of units."""
    rng, probes = np.random.default_rng(seed), np.linspace(0, 1, 500)
    som = hk.SOM(
        (1, n_units),
        algorithm="online",
        n_epochs=1,
        sigma_start=n_units / 2,
        sigma_end=1,
        init="random",
        random_state=rng,
    )
    best = probes[som.fit(cochlea(rng.random(n_tones))).transform(cochlea(probes)).argmin(axis=0)]
    figure, (left, right) = panels(1, 2, (10, 3.6))
    left.imshow(som.codebook_.T, "Blues", aspect="auto", origin="lower")
    left.set(title="Weights", xlabel="unit", ylabel="cochlear channel", yticks=range(0, 20, 5))
    right.plot(best, "o")
    right.set(title="Best frequency", xlabel="unit", ylabel="log frequency")
    story = [
        "The chain is never told which channels are neighbours. Tones of similar pitch excite "
        "overlapping channels, and that alone lays the units out from low to high.",
    ]
    findings = [Finding("share of neighbours in order", abs(np.sign(np.diff(best)).mean()), "1")]
    return Outcome(story, findings, figure, "after Kohonen (1982), with parameters of our own")
