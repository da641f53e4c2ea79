"""A map's busy units as the nodes of a graph, with their links and their places."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hebbkit.core.arrays import Array
from hebbkit.core.axes import principal_axes
from hebbkit.maps.responses import Responses
from hebbkit.maps.space import Space

HANDFUL = 12
"""Fewer rows than this are anomalies, and not a cluster."""

_AXES = 12
_BRIDGE = 1e-60  # This is weaker than any link that a row makes.


@dataclass(frozen=True, eq=False)
class Graph:
    """All that clustering knows of the rows.

    Attributes
    ----------
    units : ndarray of shape (nodes,)
        The units that answer any row.
    activity : sparse array of shape (rows, nodes)
    links : sparse array of shape (nodes, nodes)
        They include each node's link to itself, and faint bridges that make the graph connected.
    counts : ndarray of shape (nodes,)
        How many of the rows each one stands for.
    points, variances : ndarray
        The centres on their leading axes, and the variance of each one's rows along any axis.
    blur : float
        The rows' median ratio of squared distances to their first and second units. It rises from 0
        to 1 with the number of dimensions that they fill.
    least : float
        The fewest rows that can be a cluster.
    """

    units: Array
    activity: sparse.csr_array
    links: sparse.csr_array
    counts: Array
    points: Array
    variances: Array
    blur: float
    least: float

    @classmethod
    def of(cls, responses: Responses, space: Space, n_rows: float) -> Self:
        """Make the graph of the responses to a sample of `n_rows` rows."""
        squares, scale = responses.squares(space)
        activity = responses.activity(squares)
        volumes = np.bincount(activity.indices, activity.data, activity.shape[1])
        units = np.flatnonzero(volumes)
        activity = activity[:, units]
        size = len(squares)
        least = min(max(HANDFUL * size / n_rows, 4), HANDFUL, max(size / 15, 3))
        counts = responses.counts[units] + 1e-9
        counts *= size / counts.sum()
        centres = space.embed(responses.centres[units], 0) * np.float64(scale)
        nearest = responses.units[:, 0]
        sums = np.bincount(nearest, squares[:, 0], len(volumes))[units]
        sizes = np.maximum(np.bincount(nearest, minlength=len(volumes))[units], 1)
        variances = sums / sizes / np.count_nonzero(space.weights)
        points, variances = _tamed(centres, variances, counts, least)
        blur = float(np.median(squares[:, 0] / (squares[:, 1] + 1e-300)))
        links = _connected(activity.T @ activity, points)
        return cls(units, activity, links, counts, points, variances, blur, least)

    def resampled(self, rng: np.random.Generator) -> Self:
        """The graph of a bootstrap sample of the rows, in which each row gets a random weight."""
        weights = rng.exponential(size=self.activity.shape[0])
        weighted = sparse.diags_array(weights) @ self.activity
        counts = self.counts * weighted.sum(axis=0) / self.activity.sum(axis=0)
        return replace(
            self, links=_connected(self.activity.T @ weighted, self.points), counts=counts
        )


def _tamed(centres: Array, variances: Array, counts: Array, least: float) -> tuple[Array, Array]:
    """Draw in the outermost handful of rows, so that they sway nothing, and keep a few axes."""

    def capped(values: Array) -> Array:
        order = np.argsort(-values)
        return np.asarray(
            np.minimum(values, values[order[(counts[order].cumsum() >= least).argmax()]])
        )

    points = centres - np.median(centres[:: 1 + len(centres) // 200], axis=0)
    radii = np.linalg.norm(points, axis=1) + 1e-300
    points *= (capped(radii) / radii)[:, None]
    points -= counts @ points / counts.sum()
    if points.shape[1] > _AXES:
        weighted = points * np.sqrt(counts)[:, None]
        points = points @ principal_axes(weighted, _AXES, passes=2, spare=4)[0].T
    return points, capped(variances)


def _connected(links: sparse.sparray, points: Array) -> sparse.csr_array:
    """Bridge the separate parts of a graph, by the shortest tree through their means."""
    links = sparse.csr_array(links)
    count, parts = connected_components(links, directed=False)
    if count == 1:
        return links
    sums = np.column_stack([np.bincount(parts, axis) for axis in points.T])
    means = sums / np.bincount(parts)[:, None]
    gaps = np.full(count, np.inf)
    nearest = np.zeros(count, np.intp)
    is_outside = np.ones(count, bool)
    latest = 0
    for _ in range(count - 1):  # This is Prim's algorithm.
        is_outside[latest] = False
        distances = np.linalg.norm(means - means[latest], axis=1)
        is_nearer = is_outside & (distances < gaps)
        gaps[is_nearer] = distances[is_nearer]
        nearest[is_nearer] = latest
        latest = int(np.where(is_outside, gaps, np.inf).argmin())
    nodes = np.unique(parts, return_index=True)[1]
    ends = nodes[1:], nodes[nearest[1:]]
    bridges = sparse.csr_array((_BRIDGE / (1 + gaps[1:]), ends), links.shape)
    return sparse.csr_array(links + bridges + bridges.T)
