"""NumPy files as tables. Images become rows of pixels."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.threads import spans
from hebbkit.data.frames import table_of
from hebbkit.data.readers.options import (
    Contents,
    File,
    Options,
    Part,
    reading_as,
    require_few_columns,
    rows_per_part,
    size_of,
)
from hebbkit.data.table import Table


def open_array(file: File, options: Options) -> Contents:
    """A NumPy file, in stretches of rows."""
    array = _mapped(file)
    width = len(array.dtype.names or ()) or array[0].size
    require_few_columns(width, file.name)
    text_bytes = 0 if array.dtype.kind in "biuf" else array[:1].nbytes
    parts = []
    for rows in spans(len(array), rows_per_part(width, text_bytes)):
        read = partial(_read, file, options, rows)
        parts.append(Part(read, rows.stop - rows.start, read if text_bytes else None))
    size = size_of(len(array), width, text_bytes * len(array))
    return Contents(parts, size, partial(_read, file, options, slice(0, None)))


def _mapped(file: File) -> Array:
    with reading_as("NumPy array", file.name, Exception):  # A damaged header fails in many ways.
        array: Array = np.lib.format.open_memmap(Path(file.path), mode="r")
    if not array.size or not array.ndim:
        raise InputError(f"{file.name} has no rows.")
    return array


def _read(file: File, options: Options, rows: slice) -> Table:
    array = _mapped(file)[rows]
    cells = array if array.dtype.names else np.array(array.reshape(len(array), -1), order="F")
    table = table_of(cells)
    image = array.shape[1:] if array.ndim == 3 else None
    return replace(
        table, source=file.name, image=image, decimal=options.decimal, first_row=rows.start
    )
