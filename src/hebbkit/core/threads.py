"""Threads for kernels that release the GIL, and a hold on the BLAS library's own."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager

import joblib
from threadpoolctl import ThreadpoolController

from hebbkit.core.checks import whole

_cores = functools.cache(joblib.cpu_count)
_controller = functools.cache(ThreadpoolController)


def thread_count(n_jobs: int | None = None) -> int:
    """Threads to use: `n_jobs`, or for None and -1 every core that the environment allows.

    joblib sets OMP_NUM_THREADS in its workers, so nested parallelism does not oversubscribe.
    """
    if n_jobs is not None and n_jobs != -1:
        return min(whole("n_jobs", n_jobs), int(_cores()))
    limits = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([int(_cores()), *(int(limit) for limit in limits if limit.isdigit())]))


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of `size` items that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def parallel_map[T, R](function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """``[function(item) for item in items]``, shared between the caller and pool threads."""
    if threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    results: dict[int, R] = {}
    queue = iter(range(len(items)))

    def work() -> None:
        try:
            for index in queue:
                results[index] = function(items[index])
        finally:
            for _ in queue:  # After an error or Ctrl-C, leave the other threads nothing to start.
                pass

    helpers = [_shared.pool.submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [results[index] for index in range(len(items))]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that its rounding is fixed and its pool does not spin.

    The setting belongs to the process, so only the last of several concurrent users restores it.
    """
    with _shared.lock:
        if _shared.blas_users == 0:
            _shared.blas_limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _shared.blas_users += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.blas_users -= 1
            if _shared.blas_users == 0:
                _shared.blas_limit.close()


class _Shared:
    """State of the whole process. A forked child inherits no threads, so it starts afresh."""

    def __init__(self) -> None:
        self.reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="hebbkit")
        self.lock = threading.Lock()
        self.blas_users = 0
        self.blas_limit = ExitStack()


_shared = _Shared()
