"""From a map's settings to its space, grid, start and widths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.arrays import Array, float_type
from hebbkit.core.errors import InputError
from hebbkit.maps import schedule
from hebbkit.maps.grid import Grid
from hebbkit.maps.neighbourhood import NEIGHBOURHOODS, Neighbourhood
from hebbkit.maps.rows import checked_weights
from hebbkit.maps.space import METRICS, Space
from hebbkit.maps.start import STARTS, Survey
from hebbkit.maps.trained import TrainedMap

MAX_CODEBOOK_VALUES = 250_000_000
MAX_EPOCHS = 1_000_000


class MapSettings(TrainedMap):
    """Checks the settings that `SOM` describes, and fills in their defaults."""

    shape: tuple[int, int] | None
    lattice: str
    wrap: bool
    metric: str
    feature_weights: Any
    blocks: Sequence[tuple[Sequence[Any], float]] | None
    neighbourhood: str | Neighbourhood
    n_epochs: int | None
    sigma_start: float | None
    sigma_end: float | None
    init: str | ArrayLike

    def _adopt(self, codebook: ArrayLike) -> None:
        self.grid_, self.codebook_ = self._given("codebook", codebook)
        self.shape, self.n_features_in_ = self.grid_.shape, self.codebook_.shape[1]
        self.space_ = self._space(self.n_features_in_)

    def _features(self, columns: Sequence[Any]) -> list[int]:
        """The features that columns, by name or position, stand for."""
        names = {name: feature for feature, name in enumerate(self.prototype_names_)}
        return [
            names[checks.one_of("A column", column, names)]
            if isinstance(column, str)
            else checks.whole("A column", column, 0, len(names) - 1)
            for column in columns
        ]

    def _space(self, n_features: int) -> Space:
        weights = np.ones(n_features)
        if isinstance(self.feature_weights, dict):
            for column, weight in self.feature_weights.items():
                weights[self._features([column])] = weight
        elif self.feature_weights is not None:
            weights = self.feature_weights
        metric = checks.one_of("metric", self.metric, METRICS)
        return Space(metric, checked_weights("feature_weights", weights, n_features))

    def _balanced(self, space: Space, survey: Survey) -> Space:
        """The space in which each block's share of the spread is its share of the weight."""
        groups, shares = np.zeros(len(space.weights), int), [1.0]
        for block in checks.several(self.blocks):
            if len(pair := checks.several(block)) != 2:
                raise InputError(f"Each block must be (columns, weight); got {block!r:.80}.")
            columns, weight = checks.several(pair[0]), pair[1]
            if groups[features := self._features(columns)].any():
                raise InputError("A column is in two blocks.")
            groups[features] = len(shares)
            shares.append(checks.real("A block's weight", weight, above=0))
        spreads = space.weights * survey.variances ** (0.5 if space.metric == "manhattan" else 1)
        totals = np.bincount(groups, spreads, len(shares))
        weights = space.weights * (shares / np.where(totals > 0, totals, np.inf))[groups]
        if not weights.any():
            return space
        total = weights @ np.divide(spreads, space.weights + 1e-300)
        return Space(space.metric, weights * spreads.sum() / total)

    def _given(self, name: str, values: ArrayLike) -> tuple[Grid, Array]:
        """The grid and a private copy of a codebook that the user supplied."""
        given = np.asarray(values)
        shape = given.shape[:2] if self.shape is None and given.ndim == 3 else self.shape
        if shape is None:
            raise InputError(f"Give the map's shape, or {name} as (rows, columns, features).")
        grid = Grid(shape, self.lattice, self.wrap)
        if given.shape[:-1] not in (grid.shape, (grid.n_units,)) or not given.size:
            raise InputError(
                f"{name} must have one row for each of the {grid.n_units} units of a "
                f"{grid.shape[0]} x {grid.shape[1]} map; got an array of shape {given.shape}."
            )
        codebook = given.astype(float_type(given), order="C").reshape(grid.n_units, -1)
        checks.require_finite(codebook, name)
        return grid, codebook

    def _start(self, survey: Survey, n_features: int) -> tuple[Grid, Array]:
        if not isinstance(self.init, str):
            grid, codebook = self._given("init", self.init)
            if codebook.shape[1] != n_features:
                raise InputError(f"init has {codebook.shape[1]} features, but X has {n_features}.")
            return grid, codebook
        name = checks.one_of("init", self.init, STARTS)
        even_rows = bool(self.wrap) and self.lattice == "hex"
        shape = survey.default_shape(even_rows) if self.shape is None else self.shape
        grid = Grid(shape, self.lattice, self.wrap)
        checks.weight_count(grid.n_units * n_features, MAX_CODEBOOK_VALUES)
        return grid, survey.start(name, grid)

    def _neighbourhood(self) -> Neighbourhood:
        return checks.piece("neighbourhood", self.neighbourhood, Neighbourhood, NEIGHBOURHOODS)

    def _sigmas(self, trust_pca: bool = True) -> tuple[float, float]:
        start, end = (
            None if value is None else checks.real(name, value, above=1e-6, at_most=1e6)
            for name, value in (("sigma_start", self.sigma_start), ("sigma_end", self.sigma_end))
        )
        stretch = self._neighbourhood().stretch
        if end is None:
            end = min(stretch * schedule.default_sigma_end(self.grid_), start or np.inf)
        if start is None:
            ordered = not isinstance(self.init, str) or (trust_pca and self.init == "pca")
            start = max(stretch * schedule.default_sigma_start(self.grid_, ordered), end)
        if start < end:
            raise InputError(f"sigma_start ({start:g}) must not be below sigma_end ({end:g}).")
        return start, end

    def _epochs(self, default: int) -> int:
        given = self.n_epochs
        return default if given is None else checks.whole("n_epochs", given, 0, MAX_EPOCHS)
