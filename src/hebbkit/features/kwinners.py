"""k-winners learning, and choosing its size by description length."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammaln, logsumexp
from sklearn.base import clone
from sklearn.utils.validation import check_array, check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.competition import Conscience
from hebbkit.core.constraints import Constraint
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
    n_components : int
    n_winners : int, optional
        By default 2.
    conscience : float
        The handicap per share of wins above the fair one, relative to the range of the data.
    frequency_rate : float
        How fast the running shares of wins change.
    learning_rate : float
        Low rates tend to leave units stuck on mixtures of causes.
    n_epochs : int, optional
        By default, enough for 450 patterns per unit.
    random_state : int, Generator or RandomState, optional

    Examples
    --------
    >>> from hebbkit.patterns import bars
    >>> round(KWinners(10, 2, random_state=0).fit(bars()).description_length(bars()), 3)
    15.748
    """

    def __init__(
        self,
        n_components: int = 10,
        n_winners: int | None = None,
        *,
        conscience: float = 10.0,
        frequency_rate: float = 0.01,
        learning_rate: float = 0.1,
        n_epochs: int | None = None,
        random_state: checks.Seed = None,
    ) -> None:
        self.n_components = n_components
        self.n_winners = n_winners
        self.conscience = conscience
        self.frequency_rate = frequency_rate
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.random_state = random_state

    def inverse_transform(self, Y: Data) -> Array:
        """The pattern that each code stands for: at each input, the winners' largest weight."""
        check_is_fitted(self)
        codes = check_array(Y) > 0
        if codes.shape[1] != len(self.weights_):
            raise InputError(
                f"Y has {codes.shape[1]} columns, but there are {len(self.weights_)} units."
            )
        out = np.full((len(codes), self.weights_.shape[1]), self.weights_.min())
        for active, weights in zip(codes.T, self.weights_, strict=True):
            out[active] = np.maximum(out[active], weights)
        return out

    def description_length(self, X: Data) -> float:
        """Bits per 0/1 pattern to send the units, each pattern's winners, and its wrong pixels."""
        rows = as_floats(self, X, "X")
        if not np.isin(rows, (0, 1)).all():
            raise InputError("Description length is defined for patterns of 0s and 1s.")
        (n, size), n_units = rows.shape, len(self.weights_)
        codes = np.asarray(self.transform(X))
        wrong = ((self.inverse_transform(codes) > 0.5) != rows).sum(axis=1)
        errors = math.log2(size + 1) + _log2_choose(size, wrong).mean()
        return float(n_units * size / n + _log2_choose(n_units, self._k()) + errors)

    def _k(self) -> int:
        count = checks.whole("n_components", self.n_components)
        return checks.whole(
            "n_winners", min(2, count) if self.n_winners is None else self.n_winners, 1, count
        )

    def _compose(self, sample: Array) -> tuple[Recipe, Schedule]:
        strength = checks.real("conscience", self.conscience) * np.ptp(sample)
        competition = Conscience(self._k(), strength, self.frequency_rate)
        rate = checks.real("learning_rate", self.learning_rate, above=0, at_most=1)
        return Recipe(Projection(), competition, Competitive(), Constraint()), Schedule(rate)

    def _start(self, sample: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        return np.asarray(sample.min() + np.ptp(sample) * rng.uniform(0.25, 0.75, shape))

    def _default_updates(self) -> int:
        return 450 * len(self.weights_)


def shortest_code(
    X: Data,
    n_components: Sequence[int],
    n_winners: Sequence[int],
    n_restarts: int = 3,
    **settings: Any,
) -> tuple[KWinners, pl.DataFrame]:
    """The `KWinners` with the least description length, and each size's best of `n_restarts`."""
    model = KWinners(**settings)
    seeds = checks.generator(model.random_state).integers(
        2**31, size=checks.whole("n_restarts", n_restarts)
    )
    sizes = [(units, k) for units, k in itertools.product(n_components, n_winners) if k <= units]
    if not sizes:
        raise InputError("No n_winners is within any n_components.")

    def best(size: tuple[int, int]) -> tuple[float, KWinners]:
        tries = (
            clone(model)
            .set_params(n_components=size[0], n_winners=size[1], random_state=int(s))
            .fit(X)
            for s in seeds
        )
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
