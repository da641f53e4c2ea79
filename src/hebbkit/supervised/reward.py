"""Learning from reward: the values of actions, and temporal-difference prediction."""

import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from sklearn.utils.validation import check_array

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, SEED, SHARE, Real
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import IncrementalModel, Model
from hebbkit.core.progress import Callback, Step
from hebbkit.data.door import as_floats

type Episode = tuple[Data, Data]


class _Bandits(NamedTuple):
    means: Array
    n_steps: int
    noise: float


class ActionValues(Model[_Bandits]):
    """Epsilon-greedy learners of ``Q += rate (reward - Q)``, any number of them side by side.

    Parameters
    ----------
    epsilon
        The chance of choosing at random. Ties are also broken at random.
    learning_rate
        By default 1 / n, so that each value is the mean of its rewards.
    initial_value
        The value of an action that has not been tried.

    Attributes
    ----------
    values_, counts_ : ndarray of shape (learners, actions)
        Each action's value Q, and how often it has been taken.
    optimal_, rewards_ : ndarray of shape (steps,)
        After `fit`: the share of learners that chose their best action, and the mean reward.
    generator_ : Generator
        The source of further random numbers.

    References
    ----------
    Sutton, R. S. and Barto, A. G. (2018). Reinforcement Learning: An Introduction, second edition,
    chapter 2. MIT Press.
    """

    epsilon: float = setting(SHARE, default=0.1, kw_only=False)
    learning_rate: float | None = setting(SHARE, default=None)
    initial_value: float = setting(Real(), default=0.0)
    random_state: checks.Seed = setting(SEED, default=None)

    values_: Array = state()
    counts_: Array = state()
    optimal_: Array = state(optional=True)
    rewards_: Array = state(optional=True)
    generator_: np.random.Generator = state()

    def fit(
        self,
        means: Data = None,
        y: None = None,
        *,
        n_steps: int = 1000,
        noise: float = 1.0,
        callback: Callback | None = None,
    ) -> Self:
        """Play a bandit with each learner, from the start.

        Parameters
        ----------
        means : array-like of shape (learners, actions)
            What each arm pays on average.
        y : None
        n_steps : int
            How many times each learner plays.
        noise : float
            The standard deviation of the Gaussian noise on each reward.
        callback : callable, optional
            It is given a `Progress` after each play, and stops learning by returning True.

        Returns
        -------
        self
        """
        return self._learn(means, y, callback, afresh=True, n_steps=n_steps, noise=noise)

    def start(self, n_actions: int, n_learners: int = 1) -> Self:
        """Forget everything, to `choose` and `update` step by step.

        Parameters
        ----------
        n_actions, n_learners : int

        Returns
        -------
        self
        """
        shape = checks.whole("n_learners", n_learners), checks.whole("n_actions", n_actions)
        checks.weight_count(n_learners * n_actions)
        with self._changing(afresh=True):
            self._start(_Bandits(np.broadcast_to(0.0, shape), n_steps=0, noise=0))
        return self

    def choose(self) -> Array:
        """Choose each learner's next action.

        Returns
        -------
        ndarray of shape (learners,)
        """
        self._ready()
        rng = self.generator_
        explores = rng.random((len(self.values_), 1)) < self.epsilon
        best = np.maximum.reduce(self.values_, axis=1, keepdims=True)
        allowed = explores | (self.values_ == best)
        return np.asarray(np.where(allowed, rng.random(allowed.shape), -1.0).argmax(axis=1))

    def update(self, actions: ArrayLike, rewards: ArrayLike) -> Self:
        """Learn from each learner's action and reward.

        Parameters
        ----------
        actions, rewards : array-like of shape (learners,)

        Returns
        -------
        self
        """
        self._ready()
        paid = _finite(rewards)
        taken = np.arange(len(self.values_)), np.asarray(actions)
        counts = self.counts_[taken] + 1
        rate = 1 / counts if self.learning_rate is None else self.learning_rate
        # In place, as copies would cost more than the update. Nothing can fail after this line.
        self.values_[taken] += (paid - self.values_[taken]) * rate
        self.counts_[taken] = counts
        return self

    def _accept(
        self, X: Data, y: None, first: bool, n_steps: int = 1000, noise: float = 1.0
    ) -> _Bandits:
        means = check_array(np.atleast_2d(X), dtype=float)
        return _Bandits(means, checks.whole("n_steps", n_steps, 1, 10**7), noise)

    def _start(self, given: _Bandits) -> None:
        self.values_ = np.full(given.means.shape, float(self.initial_value))
        self.counts_ = np.zeros(given.means.shape, int)
        self.generator_ = checks.generator(self.random_state)

    def _steps(self, given: _Bandits, watched: bool) -> Iterator[Step]:
        best = given.means.max(axis=1)
        learners = np.arange(len(best))
        optimal, mean_rewards = np.empty((2, given.n_steps))
        for step in range(given.n_steps):
            actions = self.choose()
            expected = given.means[learners, actions]
            rewards = expected + given.noise * self.generator_.standard_normal(len(best))
            self.update(actions, rewards)
            optimal[step] = np.count_nonzero(expected == best) / len(best)
            mean_rewards[step] = rewards.mean()
            self.optimal_ = optimal[: step + 1]
            self.rewards_ = mean_rewards[: step + 1]
            yield Step(step + 1, given.n_steps)

    def _current_weights(self) -> Array:
        return self.values_.copy()


