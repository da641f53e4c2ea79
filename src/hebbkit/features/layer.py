"""A layer composed of pieces, and the classic single detectors."""

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import lateral  # noqa: F401 (Its competitions are known by name once imported.)
from hebbkit.core.allowed import FLAG, POSITIVE, PieceOf, Whole
from hebbkit.core.arrays import Array
from hebbkit.core.competition import Clamped, Competition
from hebbkit.core.constraints import Constraint, UnitLength
from hebbkit.core.declarations import setting, state
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.matching import Match
from hebbkit.core.rules import BCM, Competitive, Hebb, Oja, Rule
from hebbkit.features.base import INIT, LayerBase, chosen_schedule, chosen_weights
from hebbkit.features.recipes import RecipeOf

GRADED = Schedule(0.15, 400, relative=True)
"""The default for linear units, whose weight changes grow with the square of the input."""
ALL_OR_NONE = Schedule(0.1, 1000)


class _Composed(LayerBase):
    """A layer whose `rule` is a setting, and whose defaults are those that its pieces declare.

    Parameters
    ----------
    centre
        Whether to subtract the running mean from the input. By default, for linear units.
    init
        The weights to start from: "random" directions, a "sample" of rows, or (units, features).
        By default, those that the rule or else the match asks for.
    """

    learning_rate: float | None = setting(POSITIVE, default=None)
    half_life: float | None = setting(POSITIVE, default=None)
    centre: bool | None = setting(FLAG, default=None, fixed=True)
    init: str | ArrayLike | None = setting(INIT, default=None)

    initial_mean_square_: float = state()

    def _recipe_with(self, rule: str | Rule) -> Recipe:
        raise NotImplementedError

    def _recipe(self) -> Recipe:
        return self._recipe_with(self.started_with_["rule"])

    def _require_fixed_settings(self) -> None:
        """Let a rule take over from another if the state suits it as well."""
        if self.rule is not self.started_with_["rule"]:
            old = self._recipe()
            new = self._recipe_with(self.rule)
            keep_no_state = old.rule.is_local and new.rule.is_local
            same_input = self._is_centred(old) == self._is_centred(new)
            if same_input and (keep_no_state or type(old.rule) is type(new.rule)):
                self.started_with_ = self.started_with_ | {"rule": self.rule}
        super()._require_fixed_settings()

    def _is_centred(self, recipe: Recipe) -> bool:
        usual = recipe.competition.graded and recipe.rule.centred
        return usual if self.centre is None else bool(self.centre)

    def _schedule(self, recipe: Recipe) -> Schedule:
        default = GRADED if recipe.competition.graded else ALL_OR_NONE
        if rate := recipe.rule.default_rate(self.initial_mean_square_):
            default = Schedule(rate)
        default = default._replace(centre=self._is_centred(recipe))
        return chosen_schedule(self.learning_rate, self.half_life, default)

    def _measure_input(self, sample: Array) -> None:
        self.initial_mean_square_ = float(np.einsum("ij,ij", sample, sample)) / len(sample)

    def _initial_weights(self, sample: Array, n_units: int, rng: np.random.Generator) -> Array:
        recipe = self._recipe()
        sample = sample - sample.mean(axis=0) if self._is_centred(recipe) else sample
        init = recipe.rule.initial_weights(sample, n_units, rng) if self.init is None else self.init
        return chosen_weights(recipe.match.init if init is None else init, sample, n_units, rng)


class Layer(_Composed):
    """Units built from four choices, which learn pattern by pattern at compiled speed.

    Each choice is a name or an object, which may be of a class that you wrote.

    Parameters
    ----------
    match
        How a unit's weights and the input make its net input.
    competition
        How the net inputs become activities.
    rule
        How the weights change. Between calls of `partial_fit`, it can change its parameters, or
        change from one `LocalRule` to another.
    constraint
        What bounds the weights after each pattern.

    Attributes
    ----------
    weights_, components_ : ndarray of shape (units, features)
    mean_ : ndarray of shape (features,)
        The running mean that is subtracted from the input; zeros if it is not centred.
    mean_square_ : float
        The running mean of the input's squared length, after centring and scaling.
    competition_state_, rule_state_ : ndarray
        Such as lateral weights, win frequencies or BCM's thresholds.
    n_samples_seen_ : int
        The number of patterns presented.
    initial_mean_square_ : float
        The mean squared length of the first rows, to which a rule may fit its default rate.

    References
    ----------
    Hertz, J., Krogh, A. and Palmer, R. G. (1991). Introduction to the Theory of Neural
    Computation, chapters 8 and 9. Addison-Wesley.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 2)) * [3, 1]
    >>> np.abs(Layer(rule="oja", random_state=0).fit(X).components_).round(1)
    array([[1., 0.]])
    """

    n_components: int = setting(Whole(), default=1, kw_only=False, fixed=True)
    match: str | Match = setting(PieceOf(Match), default="dot")
    competition: str | Competition = setting(PieceOf(Competition), default="none", fixed=True)
    rule: str | Rule = setting(PieceOf(Rule), default="oja", fixed=True)
    constraint: str | Constraint = setting(PieceOf(Constraint), default="none")

    def _check_together(self) -> None:
        Competition.of(self.competition).check_size(self.n_components)

    def _recipe_with(self, rule: str | Rule) -> Recipe:
        competition = Competition.of(self.started_with_["competition"])
        constraint = Constraint.of(self.constraint)
        return Recipe(Rule.of(rule), competition, constraint, Match.of(self.match))


class _Conditional(Competitive):
    """Conditional PCA, which starts from rows because its weights are probabilities."""

    def initial_weights(self, rows: Array, n_units: int, rng: np.random.Generator) -> Array:
        return chosen_weights("sample", rows, n_units, rng)


DETECTORS = RecipeOf(
    {
        "hebb": Recipe(Hebb()),
        "oja": Recipe(Oja()),
        "normalised": Recipe(Hebb(), constraint=UnitLength()),
        "conditional": Recipe(_Conditional(), Clamped()),
        "bcm": Recipe(BCM()),
    }
)


class Detector(_Composed):
    """Independent units under one of the classic rules.

    Parameters
    ----------
    rule
        Oja's rule and normalised Hebb find the first principal component. Plain Hebb turns the
        same way but grows without bound, and raises `DivergenceError` when it overflows.
        Conditional PCA, with the unit always on, learns each input's probability. BCM becomes
        selective for one pattern.

    Attributes
    ----------
    weights_, components_ : ndarray of shape (units, features)
    mean_ : ndarray of shape (features,)
        The running mean that is subtracted from the input; zeros if it is not centred.
    mean_square_ : float
        The running mean of the input's squared length, after centring and scaling.
    competition_state_, rule_state_ : ndarray
        Such as lateral weights, win frequencies or BCM's thresholds.
    n_samples_seen_ : int
        The number of patterns presented.
    initial_mean_square_ : float
        The mean squared length of the first rows, to which a rule may fit its default rate.

    References
    ----------
    Oja, E. (1982). A simplified neuron model as a principal component analyzer. Journal of
    Mathematical Biology 15, 267-273.

    Bienenstock, E. L., Cooper, L. N. and Munro, P. W. (1982). Theory for the development of neuron
    selectivity. Journal of Neuroscience 2, 32-48.
    """

    rule: str | Rule = setting(DETECTORS, default="oja", kw_only=False, fixed=True)
    n_components: int = setting(Whole(), default=1, kw_only=False, fixed=True)

    def _recipe_with(self, rule: str | Rule) -> Recipe:
        return DETECTORS.recipe(rule)
