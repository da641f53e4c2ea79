"""A task that Hebbian learning fails and error-driven learning solves."""

import numpy as np

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels

TASKS = {
    "easy": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
    "hard": [[1, 1, 1, 0], [0, 1, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]],
    "impossible": [[1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1]],
}
TARGETS = [[1, 0], [1, 0], [0, 1], [0, 1]]


def run(seed: int = 0, n_epochs: int = 60, n_nets: int = 10) -> Outcome:
    """Train Leabra nets on three tasks, in three ways."""
    nets = {
        "Hebbian": hk.Leabra(hebbian=1, max_epochs=n_epochs),
        "error-driven": hk.Leabra(max_epochs=n_epochs),
        "with a hidden layer": hk.Leabra([16], max_epochs=n_epochs),
    }
    seeds = range(seed * n_nets, (seed + 1) * n_nets)
    figure, axes = panels(1, 3, (12, 3.4), sharey=True)
    solved = {}
    for ax, (task, X) in zip(axes, TASKS.items(), strict=True):
        for name, net in nets.items():
            runs = [net.set_params(random_state=own).fit(X, TARGETS).errors_ for own in seeds]
            solved[task, name] = np.mean([errors[-1] == 0 for errors in runs])
            curves = [np.pad(errors, (0, n_epochs - len(errors))) for errors in runs]
            ax.plot(np.arange(1, n_epochs + 1), np.mean(curves, axis=0), label=name)
        ax.set(title=f"The {task} task", xlabel="epoch")
    axes[0].set_ylabel("patterns wrong, of 4")
    axes[0].legend(frameon=False)
    story = [
        "Hebbian learning records how often each input goes with each output. In the hard task the "
        "commonest inputs are the least telling, so that is not enough, however long it trains.",
        "Error-driven learning adjusts whatever made the answer wrong, and solves it. In the last "
        "task no single input says anything, so it also takes a hidden layer.",
    ]
    expected = {
        ("easy", "Hebbian"): "1",
        ("hard", "Hebbian"): "0",
        ("hard", "error-driven"): "1",
        ("impossible", "error-driven"): "0",
        ("impossible", "with a hidden layer"): "1",
    }
    findings = [
        Finding(f"share solved: {', '.join(case)}", solved[case], share)
        for case, share in expected.items()
    ]
    return Outcome(story, findings, figure, "O'Reilly and Munakata (2000), chapter 5")
