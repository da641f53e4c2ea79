"""Whether patterns are 0/1, -1/+1 or real, and how many units they have active."""

from typing import Self

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.pieces import Value
from hebbkit.core.rules.batch import Patterns


class Coding(Value, kind="coding", eq=True):
    """What all the patterns seen so far have in common. Patterns of all 1s are of both kinds."""

    binary: bool
    bipolar: bool
    fewest: int
    """The fewest 1s in a pattern."""
    most: int

    @classmethod
    def of(cls, patterns: Patterns) -> Self:
        """The coding of some patterns, found in one pass."""
        n, width = patterns.shape
        if sparse.issparse(patterns):
            values, starts = frozen(patterns.data), frozen(patterns.indptr, np.intp)
        else:
            values, starts = frozen(patterns).ravel(), None
        return cls(*_coding(values, starts, n, width))

    def merge(self, other: Coding) -> Coding:
        """The coding of both sets together."""
        if other == self:
            return self
        kinds = self.binary and other.binary, self.bipolar and other.bipolar
        return Coding(*kinds, min(self.fewest, other.fewest), max(self.most, other.most))


def require_binary(who: str, *codings: Coding) -> None:
    """Refuse patterns that are not 0/1, on behalf of a model or rule."""
    if not all(coding.binary for coding in codings):
        raise InputError(f"{who} takes patterns of 0s and 1s.")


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
def _coding(values: Array, starts: Array | None, n: int, width: int) -> tuple[bool, bool, int, int]:
    """The fields of a `Coding`, from the values of dense rows, or of sparse ones with `starts`."""
    zeros = n * width - len(values)
    ones = minus = most = 0
    fewest = width
    for row in range(n):
        if starts is None:
            pattern = values[row * width : (row + 1) * width]
        else:
            pattern = values[starts[row] : starts[row + 1]]
        count = 0
        for at in range(len(pattern)):
            count += pattern[at] == 1
            zeros += pattern[at] == 0
            minus += pattern[at] == -1
        ones += count
        fewest = min(fewest, count)
        most = max(most, count)
    return zeros + ones == n * width, minus + ones == n * width, fewest, most
