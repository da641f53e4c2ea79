"""The wiring of a network of nodes."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import field
from typing import Self

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Value

KINDS = ("logistic", "bipolar", "linear", "binary")
MAX_NODES = 100_000
MAX_INPUTS = 1_000_000
MAX_LINKS = 20_000_000


class Links(Value, kind="links"):
    """Arrays with an entry per link. Sources count from the bias through inputs to nodes."""

    receiver: Array
    source: Array
    fixed: Array
    recurrent: Array
    group: Array
    """0 for none."""
    low: Array
    high: Array

    def __iter__(self) -> Iterator[Array]:
        return iter(vars(self).values())


class Architecture(Value, kind="architecture", frozen=False):
    """Inputs, nodes and the links between them. No link exists, even from the bias, until made.

    Nodes update in ascending order. So a node sees this sweep's value of lower nodes, and the
    previous sweep's value of itself, of higher nodes, and over `recurrent` links.

    Parameters
    ----------
    n_inputs, n_nodes : int
    outputs : iterable of int
        The nodes that have targets, counting from 0.

    Examples
    --------
    >>> xor = Architecture(n_inputs=2, n_nodes=2, outputs=[1])
    >>> xor = xor.connect([0, 1], inputs=[0, 1], bias=True).connect([1], nodes=[0])
    >>> len(xor.links.source), len(Architecture.layered(2, 2, 1).links.source)
    (7, 9)
    """

    n_inputs: int
    n_nodes: int
    outputs: Iterable[int]
    kinds: list[str] = field(default_factory=list)
    """Each node's activation function, by default logistic."""
    batches: list[Links] = field(default_factory=list, repr=False)
    """Links as they were declared, merged on demand by `links`."""

    def __post_init__(self) -> None:
        checks.whole("n_inputs", self.n_inputs, 0, MAX_INPUTS)
        checks.whole("n_nodes", self.n_nodes, 1, MAX_NODES)
        self.outputs = _numbers("outputs", self.outputs, self.n_nodes).tolist()
        self.kinds = self.kinds or ["logistic"] * self.n_nodes
        self._declared = sum(len(batch.source) for batch in self.batches)
        self._merged = False

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Architecture)
            and (self.n_inputs, self.outputs) == (other.n_inputs, other.outputs)
            and self.kinds == other.kinds
            and all(map(np.array_equal, self.links, other.links, strict=False))
        )

    @classmethod
    def layered(cls, *sizes: int, context: bool = False, output: str = "logistic") -> Self:
        """Fully connected layers with biases.

        Parameters
        ----------
        *sizes : int
            The number of inputs, the sizes of any hidden layers, and the number of outputs.
        context : bool
            Add linear nodes that hold a copy of the first hidden layer for its next sweep, which
            makes Elman's simple recurrent net.
        output : str
            The outputs' activation function, as for `set_kind`.

        Returns
        -------
        Architecture
        """
        if len(sizes) < 2 + context:
            raise InputError("Give the sizes of the input, any hidden layers, and the output.")
        ends = np.cumsum([0, *(checks.whole("A layer's size", n, 1, MAX_NODES) for n in sizes[1:])])
        layers = [range(*pair) for pair in itertools.pairwise(ends)]
        copies = range(ends[-1], ends[-1] + sizes[1] * context)
        self = cls(sizes[0], copies.stop, layers[-1]).set_kind(layers[-1], output)
        self.connect(layers[0], inputs=range(sizes[0]), nodes=copies, bias=True)
        for below, above in itertools.pairwise(layers):
            self.connect(above, nodes=below, bias=True)
        if context:
            self.set_kind(copies, "linear")
            self.connect(copies, nodes=layers[0], one_to_one=True, fixed=True, bounds=(1, 1))
        return self

    def set_kind(self, nodes: Iterable[int], kind: str) -> Self:
        """Give some nodes an activation function.

        Parameters
        ----------
        nodes : iterable of int
        kind : str
            "logistic" (0 to 1), "bipolar" (-1 to 1), "linear" or "binary" (-1 or 1).

        Returns
        -------
        self
        """
        for node in _numbers("nodes", nodes, self.n_nodes):
            self.kinds[node] = checks.one_of("kind", kind, KINDS)
        return self

    def connect(
        self,
        receivers: Iterable[int],
        *,
        inputs: Iterable[int] = (),
        nodes: Iterable[int] = (),
        bias: bool = False,
        one_to_one: bool = False,
        fixed: bool = False,
        recurrent: bool = False,
        group: int = 0,
        bounds: tuple[float, float] | None = None,
    ) -> Self:
        """Link every source to every receiver. Linking again adds to a link's properties.

        Parameters
        ----------
        receivers : iterable of int
            The nodes that the links lead to.
        inputs, nodes : iterable of int
            The sources.
        bias : bool
            Whether the bias is a source too.
        one_to_one : bool
            Link only the k-th source to the k-th receiver.
        fixed : bool
            Whether learning skips these links.
        recurrent : bool
            Whether they carry the previous sweep's activity.
        group : int
            Learning gives all the links of a group their mean weight. 0 is no group.
        bounds : (float, float), optional
            Learning keeps the weights within these.

        Returns
        -------
        self
        """
        to = _numbers("receivers", receivers, self.n_nodes)
        from_inputs = 1 + _numbers("inputs", inputs, self.n_inputs)
        from_nodes = 1 + self.n_inputs + _numbers("nodes", nodes, self.n_nodes)
        sources = np.concatenate([np.zeros(int(bias), np.int64), from_inputs, from_nodes])
        if one_to_one and len(to) != len(sources):
            raise InputError(
                f"One-to-one needs as many sources as receivers; got {len(sources)} and {len(to)}."
            )
        count = len(to) * (1 if one_to_one else len(sources))
        checks.weight_count(self._declared + count, MAX_LINKS)
        if not one_to_one:
            to, sources = to.repeat(len(sources)), np.tile(sources, len(to))
        group = checks.whole("group", group, 0, 2**31)
        properties = bool(fixed), bool(recurrent), group, *_bounds(bounds)
        self.batches.append(Links(to, sources, *(np.full(count, value) for value in properties)))
        self._declared += count
        self._merged = False
        return self

    def restrict(
        self, groups: Iterable[int], fixed: bool = False, bounds: tuple[float, float] | None = None
    ) -> Self:
        """Fix or bound the links that are now in some groups.

        Parameters
        ----------
        groups : iterable of int
        fixed, bounds
            As for `connect`.

        Returns
        -------
        self
        """
        links = self.links
        members = np.isin(links.group, list(groups))
        links.fixed[members] |= fixed
        if bounds is not None:
            links.low[members], links.high[members] = _bounds(bounds)
        return self

    @property
    def n_sources(self) -> int:
        """The bias, the inputs and the nodes: the width of the weight matrix."""
        return 1 + self.n_inputs + self.n_nodes

    @property
    def links(self) -> Links:
        """Every link once, in order of receiver and then source."""
        if not self._merged:
            self.batches = [self._merge()]
            self._merged = True
        return self.batches[0]

    def _merge(self) -> Links:
        none = Links(*(np.empty(0, kind) for kind in (int, int, bool, bool, int, float, float)))
        given = Links(*map(np.concatenate, zip(none, *self.batches, strict=True)))
        keys, slots = np.unique(given.receiver * self.n_sources + given.source, return_inverse=True)

        def latest(values: Array, stated: Array, default: object) -> Array:
            last = np.full(len(keys), -1)
            np.maximum.at(last, slots[stated], np.flatnonzero(stated))
            return np.where(last >= 0, values[last], np.array(default, values.dtype))

        bounded = np.isfinite(given.low) | np.isfinite(given.high)
        receiver, source = np.divmod(keys, self.n_sources)
        if len(keys) and not 0 <= keys[0] <= keys[-1] < self.n_nodes * self.n_sources:
            raise InputError("A link leads to or from a node that does not exist.")
        return Links(
            receiver,
            source,
            latest(given.fixed, given.fixed, False),
            latest(given.recurrent, given.recurrent, False) & (source > self.n_inputs),
            latest(given.group, given.group > 0, 0),
            latest(given.low, bounded, -np.inf),
            latest(given.high, bounded, np.inf),
        )


def _numbers(name: str, values: Iterable[int], count: int) -> Array:
    numbers = np.unique(np.array(list(values)))
    if len(numbers) and (numbers.dtype.kind not in "iu" or numbers[0] < 0 or numbers[-1] >= count):
        raise InputError(
            f"{name} are numbered 0 to {count - 1}; got {numbers[0]} to {numbers[-1]}."
        )
    return numbers.astype(np.int64)


def _bounds(bounds: tuple[float, float] | None) -> tuple[float, float]:
    low, high = map(float, bounds or (-np.inf, np.inf))
    if not low <= high:
        raise InputError(f"The lower bound {low:g} is above the upper bound {high:g}.")
    return low, high
