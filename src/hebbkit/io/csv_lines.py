"""Joining the bytes of rows that were read with those of their results, as standard CSV."""

import numpy as np

from hebbkit.core.arrays import Array, frozen
from hebbkit.core.kernels.decimals import byte_at
from hebbkit.core.kernels.jit import inline, kernel

_NEWLINE, _QUOTE, _COMMA = b'\n",'
_U = np.uint64  # With an unsigned index, Numba need not allow for a negative one.


def extended(
    text: bytes, separator: str, starts: Array, lengths: Array, rewritten: bytes, added: bytes
) -> Array:
    """Rows of `text` as standard CSV, each followed by the cells of a row of `added`.

    Those of length -1 are taken in turn from `rewritten`. It and `added` are standard CSV.
    """
    out = np.empty(len(text) + len(rewritten) + len(added) + len(starts), np.uint8)
    own, others, more = (np.frombuffer(given, np.uint8) for given in (text, rewritten, added))
    return out[: _extend(own, ord(separator), frozen(starts), frozen(lengths), others, more, out)]


@kernel
def _extend(
    text: Array,
    separator: int,
    starts: Array,
    lengths: Array,
    rewritten: Array,
    added: Array,
    out: Array,
) -> int:
    written = in_rewritten = in_added = 0
    for row in range(len(lengths)):
        if lengths[row] < 0:
            in_rewritten, written = _copy_row(rewritten, in_rewritten, out, written)
        else:
            start = starts[row]
            for place in range(lengths[row]):
                byte = text[_U(start + place)]
                out[_U(written + place)] = np.uint8(_COMMA) if byte == np.uint8(separator) else byte
            written += lengths[row] + 1
        out[written - 1] = _COMMA
        in_added, written = _copy_row(added, in_added, out, written)
    return written


@inline
def _copy_row(text: Array, at: int, out: Array, written: int) -> tuple[int, int]:
    """Copy a row of standard CSV with its line end. Give the end of each."""
    is_quoted = False
    while True:
        byte = byte_at(text, at)
        out[_U(written)] = byte
        at += 1
        written += 1
        if byte <= _QUOTE:
            is_quoted ^= byte == _QUOTE
            if byte == _NEWLINE and not is_quoted:
                return at, written
