"""Answering for centred rows without ever holding them all."""

from collections.abc import Callable

import numpy as np

from hebbkit.core.arrays import Array, float_type, frozen
from hebbkit.core.checks import require_finite
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.kernels.simd import LANES, load_first, store_first, total, zeros
from hebbkit.core.threads import parallel_map, serial_blas, spans, thread_count

_CACHED_VALUES = 2**17


def of_centred(X: Array, mean: Array, width: int, answer: Callable[[Array], Array]) -> Array:
    """``answer(X - mean)``, which has `width` columns, a few rows at a time. `X` must be finite."""
    out = np.empty((len(X), width), float_type(X))
    origin = frozen(mean, out.dtype)

    def fill(block: slice) -> None:
        rows = frozen(X[block], out.dtype)
        if not _centre(rows, origin, centred := np.empty_like(rows)):
            require_finite(X)
        out[block] = answer(centred)

    blocks = spans(len(X), max(32, width // 4, _CACHED_VALUES // X.shape[1]))
    if len(blocks) == 1:
        fill(blocks[0])
    else:
        with serial_blas():
            parallel_map(fill, blocks, thread_count())
    return out


@kernel
def _centre(X: Array, origin: Array, out: Array) -> bool:
    """Fill `out`, and say whether every value is finite."""
    width, check = X.shape[1], zeros(X)
    for row in range(len(X)):
        for j in range(0, width, LANES):
            x = load_first(X, row * width + j, width - j)
            store_first(out, row * width + j, x - load_first(origin, j, width - j), width - j)
            check = check + (x - x)
    return bool(total(check) == 0)
