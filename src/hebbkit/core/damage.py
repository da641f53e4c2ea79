"""Damage to a weight matrix, kept so that later learning cannot heal it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Damage:
    """Cut synapses, cut input lines and dead units of a (units, inputs) matrix."""

    synapses: Array
    """(cut, 2): the unit and input of each."""
    inputs: Array
    units: Array

    def apply(self, weights: Any) -> None:
        """Zero the damaged weights of a dense, CSR or bit matrix, in place."""
        units, inputs = self.synapses.T
        if isinstance(weights, np.ndarray):
            weights[units, inputs] = weights[self.units] = weights[:, self.inputs] = 0
        elif sparse.issparse(weights):
            rows, columns = weights.tocoo().coords
            cut = np.isin(
                rows * np.int64(weights.shape[1]) + columns, units * weights.shape[1] + inputs
            )
            weights.data[cut | np.isin(rows, self.units) | np.isin(columns, self.inputs)] = 0
        else:
            weights.cut(self)


class Lesionable:
    """A model that `hebbkit.lesion` can damage. By default it has one matrix, `weights_`."""

    _damage: tuple[tuple[str | None, Damage], ...] = ()

    def _pathway(self, name: str | None) -> Any:
        """The weight matrix of a pathway, itself and not a copy."""
        if name is not None:
            raise InputError(f"{type(self).__name__} has one set of weights, so name no pathway.")
        return self.weights_  # type: ignore[attr-defined]

    def _add_damage(self, pathway: str | None, damage: Damage) -> None:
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
