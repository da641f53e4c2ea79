"""Rows that come a part at a time. Those in memory are one part.

A learner hands `Parts` a function of one part, and gets back the results or their total. Only
`Parts` knows where the function runs.
"""

import collections
import copy
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.errors import CellError, InputError
from hebbkit.core.heap import trim_heap
from hebbkit.core.threads import spans, thread_count
from hebbkit.data.spill import Spill

PART_VALUES = 2**21
"""About how many cells a part of a file holds."""
MOST_HELD = 2**25
"""Cells that are held at once: the largest table read whole, and the largest sample."""

_MOST_IN_FLIGHT = 4


def filled[T](part: T) -> T | None:
    """The part, or None if it has no rows. No function is called on None."""
    return part if length(part) else None


def length(part: Any) -> int:
    """The rows in a matrix, frame or table."""
    return int(part.shape[0]) if hasattr(part, "shape") else len(part)


@dataclasses.dataclass(frozen=True, eq=False)
class Parts:
    """Parts in order, each made when it is needed by calling `load` on one of `sources`.

    Attributes
    ----------
    lengths : sequence of int, optional
        The rows in each part, if known.
    stamp : str, optional
        Something that changes when the rows do, and is cheaper than reading them.
    require_unchanged : function, optional
        Called before each pass. It raises an error if the rows are no longer what they were.
    in_memory : bool
        Whether the rows are one part that the caller already holds.
    """

    sources: Sequence[Any]
    load: Callable[[Any], Any] = filled
    lengths: Sequence[int] | None = None
    stamp: str | None = None
    require_unchanged: Callable[[], None] | None = None
    in_memory: bool = False

    remote: ClassVar[bool] = False

    @staticmethod
    def of(rows: Any, size: int | None = None) -> Parts:
        """Rows in memory, as one part or in parts of `size`."""
        if size is None:
            return Parts([rows], _itself, in_memory=True)
        parts = [rows[part] for part in spans(length(rows), size)]
        return Parts(parts, lengths=[length(part) for part in parts])

    def whole(self) -> Any:
        """The one part of rows that are `in_memory`. Other rows are refused."""
        if not self.in_memory:
            raise InputError(
                "These rows are too many to hold at once, which this call needs. Pass a sample of "
                "them. Fitting, prediction, the error measures and reports take any number."
            )
        return self.load(self.sources[0])

    @property
    def starts(self) -> Array:
        """The number of each part's first row, and then the number of rows."""
        return np.cumsum([0, *self._lengths()])

    def then(self, function: Callable[[Any], Any]) -> Self:
        """The parts with a function applied to each as it is loaded. It must keep every row."""
        return dataclasses.replace(self, load=partial(_composed, self.load, function))

    def only(self, numbers: Iterable[int]) -> Self:
        """Some of the parts."""
        kept = list(numbers)
        lengths = self.lengths and [self.lengths[number] for number in kept]
        return dataclasses.replace(self, sources=[self.sources[n] for n in kept], lengths=lengths)

    def measured(self, lengths: Sequence[int] | None = None) -> Self:
        """The parts that have rows, with their lengths: as given, known or counted."""
        known = dataclasses.replace(self, lengths=lengths or self._lengths())
        if not any(known._lengths()):
            raise InputError("X has no rows.")
        return known.only(np.flatnonzero(known._lengths()))

    def kept(self, width: int) -> Parts:
        """Parts of a file that are tuples of arrays, with `width` values a row, loaded only once.

        The numbers of a file take far less time to use again than to read. They are kept in memory
        if they are few, and otherwise in a temporary file, as far as that has room.
        """
        if self.remote or not self.stamp:
            return self
        if self.starts[-1] * (width + 4) <= MOST_HELD // 2:
            return Parts(list(self), _itself, self.lengths, self.stamp)
        load = partial(_spilled, Spill(math.inf), self.load)
        return dataclasses.replace(self, sources=list(enumerate(self.sources)), load=load)

    def beside(self, other: Parts, name: str) -> Parts:
        """Pairs of a part and the same rows of `other`, which may be cut elsewhere."""
        mine = self.measured()
        if other.in_memory:
            other = Parts.of(_matrix(other.whole()), max(mine._lengths()))
        theirs = other.measured()
        starts, ends = mine.starts, theirs.starts
        if starts[-1] != ends[-1]:
            raise InputError(f"X has {starts[-1]:,} rows, but {name} has {ends[-1]:,}.")
        sources = []
        for source, (start, stop) in zip(mine.sources, itertools.pairwise(starts), strict=True):
            first, last = np.searchsorted(ends, [start, stop - 1], "right") - 1
            overlap = list(theirs.sources[first : last + 1])
            sources.append((source, overlap, int(start - ends[first]), int(stop - ends[first])))
        kind = type(theirs if theirs.remote else mine)
        return kind(sources, partial(_pair, mine.load, theirs.load), mine.lengths)

    def map[T](self, function: Callable[..., T], *extras: Iterable[Any]) -> Iterator[T]:
        """``function(part, *its extras)`` for each part in order, with a few in flight.

        A part with no rows gives None.
        """
        if self.in_memory:
            yield from map(function, [self.whole()], *extras, strict=False)
            return
        run, jobs = partial(run_on, self.load, function), self._jobs(extras)
        width = min(thread_count(), _MOST_IN_FLIGHT, len(self.sources))
        if width <= 1:
            yield from itertools.starmap(run, jobs)
            return
        pool = ThreadPoolExecutor(width, "hebbkit-part")
        flying: collections.deque[Future[T]] = collections.deque()
        try:
            for job in jobs:
                flying.append(pool.submit(run, *job))
                if len(flying) > width:
                    yield flying.popleft().result()
            while flying:
                yield flying.popleft().result()
            pool.shutdown()
            trim_heap()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def __iter__(self) -> Iterator[Any]:
        """The parts themselves, brought here one after another."""
        return (part for part in self.map(_itself) if part is not None)

    def reduce[T](
        self, function: Callable[..., T], merge: Callable[[T, T], T], *extras: Iterable[Any]
    ) -> T:
        """The results of `map`, merged in an order that depends on nothing but their number."""
        return required(merged(merge, self.map(function, *extras)))

    def stack(self, function: Callable[[Any], Any]) -> Any:
        """One array of a function's results, which has a row for each row."""
        if self.in_memory:
            return function(self.whole())
        known = self.measured()
        starts, out = known.starts, None
        for start, result in zip(starts, known.map(function), strict=False):
            if out is None:
                out = np.empty((starts[-1], *np.shape(result)[1:]), np.asarray(result).dtype)
            out[start : start + len(result)] = result
        return out

    def head(self) -> Any:
        """A part that starts with the first row. Unless all are in memory, it holds no other."""
        if self.in_memory:
            return self.whole()
        heads = (next(self.only([n]).map(_first_row)) for n in range(len(self.sources)))
        return required(next((head for head in heads if head is not None), None))

    def take(self, rows: Array) -> Any:
        """A matrix of the rows with these ascending numbers."""
        return joined(list(self.map(_take, divided(rows, self.starts))))

    def _jobs(self, extras: Any) -> Iterator[tuple[Any, ...]]:
        if self.require_unchanged:
            self.require_unchanged()
        starts = self.starts[:-1].tolist() if self.lengths else [None] * len(self.sources)
        return zip(starts, self.sources, *extras, strict=True)

    def _lengths(self) -> Sequence[int]:
        return self.lengths or [count or 0 for count in self.map(length)]


