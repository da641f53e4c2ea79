"""The routes of the winner search, and the choice of the cheapest, which never changes a result.

A small search scores every unit. A large one scores only the patches of units that are near enough.
On wide data it does so on a few principal axes of the codebook, and bounds the rest of each dot
product by the Cauchy-Schwarz inequality. A trial on a few rows shows what each route would cost.
"""

import functools
import math
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array, aligned_zeros, frozen, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.errors import InputError
from hebbkit.core.kernels.nearest import (
    HOLE,
    UNDERFLOW,
    Metric,
    Screen,
    SearchBuffers,
    centre_rows,
    find_centre,
    search,
)
from hebbkit.core.kernels.panels import TILE, padded, to_panels
from hebbkit.core.kernels.patches import PatchBuffers, Patches, enclose, search_patches
from hebbkit.core.kernels.sift import buffers, scorers, sift
from hebbkit.core.kernels.simd import LANES
from hebbkit.core.threads import serial_blas

TRIAL_ROWS = 48

# Costs are counted in the multiply-adds of a matrix product.
_LARGE_SEARCH = 1.5e8  # A smaller one does not repay the compiling or setting up of other routes.
_LEAST_PATCHED = 256  # rows for each thread
_WIDEST_SIFTED = 64
_AXIS_COUNTS = (16, 32, 64)
_BAND = 4  # rows of a grid that a patch spans
_CACHED_VALUES = 2**16  # What is in flight stays in the level 2 cache.
_MOST_SCORES = 2**21  # Few of those that a search by patches has room for are ever written.
_EPSILON = float(np.finfo(np.float32).eps)


class Route(NamedTuple):
    """One way to search a codebook."""

    find: Callable[[Array, Array, Array], object]
    """Given frozen rows of the codebook's type, it fills in their units and distances."""
    cost: float
    """What a row is expected to cost."""


def feature_weights(metric: Metric, n_features: int) -> Array:
    """A weight for each feature, even if all are 1."""
    return metric.weights if len(metric.weights) else np.ones(n_features)


class _Points:
    """Centred units or means, lifted if rows may have holes, with their squared lengths."""

    def __init__(self, features: Array, norms: Array, bias: Array) -> None:
        self.features = features
        self.norms = norms
        self.bias = bias
        self._coordinates = features[:, :0]

    def projected(self, axes: Array, count: int, slack: float) -> Array:
        """The coordinates on `count` axes and the length of the rest; for 0, all the features."""
        if not count:
            return self.features
        with serial_blas():
            further = self.features @ axes[self._coordinates.shape[1] : count].T
        kept = self._coordinates = np.hstack([self._coordinates, further])
        rest = np.maximum(self.norms - np.vecdot(kept, kept), 0) + slack * self.norms
        return np.column_stack([kept, np.sqrt(rest)])


