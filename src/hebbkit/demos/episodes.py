"""Episodic recall in the hippocampus."""

from collections import defaultdict

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels
from hebbkit.similarity import correlation


def run(seed: int = 0, load: int = 100) -> Outcome:
    """Store episodes once each, and recall them from cues that are partly wrong."""
    rng = np.random.default_rng(seed)
    episodes = hk.patterns.sparse(load, 600, 30, rng)
    whole = hk.Hippocampus(random_state=rng).fit(episodes)
    cut, kept = hk.lesion(whole, pathway="recurrent"), np.arange(3, 31, 3)
    lines = defaultdict(list)
    for count in kept:
        cues = hk.patterns.noisy(episodes, 1 - count / 30, rng)
        layers = whole.activity(cues)
        lines["cue"].append(correlation(cues, episodes).mean())
        lines["CA3"].append(correlation(layers["ca3"], whole.stored_["ca3"]).mean())
        lines["output"].append(correlation(layers["output"], episodes).mean())
        lines["output, no recurrence"].append(correlation(cut.recall(cues), episodes).mean())

    figure, (left, right) = panels(1, 2, (11, 4))
    cue = hk.patterns.noisy(episodes[:1], 0.5, rng)
    example = {"episode": episodes[:1], "cue": cue, "recall": whole.recall(cue)}
    # Units that belong to the episode are dark; intruders are pale.
    shaded = np.vstack([rows * (0.35 + 0.65 * episodes[0]) for rows in example.values()])
    hk.plot.patterns(shaded, (12, 50), left, 1, list(example))
    left.set_title("Dark units belong to the episode")
    for (name, line), style in zip(lines.items(), (":", "--", "-", "-"), strict=True):
        right.plot(kept, line, style, label=name)
    right.set(xlabel="correct units in the cue, of 30", ylabel="correlation with what was stored")
    right.legend(frameon=False)
    story = [
        "Each episode is seen once. The dentate gives it a CA3 pattern of its own, and CA3's "
        "recurrent synapses bind that pattern together.",
        "A cue that is half wrong recalls most of the episode. Without the recurrent synapses, the "
        "output is no better than the cue: completion happens in CA3.",
    ]
    findings = [
        Finding("recall from half a cue", lines["output"][4], "above 0.78"),
        Finding("the same, without recurrence", lines["output, no recurrence"][4], "below 0.56"),
    ]
    return Outcome(story, findings, figure, "a reconstruction, after Rolls (1995, 2013)")
