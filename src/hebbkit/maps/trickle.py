"""A stream that brings a few rows at a time.

The step is that of `stream.follow`, whose searches and filters take far longer to set up than a
few rows take to learn. Here one kernel does it all, and what can be kept between calls is kept.
"""

from typing import Any

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, double, fma, like, load, load_first, total, zeros
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.responses import FORGOTTEN, Responses, sample_size
from hebbkit.maps.stream import Stream, fade, joined_share
from hebbkit.maps.summary import REMEMBERED, TrainingSummary
from hebbkit.maps.trained import TrainedMap

_MOST_ROWS = 8
_SPARE_ROWS = 1024
_ROUNDING = 2.0**-22  # This bounds the relative error of a float32 square, for each feature.
_UNDERFLOW = 1e-30
_LEAST_SQUARE = 1e-200


def is_trickle(X: object) -> bool:
    """Whether these are a few dense rows."""
    return type(X) is np.ndarray and X.ndim == 2 and 0 < len(X) <= _MOST_ROWS


class Trickle:
    """Takes the steps of one stream for as long as its model's `settings` stay the same."""

    def __init__(
        self, trained: TrainedMap, smoother: Smoother, sigmas: tuple[float, float], settings: object
    ) -> None:
        self.settings = settings
        self._neighbourhood = smoother.neighbourhood
        self._sigmas = sigmas
        self._sigma = np.nan
        self._squares, self._stencil = np.unique(smoother.squared_distances(), return_inverse=True)
        self._pulls = np.empty(0)
        weights = trained.space.weights
        self._feature_weights = np.array(weights[:0] if (weights == 1).all() else weights, float)
        self._most_responses = sample_size(trained.grid.n_units, trained.codebook)
        self._fits = _Window()
        self._responses = _Window()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the model gets None, and makes its own."""
        return type(None), ()

    def follow(
        self, X: Array, trained: TrainedMap, stream: Stream
    ) -> tuple[TrainedMap, Stream, Array] | None:
        """Do as `stream.follow` does, or give None if the metric or a distance needs more care."""
        training = trained.training
        if training is None or training.responses is None or trained.space.metric != "euclidean":
            return None
        responses = training.responses
        count = len(X)
        sigma = stream.width(self._sigmas)
        if sigma != self._sigma:
            self._pulls = np.asarray(self._neighbourhood(self._squares, sigma), float)
            self._sigma = sigma
        later = Stream(stream.seen + count, stream.mass.copy())
        codebook = trained.codebook.copy()
        labels = np.empty(count, np.intp)
        hits = training.hits.copy()
        weighted_hits = training.weighted_hits.astype(float)
        centres = responses.centres.copy()
        counts = responses.counts.copy()
        remembered = _learn(
            X.astype(np.promote_types(X.dtype, codebook.dtype), order="C"),
            self._feature_weights,
            self._stencil,
            self._pulls,
            stream.fading(count),
            later.fading(count),
            codebook,
            later.mass,
            labels,
            hits,
            weighted_hits,
            centres,
            counts,
            *self._fits.after(training.units, training.distances),
            *self._responses.after(responses.units, responses.distances),
        )
        if not remembered:
            return None
        most = min(self._most_responses, int(3 * remembered))
        responses = Responses(centres, counts, *self._responses.grown(count, most))
        fits = self._fits.grown(count, REMEMBERED)
        training = TrainingSummary(hits, weighted_hits, *fits, responses)
        about = trained.grid, trained.space, trained.outlier_scores
        return TrainedMap(codebook, *about, training), later, labels


class _Window:
    """The latest units and distances of a stream.

    They lie in longer arrays that are only ever added to, so earlier maps keep what they were given
    and nothing is copied at each call.
    """

    def __init__(self) -> None:
        self._latest = self._units = self._distances = np.empty(0)
        self._stop = 0

    def after(self, units: Array, distances: Array) -> tuple[Array, Array, int]:
        """Arrays that hold these rows, and the place from which more may be written."""
        if units is not self._latest or self._stop + _MOST_ROWS > len(self._units):
            vars(self).update(
                _latest=units,
                _units=_with_spare_rows(units),
                _distances=_with_spare_rows(distances),
                _stop=len(units),
            )
        return self._units, self._distances, self._stop

    def grown(self, count: int, most: int) -> tuple[Array, Array]:
        """Take in the rows that were written, and give the latest `most` of all."""
        stop = self._stop + count
        start = stop - min(most, len(self._latest) + count)
        self._latest = self._units[start:stop]
        self._stop = stop
        return self._latest, self._distances[start:stop]


def _with_spare_rows(rows: Array) -> Array:
    return np.concatenate([rows, np.zeros((_SPARE_ROWS, *rows.shape[1:]), rows.dtype)])


@kernel
def _learn(
    X: Array,
    feature_weights: Array,
    stencil: Array,
    pulls: Array,
    fading: float,
    later_fading: float,
    codebook: Array,
    mass: Array,
    labels: Array,
    hits: Array,
    weighted_hits: Array,
    centres: Array,
    counts: Array,
    winners: Array,
    errors: Array,
    fits_at: int,
    units: Array,
    distances: Array,
    responses_at: int,
) -> float:
    """Move the units, and add the rows to the summary as `summarised` does.

    `stencil` is laid out as `Smoother.stencil` is, and holds places in `pulls`.
    Return the sum of `counts`, or 0 if a distance is NaN, or too large or small to square.
    """
    errors = errors[fits_at:]
    if not _match(X, feature_weights, codebook, labels, errors):
        return 0.0
    fade(mass, fading)
    for row, winner in enumerate(labels):
        _pull(X[row], winner, stencil, pulls, codebook, mass)
    if not _match(X, feature_weights, codebook, labels, errors):
        return 0.0
    fade(weighted_hits, later_fading)
    fade(counts, later_fading)
    for row, winner in enumerate(labels):
        winners[fits_at + row] = winner
        hits[winner] += 1
        weighted_hits[winner] += 1
        _move(centres, winner, X[row], joined_share(counts, winner, 1.0))
    remembered = 0.0
    for unit, count in enumerate(counts):
        counts[unit] = 0 if count < FORGOTTEN else count
        remembered += counts[unit]
    for row, x in enumerate(X, responses_at):
        _rank(x, feature_weights, centres, counts, units[row], distances[row])
    return remembered


@inline
def _pull(
    x: Array, winner: int, stencil: Array, pulls: Array, codebook: Array, mass: Array
) -> None:
    """Let a row join the means of its winner's neighbours. `mass` may have a column per feature."""
    period, height, width = stencil.shape
    rows = (height + 1) // 2
    columns = (width + 1) // 2
    top, left = divmod(winner, columns)
    for row in range(rows):
        places = stencil[top % period, rows - 1 - top + row, columns - 1 - left :]
        for column in range(columns):
            unit = row * columns + column
            weight = pulls[places[column]]
            if mass.shape[1] == 1:
                _move(codebook, unit, x, joined_share(mass, unit, weight))
                continue
            for j, value in enumerate(x):
                share = joined_share(mass, unit * len(x) + j, weight)
                codebook[unit, j] += share * (value - codebook[unit, j])


