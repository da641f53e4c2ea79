"""Leading principal axes, in time and memory proportional to the data."""

import numpy as np
from scipy.linalg import qr

from hebbkit.core.arrays import Array


def principal_axes(centred: Array, count: int, passes: int, spare: int = 0) -> tuple[Array, Array]:
    """Approximate the leading axes of centred rows by subspace iteration.

    No features x features matrix is formed. The result is exact when ``count + spare`` reaches
    the number of rows or features; otherwise more `passes` and `spare` axes bring it closer.

    Returns
    -------
    axes : ndarray of shape (at most count, features)
        Orthonormal however rough the approximation, each with its largest entry positive.
    spreads : ndarray
        The standard deviation along each axis, in falling order.
    """
    size = min(count + spare, *centred.shape)
    mixture = np.random.default_rng(0).random((len(centred), size), centred.dtype) - 0.5
    for _ in range(passes):
        directions = (mixture.T @ centred).T
        basis, _ = qr(directions, overwrite_a=True, mode="economic", check_finite=False)
        mixture = centred @ basis
    variances, rotation = np.linalg.eigh(mixture.T @ mixture / len(centred))
    axes = (basis @ rotation).T[::-1][:count]
    # Two standardised columns always tie, so the first of the largest decides, and not rounding.
    is_largest = np.abs(axes) >= (1 - 1e-4) * np.abs(axes).max(axis=1, keepdims=True)
    signs = np.sign(axes[np.arange(len(axes)), is_largest.argmax(axis=1)])
    return axes * signs[:, None], np.sqrt(np.maximum(variances[::-1][:count], 0))
