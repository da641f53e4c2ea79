"""The files of SOM_PAK (.dat, .cod) and of ESOM and somoclu (.lrn, .wts, .bm, .umx)."""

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
from hebbkit.data.names import default_names
from hebbkit.data.readers.options import File
from hebbkit.data.readers.som_text import SomText
from hebbkit.maps.neighbourhood import Bubble, Neighbourhood
from hebbkit.maps.som import SOM

_LATTICES = {"hexa": "hex", "rect": "rect"}
_SOM_PAK_LINE = 10_000  # characters, the most that SOM_PAK reads


def read_codebook(path: str | os.PathLike[str], *, shifted: str = "odd", **settings: Any) -> SOM:
    """A map from a SOM_PAK .cod or an ESOM .wts file.

    Parameters
    ----------
    path : path
    shifted : {"odd", "even"}
        Which rows of a hexagonal map the source shifted. If it was the even ones, as in R's
        kohonen, the columns are mirrored so that the neighbours stay the same.
    **settings
        Those of `SOM`. Neither format records wrapping, nor .wts the lattice (by default "rect").

    Returns
    -------
    SOM
    """
    lines = SomText(File(Path(path), str(path)))
    names = None
    if header := lines.som_pak_header():
        if not header[2]:
            raise InputError(f"{path} has no lattice and size in its header, so it is not a map.")
        table, shape = lines.som_pak(), [int(header[4]), int(header[3])]
        features = table.names[: int(header[1])]
        values = table.matrix(features)
        names = features if table.named else None
        settings.setdefault("lattice", _LATTICES[header[2].lower()])
        settings.setdefault("neighbourhood", (header[5] or "gaussian").lower())
    else:
        values = lines.matrix(lines.counts(1, 1)[0])
        shape = lines.counts(0, 2)
        settings.setdefault("lattice", "rect")
    if len(values) != shape[0] * shape[1]:
        raise InputError(f"{path} says {shape[0]} x {shape[1]} units, but holds {len(values):,}.")
    sheet = values.reshape(*shape, -1)
    if one_of("shifted", shifted, ("odd", "even")) == "even" and settings["lattice"] == "hex":
        sheet = sheet[:, ::-1]
    som = SOM.from_codebook(sheet, **settings)
    if names:
        som.feature_names_in_ = np.array(names, object)
    return som


def read_winners(path: str | os.PathLike[str]) -> Array:
    """Each record's unit, from an ESOM .bm file."""
    lines = SomText(File(Path(path), str(path)))
    index, row, column = lines.matrix(3).astype(int).T
    units = np.where(row < 0, -1, row * lines.counts(0, 2)[1] + column)
    return np.asarray(units[np.argsort(index)])


def read_u_matrix(path: str | os.PathLike[str]) -> Array:
    """The (rows, columns) heights in an ESOM .umx file."""
    lines = SomText(File(Path(path), str(path)))
    return lines.matrix(lines.counts(0, 2)[1])


def write_codebook(som: SOM, path: str | os.PathLike[str]) -> None:
    """Write `codebook_` as .cod or .wts, `labels_` as .bm, or the U-matrix as .umx.

    A `TableMap`'s codebook is in scaled units, so other programs need rows scaled the same way.

    Parameters
    ----------
    som : SOM or TableMap
    path : path
        Its suffix decides what is written.
    """
    (rows, columns), width = som.grid_.shape, som.codebook_.shape[1]
    size = f"%{rows} {columns}"
    suffix = one_of("The suffix", Path(path).suffix.lower(), (".cod", ".wts", ".bm", ".umx"))
    if suffix == ".cod":
        lattice = "hexa" if som.grid_.lattice == "hex" else "rect"
        kind = "bubble" if Neighbourhood.of(som.neighbourhood) == Bubble() else "gaussian"
        header = f"{width} {lattice} {columns} {rows} {kind}\n{_names(som.prototype_names_)}"
        values = som.codebook_
    elif suffix == ".wts":
        header, values = f"{size}\n%{width}", som.codebook_
    elif suffix == ".bm":
        som.map_.require_training()
        units = som.labels_
        header = f"{size}\n%{len(units)}"
        values = np.column_stack([np.arange(len(units)), *np.divmod(units, columns)])
    else:
        header, values = size, som.u_matrix()
    _write(path, header, pl.DataFrame(values, orient="row"))


def write_data(X: Array, path: str | os.PathLike[str], names: list[str] | None = None) -> None:
    """Write rows as SOM_PAK .dat, with x for a missing value, or as ESOM .lrn."""
    frame = pl.DataFrame(np.asarray(X, float), orient="row", nan_to_null=True)
    names = names or default_names(np.shape(X)[1])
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
        rounded = frame
        if digits:
            rounded = frame.select(pl.all().round_sig_figs(digits).cast(pl.Float32))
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
