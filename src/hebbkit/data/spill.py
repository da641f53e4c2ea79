"""Arrays that wait in a temporary file, because making them again would take much longer."""

import math
import mmap
import shutil
import tempfile
import threading
import weakref
from collections.abc import Hashable, Sequence
from typing import IO, Any

import numpy as np

from hebbkit.core.arrays import Array

_ALIGNMENT = mmap.ALLOCATIONGRANULARITY

type _Place = tuple[np.dtype[Any], int, tuple[int, ...]]


class Spill:
    """Lists of arrays by key, in a file with no name that goes when this object or process does.

    It takes at most `room` bytes, and half of the temporary folder's free space. Whatever does not
    fit is not kept, and a copy for another process keeps nothing.
    """

    def __init__(self, room: float = 0) -> None:
        self.room = room
        self._file: IO[bytes] | None = None
        self._size = 0
        self._places: dict[Hashable, list[_Place | None]] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Spill, ()

    def put(self, key: Hashable, arrays: Sequence[Array | None]) -> None:
        """Keep some arrays, if there is room."""
        size = sum(array.nbytes for array in arrays if array is not None)
        with self._lock:
            try:
                if size <= self.room and self._size + 2 * size < _free_space():
                    self._places[key] = [None if a is None else self._written(a) for a in arrays]
                    self.room -= size
            except OSError:
                self.room = 0

    def get(self, key: Hashable) -> list[Any] | None:
        """Map the arrays of a key into memory for as long as they are in use, if they were kept."""
        places = self._places.get(key)
        return places and [place and self._mapped(*place) for place in places]

    def _written(self, array: Array) -> _Place:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="hebbkit-", buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        offset = self._file.seek(self._size)
        left = np.ravel(array).view(np.uint8).data
        while left:
            left = left[self._file.write(left) :]
        self._size += -(-array.nbytes // _ALIGNMENT) * _ALIGNMENT
        return array.dtype, offset, array.shape

    def _mapped(self, dtype: np.dtype[Any], offset: int, shape: tuple[int, ...]) -> Array:
        if 0 in shape or self._file is None:
            return np.empty(shape, dtype)
        size = math.prod(shape) * dtype.itemsize
        content = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=offset)
        return np.frombuffer(content, dtype).reshape(shape)


def _free_space() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free
