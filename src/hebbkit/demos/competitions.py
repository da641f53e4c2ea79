"""The same data under each kind of competition."""

from functools import partial

import numpy as np

import hebbkit as hk
from hebbkit.demos.clouds import history
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_patterns: int = 2000) -> Outcome:
    """Four clusters, learned by units that compete in five ways."""
    rng = np.random.default_rng(seed)
    centres = np.array([[-3, -1.8], [-1.4, 0.9], [1.4, -0.9], [3, 1.8]])
    X = centres[rng.integers(4, size=n_patterns)] + rng.normal(0, 0.35, (n_patterns, 2))
    corner = rng.normal([-3.5, 3], 0.05, (4, 2))
    from_corner = partial(hk.WinnerTakeAll, 4, init=corner, learning_rate=0.02)
    models = {
        "None: the first component": hk.Layer(2),
        "Lateral: all components": hk.Layer(2, competition="apex"),
        "One winner: dead units": from_corner(conscience=0),
        "Conscience: clusters": from_corner(conscience=400),
    }
    figure, axes = panels(1, 5, (16, 3.5))
    for ax, (title, model) in zip(axes, models.items(), strict=False):
        steps = history(model.set_params(random_state=seed + 1), X)
        hk.plot.path(X, steps, ax, directions=isinstance(model, hk.Layer)).set_title(title)
    chain = hk.SOM((1, 16), algorithm="online", random_state=seed).fit(X)
    axes[4].scatter(*X.T, s=5, color="#b8c2ce", linewidths=0)
    axes[4].plot(*chain.codebook_.T, marker="o", markeredgecolor="black")
    axes[4].set_title("Neighbourhood: a map")
    axes[4].set_aspect("equal", adjustable="datalim")
    for ax in axes:
        ax.set(xticks=[], yticks=[])
    story = [
        "All five layers learn by making active units more like their input. What they compute "
        "depends on how the units compete.",
        "No competition gives copies of the first component, and lateral inhibition gives the "
        "others. One winner gives clusters, though from a bad start only with a conscience. A "
        "winner that shares with its neighbours gives an ordered map.",
    ]
    plain, fair = (len(set(model.predict(X))) for model in list(models.values())[2:])
    findings = [
        Finding("units in use, one winner", plain, "below 4"),
        Finding("with a conscience", fair, "4"),
    ]
    source = "Rumelhart and Zipser (1985); DeSieno (1988); Kohonen (1982)"
    return Outcome(story, findings, figure, source)
