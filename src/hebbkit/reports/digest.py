"""All that a report needs of a table, from one pass over its parts."""

import dataclasses
import io
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from hebbkit.core.arrays import Array
from hebbkit.core.chunks import Chunks, merged, portable, required
from hebbkit.core.order import stratified
from hebbkit.io.tables import write_csv
from hebbkit.maps.clusters import Profile
from hebbkit.maps.measures import Fit
from hebbkit.maps.som import SOM
from hebbkit.reports import data
from hebbkit.tables.table import Table, as_table

_SAMPLE_CELLS = 2_000_000


class Digest(NamedTuple):
    """Totals over all the rows, and the cells of all or an even sample of them."""

    fit: Fit
    profile: Profile
    missing: Array
    """By feature."""
    unusual: int
    """How many rows score as the most anomalous 1% of the training rows did."""
    anomalies: list[dict[str, Any]]
    tables: list[Table]
    numbers: list[Array]
    units: list[Array]

    def plus(self, later: "Digest") -> "Digest":
        """Of both sets of rows."""
        anomalies = sorted(self.anomalies + later.anomalies, key=lambda row: -row["score"])
        return Digest(
            self.fit.plus(later.fit),
            self.profile.plus(later.profile),
            self.missing + later.missing,
            self.unusual + later.unusual,
            anomalies[: data.MOST_ANOMALIES],
            self.tables + later.tables,
            self.numbers + later.numbers,
            self.units + later.units,
        )

    def sample(self) -> tuple[Table, Array, Array]:
        """The kept cells, and each of those rows' number and unit."""
        table = first = self.tables[0]
        if len(self.tables) > 1:
            cells = pl.concat([part.cells for part in self.tables], how="vertical_relaxed")
            table = Table(cells, first.source, None, first.decimal, image=first.image)
        return table, np.concatenate(self.numbers), np.concatenate(self.units)


def digest(model: SOM, X: Any, rows: BinaryIO | None = None, watch: Any = None) -> Digest:
    """Digest a table or `Chunks`. A `TableMap` can write its `row_table` to `rows` as it goes.

    `watch` is told the share that is done.
    """
    parts = (
        X.measured() if isinstance(X, Chunks) else Chunks.of(X if sparse.issparse(X) else _sized(X))
    )
    starts, _ = parts.starts, (model.unit_clusters_, model._isolation())  # Found once, for all.
    cells = starts[-1] * (model.n_features_in_ + 4)
    share = min(1, _SAMPLE_CELLS / cells) if len(starts) > 2 else 1
    each = partial(_digest, portable(model, parts), share, rows is not None)

    def written() -> Iterator[Digest]:
        results = parts.map(each, starts[:-1])
        for (part, text), done in zip(results, starts[1:], strict=True):
            if rows is not None:
                rows.write(text)
            if watch:
                watch(done / starts[-1])
            yield part

    return required(merged(Digest.plus, written()))


def write_parts(make: Callable[[Table], pl.DataFrame], X: Any, out: BinaryIO) -> None:
    """Write the frames that a function makes of a table or its parts, as one CSV file."""
    parts = (X if isinstance(X, Chunks) else Chunks.of(X)).measured()
    for text in parts.map(partial(_made, make), parts.starts[:-1]):
        out.write(text)


def _sized(X: Any) -> Any:
    return as_table(X) if isinstance(X, Mapping) else X


def _made(make: Callable[[Table], pl.DataFrame], table: Table, start: int) -> bytes:
    return _csv(make(table), start)


def _csv(frame: pl.DataFrame, start: int) -> bytes:
    write_csv(frame, text := io.BytesIO(), header=not start)
    return text.getvalue()


def _digest(model: Any, share: float, written: bool, X: Any, start: int) -> tuple[Digest, bytes]:
    analysis = model.analyse(X)
    units, matrix = analysis.fit.units, analysis.rows
    table = as_table({"unit": units} if sparse.issparse(X) else X)
    text = _csv(model.row_table(table, analysis), start) if written else b""
    anomalies = data.anomalies(model, analysis, table, data.extras(model, table)[:3], start)
    kept = np.arange(len(table))
    if share < 1:
        kept = stratified(len(table), 1 + int(share * len(table)), np.random.default_rng(start))
        table = table[kept]
    trained, dense = model._reference is not None, not sparse.issparse(matrix)
    part = Digest(
        Fit(*(getattr(analysis.fit, field.name) for field in dataclasses.fields(Fit))),
        model._profile(matrix, units),
        np.isnan(matrix).sum(axis=0) if dense and np.isnan(matrix.min()) else np.zeros(1, int),
        int((analysis.anomaly > model.anomaly_threshold(0.01)).sum()) if trained else 0,
        anomalies,
        [table],
        [start + kept],
        [units[kept]],
    )
    return part, text