def run_on[T](
    load: Callable[[Any], Any], function: Callable[..., T], start: Any, source: Any, *extras: Any
) -> Any:
    """Call a function on a part. An error names a row by its place among all the parts."""
    try:
        return _composed(load, function, source, *extras)
    except CellError as error:
        if start is None:
            raise InputError(f"Column {error.column!r}: {error.problem}") from None
        raise CellError(error.row + int(start), error.column, error.problem) from None


def _spilled(spill: Spill, load: Any, source: tuple[int, Any]) -> tuple[Any, ...]:
    number, own = source
    if (arrays := spill.get(number)) is None:
        spill.put(number, arrays := load(own))
    return tuple(arrays)


def _composed(load: Any, function: Any, source: Any, *extras: Any) -> Any:
    part = load(source)
    return None if part is None else function(part, *extras)


def merged[T](merge: Callable[[T, T], T], results: Iterable[T | None]) -> T | None:
    """The results that are not None, merged from the left."""
    total = None
    for result in results:
        if result is not None:
            total = result if total is None else merge(total, result)
    return total


def required[T](result: T | None) -> T:
    """A result, which is None only if no part had any rows."""
    if result is None:
        raise InputError("X has no rows.")
    return result


def divided(places: Array, starts: Array) -> list[Array]:
    """Ascending places, split among parts and counted from each part's start."""
    groups = np.split(places, np.searchsorted(places, starts[1:-1]))
    return [group - start for group, start in zip(groups, starts, strict=False)]


def joined[T](parts: Sequence[T]) -> T:
    """Dense or sparse matrices, one below another."""
    if len(parts) == 1:
        return parts[0]
    stack: Any = np.concatenate
    if sparse.issparse(parts[0]):
        stack = partial(sparse.vstack, format="csr")
    return cast(T, stack(parts))


def _matrix(part: Any) -> Any:
    part = part.as_numbers() if hasattr(part, "as_numbers") else part
    return sparse.csr_array(part) if sparse.issparse(part) else np.asarray(part)


def _itself[T](part: T) -> T:
    return part


def _take(part: Any, rows: Array) -> Any:
    return _matrix(part)[rows]


def _first_row(part: Any) -> Any:
    return tuple(map(_first_row, part)) if isinstance(part, tuple) else copy.copy(part[:1])


def _pair(load: Any, load_other: Any, source: Any) -> tuple[Any, Any]:
    mine, theirs, start, stop = source
    return load(mine), joined([_matrix(load_other(other)) for other in theirs])[start:stop]
