"""Making patterns, and spoiling them to use as cues. Every function returns one pattern per row."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import hadamard

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.checks import Seed
from hebbkit.core.errors import InputError

CODINGS = ("bipolar", "binary", "real")
POINTS = ("colours", "square", "triangle", "ring", "ellipse", "clusters")


def random(n: int, size: int, coding: str = "bipolar", random_state: Seed = None) -> Array:
    """Independent units: -1/+1 or 0/1 with equal chances, or standard normal.

    Parameters
    ----------
    n : int
        The number of patterns.
    size : int
        The units in each.
    coding : {"bipolar", "binary", "real"}
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of shape (n, size)
    """
    rng = checks.generator(random_state)
    shape = _shape(n, size)
    if checks.one_of("coding", coding, CODINGS) == "real":
        return rng.standard_normal(shape)
    return np.where(rng.random(shape) < 0.5, 1.0, -1.0 if coding == "bipolar" else 0.0)


def sparse(n: int, size: int, active: int, random_state: Seed = None) -> Array:
    """0/1 patterns with exactly `active` ones.

    Parameters
    ----------
    n : int
        The number of patterns.
    size : int
        The units in each.
    active : int
        The 1s in each.
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of shape (n, size)
    """
    shape = _shape(n, size)
    active = checks.whole("active", active, 0, size)
    return _choose(np.ones(shape, bool), active, checks.generator(random_state)).astype(float)


def orthogonal(n: int, size: int, coding: str = "real", random_state: Seed = None) -> Array:
    """Patterns whose dot products are all 0.

    Real ones have length 1. Binary ones share no unit. Bipolar ones are rows of a Hadamard
    matrix, so `size` must be a power of two.

    Parameters
    ----------
    n : int
        The number of patterns.
    size : int
        The units in each.
    coding : {"bipolar", "binary", "real"}
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of shape (n, size)
    """
    rng = checks.generator(random_state)
    shape = _shape(n, size)
    if n > size:
        raise InputError(f"At most {size} patterns of {size} units can be orthogonal; got {n}.")
    if checks.one_of("coding", coding, CODINGS) == "real":
        return np.linalg.qr(rng.standard_normal(shape).T).Q.T
    if coding == "binary":
        return np.asarray(rng.permutation(size) // (size // n) == np.arange(n)[:, None], float)
    if size & (size - 1):
        raise InputError(f"Orthogonal bipolar patterns need a power of two as size; got {size}.")
    checks.weight_count(size * size)
    rows = hadamard(size, np.int8)[rng.choice(size, n, replace=False)]
    return np.asarray(rows * random(1, size, "bipolar", rng))


def exemplars(prototype: ArrayLike, n: int, noise: float, random_state: Seed = None) -> Array:
    """`n` copies of a pattern, each with its own `noisy` changes.

    Parameters
    ----------
    prototype : array-like of shape (units,)
    n : int
        The number of patterns.
    noise : float
        The `amount` of `noisy`.
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of shape (n, units)
    """
    count, _ = _shape(n, np.size(prototype))
    return noisy(np.tile(prototype, (count, 1)), noise, random_state)


def bars(side: int = 5, lines: int = 2) -> Array:
    """Every way to draw `lines` horizontal or vertical bars on a square of 0/1 pixels.

    Parameters
    ----------
    side : int
        The square's width in pixels.
    lines : int
        The bars in each pattern.

    Returns
    -------
    ndarray of shape (patterns, side * side)
    """
    side = checks.whole("side", side, 2, 1000)
    checks.weight_count(math.comb(2 * side, checks.whole("lines", lines, 1, 2 * side)) * side**2)
    single = np.vstack([np.repeat(np.eye(side), side, axis=1), np.tile(np.eye(side), side)])
    return np.array([np.max(chosen, axis=0) for chosen in itertools.combinations(single, lines)])


def points(n: int, kind: str = "square", random_state: Seed = None) -> Array:
    """Points within about 1 of the origin, few enough in dimensions to watch a model learn them.

    The kinds are "square", "triangle", "ring", "ellipse" (Gaussian, with its long axis at 30
    degrees) and "clusters", in a plane; and "colours", in the unit cube.

    Parameters
    ----------
    n : int
        The number of points.
    kind : str
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of shape (n, 2), or (n, 3) for colours
    """
    checks.one_of("kind", kind, POINTS)
    uniform = checks.generator(random_state).random(_shape(n, 3))
    if kind == "colours":
        return uniform
    u, v, w = uniform.T
    turn = np.exp(2j * np.pi * v)
    normal = np.sqrt(-2 * np.log1p(-u))
    if kind == "square":
        z = 2 * (u + 1j * v) - 1 - 1j
    elif kind == "triangle":
        z = np.sqrt(u) * (2 * v - 1 - 2j) + 1j
    elif kind == "ring":
        z = np.sqrt(0.4 + 0.6 * u) * turn
    elif kind == "ellipse":
        z = normal * (0.5 * turn.real + 0.2j * turn.imag) * np.exp(1j * np.pi / 6)
    else:
        centres = np.array([0.85 + 0.5j, -0.35 + 0.55j, -0.85 - 0.5j, 0.35 - 0.55j])
        z = centres[(4 * w).astype(int)] + 0.1 * normal * turn
    return np.column_stack([z.real, z.imag])


def patches(image: ArrayLike, side: int, n: int, random_state: Seed = None) -> Array:
    """`n` random square patches in grey, each with its mean and contrast removed.

    `image` is (height, width) or (height, width, channels), or a stack of such images along a
    first axis. The patches are shared evenly between the images of a stack. Three axes are one
    colour image if the last has at most 4 values, and otherwise a stack of grey images; so give
    a stack of narrower images as (images, height, width, 1).

    Parameters
    ----------
    image : array-like
    side : int
        A patch's width in pixels.
    n : int
        The number of patches.
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of shape (n, side * side)
    """
    rng = checks.generator(random_state)
    stack = _grey_stack(image)
    _shape(n, checks.whole("side", side, 2, min(stack.shape[1:])) ** 2)
    contrasts = np.array([grey.std() or 1 for grey in stack], np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(stack, (side, side), axis=(1, 2))
    tops = rng.integers(windows.shape[1], size=n)
    lefts = rng.integers(windows.shape[2], size=n)
    sources = np.resize(rng.permutation(len(stack)), n)
    rows = windows[sources, tops, lefts].reshape(n, -1) / contrasts[sources, None]
    rows -= rows.mean(axis=1, keepdims=True)
    spreads = np.sqrt(rows.var(axis=1, keepdims=True) + 0.01)  # Flat patches stay flat.
    return np.asarray(rows / spreads)


def noisy(patterns: ArrayLike, amount: float, random_state: Seed = None) -> Array:
    """Copies with noise that suits their coding.

    For -1/+1, exactly that share of the units flip. For 0/1, that share of the active units move
    to silent ones, which keeps the activity. Real values get Gaussian noise, with `amount` times
    their standard deviation.

    Parameters
    ----------
    patterns : array-like of shape (patterns, units) or (units,)
    amount : float
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of the shape of `patterns`
    """
    rows = _rows(patterns)
    rng = checks.generator(random_state)
    if np.isin(rows, (0, 1)).all() and not rows.all():
        on = rows == 1
        wanted = np.rint(checks.share("noise", amount) * on.sum(axis=1))
        moved = np.minimum(wanted, (~on).sum(axis=1))
        rows[_choose(on, moved, rng)], rows[_choose(~on, moved, rng)] = 0, 1
    elif (np.abs(rows) == 1).all():
        count = round(checks.share("noise", amount) * rows.shape[1])
        rows[_choose(rows != 0, count, rng)] *= -1
    else:
        rows += checks.real("noise", amount) * rows.std() * rng.standard_normal(rows.shape)
    return rows.reshape(np.shape(patterns))


def blanked(patterns: ArrayLike, amount: float, random_state: Seed = None) -> Array:
    """Copies with that share of their non-zero units, chosen at random, set to 0.

    Parameters
    ----------
    patterns : array-like of shape (patterns, units) or (units,)
    amount : float
        A share from 0 to 1.
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    ndarray of the shape of `patterns`
    """
    rows = _rows(patterns)
    counts = np.rint(checks.share("blank", amount) * np.count_nonzero(rows, axis=1))
    rows[_choose(rows != 0, counts, checks.generator(random_state))] = 0
    return rows.reshape(np.shape(patterns))


def _shape(n: int, size: int) -> tuple[int, int]:
    shape = checks.whole("n", n), checks.whole("size", size)
    checks.weight_count(n * size)
    return shape


def _grey_stack(image: ArrayLike) -> Array:
    """One image or several, grey or colour, as (images, height, width)."""
    wanted = (
        "image must be numbers of shape (height, width), or (height, width, channels) with up to "
        "4 channels, or a stack of such images that are all one size"
    )
    try:
        pixels = np.asarray(image, np.float32)
    except ValueError, TypeError:
        raise InputError(f"{wanted}.") from None
    colour = pixels.ndim > 2 and pixels.shape[-1] <= 4
    if pixels.ndim - colour not in (2, 3) or not pixels.size:
        raise InputError(f"{wanted}; got shape {pixels.shape}.")
    grey = pixels.mean(axis=-1) if colour else pixels
    checks.require_finite(grey.reshape(-1, grey.shape[-1]), "the image")
    return np.asarray(grey.reshape(-1, *grey.shape[-2:]))


def _rows(patterns: ArrayLike) -> Array:
    rows = np.array(patterns, ndmin=2)
    rows = rows if rows.dtype == np.float32 else rows.astype(np.float64)
    checks.require_finite(rows, "the patterns")
    return rows


def _choose(allowed: Array, counts: int | Array, rng: np.random.Generator) -> Array:
    """A mask of `counts` allowed places in each row, chosen at random."""
    keys = np.where(allowed, rng.random(allowed.shape), 2)
    last = np.broadcast_to(counts, len(keys)).astype(int)[:, None] - 1
    return np.asarray((keys <= np.take_along_axis(np.sort(keys), last, axis=1)) & (last >= 0))
