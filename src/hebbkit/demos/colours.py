"""Kohonen's rule orders a sheet of colours."""

from matplotlib.axes import Axes

import hebbkit as hk
from hebbkit.core import checks
from hebbkit.demos.outcome import Film, Finding, Outcome


def run(seed: int = 0, side: int = 20, n_colours: int = 10_000) -> Outcome:
    """Show random colours, one at a time, to a map that starts as random colours."""
    rng = checks.generator(seed)
    colours = rng.random((checks.whole("n_colours", n_colours, 100, 10**7), 3))
    start = rng.random((checks.whole("side", side, 2, 200) ** 2, 3))
    som = hk.SOM(
        (side, side),
        lattice="rect",
        algorithm="online",
        n_epochs=1,
        sigma_start=side / 2,
        sigma_end=1,
        init=start,
        random_state=rng,
    )
    steps = [hk.Progress(0, 0, 0, start)]
    fit = som.fit(colours, callback=steps.append).assess(colours)

    def draw(ax: Axes, frame: int) -> None:
        seen = round(steps[frame].fraction * n_colours)
        hk.plot.cells(som.grid_, steps[frame].weights, ax).set_title(f"{seen:,} colours seen")

    film = Film(len(steps), draw)
    story = [
        "Each unit holds a colour. For every colour shown, the most similar unit wins, and it and "
        "its neighbours on the sheet move a little towards that colour.",
        "At first the neighbourhood covers the sheet, so the colours blur into one gradient. As it "
        "narrows they regain their variety, now with like beside like.",
    ]
    findings = [
        Finding("quantisation error", fit.quantization_error, "below 0.13"),
        Finding("topographic error", fit.topographic_error, "below 0.06"),
    ]
    return Outcome(story, findings, film.stills((13, 2.9)), "Kohonen (1982)", film)
