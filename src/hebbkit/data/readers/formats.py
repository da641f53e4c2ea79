"""What kind of file this is, by its first bytes, and what is inside it if it is packed."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import IO, Any

from hebbkit.core.errors import InputError
from hebbkit.data.readers.options import File, reading_as

_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x08\x10-\x1f]",
    "npy": rb"\x93NUMPY",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "fcs": rb"FCS\d\.\d",
    "netcdf": rb"CDF[\x01\x02\x05]|\x89HDF",
    "zip": rb"PK\x03\x04",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
}
_UNREADABLE = {
    "JSON": rb'(\xef\xbb\xbf)?\s*(\{\s*"[^"]*"\s*:|\[\s*[\[{])',
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|meta)",
    "a PDF document": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*",
    "an SQLite database": rb"SQLite format 3\x00",
    "an Arrow or Feather file": rb"ARROW1",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "a Python pickle, which is never opened": rb"\x80[\x02-\x05]",
    "a MATLAB file": rb"MATLAB \d",
    "an SPSS file": rb"\$FL[23]",
    "a model or other safetensors file": rb'(?s).{4}\x00{4}\{"',
}
_PROMISES = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet file"),
    **dict.fromkeys((".npy", ".npz"), "NumPy array"),
    **dict.fromkeys((".nc", ".nc4"), "NetCDF file"),
    ".fcs": "FCS file",
}
_DECOMPRESSORS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MOST_NESTED = 3
_BAD_PACKING = (zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_DAMAGE = (*_BAD_PACKING, OSError, EOFError, RuntimeError, ValueError)


class Temporary(os.PathLike[str]):
    """A copy of a stream on disk, which lasts as long as this object."""

    def __init__(self, content: IO[bytes], suffix: str = "") -> None:
        descriptor, self._path = tempfile.mkstemp(suffix, "hebbkit-")
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as copy:
            shutil.copyfileobj(content, copy)

    def __fspath__(self) -> str:
        return self._path


def identified(file: File, member: str | None) -> tuple[str, File]:
    """The kind of a file, such as "parquet" or "text", and the file, unpacked if need be.

    `member` chooses among the files in a zip archive, or the arrays in a ``.npz`` file.
    """
    for _ in range(_MOST_NESTED):
        kind = _kind(file)
        if kind != "zip" and kind not in _DECOMPRESSORS:
            return kind, file
        path = Path(file.path)
        with reading_as(_PROMISES.get(path.suffix.lower(), f"{kind} file"), file.name, *_DAMAGE):
            if kind == "zip":
                with zipfile.ZipFile(path) as archive:
                    if _WORKBOOK_MEMBERS & set(archive.namelist()):
                        return "workbook", file
                    chosen = _chosen(archive, member, file.name)
                    with archive.open(chosen) as content:
                        file = File(Temporary(content, PurePath(chosen).suffix), file.name)
            else:
                with _DECOMPRESSORS[kind](path) as content:
                    file = File(Temporary(content, path.with_suffix("").suffix), file.name)
    raise InputError(f"{file.name} is packed several times over. Unpack it first.")


def _kind(file: File) -> str:
    start = file.opening(4096)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return kind
    for what, signature in _UNREADABLE.items():
        if re.match(signature, start):
            raise InputError(f"{file.name} is {what}. Save its table as CSV or Parquet.")
    if start and (promised := _PROMISES.get(Path(file.path).suffix.lower())):
        is_text = not re.search(rb"[\x00-\x08]", start) or start.startswith(b"\xff\xfe")
        found = "It is plain text, such as CSV; rename it to end in .csv" if is_text else None
        raise InputError(f"{file.name} is not a readable {promised}. {found or 'It is damaged'}.")
    return "text"


def _chosen(archive: zipfile.ZipFile, wanted: str | None, source: str) -> str:
    members = {
        name.removesuffix(".npy"): name
        for name in archive.namelist()
        if not name.endswith("/") and not name.startswith("__MACOSX/")
    }
    if len(members) == 1:
        return next(iter(members.values()))
    if wanted in members:
        return members[wanted]
    if {"indptr", "format"} <= members.keys():
        raise InputError(
            f"{source} is a sparse matrix. Pass scipy.sparse.load_npz of it to a model."
        )
    shown = ", ".join(map(repr, list(members)[:20])) or "nothing"
    raise InputError(f"{source} is an archive that holds {shown}. Choose one with --sheet.")
