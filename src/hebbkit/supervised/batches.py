"""Sweeps that do not depend on each other, run together as matrix products.

They are those of a layered network with no recurrence, between two updates of its weights.
"""

from functools import partial

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.threads import parallel_map, serial_blas, spans, thread_count
from hebbkit.supervised.nodes import activity, output_delta, slope
from hebbkit.supervised.plan import Plan, Settings
from hebbkit.supervised.sweep import Memory, update

_LEAST_ROWS = 16
_LEAST_LINKS = 2**15  # in a block, times the rows of a batch
_MOST_ROWS = 136  # With a power of two, transposing would keep evicting the same cache lines.
_LEAST_SHARE = 2**21  # links times rows, which repay a thread
_MOST_SHARES = 8  # of a batch, each with gradients of its own


def suits_batches(plan: Plan, settings: Settings, n_sweeps: int) -> bool:
    """Whether so many sweeps can be run in batches, and would be quicker that way."""
    size = min(n_sweeps, settings.update_every if settings.learn else n_sweeps, _MOST_ROWS)
    is_large = size >= _LEAST_ROWS and size * plan.size >= _LEAST_LINKS * len(plan.blocks)
    is_plain = not (settings.forcing or settings.unrolled)
    return is_large and is_plain and bool((plan.slots <= plan.n_inputs + len(plan.kinds)).all())


def run_batches(
    plan: Plan,
    settings: Settings,
    memory: Memory,
    patterns: tuple[Array, Array],
    rows: Array,
    pending: int,
    losses: Array,
    nodes: Array,
    record: Array,
) -> None:
    """Do as `run_sweeps` does."""
    now = 1 + plan.n_inputs
    layers = [_Layer(plan, block) for block in plan.blocks.tolist()]
    threads = thread_count()
    recorded = _as_index(now + nodes)
    n_gradients = plan.size if settings.learn else 0

    def run(start: int, share: slice) -> Array:
        # After an update the memory's gradients are zero, so they can be written over.
        is_first = start > 0 and share.start == 0
        total = memory.gradients if is_first else np.zeros(n_gradients)
        for piece in spans(share.stop - share.start, _MOST_ROWS):
            sweeps = slice(start + share.start + piece.start, start + share.start + piece.stop)
            gradients = np.zeros(n_gradients) if piece.start else total
            about = layers, memory.weights, gradients, patterns, rows[sweeps], losses[sweeps]
            values = _run_together(plan, settings, *about)
            if piece.start:
                total += gradients
            if len(nodes):
                record[sweeps, 0] = values[recorded].T
            if sweeps.stop == len(rows):
                memory.values[0, : len(values)] = values[:, -1]
        return total

    done = 0
    with serial_blas():
        while done < len(rows):
            count = len(rows) - done
            if settings.learn:
                count = min(count, settings.update_every - pending)
            shares = spans(count, -(-count // _n_shares(count, plan.size)))
            for gradients in parallel_map(partial(run, done), shares, threads):
                if settings.learn and gradients is not memory.gradients:
                    np.add(memory.gradients, gradients, out=memory.gradients)
            done += count
            pending = (pending + count) % settings.update_every
            if settings.learn and not pending:
                update(plan, settings, memory)


def _n_shares(n_rows: int, n_links: int) -> int:
    """How many tasks a batch makes. It follows from the sizes, so threads do not alter rounding."""
    if n_rows < 2 * _LEAST_ROWS or n_rows * n_links < 2 * _LEAST_SHARE:
        return 1
    return min(2 * -(-n_rows // (2 * _MOST_ROWS)), _MOST_SHARES)


class _Layer:
    """One block of a plan."""

    def __init__(self, plan: Plan, block: list[int]) -> None:
        first, count, first_row, height, at, length = block
        self._links = slice(at, at + height * length)
        self._shape = height, length
        self.count = count
        self.nodes = slice(first, first + count)
        slots = plan.slots[first_row : first_row + height].astype(np.intp)
        self.slots = _as_index(slots)
        self.fixed = np.flatnonzero(plan.free[first_row : first_row + height] == 0)
        self.from_nodes = slice(int(np.searchsorted(slots, 1 + plan.n_inputs)), None)
        self.senders = _as_index(slots[self.from_nodes] - 1 - plan.n_inputs)

    def matrix(self, by_link: Array) -> Array:
        """Its own part of an array in the plan's order, as (senders, nodes and padding)."""
        return by_link[self._links].reshape(self._shape)


def _as_index(places: Array) -> Array | slice:
    """The places, as a slice if they are consecutive, so that nothing need be copied."""
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places


def _run_together(
    plan: Plan,
    settings: Settings,
    layers: list[_Layer],
    weights: Array,
    gradients: Array,
    patterns: tuple[Array, Array],
    rows: Array,
    losses: Array,
) -> Array:
    """Write the losses and any gradients, and return the values as (slots, rows)."""
    X, Y = patterns
    values = np.empty((1 + plan.n_inputs + len(plan.kinds), len(rows)))
    values[0] = 1
    values[1 : 1 + plan.n_inputs] = X[rows].T
    activities = values[1 + plan.n_inputs :]
    sent = []
    for layer in layers:
        sent.append(values[layer.slots])
        own = activities[layer.nodes]
        np.matmul(layer.matrix(weights)[:, : layer.count].T, sent[-1], out=own)
        _activate(plan.kinds[layer.nodes], own)
    deltas = np.zeros(activities.shape)
    _score(settings, plan.kinds, plan.columns, activities, Y, rows, deltas, losses)
    if not settings.learn:
        return values
    blame = np.zeros(activities.shape)
    for layer, senders in zip(layers[::-1], sent[::-1], strict=True):
        nodes = layer.nodes
        if not settings.hebbian:
            _pass_down(
                plan.kinds[nodes],
                plan.columns[nodes],
                activities[nodes],
                blame[nodes],
                deltas[nodes],
            )
        blame[layer.senders] += (
            layer.matrix(weights)[layer.from_nodes, : layer.count] @ deltas[nodes]
        )
        change = layer.matrix(gradients)
        np.matmul(senders, deltas[nodes].T, out=change[:, : layer.count])
        change[layer.fixed] = 0
    return values


@kernel
def _activate(kinds: Array, nets: Array) -> None:
    for node, kind in enumerate(kinds):
        own = nets[node]
        for row in range(len(own)):
            own[row] = activity(kind, own[row])


@kernel
def _score(
    settings: Settings,
    kinds: Array,
    columns: Array,
    activities: Array,
    Y: Array,
    rows: Array,
    deltas: Array,
    losses: Array,
) -> None:
    for sweep in range(len(rows)):
        losses[sweep, 0] = losses[sweep, 1] = 0
    for node, column in enumerate(columns):
        for sweep in range(len(rows) if column >= 0 else 0):
            a = activities[node, sweep]
            target = Y[rows[sweep], column]
            deltas[node, sweep] = output_delta(settings, kinds[node], a, target, losses[sweep])


@kernel
def _pass_down(
    kinds: Array, columns: Array, activities: Array, blame: Array, deltas: Array
) -> None:
    """Write the deltas of the nodes that are not outputs."""
    for node, kind in enumerate(kinds):
        for sweep in range(deltas.shape[1] if columns[node] < 0 else 0):
            deltas[node, sweep] = blame[node, sweep] * slope(kind, activities[node, sweep])
