"""The bars problem."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_components: int = 10) -> Outcome:
    """Learn every pair of bars with 1 to 4 winners, and keep the shortest description."""
    X = hk.patterns.bars()
    best, table = hk.shortest_code(X, [n_components], [1, 2, 3, 4], random_state=seed)
    figure, (left, middle, right) = panels(1, 3, (12, 3.2), width_ratios=(1.3, 1.3, 1))
    hk.plot.patterns(X[np.random.default_rng(seed).permutation(len(X))[:10]], None, left, 5)
    left.set_title(f"Ten of the {len(X)} patterns")
    hk.plot.fields(best, None, middle).set_title(f"What the units learn with k = {best.n_winners}")
    right.bar_label(right.bar(table["n_winners"].cast(str), table["bits"]), fmt="%.1f")
    right.set(xlabel="winners, k", ylabel="bits per pattern", title="Description length")
    fields = best.components_ > 0.5
    found = sum((bar == fields).all(axis=1).any() for bar in hk.patterns.bars(lines=1))
    story = [
        "Each pattern is two bars, and no bar is ever seen alone. With two winners, the units "
        "share each pattern between them, and each settles on one bar: the causes behind the data.",
        "Description length picks that k without being told. It adds the bits for the units, for "
        "each pattern's winners, and for the pixels that they get wrong.",
    ]
    findings = [
        Finding("bars found", float(found), "10"),
        Finding("best k", float(best.n_winners or 0), "2"),
        Finding("bits per pattern", best.description_length(X), "15.74 to 15.75"),
    ]
    return Outcome(story, findings, figure, "after Foldiak (1990) and Hinton and Zemel (1993)")
