"""An orientation map by Kohonen's rule."""

import numpy as np
from matplotlib.axes import Axes

import hebbkit as hk
from hebbkit.cortex import measures
from hebbkit.demos.outcome import Film, Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, side: int = 64, sigma: float = 2.5) -> Outcome:
    """Show random bars, one at a time, to a retinotopic sheet."""
    model = hk.KohonenOrientation(side, sigma=sigma, random_state=seed)
    frames = [model.step(4).orientation_ for _ in range(25)]
    figure, (left, right) = panels(1, 2, (11, 4.8), width_ratios=(1.2, 1))
    hk.plot.orientation(model, left).set_title("Orientation")
    x, y = model.retinotopy_[:32, :32].transpose(2, 0, 1)
    right.plot(x, y, x.T, y.T, color="#39424e", linewidth=0.6)
    right.set(aspect="equal", xticks=[], yticks=[], ylim=(y.max() + 1, y.min() - 1))
    right.set_title("Receptive fields of one corner")
    story = [
        "Kohonen's rule makes the same trade as the elastic net, and gives the same kind of map.",
        "It pays for covering the orientations with a slightly rumpled map of position.",
    ]
    density = measures.pinwheel_density(frames[-1], wrap=True)
    selectivity = np.abs(frames[-1]).mean() / model.selectivity
    findings = [
        Finding("pinwheels per squared spacing", density, "2 to 3.6"),
        Finding("selectivity, as a share of the stimuli's", selectivity, "0.43 to 0.53"),
    ]

    def draw(ax: Axes, frame: int) -> None:
        hk.plot.orientation(frames[frame], ax, legend=False).set_title(f"Step {4 * (frame + 1)}")

    source = "Obermayer, Ritter and Schulten (1990); the parameters are a reconstruction"
    return Outcome(story, findings, figure, source, Film(len(frames), draw))
