"""An architecture arranged for the sweep kernel."""

from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.supervised.architecture import KINDS, Architecture

LOGISTIC, BIPOLAR, LINEAR, BINARY, DEAD = range(5)
_SHORTEST_RUN = 8


class Plan(NamedTuple):
    """Links in *runs*, each a stretch of one node's links that are all fixed or all free.

    A link reads one *slot* of the values: the bias, the inputs, then the nodes three times over
    (now, at the previous sweep, and as `recurrent` links see them). Where a run's slots are
    consecutive it is a plain dot product; the rest are gathered. So dense layers run at vector
    speed, and any wiring costs in proportion to its links.
    """

    n_inputs: int
    kinds: Array
    columns: Array  # each node's column among the targets, or -1
    node_runs: Array  # where each node's runs start
    runs: Array  # first link, length, first slot or -1, whether it learns
    slots: Array
    order: Array  # each link's place among the architecture's
    grouped: Array  # links in groups, group by group
    group_starts: Array
    bounded: Array
    bounds: Array


def make_plan(architecture: Architecture, cut: Array, dead: Array) -> Plan:
    """The plan, without the `cut` links, and with `dead` nodes silent."""
    links, n_nodes, first_node = architecture.links, architecture.n_nodes, 1 + architecture.n_inputs
    late = links.source - first_node >= links.receiver
    slots = links.source + n_nodes * np.where(links.recurrent, 2, late)
    order = np.lexsort((slots, links.fixed, links.receiver))
    order = order[~cut[order]]
    kind = 2 * links.receiver[order] + links.fixed[order]
    stretch = np.cumsum((np.diff(slots[order], prepend=-2) != 1) | (np.diff(kind, prepend=-1) != 0))
    stretch[np.bincount(stretch)[stretch] < _SHORTEST_RUN] = 0
    regroup = np.lexsort((stretch, kind))
    order, kind, stretch = order[regroup], kind[regroup], stretch[regroup]
    starts = np.flatnonzero(np.diff(stretch, prepend=-1) | np.diff(kind, prepend=-1))
    first_slots = np.where(stretch[starts], slots[order][starts], -1)
    runs = np.column_stack(
        [starts, np.diff(starts, append=len(order)), first_slots, 1 - kind[starts] % 2]
    )

    kinds, columns = (
        np.array([KINDS.index(name) for name in architecture.kinds]),
        np.full(n_nodes, -1),
    )
    outputs = list(architecture.outputs)
    kinds[dead], columns[outputs] = DEAD, np.arange(len(outputs))
    group, low, high = links.group[order], links.low[order], links.high[order]
    grouped = np.argsort(group, kind="stable")[np.count_nonzero(group == 0) :]
    bounded = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
    return Plan(
        architecture.n_inputs,
        kinds,
        columns,
        np.searchsorted(kind[starts], 2 * np.arange(n_nodes + 1)),
        runs,
        slots[order].astype(np.uint32),
        order,
        grouped,
        np.flatnonzero(np.diff(group[grouped], prepend=-1, append=-2)),
        bounded,
        np.column_stack([low[bounded], high[bounded]]),
    )
