"""The files of SOM_PAK (.dat, .cod) and of ESOM and somoclu (.lrn, .wts, .bm, .umx)."""

import codecs
import dataclasses
import io
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.atomic import replacing
from hebbkit.core.checks import one_of
from hebbkit.core.errors import FileWarning, InputError
from hebbkit.io.layout import Record, ragged
from hebbkit.io.options import File, Options
from hebbkit.io.text import decode, require_file
from hebbkit.maps.som import SOM
from hebbkit.tables.names import default_names, unique_names
from hebbkit.tables.table import Table

_LATTICES = {"hexa": "hex", "rect": "rect"}
_SOM_PAK_HEADER = re.compile(
    r"(?i)([0-9]{1,6})(?: (hexa|rect) ([0-9]{1,6}) ([0-9]{1,6})(?: (bubble|gaussian))?)?"
)

_SOM_PAK_LINE = 10_000  # characters, the most that SOM_PAK reads

MAX_CELLS = 5_000_000
"""The most cells in a file. These formats are read whole, and cell by cell."""


def text_kind(file: File) -> str | None:
    """The kind of a text file that starts as SOM_PAK's or ESOM's data do, or else None."""
    path = Path(file.path)
    with path.open("rb") as content:
        opening = content.read(2**20).removeprefix(codecs.BOM_UTF8).decode("latin-1")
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
    return _Lines(file, options.encoding).som_pak()


def read_lrn(file: File, options: Options) -> Table:
    """The table in an ESOM .lrn file."""
    return _Lines(file, options.encoding).lrn()


def _joined(lines: list[list[str]]) -> str:
    return " ".join(" ".join(words) for words in lines).replace("% ", "%")


def read_codebook(path: str | os.PathLike[str], *, shifted: str = "odd", **settings: Any) -> SOM:
    """A map from a SOM_PAK .cod or an ESOM .wts file.

    Neither records wrapping, nor .wts the lattice (by default "rect"), so pass those as
    `settings`. If the source's hexagonal map had its even rows `shifted`, as R's kohonen has, the
    columns are mirrored so that the neighbours stay the same.
    """
    lines = _Lines(File(Path(path), str(path)))
    if header := lines.som_pak_header():
        if not header[2]:
            raise InputError(f"{path} has no lattice and size in its header, so it is not a map.")
        table, shape = lines.som_pak(), (int(header[4]), int(header[3]))
        values = table.matrix(table.names[: int(header[1])])
        settings = {
            "lattice": _LATTICES[header[2].lower()],
            "neighbourhood": (header[5] or "gaussian").lower(),
            **settings,
        }
    else:
        table = lines.table(default_names(lines.counts(1, 1)[0]), lines.records)
        rows, columns = lines.counts(0, 2)
        shape, values, settings = (
            (rows, columns),
            table.matrix(table.names),
            {"lattice": "rect", **settings},
        )
    if len(values) != shape[0] * shape[1]:
        raise InputError(f"{path} says {shape[0]} x {shape[1]} units, but holds {len(values):,}.")
    sheet = values.reshape(*shape, -1)
    mirrored = (
        one_of("shifted", shifted, ("odd", "even")) == "even" and settings["lattice"] == "hex"
    )
    som = SOM.from_codebook(sheet[:, ::-1] if mirrored else sheet, **settings)
    if table.named:
        som.feature_names_in_ = np.array(table.names[: values.shape[1]], object)
    return som


def read_winners(path: str | os.PathLike[str]) -> Array:
    """Each record's unit, from an ESOM .bm file."""
    lines = _Lines(File(Path(path), str(path)))
    index, row, column = (
        lines.table(default_names(3), lines.records).matrix(default_names(3)).astype(int).T
    )
    return np.asarray(
        np.where(row < 0, -1, row * lines.counts(0, 2)[1] + column)[np.argsort(index)]
    )


def read_u_matrix(path: str | os.PathLike[str]) -> Array:
    """The (rows, columns) heights in an ESOM .umx file."""
    lines = _Lines(File(Path(path), str(path)))
    names = default_names(lines.counts(0, 2)[1])
    return lines.table(names, lines.records).matrix(names)


def write_codebook(som: SOM, path: str | os.PathLike[str]) -> None:
    """Write `codebook_` as .cod or .wts, `labels_` as .bm, or the U-matrix as .umx.

    A `TableMap`'s codebook is in scaled units, so other programs need rows scaled the same way.
    """
    (rows, columns), width = som.grid_.shape, som.codebook_.shape[1]
    size, suffix = (
        f"%{rows} {columns}",
        one_of("The suffix", Path(path).suffix.lower(), (".cod", ".wts", ".bm", ".umx")),
    )
    if suffix == ".cod":
        lattice, kind = (
            "hexa" if som.grid_.lattice == "hex" else "rect",
            "bubble" if som.neighbourhood == "bubble" else "gaussian",
        )
        header, values = (
            f"{width} {lattice} {columns} {rows} {kind}\n{_names(som.prototype_names_)}",
            som.codebook_,
        )
    elif suffix == ".wts":
        header, values = f"{size}\n%{width}", som.codebook_
    elif suffix == ".bm":
        units = som._trained().labels_
        header, values = (
            f"{size}\n%{len(units)}",
            np.column_stack([np.arange(len(units)), *np.divmod(units, columns)]),
        )
    else:
        header, values = size, som.u_matrix()
    _write(path, header, pl.DataFrame(values, orient="row"))


