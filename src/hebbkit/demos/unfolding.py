"""Watching a map spread over the unit square."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from hebbkit.core import checks
from hebbkit.core.progress import Progress
from hebbkit.demos.outcome import Film
from hebbkit.maps.grid import Grid
from hebbkit.maps.som import SOM
from hebbkit.plot.canvas import bare


def unfold(som: SOM, n_stimuli: int, seed: int) -> Film:
    """Train a map by Kohonen's rule from a knot, and film it on the way."""
    rng, grid = checks.generator(seed), Grid(som.shape or (1, 1), som.lattice)
    steps = [Progress(0, 0, 0, rng.uniform(0.45, 0.55, (grid.n_units, 2)))]
    som.set_params(algorithm="online", n_epochs=1, init=steps[0].weights, random_state=rng)
    stimuli = rng.random((checks.whole("n_stimuli", n_stimuli, 100, 10**7), 2))
    som.fit(stimuli, callback=steps.append)
    steps = [steps[i] for i in np.unique(np.linspace(0, len(steps) - 1, 30).astype(int))]

    def draw(ax: Axes, frame: int) -> None:
        points = steps[frame].weights
        mesh = LineCollection(list(points[grid.edges]), colors="#39424e", linewidths=0.7)
        ax.add_collection(mesh)
        ax.scatter(points[:, 0], points[:, 1], 5, "C0", zorder=2)
        ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
        bare(ax).set_title(f"{steps[frame].fraction * n_stimuli:,.0f} stimuli")

    return Film(len(steps), draw)
