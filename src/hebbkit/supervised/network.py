"""A network of any wiring that learns by backpropagation."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_array

from hebbkit.core import checks
from hebbkit.core.allowed import FLAG, SEED, Checked, OneOf, Real, Whole
from hebbkit.core.arrays import Array, Data, frozen
from hebbkit.core.damage import Lesionable
from hebbkit.core.declarations import derived, setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.model import PairModel
from hebbkit.core.progress import Callback, Step
from hebbkit.data.door import as_floats
from hebbkit.data.order import Shuffled, Strided
from hebbkit.supervised.architecture import MAX_NODES, Architecture
from hebbkit.supervised.batches import run_batches, suits_batches
from hebbkit.supervised.plan import Plan, Settings, by_link, lay_out, make_plan
from hebbkit.supervised.sweep import Buffers, Memory, enforce, run_sweeps

MAX_UNROLL = 1000
_MOST_PASSES = 10**8  # Each leaves a number in `errors_`.
_STRETCH_LINKS = 10**8  # links times sweeps between checks for divergence and Ctrl-C
_BATCHED_STRETCH_LINKS = 2 * 10**9


class Stretch(NamedTuple):
    """What happened in some consecutive sweeps."""

    squared_errors: Array
    cross_entropies: Array
    """In bits, under the cross-entropy loss."""
    activations: Array
    """(sweeps, copies, nodes asked for)"""


class _Lesson(NamedTuple):
    """Checked patterns, and how many sweeps of them were asked for."""

    inputs: Array
    targets: Array
    resets: Array
    """Whether activity is cleared before each row."""
    has_targets: bool
    n_sweeps: int


def _check_wiring(name: str, wiring: object) -> None:
    if not isinstance(wiring, Architecture):
        for size in checks.several(wiring):
            checks.whole("A layer's size", size, 1, MAX_NODES)


class Network(Lesionable[_Lesson], PairModel[_Lesson]):
    """Nodes in any wiring, trained pattern by pattern. One pattern is a *sweep*.

    With no hidden nodes, backpropagation is the delta rule. Targets of NaN are don't-cares. Nodes
    keep their activity between patterns, so recurrent wirings learn sequences; `resets` lists the
    rows before which it is cleared.

    Parameters
    ----------
    architecture
        Any wiring; or the sizes of the hidden layers, with the rest taken from the data.
    rule
        Hebb's rule changes only links into outputs, by rate x target x source.
    loss
        The error that backpropagation descends.
    learning_rate
        What the gradient is multiplied by.
    momentum
        The share of each weight's last change that is added to its next.
    n_sweeps
        How many patterns `fit` presents. By default 5,000, or 20 passes if that is more.
    update_every
        Sum the gradient over this many sweeps before each update.
    order
        The order of the patterns. "random" draws with replacement.
    teacher_forcing
        Links that leave an output carry its target.
    unroll
        Backpropagate through time over this many rows, which `recurrent` links join. 0 is off.
    weight_limit
        Weights start between plus and minus this.
    bias_offset
        The outputs' biases start within 0.1 of this.

    Attributes
    ----------
    architecture_ : Architecture
    weights_ : ndarray of shape (nodes, 1 + inputs + nodes)
    errors_ : ndarray
        The root mean of the summed squared error, over each pass of the latest training.
    n_sweeps_ : int
        Sweeps learned so far.
    link_weights_, gradients_, weight_changes_ : ndarray of shape (links,)
        For each of ``architecture_.links``: its weight, the gradient that awaits the next update,
        and its last change, which momentum carries on.
    n_pending_ : int
        Sweeps since the last update.
    activity_ : ndarray of shape (copies, nodes)
        What the last sweep of learning left. An unrolled network has `unroll` copies.
    flat_targets_ : bool
        Whether the targets were a flat list, as predictions then are.
    damage_ : tuple
        The lesions.
    generator_ : Generator
        The source of further random numbers.

    References
    ----------
    Rumelhart, D. E., Hinton, G. E. and Williams, R. J. (1986). Learning representations by
    back-propagating errors. Nature 323, 533-536.

    Elman, J. L. (1990). Finding structure in time. Cognitive Science 14, 179-211.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> net = Network([4], learning_rate=0.5, momentum=0.9, random_state=0).fit(X, [0, 1, 1, 0])
    >>> net.predict(X).round()
    array([0., 1., 1., 0.])
    """

    architecture: Architecture | Sequence[int] = setting(
        Checked(_check_wiring, "Architecture or list of int"), default=(), kw_only=False, fixed=True
    )
    rule: str = setting(OneOf("backprop", "hebb"), default="backprop")
    loss: str = setting(OneOf("squared", "cross-entropy"), default="squared")
    learning_rate: float = setting(Real(), default=0.1)
    momentum: float = setting(Real(), default=0.0)
    n_sweeps: int | None = setting(Whole(0), default=None)
    update_every: int = setting(Whole(1, 2**62), default=1)
    order: str = setting(OneOf("sequential", "shuffled", "random"), default="sequential")
    teacher_forcing: bool = setting(FLAG, default=False)
    unroll: int = setting(Whole(0, MAX_UNROLL), default=0)
    weight_limit: float = setting(Real(), default=0.5)
    bias_offset: float = setting(Real(), default=0.0)
    random_state: checks.Seed = setting(SEED, default=None)

    architecture_: Architecture = state()
    errors_: Array = state()
    n_sweeps_: int = state(start=0)
    link_weights_: Array = state()
    gradients_: Array = state()
    weight_changes_: Array = state()
    n_pending_: int = state(start=0)
    activity_: Array = state()
    flat_targets_: bool = state()
    generator_: np.random.Generator = state()

    _planned: tuple[tuple[int, bool], Plan] | None = derived(lasting=True)
    """The number of lesions and whether the network is unrolled, and the plan for those."""

    def start(self, weights: ArrayLike | None = None, n_sweeps: int = 0) -> Self:
        """Forget everything, and take fresh or given weights. This needs an `Architecture`.

        Parameters
        ----------
        weights : array-like of shape (nodes, 1 + inputs + nodes), optional
            They are taken exactly as they are, whatever the groups and bounds.
        n_sweeps : int
            The sweeps that the given weights have already learned.

        Returns
        -------
        self
        """
        if not isinstance(self.architecture, Architecture):
            raise InputError("start needs an Architecture, since it has no data to size layers by.")
        with self._changing(afresh=True):
            self._adopt(self.architecture, flat_targets=False)
            self._start()
            if weights is not None:
                matrix = check_array(weights, dtype=float)
                shape = self.architecture_.n_nodes, self.architecture_.n_sources
                if matrix.shape != shape:
                    raise InputError(f"weights must have shape {shape}; got {matrix.shape}.")
                links = self.architecture_.links
                self.link_weights_ = matrix[links.receiver, links.source]
                self.n_sweeps_ = n_sweeps
        return self

    def fit(
        self,
        X: Data = None,
        y: Data = None,
        *,
        resets: Sequence[int] = (),
        callback: Callback | None = None,
    ) -> Self:
        """Learn `n_sweeps` from fresh weights. If this fails, the model stays as it was.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
        y : array-like of shape (rows,) or (rows, outputs)
        resets : sequence of int
            The rows before which activity is cleared.
        callback : callable, optional
            It is given a `Progress`, counted in sweeps, about 200 times. True stops learning.

        Returns
        -------
        self
        """
        return self._learn(X, y, callback, afresh=True, resets=resets)

    def partial_fit(
        self, X: Data, y: Data = None, *, resets: Sequence[int] = (), n_sweeps: int | None = None
    ) -> Self:
        """Go on learning, keeping activity and momentum.

        Parameters
        ----------
        X, y, resets
            As for `fit`.
        n_sweeps : int, optional
            By default, one pass.

        Returns
        -------
        self
        """
        return self._learn(X, y, None, afresh=False, resets=resets, n_sweeps=n_sweeps)

    def activations(self, X: Data, resets: Sequence[int] = (), y: Data = None) -> Array:
        """Each node's activity, in one pass from rest.

        Parameters
        ----------
        X, resets
            As for `fit`.
        y : array-like, optional
            The targets, for teacher forcing.

        Returns
        -------
        ndarray of shape (rows, nodes)
        """
        self._ready()
        return self._activity_of(range(self.architecture_.n_nodes), X, y, resets)

    def predict(self, X: Data, resets: Sequence[int] = ()) -> Array:
        """The outputs' activity, in one pass from rest.

        Parameters
        ----------
        X, resets
            As for `fit`.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
        """
        self._ready()
        outputs = self._activity_of(self.architecture_.outputs, X, None, resets)
        return outputs[:, 0] if self.flat_targets_ else outputs

    def score(self, X: Data, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """Minus the root mean of the summed squared error, so that higher is better.

        Parameters
        ----------
        X, y
            As for `fit`.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the mean.

        Returns
        -------
        float
        """
        errors = np.concatenate([s.squared_errors for s in self.sweeps(X, y, learn=False)])
        weights = checks.sample_weights(sample_weight, len(errors))
        return -float(np.sqrt(np.average(errors, weights=weights)))

    def sweeps(
        self,
        X: Data,
        y: Data = None,
        resets: Sequence[int] = (),
        n_sweeps: int | None = None,
        *,
        learn: bool = True,
        nodes: Iterable[int] = (),
        pauses: Sequence[int] = (),
    ) -> Iterator[Stretch]:
        """Run sweeps a stretch at a time. If one fails, those before it are kept.

        Parameters
        ----------
        X, y, resets, n_sweeps
            As for `partial_fit`.
        learn : bool
            If False, the run starts from rest, goes in order, and changes nothing.
        nodes : iterable of int
            The nodes whose activity to record.
        pauses : sequence of int
            A stretch ends at least at each multiple of each of these.

        Yields
        ------
        Stretch
        """
        self._ready()
        if learn:
            self._require_fixed_settings()
        targets = None if y is None and not learn else _as_targets(y)
        lesson = self._lesson(X, targets, resets, n_sweeps)
        yield from self._stretches(lesson, learn, nodes, pauses)

    def pathway(self, name: str | None = None) -> Any:
        """The weights as a sparse matrix, which shares its values with `link_weights_`.

        Parameters
        ----------
        name : None
            A network has one set of weights.

        Returns
        -------
        csr_array of shape (nodes, 1 + inputs + nodes)
        """
        if name is not None:
            return super().pathway(name)
        wiring = self.architecture_
        starts = np.searchsorted(wiring.links.receiver, np.arange(wiring.n_nodes + 1))
        shape = wiring.n_nodes, wiring.n_sources
        return sparse.csr_array((self.link_weights_, wiring.links.source, starts), shape)

    @property
    def weights_(self) -> Array:
        """(nodes, 1 + inputs + nodes): a read-only copy, with 0 where there is no link."""
        return frozen(self.pathway().toarray())

    def _accept(
        self, X: Data, y: Data, first: bool, resets: Sequence[int] = (), n_sweeps: int | None = None
    ) -> _Lesson:
        if y is None:
            raise InputError("Network requires y to be passed, but the target y is None.")
        targets = _as_targets(y)
        if first:
            n_inputs = as_floats(self, X, "the inputs", reset=True).shape[1]
            wiring = self.architecture
            if not isinstance(wiring, Architecture):
                low, high = np.nanmin(targets), np.nanmax(targets)
                kind = "linear" if low < -1 or high > 1 else "bipolar" if low < 0 else "logistic"
                sizes = n_inputs, *checks.several(wiring), targets[0].size
                wiring = Architecture.layered(*sizes, output=kind)
            self._adopt(wiring, flat_targets=targets.ndim == 1)
        return self._lesson(X, targets, resets, n_sweeps)

    def _adopt(self, architecture: Architecture, flat_targets: bool) -> None:
        self.architecture_ = copy.deepcopy(architecture)
        self.n_features_in_ = architecture.n_inputs
        self.flat_targets_ = flat_targets

    def _start(self, given: _Lesson | None = None) -> None:
        links = self.architecture_.links
        n_links = len(links.source)
        self.generator_ = rng = checks.generator(self.random_state)
        self.link_weights_ = abs(self.weight_limit) * rng.uniform(-1, 1, n_links)
        biases = (links.source == 0) & np.isin(links.receiver, list(self.architecture_.outputs))
        self.link_weights_[biases] = self.bias_offset + rng.uniform(-0.1, 0.1, biases.sum())
        self.gradients_, self.weight_changes_ = np.zeros((2, n_links))
        self.activity_ = np.zeros((1, self.architecture_.n_nodes))
        self.errors_ = np.empty(0)
        self._planned = None
        plan = self._plan()
        weights = lay_out(plan, self.link_weights_)
        enforce(plan, weights)
        self.link_weights_ = by_link(plan, weights, n_links)

    def _steps(self, given: _Lesson, watched: bool) -> Iterator[Step]:
        count = max(5000, 20 * len(given.inputs)) if self.n_sweeps is None else self.n_sweeps
        return self._further_steps(given._replace(n_sweeps=count), watched)

    def _further_steps(self, given: _Lesson, watched: bool) -> Iterator[Step]:
        n_rows = len(given.inputs)
        total = checks.whole("n_sweeps", given.n_sweeps, 0, _MOST_PASSES * n_rows)
        pauses = [max(1, total // 200)] if watched else []
        by_pass = np.zeros(total // n_rows + 1)
        done = 0
        try:
            for squared_errors, _, _ in self._stretches(given, True, (), pauses):
                passes = np.arange(done, done + len(squared_errors)) // n_rows
                np.add.at(by_pass, passes, squared_errors)
                done += len(squared_errors)
                yield Step(done, total)
        finally:
            self.errors_ = np.sqrt(by_pass[: done // n_rows] / n_rows)

    def _current_weights(self) -> Array:
        return self.weights_

    def _lesson(
        self, X: Data, y: Array | None, resets: Sequence[int], n_sweeps: int | None
    ) -> _Lesson:
        has_no_inputs = self.n_features_in_ == 0 and np.shape(X)[1:] == (0,)
        inputs = frozen(X if has_no_inputs else as_floats(self, X, "the inputs"), np.float64)
        n_rows = len(inputs)
        shape = n_rows, len(list(self.architecture_.outputs))
        targets = np.full(shape, np.nan) if y is None else y.reshape(len(y), -1)
        if targets.shape != shape:
            raise InputError(
                f"The targets must be {shape[0]} rows of {shape[1]}; got shape {targets.shape}."
            )
        is_reset = np.zeros(n_rows, bool)
        is_reset[[checks.whole("Each reset", row, 0, n_rows - 1) for row in resets]] = True
        count = n_rows if n_sweeps is None else checks.whole("n_sweeps", n_sweeps, 0)
        return _Lesson(inputs, frozen(targets), is_reset, y is not None, count)

    def _activity_of(self, nodes: Iterable[int], X: Data, y: Data, resets: Sequence[int]) -> Array:
        stretches = self.sweeps(X, y, resets, learn=False, nodes=nodes)
        return np.concatenate([stretch.activations[:, -1] for stretch in stretches])

    def _stretches(
        self, lesson: _Lesson, learn: bool, nodes: Iterable[int], pauses: Sequence[int]
    ) -> Iterator[Stretch]:
        """Run the kernel on copies of the state, which replace it after each sound stretch."""
        plan = self._plan()
        settings = self._kernel_settings(learn, lesson.has_targets)
        n_copies = max(self.unroll, 1)
        n_nodes = len(plan.kinds)
        n_links = len(self.link_weights_)
        node_slots = slice(1 + plan.n_inputs, 1 + plan.n_inputs + n_nodes)
        values = np.zeros((n_copies, 1 + plan.n_inputs + 3 * n_nodes))
        values[:, 0] = 1  # The bias.
        if learn and len(self.activity_) == n_copies:
            values[:, node_slots] = self.activity_
            carried = self.gradients_, self.weight_changes_
        else:
            carried = np.zeros(n_links), np.zeros(n_links)
        weights, gradients, changes = (lay_out(plan, a) for a in (self.link_weights_, *carried))
        memory = Memory(weights, gradients, changes, values)
        buffers = Buffers.of(plan, values)
        recorded = np.arange(n_nodes)[np.array(list(nodes), int)]
        in_batches = suits_batches(plan, settings, min([lesson.n_sweeps, *pauses]))
        links = _BATCHED_STRETCH_LINKS if in_batches else _STRETCH_LINKS
        longest = min(links // (plan.size + n_nodes), 2**21 // (len(recorded) + 8))
        longest = max(1, longest // n_copies)
        patterns = lesson.inputs, lesson.targets, lesson.resets
        next_rows = self._row_order(len(lesson.inputs), learn)
        pending = self.n_pending_ % settings.update_every
        done = 0
        while done < lesson.n_sweeps:
            count = min(lesson.n_sweeps - done, longest, *(n - done % n for n in pauses))
            losses = np.empty((count, 2))
            record = np.empty((count, n_copies, len(recorded)))
            sweeps = next_rows(count), pending, losses, recorded, record
            if in_batches:
                run_batches(plan, settings, memory, patterns[:2], *sweeps)
            else:
                run_sweeps(plan, settings, memory, buffers, patterns, *sweeps)
            done += count
            pending = (pending + count) % settings.update_every
            everything = np.concatenate([weights, values.ravel()])
            checks.require_bounded(everything[None], "Lower the rate or the momentum.")
            if learn:
                self.link_weights_ = by_link(plan, weights, n_links)
                self.gradients_ = by_link(plan, gradients, n_links)
                self.weight_changes_ = by_link(plan, changes, n_links)
                self.activity_ = values[:, node_slots].copy()
                self.n_pending_ = pending
                self.n_sweeps_ += count
            yield Stretch(losses[:, 0], losses[:, 1], record)

    def _plan(self) -> Plan:
        key = len(self.damage_), self.unroll > 0
        if self._planned is None or self._planned[0] != key:
            intact = self.pathway().copy()
            intact.data[:] = 1
            for _, damage in self.damage_:
                damage.apply(intact)
            cut = intact.data == 0
            self._planned = key, make_plan(self.architecture_, cut, self._dead_units(), key[1])
        return self._planned[1]

    def _kernel_settings(self, learn: bool, has_targets: bool) -> Settings:
        return Settings(
            learn=learn,
            hebbian=self.rule == "hebb",
            cross_entropy=self.loss == "cross-entropy",
            forcing=bool(self.teacher_forcing and has_targets),
            unrolled=bool(self.unroll),
            rate=float(self.learning_rate),
            momentum=float(self.momentum),
            update_every=int(self.update_every),
        )

    def _row_order(self, n_rows: int, learn: bool) -> Callable[[int], Array]:
        """A function that gives the numbers of so many further rows."""
        if not learn or self.order == "sequential":
            return Strided(n_rows).next
        if self.order == "shuffled":
            return Shuffled(n_rows, self.generator_).next
        return lambda count: np.asarray(self.generator_.random(count) * n_rows, np.intp)


def _as_targets(y: Data) -> Array:
    """Targets as floats, where NaN is a don't-care."""
    targets: Array = check_array(y, dtype=float, ensure_2d=False, ensure_all_finite=False)
    checks.require_finite(targets.reshape(len(targets), -1), "the targets", allow_missing=True)
    return targets
