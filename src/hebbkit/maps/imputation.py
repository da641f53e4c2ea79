"""Filling in missing values from a trained map."""

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type
from hebbkit.core.threads import spans
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.trained import TrainedMap


def imputed(trained: TrainedMap, rows: Array, hardware: Hardware) -> Array:
    """A dense copy in which each missing value comes from the row's best-matching unit."""
    units = trained.units(rows, hardware)
    dense = sparse.csr_array(rows).toarray() if sparse.issparse(rows) else rows
    filled = np.array(dense, float_type(rows))
    for block in spans(len(filled), 1 + 2**18 // filled.shape[1]):
        part = filled[block]
        if (missing := np.isnan(part)).any():
            part[missing] = _expected(trained, part, units[block])[missing]
    return filled


def _expected(trained: TrainedMap, rows: Array, units: Array) -> Array:
    """Each row's prototype. Under angular metrics, it takes the row's own size and level."""
    mean = np.average(trained.codebook, 0, trained.unit_weights)
    prototypes = np.vstack([trained.codebook, mean])[units]
    if not trained.space.angular:
        return np.asarray(prototypes)
    known = ~np.isnan(rows)
    values = np.nan_to_num(rows).astype(np.float64)  # The squares of float32 could overflow.
    level = 0.0
    if trained.space.metric == "correlation":
        count = np.maximum(known.sum(axis=1, keepdims=True), 1)
        level = values.sum(axis=1, keepdims=True) / count
        prototypes = prototypes - (prototypes * known).sum(axis=1, keepdims=True) / count
    wanted = np.linalg.norm((values - level) * known, axis=1, keepdims=True)
    sizes = np.linalg.norm(prototypes * known, axis=1, keepdims=True)
    stretch = np.divide(wanted, sizes, out=np.ones_like(wanted), where=sizes > 0)
    return np.asarray(level + prototypes * stretch)
