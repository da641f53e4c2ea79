"""Leabra in its classic form: k-winners inhibition, and error-driven with Hebbian learning."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, frozen
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, all_or_nothing
from hebbkit.core.progress import Callback, Progress
from hebbkit.data.door import as_floats, as_pairs
from hebbkit.supervised import leabra_kernels as kernels

_NO_TARGET, _NO_RECORD = frozen(np.empty(0)), np.empty((0, 4, 0))


class Trace(NamedTuple):
    """One layer through a phase: (cycles, units), or (cycles,) for the shared inhibition."""

    activity: Array
    voltage: Array
    excitation: Array
    inhibition: Array


class Leabra(Estimator):
    """Layers of point neurons with feedback, which learn from two phases of settling.

    In the minus phase only the input is clamped; in the plus phase, the target too. Weights follow
    the difference between the phases, mixed with a little Hebbian learning. Hidden layers use
    average-based k-winners inhibition, and the output the basic kind.

    Parameters
    ----------
    hidden : sequence of int
        The sizes of the hidden layers. Each also gets feedback from the layer above.
    n_winners : sequence of int, optional
        Each hidden layer's k, by default a quarter of it. The others' come from the patterns.
    hebbian : float
        The share of Hebbian learning. At 1, biases do not learn either.
    learning_rate : float
    n_cycles : int
        Per phase.
    max_epochs : int
        `fit` stops earlier, at the first epoch in which every output is within 0.5 of its target.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    errors_ : list of int
        The patterns that were wrong in each epoch.
    solved_ : bool
    weights_ : dict
        Effective (receivers, senders) weights by (sending layer, receiving layer); 0 is the input.

    References
    ----------
    O'Reilly, R. C. and Munakata, Y. (2000). Computational Explorations in Cognitive Neuroscience.

    Examples
    --------
    >>> X = [[1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1]]
    >>> Leabra([16], random_state=0).fit(X, [[1, 0], [1, 0], [0, 1], [0, 1]]).solved_
    True
    """

    def __init__(
        self,
        hidden: Sequence[int] = (),
        *,
        n_winners: Sequence[int] | None = None,
        hebbian: float = 0.01,
        learning_rate: float = 0.01,
        n_cycles: int = 60,
        max_epochs: int = 150,
        random_state: checks.Seed = None,
    ) -> None:
        self.hidden = hidden
        self.n_winners = n_winners
        self.hebbian = hebbian
        self.learning_rate = learning_rate
        self.n_cycles = n_cycles
        self.max_epochs = max_epochs
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Data, y: Data, *, callback: Callback | None = None) -> Self:
        """Learn from fresh weights until the task is solved. Patterns lie between 0 and 1."""
        inputs, targets = self._pairs(X, y, first=True)
        count = checks.whole("max_epochs", self.max_epochs, 0)
        for epoch in range(1, count + 1):
            self._epoch(inputs, targets)
            stop = callback and callback(Progress(epoch, count, epoch / count, self.weights_[0, 1]))
            if stop or self.solved_:
                break
        return self

    @all_or_nothing
    def partial_fit(self, X: Data, y: Data) -> Self:
        """Learn for one shuffled epoch."""
        self._epoch(*self._pairs(X, y, first=not hasattr(self, "errors_")))
        return self

    def predict(self, X: Data) -> Array:
        """(patterns, outputs): the output's activity at the end of the minus phase."""
        inputs = _activities(as_floats(self, X, "the inputs"))
        net, units = self._parts()
        outputs = np.empty((len(inputs), self._sizes[-1]))
        for x, row in zip(inputs, outputs, strict=True):
            kernels.settle(net, units, x, _NO_TARGET, self.n_cycles, _NO_RECORD)
            row[:] = units.activity[-len(row) :]
        return outputs

    def score(self, X: Data, y: Data) -> float:
        """The share of patterns with every output within 0.5 of its target."""
        return float((np.abs(self.predict(X) - y) < 0.5).all(axis=1).mean())

    def settle(self, x: Data, target: Data = None) -> list[Trace]:
        """Each layer cycle by cycle, in one pattern's minus phase, or with `target` its plus."""
        (row,) = _activities(as_floats(self, np.reshape(x, (1, -1)), "the input"))
        clamp = _NO_TARGET if target is None else self._targets(np.reshape(target, (1, -1)))[0]
        net, units = self._parts()
        record = np.zeros((self.n_cycles, 4, len(net.biases)))
        kernels.settle(net, units, row, clamp, self.n_cycles, record)
        layers = np.split(record, net.starts[1:-1], axis=2)
        return [Trace(part[:, 0], part[:, 1], part[:, 2], part[:, 3, 0]) for part in layers]

    @property
    def solved_(self) -> bool:
        """Whether no pattern was wrong in the latest epoch."""
        return self.errors_[-1:] == [0]

    @property
    def weights_(self) -> dict[tuple[int, int], Array]:
        """The effective weights."""
        parts = np.split(kernels.contrast(self._weights), self._projections[1:, 2])
        return {
            (s, r): w.reshape(self._sizes[s], -1).T
            for (s, r, _), w in zip(self._projections.tolist(), parts, strict=True)
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _pairs(self, X: Data, y: Data, first: bool) -> tuple[Array, Array]:
        inputs, targets, _ = as_pairs(self, X, y, reset=first)
        if first:
            self._begin(_activities(inputs), _activities(targets))
        return _activities(inputs), self._targets(targets)

    def _targets(self, y: Array) -> Array:
        if y.shape[1] != self._sizes[-1]:
            raise InputError(f"The targets have {y.shape[1]} units, not {self._sizes[-1]}.")
        return _activities(y)

    def _begin(self, inputs: Array, targets: Array) -> None:
        hidden = [
            checks.whole("A hidden layer's size", size, 2) for size in checks.several(self.hidden)
        ]
        middle = (
            [max(1, round(size / 4)) for size in hidden]
            if self.n_winners is None
            else checks.several(self.n_winners)
        )
        if len(middle) != len(hidden):
            raise InputError(f"n_winners needs one number for each of {len(hidden)} hidden layers.")
        self._sizes: list[int] = [inputs.shape[1], *hidden, targets.shape[1]]
        first, last = (max(1, round(rows.sum(axis=1).mean())) for rows in (inputs, targets))
        if last >= targets.shape[1]:
            raise InputError("Inhibition leaves some outputs off, so each target needs a 0.")
        self._winners = np.array(
            [
                first,
                *(
                    checks.whole("n_winners", k, 1, n - 1)
                    for k, n in zip(middle, hidden, strict=True)
                ),
                last,
            ]
        )
        checks.weight_count(2 * sum(a * b for a, b in itertools.pairwise(self._sizes)))
        self._rng, blocks = checks.generator(self.random_state), {}
        for layer, shape in enumerate(itertools.pairwise(self._sizes)):
            effective = self._rng.uniform(0.25, 0.75, shape)
            blocks[layer, layer + 1] = 1 / (1 + (1 / effective - 1) ** (1 / 6) / kernels.OFFSET)
            if layer:
                blocks[layer + 1, layer] = blocks[layer, layer + 1].T
        offsets = np.cumsum([0, *(block.size for block in blocks.values())])[:-1]
        self._projections = np.column_stack([list(blocks), offsets])
        self._weights = np.concatenate([block.ravel() for block in blocks.values()])
        self._biases = np.zeros(sum(self._sizes))
        self.errors_: list[int] = []

    def _parts(self) -> tuple[kernels.Net, kernels.Units]:
        checks.whole("n_cycles", self.n_cycles, 1, 100_000)
        weights = self._weights.copy(), kernels.contrast(self._weights), self._biases.copy()
        net = kernels.Net(
            np.cumsum([0, *self._sizes]),
            self._winners,
            self._projections,
            *weights,
            kernels.activation_table(),
        )
        return net, kernels.Units(*np.zeros((5, len(self._biases))))

    def _epoch(self, inputs: Array, targets: Array) -> None:
        rate, hebbian = (
            checks.share("learning_rate", self.learning_rate),
            checks.share("hebbian", self.hebbian),
        )
        (net, units), outputs = self._parts(), np.empty_like(targets)
        for row in self._rng.permutation(len(inputs)):
            kernels.settle(net, units, inputs[row], _NO_TARGET, self.n_cycles, _NO_RECORD)
            minus = units.activity.copy()
            outputs[row] = minus[-targets.shape[1] :]
            kernels.settle(net, units, inputs[row], targets[row], self.n_cycles, _NO_RECORD)
            kernels.learn(net, minus, units.activity, rate, hebbian)
        self._weights, self._biases = net.weights, net.biases
        self.errors_ = [*self.errors_, int((np.abs(outputs - targets) >= 0.5).any(axis=1).sum())]


def _activities(rows: Array) -> Array:
    if not isinstance(rows, np.ndarray) or not 0 <= rows.min() <= rows.max() <= 1:
        raise InputError("Leabra takes dense patterns of activity between 0 and 1.")
    return frozen(rows, np.float64)
