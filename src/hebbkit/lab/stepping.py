"""Turning a fit that calls back into one that waits to be asked for each step."""

import queue
import threading
from collections.abc import Callable, Generator

from hebbkit.core.progress import Callback, Progress


def steps_of(fit: Callable[[Callback], object]) -> Generator[Progress, None, None]:
    """Each step of ``fit(callback)``, run in a thread. Closing the generator stops the fit."""
    reports: queue.SimpleQueue[Progress | Exception | None] = queue.SimpleQueue()
    orders: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def pause(progress: Progress) -> bool:
        reports.put(progress)
        return orders.get()

    def run() -> None:
        try:
            fit(pause)
            reports.put(None)
        except Exception as error:
            reports.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while isinstance(report := reports.get(), Progress):
            yield report
            orders.put(False)
    finally:
        orders.put(True)
    if report is not None:
        raise report
