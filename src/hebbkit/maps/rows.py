"""Training rows, with their weights and the space that they are compared in.

The training loop knows only `Source`. Whatever it needs of all the rows, it asks for as a function
of `Rows` in memory and a way to merge that function's results.
"""

import operator
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type
from hebbkit.core.checks import require_finite
from hebbkit.core.errors import InputError
from hebbkit.core.nearest import Winners, tasks
from hebbkit.core.threads import parallel_map, spans
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.space import Space


class Source:
    """Rows, wherever they are."""

    space: Space
    threads: int

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def first(self) -> Rows:
        """Rows in memory that begin with the first, and are weighted if these are."""
        raise NotImplementedError

    @property
    def mass(self) -> float:
        """The total weight."""
        raise NotImplementedError

    def reduce[T](
        self,
        function: Callable[[Rows, Any], T],
        merge: Callable[[T, T], T],
        places: Array | None = None,
        by_weight: bool = False,
    ) -> T:
        """Merge ``function(part, the places within it)``. Places are row numbers, or `draws`."""
        raise NotImplementedError

    def at(self, draws: Array) -> Rows:
        """The rows at ascending `draws`, in memory and unweighted."""
        raise NotImplementedError

    def in_memory(self, rng: np.random.Generator) -> Rows:
        """All the rows in memory, or an even sample if they are too many."""
        raise NotImplementedError

    def whole_step(
        self, codebook: Array, smoother: Smoother, sigma: float
    ) -> tuple[Array, Array] | None:
        """The new codebook and its smoothed counts, where the sums are best smoothed in place."""
        return None

    def samples(self, wanted: Iterable[Array | None]) -> Iterator[Source]:
        """The rows at each set of draws in turn, or all the rows for None."""
        return (self if draws is None else self.at(draws) for draws in wanted)

    def draws(self, size: int, rng: np.random.Generator) -> Array:
        """A stratified sample: a random point in each of `size` equal stretches of the weight.

        A draw stands for the row in which the cumulative weight passes it.
        """
        return np.asarray((np.arange(size) + rng.random(size)) * (self.mass / size))

    def require_finite(self) -> None:
        """Raise an error that names the first infinite cell, if there is one."""
        self.reduce(_is_finite, operator.and_)

    def fingerprint(self) -> str:
        """Text that changes if any value or weight does."""
        sums = self.reduce(_checksums, operator.add)
        return f"{len(self)} {zlib.crc32(str(sums).encode()):08x}"


@dataclass(frozen=True, eq=False)
class Rows(Source):
    """A dense or CSR matrix. `weights` of None are all 1."""

    X: Any
    weights: Array | None
    space: Space
    threads: int
    device: str = "cpu"

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def first(self) -> Rows:
        return self

    @property
    def mass(self) -> float:
        return len(self) if self.weights is None else float(self._cumulative[-1])

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a codebook for these rows."""
        return float_type(self.X)

    def reduce[T](
        self,
        function: Callable[[Rows, Any], T],
        merge: Callable[[T, T], T],
        places: Array | None = None,
        by_weight: bool = False,
    ) -> T:
        return function(self, places)

    def at(self, draws: Array) -> Rows:
        return replace(self, X=self.take(self.index(draws)), weights=None)

    def in_memory(self, rng: np.random.Generator) -> Rows:
        return self

    def index(self, draws: Array) -> Array:
        """The numbers of the rows at `draws`."""
        found = draws if self.weights is None else np.searchsorted(self._cumulative, draws, "right")
        return np.minimum(found.astype(np.intp, copy=False), len(self) - 1)

    def take(self, rows: Array) -> Any:
        """A new matrix of the rows with these numbers."""
        if not (isinstance(self.X, np.ndarray) and self.X.flags.c_contiguous and len(rows)):
            return self.X[rows]
        taken = np.empty((len(rows), self.X.shape[1]), self.X.dtype)

        def gather(part: slice) -> None:
            self.X.take(rows[part], axis=0, out=taken[part], mode="wrap")  # "raise" would buffer.

        cost = 20 * self.X.shape[1] + 1000
        parallel_map(gather, tasks(taken.shape, cost, self.threads), self.threads)
        return taken

    def winners(self, codebook: Array, runners_up: bool = False) -> Winners:
        """Each row's nearest unit."""
        return self.space.winners(self.X, codebook, self.threads, runners_up)

    def summed(self, codebook: Array, origin: Array, keep: bool) -> tuple[Array, Winners | None]:
        """`Space.sums` by winner, and the winners if they are to be kept."""
        found = self.winners(codebook)
        sums = self.space.sums(self.X, found, len(codebook), origin, self.weights, self.threads)
        return sums, found if keep else None

    def hits(self, units: Array, n_units: int) -> Array:
        """The weight of the rows that each unit wins."""
        return np.bincount(units + 1, self.weights, n_units + 1)[1:]

    @cached_property
    def _cumulative(self) -> Array:
        return np.cumsum(np.asarray(self.weights))


def add_sums(a: Array, b: Array, width: int) -> Array:
    """Add results of `Space.sums`, of which either may have a count for each feature."""
    if a.shape != b.shape:
        a, b = (a, b) if a.shape[1] > b.shape[1] else (b, a)
        b = np.hstack([b[:, :width], np.repeat(b[:, width:], width, axis=1)])
    return np.asarray(a + b)


def checked_weights(name: str, given: Any, count: int, may_be_zero: bool = False) -> Array:
    """`count` weights as floats: none negative, and not all zero unless they `may_be_zero`."""
    try:
        weights = np.asarray(given, np.float64)
    except ValueError, TypeError:
        raise InputError(f"{name} must be numbers; got {given!r:.80}.") from None
    if weights.shape != (count,):
        raise InputError(f"{name} must have shape ({count},); got {weights.shape}.")
    is_enough = may_be_zero or weights.any()
    if not (np.isfinite(weights).all() and weights.min() >= 0 and is_enough):
        raise InputError(f"{name} must be finite and not negative, and the weights not all zero.")
    return weights.copy()


def _is_finite(rows: Rows, _: None) -> bool:
    require_finite(rows.X, allow_missing=True)
    return True


def _checksums(rows: Rows, _: None) -> list[int]:
    X, crc = rows.X, zlib.crc32(f"{rows.X.dtype.str} {rows.X.shape}".encode())
    for array in [X.data, X.indices, X.indptr] if sparse.issparse(X) else [X]:
        for block in spans(len(array), 1 + 2**20 * len(array) // max(array.size, 1)):
            crc = zlib.crc32(np.ascontiguousarray(array[block]).data, crc)
    return [crc if rows.weights is None else zlib.crc32(rows.weights.data, crc)]
