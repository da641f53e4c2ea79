"""Parts that stay with Dask's workers. Functions go to them, and only the results come back."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from hebbkit.core.checks import extra
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans, thread_count
from hebbkit.data.parts import Parts, length, merged, required, run_on

_FAN_IN = 8
_CONNECT_SECONDS = 10


class DaskParts(Parts):
    """`Parts` under the current Dask scheduler, which repeats the work of a worker that dies."""

    remote: ClassVar[bool] = True

    @classmethod
    def of_collection(cls, X: Any) -> Self:
        """The blocks of rows of a Dask array, or the partitions of a frame or series."""
        if not hasattr(X, "chunks"):
            return cls(list(X.to_delayed()))
        X = X.rechunk({0: "auto", 1: -1}) if X.ndim > 1 and X.numblocks[1] > 1 else X
        lengths = None if np.isnan(X.shape[0]) else X.chunks[0]
        return cls(list(X.to_delayed().ravel()), lengths=lengths)

    def map[T](self, function: Callable[..., T], *extras: Iterable[Any]) -> Iterator[T]:
        """As for `Parts`. Results come back a few per core at a time, since they may be large."""
        dask, tasks = extra("dask", "dask"), self._tasks(function, *extras)
        for window in spans(len(tasks), 4 * _cluster_threads()):
            yield from dask.compute(*tasks[window])

    def reduce[T](
        self, function: Callable[..., T], merge: Callable[[T, T], T], *extras: Iterable[Any]
    ) -> T:
        """As for `Parts`, but merged on the workers, in a tree."""
        tasks = self._tasks(function, *extras)
        combine = extra("dask", "dask").delayed(partial(merged, merge), "hebbkit-merge")
        while len(tasks) > 1:
            tasks = [combine(tasks[group]) for group in spans(len(tasks), _FAN_IN)]
        total: T = required(tasks[0].compute() if tasks else None)
        return total

    def stack(self, function: Callable[[Any], Any]) -> Any:
        """A lazy Dask array, cut like the parts."""
        arrays, none = extra("dask.array", "dask"), np.asarray(function(self.head()))[:0]
        lengths: Any = self.lengths or [np.nan] * len(self.sources)
        whole = DaskParts(self.sources, partial(_boxed, self.load), self.lengths)
        tasks = whole._tasks(partial(_or_no_rows, function, none))
        blocks = [
            arrays.from_delayed(task, (count, *none.shape[1:]), meta=none)
            for task, count in zip(tasks, lengths, strict=True)
        ]
        return arrays.concatenate(blocks)

    def _lengths(self) -> Sequence[int]:
        if self.lengths:
            return self.lengths
        return [count or 0 for count in extra("dask", "dask").compute(*self._tasks(length))]

    def _tasks(self, function: Callable[..., Any], *extras: Iterable[Any]) -> list[Any]:
        delayed = extra("dask", "dask").delayed
        # As a node of its own, the function and the codebook in it go to each worker only once.
        shared = delayed(_Job(partial(run_on, self.load, function)), traverse=False)
        run = delayed(_run, "hebbkit-part")
        return [run(shared, *job) for job in self._jobs(extras)]


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """Make a cluster the current scheduler. "local" starts one, which listens on loopback only."""
    distributed = extra("distributed", "dask")
    with contextlib.ExitStack() as stack:
        where: Any = address
        if address == "local":
            cluster = distributed.LocalCluster(
                host="127.0.0.1",
                n_workers=thread_count(),
                threads_per_worker=1,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            where = stack.enter_context(cluster)
        try:
            client = stack.enter_context(distributed.Client(where, timeout=_CONNECT_SECONDS))
            client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler with workers answers at {address} ({error}). Start one with "
                f"'dask scheduler' and 'dask worker ADDRESS', or leave out the address."
            ) from None
        yield client


class _Job:
    """Holds a function, so that Dask takes it for data."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _run(job: _Job, *arguments: Any) -> Any:
    return job.function(*arguments)


def _boxed(load: Callable[[Any], Any], source: Any) -> list[Any]:
    return [load(source)]


def _or_no_rows(function: Callable[[Any], Any], none: Any, box: list[Any]) -> Any:
    return none if box[0] is None else np.asarray(function(box[0]), none.dtype)


def _cluster_threads() -> int:
    try:
        return max(1, sum(extra("distributed", "dask").get_client().nthreads().values()))
    except ValueError:  # There is no cluster, so Dask uses threads.
        return thread_count()
