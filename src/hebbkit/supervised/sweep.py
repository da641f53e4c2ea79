"""The kernel that presents patterns to a network: forward, backward and update."""

import math
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import (
    LANES,
    fma,
    load,
    load_first,
    splat,
    store,
    store_first,
    total,
    zeros,
)
from hebbkit.supervised.nodes import activity, output_delta, slope
from hebbkit.supervised.plan import Plan, Settings

_FLUSH = 1e-150  # Adding and removing it zeroes fading momentum before it turns denormal and slow.


class Memory(NamedTuple):
    """What lasts from one sweep to the next. Arrays by link are in the plan's order."""

    weights: Array
    gradients: Array
    steps: Array
    values: Array  # (copies, slots)


class Buffers(NamedTuple):
    """Room for one sweep."""

    forced: Array  # (copies, slots)
    blame: Array  # (copies, slots)
    errors: Array  # (copies, nodes)
    layer: Array  # a number for each node of a layer, and then a spare vector
    active: Array  # rows of a layer's weights

    @staticmethod
    def of(plan: Plan, values: Array) -> Buffers:
        """Room that suits these `values`."""
        n_nodes = len(plan.kinds)
        forced, blame = np.zeros((2, *values.shape))
        errors = np.zeros((len(values), n_nodes))
        active = np.empty(len(plan.slots) + 1, np.uint32)
        return Buffers(forced, blame, errors, np.zeros(n_nodes + LANES), active)


@kernel
def run_sweeps(
    plan: Plan,
    settings: Settings,
    memory: Memory,
    buffers: Buffers,
    patterns: tuple[Array, Array, Array],
    rows: Array,
    pending: int,
    losses: Array,
    nodes: Array,
    record: Array,
) -> None:
    """Present the given rows. `pending` sweeps have passed since the last update.

    Writes each sweep's squared error and cross-entropy to `losses`, and the activations of
    `nodes` in each copy to `record`. With several copies, each sweep runs that many rows.
    """
    X, Y, resets = patterns
    values, n_nodes, now = memory.values, len(plan.kinds), 1 + plan.n_inputs
    at_once = settings.update_every == 1 and not settings.unrolled
    for sweep, last in enumerate(rows):
        losses[sweep, 0] = losses[sweep, 1] = 0
        for copy in range(len(values)):
            row, v = last - len(values) + 1 + copy, values[copy]
            for j in range(plan.n_inputs):
                v[1 + j] = X[row, j] if row >= 0 else 0
            joined = copy > 0 and not (row >= 0 and resets[row])
            for at in range(now, now + n_nodes):
                v[at + n_nodes] = v[at + 2 * n_nodes] = 0 if resets[last] else v[at]
                if settings.unrolled:
                    v[at + 2 * n_nodes] = values[copy - 1, at] if joined else 0
            _forward(plan, settings, memory.weights, v, buffers, copy, Y, row)
            _score(plan, settings, v, Y, row, buffers.errors[copy], losses[sweep])
            for k, node in enumerate(nodes):
                record[sweep, copy, k] = v[now + node]
        if not settings.learn:
            continue

        for copy in range(len(values) - 1, -1, -1):
            blame, following = buffers.blame[copy], last - len(values) + 2 + copy
            for slot in range(now, len(blame)):
                blame[slot] = 0
            if copy + 1 < len(values) and not (following >= 0 and resets[following]):
                for at in range(now, now + n_nodes):
                    blame[at] = buffers.blame[copy + 1, at + 2 * n_nodes]
            _backward(plan, settings, memory, buffers, copy, at_once)
        pending += 1
        if pending == settings.update_every:
            pending = 0
            if not at_once:
                _update(plan, settings, memory)
            _enforce(plan, memory.weights)


@kernel
def update(plan: Plan, settings: Settings, memory: Memory) -> None:
    """Change the weights by the gradients that have been summed."""
    _update(plan, settings, memory)
    _enforce(plan, memory.weights)


@kernel
def enforce(plan: Plan, weights: Array) -> None:
    """Give each group its mean weight, then apply the bounds."""
    _enforce(plan, weights)


@inline
def _enforce(plan: Plan, weights: Array) -> None:
    for group in range(len(plan.group_starts) - 1):
        members, mean = plan.grouped[plan.group_starts[group] : plan.group_starts[group + 1]], 0.0
        for link in members:
            mean += weights[link]
        for link in members:
            weights[link] = mean / len(members)
    for k, link in enumerate(plan.bounded):
        weights[link] = min(max(weights[link], plan.bounds[k, 0]), plan.bounds[k, 1])


@inline
def _forward(
    plan: Plan,
    settings: Settings,
    weights: Array,
    values: Array,
    buffers: Buffers,
    copy: int,
    Y: Array,
    row: int,
) -> None:
    forced = buffers.forced[copy]
    n_nodes, now, seen = len(plan.kinds), 1 + plan.n_inputs, forced if settings.forcing else values
    if settings.forcing:  # Links that leave an output carry its target.
        for slot in range(len(values)):
            forced[slot] = values[slot]
        for node, column in enumerate(plan.columns):
            if column >= 0 and not math.isnan(_target(Y, row, column)):
                target = _target(Y, row, column)
                forced[now + n_nodes + node] = forced[now + 2 * n_nodes + node] = target
    for block in range(len(plan.blocks)):
        first, count = plan.blocks[block, 0], plan.blocks[block, 1]
        _net_inputs(plan, plan.blocks[block], weights, seen, buffers.active, values)
        layer, kinds = values[now + first :], plan.kinds[first:]
        for k in range(count):
            layer[k] = activity(kinds[k], layer[k])
        for node in range(first, first + count if settings.forcing else first):
            forced[now + node] = values[now + node]
            column = plan.columns[node]
            if column >= 0 and not math.isnan(_target(Y, row, column)):
                forced[now + node] = _target(Y, row, column)


