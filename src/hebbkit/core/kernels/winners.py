"""Choosing exactly k winners."""

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel

_STRIDE = 2_147_483_647  # A prime, so that stepping by it visits every unit.


@inline
def kth_largest(net: Array, k: int) -> float:
    """Quickselect without moving anything: each round is one vectorised count."""
    size = len(net)
    low, high, step, at = -np.inf, np.inf, (_STRIDE % size) or 1, 0
    while True:
        tried = 0
        while tried < size and not low < net[at] < high:
            at = at + step - size * (at + step >= size)
            tried += 1
        if tried == size:  # Only infinite values are left.
            infinite = 0
            for unit in range(size):
                infinite += net[unit] == np.inf
            return np.inf if infinite >= k else -np.inf
        pivot, above, reaching = net[at], 0, 0
        for unit in range(size):
            above += net[unit] > pivot
            reaching += net[unit] >= pivot
        if above >= k:
            low = pivot
        elif reaching < k:
            high = pivot
        else:
            return float(pivot)


@inline
def top_k(net: Array, k: int, out: Array) -> None:
    """Set 1 for the k largest and 0 for the rest. Ties go to the lower unit."""
    if k == 1:
        best = 0
        for unit in range(len(net)):
            out[unit] = 0
            best = unit if net[unit] > net[best] else best
        out[best] = 1
        return
    bar, surplus = net.dtype.type(kth_largest(net, k) if k else np.inf), -k
    for unit in range(len(net)):
        wins = net[unit] >= bar
        out[unit] = wins
        surplus += wins
    unit = len(net) - 1
    while surplus > 0 and unit >= 0:
        tied = net[unit] == bar
        out[unit] -= tied
        surplus -= tied
        unit -= 1


@kernel
def top_k_rows(net: Array, counts: Array, out: Array) -> None:
    """`top_k` for each row."""
    for row in range(len(net)):
        top_k(net[row], counts[row], out[row])
