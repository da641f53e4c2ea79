"""Kosko's bidirectional associative memory."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from hebbkit.core import checks
from hebbkit.core.allowed import Whole
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.damage import Lesionable
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import PairModel
from hebbkit.core.progress import Step
from hebbkit.core.rules.batch import dense
from hebbkit.data.door import as_floats, as_pairs
from hebbkit.memory.attractor import Settling, in_step, settle
from hebbkit.memory.coding import cues_to_bipolar, to_bipolar
from hebbkit.memory.scoring import recall_score


class BidirectionalMemory(Lesionable[tuple[Array, Array]], PairModel[tuple[Array, Array]]):
    """Two layers of -1/+1 units that recall each other through one matrix, ``W = sum(y x^T)``.

    Recall alternates ``y = sign(W x)`` and ``x = sign(W^T y)``, which never raises ``-y W x``, so
    it also cleans up the cue (Kosko, 1988). Either side may be 0/1 instead.

    Parameters
    ----------
    max_sweeps
        The most times that recall goes there and back.

    Attributes
    ----------
    weights_ : ndarray of shape (y units, x units)
    binary_ : tuple of two bools
        Whether the x side, and the y side, came as 0/1.
    damage_ : tuple
        The lesions so far.

    References
    ----------
    Kosko, B. (1988). Bidirectional associative memories. IEEE Transactions on Systems, Man, and
    Cybernetics 18, 49-60.

    Examples
    --------
    >>> net = BidirectionalMemory().fit([[1, 1, -1, -1], [1, -1, 1, -1]], [[1, -1], [1, 1]])
    >>> net.recall(y=[[1, 1]])[0]
    array([[ 1., -1.,  1., -1.]])
    """

    max_sweeps: int = setting(Whole(), default=60)

    weights_: Array = state()
    binary_: tuple[bool, bool] = state()

    def recall(self, x: Data = None, y: Data = None) -> tuple[Array, Array]:
        """Both sides of the pair that cues for one side settle into.

        Parameters
        ----------
        x : array-like of shape (cues, x units), optional
        y : array-like of shape (cues, y units), optional
            Give cues for exactly one of the sides.

        Returns
        -------
        x, y : ndarray
        """
        first, second = np.hsplit(self.settle(x, y).states, [self.weights_.shape[1]])
        return first, second

    def predict(self, X: Data) -> Array:
        """The y side of what cues for the x side settle into.

        Parameters
        ----------
        X : array-like of shape (cues, x units)

        Returns
        -------
        ndarray of shape (cues, y units)
        """
        return self.recall(X)[1]

    def score(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """The mean correlation between each recalled pattern and its target.

        Parameters
        ----------
        X : array-like of shape (cues, x units)
        y : array-like of shape (cues, y units)
        sample_weight : array-like of shape (cues,), optional
            How much each cue counts.

        Returns
        -------
        float
        """
        return recall_score(self.predict(X), y, sample_weight)

    def settle(self, x: Data = None, y: Data = None, record: bool = False) -> Settling:
        """Let cues for one side settle.

        Parameters
        ----------
        x : array-like of shape (cues, x units), optional
        y : array-like of shape (cues, y units), optional
            Give cues for exactly one of the sides.
        record : bool
            Whether to keep every sweep's state and energy.

        Returns
        -------
        Settling
            Each state is the x side followed by the y side.
        """
        self._ready()
        if (x is None) == (y is None):
            raise InputError("Give cues for one side: x or y.")
        weights = self.weights_
        n_y, n_x = weights.shape
        sides = slice(0, n_x), slice(n_x, None)
        side = int(x is None)
        cues = as_floats(self, x, "the cues") if y is None else check_array(y, dtype=weights.dtype)
        if y is not None and cues.shape[1] != n_y:
            raise InputError(f"The cues have {cues.shape[1]} units, but the y side has {n_y}.")
        states = np.zeros((len(cues), n_x + n_y), weights.dtype)
        states[:, sides[side]] = cues_to_bipolar(cues, self.binary_[side], None)
        free = np.ones(states.shape, bool)
        dead = n_x + self._dead_units()
        states[:, dead] = free[:, dead] = 0

        def there_and_back(rows: Array) -> Array:
            now = states[rows]
            for target in (1 - side, side):
                fields = now[:, sides[1 - target]] @ (weights.T if target else weights)
                now[:, sides[target]] = _sign_or_keep(fields, now[:, sides[target]])
            return np.asarray(now)

        sweep = in_step(states, free, there_and_back)
        result = settle(states, sweep, self.max_sweeps, record=record)
        if (path := result.trajectory) is not None:
            energy = -np.vecdot(path[..., sides[0]] @ weights.T, path[..., sides[1]])
            result = dataclasses.replace(result, energy=energy)
        for array in (states,) if path is None else (states, path):
            np.maximum(array, np.repeat(np.where(self.binary_, 0, -1), (n_x, n_y)), out=array)
        return result

    def _accept(self, X: Data, y: Data, first: bool) -> tuple[Array, Array]:
        cues, targets, _ = as_pairs(self, X, y, reset=first)
        cues, targets = (dense(p).astype(float_type(cues, targets)) for p in (cues, targets))
        checks.weight_count(cues.shape[1] * targets.shape[1])
        if not first:
            checks.target_units(targets, len(self.weights_))
        cues, x_binary = to_bipolar(cues, None if first else self.binary_[0], "The cues")
        targets, y_binary = to_bipolar(targets, None if first else self.binary_[1], "The targets")
        self.binary_ = x_binary, y_binary
        return cues, targets

    def _steps(self, given: tuple[Array, Array], watched: bool) -> Iterator[Step]:
        cues, targets = given
        self.weights_ = targets.T @ cues + getattr(self, "weights_", 0)
        self._keep_damage()
        yield Step(1, 1)


def _sign_or_keep(fields: Array, states: Array) -> Array:
    """The sign of each field; where it is zero, the present state, or +1 for a blank unit."""
    return np.asarray(np.sign(np.where(fields != 0, fields, states + 0.5)))
