"""Which units answer each row of a sample, and the Hebbian links that follow from that.

Units that answer the same row are wired together, which is competitive Hebbian learning (Martinetz
and Schulten, 1991; Tasdemir and Merenyi, 2009). With `A` the activity of each unit for each row,
the links are ``A.T @ A``, a sum over the rows.
"""

from typing import Any

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, unit_scale
from hebbkit.core.nearest import Winners
from hebbkit.core.pieces import Value
from hebbkit.maps.batch import move_to_means
from hebbkit.maps.space import Space

ANSWERING = 6
"""How many units answer a row."""

_MOST_SAMPLED = 2**17
_SAMPLE_VALUES = 2**25
FORGOTTEN = 0.05  # A unit of a stream is idle once its rows have faded to this weight.
_USUAL_DISPERSION = 0.6  # This is the variance over the squared mean of the gaps within a cloud.
_PRIOR_ROWS = 4
_FAINTEST = 60.0  # Activity is never below e to the minus this, so that no link underflows.


class Responses(Value, kind="responses"):
    """The units nearest to each row of an even sample. The rows themselves are not kept.

    The neighbourhood drags prototypes into the gaps between groups. So distances are measured from
    the units' centres, and a unit that wins no row answers none.

    Attributes
    ----------
    centres : ndarray of shape (units, features)
        The mean of the sampled rows that each unit wins.
    counts : ndarray of shape (units,)
        How many those are.
    units, distances : ndarray of shape (rows, ANSWERING)
        For each row, the units with the nearest centres, in order, and the distances to them.
        Where there are too few units, the distance is infinite.
    """

    centres: Array
    counts: Array
    units: Array
    distances: Array

    def activity(self, squares: Array) -> sparse.csr_array:
        """(rows, units): how strongly each unit answers each row. A row's activities sum to 1.

        Activity falls off with `squares`, the squared distances, beyond that of the nearest unit.
        """
        nearest, n_units = self.units[:, 0], len(self.counts)
        beyond = squares - squares[:, :1]
        gaps = np.where(np.isfinite(beyond[:, 1]), beyond[:, 1], 0)
        scale = _tuning_widths(nearest, gaps, squares[:, 0] > 1e-9 * gaps, n_units)
        active = np.exp(-np.minimum(beyond / scale[nearest, None], _FAINTEST))
        active *= np.isfinite(beyond)
        active /= active.sum(axis=1, keepdims=True)
        starts = np.arange(0, active.size + 1, ANSWERING, dtype=np.int32)
        return sparse.csr_array(
            (active.ravel(), self.units.ravel(), starts), (len(active), n_units)
        )

    def squares(self, space: Space) -> tuple[Array, float]:
        """The squared distances in a scale that keeps them in range, and that scale."""
        lengths = self.distances.astype(float)
        lengths = np.sqrt(2 * lengths) if space.angular else lengths
        scale = unit_scale(lengths.max(where=np.isfinite(lengths), initial=0))
        return (lengths * scale) ** 2, scale


def sample_size(n_units: int, rows: Any) -> int:
    """How many rows like these a map learns its links from, if it has so many.

    That is 70 for each of 100 units, which may each hold a rare group, and 14 for each of 2,500.
    """
    wanted = min(int(700 * n_units**0.5), _MOST_SAMPLED)
    return wanted if sparse.issparse(rows) else min(wanted, 1 + _SAMPLE_VALUES // rows.shape[1])


def responses_to(
    rows: Any,
    found: Winners,
    codebook: Array,
    space: Space,
    threads: int,
    earlier: Responses | None = None,
    fading: float = 1,
) -> Responses:
    """Find the responses to rows that all have a winner.

    In a stream they join the latest of the `earlier` ones, whose counts are multiplied by `fading`.
    """
    origin = codebook.mean(axis=0, dtype=float)
    before = codebook if earlier is None else earlier.centres
    centres = before.copy()
    move_to_means(space.sums(rows, found, len(codebook), origin, None, threads), origin, centres)
    counts = np.bincount(found.units, minlength=len(codebook)).astype(float)
    if earlier is not None:
        new, counts = counts, counts + fading * earlier.counts
        counts[counts < FORGOTTEN] = 0
        share = (new / np.maximum(counts, 1))[:, None].astype(centres.dtype)
        centres = before + share * (centres - before)
    centres = space.standard(centres, 0)
    units, distances = _nearest_centres(rows, centres, counts, space, threads)
    if earlier is not None:
        # Older rows were answered by a map that has since moved.
        latest = slice(-min(sample_size(len(codebook), rows), int(3 * counts.sum())), None)
        units = np.concatenate([earlier.units, units])[latest]
        distances = np.concatenate([earlier.distances, distances])[latest]
    return Responses(centres, counts, units, distances)


def responses_to_prototypes(codebook: Array, weights: Array, space: Space) -> Responses:
    """Let the prototypes that have any weight stand in for rows that are not known."""
    centres = space.standard(codebook, 0)
    found = _nearest_centres(centres[weights > 0], centres, weights, space, 1)
    return Responses(centres, weights, *found)


def _tuning_widths(nearest: Array, gaps: Array, is_off_centre: Array, n_units: int) -> Array:
    """For each unit, the scale on which the activities of the rows nearest to it fall off.

    It is those rows' mean gap between their first and second squared distances. Within a cloud the
    gaps vary widely, since rows fill the unit's cell up to its borders. If they are all alike, its
    rows lie apart from every other unit, and the scale shrinks.
    """
    sizes = np.maximum(np.bincount(nearest, minlength=n_units), 1)
    mean = np.bincount(nearest, gaps, n_units) / sizes + 1e-100
    dispersion = np.bincount(nearest, (gaps / mean[nearest] - 1) ** 2, n_units) / sizes
    relative = np.minimum(dispersion / _USUAL_DISPERSION, 1)
    # Copies of one row, as in rounded data, say nothing about how the gaps vary.
    evidence = np.maximum(np.bincount(nearest, is_off_centre, n_units) - 1, 0)
    # A few gaps can be alike by chance, but several that are very alike cannot.
    chance = np.clip(10 * relative, (_PRIOR_ROWS / np.maximum(evidence, _PRIOR_ROWS)) ** 4, 1)
    prior = _PRIOR_ROWS * chance
    return np.asarray(mean * (evidence * relative + prior) / (evidence + prior))


def _nearest_centres(
    rows: Any, centres: Array, counts: Array, space: Space, threads: int
) -> tuple[Array, Array]:
    """The units that answer each row, and the distances to their centres."""
    is_busy = counts > 0
    count = min(ANSWERING, int(np.count_nonzero(is_busy)))
    units = np.full((rows.shape[0], ANSWERING), is_busy.argmax(), np.int32)
    distances = np.full(units.shape, np.inf, centres.dtype)
    units[:, :count], distances[:, :count] = space.ranked(rows, centres, is_busy, count, threads)
    return units, distances
