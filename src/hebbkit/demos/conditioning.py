"""Classical conditioning by the Rescorla-Wagner rule."""

import hebbkit as hk
from hebbkit.demos.outcome import Finding, Outcome
from hebbkit.plot.canvas import panels


def run(seed: int = 0, design: str = "10 A+, 50 AB+", learning_rate: float = 0.2) -> Outcome:
    """Three classic experiments and one of your own, by default blocking. Nothing is random."""
    experiments = {  # the design, and the cues' saliences
        "Extinction": ("10 A+, 10 A-", None),
        "Overshadowing": ("30 AB+", {"A": 0.3, "B": 0.1}),
        "Inhibition": ("100 A+/AB-", None),
        "Your design": (design, None),
    }
    figure, axes = panels(1, 4, (14, 3.2))
    models = []
    for ax, (name, (trials, saliences)) in zip(axes, experiments.items(), strict=True):
        models.append(hk.RescorlaWagner(learning_rate, saliences).fit(trials))
        hk.plot.conditioning(models[-1], ax).set_title(f"{name}: {trials}")
    story = [
        "Cues learn only as far as the outcome surprises, and they share one surprise. A more "
        "salient cue takes more of it, and a cue that signals a missing reward turns negative.",
        "In blocking, A already predicts the reward when B joins it, so B learns almost nothing.",
    ]
    findings = [
        Finding("A after extinction", models[0].predict("A"), "0.0957 to 0.0959"),
        Finding("the salient cue of two", models[1].predict("A"), "0.749 to 0.751"),
        Finding("the inhibitor", models[2].predict("B"), "-1.001 to -0.999"),
        Finding("B in your design", models[3].predict("B"), "0.0536 to 0.0538"),
    ]
    return Outcome(story, findings, figure, "Rescorla and Wagner (1972); Kamin (1969)")
