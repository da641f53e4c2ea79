"""A network of any wiring that learns by backpropagation."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_array, check_is_fitted

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, frozen
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, Lesionable, all_or_nothing
from hebbkit.core.progress import Callback, Progress
from hebbkit.data.door import as_floats
from hebbkit.data.order import Shuffled, Strided
from hebbkit.supervised.architecture import Architecture
from hebbkit.supervised.plan import Plan, by_link, lay_out, make_plan
from hebbkit.supervised.sweep import Memory, Scratch, Settings, enforce, run_sweeps

MAX_UNROLL = 1000
_MOST_PASSES = 10**8  # Each leaves a number in `errors_`.
_STRETCH_LINKS = 10**8  # links times sweeps between checks for divergence and Ctrl-C


class Stretch(NamedTuple):
    """What happened in some consecutive sweeps."""

    squared_errors: Array
    cross_entropies: Array
    """In bits, under the cross-entropy loss."""
    activations: Array
    """(sweeps, copies, nodes asked for)"""


class Network(Lesionable, Estimator):
    """Nodes in any wiring, trained pattern by pattern. One pattern is a *sweep*.

    With no hidden nodes, backpropagation is the delta rule. Targets of NaN are don't-cares. Nodes
    keep their activity between patterns, so recurrent wirings learn sequences; `resets` lists the
    rows before which it is cleared.

    Parameters
    ----------
    architecture : Architecture or sequence of int
        Any wiring; or the sizes of the hidden layers, with the rest taken from the data.
    rule : {"backprop", "hebb"}
        Hebb's rule changes only links into outputs, by rate x target x source.
    loss : {"squared", "cross-entropy"}
    learning_rate, momentum : float
    n_sweeps : int, optional
        By default 5,000, or 20 passes if that is more.
    update_every : int
        Sum the gradient over this many sweeps before each update.
    order : {"sequential", "shuffled", "random"}
        "random" draws with replacement.
    teacher_forcing : bool
        Links that leave an output carry its target.
    unroll : int
        Backpropagate through time over this many rows, which `recurrent` links join. 0 is off.
    weight_limit, bias_offset : float
        Weights start within +-`weight_limit`, and the outputs' biases within 0.1 of the offset.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    architecture_ : Architecture
    errors_ : ndarray
        The root mean of the summed squared error, over each pass of the latest training.
    n_sweeps_ : int
        Sweeps learned so far.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> net = Network([4], learning_rate=0.5, momentum=0.9, random_state=0).fit(X, [0, 1, 1, 0])
    >>> net.predict(X).round()
    array([0., 1., 1., 0.])
    """

    _values: Array
    _pending: int
    _memory: tuple[Array, Array, Array] | None
    """Gradients, momentum and activity, as the last sweep left them."""
    _cache: tuple[Any, Any] = -1, None
    """The plan, and the lesions and mode that it is for."""

    def __init__(
        self,
        architecture: Architecture | Sequence[int] = (),
        *,
        rule: str = "backprop",
        loss: str = "squared",
        learning_rate: float = 0.1,
        momentum: float = 0.0,
        n_sweeps: int | None = None,
        update_every: int = 1,
        order: str = "sequential",
        teacher_forcing: bool = False,
        unroll: int = 0,
        weight_limit: float = 0.5,
        bias_offset: float = 0.0,
        random_state: checks.Seed = None,
    ) -> None:
        self.architecture = architecture
        self.rule = rule
        self.loss = loss
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.n_sweeps = n_sweeps
        self.update_every = update_every
        self.order = order
        self.teacher_forcing = teacher_forcing
        self.unroll = unroll
        self.weight_limit = weight_limit
        self.bias_offset = bias_offset
        self.random_state = random_state

    @all_or_nothing
    def start(self, weights: ArrayLike | None = None, n_sweeps: int = 0) -> Self:
        """Take fresh weights, or a given (nodes, sources) matrix exactly as it is."""
        if not isinstance(self.architecture, Architecture):
            raise InputError("start needs an Architecture, since it has no data to size layers by.")
        self._begin(self.architecture, flat=False)
        if weights is not None:
            matrix, links = check_array(weights, dtype=float), self.architecture_.links
            if matrix.shape != (
                shape := (self.architecture_.n_nodes, self.architecture_.n_sources)
            ):
                raise InputError(f"weights must have shape {shape}; got {matrix.shape}.")
            self._values, self.n_sweeps_ = matrix[links.receiver, links.source], n_sweeps
        return self

    @all_or_nothing
    def fit(
        self, X: Data, y: Data, *, resets: Sequence[int] = (), callback: Callback | None = None
    ) -> Self:
        """Learn `n_sweeps` from fresh weights."""
        rows = self._begin_for(X, y)
        count = max(5000, 20 * len(rows)) if self.n_sweeps is None else self.n_sweeps
        return self._learn(X, y, resets, count, callback)

    @all_or_nothing
    def partial_fit(
        self, X: Data, y: Data, *, resets: Sequence[int] = (), n_sweeps: int | None = None
    ) -> Self:
        """Go on learning, by default for one pass, keeping activity and momentum."""
        if not hasattr(self, "architecture_"):
            self._begin_for(X, y)
        return self._learn(
            X, y, resets, len(self._inputs(X)) if n_sweeps is None else n_sweeps, None
        )

    def activations(self, X: Data, resets: Sequence[int] = (), y: Data = None) -> Array:
        """(rows, nodes): each node's activity in one pass from rest. `y` is for forcing."""
        check_is_fitted(self)
        stretches = self.sweeps(X, y, resets, learn=False, nodes=range(self.architecture_.n_nodes))
        return np.concatenate([stretch.activations[:, -1] for stretch in stretches])

    def predict(self, X: Data, resets: Sequence[int] = ()) -> Array:
        """(rows, outputs): the outputs' activity in one pass from rest."""
        check_is_fitted(self)
        stretches = self.sweeps(X, None, resets, learn=False, nodes=self.architecture_.outputs)
        outputs = np.concatenate([stretch.activations[:, -1] for stretch in stretches])
        return outputs[:, 0] if self._flat else outputs

    def score(self, X: Data, y: Data) -> float:
        """Minus the root mean of the summed squared error."""
        errors = np.concatenate([s.squared_errors for s in self.sweeps(X, y, learn=False)])
        return -float(np.sqrt(errors.mean()))

    def sweeps(
        self,
        X: Data,
        y: Data = None,
        resets: Sequence[int] = (),
        n_sweeps: int | None = None,
        *,
        learn: bool = True,
        nodes: Any = (),
        pauses: Sequence[int] = (),
    ) -> Iterator[Stretch]:
        """Run sweeps step by step, by default one pass, recording the activity of `nodes`.

        A stretch ends at least at each multiple of each of `pauses`. Without `learn`, the run
        starts from rest, in order, and changes nothing.
        """
        inputs, plan = self._inputs(X), self._plan()
        settings = self._settings(learn, forcing=y is not None)
        patterns = inputs, self._targets(y, len(inputs), learn), _marks(resets, len(inputs))
        total = len(inputs) if n_sweeps is None else checks.whole("n_sweeps", n_sweeps, 0)
        copies, n_nodes = max(self.unroll, 1), len(plan.kinds)
        shape = copies, 1 + plan.n_inputs + 3 * n_nodes
        if learn and self._memory is not None and self._memory[2].shape == shape:
            gradients, steps, values = (array.copy() for array in self._memory)
        else:
            (gradients, steps), values = np.zeros((2, len(self._values))), np.zeros(shape)
        values[:, 0], pending = 1, self._pending % settings.update_every
        weights, gradients, steps = (lay_out(plan, a) for a in (self._values, gradients, steps))
        memory = Memory(weights, gradients, steps, values)
        scratch = Scratch(np.zeros(shape), np.zeros(shape), np.zeros((copies, n_nodes)))
        watched, draw = (
            np.arange(n_nodes)[np.array(list(nodes), int)],
            self._order(len(inputs), learn),
        )
        longest = max(
            1,
            min(_STRETCH_LINKS // (plan.size + n_nodes), 2**21 // (len(watched) + 8)) // copies,
        )
        done = 0
        while done < total:
            count = min(total - done, longest, *(every - done % every for every in pauses))
            losses, record = np.empty((count, 2)), np.empty((count, copies, len(watched)))
            run_sweeps(
                plan,
                settings,
                memory,
                scratch,
                patterns,
                draw(count),
                pending,
                losses,
                watched,
                record,
            )
            done, pending = done + count, (pending + count) % settings.update_every
            checks.require_bounded(
                np.concatenate([memory.weights, values.ravel()])[None],
                "Lower the rate or the momentum.",
            )
            if learn:
                weights, gradients, steps = (
                    by_link(plan, a, len(self._values)) for a in memory[:3]
                )
                self._values, self._memory = weights, (gradients, steps, values.copy())
                self._pending, self.n_sweeps_ = pending, self.n_sweeps_ + count
            yield Stretch(losses[:, 0], losses[:, 1], record)

    @property
    def weights_(self) -> Array:
        """(nodes, 1 + inputs + nodes): a read-only copy, with 0 where there is no link."""
        return frozen(self._pathway(None).toarray())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "architecture_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _pathway(self, name: str | None) -> Any:
        if name is not None:
            return super()._pathway(name)
        wiring, links = self.architecture_, self.architecture_.links
        starts = np.searchsorted(links.receiver, np.arange(wiring.n_nodes + 1))
        return sparse.csr_array(
            (self._values, links.source, starts), (wiring.n_nodes, wiring.n_sources)
        )

    def _plan(self) -> Plan:
        key = len(self._damage), bool(self.unroll)
        if self._cache[0] != key:
            intact = self._pathway(None).copy()
            intact.data[:] = 1
            for _, damage in self._damage:
                damage.apply(intact)
            self._cache = (
                key,
                make_plan(self.architecture_, intact.data == 0, self._dead_units(), key[1]),
            )
        return cast(Plan, self._cache[1])

    def _begin_for(self, X: Data, y: Data) -> Array:
        if y is None:
            raise InputError("Network requires y to be passed, but the target y is None.")
        rows, wiring = as_floats(self, X, "the inputs", reset=True), self.architecture
        targets = check_array(y, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y")
        if not isinstance(wiring, Architecture):
            low, high = np.nanmin(targets), np.nanmax(targets)
            kind = "linear" if low < -1 or high > 1 else "bipolar" if low < 0 else "logistic"
            wiring = Architecture.layered(
                rows.shape[1], *checks.several(wiring), targets[0].size, output=kind
            )
        self._begin(wiring, flat=targets.ndim == 1)
        return rows

    def _begin(self, architecture: Architecture, flat: bool) -> None:
        links, limit = architecture.links, abs(checks.real("weight_limit", self.weight_limit))
        self.architecture_, self._rng = (
            copy.deepcopy(architecture),
            checks.generator(self.random_state),
        )
        self.n_features_in_, self.n_sweeps_, self.errors_ = architecture.n_inputs, 0, np.empty(0)
        self._flat, self._damage, self._cache, self._pending = flat, (), (-1, None), 0
        self._memory = None
        self._values = limit * self._rng.uniform(-1, 1, len(links.source))
        biases = (links.source == 0) & np.isin(links.receiver, list(architecture.outputs))
        self._values[biases] = checks.real("bias_offset", self.bias_offset) + self._rng.uniform(
            -0.1, 0.1, biases.sum()
        )
        plan = self._plan()
        enforce(plan, weights := lay_out(plan, self._values))
        self._values = by_link(plan, weights, len(self._values))

    def _learn(
        self, X: Data, y: Data, resets: Sequence[int], count: int, callback: Callback | None
    ) -> Self:
        rows, before = len(self._inputs(X)), self.n_sweeps_
        checks.whole("n_sweeps", count, 0, _MOST_PASSES * rows)
        pauses = [max(1, count // 200)] if callback else []
        totals = np.zeros(count // rows + 1)
        for stretch in self.sweeps(X, y, resets, count, pauses=pauses):
            done = self.n_sweeps_ - before
            np.add.at(
                totals,
                np.arange(done - len(stretch.squared_errors), done) // rows,
                stretch.squared_errors,
            )
            if callback and callback(Progress(done, count, done / count, self.weights_)):
                break
        self.errors_ = np.sqrt(totals[: (self.n_sweeps_ - before) // rows] / rows)
        return self

    def _settings(self, learn: bool, forcing: bool) -> Settings:
        return Settings(
            learn,
            checks.one_of("rule", self.rule, ("backprop", "hebb")) == "hebb",
            checks.one_of("loss", self.loss, ("squared", "cross-entropy")) != "squared",
            bool(self.teacher_forcing and forcing),
            checks.whole("unroll", self.unroll, 0, MAX_UNROLL) > 0,
            checks.real("learning_rate", self.learning_rate),
            checks.real("momentum", self.momentum),
            checks.whole("update_every", self.update_every, 1, 2**62),
        )

    def _order(self, n_rows: int, learn: bool) -> Any:
        order = checks.one_of("order", self.order, ("sequential", "shuffled", "random"))
        if order == "random" and learn:
            return lambda count: np.asarray(self._rng.random(count) * n_rows, np.intp)
        return (
            Shuffled(n_rows, self._rng) if order == "shuffled" and learn else Strided(n_rows)
        ).next

    def _inputs(self, X: Data) -> Array:
        check_is_fitted(self)
        none = self.n_features_in_ == 0 and np.shape(X)[1:] == (0,)
        return frozen(X if none else as_floats(self, X, "the inputs"), np.float64)

    def _targets(self, y: Data, n_rows: int, required: bool) -> Array:
        shape = n_rows, len(list(self.architecture_.outputs))
        if y is None and not required:
            return frozen(np.full(shape, np.nan))
        targets = check_array(
            y, ensure_2d=False, ensure_all_finite="allow-nan", dtype=float, input_name="y"
        )
        if (targets := targets.reshape(len(targets), -1)).shape != shape:
            raise InputError(
                f"The targets must be {shape[0]} rows of {shape[1]}; got shape {targets.shape}."
            )
        return frozen(targets)


def _marks(resets: Sequence[int], n_rows: int) -> Array:
    marks = np.zeros(n_rows, bool)
    marks[[checks.whole("Each reset", row, 0, n_rows - 1) for row in resets]] = True
    return marks
