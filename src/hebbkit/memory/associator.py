"""The pattern associator."""

import copy
from functools import partial
from typing import Any, Self

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.competition import (
    Competition,
    Linear,
    Logistic,
    Sign,
    Threshold,
    TopK,
    WidestGap,
)
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, Lesionable, all_or_nothing
from hebbkit.core.progress import Callback, Progress
from hebbkit.core.rules import Delta, Rule, Willshaw
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.data import parts as chunks
from hebbkit.data.door import as_pairs, as_parts, as_rows, by_parts, opened
from hebbkit.data.parts import Parts, joined
from hebbkit.memory import learning
from hebbkit.memory.bits import BitMatrix
from hebbkit.memory.coding import Coding
from hebbkit.memory.wiring import Diluted, Full, Patterns, Wiring, dense
from hebbkit.similarity import correlation

OUTPUTS = ("auto", "linear", "threshold", "sign", "logistic", "k-winners")


class PatternAssociator(Lesionable, Estimator):
    """One layer of synapses that learns to answer each cue with its target.

    Under Hebb's rule one presentation is enough, and all pairs share the same weights:
    ``W = rate * sum(target cue^T)``. Recall passes the net input ``W cue`` through `output`.

    Parameters
    ----------
    rule : str or Rule
        "hebb", "covariance", "correlational", "ltd" (long-term depression), "decay",
        "normalised", "willshaw" or "delta".
    learning_rate : float, optional
        By default 1; for the delta rule, 1 / |cue|^2. The correlational, normalised and Willshaw
        rules fix their own scale.
    threshold : float, optional
        A unit fires when its net input reaches this.
    output : str or Competition
        "linear", "threshold", "sign", "logistic" or "k-winners". "auto" uses `threshold` or
        `n_winners` if one is given, and otherwise follows the targets: sign for -1/+1, linear for
        real values, and for 0/1 a threshold found for each cue.
    n_winners : int, optional
        The k of "k-winners". By default, the most 1s in a target.
    fan_in : int, optional
        Dilute the net: give each unit this many inputs, chosen at random.
    n_epochs : int
        How often each call presents its pairs.
    random_state : int, Generator or RandomState, optional
        Seeds the choice of connections.

    Attributes
    ----------
    weights_ : (outputs, inputs) matrix
        An array; a SciPy sparse array if diluted; otherwise a `BitMatrix` under Willshaw's rule.

    References
    ----------
    McLeod, P., Plunkett, K. and Rolls, E. T. (1998). Introduction to Connectionist Modelling of
    Cognitive Processes, chapter 3. Oxford University Press.

    Examples
    --------
    >>> cues = [[1, 0, 1, 0, 1, 0], [1, 1, 0, 0, 0, 1]]
    >>> net = PatternAssociator(threshold=2).fit(cues, [[1, 1, 0, 0], [0, 1, 0, 1]])
    >>> net.net_input([[1, 1, 0, 1, 0, 0]])
    array([[1., 3., 0., 2.]])
    >>> net.predict([[1, 1, 0, 1, 0, 0]])
    array([[0., 1., 0., 1.]])
    """

    weights_: Any
    _state: Any

    def __init__(
        self,
        rule: str | Rule = "hebb",
        *,
        learning_rate: float | None = None,
        threshold: float | None = None,
        output: str | Competition = "auto",
        n_winners: int | None = None,
        fan_in: int | None = None,
        n_epochs: int = 1,
        random_state: checks.Seed = None,
    ) -> None:
        self.rule = rule
        self.learning_rate = learning_rate
        self.threshold = threshold
        self.output = output
        self.n_winners = n_winners
        self.fan_in = fan_in
        self.n_epochs = n_epochs
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Data, y: Data, *, callback: Callback | None = None) -> Self:
        """Learn cues `X` (pairs, inputs) and targets `y` (pairs, outputs) from zero weights.

        Either may be a Dask collection or the path of a table.
        """
        X, y = opened(X), opened(y)
        if isinstance(X, np.memmap) and X.size > chunks.MOST_HELD:  # Converting it would copy it.
            width = np.size(y[0]) if isinstance(y, np.ndarray) else 1
            X = Parts.of(X, max(1 + chunks.PART_VALUES // X[0].size, width))
        if isinstance(X, Parts) or isinstance(y, Parts):
            return self._learn_parts(X if isinstance(X, Parts) else Parts.of(X), y, callback)
        return self._learn(X, y, callback, first=True)

    @all_or_nothing
    def partial_fit(self, X: Data, y: Data) -> Self:
        """Add pairs to those already learned. If this fails, the weights stay as they were."""
        return self._learn(X, y, None, first=not hasattr(self, "weights_"))

    @by_parts
    def net_input(self, X: Data) -> Array:
        """(cues, outputs): each unit's weighted sum of each cue."""
        return self._shaped(self._net_input(self._cues(X)))

    @by_parts
    def predict(self, X: Data) -> Array:
        """(cues, outputs): the recalled patterns."""
        cues = self._cues(X)
        net, compete = self._net_input(cues), self._competition()
        if compete is None:  # Willshaw's threshold: every active input that reaches the unit.
            active = np.asarray(cues.sum(axis=1))[:, None]
            if isinstance(self._wiring, Diluted):
                active = self._wiring.net_input(np.ones(self._wiring.shape), cues * 1.0)
            return self._shaped(np.greater_equal(net, np.maximum(active, 1), out=net))

        def respond(block: slice) -> None:
            net[block] = compete(net[block])

        dead = self._dead_units()
        net[:, dead] = -np.inf
        if compete != Linear():
            parallel_map(respond, spans(len(net), max(1, 2**17 // net.shape[1])), thread_count())
        net[:, dead] = 0
        return self._shaped(net)

    def score(self, X: Data, y: Data) -> float:
        """The mean correlation between each recalled pattern and its target."""
        return float(np.mean(correlation(self.predict(X), dense(y))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _learn(
        self, X: Data, y: Data, callback: Callback | None, first: bool, once: bool = False
    ) -> Self:
        cues, targets, flat = as_pairs(self, X, y, reset=first)
        rule = checks.piece("rule", self.rule, Rule, learning.RULES)
        rate = self.learning_rate
        rate = None if rate is None else checks.real("learning_rate", rate, above=0)
        n_epochs, coding = (
            1 if once else checks.whole("n_epochs", self.n_epochs),
            Coding.of(targets),
        )
        if first:
            self._begin(rule, cues.shape[1], targets.shape[1], flat)
        elif targets.shape[1] != self._wiring.n_units:
            raise InputError(
                f"The targets have {targets.shape[1]} units, but those learned so far have "
                f"{self._wiring.n_units}."
            )
        elif type(rule) is not type(self._rule):
            raise InputError("The rule has changed since learning began. Call fit to start again.")
        self._coding: Coding = coding if first else coding.merge(self._coding)
        self._competition()
        if type(rule) is Willshaw:
            _require_binary(coding, Coding.of(cues))
        for epoch in range(1, n_epochs + 1):
            self._present(rule, cues, targets, rate)
            self._keep_damage()
            if callback and callback(Progress(epoch, n_epochs, epoch / n_epochs, self.weights_)):
                break
        return self

    def _learn_parts(self, X: Parts, y: Data, callback: Callback | None) -> Self:
        """Learn where the parts are if the rule adds, and otherwise here, one after another."""
        pairs, n_epochs = X.beside(as_parts(y), "y"), checks.whole("n_epochs", self.n_epochs)
        cues, targets, flat = as_pairs(self, *pairs.head(), reset=True)
        rule = checks.piece("rule", self.rule, Rule, learning.RULES)
        self._begin(rule, cues.shape[1], targets.shape[1], flat)
        self._coding = Coding.of(targets)
        if type(rule) in learning.ADDITIVE:
            each = partial(_learn_apart, copy.copy(self), cues, targets)
            learned, self._coding = pairs.reduce(each, _merge_learned)
            self._adopt(learned)
            if callback:
                callback(Progress(n_epochs, n_epochs, 1.0, self.weights_))
            return self
        for epoch in range(1, n_epochs + 1):
            for cues, targets in pairs.map(partial(_checked_pair, copy.copy(self))):
                self._learn(cues, targets, None, first=False, once=True)
            if callback and callback(Progress(epoch, n_epochs, epoch / n_epochs, self.weights_)):
                break
        return self

    def _adopt(self, learned: Any) -> None:
        """Take on what `_learn_apart` found."""
        if isinstance(learned, tuple):
            self._state, dtype = learned
            values = self._state.weights(self._rule, self._wiring, self.learning_rate or 1.0)
            learned = values.astype(dtype, copy=False)
        if not isinstance(learned, BitMatrix):
            checks.require_bounded(learned)
            binary = type(self._rule) is Willshaw
            learned = self._wiring.matrix(np.minimum(learned, 1) if binary else learned)
        self.weights_ = learned
        self._competition()

    def _begin(self, rule: Rule, n_inputs: int, n_units: int, flat: bool) -> None:
        self._rule, self._flat, self._damage = rule, flat, ()
        self._wiring: Wiring = Full(n_units, n_inputs)
        fan_in = (
            n_inputs if self.fan_in is None else checks.whole("fan_in", self.fan_in, 1, n_inputs)
        )
        packed = type(rule) is Willshaw and self.fan_in is None
        checks.weight_count(n_units * fan_in // (32 if packed else 1))
        if self.fan_in is not None:
            rng = checks.generator(self.random_state)
            self._wiring = Diluted.random(n_units, n_inputs, fan_in, rng)
        self.weights_ = BitMatrix.zeros(n_units, n_inputs) if packed else None
        self._state = None

    def _present(self, rule: Rule, X: Patterns, Y: Patterns, rate: float | None) -> None:
        wiring, weights = self._wiring, self.weights_
        if isinstance(weights, BitMatrix):
            weights.store(X, Y)
            return
        old = None if weights is None else wiring.values(weights)
        dtype = float_type(X, Y) if old is None else old.dtype
        X, Y = X.astype(dtype, copy=False), Y.astype(dtype, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            if type(rule) in learning.POOLED:
                moments = self._state or learning.Moments.start(rule, wiring, X, Y)
                self._state = moments.plus(wiring, X, Y)
                values = self._state.weights(rule, wiring, rate or 1.0).astype(dtype, copy=False)
            else:
                values, self._state = learning.learn(rule, wiring, old, X, Y, rate, self._state)
        checks.require_bounded(values)
        self.weights_ = wiring.matrix(values)

    def _cues(self, X: Data) -> Patterns:
        cues = as_rows(self, X, accept_sparse=True)
        checks.require_finite(cues, "the cues")
        if type(self._rule) is Willshaw:
            _require_binary(Coding.of(cues))
        return cues

    def _net_input(self, cues: Patterns) -> Array:
        if isinstance(self.weights_, BitMatrix):
            return self.weights_.net_input(cues, float_type(cues))
        values = self._wiring.values(self.weights_)
        dtype, width = float_type(cues, values), cues.shape[1]
        whole = cues.dtype == dtype or cues.size <= chunks.MOST_HELD  # Or converting would copy it.
        parts = [cues] if whole else Parts.of(cues, 1 + chunks.PART_VALUES // width).sources
        with np.errstate(over="ignore", invalid="ignore"):
            net = joined(
                [self._wiring.net_input(values, p.astype(dtype, copy=False)) for p in parts]
            )
        checks.require_no_overflow(net)
        return np.asarray(net)

    def _shaped(self, outputs: Array) -> Array:
        return outputs[:, 0] if self._flat else outputs

    def _competition(self) -> Competition | None:
        """The output stage that the settings and targets call for; None for Willshaw's own."""
        if isinstance(self.output, Competition):
            return self.output
        output, coding = checks.one_of("output", self.output, OUTPUTS), self._coding
        given = self.threshold is not None
        threshold = checks.real("threshold", self.threshold) if given else 0.0
        if output == "auto":
            if given and self.n_winners is not None:
                raise InputError("Give either threshold or n_winners, not both.")
            if self.n_winners is not None:
                output = "k-winners"
            elif coding.bipolar and not coding.binary:
                output = "sign"
            else:
                output = "threshold" if given or coding.binary else "linear"
        if output == "k-winners":
            if self.n_winners is None and not coding.binary:
                raise InputError("Give n_winners: it follows the targets only if they are 0/1.")
            k = coding.most if self.n_winners is None else self.n_winners
            return TopK(checks.whole("n_winners", k, at_most=self._wiring.n_units))
        if output == "threshold" and not given:
            if type(self._rule) is Willshaw:
                return None
            uneven = coding.fewest < coding.most
            if type(self._rule) is Delta and uneven:
                return Threshold(0.5)
            if not coding.binary:
                raise InputError("Give a threshold: it is found only for targets of 0s and 1s.")
            return WidestGap(coding.fewest, coding.most)
        by_name = {"threshold": Threshold, "sign": Sign, "logistic": Logistic}
        return by_name[output](threshold) if output in by_name else Linear()


def _checked_pair(net: PatternAssociator, pair: Any) -> Any:
    """A part, once it is known to be usable. Here an error can name its row among all."""
    as_pairs(net, pair[0], pair[1], reset=False)
    return pair


def _learn_apart(blank: PatternAssociator, x: Any, y: Any, pair: Any) -> tuple[Any, Coding]:
    """What one part adds: bits, values, or moments about the first pair `x`, `y` and their type."""
    net = copy.deepcopy(blank)
    if pooled := type(net._rule) in learning.POOLED:
        net._state = learning.Moments.start(net._rule, net._wiring, x, y)
    net._learn(pair[0], pair[1], None, first=False)
    if isinstance(net.weights_, BitMatrix):
        return net.weights_, net._coding
    values = net._wiring.values(net.weights_)
    return (net._state, values.dtype) if pooled else values, net._coding


def _merge_learned(a: tuple[Any, Coding], b: tuple[Any, Coding]) -> tuple[Any, Coding]:
    (one, other), coding = (a[0], b[0]), a[1].merge(b[1])
    if isinstance(one, BitMatrix):
        return BitMatrix(one.bits | other.bits, one.n_units), coding
    return (one[0].merge(other[0]), one[1]) if isinstance(one, tuple) else one + other, coding


def _require_binary(*codings: Coding) -> None:
    if not all(coding.binary for coding in codings):
        raise InputError("Willshaw's rule needs cues and targets of 0s and 1s.")
