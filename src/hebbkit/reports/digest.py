"""All that a report needs of a table, from one pass over its parts."""

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from hebbkit.core.arrays import Array, Data
from hebbkit.core.heap import trim_heap
from hebbkit.core.nearest import Winners
from hebbkit.data.door import as_parts, as_table
from hebbkit.data.table import Table
from hebbkit.io.row_files import Encode, RowFile
from hebbkit.maps.clusters import Clusters
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.measures import Fit
from hebbkit.maps.preprocessing import Preprocessing
from hebbkit.maps.profiles import Profile
from hebbkit.maps.som import SOM
from hebbkit.maps.trained import Analysis, TrainedMap
from hebbkit.reports.cuts import Cuts
from hebbkit.reports.held import LEAST_UNUSUAL, HeldRows, Quota
from hebbkit.tables.carried import Carried, carried_names
from hebbkit.tables.columns import Columns, table_parts
from hebbkit.tables.drift import Features
from hebbkit.tables.roles import find_all
from hebbkit.tables.table_map import prefixed, row_results

_MOST_UNSEEN = 20
_MERGED_AT_ONCE = 4


class Anomaly(NamedTuple):
    """One of the most unusual rows. Its values and residuals are in the units of the codebook."""

    number: int
    score: float
    scaled: Array
    residuals: Array


class Digest(NamedTuple):
    """Totals over all the rows, and the rows that a page holds."""

    fit: Fit
    cuts: Cuts
    profile: Profile | None
    """By piece of the `cuts`. Like the `held` rows, it is kept only for a page."""
    carried: Carried
    features: Features
    """What drift is judged by. It is empty unless it was asked for."""
    missing: Array
    """By feature."""
    coded: Counter[tuple[float, str]]
    """By no-data code and column, how many of the missing cells held it."""
    unseen: dict[str, Counter[str]]
    """By encoded column, the commonest categories that the model has not seen."""
    unusual: int
    """How many rows score as the most anomalous 1% of the training rows did."""
    anomalies: list[Anomaly]
    held: HeldRows | None

    def plus(self, *later: Digest) -> Digest:
        """Add the digests of later rows."""
        total = functools.reduce(Digest._with_totals_of, later, self)
        held = [part.held for part in later if part.held]
        return total._replace(held=self.held.plus(*held) if self.held and held else self.held)

    def _with_totals_of(self, later: Digest) -> Digest:
        anomalies = sorted(self.anomalies + later.anomalies, key=lambda row: -row.score)
        unseen = {
            name: self.unseen.get(name, Counter()) + later.unseen.get(name, Counter())
            for name in self.unseen | later.unseen
        }
        return Digest(
            self.fit.plus(later.fit),
            self.cuts,
            self.profile and later.profile and self.profile.plus(later.profile),
            self.carried.plus(later.carried),
            self.features.plus(later.features),
            self.missing + later.missing,
            self.coded + later.coded,
            unseen,
            self.unusual + later.unusual,
            anomalies[:LEAST_UNUSUAL],
            self.held,
        )

    def profile_of(self, n_clusters: int) -> Profile:
        """The totals by cluster in one of the cuts."""
        assert self.profile is not None
        return self.profile.grouped(self.cuts.of_pieces(n_clusters))


def digest(
    model: SOM,
    X: Data,
    rows: RowFile | None = None,
    watch: Callable[[float], object] | None = None,
    shown: Sequence[str] = (),
    drift: bool = False,
    winners: Sequence[Winners] = (),
) -> Digest:
    """Digest rows of any number. A `TableMap` can write its `row_table` to `rows` as it goes.

    `watch` is told the share that is done. The digest keeps no cell of a column that the model
    excludes, unless that column is among those to be `shown`. With `drift`, it keeps each
    feature's distribution in place of what a page needs. `winners` are those of each part, with
    runners-up, if they are known.
    """
    is_table = isinstance(model.preprocessing_, Columns) or isinstance(X, Mapping)
    parts = (table_parts(X) if is_table else as_parts(X)).measured()
    starts = parts.starts
    model.map_.isolation(model.hardware_)  # It is found once, for all the parts.
    threshold = model.anomaly_threshold(0.01) if model.map_.training else np.inf
    each = _Digester(
        model.map_,
        model.preprocessing_,
        model.hardware_.for_parts(parts),
        model.clusters_,
        Cuts.only(model.clusters_) if drift else Cuts.of(model),
        Quota(int(starts[-1]), model.grid_.n_units, threshold),
        rows.encode if rows else None,
        shown,
        drift,
        len(parts.sources),
    )

    found: Sequence[Winners | None] = winners or [None for _ in parts.sources]

    def written() -> Iterator[Digest]:
        results = parts.map(each, starts[:-1], found)
        for (part, encoded), done in zip(results, starts[1:], strict=False):
            if rows:
                rows.add(encoded)
            if watch:
                watch(done / starts[-1])
            yield part

    digests = written()
    total = next(digests)
    for first in digests:
        total = total.plus(first, *itertools.islice(digests, _MERGED_AT_ONCE - 1))
        trim_heap()
    return total


