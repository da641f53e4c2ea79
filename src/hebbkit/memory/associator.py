"""The pattern associator."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, SEED, Instance, OneOf, PieceOf, Real, Whole
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.competition import Competition, Linear, TopK
from hebbkit.core.damage import Lesionable
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import PairModel
from hebbkit.core.progress import Step
from hebbkit.core.rules import Rule, batch
from hebbkit.core.rules.batch import BatchRule, Learned, PairMoments, Patterns
from hebbkit.core.threads import parallel_map, spans, thread_count
from hebbkit.data import parts
from hebbkit.data.door import as_pairs, as_parts, as_rows, by_parts
from hebbkit.data.parts import Parts, joined
from hebbkit.memory.bits import BitMatrix, compressed
from hebbkit.memory.coding import Coding, require_binary
from hebbkit.memory.pairwise import RunningState, batch_form
from hebbkit.memory.scoring import recall_score
from hebbkit.memory.wiring import Diluted, Full, Packed, wiring_of

_OFFERS = batch.TARGETS, batch.MEANS, batch.STATISTICS
_OUTPUTS = OneOf("auto", "linear", "threshold", "sign", "logistic", "k-winners")
_NAMED: dict[str, Any] = Competition.registered()


class _Pairs(NamedTuple):
    """Checked cues and targets, and the coding of the targets."""

    cues: Patterns
    targets: Patterns
    coding: Coding


class _Task(NamedTuple):
    """What one call learns from, and the wiring that it learns in."""

    head: _Pairs
    """The first pair, or every pair if they are in memory."""
    parts: Parts | None
    """All the pairs, unless they are in memory."""
    wiring: Full | Diluted


class PatternAssociator(Lesionable[_Task], PairModel[_Task]):
    """One layer of synapses that learns to answer each cue with its target.

    Under Hebb's rule one presentation is enough, and all pairs share the same weights:
    ``W = rate * sum(target cue^T)``. Recall passes the net input ``W cue`` through `output`.

    `fit` takes cues `X` of shape (pairs, inputs) and targets `y` of shape (pairs, outputs). Either
    may be sparse, a Dask collection or the path of a table. Each epoch is a step.

    Parameters
    ----------
    rule
        How a pair changes the weights; "ltd" is long-term depression. Its parameters may change
        between calls of `partial_fit`, but not its class.
    learning_rate
        By default 1; for the delta rule, 1 / |cue|^2. The correlational, normalised and Willshaw
        rules fix their own scale.
    threshold
        A unit fires when its net input reaches this.
    output
        How net input becomes activity. "auto" uses `threshold` or `n_winners` if one is given, and
        otherwise follows the targets: sign for -1/+1, linear for real values, and for 0/1 a
        threshold found for each cue.
    n_winners
        The k of "k-winners". By default, the most 1s in a target.
    fan_in
        Dilute the net: give each unit this many inputs, chosen at random.
    n_epochs
        How often each call presents its pairs.
    random_state
        Seeds the choice of connections, and any random numbers that a rule of your own draws.

    Attributes
    ----------
    weights_ : matrix of shape (outputs, inputs)
        An array; a SciPy sparse array if diluted; otherwise a `BitMatrix` under Willshaw's rule.
    rule_ : Rule
        The rule that learned last.
    rule_state_ : PairMoments, RunningState or None
        What that rule keeps besides the weights.
    target_coding_ : Coding
        Whether the targets were 0/1 or -1/+1, and how many 1s they had.
    flat_targets_ : bool
        Whether the targets came as a flat list, as the answers then do.
    damage_ : tuple
        The lesions so far.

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

    rule: str | Rule = setting(PieceOf(Rule, _OFFERS), default="hebb", kw_only=False)
    learning_rate: float | None = setting(POSITIVE, default=None)
    threshold: float | None = setting(Real(), default=None)
    output: str | Competition = setting(
        _OUTPUTS | Instance(Competition, "a Competition"), default="auto"
    )
    n_winners: int | None = setting(Whole(), default=None)
    fan_in: int | None = setting(Whole(), default=None, fixed=True)
    n_epochs: int = setting(Whole(), default=1)
    random_state: checks.Seed = setting(SEED, default=None)

    weights_: Any = state(start=None)  # The first pass makes them, which saves adding to zeros.
    rule_: Rule = state()
    rule_state_: PairMoments | RunningState | None = state(start=None)
    target_coding_: Coding = state()
    flat_targets_: bool = state()

    @by_parts
    def net_input(self, X: Data) -> Array:
        """Each unit's weighted sum of each cue.

        Parameters
        ----------
        X : array-like of shape (cues, inputs)

        Returns
        -------
        ndarray of shape (cues, outputs)
        """
        return self._shaped(self._net_input(self._cues(X)))

    @by_parts
    def predict(self, X: Data) -> Array:
        """The pattern that each cue recalls.

        Parameters
        ----------
        X : array-like of shape (cues, inputs)

        Returns
        -------
        ndarray of shape (cues, outputs)
        """
        cues = self._cues(X)
        compete = self._competition(self.weights_.shape[0])
        if compete is None and isinstance(self.weights_, BitMatrix):
            return self._shaped(self.weights_.fired(cues, float_type(cues)))
        net = self._net_input(cues)
        if compete is None:  # The threshold is the number of active inputs that reach the unit.
            active = np.asarray(cues.sum(axis=1))[:, None]
            if isinstance(wiring := wiring_of(self.weights_), Diluted):
                active = wiring.net_input(np.ones(wiring.shape), cues * 1.0)
            return self._shaped(np.greater_equal(net, np.maximum(active, 1), out=net))

        def respond(block: slice) -> None:
            net[block] = compete(net[block])

        dead = self._dead_units()
        net[:, dead] = -np.inf
        if type(compete) is not Linear:
            parallel_map(respond, spans(len(net), max(1, 2**17 // net.shape[1])), thread_count())
        net[:, dead] = 0
        return self._shaped(net)

    def score(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """The mean correlation between each recalled pattern and its target.

        Parameters
        ----------
        X : array-like of shape (cues, inputs)
        y : array-like of shape (cues, outputs)
        sample_weight : array-like of shape (cues,), optional
            How much each cue counts.

        Returns
        -------
        float
        """
        return recall_score(self.predict(X), y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_together(self) -> None:
        if self.output == "auto" and self.threshold is not None and self.n_winners is not None:
            raise InputError("Give either threshold or n_winners, not both.")

    def _accept(self, X: Data, y: Data, first: bool) -> _Task:
        rule = Rule.of(self.rule)
        if not first and type(rule) is not type(self.rule_):
            raise InputError("The rule has changed since learning began. Call fit to start again.")
        self.rule_ = rule
        leading, pairs = _side_by_side(X, y)
        cues, targets, flat = as_pairs(self, *leading, reset=first)
        n_units = targets.shape[1]
        if first:
            self.flat_targets_ = flat
        else:
            checks.target_units(targets, self.weights_.shape[0])
        head = self._coded(cues, targets)
        self.target_coding_ = head.coding if first else head.coding.merge(self.target_coding_)
        if pairs is None:  # Refuse an impossible output now, as bits change in place.
            self._competition(n_units)
        wiring = self._new_wiring(n_units) if first else wiring_of(self.weights_)
        return _Task(head, pairs and pairs.then(copy.copy(self)._checked_part), wiring)

    def _start(self, given: _Task) -> None:
        self.rule_state_ = self._form().shared_state(given.wiring, *given.head[:2])

    def _steps(self, given: _Task, watched: bool) -> Iterator[Step]:
        if given.parts and self.weights_ is None and self._form().additive:
            blank = copy.copy(self)
            learned, self.target_coding_ = given.parts.reduce(
                partial(blank._learn_apart, given.wiring), partial(blank._merge, given.wiring)
            )
            self._adopt(given.wiring, learned)
            yield Step(self.n_epochs, self.n_epochs)
            return
        if given.parts:  # Bits change in place, and a later part may yet be refused.
            self.weights_ = copy.deepcopy(self.weights_)
        for epoch in range(1, self.n_epochs + 1):
            for pairs in given.parts or [given.head]:
                self._present(given.wiring, pairs)
            yield Step(epoch, self.n_epochs)

    def _finish(self, given: _Task) -> None:
        if given.parts:
            self._competition(given.wiring.n_units)

    def _current_weights(self) -> Any:
        return copy.deepcopy(self.weights_)

    def _form(self) -> BatchRule:
        return batch_form(self.rule_, self.rule_state_, self.random_state)

    def _new_wiring(self, n_units: int) -> Full | Diluted:
        n_inputs = self.n_features_in_
        if self.fan_in is not None:
            checks.weight_count(n_units * checks.whole("fan_in", self.fan_in, at_most=n_inputs))
            rng = checks.generator(self.random_state)
            return Diluted.random(n_units, n_inputs, self.fan_in, rng)
        is_packed = self._form().binary
        checks.weight_count(n_units * n_inputs // (32 if is_packed else 1))
        return (Packed if is_packed else Full)(n_units, n_inputs)

    def _checked_part(self, part: tuple[Data, Data]) -> _Pairs:
        return self._coded(*as_pairs(self, *part, reset=False)[:2])

    def _coded(self, cues: Patterns, targets: Patterns) -> _Pairs:
        coding = Coding.of(targets)
        if self._form().binary:
            require_binary(f"{type(self.rule_).__name__}'s rule", coding, Coding.of(cues))
        return _Pairs(cues, targets, coding)

    def _present(self, wiring: Full | Diluted, pairs: _Pairs) -> None:
        """Learn from one pass over some pairs."""
        X, Y, coding = pairs
        values = None if self.weights_ is None else wiring.values(self.weights_)
        if not isinstance(wiring, Packed):
            dtype = float_type(X, Y) if values is None else values.dtype
            X, Y = X.astype(dtype, copy=False), Y.astype(dtype, copy=False)
        old = Learned(values, self.rule_state_)
        with np.errstate(over="ignore", invalid="ignore"):
            self._adopt(wiring, self._form().associate(wiring, old, X, Y, self.learning_rate))
        self.target_coding_ = self.target_coding_.merge(coding)

    def _adopt(self, wiring: Full | Diluted, learned: Learned) -> None:
        if not isinstance(wiring, Packed):
            checks.require_bounded(learned.values)
        self.weights_ = wiring.matrix(learned.values)
        self.rule_state_ = learned.state
        self._keep_damage()

    def _learn_apart(self, wiring: Full | Diluted, pairs: _Pairs) -> tuple[Learned, Coding]:
        """What a copy of this net, which has learned nothing, learns from one part."""
        net = copy.copy(self)
        for _ in range(self.n_epochs):
            net._present(wiring, pairs)
        return Learned(wiring.values(net.weights_), net.rule_state_), pairs.coding

    def _merge(
        self, wiring: Full | Diluted, one: tuple[Learned, Coding], other: tuple[Learned, Coding]
    ) -> tuple[Learned, Coding]:
        learned = self._form().merge(wiring, one[0], other[0], self.learning_rate)
        return learned, one[1].merge(other[1])

    def _cues(self, X: Data) -> Patterns:
        self._ready()
        cues = as_rows(self, X, accept_sparse=True)
        if isinstance(self.weights_, BitMatrix):
            cues = compressed(cues)  # The checks then read only the active inputs.
        checks.require_finite(cues, "the cues")
        if self._form().binary:
            require_binary(f"{type(self.rule_).__name__}'s rule", Coding.of(cues))
        return cues

    def _net_input(self, cues: Patterns) -> Array:
        wiring = wiring_of(self.weights_)
        values = wiring.values(self.weights_)
        if isinstance(wiring, Packed):
            return wiring.net_input(values, cues)
        dtype = float_type(cues, values)
        blocks = [cues]
        if cues.dtype != dtype and cues.size > parts.MOST_HELD:  # Converting all would copy them.
            blocks = list(Parts.of(cues, 1 + parts.PART_VALUES // cues.shape[1]).sources)
        with np.errstate(over="ignore", invalid="ignore"):
            net = joined([wiring.net_input(values, b.astype(dtype, copy=False)) for b in blocks])
        checks.require_no_overflow(net)
        return net

    def _shaped(self, outputs: Array) -> Array:
        return outputs[:, 0] if self.flat_targets_ else outputs

    def _competition(self, n_units: int) -> Competition | None:
        """The output stage that the settings and targets call for, or the rule's own."""
        output = self.output
        coding = self.target_coding_
        if isinstance(output, Competition):
            return output
        if output == "auto":
            if self.n_winners is not None:
                output = "k-winners"
            elif coding.bipolar and not coding.binary:
                output = "sign"
            else:
                output = "threshold" if self.threshold is not None or coding.binary else "linear"
        if output == "k-winners":
            if self.n_winners is None and not coding.binary:
                raise InputError("Give n_winners: it follows the targets only if they are 0/1.")
            k = self.n_winners or coding.most
            return TopK(checks.whole("n_winners", k, at_most=n_units))
        if output == "threshold" and self.threshold is None:
            return self._form().default_output(coding.binary, coding.fewest, coding.most)
        return Linear() if output == "linear" else _NAMED[output](float(self.threshold or 0))


def _side_by_side(X: Data, y: Data) -> tuple[tuple[Data, Data], Parts | None]:
    """The first cue and target, and all the pairs in parts; or else all of them, and None."""
    if type(X) is type(y) is np.ndarray and X.size + y.size <= parts.MOST_HELD:
        return (X, y), None  # Making parts would take a third of the time of one pair.
    cues = as_parts(X)
    targets = as_parts(y)
    if cues.in_memory and isinstance(X, np.memmap) and X.size > parts.MOST_HELD:
        n_units = np.size(y[0]) if isinstance(y, np.ndarray) else 1
        cues = Parts.of(X, max(1 + parts.PART_VALUES // X[0].size, n_units))  # Never copy it whole.
    if y is None or (cues.in_memory and targets.in_memory):
        return (cues.head(), targets.head()), None
    pairs = cues.beside(targets, "y")
    return pairs.head(), pairs
