from pathlib import Path

import polars as pl
import pytest

from hebbkit import InputError, read_table
from hebbkit.data.parts import Parts
from hebbkit.data.readers.files import scan_table


@pytest.fixture
def read():
    """Write text or bytes to a file, and read it as a table."""

    def read(content, name="t.csv", **options):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(name, **options)

    return read


@pytest.fixture
def both_ways(monkeypatch):
    """A column's numbers, or the error, which must be the same whole and in small parts."""

    def outcome(tables, name):
        try:
            return pl.concat(table.numbers(name, True) for table in tables()).to_list()
        except InputError as error:
            return str(error)

    def both_ways(content, name, **options):
        Path("t.csv").write_bytes(content.encode())
        whole = outcome(lambda: [read_table("t.csv", **options)], name)
        with monkeypatch.context() as patch:
            patch.setattr("hebbkit.data.parts.PART_VALUES", 200)
            parts = outcome(lambda: scan_table("t.csv", in_parts=Parts, **options), name)
        assert parts == whole
        return whole

    return both_ways
