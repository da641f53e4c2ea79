"""A chain folds to fill a square."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.demos.unfolding import unfold


def run(seed: int = 0, n_units: int = 200, n_stimuli: int = 100_000) -> Outcome:
    """Give a one-dimensional map two dimensions to cover."""
    som = hk.SOM((1, n_units), sigma_start=n_units / 10, sigma_end=0.6)
    film = unfold(som, n_stimuli, seed)
    story = [
        "A line cannot cover a square smoothly. As the neighbourhood narrows it folds at ever "
        "finer scales, like a Peano curve. Cortical stripes are the same compromise.",
    ]
    error = som.quantization_error(np.random.default_rng(seed).random((5000, 2)))
    findings = [Finding("mean distance to the chain's nearest unit", error, "below 0.035")]
    return Outcome(story, findings, film.stills((14, 3.1)), "Kohonen (1982)", film)
