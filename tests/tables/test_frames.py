"""Frames of any library keep their types, and categories match by value."""

import multiprocessing
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import hebbkit as hk
from hebbkit.core.errors import UnseenCategoryWarning
from hebbkit.data.door import as_table


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        {"x": rng.normal(size=90), "floor": np.arange(90) % 3, "owner": np.arange(90) % 4 == 0}
    )


@pytest.mark.filterwarnings("error::hebbkit.core.errors.UnseenCategoryWarning")
def test_categories_match_by_value(frame):
    frame.to_csv("t.csv", index=False)
    Path("capitals.csv").write_text(Path("t.csv").read_text().upper())
    forms = [
        frame,
        frame.astype({"floor": float, "owner": int}),
        frame.astype({"floor": "category", "owner": "boolean"}),
        frame.astype({"floor": "Int64", "owner": object}),
        frame.assign(floor=frame.floor.map("{:.2f}".format)),
        hk.read_table("t.csv"),
        hk.read_table("capitals.csv"),
    ]
    for first in forms:
        model = hk.TableMap((3, 3), encode=["floor", "owner"], random_state=0).fit(first)
        assert next(iter(model.table_.categories.values())) == ["0", "1", "2"]
        for second in forms:
            assert_array_equal(model.predict(second), model.labels_)


def test_categories_that_differ_as_text_stay_apart():
    table = {"version": ["1.1", "1.10", "01", "1", "1,000", "a", "A"]}
    model = hk.TableMap((1, 6), encode=["version"]).fit(table)
    assert_array_equal(model.table_.matrix(as_table(table)).sum(axis=0), np.ones(7))


def test_an_unseen_category_is_reported_as_that(hebbkit, frame):
    frame.to_csv("t.csv", index=False)
    hebbkit("map t.csv --encode floor --out m")
    new = frame.assign(floor=[7, 7, None, *frame.floor[3:]])
    new.to_csv("new.csv", index=False)
    said = hebbkit("apply m/model.safetensors new.csv")
    assert "floor (1)" in said
    assert "of floor that the model has not seen, left out of distances in 2 rows: '7.0'" in said
    with pytest.warns(UnseenCategoryWarning, match="'floor'"):
        hk.load("m/model.safetensors").predict(new)


def test_categories_of_numbers_are_not_measurements(frame):
    frame = frame.astype({"floor": "category"})
    frame.to_parquet("t.parquet")
    digits = pl.DataFrame(
        {"x": frame.x, "floor": pl.Series(frame.floor.astype(str), dtype=pl.Enum(["0", "1", "2"]))}
    )
    for table in (frame, "t.parquet", pa.table(frame), digits, digits.to_pandas()):
        assert hk.TableMap().fit(table).roles_["floor"] == "category"


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (pd.Series(np.arange(4).astype("M8[s]")), pl.Datetime),
        (np.arange(4).astype("M8[D]"), pl.Date),
        (pd.Series(np.arange(4).astype("m8[s]")), pl.Duration),
        (pd.Series(pd.date_range("2025-01-01", periods=4, tz="Europe/Oslo")), pl.Datetime),
        (pd.Series(pd.period_range("2025-01", periods=4, freq="M")), pl.String),
        (pd.Series([2**60 + 1, None, 3, 4], dtype="Int64"), pl.Int64),
        (pd.Series([1.125, None, pd.NA, 4], dtype=object), pl.Float64),
        ([Decimal("1.125"), 2, np.float32(3), None], pl.Float64),
        (pd.Series(["a", None, np.nan, "b"]), pl.String),
    ],
    ids=str,
)
def test_cells_keep_their_type(cells, dtype):
    columns = {"it": cells, "x": [1.5, 2, 7, 4]}
    rows = hk.TableMap().fit(columns).row_table(columns)
    assert rows["it"].dtype == dtype
    assert rows["it"].null_count() == pd.isna(pd.Series(cells)).sum()
    assert dtype != pl.Int64 or rows["it"][0] == 2**60 + 1


def test_numbers_among_text_are_not_parsed_again():
    table = as_table(pd.DataFrame({"x": [1.125, "2,5", "3,25"]}))
    assert table.numbers("x").to_list() == [1.125, 2.5, 3.25]


@pytest.mark.parametrize("kind", [hk.TableMap, hk.SOM])
@pytest.mark.parametrize("convert", [pa.table, lambda frame: pl.from_pandas(frame).lazy()])
def test_arrow_tables_and_lazy_frames(frame, kind, convert):
    frame = frame.astype(float)
    wanted, found = (kind(random_state=0).fit(X) for X in (frame, convert(frame)))
    assert_array_equal(found.predict(convert(frame)), wanted.labels_)
    hk.report(found, convert(frame), "report.html")


def test_names_that_look_like_patterns(hebbkit, rng):
    names = ["^a$", "*", "^.*$", "^kind$", "^note$"]
    rows = [f"{n % 7 or ''},{rng.random()},{n % 5} kg,k{n % 2},=n{n}" for n in range(40)]
    Path("t.csv").write_text("\n".join([",".join(names), *rows]))
    hebbkit("map t.csv t.csv --out m --impute --encode ^kind$ --log * --export som_pak")
    assert hk.load("m/model.safetensors").columns_ == names[:4]
    for result in ("rows", "imputed"):
        assert pl.read_csv(f"m/{result}.csv").columns[:5] == names


def test_serial_numbers_and_codes_are_carried(rng):
    table = {
        "Sample Number": rng.permutation(np.arange(90) % 40 + 1),
        "no": np.arange(90) % 30 + 1,
        "zip.code": rng.choice([10115, 80331, 50667], 90),
        "created_at": rng.integers(45_000, 46_000, 90),
        "NO": rng.permutation(400)[:90],
        "copy number": rng.integers(5, size=90),
        "body mass index": rng.integers(18, 35, 90),
    }
    assert hk.TableMap().fit(table).columns_ == ["NO", "copy number", "body mass index"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_the_remedy_at_once(frame):
    model = hk.TableMap().fit(frame)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        answer = pool.apply_async(model.predict, [frame])
        with pytest.raises(hk.InputError, match=r"get_context\('spawn'\)"):
            answer.get(30)
