"""TEMPORARY: the old bases, until every model is a core.model.Model."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

import hebbkit
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError

E = TypeVar("E", bound=BaseEstimator)
P = ParamSpec("P")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that, once fitted, shows a summary and a picture in Jupyter."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {**super()._repr_mimebundle_(**options), **hebbkit.plot.summary(self)}


def all_or_nothing(method: Callable[Concatenate[E, P], E]) -> Callable[Concatenate[E, P], E]:
    """Make a learning method leave the estimator as it was if it fails.

    The method must replace learned arrays, or change them only once nothing can fail.
    """

    @functools.wraps(method)
    def guarded(self: E, /, *args: P.args, **kwargs: P.kwargs) -> E:
        before = dict(vars(self))
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return guarded


class Lesionable:
    """A model that `hebbkit.lesion` can damage. By default it has one matrix, `weights_`."""

    _damage: tuple[tuple[str | None, Any], ...] = ()

    def _pathway(self, name: str | None) -> Any:
        """The weight matrix of a pathway, itself and not a copy."""
        if name is not None:
            raise InputError(f"{type(self).__name__} has one set of weights, so name no pathway.")
        return self.weights_  # type: ignore[attr-defined]

    def _add_damage(self, pathway: str | None, damage: Any) -> None:
        self._damage = (*self._damage, (pathway, damage))
        self._keep_damage()

    def _keep_damage(self) -> None:
        """Call after learning."""
        for pathway, damage in self._damage:
            damage.apply(self._pathway(pathway))

    def _dead_units(self, *pathways: str) -> Array:
        """Units that must stay silent, of the layer that these pathways lead to."""
        dead = [d.units for name, d in self._damage if name is None or name in pathways]
        return np.concatenate([np.empty(0, np.intp), *dead])

    def pathway(self, name: str | None = None) -> Any:
        return self._pathway(name)

    def add_damage(self, damage: Any, pathway: str | None = None) -> None:
        self._add_damage(pathway, damage)
