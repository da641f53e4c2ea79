"""Image completion in Hopfield's net."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.glyphs import SHAPE, glyphs
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, noise: float = 0.25, rule: str = "projection") -> Outcome:
    """Store eight letters, then start from noisy copies and from their top halves."""
    letters = glyphs("ASKWHYQZ")
    net = hk.Hopfield(rule, random_state=seed).fit(letters)
    spoiled = hk.patterns.noisy(letters, noise, seed)
    top = np.arange(letters.shape[1]) < letters.shape[1] // 2
    cleaned, completed = net.settle(spoiled), net.recall(letters, known=top)
    rows = {
        "noisy cue": spoiled,
        "settled": cleaned.states,
        "top half": letters * top,
        "completed": completed,
    }
    figure, (left, right) = panels(1, 2, (12, 4.2), width_ratios=(2.2, 1))
    hk.plot.patterns(np.vstack(list(rows.values())), SHAPE, left, len(letters), list(rows))
    shares = np.linspace(0, 0.5, 26)
    right.plot(shares, [net.energy(hk.patterns.noisy(letters, s, seed)).mean() for s in shares])
    start, end = net.energy(spoiled).mean(), net.energy(cleaned.states).mean()
    right.plot([noise, np.mean(cleaned.states != letters)], [start, end], "o", color="#b2182b")
    right.annotate("  noisy cues", (noise, start), va="top")
    right.set(title="The hollow around a letter", xlabel="share of units wrong", ylabel="energy")
    story = [
        "Each stored picture is a hollow in an energy landscape. Units update one at a time, each "
        "change lowers the energy, and the state comes to rest in the nearest hollow.",
        "Letters share much of their ink, so the projection rule stores them here. Try --rule hebb "
        "to see them merge into one spurious memory.",
    ]
    from_noise = (cleaned.states == letters).all(axis=1).sum()
    from_half = (completed == letters).all(axis=1).sum()
    findings = [
        Finding("restored exactly from noise", from_noise, "8"),
        Finding("restored exactly from the top half", from_half, "8"),
    ]
    return Outcome(story, findings, figure, "Hopfield (1982); Personnaz, Guyon and Dreyfus (1985)")