@inline
def _move(means: Array, unit: int, x: Array, share: float) -> None:
    if share:
        mean = means[unit]
        step = x.dtype.type(share)
        for j in range(len(x)):
            mean[j] += step * (x[j] - mean[j])


@inline
def _match(X: Array, feature_weights: Array, codebook: Array, labels: Array, errors: Array) -> bool:
    """Write each row's best-matching unit and its distance, and say whether all are in range."""
    for row, x in enumerate(X):
        least = np.inf
        for unit in range(len(codebook)):
            square = _square_below(least, x, feature_weights, codebook, unit)
            if square < least:
                least = square
                labels[row] = unit
        if not _LEAST_SQUARE < least < np.inf:
            return False
        errors[row] = np.sqrt(least)
    return True


@inline
def _rank(
    x: Array, feature_weights: Array, centres: Array, counts: Array, units: Array, distances: Array
) -> None:
    """Sort by insertion the nearest centres that have any rows. The lower unit wins a tie."""
    for rank in range(len(units)):
        units[rank] = 0
        distances[rank] = np.inf
    limit = np.inf
    for unit, count in enumerate(counts):
        square = _square_below(limit, x, feature_weights, centres, unit) if count else np.inf
        if not square < limit:
            continue
        distance = distances.dtype.type(np.sqrt(square))
        rank = len(units) - 1
        while rank and distance < distances[rank - 1]:
            units[rank] = units[rank - 1]
            distances[rank] = distances[rank - 1]
            rank -= 1
        units[rank] = unit
        distances[rank] = distance
        limit = np.float64(distances[-1]) ** 2


@inline
def _square_below(limit: float, x: Array, feature_weights: Array, means: Array, unit: int) -> float:
    """A squared distance in float64, or infinity if float32 shows that it is over `limit`."""
    if x.itemsize == 4 and not len(feature_weights):
        rough = _square(x, feature_weights, means, unit, x)
        if limit * (1 + _ROUNDING * (len(x) + 2)) + _UNDERFLOW < rough < np.inf:
            return np.inf
    return _square(x, feature_weights, means, unit, feature_weights)


@inline
def _square(x: Array, feature_weights: Array, means: Array, unit: int, precision: Array) -> float:
    """The squared distance from a row to a mean, worked out in the type of `precision`."""
    squares = zeros(precision)
    width = len(x)
    whole = 0 if len(feature_weights) else width - width % LANES
    for j in range(0, whole, LANES):
        gaps = _gaps(load(x, j), load(means, unit * width + j), precision)
        squares = fma(gaps, gaps, squares)
    for j in range(whole, width, LANES):
        left = width - j
        mean = load_first(means, unit * width + j, left)
        gaps = weighted = _gaps(load_first(x, j, left), mean, precision)
        if len(feature_weights):
            weighted = gaps * like(precision, load_first(feature_weights, j, left))
        squares = fma(weighted, gaps, squares)
    return float(total(squares))


@inline
def _gaps(x: Any, mean: Any, precision: Array) -> Any:
    return like(precision, double(x)) - like(precision, double(mean))
