"""Competition: how a layer turns its units' net inputs into activity."""

from typing import Any

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.winners import top_k_rows
from hebbkit.core.pieces import Piece


class Competition(Piece):
    """Maps net inputs to activities. By default each unit responds on its own."""

    def respond(self, net: Any) -> Any:
        """One unit's activity. Written with NumPy operations, it also serves whole arrays."""
        raise NotImplementedError

    def __call__(self, net: Array) -> Array:
        """The activities for (patterns, units) net inputs, in their type."""
        return np.asarray(self.respond(net), dtype=net.dtype)


class Linear(Competition):
    """y = h: no competition, so a mixture of cues gives a blend of responses."""

    def respond(self, net: Any) -> Any:
        return net


class Threshold(Competition):
    """y = 1 where h reaches the threshold, otherwise 0."""

    threshold: float = 0.0

    def __post_init__(self) -> None:
        checks.real("threshold", self.threshold)

    def respond(self, net: Any) -> Any:
        # Eight weights of 0.1 must reach 0.8, although their rounded sum falls short.
        return net >= self.threshold - 1e-6 * abs(self.threshold)


class Sign(Competition):
    """y = +1 where h reaches the threshold, otherwise -1."""

    threshold: float = 0.0

    def respond(self, net: Any) -> Any:
        return (net >= self.threshold - 1e-6 * abs(self.threshold)) * np.int8(2) - np.int8(1)


class Logistic(Competition):
    """y = 1 / (1 + exp(-gain (h - threshold)))."""

    threshold: float = 0.0
    gain: float = 1.0

    def respond(self, net: Any) -> Any:
        return 0.5 + 0.5 * np.tanh(0.5 * self.gain * (net - self.threshold))


class TopK(Competition):
    """k-winners: y = 1 for the k largest net inputs, otherwise 0. Ties go to the lower unit.

    >>> TopK(2)(np.array([[3.0, 3.0, 3.0, 1.0]]))
    array([[1., 1., 0., 0.]])
    """

    k: int = 1

    def __post_init__(self) -> None:
        checks.whole("The number of winners", self.k)

    def __call__(self, net: Array) -> Array:
        checks.whole("The number of winners", self.k, at_most=net.shape[1])
        return _top(net, np.full(len(net), self.k))


class WidestGap(Competition):
    """y = 1 for the units above the widest gap in the ranked net inputs.

    Between `fewest` and `most` units win, less any whose net input is not positive. This finds
    each cue's own threshold, so it suits partial cues and targets of uneven size.
    """

    fewest: int = 1
    most: int = 1

    def __call__(self, net: Array) -> Array:
        n_units = net.shape[1]
        fewest, most = max(self.fewest, 1), min(max(self.most, 1), n_units)
        counts = np.full(len(net), most)
        if (
            fewest < most
        ):  # Rank only the units from the `fewest`-th to the one after the `most`-th.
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
