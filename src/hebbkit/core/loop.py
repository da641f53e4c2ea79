"""One compiled loop that presents patterns to any match, competition, rule and constraint."""

import dataclasses
import functools
import inspect
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

from hebbkit.core.arrays import Array
from hebbkit.core.competition import Competition
from hebbkit.core.constraints import Constraint
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.jit import cached
from hebbkit.core.kernels.nearest import prefetch_row
from hebbkit.core.matching import Match
from hebbkit.core.pieces import Piece
from hebbkit.core.rules import LocalRule, Rule

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


class Recipe(NamedTuple):
    """The four choices that make a layer."""

    match: Match
    competition: Competition
    rule: Rule
    constraint: Constraint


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


@dataclasses.dataclass
class LayerState:
    """Everything that changes as a layer learns."""

    weights: Array
    competition: Array
    rule: Array
    mean: Array
    power: float = 0.0
    """The running mean of |x|^2, after centring and scaling."""
    seen: int = 0


def present(recipe: Recipe, schedule: Schedule, state: LayerState, X: Array, order: Array) -> None:
    """Learn from the rows of `X` in the given order. `X` must be frozen, in the weights' type."""
    weights, dtype = state.weights, state.weights.dtype
    parameters = tuple(_parameters(piece, dtype) for piece in recipe)
    timing = np.array(schedule, np.float64)
    scratch = (
        np.zeros(X.shape[1], dtype),
        np.zeros(len(weights), dtype),
        np.zeros(len(weights), dtype),
    )
    arrays = weights, state.competition, state.rule, state.mean
    try:
        loop = _loop(*map(type, recipe))
        state.power = loop(X, order, parameters, timing, arrays, scratch, state.seen, state.power)
    except numba.core.errors.NumbaError as error:
        raise _explain(recipe, error) from None
    state.seen += len(order)


def rehearse(recipe: Recipe, state: LayerState, x: Array) -> None:
    """Run users' pieces once in plain Python, which checks what compiled code does not."""
    if all(map(_built_in, map(type, recipe))):
        return
    for piece in recipe:
        _parameters(piece, x.dtype)
    weights, net, y = state.weights.copy(), *np.zeros((2, len(state.weights)), x.dtype)
    try:
        with np.errstate(all="ignore"):
            recipe.match.match(weights, x, net)
            recipe.competition.compete(net, y, state.competition.copy())
            if _is_local(type(recipe.rule)):
                float(recipe.rule.change(weights[0, 0], x[0], y[0]))  # type: ignore[attr-defined]
            elif recipe.rule.update(weights, x.copy(), y, 1e-3, state.rule.copy()) is not None:  # type: ignore[func-returns-value]
                raise TypeError("update must change the weights in place, and return nothing")
            recipe.competition.adapt(y, 1e-3, state.competition.copy())
            recipe.constraint.constrain(weights)
    except NotImplementedError:
        raise InputError(f"{_own(recipe)} lacks its equation. See the page on detectors.") from None
    except Exception as error:
        raise InputError(f"{_own(recipe)} failed on the first pattern: {error!r}") from error


def _built_in(kind: type) -> bool:
    return kind.__module__.startswith("hebbkit.")


def _own(recipe: Recipe) -> str:
    return " or ".join(type(piece).__name__ for piece in recipe if not _built_in(type(piece)))


def _is_local(rule: type[Rule]) -> bool:
    return rule.update is LocalRule.update


def _explain(recipe: Recipe, error: Exception) -> Exception:
    if not _own(recipe):
        return error
    lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
    causes = [
        line
        for line in lines
        if re.match("Untyped|Unknown|Use of|Unsupported|Invalid|Cannot", line)
    ]
    cause = (causes or [line for line in lines if line and not line.startswith("Failed in")])[0]
    return InputError(
        f"{_own(recipe)} cannot be compiled: {cause[:200]}\nA piece may use its numeric "
        f"parameters, arithmetic, loops, math and most of NumPy; "
        f"a function of your own needs @numba.njit."
    )


@functools.lru_cache(maxsize=256)
def _record_type(fields: tuple[tuple[str, Any, tuple[int, ...]], ...]) -> np.dtype[Any]:
    return np.dtype([*fields, ("_", bool)], align=True)


def _parameters(piece: Piece, dtype: np.dtype[Any]) -> Any:
    """A piece's fields as a NumPy record, which stands in for `self` in compiled code."""
    values = {f.name: np.asarray(getattr(piece, f.name)) for f in dataclasses.fields(piece)}  # type: ignore[arg-type]
    for name, value in values.items():
        if value.dtype.kind not in "biuf":
            raise InputError(
                f"{type(piece).__name__}.{name} must be a number; got {value.item()!r}."
            )
    layout = tuple(
        (n, dtype if v.dtype.kind == "f" else v.dtype, v.shape) for n, v in values.items()
    )
    return np.array((*values.values(), False), _record_type(layout))[()]


@functools.cache
def _jitable(method: Callable[..., Any]) -> Any:
    return register_jitable(forceinline=True, **_OPTIONS)(method)


@functools.lru_cache(maxsize=128)
def _loop(
    matching: type[Match], competing: type[Competition], rule: type[Rule], bound: type[Constraint]
) -> Any:
    local, gated = _is_local(rule), rule.gated
    separate = competing.compete is Competition.compete
    learn = _jitable(rule.change if local else rule.update)  # type: ignore[attr-defined]
    compete = _jitable(competing.respond if separate else competing.compete)
    match, adapt, constrain = map(_jitable, (matching.match, competing.adapt, bound.constrain))
    kinds = matching, competing, rule, bound
    ours = all(map(_built_in, kinds))
    # Numba keys its disk cache on what a closure holds, so holding this makes an edit take effect.
    source = (
        zlib.crc32(b"".join(Path(inspect.getfile(k)).read_bytes() for k in kinds)) if ours else 0
    )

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

    return cached(loop, **_OPTIONS) if ours else numba.njit(nogil=True, **_OPTIONS)(loop)
