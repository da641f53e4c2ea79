"""Whether patterns are 0/1, -1/+1 or real, and how many units they have active."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.errors import InputError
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
        """Survey patterns in one pass."""
        n, width = patterns.shape
        if sparse.issparse(patterns):
            values, starts = frozen(patterns.data), frozen(patterns.indptr, np.intp)
        else:
            values, starts = frozen(patterns).ravel(), frozen(np.arange(n + 1) * width)
        zeros, minus = _tally(values, starts, ones := np.empty(n, np.intp))
        zeros, others = zeros + n * width - len(values), n * width - ones.sum()
        ternary = bool(zeros + minus == others)
        return cls(ternary and not minus, ternary and not zeros, int(ones.min()), int(ones.max()))

    def merge(self, other: "Coding") -> "Coding":
        """The coding of both sets together."""
        kinds = self.binary and other.binary, self.bipolar and other.bipolar
        return Coding(*kinds, min(self.fewest, other.fewest), max(self.most, other.most))


def to_bipolar(patterns: Array, binary: bool | None, name: str) -> tuple[Array, bool]:
    """Patterns to store as -1/+1, and whether they came as 0/1. Earlier ones set `binary`."""
    coding = Coding.of(patterns)
    if not (coding.binary or coding.bipolar):
        raise InputError(
            f"{name} must be all -1 and +1, or all 0 and 1. ModernHopfield and "
            f"LinearAutoassociator store real values."
        )
    binary = not coding.bipolar if binary is None else binary
    if not (coding.binary if binary else coding.bipolar):
        raise InputError(f"{name} must be {_NAMES[binary]}, like those stored before.")
    return (2 * patterns - 1 if binary else patterns), binary


def cues_to_bipolar(cues: Array, binary: bool, known: Array | None) -> Array:
    """Cues as -1/+1, with 0 for a blank unit. What could be read in two ways is refused."""
    given = cues if known is None else np.where(known, cues, 1)
    coding = Coding.of(given)
    if not (coding.binary if binary else Coding.of(np.abs(given)).binary):
        raise InputError(f"The cues must be {_NAMES[binary]}, like the stored patterns.")
    if not binary and coding.binary and not coding.bipolar and (coding.most or known is not None):
        raise InputError(
            "The stored patterns are -1/+1, but the cues are 0/1. Pass 2 * cues - 1; or, if 0 "
            "means unknown, pass known=cues != 0."
        )
    return 2 * cues - 1 if binary else cues


_NAMES = {True: "0/1", False: "-1/+1"}


@kernel
def _tally(values: Array, starts: Array, ones: Array) -> tuple[int, int]:
    """Count each row's 1s, and return the number of 0s and of -1s."""
    zeros = minus = 0
    for row in range(len(ones)):
        count, pattern = 0, values[starts[row] : starts[row + 1]]
        for at in range(len(pattern)):
            count += pattern[at] == 1
            zeros += pattern[at] == 0
            minus += pattern[at] == -1
        ones[row] = count
    return zeros, minus
