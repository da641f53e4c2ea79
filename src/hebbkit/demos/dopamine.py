"""The prediction error moves from the reward to its cue."""

import numpy as np

import hebbkit as hk
from hebbkit.core.checks import whole
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, n_trials: int = 100, trace_decay: float = 0.0) -> Outcome:
    """A cue at step 5 and a reward at step 15, then one trial without it. Nothing is random."""
    features, rewards = np.eye(20, 15, -5), np.eye(20)[15]  # a feature per step since the cue
    trials = [(features, rewards)] * whole("n_trials", n_trials, 1, 10_000)
    trials.append((features, 0 * rewards))
    *errors, omitted = hk.TemporalDifference(trace_decay, learning_rate=0.3).fit(trials).errors_
    figure, (left, right) = panels(1, 2, (11, 3.8))
    image = left.imshow(errors, "Reds", aspect="auto")
    figure.colorbar(image, label="prediction error")
    left.set(xlabel="time step", ylabel="trial")
    shown = {"reward omitted": omitted, "last trial": errors[-1], "first trial": errors[0]}
    for level, values in enumerate(shown.values()):
        right.plot(2 * level + values)
    right.set(yticks=[0, 2, 4], yticklabels=list(shown))
    for ax in (left, right):
        ax.set(xticks=[5, 15], xticklabels=["cue", "reward"])
    story = [
        "At first the reward is a surprise. Trial by trial the error moves back to the earliest "
        "thing that predicts it, and a reward that fails to come gives a dip.",
        "Midbrain dopamine neurons show all three responses.",
    ]
    findings = [
        Finding("error at the cue, last trial", errors[-1][5], "0.999 to 1.001"),
        Finding("at the reward", errors[-1][15], "-0.001 to 0.001"),
        Finding("at an omitted reward", omitted[15], "-1.001 to -0.999"),
    ]
    return Outcome(story, findings, figure, "Schultz, Dayan and Montague (1997)")
