"""Which rows a page holds, and how exactly."""

import datetime
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hebbkit as hk
from hebbkit.core.words import brief_names
from hebbkit.data.parts import Parts
from hebbkit.maps.grid import Grid
from hebbkit.reports.packing import pack_numbers
from hebbkit.views.maps import cluster_colours
from tests.reports.pages import data_of, unpacked


def held(model, X, **options):
    hk.report(model, X, "r.html", **options)
    data = data_of("r.html")
    data["numbers"] = np.cumsum(data["sheet"]["steps"]).astype(int) - 1
    data["columns"] = {column["name"]: column for column in data["sheet"]["columns"]}
    return data


@given(
    arrays(st.sampled_from([np.float64, np.float32]), st.integers(0, 70)),
    st.one_of(st.none(), st.integers(0, 9)),
)
def test_numbers_are_packed_exactly(values, decimals):
    if decimals is not None:
        values = np.round(np.clip(values, -1e6, 1e6), decimals)
    assert_array_equal(unpacked(pack_numbers(values)).astype(values.dtype), values)


def test_a_sample_is_fair_has_every_unit_and_unusual_row_and_is_the_same_in_parts(
    blobs, monkeypatch
):
    monkeypatch.setattr("hebbkit.reports.held.MOST_ROWS", 1000)
    model = hk.SOM((5, 5), random_state=0).fit(blobs)
    whole, parts = (held(model, X) for X in (blobs, Parts.of(blobs, 700)))
    numbers = whole["numbers"]
    assert_array_equal(parts["numbers"], numbers)
    assert_array_equal(whole["columns"]["x3"]["values"], blobs[numbers, 3])
    assert 800 <= len(numbers) <= 1000
    unusual = np.flatnonzero(model.anomaly_score(blobs) > model.anomaly_threshold(0.01))
    assert set(unusual) <= set(numbers[whole["unusual"].astype(int)])
    assert (np.bincount(model.labels_[numbers], None, 25) >= model.hits().ravel().clip(0, 4)).all()
    assert_allclose(np.bincount(np.setdiff1d(numbers, unusual) // 1000), 800 / 6, atol=8)


def test_long_texts_are_whole_and_fewer_rows_are_held(rng, monkeypatch):
    monkeypatch.setattr("hebbkit.reports.held.MOST_TEXT", 100_000)
    table = pl.DataFrame(
        {"a": rng.random(2000), "essay": [f"{n} words " * 50 for n in range(2000)]}
    )
    table = table.with_columns(same=pl.lit("again " * 50))
    model = hk.TableMap((3, 3), random_state=0).fit(table)
    whole, parts = (held(model, X) for X in (table, Parts.of(table, 300)))
    assert_array_equal(parts["numbers"], whole["numbers"])
    assert 130 < len(whole["numbers"]) < 200
    assert whole["columns"]["essay"]["texts"] == table["essay"][whole["numbers"]].to_list()


def test_numbers_are_rounded_only_to_fit_and_the_page_says_so(rng, monkeypatch):
    table = {
        "latitude": rng.normal(51.5, 0.001, 4000),
        "trace": np.exp(rng.normal(0, 3, 4000)),
        "pence": rng.integers(10**9, size=4000) // 10 * 10 % 7919 * 10**5 + 1,
    }
    model = hk.TableMap((3, 3), random_state=0).fit(table)
    for name, column in held(model, table)["columns"].items():
        assert_array_equal(column["values"], table[name])
    monkeypatch.setattr("hebbkit.reports.sheet.MOST_CHARACTERS", 50_000)
    columns = held(model, table)["columns"]
    assert "it rounds latitude, trace to about" in Path("r.html").read_text(encoding="utf-8")
    assert_allclose(columns["latitude"]["values"], table["latitude"], rtol=0, atol=1e-7)
    assert_allclose(columns["trace"]["values"], table["trace"], rtol=0.02)
    assert_array_equal(columns["pence"]["values"], table["pence"])


def test_carried_cells_keep_their_spelling_even_if_a_late_part_has_words(rng):
    table = pl.DataFrame(
        {
            "a": rng.random(40),
            "code": [str(n) for n in range(39)] + ["007"],
            "late": [f"{n}.50" for n in range(39)] + ["plenty"],
            "huge": [2**60 + n for n in range(40)],
            "when": [datetime.datetime(2024, 1, 1, n // 2) for n in range(40)],
        }
    )
    model = hk.TableMap((2, 2), columns=["a"], random_state=0).fit(table)
    columns = held(model, Parts.of(table, 15))["columns"]
    assert columns["code"]["texts"][-1] == "007"
    assert columns["late"]["texts"] == table["late"].to_list()
    assert columns["huge"]["texts"] == table["huge"].cast(str).to_list()
    assert columns["when"]["texts"][1] == "2024-01-01T01:00:00.000000"


def test_very_wide_sparse_rows_keep_their_first_columns(rng, monkeypatch):
    monkeypatch.setattr("hebbkit.reports.held.MOST_COLUMNS", 30)
    X = sparse.random_array((200, 500), density=0.05, format="csr", rng=rng)
    columns = held(hk.SOM((3, 3), random_state=0).fit(X), X)["columns"]
    assert_array_equal([column["values"] for column in columns.values()], X[:, :30].toarray().T)
    assert "no room for 470 more columns" in Path("r.html").read_text(encoding="utf-8")


def test_the_wine_report_is_small(hebbkit):
    hebbkit("map --example wine --out w")
    assert Path("w/report.html").stat().st_size < 2e6


@pytest.mark.parametrize("lattice", ["hex", "rect"])
def test_touching_clusters_differ_in_colour(lattice, rng):
    grid = Grid((20, 20), lattice)
    centres = grid.positions[rng.choice(400, 60, replace=False)]
    labels = np.linalg.norm(grid.positions[:, None] - centres, axis=2).argmin(axis=1)
    a, b = labels[grid.edges].T
    colours = cluster_colours(grid, labels)
    assert (colours[a] != colours[b])[a != b].all()
    assert len(set(cluster_colours(grid, labels % 12))) == 12


def test_a_drawn_plane_follows_the_learned_scale(rng):
    table = {"Ni": np.exp(rng.normal(0, 2.5, 2000)), "b": rng.normal(size=2000)}
    model = hk.TableMap(transforms={"Ni": "log"}, random_state=0).fit(table)
    cells = hk.plot.plane(model, "Ni").collections[0]
    assert_allclose(cells.get_array(), model.prototypes_[:, 0])
    assert 0.35 < np.ma.median(cells.norm(cells.get_array())) < 0.65


@given(st.lists(st.lists(st.sampled_from(["a ", "rather long words ", "b_"]), max_size=6)))
def test_brief_names_still_differ(names):
    briefs = brief_names(map("".join, names))
    assert len(set(briefs.values())) == len(briefs)


def test_a_file_of_clusters_serves_only_its_own_map(blobs, hebbkit):
    model, other = (hk.SOM((4, 4), n_epochs=n, random_state=0).fit(blobs) for n in (9, 10))
    hk.save(model.name_clusters({0: "old"}), "m")
    hk.save(other, "other")
    good = held(model, blobs)["cluster_file"] | {"names": ["few", "many"], "units": [0] + [1] * 15}
    before = Path("m").read_bytes()
    for saved, message in [
        ([], "not a file of clusters"),
        (good | {"format": 2}, "later version"),
        (good | {"units": [0, 1]}, "damaged"),
        (good | {"units": [2] * 16}, "damaged"),
        (good | {"names": ["a", "a "]}, "the same name"),
        (good, "'old'"),
    ]:
        Path("c.json").write_text(json.dumps(saved))
        assert message in hebbkit("clusters m --from c.json", 1)
        assert Path("m").read_bytes() == before
    assert "another map" in hebbkit("clusters other --from c.json", 1)
    hebbkit("clusters m --from c.json --overwrite")
    assert hk.load("m").cluster_names_ == ["many", "few"]
    assert hk.load("m").unit_clusters_.tolist() == [1] + [0] * 15


def test_extract_names_what_is_wrong(hebbkit):
    Path("units.csv").write_text("som_unit\n3\n")
    Path("rows[1].csv").write_text("a,som_unit\n007,3\n1.50,4\n")
    assert "Wrote 1 row to" in hebbkit("extract rows[1].csv units.csv --out o.csv")
    assert Path("o.csv").read_text() == "a,som_unit\n007,3\n"
    Path("t.csv").write_text("a,b\n1,2\n")
    assert "with a column som_unit" in hebbkit("extract t.csv units.csv --out p.csv", 1)
    assert "no column 'som_unit'" in hebbkit("extract o.csv t.csv --out p.csv", 1)
    assert "none.csv" in hebbkit("extract none.csv units.csv --out p.csv", 1)
    assert "would destroy" in hebbkit("extract o.csv units.csv --out o.csv --overwrite", 1)
    assert not Path("p.csv").exists()


def test_rows_in_parquet_are_extracted_by_the_command_in_the_report(hebbkit):
    hebbkit("map --example iris --parquet --no-rows --out .")
    rows = pl.read_parquet("rows.parquet")
    rows.select("som_unit").head(2).write_csv("selected-units.csv")
    page = Path("report.html").read_text(encoding="utf-8")
    hebbkit("extract " + page.split("<pre>hebbkit extract ")[1].split("<")[0])
    wanted = rows.filter(pl.col("som_unit").is_in(rows["som_unit"].head(2).to_list()))
    assert pl.read_parquet("selected-units-rows.parquet").equals(wanted)
