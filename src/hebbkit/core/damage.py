"""Damage to a weight matrix, kept so that later learning cannot heal it."""

from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.declarations import state
from hebbkit.core.errors import InputError
from hebbkit.core.model import Model
from hebbkit.core.pieces import Value


class Damage(Value, kind="damage"):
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
            width = np.int64(weights.shape[1])
            cut = np.isin(rows * width + columns, units * width + inputs)
            weights.data[cut | np.isin(rows, self.units) | np.isin(columns, self.inputs)] = 0
        else:
            weights.cut(self)


class Lesionable[Given](Model[Given]):
    """A model that `hebbkit.lesion` can damage. By default it has one matrix, `weights_`."""

    damage_: tuple[tuple[str | None, Damage], ...] = state(start=())
    """Each lesion, after the name of its pathway."""

    def pathway(self, name: str | None = None) -> Any:
        """The weight matrix of a pathway, itself and not a copy.

        Parameters
        ----------
        name : str, optional
            Needed only by a model that has several.

        Returns
        -------
        matrix of shape (units, inputs)
        """
        if name is not None:
            raise InputError(f"{type(self).__name__} has one set of weights, so name no pathway.")
        return self.weights_

    def add_damage(self, damage: Damage, pathway: str | None = None) -> None:
        """Damage this model itself, for good. `hebbkit.lesion` damages a copy.

        Parameters
        ----------
        damage : Damage
        pathway : str, optional
        """
        with self._changing(afresh=False):
            self.damage_ = (*self.damage_, (pathway, damage))
            self._keep_damage()

    def _keep_damage(self) -> None:
        """Zero the damaged weights again, after learning."""
        for pathway, damage in self.damage_:
            damage.apply(self.pathway(pathway))

    def _dead_units(self, *pathways: str) -> Array:
        """Units that must stay silent, of the layer that these pathways lead to."""
        dead = [d.units for name, d in self.damage_ if name is None or name in pathways]
        return np.concatenate([np.empty(0, np.intp), *dead])
