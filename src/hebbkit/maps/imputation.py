"""Filling in missing values from a trained map.

The rows around a row's nearest units are taken to be Gaussian, and its missing values are their
mean given its known ones. The covariance has three parts: that of those units, a part shared by the
whole map, and noise. The last two grow with the row's distance from the units.

References
----------
Ghahramani, Z. and Jordan, M. I. (1994). Supervised learning from incomplete data via an EM
approach. Advances in Neural Information Processing Systems, 6, 120-127.
"""

from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.checks import require_finite
from hebbkit.core.nearest import magnitude
from hebbkit.core.threads import parallel_map, serial_blas, spans
from hebbkit.maps.blending import neighbours
from hebbkit.maps.grid import Grid
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.neighbourhood import Gaussian, Neighbourhood, Smoother
from hebbkit.maps.space import Space
from hebbkit.maps.trained import TrainedMap

_NEIGHBOURS = 24
_SHARPENING_STEPS = 16
_SHARED_AXES = 32
_SHARED, _NOISE = 0.6, 0.5  # of a row's mean squared difference from its neighbours
_LEAST_HITS = 0.01  # of the mean, so that a unit with no rows still has a weight
_TASK_VALUES = 2**19


class _Mixture(NamedTuple):
    """What the codebook and the hits tell of how the training rows were spread."""

    unit: float
    """Rows and the arrays below are multiplied by this, which keeps their squares in range."""
    means: Array
    """(units, features): an estimate of the mean of each unit's own rows."""
    hits: Array
    scales: Array
    """(features,): these keep any one feature from dominating, and are 0 if it has no say."""
    shared: Array
    """(axes, features): the factors of the shared covariance."""
    overall: Array
    """(features,): the mean of the codebook, weighted by the hits."""
    bounds: tuple[Array, Array]
    """Each feature's least and greatest value in the codebook."""


class Imputer(NamedTuple):
    """Fills in rows from a map that was trained with this neighbourhood and last width."""

    neighbourhood: Neighbourhood
    sigma: float

    def __call__(self, trained: TrainedMap, rows: Array, hardware: Hardware) -> Array:
        """A dense copy of some rows, with every missing value filled in."""
        require_finite(rows, allow_missing=True)
        dense = sparse.csr_array(rows).toarray() if sparse.issparse(rows) else rows
        filled = np.array(dense, float_type(rows))
        incomplete = np.flatnonzero(np.isnan(filled).any(axis=1))
        if not len(incomplete):
            return filled

        def fill(block: slice) -> None:
            part = filled[incomplete[block]]
            expected = _expected(mixture, trained.space, part.astype(np.float64))
            filled[incomplete[block]] = np.where(np.isnan(part), expected, part)

        with serial_blas():
            sigma = self.sigma / self.neighbourhood.stretch  # A Gaussian this wide reaches as far.
            if (key := f"mixture at {sigma}") not in trained._found:
                trained._found[key] = _mixture(trained, sigma)
            mixture = cast(_Mixture, trained._found[key])
            n_units, width = mixture.means.shape
            size = 32 + _TASK_VALUES // (n_units + (_NEIGHBOURS + _SHARED_AXES) * width)
            parallel_map(fill, spans(len(incomplete), size), hardware.threads)
        return filled


def _mixture(trained: TrainedMap, sigma: float) -> _Mixture:
    unit = unit_scale(magnitude(trained.codebook))
    codebook = trained.codebook.astype(np.float64) * unit
    hits = trained.unit_weights / (trained.unit_weights.mean() or 1) + _LEAST_HITS
    is_given = trained.training is None  # Then nothing is known of how it was smoothed.
    means = codebook if is_given else sharpened(codebook, hits, trained.grid, sigma)
    # What the neighbourhood smoothed away is a sample of how rows differ from their units.
    detail = (means - codebook) * np.sqrt(hits / hits.mean())[:, None]
    detail[np.abs(detail) < 1e-12 * np.abs(codebook).max(axis=0)] = 0  # That is only rounding.
    scales, shared = _scales_and_factors(detail, np.sqrt(trained.space.weights))
    overall = np.average(codebook, 0, trained.unit_weights)
    bounds = codebook.min(axis=0), codebook.max(axis=0)
    return _Mixture(unit, means, hits, scales, shared, overall, bounds)


