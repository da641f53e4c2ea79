"""Recall against load, noise and damage, over many seeds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils import get_tags

from hebbkit import patterns as make
from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.threads import parallel_map, serial_blas, thread_count
from hebbkit.experiments.lesions import lesion
from hebbkit.similarity import correlation

CONDITIONS = ("load", "noise", "blank", "synapses", "inputs", "units")


def recall_curve(
    models: Any,
    patterns: Array | tuple[Array, Array] | Callable[[int, np.random.Generator], Any],
    *,
    n_seeds: int = 10,
    pathway: str | None = None,
    random_state: checks.Seed = None,
    n_jobs: int | None = None,
    **conditions: float | Sequence[float] | Array,
) -> pl.DataFrame:
    """Store patterns in fresh copies of a model and measure recall, as one condition varies.

    Parameters
    ----------
    models : estimator, or dict of them by name
        Models with the same seed see the same patterns and noise.
    patterns : array, (cues, targets), or function
        What to store. Each seed draws `load` rows of given arrays, or calls ``patterns(load, rng)``
        for new ones.
    n_seeds : int
        How many times to repeat the experiment.
    pathway : str, optional
        Which weights to lesion, for a model with several sets.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    **conditions
        Give a list for the one to vary, and a number for any to hold fixed. `load` is the number
        of patterns. `noise` and `blank` spoil the cues (see `hebbkit.patterns`). `synapses`,
        `inputs` and `units` are shares to `lesion`, in `pathway` if the model has several.

    Returns
    -------
    polars.DataFrame
        A row per model and value. ``recall`` is the mean correlation between output and target,
        ``sd`` its standard deviation over seeds, and ``exact`` the share recalled without error.

    Examples
    --------
    >>> import hebbkit as hk
    >>> stored = hk.patterns.random(5, 200, random_state=0)
    >>> recall_curve(hk.Hopfield(), stored, noise=[0.0, 0.2], random_state=0)["exact"].to_list()
    [1.0, 1.0]
    """
    for condition in conditions:
        checks.one_of("A condition", condition, CONDITIONS)
    varied = [name for name, values in conditions.items() if np.ndim(values)]
    if len(varied) != 1 or not np.size(conditions[varied[0]]):
        raise InputError(f"Give a list of values for exactly one of {', '.join(CONDITIONS)}.")
    name = varied[0]
    values = np.asarray(conditions[name]).tolist()
    named = models if isinstance(models, Mapping) else {type(models).__name__: models}
    seeds = checks.generator(random_state).integers(2**31, size=checks.whole("n_seeds", n_seeds))

    def run(job: tuple[Any, int]) -> list[tuple[float, float]]:
        model, seed = job
        scores, stored = [], None
        for value in values:
            setting: dict[str, Any] = {**conditions, name: value}
            if stored is None or name == "load":
                stored = _store(model, patterns, setting.get("load"), seed)
            scores.append(_test(*stored, setting, pathway, np.random.default_rng([seed, 1])))
        return scores

    with serial_blas():
        jobs = [(model, int(seed)) for model in named.values() for seed in seeds]
        results = parallel_map(run, jobs, thread_count(n_jobs))
    scores = np.reshape(results, (len(named), n_seeds, -1, 2))
    return pl.DataFrame(
        {
            "model": [str(label) for label in named for _ in values],
            name: values * len(named),
            "recall": scores[..., 0].mean(axis=1).ravel(),
            "sd": scores[..., 0].std(axis=1, ddof=int(n_seeds > 1)).ravel(),
            "exact": scores[..., 1].mean(axis=1).ravel(),
        }
    )


def _store(model: Any, patterns: Any, load: int | None, seed: int) -> tuple[Any, Array, Array]:
    """A fresh fitted model, with its cues and targets."""
    rng = np.random.default_rng([seed, 0])
    drawn = patterns(checks.whole("load", load), rng) if callable(patterns) else patterns
    sides = [np.asarray(side) for side in (drawn if isinstance(drawn, tuple) else [drawn])]
    if len(sides[0]) != len(sides[-1]):
        raise InputError(f"There are {len(sides[0])} cues but {len(sides[-1])} targets.")
    if load is not None and not callable(patterns):
        rows = rng.permutation(len(sides[0]))[: checks.whole("load", load, 1, len(sides[0]))]
        sides = [side[rows] for side in sides]
    if len(sides) == 2 and not get_tags(model).target_tags.required:
        raise InputError(f"{type(model).__name__} recalls its own patterns, so give no targets.")
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    return model.fit(sides[0], sides[-1]), sides[0], sides[-1]


def _test(
    model: Any,
    cues: Array,
    targets: Array,
    setting: dict[str, Any],
    pathway: str | None,
    rng: np.random.Generator,
) -> tuple[float, float]:
    if damage := {part: float(setting[part]) for part in CONDITIONS[3:] if part in setting}:
        model = lesion(model, pathway=pathway, random_state=rng, **damage)
    for condition, spoil in (("noise", make.noisy), ("blank", make.blanked)):
        if setting.get(condition):
            cues = spoil(cues, setting[condition], rng)
    recalled = model.predict(cues).reshape(len(cues), -1)
    targets = targets.reshape(recalled.shape)
    exact = np.isclose(recalled, targets, atol=1e-6 * np.abs(targets).max()).all(axis=1)
    return float(correlation(recalled, targets).mean()), float(exact.mean())