@inline
def _net_inputs(
    plan: Plan,
    block: Array,
    weights: Array,
    seen: Array,
    active: Array,
    out: Array,
) -> None:
    """Write a block's net inputs where its activations will go."""
    node, count, first_row, height, at, length = block
    slots, place = plan.slots[first_row : first_row + height], 1 + plan.n_inputs + node
    if count == 1:
        own, even, odd = weights[at : at + height], 0.0, 0.0
        for row in range(0, height - 1, 2):
            even = even + own[row] * seen[slots[row]]
            odd = odd + own[row + 1] * seen[slots[row + 1]]
        out[place] = even + odd + (own[height - 1] * seen[slots[height - 1]] if height % 2 else 0)
        return
    rows = active[: _list_active(slots, seen, active)]
    for j in range(0, count, LANES):
        sums = zeros(weights)
        for row in rows:
            sums = fma(splat(seen[slots[row]]), load(weights, at + row * length + j), sums)
        store_first(out, place + j, sums, count - j)


@inline
def _list_active(slots: Array, values: Array, rows: Array) -> int:
    """List and count the rows whose senders are not silent. Binary patterns leave few."""
    count = 0
    for row, slot in enumerate(slots):
        rows[count] = row
        count += values[slot] != 0
    return count


@inline
def _target(Y: Array, row: int, column: int) -> float:
    """NaN where it does not matter. Rows before the first are zero."""
    return float(Y[row, column]) if row >= 0 else 0.0


@inline
def _score(
    plan: Plan, settings: Settings, values: Array, Y: Array, row: int, deltas: Array, loss: Array
) -> None:
    """Add to the losses, and write each output's delta."""
    for node, column in enumerate(plan.columns):
        deltas[node] = 0
        if column >= 0:
            a = values[1 + plan.n_inputs + node]
            target = _target(Y, row, column)
            deltas[node] = output_delta(settings, plan.kinds[node], a, target, loss)


@inline
def _backward(
    plan: Plan,
    settings: Settings,
    memory: Memory,
    buffers: Buffers,
    copy: int,
    at_once: bool,
) -> None:
    """Pass error down from the highest block, and change the weights `at_once` or the gradients."""
    n_nodes, now, weights = len(plan.kinds), 1 + plan.n_inputs, memory.weights
    values = memory.values[copy]
    deltas = buffers.errors[copy]
    blame = buffers.blame[copy]
    sums, gain = (weights, settings.rate) if at_once else (memory.gradients, 1.0)
    momentum = settings.momentum if at_once else 0.0
    for block in range(len(plan.blocks) - 1, -1, -1):
        first, count, first_row, height, at, length = plan.blocks[block]
        for node in range(first, first + count):
            if plan.columns[node] < 0 and not settings.hebbian:
                # So far only higher nodes have passed error down, which is all that counts.
                passed = blame[now + node]
                passed += 0 if settings.unrolled else blame[now + 2 * n_nodes + node]
                deltas[node] = passed * slope(plan.kinds[node], values[now + node])
        slots, free = plan.slots[first_row : first_row + height], plan.free[first_row:]
        if count == 1 and deltas[first] == 0 and (not momentum or (height == 1 and not free[0])):
            continue  # Typically a context node.
        if count == 1:
            own, steps, totals, delta = weights[at:], memory.steps[at:], sums[at:], deltas[first]
            for row in range(height):
                blame[slots[row]] += delta * own[row]
                step = gain * delta * free[row] * values[slots[row]]
                if momentum:
                    step = steps[row] = (step + momentum * steps[row] + _FLUSH) - _FLUSH
                totals[row] += step
            continue
        errors = buffers.layer
        for j in range(0, count, LANES):
            store(errors, j, load_first(deltas, first + j, count - j))
        for row, slot in enumerate(slots):
            if slot >= now and not 0 <= slot - now - n_nodes < n_nodes:
                products = zeros(errors)
                for j in range(0, count, LANES):
                    products = fma(load(errors, j), load(weights, at + row * length + j), products)
                blame[slot] += total(products)
        if not momentum:
            for row in buffers.active[: _list_active(slots, values, buffers.active)]:
                size = splat(gain * free[row] * values[slots[row]])
                for j in range(0, count, LANES):
                    place = at + row * length + j
                    changed = fma(load(errors, j), size, load(sums, place))
                    store_first(sums, place, changed, length - j)
            continue
        flush = splat(_FLUSH)
        for row in range(height):
            size = splat(gain * free[row] * values[slots[row]])
            for j in range(0, count, LANES):
                place = at + row * length + j
                change = fma(splat(momentum), load(memory.steps, place), load(errors, j) * size)
                change = (change + flush) - flush
                store_first(memory.steps, place, change, length - j)
                store_first(sums, place, load(sums, place) + change, length - j)


@inline
def _update(plan: Plan, settings: Settings, memory: Memory) -> None:
    for link in range(len(memory.weights)):
        step = settings.rate * memory.gradients[link] + settings.momentum * memory.steps[link]
        memory.steps[link] = (step + _FLUSH) - _FLUSH
        memory.weights[link] += step
        memory.gradients[link] = 0
