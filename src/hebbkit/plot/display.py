"""What a fitted model shows in Jupyter: its settings, a line of facts, and a picture."""

import html
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from hebbkit.plot import cortex, features, maps, memory, networks
from hebbkit.plot.canvas import figure_url, panels
from hebbkit.plot.weights import weights as draw_weights

_MOST_DRAWN = 4_000_000  # weights; more would make showing a model slow

Picture = Callable[[Axes], object]


def summary(model: Any) -> dict[str, str]:
    """The model as HTML, by MIME type; or nothing if it has not been fitted."""
    try:
        check_is_fitted(model)
    except NotFittedError:
        return {}
    facts, draw = _described(getattr(model, "som_", getattr(model, "model_", model)))
    page = f"<p><code>{html.escape(repr(model))}</code><br>{html.escape(facts)}</p>"
    if draw:
        figure, ax = panels(1, 1, (4.8, 3.2))
        draw(ax)
        page += f'<img alt="{html.escape(facts)}" src="{figure_url(figure, dpi=90)}">'
    return {"text/html": page}


def _described(model: Any) -> tuple[str, Picture | None]:
    if hasattr(model, "codebook_"):
        (rows, columns), width = model.grid_.shape, model.codebook_.shape[1]
        facts = f"A {rows} x {columns} {model.grid_.lattice} map of {width:,} features"
        return facts, (lambda ax: maps.u_matrix(model, ax)) if rows * columns <= 40_000 else None
    if hasattr(model, "n_steps_") and hasattr(model, "step"):
        return f"After {model.n_steps_:,} steps", lambda ax: _sheet(model, ax)
    if hasattr(model, "strengths_"):
        return f"After {len(model.history_):,} trials", lambda ax: cortex.conditioning(model, ax)
    if hasattr(model, "solved_"):
        state = "Solved" if model.solved_ else "Unsolved"
        facts = f"{state} after {len(model.errors_):,} epochs"
        return facts, lambda ax: networks.errors(model.errors_, ax=ax).set_xlabel("epochs")
    if hasattr(model, "stored_"):
        episodes = next(iter(model.stored_.values()))
        facts = f"{len(episodes):,} episodes"
        return facts, lambda ax: memory.patterns(episodes[:20], ax=ax, columns=5)
    if hasattr(model, "patterns_") and len(stored := model.patterns_):
        facts = f"{len(stored):,} patterns of {stored.shape[1]:,} units"
        return facts, lambda ax: memory.patterns(stored[:20], ax=ax, columns=min(5, len(stored)))
    if hasattr(model, "components_"):
        units, width = model.components_.shape
        facts = f"{units:,} units on {width:,} features"
        return facts, lambda ax: features.fields(model.components_[:50], ax=ax)
    if hasattr(model, "architecture_"):
        wiring = model.architecture_
        facts = f"{wiring.n_nodes:,} nodes and {len(wiring.links.source):,} links"
        facts += f", after {model.n_sweeps_:,} sweeps"
        return facts, (lambda ax: networks.hinton(model, ax)) if wiring.n_sources <= 300 else None
    weights = model.values_ if hasattr(model, "values_") else model.weights_
    weights = weights[None] if len(weights.shape) == 1 else weights
    rows, columns = weights.shape
    facts = f"{rows:,} x {columns:,} weights"
    return facts, (lambda ax: draw_weights(weights, ax)) if rows * columns <= _MOST_DRAWN else None


def _sheet(model: Any, ax: Axes) -> None:
    if hasattr(model, "orientation_"):
        cortex.orientation(model, ax, pinwheels=False)
    elif hasattr(model, "dominance_"):
        cortex.dominance(model, ax)
    elif model.weights_.shape[1] == 3:
        maps.cells(model.grid_, model.weights_, ax)
    else:
        edges = model.weights_[model.grid_.edges]
        lines = np.pad(edges, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)  # NaN parts them.
        ax.plot(*lines.reshape(-1, 2).T, linewidth=0.8)
        ax.set_aspect("equal")
