"""k-winners learning, and choosing its size by description length."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammaln, logsumexp
from sklearn.base import clone

from hebbkit.core import checks
from hebbkit.core.allowed import SHARE, Real, Whole
from hebbkit.core.arrays import Array, Data
from hebbkit.core.competition import Conscience
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.loop import Recipe, Schedule
from hebbkit.core.matching import Projection
from hebbkit.core.rules import Competitive
from hebbkit.core.threads import parallel_map, thread_count
from hebbkit.data.door import as_floats
from hebbkit.features.base import LayerBase


class KWinners(LayerBase):
    """The k best-matching units win and learn by conditional PCA, so each finds one cause.

    Several winners can share a pattern between them, which makes the code combinatorial.

    Parameters
    ----------
    n_winners
        How many units win each pattern. By default 2, or 1 for a single unit.
    conscience
        The handicap per share of wins above the fair one, relative to the range of the data.
    frequency_rate
        How fast the running shares of wins change.
    learning_rate
        Low rates tend to leave units stuck on mixtures of causes.
    n_epochs
        Shuffled passes in `fit`. By default, enough for 450 patterns per unit.

    Attributes
    ----------
    weights_, components_ : ndarray of shape (units, features)
    competition_state_ : ndarray
        Each unit's running share of wins.
    mean_, mean_square_, rule_state_, n_samples_seen_
        As for `Layer`.
    input_range_ : float
        The largest value in the first rows, less the smallest.

    References
    ----------
    O'Reilly, R. C. and Munakata, Y. (2000). Computational Explorations in Cognitive Neuroscience,
    chapter 4. MIT Press.

    Examples
    --------
    >>> from hebbkit.patterns import bars
    >>> round(KWinners(10, 2, random_state=0).fit(bars()).description_length(bars()), 3)
    15.748
    """

    n_components: int = setting(Whole(), default=10, kw_only=False, fixed=True)
    n_winners: int | None = setting(Whole(), default=None, kw_only=False)
    conscience: float = setting(Real(), default=10.0)
    frequency_rate: float = setting(SHARE, default=0.01)
    learning_rate: float = setting(Real(above=0, at_most=1), default=0.1)

    input_range_: float = state()

    def inverse_transform(self, Y: Data) -> Array:
        """The pattern that each code stands for: at each input, the winners' largest weight.

        Parameters
        ----------
        Y : array-like of shape (rows, units)

        Returns
        -------
        ndarray of shape (rows, features)
        """
        codes = self._codes(Y) > 0
        out = np.full((len(codes), self.weights_.shape[1]), self.weights_.min())
        for active, weights in zip(codes.T, self.weights_, strict=True):
            out[active] = np.maximum(out[active], weights)
        return out

    def description_length(self, X: Data) -> float:
        """The cost of sending the units, each pattern's winners, and its wrong pixels.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Patterns of 0s and 1s.

        Returns
        -------
        float
            Bits per pattern.
        """
        self._ready()
        rows = as_floats(self, X, "X")
        if not np.isin(rows, (0, 1)).all():
            raise InputError("Description length is defined for patterns of 0s and 1s.")
        n_units, size = self.weights_.shape
        codes = np.asarray(self.transform(X))
        wrong = ((self.inverse_transform(codes) > 0.5) != rows).sum(axis=1)
        errors = math.log2(size + 1) + _log2_choose(size, wrong).mean()
        return float(n_units * size / len(rows) + _log2_choose(n_units, self._k()) + errors)

    def _k(self) -> int:
        return self.n_winners or min(2, self.started_with_["n_components"])

    def _check_together(self) -> None:
        checks.whole("n_winners", self.n_winners or 1, 1, self.n_components)

    def _recipe(self) -> Recipe:
        strength = self.conscience * self.input_range_
        competition = Conscience(self._k(), strength, self.frequency_rate)
        return Recipe(Competitive(), competition, match=Projection())

    def _schedule(self, recipe: Recipe) -> Schedule:
        return Schedule(self.learning_rate)

    def _measure_input(self, sample: Array) -> None:
        self.input_range_ = float(np.ptp(sample))

    def _initial_weights(self, sample: Array, n_units: int, rng: np.random.Generator) -> Array:
        shares = rng.uniform(0.25, 0.75, (n_units, sample.shape[1]))
        return np.asarray(sample.min() + self.input_range_ * shares)

    def _default_patterns(self, recipe: Recipe) -> int:
        return 450 * self.n_components


def shortest_code(
    X: Data,
    n_components: Sequence[int],
    n_winners: Sequence[int],
    n_restarts: int = 3,
    **settings: Any,
) -> tuple[KWinners, pl.DataFrame]:
    """Find the size of `KWinners` that describes some patterns in the fewest bits.

    Parameters
    ----------
    X : array-like of shape (rows, features)
        Patterns of 0s and 1s.
    n_components, n_winners : sequence of int
        The numbers of units and of winners to try, in every combination.
    n_restarts : int
        How many seeds to try for each size.
    **settings
        Other settings of `KWinners`.

    Returns
    -------
    best : KWinners
        The fitted model with the least description length.
    table : polars.DataFrame
        The least description length of each size.
    """
    model = KWinners(**settings)
    checks.whole("n_restarts", n_restarts)
    seeds = checks.generator(model.random_state).integers(2**31, size=n_restarts).tolist()
    sizes = [(units, k) for units, k in itertools.product(n_components, n_winners) if k <= units]
    if not sizes:
        raise InputError("No n_winners is within any n_components.")

    def best(size: tuple[int, int]) -> tuple[float, KWinners]:
        sized = clone(model).set_params(n_components=size[0], n_winners=size[1])
        tries = (clone(sized).set_params(random_state=seed).fit(X) for seed in seeds)
        return min(((net.description_length(X), net) for net in tries), key=lambda pair: pair[0])

    results = parallel_map(best, sizes, thread_count())
    rows = [(*size, bits) for size, (bits, _) in zip(sizes, results, strict=True)]
    table = pl.DataFrame(rows, ["n_components", "n_winners", "bits"], orient="row")
    return min(results, key=lambda pair: pair[0])[1], table


def bits_back(costs: Data) -> Any:
    """The cost, in bits, of a pattern that has several codes with these costs in bits.

    Choosing among them at random earns the choice's entropy back (Hinton and Zemel, 1993).

    >>> float(bits_back([5, 5]))
    4.0
    """
    return -logsumexp(-np.asarray(costs, float) * math.log(2), axis=-1) / math.log(2)


def _log2_choose(n: int, k: Any) -> Any:
    return (gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)) / math.log(2)
