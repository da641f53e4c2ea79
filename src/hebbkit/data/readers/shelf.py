"""What has been parsed of a file, kept for the next pass as far as there is room."""

import threading
from collections.abc import Callable, Hashable
from typing import Any


class Shelf[T]:
    """Values by key, within a number of bytes of `room`. A copy for another process is empty."""

    def __init__(self, size: Callable[[T], int]) -> None:
        self.room = 0
        self._size = size
        self._kept: dict[Hashable, T] = {}
        self._is_closing = False
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (self._size,)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value that is kept under a key, or else a new one."""
        if (value := (self._kept.pop if self._is_closing else self._kept.get)(key, None)) is None:
            value = make()
            with self._lock:
                self.room -= self._size(value)
                if self.room >= 0 and not self._is_closing:
                    self._kept[key] = value
        return value

    def close(self) -> None:
        """Give each value out once more, and keep no others."""
        self._is_closing = True
