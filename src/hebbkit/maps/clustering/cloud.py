"""Whether the rows hold any groups at all, or are one cloud."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from hebbkit.core.arrays import Array
from hebbkit.core.threads import parallel_map
from hebbkit.maps.clustering.graph import Graph
from hebbkit.maps.clustering.mixture import fitted_mixture
from hebbkit.maps.clustering.valleys import Valleys

TESTED_COUNTS = (2, 3, 6)

_CLOUD = 0.67  # In 19 of 20 clouds of any shape, the lowest border less the fit's say is over this.
_EMPTY = 0.03  # A border that is this low needs no other evidence, if a whole row was due.
_FIT_WEIGHT = 0.15
_LEAST_GAIN = 0.02
_ON_A_LINE = 0.48
_DOUBT = 0.03


def belief_in_groups(graph: Graph, cuts: Sequence[Array], threads: int) -> float:
    """Judge from a few cuts, from 0 to 1, whether the rows are more than one cloud.

    The evidence is the lowest border between a cluster and all the rest, plus its standard error. A
    few rows cannot show a border to be low, so it also counts how much better several Gaussians
    fit them than one does.
    """
    points = _resolved(graph)
    is_line = points.shape[1] == 1  # Chance alone leaves gaps on a line, so only the fit can tell.
    lowest = np.inf
    for labels in cuts:
        sides = [labels == cluster for cluster in range(labels.max() + 1)]
        crossing, expected = np.transpose(parallel_map(partial(_border, graph), sides, threads))
        if not is_line and np.any(crossing < expected * _EMPTY ** np.maximum(1, 1 / expected)):
            return 1.0
        lowest = min(lowest, np.min((crossing + np.sqrt(expected) / 2) / expected))
    lowest = max(lowest, _ON_A_LINE * is_line)
    one, *several = parallel_map(
        lambda labels: fitted_mixture(points, graph.variances, graph.counts, labels).likelihood,
        [0 * cuts[0], *cuts],
        threads,
    )
    gain = max(one, *several) - one
    height = lowest - _FIT_WEIGHT * math.log(gain + _LEAST_GAIN)
    return float(expit((_CLOUD - height) / _DOUBT))


def _border(graph: Graph, side: Array) -> tuple[float, float]:
    """The weight that crosses between some nodes and the rest, and what it would be in a cloud."""
    valleys = Valleys.of(graph.links, graph.points, side.astype(np.intp))
    return valleys.crossing[0], valleys.expected.min()


def _resolved(graph: Graph) -> Array:
    """The points on those axes along which units differ, and not only the rows within them."""
    shares = graph.counts / graph.counts.sum()
    variances, axes = np.linalg.eigh((graph.points.T * shares) @ graph.points)
    is_resolved = variances >= min(shares @ graph.variances / 2, variances[-1])
    return np.asarray(graph.points @ axes[:, is_resolved])