class _Experience(NamedTuple):
    episodes: Iterator[Episode]
    n_episodes: int
    """0 if they come from a generator."""
    converge: bool


class TemporalDifference(IncrementalModel[_Experience]):
    """TD(lambda): learn ``V = w . x`` from ``delta_t = r_t + discount V_t - V_(t-1)``.

    An episode is a pair: features (steps, inputs), and the reward that arrives at each step. One
    more reward may follow, for reaching the end, where the value is 0.

    Parameters
    ----------
    trace_decay
        Lambda: how far back in an episode an error reaches.
    learning_rate
        What each error is multiplied by.
    discount
        What a reward is worth, as a share, for coming one step later.
    initial_weight
        Every weight's value at the start.

    Attributes
    ----------
    weights_ : ndarray of shape (inputs,)
    errors_ : list of ndarray
        Delta at each step and at the end, for each episode of the latest call.

    References
    ----------
    Sutton, R. S. (1988). Learning to predict by the methods of temporal differences. Machine
    Learning 3, 9-44.
    """

    trace_decay: float = setting(SHARE, default=0.0, kw_only=False)
    learning_rate: float = setting(POSITIVE, default=0.1)
    discount: float = setting(SHARE, default=1.0)
    initial_weight: float = setting(Real(), default=0.0)

    weights_: Array = state()
    errors_: list[Array] = state()

    def fit(
        self,
        episodes: Iterable[Episode] = (),
        y: None = None,
        *,
        converge: bool = False,
        callback: Callback | None = None,
    ) -> Self:
        """Learn from fresh weights. If this fails, the model stays as it was.

        Parameters
        ----------
        episodes : iterable of (features, rewards)
        y : None
        converge : bool
            Go in one step to the limit of repeating these episodes for ever.
        callback : callable, optional
            It is given a `Progress` after each episode, and stops learning by returning True. The
            episodes of a generator are counted as they come.

        Returns
        -------
        self
        """
        return self._learn(episodes, y, callback, afresh=True, converge=converge)

    def partial_fit(self, episodes: Iterable[Episode], y: None = None) -> Self:
        """Learn step by step through more episodes.

        Parameters
        ----------
        episodes : iterable of (features, rewards)
        y : None

        Returns
        -------
        self
        """
        return self._learn(episodes, y, None, afresh=False)

    def predict(self, X: Data) -> Array:
        """The value of each row of features.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)

        Returns
        -------
        ndarray of shape (rows,)
        """
        self._ready()
        return np.asarray(as_floats(self, X, "the features").dot(self.weights_))

    def _accept(
        self, X: Iterable[Episode], y: None, first: bool, converge: bool = False
    ) -> _Experience:
        count = operator.length_hint(X)
        episodes = iter(X)  # Each is taken only when it is due, as it may depend on the weights.
        if first:
            if (opening := next(episodes, None)) is None:
                raise InputError("There are no episodes.")
            as_floats(self, opening[0], "the features", reset=True)
            episodes = itertools.chain([opening], episodes)
        return _Experience(episodes, count, converge)

    def _start(self, given: _Experience) -> None:
        self.weights_ = np.full(self.n_features_in_, float(self.initial_weight))

    def _steps(self, given: _Experience, watched: bool) -> Iterator[Step]:
        if given.converge:
            self._converge(given.episodes)
            yield Step(1, 1)
            return
        self.errors_ = []
        for number, episode in enumerate(given.episodes, 1):
            errors = [0.0]
            with np.errstate(over="ignore", invalid="ignore"):
                for change, trace, reward in zip(*self._transitions(*episode), strict=True):
                    errors.append(reward + change @ self.weights_)
                    self.weights_ = self.weights_ + self.learning_rate * errors[-1] * trace
            checks.require_bounded(self.weights_[None])
            self.errors_.append(np.array(errors))
            yield Step(number, max(number, given.n_episodes))

    def _current_weights(self) -> Array:
        return self.weights_[None].copy()

    def _converge(self, episodes: Iterable[Episode]) -> None:
        each = [self._transitions(*episode) for episode in episodes]
        changes, traces, rewards = map(np.concatenate, zip(*each, strict=True))
        errors = rewards + changes @ self.weights_
        self.weights_ = self.weights_ - np.linalg.lstsq(traces.T @ changes, traces.T @ errors)[0]
        self.errors_ = [np.append(0, reward + change @ self.weights_) for change, _, reward in each]

    def _transitions(self, features: Data, rewards: Data) -> tuple[Array, Array, Array]:
        """For each transition: the change of the features, the eligibility trace and the reward."""
        X = as_floats(self, features, "the features")
        paid = _finite(rewards)
        if paid.shape not in ((len(X),), (len(X) + 1,)):
            raise InputError(f"An episode of {len(X)} steps needs as many rewards, or one more.")
        changes = float(self.discount) * np.vstack([X[1:], 0 * X[:1]]) - X
        traces = lfilter([1], [1, -self.discount * self.trace_decay], X, axis=0)
        return changes, traces, np.append(paid, 0)[1 : len(X) + 1]


def _finite(rewards: ArrayLike) -> Array:
    values = np.asarray(rewards, float)
    if not np.isfinite(values).all():
        raise InputError("Rewards must be finite.")
    return values
