"""Filling in missing values from a trained map.

The rows around a row's nearest units are taken to be Gaussian, and its missing values are their
mean given its known ones. The covariance has three parts: that of those units, a part shared by the
whole map, and noise. The last two grow with the row's distance from the units.

References
----------
Ghahramani, Z. and Jordan, M. I. (1994). Supervised learning from incomplete data via an EM
approach. Advances in Neural Information Processing Systems, 6, 120-127.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type, unit_scale
from hebbkit.core.axes import principal_axes
from hebbkit.core.checks import require_finite
from hebbkit.core.nearest import magnitude
from hebbkit.core.threads import parallel_map, serial_blas, spans
from hebbkit.maps.blending import neighbours
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.neighbourhood import Gaussian, Neighbourhood, Smoother
from hebbkit.maps.space import Space
from hebbkit.maps.trained import TrainedMap

_NEIGHBOURS = 32
_SHARPENING_STEPS = 32
_MOST_MOVE = 2  # times the median, for a unit that is sharpened
_SHARED_AXES = 32
_SHARED = 0.6  # of a row's mean squared difference from its neighbours
_NOISE = 0.4  # of the same
_LEAST_VARIANCE = 0.3  # of the mean, where a feature's local and overall variances are compared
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
    variances: Array
    """(features,): its diagonal after scaling, as a multiple of the usual."""
    overall: Array
    """(features,): the mean of the codebook, weighted by the hits."""
    bounds: tuple[Array, Array]
    """Each feature's least and greatest value in the codebook."""


class Imputer(NamedTuple):
    """Fills in rows from a map that was trained with this neighbourhood and last width."""

    neighbourhood: Neighbourhood
    sigma: float

    def imputed(self, trained: TrainedMap, rows: Array, hardware: Hardware) -> Array:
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
            mixture = trained.once(f"mixture at {sigma}", lambda: _mixture(trained, sigma))
            n_units, width = mixture.means.shape
            size = 32 + _TASK_VALUES // (n_units + (_NEIGHBOURS + _SHARED_AXES) * width)
            parallel_map(fill, spans(len(incomplete), size), hardware.threads)
        return filled


def _mixture(trained: TrainedMap, sigma: float) -> _Mixture:
    unit = unit_scale(magnitude(trained.codebook))
    codebook = trained.codebook.astype(np.float64) * unit
    hits = trained.unit_weights / (trained.unit_weights.mean() or 1) + _LEAST_HITS
    is_given = trained.training is None  # Then nothing is known of how it was smoothed.
    means = codebook if is_given else _sharpened(codebook, hits, trained, sigma)
    # What the neighbourhood smoothed away is a sample of how rows differ from their units.
    detail = (means - codebook) * np.sqrt(hits / hits.mean())[:, None]
    detail[np.abs(detail) < 1e-12 * np.abs(codebook).max(axis=0)] = 0  # That is only rounding.
    scales, shared, variances = _scales_and_factors(detail, np.sqrt(trained.space.weights))
    overall = np.average(codebook, 0, trained.unit_weights)
    bounds = codebook.min(axis=0), codebook.max(axis=0)
    return _Mixture(unit, means, hits, scales, shared, variances, overall, bounds)


def _sharpened(codebook: Array, hits: Array, trained: TrainedMap, sigma: float) -> Array:
    """Estimate the mean of each unit's own rows, by undoing a Gaussian neighbourhood's smoothing.

    This is Van Cittert's iteration: add to the estimate whatever its smoothed form falls short of
    the codebook. Stopping early keeps it from amplifying noise. A limit on each move keeps it from
    flinging away a unit that was never smoothed, such as one that was moved into a rare group.
    """
    smoother = Smoother(trained.grid, Gaussian())
    mass = smoother.smooth(hits[:, None], sigma)
    detail = np.zeros_like(codebook)
    for _ in range(_SHARPENING_STEPS):
        detail += codebook - smoother.smooth((codebook + detail) * hits[:, None], sigma) / mass
        lengths = np.sqrt(detail**2 @ trained.space.weights)[:, None]
        limit = _MOST_MOVE * np.median(lengths)
        detail *= np.divide(limit, lengths, out=np.ones_like(lengths), where=lengths > limit)
    return np.asarray(codebook + detail)


