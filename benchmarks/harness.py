"""Timing each contender in a process of its own, and keeping score against targets."""

import contextlib
import io
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float  # the best warm run
    first: float  # the first run, which loads or compiles
    peak_mb: float  # of the whole process
    result: Any


def measure(prepare: Callable[..., Callable[[], Any]], *args: Any, **kwargs: Any) -> Timing:
    """Time the call that `prepare(*args, **kwargs)` returns.

    After a first run, it is the best of three, or of as many as fit in a second. A call that takes
    over 20 s is timed once, since warming up cannot matter to it.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, prepare, args, kwargs).result()


def peak_mb(process: int | str = "self") -> float:
    """A process's peak resident memory, where Linux reports it."""
    status = Path(f"/proc/{process}/status")
    text = status.read_text() if status.exists() else "VmHWM: nan"
    return float(text.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _measure(prepare: Callable[..., Any], args: Any, kwargs: Any) -> Timing:
    times: list[float] = []
    with contextlib.redirect_stdout(io.StringIO()):
        call = prepare(*args, **kwargs)
        while not times or (times[0] < 20 and (len(times) < 4 or sum(times[1:]) < 1)):
            result = None
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
    return Timing(min(times[1:] or times), times[0], peak_mb(), result)


class Scorecard:
    """Targets, each a ratio or bound from this run."""

    def __init__(self) -> None:
        self.lines: list[tuple[bool, str]] = []

    def at_least(self, label: str, value: float, target: float) -> None:
        self.lines.append((value >= target, f"{label}: {value:.4g} (at least {target:.4g})"))

    def at_most(self, label: str, value: float, target: float) -> None:
        self.lines.append((value <= target, f"{label}: {value:.4g} (at most {target:.4g})"))

    def compare(self, label: str, ours: Timing, theirs: Timing, target: float) -> tuple[Any, Any]:
        """Show two timings, score our speed relative to theirs, and return both results."""
        print(
            f"  {label}: {ours.seconds:.4g} s ({ours.first:.2g} s at first) "
            f"against {theirs.seconds:.4g} s",
            flush=True,
        )
        self.at_least(f"speed of {label}", theirs.seconds / ours.seconds, target)
        return ours.result, theirs.result

    def summarise(self) -> int:
        """Print every target. Return an exit status: 1 if any was missed."""
        print("\n== targets")
        for met, text in self.lines:
            print("met   " if met else "MISSED", text)
        return int(not all(met for met, _ in self.lines))
