"""Kosko's bidirectional associative memory."""

import dataclasses
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, Lesionable, all_or_nothing
from hebbkit.data.door import as_floats, as_pairs
from hebbkit.memory.attractor import Settling, in_step, settle
from hebbkit.memory.coding import cues_to_bipolar, to_bipolar
from hebbkit.memory.hopfield import sign_or_keep
from hebbkit.memory.wiring import dense
from hebbkit.similarity import correlation


class BidirectionalMemory(Lesionable, Estimator):
    """Two layers of -1/+1 units that recall each other through one matrix, ``W = sum(y x^T)``.

    Recall alternates ``y = sign(W x)`` and ``x = sign(W^T y)``, which never raises ``-y W x``, so
    it also cleans up the cue (Kosko, 1988). Either side may be 0/1 instead.

    Examples
    --------
    >>> net = BidirectionalMemory().fit([[1, 1, -1, -1], [1, -1, 1, -1]], [[1, -1], [1, 1]])
    >>> net.recall(y=[[1, 1]])[0]
    array([[ 1., -1.,  1., -1.]])
    """

    def __init__(self, *, max_sweeps: int = 60) -> None:
        self.max_sweeps = max_sweeps

    @all_or_nothing
    def fit(self, X: Data, y: Data) -> Self:
        """Store pairs of rows, forgetting anything stored before."""
        return self._add(X, y, first=True)

    @all_or_nothing
    def partial_fit(self, X: Data, y: Data) -> Self:
        """Store more pairs. If this fails, the memory stays as it was."""
        return self._add(X, y, first=not hasattr(self, "weights_"))

    def recall(self, x: Data = None, y: Data = None) -> tuple[Array, Array]:
        """Both sides of the pair that cues for one side settle into."""
        first, second = np.hsplit(self.settle(x, y).states, [self.weights_.shape[1]])
        return first, second

    def predict(self, X: Data) -> Array:
        """The y side of what cues for the x side settle into."""
        return self.recall(X)[1]

    def score(self, X: Data, y: Data) -> float:
        """The mean correlation between each recalled pattern and its target."""
        return float(np.mean(correlation(self.predict(X), y)))

    def settle(self, x: Data = None, y: Data = None, record: bool = False) -> Settling:
        """Let cues for one side settle. Each state is the x side followed by the y side."""
        check_is_fitted(self)
        if (x is None) == (y is None):
            raise InputError("Give cues for one side: x or y.")
        weights, (n_y, n_x) = self.weights_, self.weights_.shape
        sides, side = (slice(0, n_x), slice(n_x, None)), int(x is None)
        cues = as_floats(self, x, "the cues") if y is None else check_array(y, dtype=weights.dtype)
        if y is not None and cues.shape[1] != n_y:
            raise InputError(f"The cues have {cues.shape[1]} units, but the y side has {n_y}.")
        states = np.zeros((len(cues), n_x + n_y), weights.dtype)
        states[:, sides[side]] = cues_to_bipolar(cues, self._binary[side], None)
        free, dead = np.ones(states.shape, bool), n_x + self._dead_units()
        states[:, dead], free[:, dead] = 0, False

        def there_and_back(rows: Array) -> Array:
            now = states[rows]
            for target in (1 - side, side):
                fields = now[:, sides[1 - target]] @ (weights.T if target else weights)
                now[:, sides[target]] = sign_or_keep(fields, now[:, sides[target]], 0)
            return np.asarray(now)

        result = settle(
            states, in_step(states, free, there_and_back), self.max_sweeps, record=record
        )
        if (path := result.trajectory) is not None:
            energy = -np.vecdot(path[..., sides[0]] @ weights.T, path[..., sides[1]])
            result = dataclasses.replace(result, energy=energy)
        for array in (states,) if path is None else (states, path):
            np.maximum(array, np.repeat(np.where(self._binary, 0, -1), (n_x, n_y)), out=array)
        return result

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _add(self, X: Data, y: Data, first: bool) -> Self:
        cues, targets, _ = as_pairs(self, X, y, reset=first)
        cues, targets = (dense(p).astype(float_type(cues, targets)) for p in (cues, targets))
        checks.weight_count(cues.shape[1] * targets.shape[1])
        if not first and targets.shape[1] != len(self.weights_):
            raise InputError(
                f"The targets have {targets.shape[1]} units, not {len(self.weights_)}."
            )
        cues, x_binary = to_bipolar(cues, None if first else self._binary[0], "The cues")
        targets, y_binary = to_bipolar(targets, None if first else self._binary[1], "The targets")
        self._binary: tuple[bool, bool] = x_binary, y_binary
        self.weights_: Array = targets.T @ cues + (0 if first else self.weights_)
        self._damage = () if first else self._damage
        self._keep_damage()
        return self
