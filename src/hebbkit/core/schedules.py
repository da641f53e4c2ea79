"""How widths and rates fall as learning goes on."""

from hebbkit.core.arrays import Array


def annealed[Share: (float, Array)](first: float, last: float, done: Share) -> Share:
    """The value that has fallen geometrically from `first` to `last`, when a share is `done`."""
    return first * (last / first) ** done  # type: ignore[no-any-return]