class Screens:
    """A frozen codebook, centred and scaled, from which each route's screen is made.

    `importance` is each feature's share of a distance if values may be missing, and `among` is a
    mask of the units that take part.
    """

    def __init__(
        self, codebook: Array, metric: Metric, importance: Array | None, among: Array | None
    ) -> None:
        n_units, n_features = codebook.shape
        stretch = feature_weights(metric, n_features) ** (1 if metric.manhattan else 0.5)
        centre = np.zeros(n_features)
        spread = find_centre(codebook, stretch, centre)
        self._codebook = codebook
        self._metric = metric
        self._among = among
        self._importance = frozen(np.empty(0) if importance is None else importance)
        self._centre = centre.astype(codebook.dtype)
        self._scale = unit_scale(spread or np.abs(centre * stretch).max(), codebook.dtype)
        self._factors = (self._scale * stretch).astype(codebook.dtype)
        self._lifts = importance is not None and not metric.manhattan
        self._slack = min(2 * (n_features + 16) * _EPSILON, 0.5) * (1 + self._lifts)
        self._centred = np.empty(codebook.shape, np.float32)
        self._norms = np.empty(n_units, np.float32)
        centre_rows(codebook, self._centre, self._factors, self._centred, self._norms)
        if not math.isfinite(self._norms.max()):
            raise InputError("The units hold values that are missing or too large to compare.")
        self._count = n_units if among is None else int(np.count_nonzero(among))
        self._width = n_features * (1 + self._lifts)
        self._measuring = 6 * n_features + 1600

    def cheapest(self, n_rows: int, trial: Array, ranks: int, threads: int) -> Route:
        """The route expected to be fastest at finding `ranks` units for rows like the `trial`."""
        cost = float(padded(self._count) * (self._width + 6) + (ranks + 1) * self._measuring)
        if self._metric.manhattan:  # It has no dot product, and takes longer for each feature.
            return Route(self.scoring_all(), 4 * cost)
        if n_rows * cost < _LARGE_SEARCH:
            return Route(self.scoring_all(), cost)
        is_plain = ranks == 1 and not len(self._importance) and self._among is None
        sifts = is_plain and self._width <= _WIDEST_SIFTED
        if sifts:
            cost = self._count * (self._width + 5) + self._measuring
        # The patches are made on one thread, while the others wait.
        if n_rows >= _LEAST_PATCHED * threads:
            routes = self.by_patches(n_rows // threads, trial, ranks, cost)
            best = min(routes, key=lambda route: route.cost, default=None)
            if best and best.cost < cost:
                return best
        return Route(self.sifting() if sifts else self.scoring_all(), cost)

    def scoring_all(self) -> Callable[[Array, Array, Array], None]:
        """The route that scores every unit for one row after another."""
        return functools.partial(_score_all, self._whole_screen())

    def sifting(self) -> Callable[[Array, Array, Array], None]:
        """The route that first sifts the rows, for the Euclidean winner alone and with no NaN."""
        screen = self._whole_screen()
        return functools.partial(_sift_then_score, screen, scorers(screen))

    def by_patches(self, n_rows: int, trial: Array, ranks: int, most: float) -> Iterator[Route]:
        """Routes by patches, on ever more axes, for as long as one could cost less than `most`."""
        least = (ranks + 2) * self._measuring
        if least + LANES * 3 * self._width >= most:
            return
        order = _patch_order(self._centred)
        order = order if self._among is None else order[self._among[order]]
        means = np.zeros((padded(len(order)) // LANES, self._centred.shape[1]), np.float32)
        radii = np.empty(len(means), np.float32)
        enclose(self._centred, frozen(order), means, radii)
        # The units were rounded as they were centred.
        radii += self._slack * (radii + np.sqrt(self._norms.max())) + math.sqrt(UNDERFLOW)
        units = self._points(self._centred, self._norms)
        middles = self._points(means, np.vecdot(means, means))
        trial = frozen(trial, self._codebook.dtype)
        outputs = np.empty((len(trial), ranks), np.intp), np.empty((len(trial), 1))

        def screening(n_axes: int, n_patches: float) -> float:
            scores = padded(len(radii)) + 1.2 * LANES * n_patches
            return float(least + n_axes * self._width + ((n_axes or self._width) + 10) * scores)

        most_axes = min(self._width / 3, self._count / 4, math.sqrt(n_rows))
        counts = [count for count in _AXIS_COUNTS if count <= most_axes]
        axes = _axes(units.features, max(counts, default=0))
        scored = 1.0
        for count in [*counts, 0]:
            if screening(count, 0.7 * scored) >= most:  # More axes rule out few more patches.
                return
            patches = Patches(
                to_panels(axes[:count], np.float32),
                to_panels(-2 * middles.projected(axes, count, self._slack), np.float32),
                _filled(middles.bias, np.inf),
                _filled(radii, np.nan),
            )
            features = units.projected(axes, count, self._slack)
            screen = self._screen(order, features[order], units.bias[order])
            find = functools.partial(_score_patches, screen, patches)
            scored, measured = np.divide(find(trial, *outputs), len(trial))
            cost = screening(count, scored) + self._measuring * (measured - ranks)
            yield Route(find, cost)
            most = min(most, cost)

    def _whole_screen(self) -> Screen:
        units = self._points(self._centred, self._norms)
        if self._among is None:
            return self._screen(np.arange(self._count), units.features, units.bias)
        order = np.flatnonzero(self._among)
        return self._screen(order, units.features[order], units.bias[order])

    def _points(self, centred: Array, squares: Array) -> _Points:
        if self._metric.manhattan:
            return _Points(centred, squares, -self._slack * np.abs(centred).sum(axis=1))
        norms = squares
        if self._lifts:
            centred = np.hstack([centred, centred**2 / (2 * HOLE)])
            norms = np.vecdot(centred, centred)
        return _Points(centred, norms, squares - self._slack * norms)

    def _screen(self, order: Array, features: Array, bias: Array) -> Screen:
        panels = to_panels(features, np.float32)
        panels *= 1 if self._metric.manhattan else -2
        return Screen(
            self._codebook,
            self._metric,
            self._centre,
            self._scale,
            self._factors,
            self._slack,
            _filled(order, -1),
            panels,
            _filled(bias, np.inf),
            self._importance,
        )


def _filled(values: Array, filler: float) -> Array:
    """`values`, padded to whole vectors."""
    out = np.empty(padded(len(values)), values.dtype)
    out[: len(values)] = values
    out[len(values) :] = filler
    return out


def _axes(points: Array, count: int) -> Array:
    """The leading principal axes of a sample of the points."""
    if not count:
        return points[:0]
    with serial_blas():
        return principal_axes(points[:: len(points) // (4 * count) + 1], count, passes=2)[0]


def _patch_order(units: Array) -> Array:
    """An order of the units in which those that follow one another are near, if they form a map.

    It winds to and fro along bands of the grid. The grid's width shows in the codebook, as the step
    from a unit to the one below it. Other codebooks merely get wide patches.
    """
    steps = np.arange(2, len(units) // 2 + 1)
    steps = steps[len(units) % steps == 0]
    if not len(steps):
        return np.arange(len(units))
    units = units[:, :: units.shape[1] // 32 + 1]
    tried = np.linspace(0, len(units) // 2 - 1, 24).astype(np.intp)
    gaps = np.abs(units[tried + steps[:, None]] - units[tried]).sum(axis=(1, 2))
    return _winding(len(units), int(steps[gaps.argmin()]))


@functools.lru_cache(maxsize=8)
def _winding(n_units: int, n_columns: int) -> Array:
    rows, columns = np.divmod(np.arange(n_units), n_columns)
    bands = rows // _BAND
    return frozen(np.lexsort((rows, np.where(bands % 2, -columns, columns), bands)))


def _score_all(screen: Screen, X: Array, units: Array, distances: Array) -> None:
    width = X.shape[1] + len(screen.importance)
    rows = TILE * min(max(_CACHED_VALUES // max(width, len(screen.bias)) // TILE, 2), 8)
    scratch = _scratch(threading.get_ident(), rows, width, len(screen.panels), units.shape[1])
    search(X, screen, scratch, units, distances)


def _sift_then_score(
    screen: Screen, scoring: tuple[Array, Array], X: Array, units: Array, distances: Array
) -> None:
    close = np.empty(len(X), np.intp)
    close = close[: sift(X, screen, *scoring, *buffers(X.shape[1]), units, distances, close)]
    if len(close):
        outputs = units[close], distances[close]
        _score_all(screen, frozen(X[close]), *outputs)
        units[close], distances[close] = outputs


def _score_patches(
    screen: Screen, patches: Patches, X: Array, units: Array, distances: Array
) -> tuple[int, int]:
    width = X.shape[1] + len(screen.importance)
    n_patches = len(screen.panels)
    rows = min(_CACHED_VALUES // (2 * width + n_patches // 4), _MOST_SCORES // len(screen.bias))
    rows = TILE * min(max(rows // TILE, 2), 64)
    thread = threading.get_ident()
    scratch = _scratch(thread, rows + 1, width, n_patches, units.shape[1])
    further = _patch_scratch(thread, rows + 1, len(patches.axes), n_patches)
    return search_patches(X, screen, patches, scratch, further, units, distances)


@functools.lru_cache(maxsize=64)
def _scratch(thread: int, rows: int, width: int, n_panels: int, ranks: int) -> SearchBuffers:
    """Buffers for one thread, kept because a fit asks for the same ones at every step.

    They list every panel for each row. A search by patches rewrites those lists, but only it asks
    for a spare row beyond whole tiles, so it never shares its buffers with `search`.
    """
    # An odd number of vectors in a row keeps rows out of each other's cache sets.
    centred = aligned_zeros((rows, (padded(width) // LANES + 1 | 1) * LANES), np.float32)
    scores = aligned_zeros((rows, (n_panels + 1 | 1) * LANES), np.float32)
    room = rows + n_panels * LANES + 1
    return SearchBuffers(
        centred=centred,
        norms=np.empty((rows, 3)),
        scores=scores,
        panels=np.tile(np.arange(n_panels + 1, dtype=np.uint32), (rows, 1)),
        counts=np.full(rows, n_panels, np.uint32),
        lows=aligned_zeros((rows, LANES), np.float32),
        limits=np.full(rows, np.nan, np.float32),  # A spare row keeps no scores.
        squares=np.empty((rows, ranks)),
        waiting=np.zeros((room, 2), np.intp),
        waiting_scores=np.empty(room, np.float32),
    )


@functools.lru_cache(maxsize=64)
def _patch_scratch(thread: int, rows: int, axis_panels: int, n_patches: int) -> PatchBuffers:
    reduced = (axis_panels + 1) * LANES
    return PatchBuffers(
        projected=aligned_zeros((rows, reduced), np.float32),
        no_bias=np.zeros(reduced, np.float32),
        scores=aligned_zeros((rows, padded(n_patches)), np.float32),
        queues=np.empty((n_patches, rows + TILE), np.uint32),
        lengths=np.zeros(n_patches, np.uint32),
    )
