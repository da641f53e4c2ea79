"""Where a map's searches and sums run. PyTorch is imported only if a device needs it."""

from typing import Any, NamedTuple

from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.data.parts import Parts
from hebbkit.maps.rows import Rows
from hebbkit.maps.space import Space
lazy from hebbkit.maps.device import DeviceRows, torch_device


class Hardware(NamedTuple):
    """The name of a device, and a number of threads on the processor."""

    device: str
    threads: int

    def for_parts(self, parts: Parts) -> Hardware:
        """What each part may use. A cluster runs a part on each core, so it gets one thread."""
        return self._replace(threads=1) if parts.remote else self

    def rows(self, X: Any, weights: Array | None, space: Space) -> Rows:
        """A matrix whose search and sums run here. A sparse one stays on the processor."""
        if self.device == "cpu" or sparse.issparse(X):
            return Rows(X, weights, space, self.threads)
        return DeviceRows(X, weights, space, self.threads, self.device)


def check_device(name: str, device: str) -> None:
    """Refuse a device that this machine does not have."""
    if device != "cpu":
        torch_device(device)
