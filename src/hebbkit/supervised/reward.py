"""Learning from reward: the values of actions, and temporal-difference prediction."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from sklearn.utils.validation import check_array

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, all_or_nothing
from hebbkit.data.door import as_floats


class ActionValues(Estimator):
    """Epsilon-greedy learners of ``Q += rate (reward - Q)``, any number of them side by side.

    Parameters
    ----------
    epsilon : float
        The chance of choosing at random. Ties are also broken at random.
    learning_rate : float, optional
        By default 1 / n, so that each value is the mean of its rewards.
    initial_value : float
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    values_, counts_ : ndarray of shape (learners, actions)
    optimal_, rewards_ : ndarray of shape (steps,)
        After `fit`: the share of learners that chose their best action, and the mean reward.
    """

    def __init__(
        self,
        epsilon: float = 0.1,
        *,
        learning_rate: float | None = None,
        initial_value: float = 0.0,
        random_state: checks.Seed = None,
    ) -> None:
        self.epsilon = epsilon
        self.learning_rate = learning_rate
        self.initial_value = initial_value
        self.random_state = random_state

    def start(self, n_actions: int, n_learners: int = 1) -> Self:
        """Forget everything, to `choose` and `update` step by step."""
        shape = checks.whole("n_learners", n_learners), checks.whole("n_actions", n_actions)
        checks.weight_count(n_learners * n_actions)
        self.values_ = np.full(shape, checks.real("initial_value", self.initial_value))
        self.counts_, self._rng = np.zeros(shape, int), checks.generator(self.random_state)
        return self

    def choose(self) -> Array:
        """Each learner's next action."""
        explore = self._rng.random((len(self.values_), 1)) < checks.share("epsilon", self.epsilon)
        allowed = explore | (self.values_ == self.values_.max(axis=1, keepdims=True))
        return np.asarray(np.where(allowed, self._rng.random(allowed.shape), -1).argmax(axis=1))

    def update(self, actions: Any, rewards: ArrayLike) -> Self:
        """Learn from each learner's action and reward."""
        if not np.isfinite(rewards).all():
            raise InputError("Rewards must be finite.")
        given = (
            None
            if self.learning_rate is None
            else checks.share("learning_rate", self.learning_rate)
        )
        taken = np.arange(len(self.values_)), actions
        self.counts_[taken] += 1
        self.values_[taken] += (rewards - self.values_[taken]) * (
            1 / self.counts_[taken] if given is None else given
        )
        return self

    @all_or_nothing
    def fit(
        self, means: ArrayLike, y: object = None, *, n_steps: int = 1000, noise: float = 1.0
    ) -> Self:
        """Play bandits whose arms pay these (learners, actions) means, plus Gaussian noise."""
        arms = check_array(np.atleast_2d(means), dtype=float)
        self.start(arms.shape[1], len(arms))
        best, learners = arms.max(axis=1), np.arange(len(arms))
        self.optimal_, self.rewards_ = np.empty((2, checks.whole("n_steps", n_steps, 1, 10**7)))
        for step in range(n_steps):
            paid = arms[learners, actions := self.choose()]
            self.update(actions, rewards := paid + noise * self._rng.standard_normal(len(arms)))
            self.optimal_[step], self.rewards_[step] = np.mean(paid == best), rewards.mean()
        return self


class TemporalDifference(Estimator):
    """TD(lambda): learn ``V = w . x`` from ``delta_t = r_t + discount V_t - V_(t-1)``.

    After Sutton (1988).
    An episode is a pair: features (steps, inputs), and the reward that arrives at each step. One
    more reward may follow, for reaching the end, where the value is 0.

    Parameters
    ----------
    trace_decay : float
        Lambda.
    learning_rate, discount, initial_weight : float

    Attributes
    ----------
    weights_ : ndarray
    errors_ : list of ndarray
        Delta at each step and at the end, for each episode of the latest call.
    """

    def __init__(
        self,
        trace_decay: float = 0.0,
        *,
        learning_rate: float = 0.1,
        discount: float = 1.0,
        initial_weight: float = 0.0,
    ) -> None:
        self.trace_decay = trace_decay
        self.learning_rate = learning_rate
        self.discount = discount
        self.initial_weight = initial_weight

    @all_or_nothing
    def fit(
        self, episodes: Iterable[tuple[Data, Data]], y: object = None, *, converge: bool = False
    ) -> Self:
        """Learn from fresh weights. `converge` gives the limit of repeating the set for ever."""
        self.__dict__.pop("weights_", None)
        if not converge:
            return self.partial_fit(episodes)
        parts = [self._prepare(*episode) for episode in episodes]
        if not parts:
            raise InputError("There are no episodes.")
        changes, traces, rewards = map(np.concatenate, zip(*parts, strict=True))
        self.weights_: Array = (
            self.weights_
            - np.linalg.lstsq(traces.T @ changes, traces.T @ (rewards + changes @ self.weights_))[0]
        )
        self.errors_ = [np.append(0, r + change @ self.weights_) for change, _, r in parts]
        return self

    @all_or_nothing
    def partial_fit(self, episodes: Iterable[tuple[Data, Data]], y: object = None) -> Self:
        """Learn step by step through more episodes."""
        rate, self.errors_ = checks.real("learning_rate", self.learning_rate, above=0), []
        for episode in episodes:
            steps, errors = zip(*self._prepare(*episode), strict=True), [0.0]
            with np.errstate(over="ignore", invalid="ignore"):
                for change, trace, reward in steps:
                    errors.append(reward + change @ self.weights_)
                    self.weights_ = self.weights_ + rate * errors[-1] * trace
            checks.require_bounded(self.weights_[None])
            self.errors_.append(np.array(errors))
        return self

    def predict(self, X: Data) -> Array:
        """The value of each row of features."""
        return np.asarray(as_floats(self, X, "the features") @ self.weights_)

    def _prepare(self, features: Data, rewards: Data) -> tuple[Array, Array, Array]:
        """For each transition: the change of the features, the eligibility trace and the reward."""
        first = not hasattr(self, "weights_")
        X, paid = (
            as_floats(self, features, "the features", reset=first),
            check_array(rewards, ensure_2d=False),
        )
        if paid.shape not in ((len(X),), (len(X) + 1,)):
            raise InputError(f"An episode of {len(X)} steps needs as many rewards, or one more.")
        if first:
            self.weights_ = np.full(X.shape[1], checks.real("initial_weight", self.initial_weight))
        discount, decay = (
            checks.share("discount", self.discount),
            checks.share("trace_decay", self.trace_decay),
        )
        traces = lfilter([1], [1, -discount * decay], X, axis=0)
        return (
            discount * np.vstack([X[1:], 0 * X[:1]]) - X,
            traces,
            np.append(paid, 0)[1 : len(X) + 1],
        )
