"""Constraints: what keeps Hebbian weights from growing without bound."""

import numpy as np

from hebbkit.core.arrays import Array


def unit_rows(weights: Array) -> Array:
    """A copy with each row scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights, dtype=np.float64))
    return np.asarray(weights / np.where(lengths > 0, lengths, 1).astype(weights.dtype)[:, None])
