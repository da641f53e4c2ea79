"""One table gives one map, however it is stored, and whether it is read whole or in parts."""

import csv
import gzip
import io
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.data.readers.files import scan_table

WORDS = ["São Paulo", '12" pipe', "a, b; c", "two\r\nlines", ' "quoted"', "tab\there", "x|y"]
KINDS = {
    "real": lambda rng, n: (rng.normal(size=n) * 10.0 ** rng.integers(-2, 7)).round(5).tolist(),
    "thousandths": lambda rng, n: (rng.integers(1000, 99_999, n) / 1000).tolist(),
    "count": lambda rng, n: rng.integers(-5, 10 ** rng.integers(1, 7), n).tolist(),
    "flag": lambda rng, n: (rng.random(n) < 0.4).tolist(),
    "day": lambda rng, n: (np.datetime64("2020-01-01") + rng.integers(2000, size=n)).tolist(),
    "words": lambda rng, n: rng.choice(WORDS, n).tolist(),
    "group": lambda rng, n: rng.integers(3, size=n).tolist(),
}
DIALECTS = [(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", "."), (";", ".")]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_rows = draw(st.integers(30, 120))
    # The first column shows the decimal mark, without which some dialects are rightly in doubt.
    columns = {"size": (rng.integers(10_000, size=n_rows) / 100 + 0.01).round(2).tolist()}
    for place, kind in enumerate(
        draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5))
    ):
        gaps = rng.random(n_rows) < draw(st.sampled_from([0, 0, 0.1]))
        cells = zip(KINDS[kind](rng, n_rows), gaps, strict=True)
        columns[f"{kind} {place}"] = [None if gap else cell for cell, gap in cells]
    return columns


def write_text(columns, path, draw):
    separator, mark = draw(st.sampled_from(DIALECTS))
    missing = draw(st.sampled_from(["", "NA", "#N/A"]))

    def spelt(cell):
        if isinstance(cell, float):
            return str(cell).replace(".", mark)
        return missing if cell is None else cell

    writer = csv.writer(
        text := io.StringIO(),
        delimiter=separator,
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    writer.writerows([["Survey of 2025"], []] * draw(st.booleans()))
    writer.writerow(columns)
    writer.writerows(map(spelt, row) for row in zip(*columns.values(), strict=True))
    data = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"])))
    path.write_bytes(gzip.compress(data) if draw(st.booleans()) else data)


def write_workbook(columns, path):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for place, (name, cells) in enumerate(columns.items()):
            sheet.write_column(1, 1 + place, [name, *cells])


@settings(max_examples=settings().max_examples // 2)
@given(tables(), st.data())
def test_every_form_of_a_table_gives_the_same_map(columns, data):
    def fitted(X):
        encoded = [name for name in columns if name.startswith("group")]
        return hk.TableMap((3, 4), encode=encoded, random_state=0).fit(X)

    frame = pl.DataFrame(columns)
    wanted = fitted(frame)
    with tempfile.TemporaryDirectory() as name:
        paths = [
            Path(name, file) for file in ("a.csv", "b.csv", "c.xlsx", "d.parquet", "e.parquet")
        ]
        write_text(columns, paths[0], data.draw)
        write_text(columns, paths[1], data.draw)
        write_workbook(columns, paths[2])
        frame.write_parquet(paths[3], row_group_size=25)
        pd.DataFrame(columns, np.arange(len(frame)) ** 2).to_parquet(paths[4])
        forms = [columns, pd.DataFrame(columns), frame.to_arrow(), *map(hk.read_table, paths)]
        with mock.patch("hebbkit.data.parts.PART_VALUES", 500):
            forms += [scan_table(path, in_parts=Parts) for path in paths]
        assert len(forms[-5].sources) > 1
        for form in forms:
            found = fitted(form)
            assert {name: found.roles_[name] for name in columns} == wanted.roles_
            assert found.prototype_names_ == wanted.prototype_names_
            assert_allclose(found.codebook_, wanted.codebook_, atol=1e-8)
            assert_array_equal(wanted.predict(form), wanted.labels_)


@pytest.mark.parametrize("seed", range(20))
def test_two_columns_give_the_same_map_in_parts(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(rng.normal(size=(300, 2)) @ rng.normal(size=(2, 2)))
    frame.write_parquet("t.parquet")
    monkeypatch.setattr("hebbkit.data.parts.PART_VALUES", 2000)
    forms = frame, scan_table("t.parquet", in_parts=Parts)
    whole, parts = (hk.TableMap((4, 5), random_state=0).fit(form) for form in forms)
    assert_allclose(parts.codebook_, whole.codebook_, atol=1e-9)