@dataclasses.dataclass(frozen=True)
class _Digester:
    """What is sent to each part to digest it."""

    trained: TrainedMap
    preprocessing: Preprocessing
    hardware: Hardware
    clusters: Clusters
    cuts: Cuts
    quota: Quota
    encode: Encode | None
    shown: Sequence[str]
    drift: bool
    n_parts: int

    def __call__(self, X: Data, start: int, found: Winners | None) -> tuple[Digest, Any]:
        trained, hardware = self.trained, self.hardware
        columns = self.preprocessing if isinstance(self.preprocessing, Columns) else None
        table = as_table(X) if columns else Table(pl.DataFrame())
        matrix = self.preprocessing.matrix(table if columns else X)
        analysis = trained.analyse(matrix, hardware, found)
        units = analysis.fit.units
        results = row_results(analysis, trained, self.clusters)
        shown = find_all(table, self.shown) if columns else set()
        held = None
        if not columns:
            names, image = self.preprocessing.features, getattr(X, "image", None)
            held = HeldRows.of_matrix(matrix, start, results, names, image, self.quota)
        elif not self.drift:
            held = HeldRows.of(table, start, results, columns, shown, self.quota)
        features = columns.values(table) if columns else None
        unseen = columns.unseen(table) if columns else {}
        has_nan = not sparse.issparse(matrix) and np.isnan(matrix.min())
        carried = carried_names(columns, table, shown) if columns and not self.drift else []
        part = Digest(
            Fit(*(getattr(analysis.fit, field.name) for field in dataclasses.fields(Fit))),
            self.cuts,
            None if self.drift else self._profile(matrix, units, features),
            Carried.of(table, carried, self.clusters.of_units(units), self.clusters.count),
            Features.of(columns, table, self.n_parts) if columns and self.drift else Features([]),
            np.isnan(matrix).sum(axis=0) if has_nan else np.zeros(1, int),
            columns.coded(table) if columns and has_nan else Counter(),
            {name: _counted(cells) for name, cells in unseen.items()},
            int((analysis.anomaly > self.quota.threshold).sum()),
            self._anomalies(analysis, start, results["anomaly"]) if held else [],
            held,
        )
        return part, self.encode(table, prefixed(results)) if self.encode else None

    def _profile(self, matrix: Array, units: Array, features: Iterable[Array] | None) -> Profile:
        pieces = self.cuts.pieces
        about = pieces.count, self.preprocessing.restore, self.hardware.threads
        return Profile.of(matrix, pieces.of_units(units), *about, features)

    def _anomalies(self, analysis: Analysis, start: int, scores: Array) -> list[Anomaly]:
        rows = self.quota.unusual(scores)[:LEAST_UNUSUAL]
        if not len(rows):
            return []
        scaled = analysis.rows[rows]
        residuals = self.trained.residuals(scaled, self.hardware)
        scaled = sparse.csr_array(scaled).toarray() if sparse.issparse(scaled) else scaled
        return [
            Anomaly(start + row, float(scores[row]), scaled[at], residuals[at])
            for at, row in enumerate(rows.tolist())
        ]


def _counted(labels: pl.Series) -> Counter[str]:
    """The counts of the commonest labels. The rest are counted together, under ""."""
    commonest = labels.alias("label").value_counts(sort=True).head(_MOST_UNSEEN)
    counts = Counter(dict(commonest.rows()))
    return counts + Counter({"": len(labels) - counts.total()})
