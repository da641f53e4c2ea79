"""The magnification law: how a chain's density of units follows the density of its input."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid

from hebbkit.core import checks
from hebbkit.core.allowed import PieceOf
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.maps.neighbourhood import Neighbourhood


def settled_chain(
    density: Callable[[Array], Array],
    n_units: int = 100,
    neighbourhood: str | Neighbourhood = "gaussian",
    sigma: float = 2.0,
    n_steps: int = 20_000,
) -> Array:
    """Where batch updates on infinitely many samples of a density on [0, 1] take a chain.

    Learning from samples converges so slowly that it hides the law.
    """
    units = np.arange(checks.whole("n_units", n_units, 2, 2000))
    pull = _weights(neighbourhood, sigma, np.subtract.outer(units, units))
    x = np.linspace(0, 1, 200_001)
    mass, moment = (cumulative_trapezoid(density(x) * x**power, x, initial=0) for power in (0, 1))
    borders, chain = np.linspace(0, 1, n_units + 1), (units + 0.5) / n_units
    for _ in range(checks.whole("n_steps", n_steps, 0)):
        borders[1:-1] = (chain[1:] + chain[:-1]) / 2
        masses = pull @ np.diff(np.interp(borders, x, mass))
        chain = pull @ np.diff(np.interp(borders, x, moment)) / masses
    return np.asarray(chain)


def measured_exponent(chain: ArrayLike, density: Callable[[Array], Array], trim: int = 15) -> float:
    """The slope of log unit density on log input density, without `trim` units at each end."""
    inner = np.sort(np.ravel(chain))[trim : -trim or None]
    if len(inner) < 3:
        raise InputError(f"The chain is too short to drop {trim} units at each end.")
    midpoints = (inner[1:] + inner[:-1]) / 2
    return float(np.polyfit(np.log(density(midpoints)), -np.log(np.diff(inner)), 1)[0])


def predicted_exponent(
    neighbourhood: str | Neighbourhood = "gaussian", sigma: float = 2.0
) -> float:
    """``(1 + 12 R) / (3 + 18 R)`` for a neighbourhood of second moment R (Dersch and Tavan, 1995).

    >>> round(predicted_exponent("bubble", 1), 3)
    0.6
    """
    steps = np.arange(-10_000, 10_001)
    moment = np.average(steps**2, weights=_weights(neighbourhood, sigma, steps))
    return float((1 + 12 * moment) / (3 + 18 * moment))


def _weights(neighbourhood: str | Neighbourhood, sigma: float, steps: Array) -> Array:
    PieceOf(Neighbourhood).check("neighbourhood", neighbourhood)
    return Neighbourhood.of(neighbourhood)(steps**2, checks.real("sigma", sigma, above=0))
