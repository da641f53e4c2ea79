"""Experiments to run and look at, one per module.

Each module has a ``run`` function, whose keyword parameters are its settings and include `seed`.
It returns an `Outcome`. This catalogue imports none of them, so listing is instant.
"""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

from hebbkit.core.errors import InputError, suggest
lazy from hebbkit.core.checks import whole
lazy from hebbkit.demos.outcome import Outcome

TOPICS: dict[str, dict[str, str]] = {
    "Pattern association": {
        "chocolate": "Two memories in one set of synapses, worked by hand",
        "generalisation": "Cues like a stored one get its answer",
        "degradation": "Recall fades gently as synapses are cut",
        "codes": "Distributed codes survive damage that local codes do not",
        "prototype": "A prototype never seen beats every exemplar",
        "noise-removal": "The answer is cleaner than the cue",
        "hebb-vs-delta": "Hebb's rule needs orthogonal cues; the delta rule does not",
        "capacity": "Memories interfere as they pile up",
        "blends": "Linear outputs blend; competing outputs decide",
    },
    "Attractor memories": {
        "completion": "Damaged pictures settle back into stored ones",
        "episodes": "The hippocampus recalls an episode from a fragment",
    },
    "Feature detectors": {
        "eigenvector": "One detector finds the first principal component",
        "redundancy": "Without competition detectors repeat each other",
        "hierarchy": "Components in order, or an unordered basis",
        "tail": "The feature that every animal has",
        "infomax": "Noise makes redundancy optimal",
        "bars": "Two winners find the causes behind the data",
        "competitions": "The same data under each kind of competition",
        "edges": "Competing units find edges in photographs",
    },
    "Maps": {
        "colours": "A sheet of random colours orders itself",
        "retinotopy": "A knot of receptive fields unfolds over the retina",
        "tonotopy": "A chain orders itself by pitch",
        "folding": "A chain folds to fill a square",
        "magnification": "Common inputs get more units, but not in proportion",
        "bubble": "Lateral connections make the neighbourhood",
    },
    "Cortex": {
        "columns": "Two eyes divide the cortex into stripes",
        "deprivation": "Closing an eye matters only early on",
        "pinwheels": "Orientation and eye maps in the elastic net",
        "orientation": "Pinwheels by Kohonen's rule",
    },
    "Learning from error": {
        "error-driven": "A task that Hebbian learning fails and error-driven learning solves",
        "leabra": "Point neurons learn random pairs in two phases",
        "conditioning": "Extinction, overshadowing, inhibition and blocking",
        "bandit": "A little exploration beats pure greed",
        "dopamine": "The prediction error moves from the reward to its cue",
    },
}

MOST_TIMES_THE_DEFAULT = 1000

DEMOS = {name: summary for demos in TOPICS.values() for name, summary in demos.items()}


def find(name: str) -> Callable[..., Outcome]:
    """The ``run`` function of a demo, which refuses a count below 1 or far above its default."""
    if name not in DEMOS:
        hint = suggest(name, DEMOS) or " `hebbkit demo` lists them."
        raise InputError(f"There is no demo {name!r}.{hint}")
    run: Callable[..., Outcome] = importlib.import_module(
        f"{__name__}.{name.replace('-', '_')}"
    ).run

    @functools.wraps(run)
    def checked(**settings: Any) -> Outcome:
        for setting, default in defaults(name).items():
            if setting in settings and isinstance(default, int):
                whole(setting, settings[setting], 1, MOST_TIMES_THE_DEFAULT * default)
        return run(**settings)

    return checked


def defaults(name: str) -> dict[str, Any]:
    """A demo's settings, apart from the seed, and their defaults."""
    parameters = inspect.signature(find(name)).parameters
    return {setting: p.default for setting, p in parameters.items() if setting != "seed"}
