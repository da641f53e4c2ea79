"""Linsker's InfoMax."""

from typing import Self

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.constraints import Orthonormal, unit_rows
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import all_or_nothing
from hebbkit.core.progress import Callback, Progress
from hebbkit.data.door import as_floats, as_rows
from hebbkit.features.base import Encoder
from hebbkit.features.centring import of_centred

CONSTRAINTS = ("orthonormal", "unit-length", "total")


class InfoMax(Encoder):
    """Linear units with noisy outputs, which carry as much information as they can (Linsker, 1988).

    For Gaussian input of covariance C, the information is ``log2 det(I + W C W^T / noise) / 2``.
    With little noise the units differ as far as they can. With much, they repeat one another.

    Parameters
    ----------
    n_components : int
    noise : float, optional
        The variance of the noise on each output. By default, the features' mean variance.
    constraint : {"unit-length", "orthonormal", "total"}
        Each unit's weights have length 1; or are also orthogonal; or only the sum of all their
        squares is held, at `n_components`. Unconstrained weights would grow for ever.
    learning_rate : float
    max_steps : int
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    components_ : ndarray of shape (n_components, features)
    information_ : float
        In bits per pattern, on the training data.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        noise: float | None = None,
        constraint: str = "unit-length",
        learning_rate: float = 0.1,
        max_steps: int = 3000,
        random_state: checks.Seed = None,
    ) -> None:
        self.n_components = n_components
        self.noise = noise
        self.constraint = constraint
        self.learning_rate = learning_rate
        self.max_steps = max_steps
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Data, y: object = None, *, callback: Callback | None = None) -> Self:
        """Climb the information's gradient, ``(W C W^T + noise I)^-1 W C``."""
        rows = as_floats(self, X, "X", reset=True)
        count, rate = (
            checks.whole("n_components", self.n_components),
            checks.real("learning_rate", self.learning_rate, above=0),
        )
        constraint = checks.one_of("constraint", self.constraint, CONSTRAINTS)
        if constraint == "orthonormal" and count > rows.shape[1]:
            raise InputError(
                f"{count} orthonormal units need as many features; X has {rows.shape[1]}."
            )
        checks.weight_count(count * max(count, rows.shape[1]))
        self.mean_ = rows.mean(axis=0, dtype=np.float64)
        centred = (rows - self.mean_) / np.sqrt(len(rows))
        variance = float(np.vdot(centred, centred)) / rows.shape[1]
        if centred.any() and not 1e-280 < variance < 1e280:
            raise InputError("The variance of X is too far from 1 to work with. Rescale it.")
        variance = variance or 1.0
        self.noise_ = variance if self.noise is None else checks.real("noise", self.noise, above=0)
        weights = _constrained(
            checks.generator(self.random_state).standard_normal((count, rows.shape[1])), constraint
        )
        n_steps = checks.whole("max_steps", self.max_steps)
        variances, axes = _eigenbasis(centred, weights)
        weights = weights @ axes
        for step in range(1, n_steps + 1):
            hebbian, old = weights * variances, weights
            gradient = np.linalg.solve(hebbian @ weights.T + self.noise_ * np.eye(count), hebbian)
            weights = _constrained(weights + rate * gradient, constraint)
            stop = callback and callback(Progress(step, n_steps, step / n_steps, weights @ axes.T))
            if stop or np.abs(weights - old).max() < 1e-8:
                break
        self.components_ = (weights @ axes.T).astype(rows.dtype)
        self.information_ = self.information(X)
        return self

    def transform(self, X: Data) -> Array:
        """(rows, n_components): the outputs, before noise."""
        rows, weights = as_rows(self, X), self.components_
        return of_centred(rows, self.mean_, len(weights), lambda centred: centred @ weights.T)

    def information(self, X: Data) -> float:
        """Bits per pattern that the noisy outputs carry about rows like these."""
        covariance = np.cov(np.asarray(self.transform(X), float).T, bias=True)
        return float(
            np.linalg.slogdet(np.eye(len(self.components_)) + covariance / self.noise_)[1]
            / np.log(4)
        )

    def score(self, X: Data, y: object = None) -> float:
        """`information`, for model selection."""
        return self.information(X)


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
