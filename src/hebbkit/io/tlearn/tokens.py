"""tlearn's files are streams of words. This reads them, and says where a wrong one is."""

import itertools
import math
import re
import warnings
from typing import NoReturn

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import FileWarning, InputError, suggest

_WORD = re.compile(r"[=&:]|[^\s=&:]+")


class Tokens:
    """Lower-case words with a cursor. Spaces inside a list such as ``1, 3 - 5`` do not split it."""

    def __init__(self, text: str, source: str) -> None:
        text = re.sub(r"[^\S\n]+", " ", text.lower().replace("\x1a", ""))  # DOS ends files with ^Z.
        self.text = re.sub(r"(?<=\d) - (?=i?\d)", "-", re.sub(" ?, ?", ",", text))
        self.words: list[str] = _WORD.findall(self.text)
        self.source, self.at = source, 0

    @property
    def left(self) -> int:
        """How many words remain."""
        return len(self.words) - self.at

    def peek(self) -> str:
        """The next word, or "" at the end."""
        return self.words[self.at] if self.left > 0 else ""

    def skip(self, *words: str) -> bool:
        """Pass the next word if it is one of these."""
        found = self.peek() in words
        self.at += found
        return found

    def expect(self, *words: str) -> str:
        """The next word, which must be one of these."""
        if not self.skip(*words):
            self.unexpected(" or ".join(map(repr, words)), suggest(self.peek(), words))
        return self.words[self.at - 1]

    def whole(self, what: str, low: int, high: int) -> int:
        """The next word as a whole number."""
        if not re.fullmatch(r"[0-9]{1,18}", self.peek()) or not low <= int(self.peek()) <= high:
            self.unexpected(f"{what}, from {low} to {high:,}")
        self.at += 1
        return int(self.words[self.at - 1])

    def numbers(self, count: int, stars: bool = False) -> Array:
        """The next `count` words as finite numbers. With `stars`, a don't-care becomes NaN."""
        words = self.words[self.at : self.at + count]
        values = np.fromiter(map(_number, words), float, len(words))
        for bad in np.flatnonzero(~np.isfinite(values)):
            if not (stars and words[bad].startswith("*")):
                self.at += int(bad)
                hint = " Separate numbers with spaces, and use a decimal point."
                self.unexpected("a number", hint if "," in words[bad] else "")
        self.at += len(words)
        if len(words) < count:
            self.unexpected("a number")
        return values

    def listed(self, what: str, low: int, high: int, prefix: str = "") -> list[int]:
        """The next word as a set of numbers, such as ``1,3-5``."""
        spans = []
        for item in self.peek().split(","):
            match = re.fullmatch(rf"{prefix}([0-9]{{1,9}})(?:-{prefix}([0-9]{{1,9}}))?", item)
            if not match or not low <= int(match[1]) <= int(match[2] or match[1]) <= high:
                example = f"{prefix}{low}-{prefix}{high}"
                self.unexpected(f"a list of {what} within {example}, such as {example}")
            spans.append((int(match[1]), int(match[2] or match[1])))
        self.at += 1
        return _expanded(spans)

    def line(self, at: int | None = None) -> int:
        """The line of a word: by default the next one, or else the last."""
        index = min(self.at if at is None else at, len(self.words) - 1)
        word = next(itertools.islice(_WORD.finditer(self.text), max(index, 0), None), None)
        return 1 + self.text.count("\n", 0, word.start() if word else 0)

    def unexpected(self, wanted: str, hint: str = "") -> NoReturn:
        """Refuse the next word."""
        found = repr(self.peek()[:40]) if self.left else "the end of the file"
        self.fail(f"expected {wanted}, but found {found}.{hint}")

    def reject(self, message: str) -> NoReturn:
        """Refuse the word that was just read."""
        self.fail(message, self.at - 1)

    def fail(self, message: str, at: int | None = None) -> NoReturn:
        """Raise an error that says where."""
        raise InputError(f"{self.source}, line {self.line(at)}: {message}") from None

    def warn(self, message: str, at: int | None = None) -> None:
        """Give a warning that says where."""
        warnings.warn(f"{self.source}, line {self.line(at)}: {message}", FileWarning, stacklevel=2)


def _expanded(spans: list[tuple[int, int]]) -> list[int]:
    """The numbers in inclusive spans, ascending and once each."""
    numbers: list[int] = []
    for first, last in sorted(spans):
        numbers += range(max(first, numbers[-1] + 1) if numbers else first, last + 1)
    return numbers


def compact(numbers: Array | list[int], prefix: str = "") -> str:
    """Ascending numbers as a list such as ``1,3-5``."""
    runs = np.split(np.asarray(numbers), np.flatnonzero(np.diff(numbers) != 1) + 1)
    return ",".join(
        "-".join(f"{prefix}{n}" for n in dict.fromkeys((run[0], run[-1]))) for run in runs
    )


def _number(word: str) -> float:
    try:
        return math.nan if "_" in word else float(word)
    except ValueError:
        return math.nan
