"""One compiled loop that presents patterns to any match, competition, rule and constraint."""

from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.competition import Competition, Linear
from hebbkit.core.compiling import Function, compiled, parameters
from hebbkit.core.constraints import Constraint
from hebbkit.core.kernels.nearest import prefetch_row
from hebbkit.core.matching import Dot, Match
from hebbkit.core.rules import Rule


class Recipe(NamedTuple):
    """The four choices that make a layer."""

    rule: Rule
    competition: Competition = Linear()
    constraint: Constraint = Constraint()
    match: Match = Dot()


class Schedule(NamedTuple):
    """``rate / (1 + t / half_life)`` at pattern t, and the handling of the input."""

    rate: float
    half_life: float = np.inf
    relative: bool = False
    """Divide by the running mean of |x|^2, and never let one pattern overshoot."""
    horizon: float = np.inf
    """t stops counting here, so that the layer can follow a drifting stream."""
    memory: float = np.inf
    """The running means cover about this many patterns."""
    centre: bool = False
    scale: float = 1.0
    fall: float = 1.0
    """The rate is also multiplied by this for each pattern."""


class LayerArrays(NamedTuple):
    """The arrays that learning changes in place."""

    weights: Array
    competition_state: Array
    rule_state: Array
    mean: Array


def present(
    recipe: Recipe,
    schedule: Schedule,
    arrays: LayerArrays,
    X: Array,
    order: Array,
    n_seen: int,
    mean_square: float,
) -> float:
    """Learn from the rows of `X` in the given order. `X` must be frozen, in the weights' type.

    `n_seen` patterns came before these. `mean_square` is the running mean of |x|^2, after centring
    and scaling, and the result is its new value.
    """
    n_units = len(arrays.weights)
    pieces = recipe.match, recipe.competition, recipe.rule, recipe.constraint
    records = tuple(parameters(piece, X.dtype) for piece in pieces)
    timing = np.array(schedule, np.float64)
    scratch = tuple(np.zeros(size, X.dtype) for size in (X.shape[1], n_units, n_units))
    loop = _compiled_loop(recipe)
    return float(loop(X, order, records, timing, tuple(arrays), scratch, n_seen, mean_square))


def rehearse(recipe: Recipe, arrays: LayerArrays, x: Array) -> None:
    """Present one pattern to copies of the arrays, in plain Python."""
    for piece in recipe:
        parameters(piece, x.dtype)
    weights, competition_state, rule_state, _ = map(np.copy, arrays)
    net, y = np.zeros((2, len(weights)), x.dtype)
    rule: Any = recipe.rule
    recipe.match.match(weights, x, net)
    recipe.competition.compete(net, y, competition_state)
    if rule.is_local:
        float(rule.change(weights[0, 0], x[0], y[0]))
    elif rule.update(weights, x.copy(), y, 1e-3, rule_state) is not None:
        raise TypeError("update must change the weights in place, and return nothing")
    recipe.competition.adapt(y, 1e-3, competition_state)
    recipe.constraint.constrain(weights)


def _compiled_loop(recipe: Recipe) -> Function:
    rule: Any = type(recipe.rule)
    competition = type(recipe.competition)
    separate = competition.compete is Competition.compete
    methods = (
        type(recipe.match).match,
        competition.respond if separate else competition.compete,
        rule.change if recipe.rule.is_local else rule.update,
        competition.adapt,
        type(recipe.constraint).constrain,
    )
    return compiled(_loop, methods, separate, recipe.rule.is_local, rule.gated)


def _loop(
    source: int,
    match: Function,
    compete: Function,
    learn: Function,
    adapt: Function,
    constrain: Function,
    separate: bool,
    local: bool,
    gated: bool,
) -> Function:
    def loop(
        X: Array,
        order: Array,
        parameters: Any,
        timing: Array,
        arrays: Any,
        scratch: Any,
        seen: int,
        power: float,
    ) -> float:
        assert source >= 0
        weights, competition_state, rule_state, mean = arrays
        x, net, y = scratch
        base, half_life, relative, horizon, memory, centre, scale, fall = timing
        for at, row in enumerate(order):
            prefetch_row(X, order[min(at + 1, len(order) - 1)])
            share, square = 1 / min(seen + 1, memory), 0.0
            for j in range(len(x) if centre else 0):
                mean[j] += share * (X[row, j] - mean[j])
            for j in range(len(x)):
                x[j] = (X[row, j] - mean[j]) * scale
                square += np.float64(x[j]) ** 2
            power += share * (square - power)
            rate = base / (1 + min(seen, horizon) / half_life)
            if fall != 1:
                rate *= fall ** min(seen, horizon)
            if relative:
                rate = min(rate / power, 0.25 / square) if square else 0.0
            step, seen = x.dtype.type(rate), seen + 1

            match(parameters[0], weights, x, net)
            if separate:
                for unit in range(len(y)):
                    y[unit] = compete(parameters[1], net[unit])
            else:
                compete(parameters[1], net, y, competition_state)
            if local:
                for unit in range(len(y)):
                    activity = y[unit]
                    if activity or not gated:
                        for j in range(len(x)):
                            weights[unit, j] += step * learn(
                                parameters[2], weights[unit, j], x[j], activity
                            )
            else:
                learn(parameters[2], weights, x, y, step, rule_state)
            adapt(parameters[1], y, step, competition_state)
            constrain(parameters[3], weights)
        return power

    return loop
