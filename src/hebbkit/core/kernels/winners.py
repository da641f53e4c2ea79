"""Marking exactly k winners."""

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel


@inline
def mark(net: Array, bar: float, count: int, out: Array) -> None:
    """Set 1 for the units that reach `bar`, dropping the last ones tied at it to leave `count`."""
    surplus = -count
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
def mark_rows(net: Array, bars: Array, counts: Array, out: Array) -> None:
    """`mark` for each row."""
    for row in range(len(net)):
        mark(net[row], bars[row], counts[row], out[row])
