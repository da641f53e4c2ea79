"""A room's settings. One declaration gives the widget, the check, and the place in a link.

A control that stands for a model's setting takes its `choices` or `bounds` from that setting's
declaration. Its name and default are the room's own, since links and exercises depend on them.
"""

import json
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from hebbkit.core import checks
from hebbkit.core.allowed import OneOf, PieceOf
from hebbkit.core.errors import InputError
from hebbkit.core.model import Model


@dataclass(frozen=True)
class Setting:
    """A value that has no widget unless a subclass gives it one."""

    label: str
    default: Any
    _: KW_ONLY
    live: bool = False
    """Whether it can change without restarting the run."""
    heading: str = ""
    """Starts a new group in the form."""

    def checked(self, value: Any) -> Any:
        """`value`, if this setting can take it."""
        if type(value) is not type(self.default):
            raise InputError(
                f"{self.label} takes a value like {self.default!r}; got {value!r:.60}."
            )
        return value

    def parsed(self, text: str) -> Any:
        """The value that a link spells as `text`."""
        try:
            return text if isinstance(self.default, str) else json.loads(text)
        except (ValueError, RecursionError):
            return text  # `checked` says what is wrong with it.


@dataclass(frozen=True)
class Switch(Setting):
    """On or off."""


@dataclass(frozen=True)
class Number(Setting):
    """A number within bounds, which is whole if the default is."""

    low: float
    high: float
    step: float = 1
    slider: bool = False

    def checked(self, value: Any) -> Any:
        if isinstance(self.default, int):
            return checks.whole(self.label, value, int(self.low), self.high)
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            raise InputError(
                f"{self.label} must be from {self.low:g} to {self.high:g}; got {value!r:.60}."
            )
        return float(value)


@dataclass(frozen=True)
class Choice(Setting):
    """One of some options; or if the default is a list, any of them."""

    options: tuple[str, ...]

    def checked(self, value: Any) -> Any:
        if unknown := [v for v in _listed(super().checked(value)) if v not in self.options]:
            checks.one_of(self.label, unknown[0], self.options)
        return value


@dataclass(frozen=True)
class Text(Setting):
    """A line of text, or an editor for several."""

    lines: int = 1
    """0 gives no widget."""
    longest: int = 4000

    def checked(self, value: Any) -> Any:
        if len(super().checked(value)) > self.longest:
            raise InputError(f"{self.label} is over the limit of {self.longest:,} characters.")
        return value


def choices(model: type[Model[Any]], name: str, only: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The names that a model's setting takes, or `only` those of them that a room can show."""
    allowed = model.declared_settings[name].allowed
    assert isinstance(allowed, OneOf | PieceOf)
    for option in only:
        allowed.check(name, option)
    return only or allowed.names


def bounds(
    model: type[Model[Any]], name: str, low: float = -math.inf, high: float = math.inf
) -> tuple[float, float]:
    """The least and greatest values of a model's setting, narrowed to what a room can show."""
    allowed = model.declared_settings[name].allowed
    low = max(low, getattr(allowed, "at_least", low))
    high = min(high, getattr(allowed, "at_most", high))
    for end in (low, high):
        allowed.check(name, end)
    return low, high


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