def write_data(X: Array, path: str | os.PathLike[str], names: list[str] | None = None) -> None:
    """Write rows as SOM_PAK .dat, with x for a missing value, or as ESOM .lrn."""
    frame, names = (
        pl.DataFrame(np.asarray(X, float), orient="row", nan_to_null=True),
        names or default_names(np.shape(X)[1]),
    )
    header = f"{frame.width}\n{_names(names)}"
    if one_of("The suffix", Path(path).suffix.lower(), (".dat", ".lrn")) == ".lrn":
        if np.isnan(X).any():
            raise InputError("An .lrn file cannot hold missing values. Impute them first.")
        lines = frame.height, frame.width + 1, "9" + " 1" * frame.width, "Key" + _names(names)[2:]
        header = "\n".join(f"% {line}" for line in lines)
        frame = frame.with_row_index()  # A .bm file numbers the same rows from 0.
    _write(path, header, frame)


def _names(names: list[str]) -> str:
    return " ".join(["#n", *(re.sub(r"\s", "_", name) for name in names)])


def _write(path: str | os.PathLike[str], header: str, frame: pl.DataFrame) -> None:
    if Path(path).suffix.lower() in (".cod", ".dat"):
        header, frame = _within_som_pak_lines(path, header, frame)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(f"{header}\n".encode())
        frame.write_csv(file, include_header=False, separator=" ", null_value="x")


def _within_som_pak_lines(
    path: object, header: str, frame: pl.DataFrame
) -> tuple[str, pl.DataFrame]:
    """Values with as many digits as SOM_PAK's lines have room for, and names only if they fit."""
    for digits in (None, 7, 6, 5, 4):
        rounded = (
            frame.select(pl.all().round_sig_figs(digits).cast(pl.Float32)) if digits else frame
        )
        widths = pl.all().cast(pl.String).str.len_bytes().fill_null(1) + 1
        if rounded.select(pl.sum_horizontal(widths).max()).item() < _SOM_PAK_LINE - 1:
            lines = (line for line in header.split("\n") if len(line.encode()) < _SOM_PAK_LINE - 1)
            return "\n".join(lines), rounded
    warnings.warn(
        f"{Path(str(path)).name} has {frame.width:,} values in a line, too many for SOM_PAK's "
        f"{_SOM_PAK_LINE:,} characters. hebbkit and the SOM Toolbox can read it.",
        FileWarning,
        stacklevel=4,
    )
    return header, frame


class _Lines:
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
        for number, line in enumerate(
            io.StringIO(decode(path.read_bytes(), encoding, file.name)), 1
        ):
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
        return Table(
            pl.DataFrame(cells), self.source, lines, decimal=".", **{"named": False, **facts}
        )

    def som_pak_header(self) -> re.Match[str] | None:
        return (
            _SOM_PAK_HEADER.fullmatch(" ".join(self.records[0].cells))
            if self.records and not self.headers
            else None
        )

    def som_pak(self) -> Table:
        width, extras, records = int(self.records[0].cells[0]), ("label", "weight", "fixed"), []
        for line, cells, _ in self.records[1:]:
            if len(cells) < width:
                raise InputError(
                    f"{self.source}, line {line} has {len(cells)} values, not {width}."
                )
            tags = dict(
                cell.split("=", 1)
                for cell in cells[width:]
                if cell.startswith(("weight=", "fixed="))
            )
            label = " ".join(
                cell for cell in cells[width:] if not cell.startswith(("weight=", "fixed="))
            )
            values = ["" if cell == "x" else cell for cell in cells[:width]]
            records.append(
                Record(line, [*values, label, tags.get("weight", ""), tags.get("fixed", "")])
            )
        named = len(self.comments.get("#n", ())) == width
        names = unique_names([*(self.comments["#n"] if named else default_names(width)), *extras])
        table = self.table(
            names, records, named=named, roles=dict(zip(names[width:], extras, strict=True))
        )
        frame = table.cells.drop(name for name in names[width:] if not table.cells[name].count())
        if names[-2] in frame.columns:
            frame = frame.with_columns(frame[names[-2]].fill_null("1"))
        return dataclasses.replace(table, cells=frame)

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