def _scales_and_factors(detail: Array, scales: Array) -> tuple[Array, Array, Array]:
    """Damp the noisiest features' `scales`; then give the shared factors and their variances."""
    variances = np.mean((detail * scales) ** 2, axis=0)
    if not variances.any():
        return scales, detail[:0], variances
    scales = scales / np.sqrt(variances + 2 * np.median(variances[variances > 0]))
    scaled = detail * scales
    axes, _ = principal_axes(scaled, _SHARED_AXES, passes=2, spare=_SHARED_AXES)
    # Going by the units' scores gives features of weight 0 their factors too.
    scores, _ = np.linalg.qr(scaled @ axes.T)
    typical = np.sum(scaled**2) / np.count_nonzero(variances)
    return scales, scores.T @ detail * np.sqrt(_SHARED / typical), np.sum(scaled**2, 0) / typical


def _expected(mixture: _Mixture, space: Space, rows: Array) -> Array:
    """The mean of every feature given each row's known ones, or overall if it has none."""
    points = space.standard(rows) * mixture.unit
    search = space if space.angular else Space("euclidean", mixture.scales**2)
    near = neighbours(points, mixture.means, np.sqrt(mixture.hits), search, _NEIGHBOURS)
    placed = near.units[:, 0] >= 0
    around = _aligned(space, mixture.means[near.units[placed]], points[placed, None])
    expected = np.tile(mixture.overall, (len(rows), 1))
    expected[placed] = _conditional(mixture, points[placed], around, near.weights[placed])
    if space.angular:
        return _aligned(space, expected / mixture.unit, rows)
    return np.asarray(np.clip(expected, *mixture.bounds) / mixture.unit)


def _conditional(mixture: _Mixture, rows: Array, around: Array, weights: Array) -> Array:
    """The mean, given each row's known values, of the Gaussian that fits the units `around` it."""
    # A mean needs fewer units than a covariance does, so its weights fall faster.
    centres = np.einsum("ik,ikj->ij", weights**2, around) / np.sum(weights**2, 1, keepdims=True)
    local = (around - centres[:, None]) * np.sqrt(weights)[..., None]
    variances = np.einsum("ikj,ikj->ij", local, local) * mixture.scales**2
    scales = mixture.scales * ~np.isnan(rows)
    residuals = np.nan_to_num(rows - centres) * scales
    spread = np.mean(variances + residuals**2, axis=1, keepdims=True, where=scales > 0)
    # The shared covariance goes to the features that vary here, and not to blank pixels.
    shares = variances / (variances.sum(axis=1, keepdims=True) + 1e-300) * mixture.variances.sum()
    sizes = np.sqrt(spread * (shares + _LEAST_VARIANCE) / (mixture.variances + _LEAST_VARIANCE))
    factors = np.concatenate([local, sizes[:, None] * mixture.shared], axis=1)
    loadings = _ridge(factors * scales[:, None], residuals[..., None], _NOISE * spread[..., None])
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
    level: float | Array = 0.0
    if space.metric == "correlation":
        count = np.maximum(known.sum(axis=-1, keepdims=True), 1)
        level = values.sum(axis=-1, keepdims=True) / count
        prototypes = prototypes - (prototypes * known).sum(axis=-1, keepdims=True) / count
    # The squares of a row's own values could overflow.
    wanted = np.hypot.reduce((values - level) * known, axis=-1, keepdims=True, initial=0)
    sizes = np.linalg.norm(prototypes * known, axis=-1, keepdims=True)
    rounding = 1e-7 * np.linalg.norm(prototypes, axis=-1, keepdims=True)
    stretch = np.divide(wanted, sizes, out=np.ones_like(sizes), where=sizes > rounding)
    return np.asarray(level + prototypes * stretch)
