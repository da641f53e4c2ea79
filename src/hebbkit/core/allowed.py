"""The values that a setting allows. Each kind checks a value, and says in words what it takes."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any, ClassVar

import numpy as np

from hebbkit.core import checks
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Piece


class Allowed:
    """A set of values. ``a | b`` allows those of either."""

    _type: ClassVar[type] = object

    def concerns(self, value: object) -> bool:
        """Whether a value is of the type that this set holds, so that its message would help."""
        return isinstance(value, self._type)

    def check(self, name: str, value: Any) -> None:
        """Raise an `InputError` that names the setting, unless the value is allowed."""
        raise NotImplementedError

    def __or__(self, other: Allowed) -> Allowed:
        return _Either(self, other)


@dataclass(frozen=True)
class Whole(Allowed):
    """Whole numbers within bounds, which are themselves allowed."""

    at_least: int = 1
    at_most: float = math.inf
    _type = Integral

    def check(self, name: str, value: Any) -> None:
        checks.whole(name, value, self.at_least, self.at_most)

    def __str__(self) -> str:
        return f"int {checks.bounds(at_least=self.at_least, at_most=self.at_most)}".strip()


@dataclass(frozen=True, kw_only=True)
class Real(Allowed):
    """Finite numbers within bounds."""

    above: float = -math.inf
    at_least: float = -math.inf
    at_most: float = math.inf
    _type = RealNumber

    def check(self, name: str, value: Any) -> None:
        checks.real(name, value, self.above, self.at_most, at_least=self.at_least)

    def __str__(self) -> str:
        return f"float {checks.bounds(self.above, self.at_least, self.at_most)}".strip()


class OneOf(Allowed):
    """Some names."""

    _type = str

    def __init__(self, *names: str) -> None:
        self.names = names

    def check(self, name: str, value: Any) -> None:
        checks.one_of(name, value, self.names)

    def __str__(self) -> str:
        return "{" + ", ".join(f'"{name}"' for name in self.names) + "}"


@dataclass(frozen=True)
class PieceOf(Allowed):
    """Pieces of one role, such as rules, as objects or by name.

    A piece is allowed if the model `offers` all that it `needs`.
    """

    role: type[Piece]
    offers: Collection[str] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the built-in pieces that are allowed."""
        named = self.role.registered().items()
        return tuple(name for name, kind in named if set(kind().needs) <= set(self.offers))

    def check(self, name: str, value: Any) -> None:
        if isinstance(value, type) and issubclass(value, self.role):
            raise InputError(f"{name} must be an object, not a class: write {value.__name__}().")
        try:
            piece = self.role.of(value)
        except KeyError, TypeError:  # It names no piece, or cannot be a name.
            piece = self.role.of(checks.one_of(name, value, self.names))
        for need in piece.needs:
            if need not in self.offers:
                raise InputError(f"{name} cannot be {value!r} in this model: it needs {need}.")

    def __str__(self) -> str:
        return f"{OneOf(*self.names)} or {self.role.__name__}"


@dataclass(frozen=True)
class Instance(Allowed):
    """Objects of some types, which `words` describe, as in "a list of names"."""

    types: Any
    words: str

    def concerns(self, value: object) -> bool:
        return isinstance(value, self.types)

    def check(self, name: str, value: Any) -> None:
        if not self.concerns(value):
            raise InputError(f"{name} must be {self.words}; got {value!r:.80}.")

    def __str__(self) -> str:
        return self.words


@dataclass(frozen=True)
class Checked(Allowed):
    """Values that a function of the setting's name and value does not refuse."""

    function: Callable[[str, Any], object]
    words: str

    def check(self, name: str, value: Any) -> None:
        self.function(name, value)

    def __str__(self) -> str:
        return self.words


@dataclass(frozen=True)
class _Either(Allowed):
    first: Allowed
    second: Allowed

    def concerns(self, value: object) -> bool:
        return self.first.concerns(value) or self.second.concerns(value)

    def check(self, name: str, value: Any) -> None:
        is_second = self.second.concerns(value) and not self.first.concerns(value)
        (self.second if is_second else self.first).check(name, value)

    def __str__(self) -> str:
        return f"{self.first} or {self.second}"


POSITIVE = Real(above=0)
SHARE = Checked(checks.share, "float from 0 to 1")
FLAG = Instance(bool | np.bool | Integral, "True or False")
ARRAY = Checked(checks.numbers, "array")
SEED = Whole(0) | Instance(np.random.Generator | np.random.RandomState, "a NumPy generator")
THREADS = Checked(lambda name, count: count == -1 or checks.whole(name, count), "int")
