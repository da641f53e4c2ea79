"""Arrays that wait in a temporary file, because making them again would take much longer."""

import shutil
import tempfile
import weakref
from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array

_ALIGNMENT = 64


class Place(NamedTuple):
    """Where an array is in the file."""

    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Spill:
    """A file with no name, which the system deletes when this object or the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="hebbkit-", buffering=0)  # noqa: SIM115
        self._size = 0
        weakref.finalize(self, self._file.close)

    @staticmethod
    def has_room(n_bytes: int) -> bool:
        """Whether so many bytes would leave most of the temporary folder's free space free."""
        return 2 * n_bytes < shutil.disk_usage(tempfile.gettempdir()).free

    def put(self, arrays: tuple[Array | None, ...]) -> list[Place | None]:
        """Store some arrays, before any is taken out. None stands for itself."""
        return [None if array is None else self._put(array) for array in arrays]

    def get(self, places: list[Place | None]) -> tuple[Array | None, ...]:
        """Map stored arrays into memory, for as long as they are in use."""
        return tuple(
            place and np.asarray(np.memmap(self._file, place.dtype, "r", place.offset, place.shape))
            for place in places
        )

    def _put(self, array: Array) -> Place:
        place = Place(self._size, array.shape, array.dtype)
        self._file.seek(place.offset)
        left = np.ascontiguousarray(array).data.cast("B")
        while left:
            left = left[self._file.write(left) :]
        self._size += -(-array.nbytes // _ALIGNMENT) * _ALIGNMENT
        return place
