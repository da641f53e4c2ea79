"""Pictures of cortical maps, of Leabra settling, and of conditioning."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from hebbkit.core.arrays import Array
from hebbkit.cortex import measures
from hebbkit.plot.canvas import axes_or_new, bare
from hebbkit.supervised.conditioning import RescorlaWagner
from hebbkit.supervised.leabra import Trace
from hebbkit.views.cortex import enlarged, preferred_degrees


def dominance(model: Any, ax: Axes | None = None) -> Axes:
    """Ocular dominance: white is the left eye, and black the right.

    Parameters
    ----------
    model : estimator or array-like of shape (height, width)
        A sheet with `dominance_`, or values from -1 to 1.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, values = axes_or_new(ax), np.asarray(getattr(model, "dominance_", model))
    image = enlarged(values, wrap=hasattr(model, "dominance_"))
    ax.imshow(image, "gray", vmin=-1, vmax=1, extent=_extent(values))
    return bare(ax)


def orientation(
    model: Any,
    ax: Axes | None = None,
    *,
    pinwheels: bool = True,
    borders: ArrayLike | None = None,
    cmap: str = "hsv",
    legend: bool = True,
) -> Axes:
    """Preferred orientation, on a cyclic colour map.

    Parameters
    ----------
    model : estimator or array-like of shape (height, width)
        A sheet with `orientation_`, a complex field, or angles in radians.
    ax : Axes, optional
    pinwheels : bool
        Mark them with dots, black or white by sign.
    borders : array-like of shape (height, width), optional
        A dominance map to outline.
    cmap : str
        The name of a cyclic colour map.
    legend : bool
        Add a colour bar.

    Returns
    -------
    Axes
    """
    ax, wrap = axes_or_new(ax), hasattr(model, "orientation_")
    z = measures.as_field(getattr(model, "orientation_", model))
    angles = preferred_degrees(z, wrap)
    extent = _extent(z)
    image = ax.imshow(angles, cmap, vmin=0, vmax=180, extent=extent, interpolation_stage="rgba")
    if borders is not None:
        eyes = enlarged(np.asarray(borders), wrap)
        ax.contour(eyes, [0], colors="black", linewidths=1.1, extent=extent, origin="upper")
    if pinwheels:
        places, signs = measures.pinwheels(z, wrap)
        colours = np.where(signs > 0, "white", "black")
        ax.scatter(places[:, 0], places[:, 1], 12, colours, edgecolors="black", linewidths=0.4)
    if legend:
        label = "preferred orientation (degrees)"
        ax.figure.colorbar(image, ax=ax, ticks=range(0, 181, 45), label=label, shrink=0.8)
    ax.set(xlim=extent[:2], ylim=extent[2:])
    return bare(ax)


def settling(trace: Trace, ax: Axes | None = None, quantity: str = "activity") -> Axes:
    """One layer of a Leabra net through a phase, a line per unit.

    Parameters
    ----------
    trace : Trace
        One of those that `Leabra.settle` returns.
    ax : Axes, optional
    quantity : {"activity", "voltage", "excitation", "inhibition"}

    Returns
    -------
    Axes
    """
    ax, values = axes_or_new(ax), getattr(trace, quantity)
    ax.plot(np.arange(1, len(values) + 1), values, linewidth=1)
    ax.set(xlabel="cycle", ylabel=quantity)
    return ax


def conditioning(model: RescorlaWagner, ax: Axes | None = None) -> Axes:
    """Each cue's strength, trial by trial, with the phases marked.

    Parameters
    ----------
    model : RescorlaWagner
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, history = axes_or_new(ax), model.history_
    for cue in sorted(model.strengths_):
        ax.plot(np.append(0, history[cue]), label=cue)
    for change in np.flatnonzero(np.diff(history["phase"])):
        ax.axvline(int(change) + 1, color="grey", linestyle=":")
    ax.set(xlabel="trial", ylabel="associative strength")
    ax.legend(frameon=False)
    return ax


def _extent(values: Array) -> tuple[float, float, float, float]:
    return -0.5, values.shape[1] - 0.5, len(values) - 0.5, -0.5
