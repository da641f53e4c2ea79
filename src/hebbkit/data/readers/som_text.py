"""The text formats of SOM_PAK and ESOM, as far as they hold tables."""

import codecs
import dataclasses
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.data.names import default_names, unique_names
from hebbkit.data.readers.layout import Record, ragged
from hebbkit.data.readers.options import File, Options
from hebbkit.data.readers.text import decode, require_file
from hebbkit.data.table import Table

_SOM_PAK_HEADER = re.compile(
    r"(?i)([0-9]{1,6})(?: (hexa|rect) ([0-9]{1,6}) ([0-9]{1,6})(?: (bubble|gaussian))?)?"
)
_TAGS = ("weight=", "fixed=")

MAX_CELLS = 5_000_000
"""The most cells in a file. These formats are read whole, and cell by cell."""


def text_kind(file: File) -> str | None:
    """The kind of a text file that starts as SOM_PAK's or ESOM's data do, or else None."""
    path = Path(file.path)
    opening = file.opening(2**20).removeprefix(codecs.BOM_UTF8).decode("latin-1")
    lines = [line.split() for line in opening.splitlines() if line.strip() and line[0] != "#"]
    if path.suffix.lower() == ".lrn" or re.match(r"%\d+ %\d+ %[\d ]+", _joined(lines[:3])):
        return "lrn"
    if len(lines) < 2 or not (header := _SOM_PAK_HEADER.fullmatch(" ".join(lines[0]))):
        return None
    # A column of whole numbers starts like a header, but its rows are not as long as it says.
    width = int(header[1])
    is_marked = path.suffix.lower() == ".dat" or "\n#n " in opening or header[2]
    return "som_pak" if len(lines[1]) >= width > (0 if is_marked else 1) else None


def read_som_pak(file: File, options: Options) -> Table:
    """The table in a SOM_PAK data file."""
    return SomText(file, options.encoding).som_pak()


def read_lrn(file: File, options: Options) -> Table:
    """The table in an ESOM .lrn file."""
    return SomText(file, options.encoding).lrn()


def _joined(lines: list[list[str]]) -> str:
    return " ".join(" ".join(words) for words in lines).replace("% ", "%")


class SomText:
    """A file's records, ``%`` headers and ``#`` comments, each split at white space."""

    def __init__(self, file: File, encoding: str | None = None) -> None:
        self.source = file.name
        self.records: list[Record] = []
        self.headers: list[list[str]] = []
        self.comments: dict[str, list[str]] = {}
        require_file(path := Path(file.path))
        too_large = InputError(
            f"{file.name} is over the limit of {MAX_CELLS:,} cells for its format. Save it as CSV."
        )
        if path.stat().st_size > 25 * MAX_CELLS:
            raise too_large
        count = 0
        text = decode(path.read_bytes(), encoding, file.name)
        for number, line in enumerate(io.StringIO(text), 1):
            if line.startswith("#"):
                self.comments[line.split()[0]] = line.split()[1:]
            elif line.startswith("%"):
                self.headers.append(line[1:].split())
            elif line.strip():
                self.records.append(Record(number, line.split()))
                count += len(self.records[-1].cells) + 4  # A line costs as much as a few cells.
                if count > MAX_CELLS:
                    raise too_large

    def counts(self, header: int, size: int) -> list[int]:
        words = self.headers[header][:size] if header < len(self.headers) else []
        if len(words) < size or not all(re.fullmatch("[1-9][0-9]{0,8}", word) for word in words):
            raise InputError(
                f"{self.source}: header {header + 1} must be % and {size} count{'s' * (size > 1)}."
            )
        if int(words[-1]) > 10**6 and header:
            raise InputError(f"{self.source}: header {header + 1} is over the limit.")
        return list(map(int, words))

    def table(self, names: list[str], records: list[Record], **facts: Any) -> Table:
        if not records:
            raise InputError(f"{self.source} has no rows.")
        for record in records:
            if not record.fits(len(names)):
                raise ragged(self.source, record.line, len(record.cells), len(names))
        columns = zip(*(record.cells for record in records), strict=False)
        cells = {
            name: pl.Series([cell or None for cell in column], dtype=pl.String)
            for name, column in zip(names, columns, strict=False)
        }
        lines = np.array([record.line for record in records])
        return Table(pl.DataFrame(cells), self.source, lines, decimal=".", **facts)

    def matrix(self, width: int) -> Array:
        """The records as rows of so many numbers."""
        names = default_names(width)
        return self.table(names, self.records).matrix(names)

    def som_pak_header(self) -> re.Match[str] | None:
        if self.headers or not self.records:
            return None
        return _SOM_PAK_HEADER.fullmatch(" ".join(self.records[0].cells))

    def som_pak(self) -> Table:
        width, extras, records = int(self.records[0].cells[0]), ("label", "weight", "fixed"), []
        for line, cells, _ in self.records[1:]:
            if len(cells) < width:
                raise InputError(
                    f"{self.source}, line {line} has {len(cells)} values, not {width}."
                )
            tags = dict(cell.split("=", 1) for cell in cells[width:] if cell.startswith(_TAGS))
            label = " ".join(cell for cell in cells[width:] if not cell.startswith(_TAGS))
            values = ["" if cell == "x" else cell for cell in cells[:width]]
            values += [label, tags.get("weight", ""), tags.get("fixed", "")]
            records.append(Record(line, values))
        named = len(self.comments.get("#n", ())) == width
        names = unique_names([*(self.comments["#n"] if named else default_names(width)), *extras])
        roles = dict(zip(names[width:], extras, strict=True))
        table = self.table(names, records, named=named, roles=roles)
        frame = table.cells.drop(name for name in names[width:] if not table.cells[name].count())
        if names[-2] in frame.columns:
            frame = frame.with_columns(frame[names[-2]].fill_null("1"))
        return dataclasses.replace(table, frame=frame)

    def lrn(self) -> Table:
        if len(self.headers) < 3:
            raise InputError(f"{self.source} needs % lines for its rows, columns and column types.")
        kinds, given = self.headers[2], self.headers[3] if len(self.headers) > 3 else []
        names = unique_names(given) if len(given) == len(kinds) else default_names(len(kinds))
        if self.counts(0, 1)[0] != len(self.records):
            raise InputError(
                f"{self.source} holds {len(self.records):,} rows, not the number it states."
            )
        roles = {
            name: "identifier" if kind == "9" else "excluded"
            for name, kind in zip(names, kinds, strict=True)
            if kind != "1"
        }
        return self.table(names, self.records, named=len(given) == len(kinds), roles=roles)
