"""The linear rules in mini-batch form.

For linear units a batch's mean update needs only two averages, ``y x^T`` and ``y y^T``.
"""

import numpy as np

from hebbkit.core import lateral, rules
from hebbkit.core.arrays import Array
from hebbkit.core.constraints import Orthonormal, unit_rows
from hebbkit.core.loop import LayerState, Recipe


def filters_of(recipe: Recipe, state: LayerState) -> Array:
    """(units, features): the map from input to output, lateral weights included."""
    weights = unit_rows(state.weights) if type(recipe.rule) is rules.CCIPCA else state.weights
    return recipe.competition(weights.T, state.competition).T.copy()


def mean_changes(recipe: Recipe, state: LayerState, yx: Array, yy: Array) -> tuple[Array, Array]:
    """The mean change of the weights and of the lateral weights, for a rate of 1."""
    weights, links, variances = state.weights, state.competition, np.diag(yy)[:, None]
    match recipe.rule:
        case rules.Subspace():
            change = yx - yy @ weights
        case rules.CCIPCA():  # Deflating the input is, on average, Gram-Schmidt.
            directions = unit_rows(weights)
            change = yx - np.tril(yy, -1) @ directions - weights
        case rules.Sanger():
            change = yx - np.tril(yy) @ weights
        case rules.Oja():
            change = yx - variances * weights
        case rules.Leaky():
            change = yx - weights
        case rules.Relative():
            change = yx - yx.mean(axis=0)
        case _:
            change = yx
    match recipe.competition:
        case lateral.Foldiak():
            return change, yy - np.diagflat(variances)
        case lateral.SimilarityMatching():
            return change, yy - links - np.eye(len(yy))
        case lateral.Apex():
            return change, np.tril(yy - variances * links, -1)
        case lateral.RubnerTavan():
            return change, 2 * np.tril(yy, -1)
    return change, np.zeros_like(links)


def take_step(
    recipe: Recipe, state: LayerState, yx: Array, yy: Array, running: Array, rate: float
) -> None:
    """Learn from a batch at a `rate` up to 1, relative to the outputs' `running` covariance."""
    change, link_change = mean_changes(recipe, state, yx, yy)
    floor = np.trace(running) * 1e-12 + 1e-300
    rule, symmetric = type(recipe.rule), type(recipe.constraint) is Orthonormal
    if rule is rules.CCIPCA:
        basis, triangle = np.linalg.qr((state.weights + rate * change).T)
        state.weights[:] = (
            basis * np.where(abs(np.diag(triangle)) > floor, np.diag(triangle), floor)
        ).T
        return
    if rule is rules.Sanger:  # Each unit at its own pace, and never by more than its own length.
        lengths = np.sqrt(np.vecdot(change, change))
        change /= np.maximum(np.maximum(np.diag(running), lengths), floor)[:, None]
        # The rule orthogonalises only to first order, which is not enough for steps this large.
        basis, triangle = np.linalg.qr((state.weights + rate * change).T)
        state.weights[:] = (basis * np.where(np.diag(triangle) < 0, -1, 1)).T
        return
    if rule is rules.Subspace or symmetric:  # The same, without favouring any unit.
        change = np.linalg.solve(running + floor * np.eye(len(yy)), yx - yy @ state.weights)
        change /= max(1, np.linalg.norm(change, axis=1).max())
    elif rule is not rules.Leaky:  # Lateral weights are stable only at one common pace.
        pace = 2 * max(np.linalg.eigvalsh(running)[-1], np.linalg.norm(change, axis=1).max(), floor)
        change, link_change = change / pace, link_change / pace
    state.weights += rate * change
    state.competition += rate * link_change
    recipe.constraint.prepare(state.weights)


def unexplained(filters: Array, yx: Array) -> float:
    """How far, in radians, one more exact step would turn the subspace. It is 0 at a solution."""
    basis = np.linalg.qr(filters.T).Q
    outside = yx - yx @ basis @ basis.T
    return float(np.linalg.norm(np.linalg.pinv(yx @ basis, rcond=1e-7) @ outside, axis=1).max())
