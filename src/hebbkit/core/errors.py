"""Errors that a user can cause and fix."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message says why, and what to do."""


class DivergenceError(InputError):
    """Learning made the weights grow without bound."""


class CellError(InputError):
    """One cell that cannot be used. A caller that knows the file can say where it is."""

    def __init__(self, row: int, column: int | str, problem: str) -> None:
        super().__init__(row, column, problem)
        self.row, self.column, self.problem = row, column, problem

    def __str__(self) -> str:
        return f"Row {self.row} (counting from 0), column {self.column!r}: {self.problem}"


class FileWarning(UserWarning):
    """Part of a file was ignored or read in a way that its author may not expect."""


class UnseenCategoryWarning(UserWarning):
    """New rows hold a category that was not among those that the model learned."""


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence proposing the spelling that was probably meant, or nothing."""
    spellings = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(str(word).casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""