def sharpened(codebook: Array, hits: Array, grid: Grid, sigma: float) -> Array:
    """Estimate the mean of each unit's own rows, by undoing a Gaussian neighbourhood's smoothing.

    This is Van Cittert's iteration: add to the estimate whatever its smoothed form falls short of
    the codebook. Stopping early keeps it from amplifying noise.
    """
    smoother = Smoother(grid, Gaussian())
    mass = smoother.smooth(hits[:, None], sigma)
    means = codebook.copy()
    for _ in range(_SHARPENING_STEPS):
        means += codebook - smoother.smooth(means * hits[:, None], sigma) / mass
    return means


def _scales_and_factors(detail: Array, scales: Array) -> tuple[Array, Array]:
    """Damp the `scales` of the noisiest features, and factor the covariance of the noise."""
    variances = np.mean((detail * scales) ** 2, axis=0)
    if not variances.any():
        return scales, detail[:0]
    scales = scales / np.sqrt(variances + 2 * np.median(variances[variances > 0]))
    scaled = detail * scales
    axes, _ = principal_axes(scaled, _SHARED_AXES, passes=2, spare=_SHARED_AXES)
    # Going by the units' scores gives features of weight 0 their factors too.
    scores, _ = np.linalg.qr(scaled @ axes.T)
    typical = np.sum(scaled**2) / np.count_nonzero(variances)
    return scales, scores.T @ detail * np.sqrt(_SHARED / typical)


def _expected(mixture: _Mixture, space: Space, rows: Array) -> Array:
    """The mean of every feature given each row's known ones, or overall if it has none."""
    points = space.standard(rows) * mixture.unit
    search = space if space.angular else Space("euclidean", mixture.scales**2)
    near = neighbours(points, mixture.means, mixture.hits, search, _NEIGHBOURS)
    placed = near.units[:, 0] >= 0
    around = _aligned(space, mixture.means[near.units[placed]], points[placed, None])
    expected = np.tile(mixture.overall, (len(rows), 1))
    expected[placed] = _conditional(mixture, points[placed], around, near.weights[placed])
    if space.angular:
        return _aligned(space, expected / mixture.unit, rows)
    return np.asarray(np.clip(expected, *mixture.bounds) / mixture.unit)


def _conditional(mixture: _Mixture, rows: Array, around: Array, weights: Array) -> Array:
    """The mean, given each row's known values, of the Gaussian that fits the units `around` it."""
    scales = mixture.scales * ~np.isnan(rows)
    centres = np.einsum("ik,ikj->ij", weights, around)
    residuals = np.nan_to_num(rows - centres) * scales
    local = (around - centres[:, None]) * np.sqrt(weights)[..., None]
    squares = np.einsum("ikj,ikj->ij", local, local) * scales**2 + residuals**2
    spread = (squares.sum(axis=1) / np.count_nonzero(scales, axis=1))[:, None, None]
    factors = np.concatenate([local, np.sqrt(spread) * mixture.shared], axis=1)
    loadings = _ridge(factors * scales[:, None], residuals[..., None], _NOISE * spread)
    return np.asarray(centres + np.einsum("ik,ikj->ij", loadings[..., 0], factors))


def _ridge(factors: Array, targets: Array, penalties: Array) -> Array:
    """Regress each target on its factors, by the smaller of the two equivalent linear systems."""
    count, width = factors.shape[1:]
    transposed = factors.transpose(0, 2, 1)
    ridge = np.where(penalties > 0, penalties, 1) * np.eye(min(count, width))
    if count < width:
        return np.asarray(np.linalg.solve(factors @ transposed + ridge, factors @ targets))
    return np.asarray(factors @ np.linalg.solve(transposed @ factors + ridge, targets))


def _aligned(space: Space, prototypes: Array, rows: Array) -> Array:
    """Under angular metrics, prototypes with the size and level of the rows' known values."""
    if not space.angular:
        return prototypes
    known = ~np.isnan(rows)
    values = np.nan_to_num(rows)
    level = 0.0
    if space.metric == "correlation":
        count = np.maximum(known.sum(axis=-1, keepdims=True), 1)
        level = values.sum(axis=-1, keepdims=True) / count
        prototypes = prototypes - (prototypes * known).sum(axis=-1, keepdims=True) / count
    wanted = np.linalg.norm((values - level) * known, axis=-1, keepdims=True)
    sizes = np.linalg.norm(prototypes * known, axis=-1, keepdims=True)
    stretch = np.divide(wanted, sizes, out=np.ones_like(sizes), where=sizes > 0)
    return np.asarray(level + prototypes * stretch)
