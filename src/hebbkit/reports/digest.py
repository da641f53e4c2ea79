"""All that a report needs of a table, from one pass over its parts."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from hebbkit.core.arrays import Array, Data
from hebbkit.data.door import as_parts, as_table
from hebbkit.data.joined import Joined
from hebbkit.data.order import stratified
from hebbkit.data.parts import merged, required
from hebbkit.data.table import TEXT_TYPES, Table
from hebbkit.io.writing import write_csv
from hebbkit.maps.clusters import Clusters
from hebbkit.maps.hardware import Hardware
from hebbkit.maps.measures import Fit
from hebbkit.maps.preprocessing import Preprocessing
from hebbkit.maps.profiles import Profile
from hebbkit.maps.som import SOM
from hebbkit.maps.trained import TrainedMap
from hebbkit.reports import data
from hebbkit.tables.carried import Carried, carried_names
from hebbkit.tables.columns import Columns, table_parts
from hebbkit.tables.drift import Features
from hebbkit.tables.roles import find_all
from hebbkit.tables.table_map import row_table

_SAMPLE_CELLS = 2_000_000
_MOST_UNSEEN = 20


class Digest(NamedTuple):
    """Totals over all the rows, and the cells of all or an even sample of them."""

    fit: Fit
    profile: Profile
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
    anomalies: list[dict[str, Any]]
    tables: list[Table]
    numbers: list[Array]
    units: list[Array]

    def plus(self, later: Digest) -> Digest:
        """Add the digest of later rows."""
        anomalies = sorted(self.anomalies + later.anomalies, key=lambda row: -row["score"])
        unseen = {
            name: self.unseen.get(name, Counter()) + later.unseen.get(name, Counter())
            for name in self.unseen | later.unseen
        }
        return Digest(
            self.fit.plus(later.fit),
            self.profile.plus(later.profile),
            self.carried.plus(later.carried),
            self.features.plus(later.features),
            self.missing + later.missing,
            self.coded + later.coded,
            unseen,
            self.unusual + later.unusual,
            anomalies[: data.MOST_ANOMALIES],
            self.tables + later.tables,
            self.numbers + later.numbers,
            self.units + later.units,
        )

    def sample(self) -> tuple[Table, Array, Array]:
        """The kept cells, and each of those rows' number and unit."""
        table = Joined.of(self.tables, labelled=False) if len(self.tables) > 1 else self.tables[0]
        return table, np.concatenate(self.numbers), np.concatenate(self.units)


def digest(
    model: SOM,
    X: Data,
    rows: BinaryIO | None = None,
    watch: Callable[[float], object] | None = None,
    shown: Sequence[str] = (),
    drift: bool = False,
) -> Digest:
    """Digest rows of any number. A `TableMap` can write its `row_table` to `rows` as it goes.

    `watch` is told the share that is done. The digest keeps no cell of a column that the model
    excludes, unless that column is among those to be `shown`. With `drift`, it keeps each
    feature's distribution in place of the totals of the carried columns.
    """
    is_table = isinstance(model.preprocessing_, Columns) or isinstance(X, Mapping)
    parts = (table_parts(X) if is_table else as_parts(X)).measured()
    starts = parts.starts
    model.map_.isolation(model.hardware_)  # It is found once, for all the parts.
    cells = starts[-1] * (model.n_features_in_ + 4)
    share = min(1, _SAMPLE_CELLS / cells) if len(starts) > 2 else 1
    hardware = model.hardware_.for_parts(parts)
    wanted = share, rows is not None, shown, drift
    each = _Digester(model.map_, model.preprocessing_, hardware, model.clusters_, *wanted)

    def written() -> Iterator[Digest]:
        results = parts.map(each, starts[:-1])
        for (part, frame), start, done in zip(results, starts, starts[1:], strict=False):
            if rows is not None and frame is not None:
                write_csv(frame, rows, header=not start)
            if watch:
                watch(done / starts[-1])
            yield part

    return required(merged(Digest.plus, written()))


