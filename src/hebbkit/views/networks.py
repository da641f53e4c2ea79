"""Where a network's inputs and nodes stand in a diagram."""

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.supervised.architecture import Architecture


def source_names(architecture: Architecture) -> list[str]:
    """What tlearn calls the bias, each input and each node."""
    inputs, nodes = (range(1, n + 1) for n in (architecture.n_inputs, architecture.n_nodes))
    return ["bias", *(f"i{n}" for n in inputs), *map(str, nodes)]


def backward(architecture: Architecture) -> Array:
    """For each link, whether it reads the previous sweep."""
    links = architecture.links
    source_node = links.source - 1 - architecture.n_inputs
    return np.asarray(links.recurrent | (source_node >= links.receiver))


def layout(architecture: Architecture) -> Array:
    """(sources, 2): x and y, with inputs at the bottom and each node above what feeds it.

    Context nodes, which only feed the next sweep, stand beside the inputs.
    """
    links, first, late = architecture.links, 1 + architecture.n_inputs, backward(architecture)
    depth = np.zeros(architecture.n_sources, int)
    starts = np.searchsorted(links.receiver, np.arange(architecture.n_nodes + 1))
    for node in range(architecture.n_nodes):
        own = slice(starts[node], starts[node + 1])
        depth[first + node] = 1 + depth[links.source[own][~late[own]]].max(initial=0)
    outputs = first + np.array(list(architecture.outputs))
    context = np.setdiff1d(links.source[late], [*links.source[~late], *outputs])
    depth[context] = 0
    depth[outputs] = depth[outputs].max()
    x = np.zeros(len(depth))
    for level in np.unique(depth):
        members = np.flatnonzero(depth[1:] == level) + 1
        places = np.arange(len(members)) + 0.8 * ((members >= first) & (level == 0))
        x[members] = places - places.max(initial=0) / 2
    x[0] = x.min() - 1.5
    return np.column_stack([x, depth * max(1.6, np.ptp(x) / 4)])
