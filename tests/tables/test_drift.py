"""Drift by column, and in the clusters' shares."""

import dataclasses
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hebbkit as hk
from hebbkit.data.parts import Parts
from tests.stored import survey

NUMERIC = ["age", "income", "gain", "spend", "visits"]


def customers(rng, n, young=0.5):
    return pl.DataFrame(
        {
            "age": np.where(rng.random(n) < young, 25, 60) + rng.normal(0, 3, n),
            "income": rng.lognormal(10, 1.5, n),
            "gain": rng.normal(0, 4, n),
            "spend": rng.lognormal(3, 1, n) * (rng.random(n) < 0.5),
            "visits": rng.poisson(3, n) / 10,
            "member": rng.random(n) < 0.01,
        }
    )


def drifted(model, table):
    return model.column_drift(table).filter("drifted")["feature"].to_list()


@pytest.mark.parametrize(
    ("scale", "has_record"),
    [("auto", True), ("none", True), ("standard", True), ("standard", False), ("robust", False)],
)
def test_a_column_in_other_units_is_named_and_fresh_rows_are_not(rng, scale, has_record):
    model = hk.TableMap(scale=scale, random_state=0).fit(customers(rng, 3000))
    if not has_record:  # A file in format 1 has no percentiles.
        model.table_ = dataclasses.replace(model.table_, known={}, percentiles={})
    for size in (1, 5, 20, 100, 5000):
        assert drifted(model, customers(rng, size)) == []
    fresh = customers(rng, 200)
    assert drifted(model, fresh.cast(pl.Float32)) == []
    for name in NUMERIC:
        for factor in (1000, 0.001):
            assert drifted(model, fresh.with_columns(pl.col(name) * factor)) == [name]


@pytest.mark.parametrize("name", ["survey-default", "survey-encoded", "survey-robust"])
def test_a_model_in_format_1_names_the_column_too(name):
    model = hk.load(Path(__file__).parents[1] / f"stored_models/format-1/{name}.safetensors")
    fresh = pl.DataFrame(survey(200, start=9000))
    assert drifted(model, fresh) == []
    for factor in (1000, 0.001):
        for column in ("income", "signal"):
            assert drifted(model, fresh.with_columns(pl.col(column) * factor)) == [column]


def test_shifts_and_mixes_count_and_parts_add_up(rng):
    def table(n, north):
        region = rng.choice(["north", "south"], n, p=[north, 1 - north])
        return customers(rng, n).with_columns(region=region)

    model = hk.TableMap(encode=["region"], random_state=0).fit(table(3000, 0.3))
    assert drifted(model, table(1000, 0.3)) == []
    new = table(1000, 0.9).with_columns(pl.col("gain") + 5, spend=None)
    assert set(drifted(model, new)) == {"gain", "region=north", "region=south"}
    found = model.column_drift(new)
    assert found.filter(feature="spend")["known"].item() == 0
    assert found.filter(feature="region=north")["typical"].item() == pytest.approx(0.9, abs=0.03)
    assert_frame_equal(model.column_drift(Parts.of(new, 170)), found)


def test_the_change_in_the_clusters_shares(rng):
    model = hk.TableMap(columns=["age"], n_clusters=2, random_state=0).fit(customers(rng, 2000))
    new = customers(rng, 1000, young=0.9)
    found = model.cluster_drift(new)
    assert found["rows"].to_list() == np.bincount(model.predict_cluster(new)).tolist()
    assert found["change"].sort().to_list() == pytest.approx([-0.4, 0.4], abs=0.05)


def test_apply_warns_of_a_column_in_thousands(hebbkit, rng):
    customers(rng, 2000).write_csv("t.csv")
    fresh = customers(rng, 500)
    fresh.write_csv("fresh.csv")
    fresh.with_columns(pl.col("income") / 1000).write_csv("thousands.csv")
    hebbkit("map t.csv --clusters 3 --out m")
    said = hebbkit("apply m/model.safetensors fresh.csv")
    assert "Warning" not in said
    assert "Shares of the rows, from training to now: cluster " in said
    said = hebbkit("apply m/model.safetensors thousands.csv")
    assert "Warning: income is about 1,000 times smaller than in training" in said
