"""A setting that chooses among named combinations of pieces."""

from typing import Any

from hebbkit.core import checks
from hebbkit.core.allowed import Allowed, OneOf, PieceOf
from hebbkit.core.loop import Recipe
from hebbkit.core.pieces import Piece
from hebbkit.core.rules import Rule


class RecipeOf(Allowed):
    """Recipes, each given by its name or by the built-in piece of that name.

    Any other rule is allowed too, and makes a layer of independent linear units.
    """

    def __init__(self, recipes: dict[str, Recipe]) -> None:
        self.recipes = recipes
        self._pieces = {Piece.of(name): name for name in recipes if name in Piece.registered()}

    def named(self, value: object) -> Recipe | None:
        """The named recipe that a value stands for, if any."""
        if isinstance(value, str):
            return self.recipes.get(value)
        return next((self.recipes[n] for piece, n in self._pieces.items() if piece == value), None)

    def recipe(self, value: Any) -> Recipe:
        """The recipe for a checked value."""
        return self.named(value) or Recipe(value)

    def check(self, name: str, value: Any) -> None:
        if isinstance(value, str | Piece) and self.named(value):
            return
        if not isinstance(value, Rule | type):
            checks.one_of(name, value, self.recipes)
        PieceOf(Rule).check(name, value)

    def __str__(self) -> str:
        return f"{OneOf(*self.recipes)} or Rule"
