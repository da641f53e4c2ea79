"""Competition: how a layer turns its units' net inputs into activity."""

from typing import Any, ClassVar

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.winners import top_k, top_k_rows
from hebbkit.core.pieces import Piece


class Competition(Piece):
    """Maps net inputs to activities. Define `respond`, or `compete` if the units interact."""

    graded: ClassVar[bool] = False
    """Whether activity grows in proportion to the input."""

    _equation = ("compete",)
    _shortcuts = ("__call__",)

    def respond(self, net: Any) -> Any:
        """One unit's activity. Written with NumPy operations, it also serves whole arrays."""
        raise NotImplementedError

    def compete(self, net: Array, y: Array, state: Array) -> None:
        """Fill `y` for one pattern."""
        y[:] = self.respond(net)

    def initial_state(self, n_units: int) -> Array:
        """What the competition has learned, before any learning."""
        return np.zeros(n_units)

    def adapt(self, y: Array, rate: float, state: Array) -> None:
        """Change `state` in place, after a pattern."""

    def mean_change(self, state: Array, yy: Array) -> Array:
        """A batch's mean change to `state` at a rate of 1, from its mean y y^T."""
        return np.zeros_like(state)

    def check_size(self, n_units: int) -> None:
        """Raise an error if a layer cannot have this many units."""

    def __call__(self, net: Array, state: Any = None) -> Array:
        """The activities for (patterns, units) net inputs, in their type."""
        if type(self).compete is Competition.compete:
            return np.asarray(self.respond(net), dtype=net.dtype)
        out = np.zeros_like(net)
        for row, y in zip(net, out, strict=True):
            self.compete(row, y, self.initial_state(len(y)) if state is None else state)
        return out


class Linear(Competition, name=("linear", "none")):
    """y = h: no competition, so a mixture of cues gives a blend of responses."""

    graded: ClassVar[bool] = True

    def respond(self, net: Any) -> Any:
        return net


class Clamped(Competition, name="clamped"):
    """y = 1, whatever the input."""

    def respond(self, net: Any) -> Any:
        return (net == net) * 1.0


class Threshold(Competition, name="threshold"):
    """y = 1 where h reaches the threshold, otherwise 0."""

    threshold: float = 0.0

    def __post_init__(self) -> None:
        checks.real("threshold", self.threshold)

    def respond(self, net: Any) -> Any:
        # Eight weights of 0.1 must reach 0.8, although their rounded sum falls short.
        return net >= self.threshold - 1e-6 * abs(self.threshold)


class Sign(Competition, name="sign"):
    """y = +1 where h reaches the threshold, otherwise -1."""

    threshold: float = 0.0

    def respond(self, net: Any) -> Any:
        return (net >= self.threshold - 1e-6 * abs(self.threshold)) * np.int8(2) - np.int8(1)


class Logistic(Competition, name="logistic"):
    """y = 1 / (1 + exp(-gain (h - threshold)))."""

    threshold: float = 0.0
    gain: float = 1.0

    def respond(self, net: Any) -> Any:
        return 0.5 + 0.5 * np.tanh(0.5 * self.gain * (net - self.threshold))


class TopK(Competition, name="winner"):
    """k-winners: y = 1 for the k largest net inputs, otherwise 0. Ties go to the lower unit.

    >>> TopK(2)(np.array([[3.0, 3.0, 3.0, 1.0]]))
    array([[1., 1., 0., 0.]])
    """

    k: int = 1

    def __post_init__(self) -> None:
        checks.whole("The number of winners", self.k)

    def check_size(self, n_units: int) -> None:
        checks.whole("The number of winners", self.k, at_most=n_units)

    def compete(self, net: Array, y: Array, state: Array) -> None:
        top_k(net, self.k, y)

    def __call__(self, net: Array, state: Any = None) -> Array:
        self.check_size(net.shape[1])
        return _top(net, np.full(len(net), self.k))


class Conscience(TopK, name="conscience"):
    """k-winners in which, during learning, units that win often are handicapped (DeSieno, 1988).

    Each net input gains ``strength * (k / units - f)``. The state is f, each unit's running share
    of wins, which follows its activity at `frequency_rate`.
    """

    strength: float = 10.0
    frequency_rate: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.real("conscience", self.strength)
        checks.share("frequency_rate", self.frequency_rate)

    def initial_state(self, n_units: int) -> Array:
        return np.full(n_units, self.k / n_units)

    def compete(self, net: Array, y: Array, state: Array) -> None:
        for unit in range(len(net)):
            net[unit] += self.strength * (self.k / len(net) - state[unit])
        top_k(net, self.k, y)

    def adapt(self, y: Array, rate: float, state: Array) -> None:
        for unit in range(len(y)):
            state[unit] += self.frequency_rate * (y[unit] - state[unit])

    __call__ = TopK.__call__  # There is no handicap outside learning.


class WidestGap(Competition):
    """y = 1 for the units above the widest gap in the ranked net inputs.

    Between `fewest` and `most` units win, less any whose net input is not positive. This finds
    each cue's own threshold, so it suits partial cues and targets of uneven size.
    """

    fewest: int = 1
    most: int = 1

    def compete(self, net: Array, y: Array, state: Array) -> None:
        ranked = np.append(np.maximum(np.sort(net)[::-1], 0), 0)
        most = min(max(self.most, 1), len(net))
        fewest = min(max(self.fewest, 1), most)
        top_k(net, fewest + int(np.diff(ranked[fewest - 1 : most + 1]).argmin()), y)
        y *= net > 0

    def __call__(self, net: Array, state: Any = None) -> Array:
        n_units = net.shape[1]
        fewest, most = max(self.fewest, 1), min(max(self.most, 1), n_units)
        counts = np.full(len(net), most)
        if fewest < most:
            # Rank only the units from the `fewest`-th to the one after the `most`-th.
            kept = min(most + 1, n_units)
            top = np.partition(net, -kept, axis=1)[:, -kept:]
            window = np.partition(top, -fewest, axis=1)[:, : kept - fewest + 1]
            ranked = np.maximum(np.sort(window, axis=1)[:, ::-1], 0)
            ranked = np.pad(ranked, [(0, 0), (0, most + 1 - kept)])
            counts = fewest + np.diff(ranked, axis=1).argmin(axis=1)
        winners = _top(net, counts)
        winners *= net > 0
        return winners


def _top(net: Array, counts: Array) -> Array:
    out = np.empty(net.shape, net.dtype)
    top_k_rows(frozen(net), frozen(counts, np.intp), out)
    return out
