"""The base of the small objects that models are composed from."""

from dataclasses import dataclass
from typing import dataclass_transform


@dataclass_transform(frozen_default=True)
class Piece:
    """A rule, competition, constraint or neighbourhood: an equation and its parameters.

    Every subclass is a frozen dataclass without being decorated, so parameters are declared as
    annotated class attributes.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)
