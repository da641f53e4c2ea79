"""Whether patterns are 0/1, -1/+1 or real, and how many units they have active."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.jit import kernel
from hebbkit.memory.wiring import Patterns


@dataclass(frozen=True)
class Coding:
    """What all the patterns seen so far have in common. Patterns of all 1s are of both kinds."""

    binary: bool
    bipolar: bool
    fewest: int
    """The fewest 1s in a pattern."""
    most: int

    @classmethod
    def of(cls, patterns: Patterns) -> Self:
        """Survey float patterns in one pass."""
        size = patterns.shape[0] * patterns.shape[1]
        if sparse.issparse(patterns):
            ones, minus = (patterns == 1).sum(axis=1), int((patterns.data == -1).sum())
            zeros = size - int(np.count_nonzero(patterns.data))
        else:
            ones = np.empty(len(patterns), np.intp)
            zeros, minus = _tally(frozen(patterns), ones)
        others = size - ones.sum()
        return cls(bool(zeros == others), bool(minus == others), int(ones.min()), int(ones.max()))

    def merge(self, other: "Coding") -> "Coding":
        """The coding of both sets together."""
        kinds = self.binary and other.binary, self.bipolar and other.bipolar
        return Coding(*kinds, min(self.fewest, other.fewest), max(self.most, other.most))


@kernel
def _tally(patterns: Array, ones: Array) -> tuple[int, int]:
    """Count each row's 1s, and return the number of 0s and of -1s."""
    zeros = minus = 0
    for row in range(len(patterns)):
        count = 0
        for value in range(patterns.shape[1]):
            count += patterns[row, value] == 1
            zeros += patterns[row, value] == 0
            minus += patterns[row, value] == -1
        ones[row] = count
    return zeros, minus
