"""The bases of the small frozen objects that models are composed from, and that they learn."""

import dataclasses
import functools
from typing import Any, ClassVar, Self, dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Piece:
    """A rule, competition, constraint or neighbourhood: an equation and its parameters.

    Every subclass is a frozen dataclass without being decorated, so parameters are declared as
    annotated class attributes. A built-in piece gives the name that settings know it by, as in
    ``class Hebb(LocalRule, name="hebb")``, and is listed in `hebbkit.rules`.
    """

    needs: ClassVar[tuple[str, ...]] = ()
    """What a model must offer for this piece to work in it, as phrases for an error message."""

    _equation: ClassVar[tuple[str, ...]] = ()
    """The methods in which the pieces of a role write their equation."""
    _shortcuts: ClassVar[tuple[str, ...]] = ()
    """Faster forms and promises, which revert to the role's own when the equation changes."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _named: ClassVar[list[tuple[str, type[Piece]]]] = []

    def __init_subclass__(cls, name: str | tuple[str, ...] = ()) -> None:
        dataclasses.dataclass(frozen=True)(cls)
        Piece._named += [(each, cls) for each in ([name] if isinstance(name, str) else name)]
        role = next(base for base in cls.__mro__ if "_shortcuts" in vars(base))
        for shortcut in cls._shortcuts:
            if is_stale(cls, shortcut):  # type: ignore[arg-type]
                setattr(cls, shortcut, getattr(role, shortcut))

    @classmethod
    def registered(cls) -> dict[str, type[Self]]:
        """The named pieces of this role, by name."""
        return {name: kind for name, kind in Piece._named if issubclass(kind, cls)}

    @classmethod
    def of(cls, setting: str | Piece) -> Self:
        """The piece that a checked setting holds or names."""
        return setting if isinstance(setting, cls) else _named_piece(cls, setting)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=128)
def is_stale(kind: type[Piece], *forms: str) -> bool:
    """Whether a class has been given a new equation since any of these attributes was written."""
    latest = next(base for base in kind.__mro__ if vars(base).keys() & {*kind._equation, *forms})
    return not vars(latest).keys() & forms


@functools.cache
def _named_piece(role: type[Piece], name: str) -> Any:
    """Pieces are frozen, so one object serves every use of a name."""
    return role.registered()[name]()


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
class Value:
    """A part of what a model has learned, such as a grid, that a model file can hold.

    Every subclass is a frozen dataclass, and gives the name that files know it by, as in
    ``class Grid(Value, kind="grid")``. That name and the names of its fields are part of the file
    format. With ``eq=True``, values with equal fields are equal. With ``frozen=False``, a value
    can be built up piece by piece.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    kind: ClassVar[str]
    by_kind: ClassVar[dict[str, type[Any]]] = {}

    def __init_subclass__(cls, kind: str, eq: bool = False, frozen: bool = True) -> None:
        dataclasses.dataclass(frozen=frozen, eq=eq)(cls)
        cls.kind = kind
        Value.by_kind[kind] = cls
