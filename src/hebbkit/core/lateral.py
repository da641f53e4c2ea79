"""Competition through lateral inhibition that itself learns, so that outputs decorrelate."""

from typing import Any, ClassVar

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.competition import Competition


class Lateral(Competition):
    """Linear units that settle to ``y = h - L y``. The state is L, which starts at zero."""

    graded: ClassVar[bool] = True

    def initial_state(self, n_units: int) -> Array:
        return np.zeros((n_units, n_units))

    def compete(self, net: Array, y: Array, state: Array) -> None:
        # Gaussian elimination: for a few units, a library solver's overhead would dominate.
        size, system = len(y), state.copy()
        for i in range(size):
            y[i] = net[i]
            system[i, i] += 1
        for i in range(size):
            for row in range(i + 1, size):
                factor = system[row, i] / system[i, i]
                y[row] -= factor * y[i]
                for column in range(size):
                    system[row, column] -= factor * system[i, column]
        for i in range(size - 1, -1, -1):
            for column in range(i + 1, size):
                y[i] -= system[i, column] * y[column]
            y[i] /= system[i, i]

    def __call__(self, net: Array, state: Any = None) -> Array:
        return np.linalg.solve(np.eye(len(state)) + state, net.T).T.astype(net.dtype)


class Foldiak(Lateral, name="foldiak"):
    """dL_ij = y_i y_j between every two units (Foldiak, 1989)."""

    def adapt(self, y: Array, rate: float, state: Array) -> None:
        for i in range(len(y)):
            for j in range(len(y)):
                state[i, j] += rate * y[i] * y[j] * (i != j)

    def mean_change(self, state: Array, yy: Array) -> Array:
        return np.asarray(yy - np.diag(np.diag(yy)))


class SimilarityMatching(Lateral, name="similarity-matching"):
    """I + L is a running mean of y y^T (Pehlevan, Hu and Chklovskii, 2015)."""

    def adapt(self, y: Array, rate: float, state: Array) -> None:
        for i in range(len(y)):
            for j in range(len(y)):
                state[i, j] += rate * (y[i] * y[j] - state[i, j] - (i == j))

    def mean_change(self, state: Array, yy: Array) -> Array:
        return np.asarray(yy - state - np.eye(len(yy)))


class Apex(Lateral, name="apex"):
    """dL_ij = y_i (y_j - y_i L_ij) from each earlier unit j (Kung and Diamantaras, 1990)."""

    def compete(self, net: Array, y: Array, state: Array) -> None:
        for i in range(len(y)):
            y[i] = net[i]
            for j in range(i):
                y[i] -= state[i, j] * y[j]

    def adapt(self, y: Array, rate: float, state: Array) -> None:
        for i in range(len(y)):
            for j in range(i):
                state[i, j] += rate * y[i] * (y[j] - y[i] * state[i, j])

    def mean_change(self, state: Array, yy: Array) -> Array:
        return np.asarray(np.tril(yy - np.diag(yy)[:, None] * state, -1))

    __call__ = Lateral.__call__  # `compete` solves the same system, which here is triangular.


class RubnerTavan(Lateral, name="rubner-tavan"):
    """y = h - L h, with dL_ij = 2 y_i y_j from each earlier unit j (Rubner and Tavan, 1989)."""

    def compete(self, net: Array, y: Array, state: Array) -> None:
        for i in range(len(y)):
            y[i] = net[i]
            for j in range(i):
                y[i] -= state[i, j] * net[j]

    def adapt(self, y: Array, rate: float, state: Array) -> None:
        for i in range(len(y)):
            for j in range(i):
                state[i, j] += 2 * rate * y[i] * y[j]

    def mean_change(self, state: Array, yy: Array) -> Array:
        return 2 * np.tril(yy, -1)

    def __call__(self, net: Array, state: Any = None) -> Array:
        return np.asarray(net - net @ state.T, net.dtype)
