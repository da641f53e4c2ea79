"""A trained map as a frozen value, and all that it can say about a matrix."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np
lazy from sklearn.manifold import trustworthiness

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.nearest import Winners
from hebbkit.core.pieces import Value
from hebbkit.maps import measures, profiles
from hebbkit.maps.anomalies import Isolation
from hebbkit.maps.clusters import Clusters
from hebbkit.maps.grid import Grid
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.space import Space
from hebbkit.maps.summary import TrainingSummary

_MOST_RANKED = 2000  # rows, of which trustworthiness compares every pair


class Analysis(NamedTuple):
    """What a map says about some rows."""

    fit: measures.Assessment
    places: Array
    anomaly: Array
    rows: Array
    """The rows themselves, in the units of the codebook."""


class TrainedMap(Value, kind="map"):
    """What a `SOM` has learned. This is what goes to workers, reports and files.

    Its methods take `rows` as a dense or CSR matrix in the units of the codebook, and the
    `hardware` to work on. A row with no values has unit -1.

    Attributes
    ----------
    codebook : ndarray of shape (units, features)
    grid : Grid
    space : Space
        How rows are compared with units.
    outlier_scores : str
        As for `SOM`.
    training : TrainingSummary or None
        What it remembers of its training rows. A map made from a codebook has none.
    """

    codebook: Array
    grid: Grid
    space: Space
    outlier_scores: str
    training: TrainingSummary | None = None

    @property
    def unit_weights(self) -> Array:
        """The weight of the training rows in each unit, or 1 if there were none."""
        return np.ones(len(self.codebook)) if self.training is None else self.training.weighted_hits

    def require_training(self) -> TrainingSummary:
        """The summary of the training rows, or an error if there were none."""
        if self.training is None:
            raise InputError(
                "This map was made from a codebook, so it has no training rows to go by."
            )
        return self.training

    def once[T](self, key: str, make: Callable[[], T]) -> T:
        """Something that follows from the map. It is made once, and goes wherever the map does."""
        if key not in self._made:
            self._made[key] = make()
        return cast(T, self._made[key])

    def isolation(self, hardware: Hardware) -> Isolation:
        """How far each unit lies from the common rows. Trimming needs the training rows."""
        about = self.space, hardware.threads
        if self.outlier_scores == "trimmed" and self.training and len(self.training.units):
            make = partial(Isolation.trimmed, self.codebook, self.training, *about)
        else:
            make = partial(Isolation.plain, self.codebook, self.unit_weights, *about)
        return self.once("isolation", make)

    def anomaly_threshold(self, share: float, hardware: Hardware) -> float:
        """The anomaly score that a share of the training rows exceed."""
        training = self.require_training()
        scores = self._anomaly(training.units, training.distances, hardware)
        return float(np.quantile(scores, 1 - checks.share("share", share)))

    def winners(self, rows: Array, hardware: Hardware, runners_up: bool = False) -> Winners:
        """Each row's best-matching unit and distance, and if asked for, its second best."""
        return hardware.rows(rows, None, self.space).winners(self.codebook, runners_up)

    def units(self, rows: Array, hardware: Hardware) -> Array:
        """Each row's best-matching unit."""
        return self.winners(rows, hardware).units

    def distances(self, rows: Array, hardware: Hardware) -> Array:
        """The distance from each row to every unit."""
        return self.space.table(rows, self.codebook, hardware.threads)

    def normality(self, rows: Array, hardware: Hardware) -> Array:
        """Minus each row's anomaly score, or if scores are plain, minus its distance."""
        if self.outlier_scores != "plain":
            return -self.anomaly_scores(rows, hardware)
        return -self.winners(rows, hardware).distances

    def places(self, rows: Array, hardware: Hardware, units: Array | None = None) -> Array:
        """Each row's smooth x and y. Its best-matching unit is found, unless `units` has it."""
        units = self.units(rows, hardware) if units is None else units
        return measures.project(rows, units, self.codebook, self.grid, self.space, hardware.threads)

    def anomaly_scores(self, rows: Array, hardware: Hardware) -> Array:
        """Each row's distance from its best-matching unit, plus that unit's isolation."""
        found = self.winners(rows, hardware)
        return self._anomaly(found.units, found.distances, hardware)

    def residuals(self, rows: Array, hardware: Hardware) -> Array:
        """Each row less its unit, or less the nearest common unit if its own is isolated."""
        units, distances, *_ = self.winners(rows, hardware)
        isolation, common = self.isolation(hardware)
        usual = np.where(isolation[units] > distances, common[units], units)
        return np.asarray(self.space.embed(rows) - self.space.embed(self.codebook[usual]))

    def totals(self, rows: Array, hardware: Hardware, runners_up: bool = False) -> measures.Fit:
        """The hits and errors of some rows. The topographic error needs `runners_up`."""
        return measures.fit_of(self.winners(rows, hardware, runners_up), self.grid, runners_up)

    def assess(self, rows: Array, hardware: Hardware) -> measures.Assessment:
        """The `totals`, with each row's best-matching unit and distance."""
        return measures.assess(self.winners(rows, hardware, runners_up=True), self.grid)

    def analyse(self, rows: Array, hardware: Hardware, found: Winners | None = None) -> Analysis:
        """`assess`, `places` and `anomaly_scores` together, from one search or from its result."""
        fit = measures.assess(found, self.grid) if found else self.assess(rows, hardware)
        anomaly = self._anomaly(fit.units, fit.distances, hardware)
        return Analysis(fit, self.places(rows, hardware, fit.units), anomaly, rows)

    def profile(
        self,
        rows: Array,
        hardware: Hardware,
        clusters: Clusters,
        restore: Callable[[Array], Array],
    ) -> profiles.Profile:
        """The totals of the rows in each cluster, in the units that `restore` gives them."""
        groups = clusters.of_units(self.units(rows, hardware))
        return profiles.Profile.of(rows, groups, clusters.count, restore, hardware.threads)

    def trustworthiness(self, rows: Array, hardware: Hardware, n_neighbours: int) -> float:
        """How far rows that are near on the map are truly near, in an even sample."""
        rows = rows[:: -(-rows.shape[0] // _MOST_RANKED)]
        units = self.units(rows, hardware)
        rows, units = rows[units >= 0], units[units >= 0]
        points = self.space.embed(rows)
        points = np.where(np.isnan(points), self.space.embed(self.codebook)[units], points)
        places = self.grid.unrolled(self.places(rows, hardware, units))
        count = checks.whole("n_neighbours", n_neighbours, 1, max(1, (len(units) - 1) // 2))
        metric = "manhattan" if self.space.metric == "manhattan" else "euclidean"
        return float(trustworthiness(points, places, n_neighbors=count, metric=metric))

    @cached_property
    def _made(self) -> dict[str, object]:
        return {}

    def _anomaly(self, units: Array, distances: Array, hardware: Hardware) -> Array:
        return np.asarray(distances + self.isolation(hardware).lengths[units])
