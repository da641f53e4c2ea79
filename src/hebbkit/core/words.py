"""Lists and counts as they are written in a sentence."""

from collections.abc import Sequence


def some(names: Sequence[str], most: int = 8) -> str:
    """A list of names, cut short if it is long."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def counted(count: int, noun: str) -> str:
    """A count and its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
