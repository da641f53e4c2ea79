"""Formats that their own libraries read: cytometry's FCS, NetCDF, and libsvm."""

import io
import re
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
lazy from sklearn.datasets import load_svmlight_file

from hebbkit.core import checks
from hebbkit.core.errors import InputError
from hebbkit.data.frames import table_of
from hebbkit.data.names import unique_names
from hebbkit.data.readers.options import MAX_COLUMNS, File, Options, reading_as
from hebbkit.data.table import Table

MAX_CELLS = 1_000_000_000

# The standard names the clock Time. Miltenyi's HDR channels count events and volume.
_FCS_CLOCK = re.compile(r"(?i)time( ?(lsw|msw|\d|stamp|\(.*\)))?|hdr-t")
_FCS_COUNTER = re.compile(r"(?i)hdr-.*|event ?(#|no\.?|number|count)")
_OPEN_NETCDF = "import sys, netCDF4; netCDF4.Dataset(sys.argv[1])"


def text_kind(file: File) -> str | None:
    """The kind of a libsvm file, which only its ending tells: its pairs could be times of day."""
    return "libsvm" if Path(file.path).suffix.lower() in (".svm", ".libsvm") else None


def read_fcs(file: File, options: Options) -> Table:
    """Events on their linear scale, under each channel's marker if it has one. No compensation."""
    flowio = checks.extra("flowio", "fcs")
    path, which = Path(file.path), options.sheet
    with reading_as("FCS file", file.name, Exception):  # A damaged file fails in many ways.
        # The offset that this forgives is one byte too far, as some instruments write it.
        with warnings.catch_warnings(action="ignore"):
            sets = flowio.read_multiple_data_sets(str(path), ignore_offset_error=True)
        data = sets[int(which or 1) - 1]
        events, channels = data.as_array(), list(zip(data.pnn_labels, data.pns_labels, strict=True))
        if len(channels) != events.shape[1]:
            raise ValueError("its channels do not match its events.")
    names = unique_names(marker.strip() or channel for channel, marker in channels)
    cells = pl.DataFrame(events, names, orient="row")
    roles = {}
    for number, (name, (channel, _)) in enumerate(zip(names, channels, strict=True), 1):
        stated = data.text.get(f"p{number}type", "").lower()  # FCS 3.2 has this keyword.
        if stated == "time" or _FCS_CLOCK.fullmatch(channel.strip()):
            roles[name] = "time"
        elif stated in ("index", "classification") or _FCS_COUNTER.fullmatch(channel.strip()):
            roles[name] = "instrument's record"
    notes = (f"Read data set {which or 1} of {len(sets)}; --sheet chooses.",) * (len(sets) > 1)
    return Table(cells, file.name, notes=notes, roles=roles)


def read_netcdf(file: File, options: Options) -> Table:
    """A row for each step along a variable's first dimension, and a column for each grid point."""
    netcdf = checks.extra("netCDF4", "netcdf")
    path = Path(file.path)
    # A damaged header can crash the C library, so another process opens the file first.
    probe = [sys.executable, "-P", "-c", _OPEN_NETCDF, str(path)]
    if subprocess.run(probe, capture_output=True).returncode not in (0, 1):
        raise InputError(f"{file.name} is not a readable NetCDF file: its header is damaged.")
    with reading_as("NetCDF file", file.name, Exception), netcdf.Dataset(path) as data:
        field = _gridded_variable(data, options.sheet, file.name)
        checks.whole("The number of values", int(field.size), 1, MAX_CELLS)
        values = np.ma.filled(field[:].astype(np.result_type(field.dtype, np.float32)), np.nan)
        first, *grid = (
            np.asarray(data[d][:]) if d in data.variables else np.arange(n)
            for d, n in zip(field.dimensions, field.shape, strict=True)
        )
        axis, name = field.dimensions[0], field.name
        if "since" in getattr(clock := data.variables.get(axis), "units", ""):
            times = netcdf.num2date(first, clock.units, getattr(clock, "calendar", "standard"))
            first = np.array([str(time) for time in times])
    if values.ndim > 2 and grid[-2][0] < grid[-2][-1]:  # North at the top.
        values, grid[-2] = values[..., ::-1, :], grid[-2][::-1]
    grid = [points for points in grid if len(points) > 1]
    names = [
        " ".join([name, *(str(points[i]) for points, i in zip(grid, place, strict=True))])
        for place in np.ndindex(*map(len, grid))
    ]
    columns = dict(zip(unique_names(names), values.reshape(len(values), -1).T, strict=True))
    cells = table_of({axis: first, **columns}).cells
    image = (len(grid[0]), len(grid[1])) if len(grid) == 2 else None
    notes = (f"Read variable {name!r}.",)
    return Table(cells, file.name, notes=notes, image=image, roles={axis: "coordinate"})


def _gridded_variable(data: Any, wanted: str | None, source: str) -> Any:
    """The NetCDF variable that is `wanted`, or else the only one on a grid."""
    fields = {
        name: v
        for name, v in data.variables.items()
        if v.ndim > 1 and "bounds" not in name and "bnds" not in name
    }
    if not fields or (wanted is None and len(fields) > 1):
        raise InputError(
            f"Choose a gridded variable of {source} with --sheet; it has {list(fields)}."
        )
    return fields[checks.one_of("variable", wanted or next(iter(fields)), fields)]


def read_libsvm(file: File, options: Options) -> Table:
    """Lines of ``index:value`` pairs, with or without a label first."""
    text = Path(file.path).read_bytes()
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith(b"#")]
    labelled = bool(lines) and b":" not in lines[0].split()[0]
    content = b"\n".join(line if labelled else b"0 " + line for line in lines)
    with reading_as("libsvm file", file.name, ValueError, OverflowError):
        X, y = load_svmlight_file(io.BytesIO(content))
    checks.whole("The number of columns", X.shape[1], 1, MAX_COLUMNS)
    checks.whole("The number of cells", X.shape[0] * X.shape[1], 1, MAX_CELLS)
    cells = table_of(X.toarray()).cells
    cells = cells.with_columns(label=y) if labelled else cells
    return Table(cells, file.name, named=False, roles={"label": "label"})
