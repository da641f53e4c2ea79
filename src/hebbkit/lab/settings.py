"""A room's settings. One declaration gives the widget, the check, and the place in a link."""

import json
import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from hebbkit.core import checks
from hebbkit.core.allowed import Allowed, OneOf, PieceOf
from hebbkit.core.errors import InputError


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

    def within(self, allowed: Allowed) -> Self:
        """This control, with what it leaves open taken from what a model's setting allows."""
        return self

    def parsed(self, text: str) -> Any:
        """The value that a link spells as `text`."""
        try:
            return text if isinstance(self.default, str) else json.loads(text)
        except ValueError, RecursionError:
            return text  # `checked` says what is wrong with it.


@dataclass(frozen=True)
class Switch(Setting):
    """On or off."""


@dataclass(frozen=True)
class Number(Setting):
    """A number within bounds, which is whole if the default is."""

    low: float = -math.inf
    high: float = math.inf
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

    def within(self, allowed: Allowed) -> Self:
        low = max(self.low, getattr(allowed, "at_least", -math.inf))
        high = min(self.high, getattr(allowed, "at_most", math.inf))
        for end in (low, high):
            allowed.check(self.label, end)
        return replace(self, low=low, high=high)


@dataclass(frozen=True)
class Choice(Setting):
    """One of some options; or if the default is a list, any of them."""

    options: tuple[str, ...] = ()

    def checked(self, value: Any) -> Any:
        if unknown := [v for v in _listed(super().checked(value)) if v not in self.options]:
            checks.one_of(self.label, unknown[0], self.options)
        return value

    def within(self, allowed: Allowed) -> Self:
        assert isinstance(allowed, OneOf | PieceOf)
        for option in self.options:
            allowed.check(self.label, option)
        return replace(self, options=self.options or allowed.names)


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


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
