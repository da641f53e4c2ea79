"""A sheet unfolds into a map of the retina."""

import numpy as np
from scipy.spatial.distance import pdist

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.demos.unfolding import unfold


def run(seed: int = 0, side: int = 20, n_stimuli: int = 10_000) -> Outcome:
    """Flash points of light at a sheet whose receptive fields start in a knot."""
    som = hk.SOM((side, side), lattice="rect", sigma_start=side / 2, sigma_end=1)
    film = unfold(som, n_stimuli, seed)
    story = [
        "Each dot is a unit's receptive field, and lines join neighbours in the cortex. The knot "
        "opens out until neighbouring cells look at neighbouring places.",
    ]
    order = np.corrcoef(pdist(som.positions_), pdist(som.codebook_))[0, 1]
    findings = [Finding("correlation of cortical and retinal distance", order, "above 0.98")]
    return Outcome(story, findings, film.stills((14, 3.1)), "Kohonen (1982)", film)
