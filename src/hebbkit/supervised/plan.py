"""An architecture arranged for the sweep kernel."""

from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, aligned_zeros
from hebbkit.core.kernels.simd import LANES
from hebbkit.supervised.architecture import KINDS, Architecture

LOGISTIC, BIPOLAR, LINEAR, BINARY, DEAD = range(5)
_SMALLEST_LAYER = 4


class Settings(NamedTuple):
    """How to sweep."""

    learn: bool
    hebbian: bool
    cross_entropy: bool
    forcing: bool
    unrolled: bool
    rate: float
    momentum: float
    update_every: int


class Plan(NamedTuple):
    """Nodes in *blocks*: a layer of nodes that all have the same links, or else a single node.

    A block has a *row* of weights for each *slot* of the values that it reads: the bias, the
    inputs, then the nodes three times over (now, at the previous sweep, and as `recurrent` links
    see them). A layer's rows are vectors, so it runs at vector speed; a single node gathers its
    slots, so any wiring costs in proportion to its links.
    """

    n_inputs: int
    kinds: Array
    columns: Array  # each node's column among the targets, or -1
    blocks: Array  # first node, nodes, first row, rows, first weight, row length
    slots: Array  # of each row
    free: Array  # 1.0 for a row that learns
    size: int  # of the weights, with padding, and a spare vector that loads may run into
    links: Array  # the architecture's links that are in use
    places: Array  # where each of those is among the weights
    grouped: Array  # places, group by group
    group_starts: Array
    bounded: Array
    bounds: Array


def make_plan(architecture: Architecture, cut: Array, dead: Array, unrolled: bool) -> Plan:
    """The plan, without the `cut` links, and with `dead` nodes silent."""
    links, n_nodes, first_node = architecture.links, architecture.n_nodes, 1 + architecture.n_inputs
    late = links.source - first_node >= links.receiver
    order = np.flatnonzero(~cut)
    slots = (links.source + n_nodes * np.where(links.recurrent, 2, late))[order]
    fixed = links.fixed[order]
    starts = np.searchsorted(links.receiver[order], np.arange(n_nodes + 1))

    def joins(first: int, node: int) -> bool:
        ours, theirs = slice(*starts[first : first + 2]), slice(*starts[node : node + 2])
        if not np.array_equal(slots[ours], slots[theirs]) or (fixed[ours] != fixed[theirs]).any():
            return False
        # Unless unrolled, error passes down a recurrent link within the sweep, so order matters.
        return unrolled or first_node + 2 * n_nodes + node - 1 not in slots[ours]

    blocks, rows, places = [], [], np.empty(len(order), np.intp)
    node = n_rows = size = 0
    while node < n_nodes:
        end = next((n for n in range(node + 1, n_nodes) if not joins(node, n)), n_nodes)
        count = end - node if end - node >= _SMALLEST_LAYER else 1
        height = starts[node + 1] - starts[node]
        length = 1 if count == 1 else -(-count // 8) * 8  # whole cache lines
        size = size if count == 1 else -(-size // 8) * 8
        blocks.append((node, count, n_rows, height, size, length))
        rows.append(np.arange(starts[node], starts[node + 1]))
        grid = size + np.arange(count)[:, None] + length * np.arange(height)
        places[starts[node] : starts[node + count]] = grid.ravel()
        node, n_rows, size = node + count, n_rows + height, size + height * length

    kinds = np.array([KINDS.index(name) for name in architecture.kinds])
    columns = np.full(n_nodes, -1)
    outputs = list(architecture.outputs)
    kinds[dead], columns[outputs] = DEAD, np.arange(len(outputs))
    group, low, high = links.group[order], links.low[order], links.high[order]
    grouped = np.argsort(group, kind="stable")[np.count_nonzero(group == 0) :]
    bounded = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
    return Plan(
        architecture.n_inputs,
        kinds,
        columns,
        np.array(blocks),
        slots[np.concatenate(rows)].astype(np.uint32),
        1.0 - fixed[np.concatenate(rows)],
        int(size) + LANES,
        order,
        places,
        places[grouped],
        np.flatnonzero(np.diff(group[grouped], prepend=-1, append=-2)),
        places[bounded],
        np.column_stack([low[bounded], high[bounded]]),
    )


def lay_out(plan: Plan, values: Array) -> Array:
    """A value per link of the architecture, in the plan's order."""
    laid_out = aligned_zeros((plan.size,), np.float64)
    laid_out[plan.places] = values[plan.links]
    return laid_out


def by_link(plan: Plan, laid_out: Array, n_links: int) -> Array:
    """The inverse of `lay_out`, with 0 for cut links."""
    values = np.zeros(n_links)
    values[plan.links] = laid_out[plan.places]
    return values
