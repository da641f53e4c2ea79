"""Bytes to text."""

from pathlib import Path

import charset_normalizer

from hebbkit.core.errors import InputError


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """A file's text with plain line endings, and the encoding that it was read in."""
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}.")
    return decode(path.read_bytes(), encoding, str(path))


def decode(data: bytes, encoding: str | None, source: str) -> tuple[str, str]:
    """As `read_text`, for bytes that errors call `source`."""
    # Wider guessing mistakes short Western files for others, so those need `encoding`.
    choices = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=choices,
        threshold=10,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    # Its own ranking can put cp1252 above valid UTF-8.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            f"{source} is not text in {' or '.join(choices)}. Check its kind and encoding."
        )
    text = str(match).removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
    return text.replace("\r\n", "\n").replace("\r", "\n"), match.encoding.replace("_", "-")
