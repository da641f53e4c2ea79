"""Choosing among maps: restarts, and sizes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from hebbkit.core import checks
from hebbkit.core.arrays import Data
from hebbkit.data.door import as_parts
from hebbkit.maps.checkpoint import restart_checkpoint
from hebbkit.maps.som import SOM
from hebbkit.similarity import orthogonality_table


class Restarts[M: SOM](NamedTuple):
    """Several runs of one map."""

    best: M
    """The run with the least quantisation error."""
    runs: pl.DataFrame
    stability: float
    """The mean correlation, between runs, of the map distances of pairs of rows. 1 is identical."""


def best_of[M: SOM](som: M, X: Data, n_restarts: int = 5, **options: Any) -> Restarts[M]:
    """Fit with different seeds. For runs that also start differently, use ``init="sample"``.

    Parameters
    ----------
    som : SOM or TableMap
        It is copied for each run.
    X : array-like of shape (rows, features), Dask collection or path
    n_restarts : int
    **options
        As for `SOM.fit`.

    Returns
    -------
    Restarts
        The `best` map, the errors of all the `runs`, and the `stability` of their layout.
    """
    rng = checks.generator(som.random_state)
    count = checks.whole("n_restarts", n_restarts, 2, 1000)
    rows: list[tuple[int, float, float]] = []
    X = as_parts(X)
    checkpoint = options.pop("checkpoint", None)
    spacings = []
    best = None
    for seed in rng.integers(2**31, size=count).tolist():
        own = {"checkpoint": restart_checkpoint(checkpoint, len(rows) + 1)} if checkpoint else {}
        model = clone(som).set_params(random_state=seed).fit(X, **options, **own)
        fit = model.errors(X)
        if best is None or fit.quantization_error < min(row[1] for row in rows):
            best = model
            som = clone(som).set_params(shape=model.grid_.shape)
        rows.append((seed, fit.quantization_error, fit.topographic_error))
        a, b = np.random.default_rng(0).choice(model.map_.require_training().units, (2, 20_000))
        spacings.append(np.sqrt(model.grid_.squared_distances(a, b)))
    agreement = orthogonality_table(spacings, "correlation")[np.triu_indices(count, 1)].mean()
    runs = pl.DataFrame(rows, ["seed", "quantization_error", "topographic_error"], orient="row")
    return Restarts(best, runs, float(agreement))  # type: ignore[arg-type]


def compare_sizes(
    som: SOM, X: Data, shapes: Sequence[tuple[int, int]], held_out: float = 0.2
) -> pl.DataFrame:
    """Train each shape on some rows and measure it on the rest.

    A map is too large when its held-out error stops falling, or many of its units stay empty.

    Parameters
    ----------
    som : SOM or TableMap
        It is copied for each shape.
    X : array-like of shape (rows, features)
    shapes : list of (int, int)
    held_out : float
        The share of the rows that is kept for measuring.

    Returns
    -------
    polars.DataFrame
        A row for each shape, with its errors and its share of empty units.
    """
    order = checks.generator(som.random_state).permutation(n_rows := np.shape(X)[0])
    size = checks.whole(
        "The number of held-out rows",
        round(checks.share("held_out", held_out) * n_rows),
        3,
        n_rows - 1,
    )
    test, train = (_safe_indexing(X, np.sort(part)) for part in (order[:size], order[size:]))
    rows = []
    for shape in shapes:
        model = clone(som).set_params(shape=shape).fit(train)
        unseen = model.assess(test)
        rows.append(
            {
                "rows": shape[0],
                "columns": shape[1],
                "training_error": model.quantization_error(train),
                "held_out_error": unseen.quantization_error,
                "topographic_error": unseen.topographic_error,
                "preservation": model.neighbourhood_preservation(test, min(10, (size - 1) // 2)),
                "empty_units": float(np.mean(model.hits() == 0)),
            }
        )
    return pl.DataFrame(rows)
