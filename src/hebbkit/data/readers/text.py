"""Bytes to text."""

from pathlib import Path

import charset_normalizer

from hebbkit.core.errors import InputError


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with plain line endings."""
    require_file(path)
    return decode(path.read_bytes(), encoding, str(path))


def require_file(path: Path) -> None:
    """Refuse what is not a file."""
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "is not a plain file"
        raise InputError(f"{path} {what if path.exists() else 'does not exist'}.")


def decode(data: bytes, encoding: str | None, source: str) -> str:
    """As `read_text`, for bytes that errors call `source`."""
    text = characters(data, encoding, source)[0].removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
    if "\0" in text:
        raise InputError(f"{source} is not text. Check its kind and encoding.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def characters(data: bytes, encoding: str | None, source: str) -> tuple[str, str]:
    """The characters just as they are, and the encoding that they were in."""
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
    if match is None:
        raise InputError(
            f"{source} is not text in {' or '.join(choices)}. Name its encoding (--encoding)."
        )
    return str(match), match.encoding.replace("_", "-")
