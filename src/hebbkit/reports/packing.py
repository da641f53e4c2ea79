"""Arrays and texts as compressed base64, which the page's `unpacking.js` reads.

Numbers are stored as whole multiples of a power of ten where that is exact, and else as floats.
All their first bytes come first, then all their second bytes, and so on, which compresses well.
"""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from hebbkit.core.arrays import Array

Packed = dict[str, Any]

_MOST_DECIMALS = 15
_PROBES = 2048
_STEPS = 30_000  # A rounded column has at least this many steps across its usual values.


def pack_numbers(values: Array) -> Packed:
    """Pack numbers exactly. They may be NaN."""
    values = np.ravel(values)
    is_missing = np.isnan(values)
    known = values[~is_missing] if is_missing.any() else values
    if (decimals := _decimals(known)) is None:
        return {"floats": True} | _by_byte(values, values.itemsize)
    steps = np.rint(np.multiply(values, 10.0**decimals, dtype=float))
    offset = np.fmin.reduce(steps) - 1 if len(known) else 0.0
    steps -= offset
    steps[is_missing] = 0
    width = max(math.ceil(int(steps.max(initial=0)).bit_length() / 8), 1)
    whole = steps.astype(np.uint32 if width <= 4 else np.uint64)
    return {"offset": float(offset), "decimals": decimals} | _by_byte(whole, width)


def pack_texts(texts: Sequence[str]) -> str:
    """Pack a list of texts."""
    listed = json.dumps(texts, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(zlib.compress(listed.encode(), 2)).decode()


def packed_size(values: Array, decimals: int | None = None) -> float:
    """Estimate the characters that `pack_numbers` gives, after any rounding."""
    probes = _probes(values)
    probes = probes if decimals is None else np.round(probes.astype(float), decimals)
    return len(pack_numbers(probes)["bytes"]) * len(values) / max(len(probes), 1)


def enough_decimals(values: Array) -> int:
    """The decimals that keep about five digits of the values' spread, or of the small ones."""
    probes = _probes(values)
    probes = probes[np.isfinite(probes) & (probes != 0)]
    if len(probes) < 2:
        return _MOST_DECIMALS
    low, high = np.quantile(probes, [0.25, 0.75])
    usual = min(high - low, 20 * np.quantile(np.abs(probes), 0.05))
    return int(np.clip(np.ceil(math.log10(_STEPS) - math.log10(usual or 1e-300)), 0, 300))


def _probes(values: Array) -> Array:
    return values[:: 1 + len(values) // _PROBES]


def _decimals(known: Array) -> int | None:
    """The fewest decimals that give all the values, if they then have at most 15 digits."""

    def is_enough(values: Array, decimals: int) -> bool:
        rounded = np.round(values.astype(float, copy=False), decimals)
        return bool((rounded.astype(values.dtype, copy=False) == values).all())

    largest = float(np.abs(known).max(initial=0))
    digits = 7 if known.dtype == np.float32 else 15
    for decimals in range(_MOST_DECIMALS + 1):
        if largest * 10.0**decimals >= 10.0**digits:
            break
        if is_enough(known[:64], decimals) and is_enough(known, decimals):
            return decimals
    return None


def _by_byte(values: Array, width: int) -> Packed:
    little_endian = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    planes = little_endian.view(np.uint8).reshape(len(values), values.itemsize).T[:width]
    # Digits hold no repeated phrases, so looking only for runs loses nothing and is much quicker.
    packer = zlib.compressobj(memLevel=9, strategy=zlib.Z_RLE)
    blocks = [packer.compress(plane.tobytes()) + packer.flush(zlib.Z_BLOCK) for plane in planes]
    return {"width": width, "bytes": base64.b64encode(b"".join(blocks) + packer.flush()).decode()}
