"""Lists, counts and names as they are written in a sentence."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

_LONGEST_LIST = 240  # characters
_LEAST_SAVED = 16  # characters


def some(names: Sequence[str], most: int = 8) -> str:
    """A list of names, cut short if it is long."""
    lengths = itertools.accumulate(map(len, names[:most]))
    most = max(sum(length <= _LONGEST_LIST for length in lengths), 1)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def counted(count: int, noun: str) -> str:
    """A count and its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def brief_names(names: Iterable[str]) -> dict[str, str]:
    """Shorten long names by the opening words that they share, so that they still all differ.

    Examples
    --------
    >>> stem = "How satisfied were you last year with our"
    >>> list(brief_names([f"{stem} prices?", f"{stem} staff?", "Age"]).values())
    ['Age', 'How satisfied … our prices?', 'How satisfied … our staff?']
    """
    ordered = sorted(set(names))
    shared = list(itertools.starmap(_shared_length, itertools.pairwise(["", *ordered, ""])))
    briefs = {}
    for name, before, after in zip(ordered, shared, shared[1:], strict=False):
        words = re.finditer(r"[^\W_]+[\W_]+", name[: max(before, after)])
        starts = [word.start() for word in words]
        head = max((start for start in starts if start <= _LEAST_SAVED), default=0)
        tail = max(starts, default=0)
        is_worth_it = tail - head >= _LEAST_SAVED
        briefs[name] = (
            f"{name[:head]}\N{HORIZONTAL ELLIPSIS} {name[tail:]}" if is_worth_it else name
        )
    uses = Counter(briefs.values())
    return {name: brief if uses[brief] == 1 else name for name, brief in briefs.items()}


def _shared_length(a: str, b: str) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (own, other) in pairs if own != other), min(len(a), len(b)))
