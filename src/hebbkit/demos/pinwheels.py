"""Pinwheels in the elastic net, and how they meet the eyes' columns."""

import numpy as np
from matplotlib.axes import Axes

import hebbkit as hk
from hebbkit.cortex import measures
from hebbkit.demos.outcome import Film, Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, side: int = 64, tension: float = 0.6) -> Outcome:
    """Anneal a net over position and orientation, and another with two eyes as well."""
    one = hk.ElasticNet(side, eye=0, tension=tension, random_state=seed)
    two = hk.ElasticNet(side, eye=6**0.5, tension=tension, random_state=seed)
    frames = [one.step(16).orientation_ for _ in range(25)]
    z, eye = two.fit().orientation_, two.dominance_
    angles = measures.crossing_angles(z, eye, wrap=True)
    figure, (left, middle, right) = panels(1, 3, (14, 4.6), width_ratios=(1, 1.2, 0.7))
    hk.plot.orientation(one, left, legend=False).set_title("Orientation")
    hk.plot.orientation(two, middle, borders=eye).set_title("With the borders of the eyes' columns")
    right.hist(angles, np.arange(0, 91, 10), color="#505c6c")
    right.set(xlabel="crossing angle (degrees)", ylabel="border pixels", xticks=range(0, 91, 30))
    story = [
        "The sheet must cover every orientation at every place, while neighbours stay alike. It "
        "cannot do both everywhere, so the orientations wind around points: pinwheels.",
        "With two eyes, each map changes fastest where the other changes least. Pinwheels sit "
        "in the middle of the eyes' columns, and the two kinds of border cross steeply.",
    ]
    density = measures.pinwheel_density(frames[-1], wrap=True)
    dominance = measures.dominance_at_pinwheels(z, eye, wrap=True)
    findings = [
        Finding("column spacing", measures.column_spacing(frames[-1]), "7.5 to 9"),
        Finding("pinwheels per squared spacing", density, "2 to 3.6"),
        Finding("dominance at pinwheels / overall", dominance, "above 1.2"),
        Finding("mean crossing angle", angles.mean(), "above 55"),
    ]

    def draw(ax: Axes, n: int) -> None:
        hk.plot.orientation(frames[n], ax, pinwheels=False, legend=False)
        ax.images[0].set_alpha(min(1, 0.1 + np.abs(frames[n]).mean() / 2))  # Pale until selective.
        ax.set_title(f"Step {16 * (n + 1)}")

    source = "Durbin and Mitchison (1990); the parameters are a reconstruction"
    return Outcome(story, findings, figure, source, Film(len(frames), draw))
