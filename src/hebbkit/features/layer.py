"""A layer composed of pieces, and the classic single detectors."""

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks, lateral, rules
from hebbkit.core.arrays import Array
from hebbkit.core.competition import Clamped, Competition, Linear, Logistic, Sign, Threshold, TopK
from hebbkit.core.constraints import Bounds, Constraint, Orthonormal, SharedInputs, UnitLength
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.matching import Distance, Dot, Match, Projection
from hebbkit.features.base import LayerBase, chosen_schedule, given_start

MATCHES = {"dot": Dot(), "projection": Projection(), "distance": Distance()}
COMPETITIONS = {
    "none": Linear(),
    "threshold": Threshold(),
    "sign": Sign(),
    "logistic": Logistic(),
    "winner": TopK(1),
    "foldiak": lateral.Foldiak(),
    "apex": lateral.Apex(),
    "rubner-tavan": lateral.RubnerTavan(),
}
RULES = {
    "hebb": rules.Hebb(),
    "oja": rules.Oja(),
    "sanger": rules.Sanger(),
    "subspace": rules.Subspace(),
    "competitive": rules.Competitive(),
    "bcm": rules.BCM(),
    "relative": rules.Relative(),
}
CONSTRAINTS = {
    "none": Constraint(),
    "unit-length": UnitLength(),
    "orthonormal": Orthonormal(),
    "shared-inputs": SharedInputs(),
    "bounds": Bounds(),
}

GRADED = Schedule(0.15, 400, relative=True)
"""The default for linear units, whose weight changes grow with the square of the input."""
ALL_OR_NONE = Schedule(0.1, 1000)


class Layer(LayerBase):
    """Units built from four choices, which learn pattern by pattern at compiled speed.

    Each choice is a name or an object, which may be of a class that you wrote.

    Parameters
    ----------
    n_components : int
        The number of units.
    match : {"dot", "projection", "distance"} or Match
    competition : str or Competition
        "none", "threshold", "sign", "logistic", "winner", "foldiak", "apex" or "rubner-tavan".
    rule : str or Rule
        "hebb", "oja", "sanger", "subspace", "competitive", "bcm" or "relative".
    constraint : str or Constraint
        "none", "unit-length", "orthonormal", "shared-inputs" or "bounds".
    learning_rate : float, optional
        By default a falling rate that suits the size of the input. A given rate is used as it is.
    half_life : float, optional
        The rate at pattern t is ``learning_rate / (1 + t / half_life)``.
    n_epochs : int, optional
        Shuffled passes. By default, enough for 20,000 patterns.
    centre : bool, optional
        Subtract the running mean from the input. By default, for linear units.
    init : {"random", "sample"} or array, optional
        By default random directions; for the distance match, rows of the data.
    random_state : int, Generator or RandomState, optional

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 2)) * [3, 1]
    >>> np.abs(Layer(rule="oja", random_state=0).fit(X).components_).round(1)
    array([[1., 0.]])
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        match: str | Match = "dot",
        competition: str | Competition = "none",
        rule: str | rules.Rule = "oja",
        constraint: str | Constraint = "none",
        learning_rate: float | None = None,
        half_life: float | None = None,
        n_epochs: int | None = None,
        centre: bool | None = None,
        init: str | ArrayLike | None = None,
        random_state: checks.Seed = None,
    ) -> None:
        self.n_components = n_components
        self.match = match
        self.competition = competition
        self.rule = rule
        self.constraint = constraint
        self.learning_rate = learning_rate
        self.half_life = half_life
        self.n_epochs = n_epochs
        self.centre = centre
        self.init = init
        self.random_state = random_state

    def _compose(self, sample: Array) -> tuple[Recipe, Schedule]:
        recipe = Recipe(
            checks.piece("match", self.match, Match, MATCHES),
            checks.piece("competition", self.competition, Competition, COMPETITIONS),
            checks.piece("rule", self.rule, rules.Rule, RULES),
            checks.piece("constraint", self.constraint, Constraint, CONSTRAINTS),
        )
        recipe.competition.check_size(self.n_components)
        graded, bcm = recipe.competition.graded, isinstance(recipe.rule, rules.BCM)
        default = _bcm_schedule(sample) if bcm else GRADED if graded else ALL_OR_NONE
        default = default._replace(
            centre=graded and not bcm if self.centre is None else bool(self.centre)
        )
        return recipe, chosen_schedule(self.learning_rate, self.half_life, default)

    def _start(self, sample: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        sample = sample - sample.mean(axis=0) if self._schedule.centre else sample
        if self.init is None and isinstance(self._recipe.rule, rules.BCM):
            return rng.uniform(0.1, 0.5, shape) / (np.abs(sample).sum(axis=1).mean() or 1)
        usual = "sample" if isinstance(self._recipe.match, Distance) else "random"
        return given_start(usual if self.init is None else self.init, sample, shape, rng)

    def _default_updates(self) -> int:
        return 60_000 if isinstance(self._recipe.rule, rules.BCM) else 20_000


def _bcm_schedule(sample: Array) -> Schedule:
    """BCM is stable only while the weights move slowly beside the threshold."""
    return Schedule(0.001 / (np.vecdot(sample, sample).mean() or 1))


DETECTORS = {
    "hebb": {"rule": "hebb"},
    "oja": {"rule": "oja"},
    "normalised": {"rule": "hebb", "constraint": "unit-length"},
    "conditional": {"rule": "competitive", "competition": Clamped()},
    "bcm": {"rule": "bcm"},
}


class Detector(Layer):
    """Independent units under one of the classic rules.

    Parameters
    ----------
    rule : {"oja", "hebb", "normalised", "conditional", "bcm"} or Rule
        Oja's rule and normalised Hebb find the first principal component. Plain Hebb turns the
        same way but grows without bound, and raises `DivergenceError` when it overflows.
        Conditional PCA, with the unit always on, learns each input's probability. BCM becomes
        selective for one pattern.
    n_components, learning_rate, half_life, n_epochs, centre, init, random_state
        As for `Layer`.
    """

    def __init__(
        self,
        rule: str | rules.Rule = "oja",
        n_components: int = 1,
        *,
        learning_rate: float | None = None,
        half_life: float | None = None,
        n_epochs: int | None = None,
        centre: bool | None = None,
        init: str | ArrayLike | None = None,
        random_state: checks.Seed = None,
    ) -> None:
        self.rule = rule
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.half_life = half_life
        self.n_epochs = n_epochs
        self.centre = centre
        self.init = init
        self.random_state = random_state

    def _compose(self, sample: Array) -> tuple[Recipe, Schedule]:
        own = isinstance(self.rule, rules.Rule)
        pieces = {} if own else DETECTORS[checks.one_of("rule", self.rule, DETECTORS)]
        return Layer(**self.get_params(deep=False) | pieces)._compose(sample)

    def _start(self, sample: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        if self.rule == "conditional" and self.init is None:
            return given_start("sample", sample, shape, rng)
        return super()._start(sample, shape, rng)
