"""Kohonen's rule orders a sheet of colours."""

import numpy as np

from hebbkit import plot
from hebbkit.core import checks
from hebbkit.core.progress import Progress
from hebbkit.demos.outcome import Film, Finding, Outcome
from hebbkit.maps.som import SOM
from hebbkit.plot.canvas import panels


def run(seed: int = 0, side: int = 20, n_colours: int = 10_000) -> Outcome:
    """Show random colours, one at a time, to a map that starts as random colours."""
    rng = checks.generator(seed)
    colours = rng.random((checks.whole("n_colours", n_colours, 100, 10**7), 3))
    frames = [rng.random((checks.whole("side", side, 2, 200) ** 2, 3))]
    seen = [0]
    som = SOM(
        (side, side),
        lattice="rect",
        algorithm="online",
        n_epochs=1,
        sigma_start=side / 2,
        sigma_end=1,
        init=frames[0],
        random_state=rng,
    )

    def keep(progress: Progress) -> None:
        frames.append(progress.weights)
        seen.append(round(progress.fraction * n_colours))

    fit = som.fit(colours, callback=keep).assess(colours)

    figure, axes = panels(1, 5, (13, 2.9))
    for ax, frame in zip(axes, np.linspace(0, len(frames) - 1, 5).astype(int), strict=True):
        plot.cells(som.grid_, frames[frame], ax).set_title(f"{seen[frame]:,} colours seen")
    film = Film.of(
        len(frames),
        lambda ax, n: plot.cells(som.grid_, frames[n], ax).set_title(f"{seen[n]:,} colours seen"),
    )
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
    return Outcome(story, findings, figure, "Kohonen (1982)", film)
