"""A matrix of on/off synapses, one bit each, for Willshaw's net."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.damage import Damage
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.pieces import Value
from hebbkit.core.rules.batch import Patterns
from hebbkit.core.threads import parallel_map, spans, thread_count

# Entry b holds the bits of b as eight bytes, so one 64-bit addition counts eight synapses.
_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


class BitMatrix(Value, kind="bit-matrix"):
    """A (units, inputs) matrix of 0s and 1s. ``np.asarray`` unpacks it."""

    bits: Array
    """(inputs, bytes): each input's synapses, since recall reads only the active inputs."""
    n_units: int

    @classmethod
    def zeros(cls, n_units: int, n_inputs: int) -> Self:
        """Every synapse off."""
        return cls(np.zeros((n_inputs, -(-n_units // 8)), np.uint8), n_units)

    @property
    def shape(self) -> tuple[int, int]:
        """Units and inputs."""
        return self.n_units, len(self.bits)

    @property
    def nbytes(self) -> int:
        """The memory that the synapses take."""
        return self.bits.nbytes

    def sum(self) -> int:
        """How many synapses are on."""
        return sum(int(np.bitwise_count(self.bits[s]).sum()) for s in spans(len(self.bits), 256))

    def mean(self) -> float:
        """The share of synapses that are on."""
        return self.sum() / (self.shape[0] * self.shape[1])

    def toarray(self) -> Array:
        """The matrix with a byte per synapse."""
        return np.unpackbits(self.bits, axis=1, count=self.n_units, bitorder="little").T

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.toarray(), dtype=dtype)

    def store(self, X: Patterns, Y: Patterns) -> None:
        """Switch on the synapses between each cue's and its target's active units."""
        # A sparse matrix's size is its number of stored values.
        for block in spans(X.shape[0], 1 + 2**20 * X.shape[0] // (1 + X.size + Y.size)):
            _switch_on(*_active(X[block]), *_active(Y[block]), self.bits)

    def cut(self, damage: Damage) -> None:
        """Switch off damaged synapses."""
        units, inputs = damage.synapses.T
        np.bitwise_and.at(self.bits, (inputs, units >> 3), ~(1 << (units & 7)).astype(np.uint8))
        alive = np.isin(np.arange(self.n_units), damage.units, invert=True)
        np.bitwise_and(self.bits, np.packbits(alive, bitorder="little"), out=self.bits)
        self.bits[damage.inputs] = 0

    def net_input(self, X: Patterns, dtype: DTypeLike) -> Array:
        """(patterns, units): how many of each unit's synapses from active inputs are on."""
        net = np.zeros((X.shape[0], self.n_units), dtype)

        def fill(block: slice) -> None:
            tally = np.empty(self.bits.shape[1], np.uint64)
            _count(*_active(X[block]), self.bits, tally, tally.view(np.uint8), net[block])

        parallel_map(fill, self._blocks(len(net)), thread_count())
        return net

    def fired(self, X: Patterns, dtype: DTypeLike) -> Array:
        """(patterns, units): 1 where a pattern has active inputs, and all their synapses are on."""
        fired = np.zeros((X.shape[0], self.n_units), dtype)

        def fill(block: slice) -> None:
            common = np.empty(self.bits.shape[1], np.uint8)
            _fire(*_active(X[block]), self.bits, common, fired[block])

        parallel_map(fill, self._blocks(len(fired)), thread_count())
        return fired

    def _blocks(self, n_patterns: int) -> list[slice]:
        return spans(n_patterns, max(1, 2**20 // max(*self.shape)))


def compressed(patterns: Patterns) -> Any:
    """The patterns as a CSR array, several times sooner than SciPy makes one."""
    if sparse.issparse(patterns):
        return patterns
    n_patterns, width = patterns.shape

    def nonzero(block: slice) -> Array:
        return np.asarray(np.flatnonzero(patterns[block] != 0) + block.start * width)

    blocks = spans(n_patterns, 1 + 2**19 // width)
    rows, units = np.divmod(np.concatenate(parallel_map(nonzero, blocks, thread_count())), width)
    starts = np.searchsorted(rows, np.arange(n_patterns + 1))
    return sparse.csr_array((patterns[rows, units], units, starts), patterns.shape)


def _active(patterns: Patterns) -> tuple[Array, Array]:
    """Where each pattern's list of active units starts, and those lists."""
    rows = compressed(patterns != 0)
    return frozen(rows.indptr, np.intp), frozen(rows.indices, np.intp)


@kernel
def _switch_on(x_starts: Array, inputs: Array, y_starts: Array, units: Array, bits: Array) -> None:
    for row in range(len(x_starts) - 1):
        for i in range(x_starts[row], x_starts[row + 1]):
            for j in range(y_starts[row], y_starts[row + 1]):
                bits[inputs[i], units[j] >> 3] |= 1 << (units[j] & 7)


@kernel
def _fire(starts: Array, inputs: Array, bits: Array, common: Array, fired: Array) -> None:
    for row in range(len(fired)):
        for byte in range(len(common)):
            common[byte] = 255 * (starts[row] < starts[row + 1])
        for i in range(starts[row], starts[row + 1]):
            synapses = bits[inputs[i]]
            for byte in range(len(common)):
                common[byte] &= synapses[byte]
        for byte in range(len(common)):
            if common[byte]:
                for unit in range(8 * byte, min(8 * byte + 8, fired.shape[1])):
                    fired[row, unit] = common[byte] >> (unit & 7) & 1


@kernel
def _count(
    starts: Array, inputs: Array, bits: Array, tally: Array, counts: Array, net: Array
) -> None:
    """`counts` is `tally` seen as bytes, each of which can count to 255."""
    for row in range(len(net)):
        for first in range(starts[row], starts[row + 1], 255):
            for byte in range(len(tally)):
                tally[byte] = 0
            for i in range(first, min(first + 255, starts[row + 1])):
                synapses = bits[inputs[i]]
                for byte in range(len(tally)):
                    tally[byte] += _BYTES[synapses[byte]]
            for unit in range(net.shape[1]):
                net[row, unit] += counts[unit]