def write_parts(make: Callable[[Table], pl.DataFrame], X: Data, out: BinaryIO) -> None:
    """Write the frames that a function makes of a table or its parts, as one CSV file."""
    parts = as_parts(X).measured()
    for number, frame in enumerate(parts.map(make)):
        write_csv(frame, out, header=not number)


@dataclasses.dataclass(frozen=True)
class _Digester:
    """What is sent to each part to digest it, keeping the cells of a `share` of its rows."""

    trained: TrainedMap
    preprocessing: Preprocessing
    hardware: Hardware
    clusters: Clusters
    share: float
    writes_rows: bool
    shown: Sequence[str]
    drift: bool

    def __call__(self, X: Data, start: int) -> tuple[Digest, pl.DataFrame | None]:
        trained, hardware = self.trained, self.hardware
        columns = self.preprocessing if isinstance(self.preprocessing, Columns) else None
        X = as_table(X) if columns else X
        matrix = self.preprocessing.matrix(X)
        analysis = trained.analyse(matrix, hardware)
        units = analysis.fit.units
        table = as_table({"unit": units} if sparse.issparse(X) else X)
        shown = find_all(table, self.shown)
        hidden = set(columns.excluded(table)) - shown if columns else set()
        unseen = columns.unseen(table) if columns else {}
        extras = [
            n for n in data.extras(columns.roles if columns else {}, table) if n not in hidden
        ]
        kept = np.arange(len(table))
        if self.share < 1:
            size = 1 + int(self.share * len(table))
            kept = stratified(len(table), size, np.random.default_rng(start))
        listed = [name for name in table.names if name not in hidden][: data.MOST_COLUMNS]
        wanted = {*listed, *extras[: data.MOST_CARRIED], *shown}
        has_nan = not sparse.issparse(matrix) and np.isnan(matrix.min())
        threshold = trained.anomaly_threshold(0.01, hardware) if trained.training else np.inf
        carried = carried_names(columns, table, shown) if columns and not self.drift else []
        part = Digest(
            Fit(*(getattr(analysis.fit, field.name) for field in dataclasses.fields(Fit))),
            trained.profile(matrix, hardware, self.clusters, self.preprocessing.restore, units),
            Carried.of(table, carried, self.clusters.of_units(units), self.clusters.count),
            Features.of(columns, table) if columns and self.drift else Features([]),
            np.isnan(matrix).sum(axis=0) if has_nan else np.zeros(1, int),
            columns.coded(table) if columns and has_nan else Counter(),
            {name: _counted(cells) for name, cells in unseen.items()},
            int((analysis.anomaly > threshold).sum()),
            data.anomalies(trained, hardware, analysis, table, extras[:3], start),
            [_excerpt(table, [name for name in table.names if name in wanted], extras, kept)],
            [start + kept],
            [units[kept]],
        )
        frame = row_table(table, analysis, trained, self.clusters) if self.writes_rows else None
        return part, frame


def _excerpt(table: Table, names: list[str], extras: list[str], rows: Array) -> Table:
    """Some cells, cut short and copied, so that the part's own memory can be freed."""
    every = len(rows) == len(table)
    cells, numbers = {}, {}
    for name in names:
        column = table.column(name)
        cells[name] = data.shortened(column if every else column.gather(rows))
        if name in extras and column.dtype in TEXT_TYPES:
            values = table.reading(name).values
            numbers[name] = values if every else values.gather(rows)
    return Table(pl.DataFrame(cells), stored=pl.DataFrame(numbers), image=table.image)


def _counted(labels: pl.Series) -> Counter[str]:
    """The counts of the commonest labels. The rest are counted together, under ""."""
    commonest = labels.alias("label").value_counts(sort=True).head(_MOST_UNSEEN)
    counts = Counter(dict(commonest.rows()))
    return counts + Counter({"": len(labels) - counts.total()})
