"""Leabra in its classic form: k-winners inhibition, and error-driven with Hebbian learning."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.allowed import SEED, SHARE, Checked, Instance, Whole
from hebbkit.core.arrays import Array, Data, frozen
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import PairModel
from hebbkit.core.progress import Step
from hebbkit.data.door import as_floats, as_pairs
from hebbkit.supervised import leabra_kernels as kernels

type _Pairs = tuple[Array, Array]

_NO_TARGET = frozen(np.empty(0))
_NO_RECORD = np.empty((0, 4, 0))


class Trace(NamedTuple):
    """One layer through a phase: (cycles, units), or (cycles,) for the shared inhibition."""

    activity: Array
    voltage: Array
    excitation: Array
    inhibition: Array


def _check_sizes(name: str, sizes: object) -> None:
    for size in checks.several(sizes):
        checks.whole("A hidden layer's size", size, 2)


_SIZES = Checked(_check_sizes, "list of int")
_COUNTS = Instance(Iterable | Integral, "a list of numbers")  # `_check_together` checks each.


class Leabra(PairModel[_Pairs]):
    """Layers of point neurons with feedback, which learn from two phases of settling.

    In the minus phase only the input is clamped; in the plus phase, the target too. Weights follow
    the difference between the phases, mixed with a little Hebbian learning. Hidden layers use
    average-based k-winners inhibition, and the output the basic kind.

    Patterns lie between 0 and 1. `fit` learns until the task is solved, and `partial_fit` for one
    epoch. Each epoch is shuffled, and is a step.

    Parameters
    ----------
    hidden
        The sizes of the hidden layers. Each also gets feedback from the layer above.
    n_winners
        Each hidden layer's k, by default a quarter of it. The others' come from the patterns.
    hebbian
        The share of Hebbian learning. At 1, biases do not learn either.
    learning_rate
        What each change of a weight is multiplied by.
    n_cycles
        The cycles of settling in each phase.
    max_epochs
        The most that `fit` takes. It stops once every output is within 0.5 of its target.

    Attributes
    ----------
    errors_ : list of int
        The patterns that were wrong in each epoch.
    solved_ : bool
    weights_ : dict
        Effective (receivers, senders) weights by (sending layer, receiving layer); 0 is the input.
    linear_weights_ : ndarray
        The weights that learn, before contrast enhancement makes them effective. They are in one
        row: in the order of the keys of `weights_`, and within each, sender by sender.
    biases_ : ndarray of shape (units,)
    layer_sizes_ : list of int
        From the input to the output.
    n_winners_ : ndarray of shape (layers,)
        Each layer's k.
    generator_ : Generator
        The source of further random numbers.

    References
    ----------
    O'Reilly, R. C. and Munakata, Y. (2000). Computational Explorations in Cognitive Neuroscience.

    Examples
    --------
    >>> X = [[1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1]]
    >>> Leabra([16], random_state=0).fit(X, [[1, 0], [1, 0], [0, 1], [0, 1]]).solved_
    True
    """

    hidden: Sequence[int] = setting(_SIZES, default=(), kw_only=False, fixed=True)
    n_winners: Sequence[int] | None = setting(_COUNTS, default=None, fixed=True)
    hebbian: float = setting(SHARE, default=0.01)
    learning_rate: float = setting(SHARE, default=0.01)
    n_cycles: int = setting(Whole(1, 100_000), default=60)
    max_epochs: int = setting(Whole(0), default=150)
    random_state: checks.Seed = setting(SEED, default=None)

    errors_: list[int] = state()
    linear_weights_: Array = state()
    biases_: Array = state()
    layer_sizes_: list[int] = state()
    n_winners_: Array = state()
    generator_: np.random.Generator = state()

    def predict(self, X: Data) -> Array:
        """The output's activity at the end of the minus phase.

        Parameters
        ----------
        X : array-like of shape (patterns, inputs)

        Returns
        -------
        ndarray of shape (patterns, outputs)
        """
        self._ready()
        inputs = _activities(as_floats(self, X, "the inputs"))
        net, units = self._working_copy()
        outputs = np.empty((len(inputs), self.layer_sizes_[-1]))
        for x, row in zip(inputs, outputs, strict=True):
            kernels.settle(net, units, x, _NO_TARGET, self.n_cycles, _NO_RECORD)
            row[:] = units.activity[-len(row) :]
        return outputs

    def score(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """The share of patterns with every output within 0.5 of its target.

        Parameters
        ----------
        X : array-like of shape (patterns, inputs)
        y : array-like of shape (patterns, outputs)
        sample_weight : array-like of shape (patterns,), optional
            How much each pattern counts.

        Returns
        -------
        float
        """
        right = (np.abs(self.predict(X) - y) < 0.5).all(axis=1)
        return float(np.average(right, weights=checks.sample_weights(sample_weight, len(right))))

    def settle(self, x: Data, target: Data = None) -> list[Trace]:
        """Follow one pattern's minus phase, or its plus phase, cycle by cycle.

        Parameters
        ----------
        x : array-like of shape (inputs,)
        target : array-like of shape (outputs,), optional
            If given, the output is clamped to it, which makes this the plus phase.

        Returns
        -------
        list of Trace
            One for each layer, from the input to the output.
        """
        self._ready()
        (row,) = _activities(as_floats(self, np.reshape(x, (1, -1)), "the input"))
        clamp = _NO_TARGET if target is None else self._targets(np.reshape(target, (1, -1)))[0]
        net, units = self._working_copy()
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
        projections = _projections(*self.layer_sizes_)
        blocks = np.split(kernels.contrast(self.linear_weights_), projections[1:, 2])
        return {
            (sender, receiver): block.reshape(self.layer_sizes_[sender], -1).T
            for (sender, receiver, _), block in zip(projections.tolist(), blocks, strict=True)
        }

    def _check_together(self) -> None:
        hidden = checks.several(self.hidden)
        winners = self._hidden_winners()
        if len(winners) != len(hidden):
            raise InputError(f"n_winners needs one number for each of {len(hidden)} hidden layers.")
        for k, size in zip(winners, hidden, strict=True):
            checks.whole("n_winners", k, 1, size - 1)

    def _hidden_winners(self) -> list[int]:
        if self.n_winners is None:
            return [max(1, round(size / 4)) for size in checks.several(self.hidden)]
        return checks.several(self.n_winners)

    def _accept(self, X: Data, y: Data, first: bool) -> _Pairs:
        inputs, targets, _ = as_pairs(self, X, y, reset=first)
        return _activities(inputs), _activities(targets) if first else self._targets(targets)

    def _targets(self, y: Array) -> Array:
        checks.target_units(y, self.layer_sizes_[-1])
        return _activities(y)

    def _start(self, given: _Pairs) -> None:
        inputs, targets = given
        sizes = [inputs.shape[1], *map(int, checks.several(self.hidden)), targets.shape[1]]
        input_k, output_k = (max(1, round(rows.sum(axis=1).mean())) for rows in given)
        if output_k >= sizes[-1]:
            raise InputError("Inhibition leaves some outputs off, so each target needs a 0.")
        checks.weight_count(2 * sum(a * b for a, b in itertools.pairwise(sizes)))
        self.generator_ = checks.generator(self.random_state)
        blocks: list[Array] = []
        for sender, receiver, _ in _projections(*sizes):
            if sender < receiver:
                effective = self.generator_.uniform(0.25, 0.75, (sizes[sender], sizes[receiver]))
                blocks.append(1 / (1 + (1 / effective - 1) ** (1 / 6) / kernels.OFFSET))
            else:  # Feedback starts as the mirror image of the weights forward.
                blocks.append(blocks[-1].T)
        self.linear_weights_ = np.concatenate([block.ravel() for block in blocks])
        self.biases_ = np.zeros(sum(sizes))
        self.layer_sizes_ = sizes
        self.n_winners_ = np.array([input_k, *self._hidden_winners(), output_k])
        self.errors_ = []

    def _steps(self, given: _Pairs, watched: bool) -> Iterator[Step]:
        for epoch in range(1, self.max_epochs + 1):
            self._epoch(*given)
            yield Step(epoch, self.max_epochs)
            if self.solved_:
                break

    def _further_steps(self, given: _Pairs, watched: bool) -> Iterator[Step]:
        self._epoch(*given)
        yield Step(1, 1)

    def _current_weights(self) -> Array:
        return self.weights_[0, 1]

    def _working_copy(self) -> tuple[kernels.Net, kernels.Units]:
        """The net as the kernels take it, which they may change, and room for its units."""
        net = kernels.Net(
            starts=np.cumsum([0, *self.layer_sizes_]),
            winners=self.n_winners_,
            projections=_projections(*self.layer_sizes_),
            weights=self.linear_weights_.copy(),
            effective=kernels.contrast(self.linear_weights_),
            biases=self.biases_.copy(),
            table=kernels.activation_table(),
        )
        return net, kernels.Units(*np.zeros((5, len(self.biases_))))

    def _epoch(self, inputs: Array, targets: Array) -> None:
        net, units = self._working_copy()
        outputs = np.empty_like(targets)
        for row in self.generator_.permutation(len(inputs)):
            kernels.settle(net, units, inputs[row], _NO_TARGET, self.n_cycles, _NO_RECORD)
            minus = units.activity.copy()
            outputs[row] = minus[-targets.shape[1] :]
            kernels.settle(net, units, inputs[row], targets[row], self.n_cycles, _NO_RECORD)
            plus = units.activity
            kernels.learn(net, minus, plus, float(self.learning_rate), float(self.hebbian))
        self.linear_weights_ = net.weights
        self.biases_ = net.biases
        self.errors_ = [*self.errors_, int((np.abs(outputs - targets) >= 0.5).any(axis=1).sum())]


@functools.lru_cache(maxsize=64)
def _projections(*sizes: int) -> Array:
    """A row for each projection: its sending layer, its receiving layer and its first weight."""
    pairs = [(0, 1)]
    for layer in range(1, len(sizes) - 1):
        pairs += [(layer, layer + 1), (layer + 1, layer)]
    ends = np.cumsum([sizes[sender] * sizes[receiver] for sender, receiver in pairs])
    return np.column_stack([pairs, [0, *ends[:-1]]])


def _activities(rows: Array) -> Array:
    if not isinstance(rows, np.ndarray):
        raise InputError("Leabra takes dense patterns, not sparse ones. Call toarray() on them.")
    if not 0 <= rows.min() <= rows.max() <= 1:
        raise InputError("Leabra takes patterns of activity between 0 and 1.")
    return frozen(rows, np.float64)
