"""Keeping a piece's faster forms true to its equation."""

from collections.abc import Sequence


def drop_stale_forms(kind: type, role: type, equation: Sequence[str], forms: Sequence[str]) -> None:
    """Keep a new class of piece from inheriting forms that were written for another equation.

    `equation` and `forms` name attributes. A form that is dropped reverts to that of the `role`.
    """
    for form in forms:
        author = next(base for base in kind.__mro__ if form in vars(base))
        if any(getattr(kind, name, None) is not getattr(author, name, None) for name in equation):
            setattr(kind, form, getattr(role, form))
