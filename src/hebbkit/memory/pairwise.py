"""A batch form for any rule that has none: its equation, compiled and applied pair by pair."""

import warnings
from typing import Any

import numpy as np
from numba.core.errors import UnsupportedBytecodeError

from hebbkit.core import checks, compiling
from hebbkit.core.arrays import Array, frozen
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Value, is_stale
from hebbkit.core.rules import Rule
from hebbkit.core.rules.batch import MEANS, STATISTICS, BatchRule, Learned, Patterns, Wiring, dense
from hebbkit.core.threads import spans
from hebbkit.memory.wiring import Diluted

_FAILURES: dict[tuple[object, ...], str] = {}
"""Why rules could not be compiled. Finding out again would take longer than running them."""


class RunningState(Value, kind="running-state"):
    """A rule's own state, and the passes so far, so that each draws other random numbers."""

    state: Array
    n_passes: int


def batch_form(rule: Rule, state: object = None, random_state: checks.Seed = None) -> BatchRule:
    """The rule if its batch form matches its equation, or else the equation pair by pair.

    Learning that began pair by pair, as its `state` shows, goes on so.
    """
    kind: type = type(rule)
    is_usable = not (type(state) is RunningState or is_stale(kind, "associate", "from_moments"))
    return rule if isinstance(rule, BatchRule) and is_usable else _PairByPair(rule, random_state)


class _PairByPair(BatchRule):
    rule: Rule
    random_state: checks.Seed

    def associate(
        self, wiring: Wiring, old: Learned, X: Patterns, Y: Patterns, rate: float | None
    ) -> Learned:
        name = type(self.rule).__name__
        for need in {MEANS, STATISTICS}.intersection(self.rule.needs):
            raise InputError(f"{name}'s own equation sees one pair at a time, but it needs {need}.")
        sources = frozen(wiring.sources) if isinstance(wiring, Diluted) else None
        if sources is not None and not self.rule.is_local:
            raise InputError(f"fan_in cannot be used with {name}, which needs every connection.")
        values = np.zeros(wiring.shape, X.dtype) if old.values is None else old.values.copy()
        earlier = old.state or RunningState(self.rule.initial_state(values), 0)
        state = earlier.state.copy()
        base = int(checks.generator(self.random_state).integers(2**32))
        rng = np.random.default_rng([base, earlier.n_passes])
        rate = X.dtype.type(rate or 1)
        is_untried = not (old.state or self.rule.is_local or compiling.is_built_in(type(self.rule)))
        for block in spans(X.shape[0], 1 + 2**20 // (X.shape[1] + Y.shape[1])):
            pairs = frozen(dense(X[block])), frozen(dense(Y[block]))
            if is_untried and not block.start:
                self._rehearse(values, pairs[0][0], pairs[1][0], rate, state)
            self._apply(values, sources, *pairs, rate, state, seed=int(rng.integers(2**32)))
        return Learned(values, RunningState(state, earlier.n_passes + 1))

    def _rehearse(self, values: Array, x: Array, y: Array, rate: Any, state: Array) -> None:
        """Try a user's rule in plain Python, which checks indices as compiled code does not."""
        rule: Any = self.rule
        with compiling.rehearsing([rule], 0):
            if rule.update(values.copy(), x.copy(), y.copy(), rate, state.copy()) is not None:
                raise TypeError("update must change the weights in place, and return nothing")

    def _apply(self, values: Array, sources: Array | None, *rest: Any, seed: int) -> None:
        """Learn some dense pairs in place: compiled, or with a warning in plain Python."""
        kind: Any = type(self.rule)
        equation = kind.change if self.rule.is_local else kind.update
        loop = compiling.compiled(_loop, [equation], self.rule.is_local)
        attempt = loop, values.dtype, *map(type, vars(self.rule).values())
        if attempt not in _FAILURES:
            try:
                with compiling.runner([self.rule], lambda: seed) as run:
                    run(loop, compiling.parameters(self.rule, values.dtype), values, sources, *rest)
                return
            except (InputError, UnsupportedBytecodeError) as error:
                _FAILURES[attempt] = str(error)
        if sources is not None:
            raise InputError(f"fan_in needs a rule that compiles. {_FAILURES[attempt]}")
        warnings.warn(f"{_FAILURES[attempt]}\nIt runs in plain Python, slowly.", stacklevel=2)
        with compiling.rehearsing([self.rule], seed):
            _loop(0, kind.update, False)(self.rule, values, None, *rest)


def _loop(source: int, equation: compiling.Function, is_local: bool) -> compiling.Function:
    def loop(
        rule: Any, values: Array, sources: Any, X: Array, Y: Array, rate: float, state: Array
    ) -> None:
        assert source >= 0
        for row in range(len(X)):
            x = X[row].copy()
            y = Y[row].copy()
            if is_local:
                for unit in range(len(y)):
                    for k in range(values.shape[1]):
                        cue = x[k] if sources is None else x[sources[unit, k]]
                        values[unit, k] += rate * equation(rule, values[unit, k], cue, y[unit])
            else:
                equation(rule, values, x, y, rate, state)

    return loop
