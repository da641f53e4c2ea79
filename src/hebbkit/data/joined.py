"""Several tables as one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.data.names import unique_names
from hebbkit.data.parts import divided
from hebbkit.data.table import Reading, Table, as_text, no_numbers


@dataclass(frozen=True, eq=False)
class Joined(Table):
    """Tables one after another. Each still reads its own numbers and names its own lines."""

    parts: tuple[Table, ...] = ()
    label: str | None = None
    """The added column that names each row's file, if there is one."""

    @classmethod
    def of(cls, parts: Sequence[Table], labelled: bool = True) -> Joined:
        """Join tables with the same columns. If `labelled`, add one that names each row's file."""
        aligned = [cls.aligned(parts[0], labelled, part) for part in parts]
        notes = (f"{part.source}: {note}" for part in parts for note in part.notes)
        return replace(
            aligned[0],
            frame=one_below_another([part.cells for part in aligned]),
            source=f"{len(parts)} files",
            notes=tuple(notes),
            parts=tuple(parts),
        )

    @classmethod
    def aligned(cls, first: Table, labelled: bool, part: Table) -> Joined:
        """One table, with its columns named and ordered as those of `first`, and with its notes."""
        for name in part.names:
            first.find(name)
        columns = [part.column(part.find(name)).alias(name) for name in first.names]
        label = unique_names([*first.names, "file"])[-1] if labelled else None
        if label:
            columns.append(pl.repeat(part.source, len(part), eager=True).alias(label))
        return cls(
            pl.DataFrame(columns),
            part.source,
            notes=first.notes,
            named=first.named,
            image=first.image,
            roles=first.roles,
            parts=(part,),
            label=label,
        )

    def __getitem__(self, rows: slice | Array) -> Self:
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        parts = [
            part[slice(int(own[0]), int(own[-1]) + 1) if isinstance(rows, slice) else own]
            for part, own in zip(self.parts, divided(numbers, self._starts), strict=True)
            if len(own)
        ]
        return replace(self, frame=self.frame[rows], parts=tuple(parts))

    def where(self, row: int) -> str:
        number = int(np.searchsorted(self._starts, row, "right")) - 1
        return self.parts[number].where(row - int(self._starts[number]))

    def decimal_mark(self, name: str) -> str | None:
        first = self.parts[0]
        return "." if name == self.label else first.decimal_mark(first.find(name))

    @property
    def _starts(self) -> Array:
        return np.cumsum([0, *map(len, self.parts)])

    def _read(self, name: str) -> Reading:
        if name == self.label:
            return no_numbers(self.column(name))
        readings = [part.reading(part.find(name)) for part in self.parts]
        problem = None
        units: dict[str, int] = {}
        for start, reading in zip(self._starts.tolist(), readings, strict=False):
            if reading.problem and not problem:
                problem = start + reading.problem[0], reading.problem[1]
            for unit, row in reading.units.items():
                units.setdefault(unit, start + row)
        values = one_below_another([reading.values.to_frame("value") for reading in readings])
        unread = sum(reading.unread for reading in readings)
        return Reading(values.to_series(), unread, problem, units)


def one_below_another(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Frames with the same columns. Where their types differ beyond numbers, cells become text."""
    for types in zip(*(frame.schema.items() for frame in frames), strict=True):
        name = types[0][0]
        kinds = {"number" if dtype.is_numeric() else dtype for _, dtype in types} - {pl.Null()}
        if len(kinds) > 1:
            frames = [f.with_columns(as_text(f[name].alias("")).alias(name)) for f in frames]
    return pl.concat(frames, how="vertical_relaxed")
