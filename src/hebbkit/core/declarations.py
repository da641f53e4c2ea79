"""How a model declares its settings and its learned state, and the docs that follow from them."""

import dataclasses
import inspect
import re
from typing import Any, Literal, NamedTuple

from hebbkit.core.allowed import Allowed


class Setting(NamedTuple):
    """What `setting` declares."""

    default: Any
    allowed: Allowed
    fixed: bool
    saved: bool

    def __str__(self) -> str:
        default = f'"{self.default}"' if isinstance(self.default, str) else self.default
        return f"{self.allowed}, {'optional' if default is None else f'default {default}'}"


class State(NamedTuple):
    """What `state` declares."""

    optional: bool
    start: Any


def setting(
    allowed: Allowed, *, default: Any, kw_only: bool = True, fixed: bool = False, saved: bool = True
) -> Any:
    """Declare a parameter of a model's constructor.

    Parameters
    ----------
    allowed : Allowed
        The values that it takes. If the default is None, it takes None too.
    default : object
    kw_only : bool
        False lets it be given by position, in the order of the declarations.
    fixed : bool
        Whether what is learned depends on it, so that it cannot change until learning starts again.
    saved : bool
        False leaves it out of model files, for what belongs to a machine rather than a model.
    """
    about = {"declared": Setting(default, allowed, fixed, saved)}
    return dataclasses.field(default=default, kw_only=kw_only, metadata=about)


def state(*, optional: bool = False, start: Any = ..., init: Literal[False] = False) -> Any:
    """Declare something that a model learns. Its name is public, and part of the file format.

    A fitted model has all of its state, except any that is `optional`. If `start` is given, it is
    the value before any learning, and must be immutable.
    """
    return dataclasses.field(init=init, metadata={"declared": State(optional, start)})


def derived(*, lasting: bool = False, init: Literal[False] = False) -> Any:
    """Declare a private attribute that is never saved. It is None until the model sets it.

    It is None again whenever a call starts to learn, so it suits what follows from the state. One
    that is `lasting` is left alone, and the model must itself tell when it is out of date.
    """
    about = {"declared": "lasting" if lasting else None}
    return dataclasses.field(init=init, default=None, metadata=about)


def documented(model: type, settings: dict[str, Setting]) -> str:
    """A model's docstring, with each parameter's allowed values and default filled in.

    The docstring's Parameters section holds only names and their meanings. A setting that it
    leaves out takes its meaning from the docstring of a base class.
    """
    meanings: dict[str, str] = {}
    for base in reversed(model.__mro__):
        written = _WRITTEN.setdefault(base, vars(base).get("__doc__") or "")
        section = _SECTION.search(inspect.cleandoc(written) + "\n")
        meanings |= dict(_ENTRY.findall(section[1])) if section else {}
    entries = (f"{name} : {about}\n{meanings.get(name, '')}" for name, about in settings.items())
    filled = "\nParameters\n----------\n" + "".join(entries) if settings else ""
    own = inspect.cleandoc(model.__doc__ or "") + "\n"
    if _SECTION.search(own):
        return _SECTION.sub(lambda _: filled, own, count=1)
    first_section = re.search(r"\n[A-Z][\w ]+\n-{4,}\n|\Z", own)
    assert first_section
    return own[: first_section.start()] + filled + own[first_section.start() :]


_WRITTEN: dict[type, str] = {}
"""Docstrings before they were filled in, which drops the meanings kept for subclasses."""
_SECTION = re.compile(r"\nParameters\n-+\n((?:.+\n?)*)")
_ENTRY = re.compile(r"(?m)^(\w+).*\n((?: +.*\n?)*)")
