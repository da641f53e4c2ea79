"""Translation between symbols and vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError, suggest
from hebbkit.core.nearest import nearest
from hebbkit.io.tlearn.numbers import parse_vectors


@dataclass(frozen=True)
class Lexicon:
    """Symbols and their vectors.

    >>> lexicon = Lexicon.parse("a 1 0\\nb 0 1", "letters")
    >>> lexicon.symbols_of(lexicon.vectors_of("ba") * 0.8)
    ['b', 'a']
    """

    symbols: list[str]
    vectors: Array

    @classmethod
    def parse(cls, text: str, source: str) -> Self:
        """Read lines of a symbol followed by its vector."""
        lines = [line.split(maxsplit=1) for line in text.split("\n")]
        vectors = parse_vectors("\n".join("".join(line[1:]) for line in lines), source)
        symbols = [line[0] for line in lines if line]
        if len(set(symbols)) != len(vectors) or len(symbols) != len(vectors):
            raise InputError(f"{source}: each line needs a symbol of its own, and then its vector.")
        return cls(symbols, vectors)

    def vectors_of(self, symbols: Iterable[str]) -> Array:
        """A row for each symbol."""
        rows = {symbol: row for row, symbol in enumerate(self.symbols)}
        symbols = list(symbols)
        for symbol in symbols:
            if symbol not in rows:
                raise InputError(f"{symbol!r} is not in the lexicon.{suggest(symbol, rows)}")
        return self.vectors[[rows[symbol] for symbol in symbols]]

    def symbols_of(self, vectors: Array) -> list[str]:
        """The nearest symbol to each row."""
        rows = nearest(np.asarray(vectors, float), self.vectors).units
        return [self.symbols[row] for row in rows]
