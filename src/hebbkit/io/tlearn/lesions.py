"""Lesions named in the notation of a .cf file."""

import numpy as np

from hebbkit.core import checks
from hebbkit.core.errors import InputError
from hebbkit.experiments.lesions import lesion
from hebbkit.io.tlearn.configuration import parse_links
from hebbkit.io.tlearn.tokens import Tokens
from hebbkit.supervised.network import Network


def lesioned(
    net: Network, nodes: str | None, connections: str | None, share: float, seed: checks.Seed
) -> Network:
    """A copy without a random `share` of the nodes (``1,3-4``) and links (``4 from i2``) named.

    Either may be "all". A removed node loses the links into and out of it.
    """
    if nodes is None and connections is None:
        raise InputError("Name nodes or connections to lesion, or 'all'.")
    wiring, rng = net.architecture_, checks.generator(seed)
    units, pairs = np.empty(0, int), np.empty((0, 2), int)
    if nodes is not None:
        tokens = Tokens(f"1-{wiring.n_nodes}" if nodes == "all" else nodes, "The nodes")
        units = np.array(tokens.listed("nodes", 1, wiring.n_nodes)) - 1
        if tokens.left:
            tokens.unexpected("commas between nodes")
    if connections is not None:
        named = wiring
        if connections != "all":
            named = parse_links(connections, "The connections", wiring)
        keys = (w.links.receiver * wiring.n_sources + w.links.source for w in (wiring, named))
        pairs = np.column_stack(np.divmod(np.intersect1d(*keys), wiring.n_sources))
        if not len(pairs):
            raise InputError(f"The network has no link {connections}.")
    units, pairs = (rng.permutation(items)[: round(share * len(items))] for items in (units, pairs))
    return lesion(net, synapses=pairs, units=units, inputs=1 + wiring.n_inputs + units)
