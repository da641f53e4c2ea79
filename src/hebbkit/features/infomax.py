"""Linsker's InfoMax."""

from collections.abc import Iterator

import numpy as np

from hebbkit.core import checks
from hebbkit.core.allowed import POSITIVE, OneOf, Whole
from hebbkit.core.arrays import Array, Data, float_type
from hebbkit.core.constraints import Orthonormal, unit_rows
from hebbkit.core.declarations import setting, state
from hebbkit.core.errors import InputError
from hebbkit.core.progress import Step
from hebbkit.data.door import as_rows, by_parts
from hebbkit.features.centring import of_centred
from hebbkit.features.encoder import Encoder, Rows


class InfoMax(Encoder):
    """Linear units with noisy outputs, which carry as much information as they can (Linsker, 1988).

    For Gaussian input of covariance C, the information is ``log2 det(I + W C W^T / noise) / 2``.
    With little noise the units differ as far as they can. With much, they repeat one another.
    `fit` climbs the gradient, ``(W C W^T + noise I)^-1 W C``. Of a Dask collection or a large
    file, it takes C from an even sample.

    Parameters
    ----------
    n_components
        The number of units.
    noise
        The variance of the noise on each output. By default, the features' mean variance.
    constraint
        Each unit's weights have length 1; or are also orthogonal; or only the sum of all their
        squares is held, at `n_components`. Unconstrained weights would grow for ever.
    learning_rate
        What the gradient is multiplied by at each step.
    max_steps
        Learning ends sooner if the weights stop moving.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, features)
    mean_ : ndarray of shape (features,)
        What is subtracted from the input.
    noise_ : float
        The variance of the noise.
    information_ : float
        In bits per pattern, on the rows that it learned from.

    References
    ----------
    Linsker, R. (1988). Self-organization in a perceptual network. Computer 21(3), 105-117.
    """

    n_components: int = setting(Whole(), default=2, kw_only=False)
    noise: float | None = setting(POSITIVE, default=None)
    constraint: str = setting(OneOf("orthonormal", "unit-length", "total"), default="unit-length")
    learning_rate: float = setting(POSITIVE, default=0.1)
    max_steps: int = setting(Whole(), default=3000)

    components_: Array = state()
    mean_: Array = state()
    noise_: float = state()
    information_: float = state()

    @by_parts
    def transform(self, X: Data) -> Array:
        """The outputs, before noise.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection

        Returns
        -------
        ndarray of shape (rows, n_components)
        """
        self._ready()
        return self._outputs(as_rows(self, X))

    def information(self, X: Data) -> float:
        """What the noisy outputs tell of rows like these.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection

        Returns
        -------
        float
            Bits per pattern.
        """
        return self.score(X)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The `information`, for model selection.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection
        y : ignored
        sample_weight : array-like of shape (rows,), optional
            How much each row counts.

        Returns
        -------
        float
        """
        outputs = np.asarray(self.transform(X))
        return self._bits(outputs, checks.sample_weights(sample_weight, len(outputs)))

    def _start(self, given: Rows) -> None:
        assert given.rng
        checks.require_finite(given.held)
        count = self.n_components
        width = self.n_features_in_
        if self.constraint == "orthonormal" and count > width:
            raise InputError(f"{count} orthonormal units need as many features; X has {width}.")
        checks.weight_count(count * max(count, width))
        self.mean_ = given.held.mean(axis=0, dtype=np.float64)
        directions = given.rng.standard_normal((count, width))
        self.components_ = _constrained(directions, self.constraint)

    def _steps(self, given: Rows, watched: bool) -> Iterator[Step]:
        centred = (given.held - self.mean_) / np.sqrt(len(given.held))
        variance = float(np.vdot(centred, centred)) / self.n_features_in_
        if centred.any() and not 1e-280 < variance < 1e280:
            raise InputError("The variance of X is too far from 1 to work with. Rescale it.")
        self.noise_ = float(self.noise or variance or 1)
        noise = self.noise_ * np.eye(self.n_components)
        variances, axes = _eigenbasis(centred, self.components_)
        weights = self.components_ @ axes
        for step in range(1, self.max_steps + 1):
            old = weights
            hebbian = weights * variances
            gradient = np.linalg.solve(hebbian @ weights.T + noise, hebbian)
            weights = _constrained(weights + self.learning_rate * gradient, self.constraint)
            if watched:
                self.components_ = weights @ axes.T
                yield Step(step, self.max_steps)
            if np.abs(weights - old).max() < 1e-8:
                break
        self.components_ = weights @ axes.T

    def _finish(self, given: Rows) -> None:
        self.components_ = self.components_.astype(float_type(given.held))
        self.information_ = self._bits(self._outputs(given.held))

    def _outputs(self, rows: Array) -> Array:
        weights = self.components_
        return of_centred(rows, self.mean_, len(weights), lambda centred: centred @ weights.T)

    def _bits(self, outputs: Array, weights: Array | None = None) -> float:
        covariance = np.cov(outputs.astype(float).T, bias=True, aweights=weights)
        signal_to_noise = np.eye(outputs.shape[1]) + covariance / self.noise_
        return float(np.linalg.slogdet(signal_to_noise)[1] / np.log(4))


def _eigenbasis(centred: Array, start: Array) -> tuple[Array, Array]:
    """Variances and axes (columns) that make C diagonal, and span all that the weights reach."""
    if centred.shape[1] <= len(centred) + len(start):
        return np.linalg.eigh(centred.T @ centred)
    basis, coordinates = np.linalg.qr(np.vstack([centred, start]).T)
    rows = coordinates[:, : len(centred)]
    variances, turn = np.linalg.eigh(rows @ rows.T)
    return variances, basis @ turn


def _constrained(weights: Array, constraint: str) -> Array:
    if constraint == "orthonormal":
        Orthonormal().prepare(weights)
        return weights
    total = np.sqrt(len(weights)) / np.linalg.norm(weights)
    return unit_rows(weights) if constraint == "unit-length" else np.asarray(weights * total)
