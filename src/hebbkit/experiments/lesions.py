"""Damaging a copy of a model."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.damage import Damage, Lesionable
from hebbkit.core.errors import InputError

type Choice = float | Sequence[Any] | Array | None

MAX_CUTS = 50_000_000


def lesion[Model](
    model: Model,
    *,
    synapses: Choice = None,
    inputs: Choice = None,
    units: Choice = None,
    pathway: str | None = None,
    random_state: checks.Seed = None,
) -> Model:
    """A damaged copy of a fitted model. The damage outlasts `partial_fit`, but not `fit`.

    Parameters
    ----------
    model : estimator
    synapses : float or list of (unit, input)
        Connections to cut: a share of them at random, or the ones named, counting from 0.
    inputs : float or list of int
        Input lines to cut.
    units : float or list of int
        Units to remove. They stay silent, whatever the output stage.
    pathway : str, optional
        Which weights, for a model with several sets. Given alone, the whole pathway is cut.
    random_state : int, Generator or RandomState, optional
        Seeds the choice of a share.

    Returns
    -------
    estimator

    Examples
    --------
    >>> from hebbkit import PatternAssociator
    >>> net = PatternAssociator().fit([[1, 1, 1]], [[1, 1]])
    >>> lesion(net, synapses=[(0, 2)], inputs=[0]).weights_
    array([[0., 1., 0.],
           [0., 1., 1.]])
    """
    if not isinstance(model, Lesionable):
        raise InputError(f"A {type(model).__name__} has no synapses to lesion.")
    check_is_fitted(model)
    if synapses is None and inputs is None and units is None:
        if pathway is None:
            raise InputError("Say what to lesion: synapses, inputs, units or a pathway.")
        inputs = 1.0
    weights = model.pathway(pathway)
    rng = checks.generator(random_state)
    n_units, n_inputs = weights.shape
    damage = Damage(
        _synapses(synapses, weights, rng),
        _pick("inputs", inputs, n_inputs, rng),
        _pick("units", units, n_units, rng),
    )
    damaged = copy.deepcopy(model)
    damaged.add_damage(damage, pathway)
    return damaged


def _pick(name: str, choice: Choice, count: int, rng: np.random.Generator) -> Array:
    if choice is None:
        return np.empty(0, np.intp)
    if np.ndim(choice) == 0:
        if isinstance(choice, int | np.integer) and choice:
            raise InputError(f"{name} takes a share such as 0.1, or a list such as [{choice}].")
        size = round(checks.share(name, choice) * count)
        if size > MAX_CUTS:
            raise InputError(f"Cutting {size:,} {name} is over the limit of {MAX_CUTS:,}.")
        return rng.choice(count, size, replace=False, shuffle=False)
    named = np.asarray(choice)
    if named.size and (named.dtype.kind not in "iu" or named.min() < 0 or named.max() >= count):
        raise InputError(f"{name} are numbered 0 to {count - 1}; got {named.tolist()}.")
    return named.astype(np.intp).ravel()


def _synapses(choice: Choice, weights: Any, rng: np.random.Generator) -> Array:
    n_units, n_inputs = weights.shape
    if choice is not None and np.ndim(choice):
        if np.size(choice) and np.shape(choice)[-1] != 2:
            raise InputError("Name each synapse as a pair: (unit, input).")
        units, inputs = np.reshape(choice, (-1, 2)).T
        units = _pick("units", units, n_units, rng)
        return np.column_stack([units, _pick("inputs", inputs, n_inputs, rng)])
    if sparse.issparse(weights):  # A share of the connections that exist.
        existing = np.column_stack(weights.tocoo().coords)
        return existing[_pick("synapses", choice, weights.nnz, rng)].astype(np.intp)
    return np.column_stack(np.divmod(_pick("synapses", choice, n_units * n_inputs, rng), n_inputs))
