"""Receptive fields from a photograph."""

import numpy as np
from sklearn.datasets import load_sample_image

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_components: int = 50, side: int = 10) -> Outcome:
    """Let units compete for small patches of scikit-learn's sample photographs."""
    photos = [load_sample_image(name) for name in ("china.jpg", "flower.jpg")]
    X = np.vstack([hk.patterns.patches(photo, side, 50_000, seed) for photo in photos])
    model = hk.MiniBatchCompetitive(n_components, random_state=seed).fit(X)
    figure, (left, right) = panels(1, 2, (12, 3.4))
    hk.plot.patterns(X[:: len(X) // 50], None, left, 10, cmap="Greys_r").set_title("Patches")
    hk.plot.fields(model, (side, side), right)
    down, across = np.array(np.gradient(model.components_.reshape(-1, side, side), axis=(1, 2)))
    slopes = (across + 1j * down) ** 2  # Doubling the angle makes opposite slopes agree.
    oriented = np.abs(slopes.sum(axis=(1, 2))) > 0.5 * np.abs(slopes).sum(axis=(1, 2))
    story = [
        "Nothing tells the units about edges. But edges are what patches of the world have most in "
        "common, so most units come to prefer one, at some angle and place, as cells in the "
        "primary visual cortex do.",
    ]
    findings = [Finding("share of fields with a clear orientation", oriented.mean(), "above 0.6")]
    source = "after Coates, Lee and Ng (2011); photographs by danielbuechele, CC BY 2.0"
    return Outcome(story, findings, figure, source)
