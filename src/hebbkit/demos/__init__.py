"""Experiments to run and look at, one per module.

Each module has a ``run`` function, whose keyword parameters are its settings and include `seed`.
It returns an `Outcome`. This catalogue imports none of them, so listing is instant.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from hebbkit.core.errors import InputError, suggest

if TYPE_CHECKING:
    from hebbkit.demos.outcome import Outcome

TOPICS: dict[str, dict[str, str]] = {
    "Pattern association": {
        "chocolate": "Two memories in one set of synapses, worked by hand",
    },
    "Maps": {
        "colours": "A sheet of random colours orders itself",
    },
}

DEMOS = {name: summary for demos in TOPICS.values() for name, summary in demos.items()}


def find(name: str) -> Callable[..., "Outcome"]:
    """The ``run`` function of a demo."""
    if name not in DEMOS:
        hint = suggest(name, DEMOS) or " `hebbkit demo` lists them."
        raise InputError(f"There is no demo {name!r}.{hint}")
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").run  # type: ignore[no-any-return]
