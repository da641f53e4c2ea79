"""What sets a cluster apart, why a row is unusual, and the carried columns by cluster."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.reports.reasons import number


def listed(model, X, table_id, tmp_path):
    """The text of each row of one of the report's tables."""
    hk.report(model, X, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    rows = page.split(f'id="{table_id}"')[1].split("</table>")[0].split("<tr>")[2:]
    return [" ".join(re.sub("<.*?>", " ", row).split()) for row in rows]


@pytest.fixture
def two_groups(rng):
    group = np.arange(423) < 123
    return pl.DataFrame({name: rng.normal(10, 1, 423) + 8 * group for name in "abc"})


def test_profiles_rank_on_the_learned_scale_and_show_the_users_units(rng):
    halo = np.arange(1000) < 200
    table = {name: np.exp(rng.normal(0, 0.5, 1000) + 4 * halo) for name in ("Ni", "Cu", "Co")}
    for values in table.values():
        values[-3:] = 3000  # In raw units, these few would hide the halo.
    table["S"] = rng.normal(900, 100, 1000) + 150 * halo
    model = hk.TableMap(transforms="log", n_clusters=2, random_state=0).fit(table)
    profile = model.cluster_profile(table)
    assert profile.columns[:6] == ["cluster", "rows", "feature", "mean", "overall", "deviations"]
    assert set(profile.filter(cluster=1)["feature"][:3]) == {"Ni", "Cu", "Co"}
    nickel = profile.filter(cluster=1, feature="Ni").row(0, named=True)
    values = table["Ni"][model.predict_cluster(table) == 1]
    assert nickel["mean"] == pytest.approx(values.mean())
    assert nickel["typical"] == pytest.approx(np.exp(np.log(values).mean()), rel=0.02)


def test_a_column_known_in_one_row_does_not_lead(two_groups, rng, tmp_path):
    table = two_groups.with_columns(rare=np.r_[9, np.full(122, np.nan), rng.normal(size=300)])
    table[[0, 1, 2], "a"] = None
    prototypes = [[10, 10, 10, 0], [18, 18, 18, 0]]
    model = hk.TableMap.from_codebook(prototypes, (1, 2), columns=table.columns, n_clusters=2)
    profile = model.cluster_profile(table).filter(rows=123)
    assert profile["deviations"].abs().arg_max() == 3
    assert profile.select("feature", "known").row(3) == ("rare", 1)
    assert "known in 120 of 123" in " ".join(listed(model, table, "clusters", tmp_path))


def test_one_cluster_or_very_many_are_described(rng, tmp_path):
    X = rng.normal(size=(2000, 2))
    model = hk.TableMap((12, 12), n_clusters=1, random_state=0).fit(X)
    assert listed(model, X, "clusters", tmp_path) == [
        "0 2,000 All the rows are in this one cluster."
    ]
    count = len(set(model.set_params(n_clusters=120).predict_cluster(X)))
    assert len(listed(model, X, "clusters", tmp_path)) == count > 100


def test_an_extreme_value_is_named_even_if_a_unit_sits_on_it(rng, tmp_path):
    logs = rng.normal(size=(600, 8))
    logs[:4, 0] = 7
    logs[:4, 1] = [0.9, 0.8, -0.8, -0.9]
    table = pl.DataFrame(50 * np.exp(logs), ["Th", "Al", *"cdefgh"])
    model = hk.TableMap(transforms="log", random_state=0).fit(table)
    rows = [row for row in listed(model, table, "anomalies", tmp_path) if int(row.split()[0]) <= 4]
    assert len(rows) == 4
    for row in rows:
        usual = re.match(r"\S+ \S+ \S+ Th 54,832 is high \(usually (\S+)\)", row)[1]
        assert 45 < float(usual) < 60
        assert "Al" not in row


def test_an_ordinary_value_is_unusual_only_for_similar_rows(two_groups, tmp_path):
    model = hk.TableMap(random_state=0).fit(two_groups)
    two_groups[0, "b"] = 10.0
    row = listed(model, two_groups, "anomalies", tmp_path)[0]
    assert re.fullmatch(r"1 \S+ \S+ b 10 is low for similar rows \(usually 1[678]\S*\)", row)


def test_numbers_are_written_plainly():
    values = [41670.2, -0.0, 0.02437, 999.7, 12.345, 3e20]
    assert list(map(number, values)) == ["41,670", "0", "0.0244", "1,000", "12.35", "3e+20"]


@pytest.fixture
def people(two_groups, rng):
    return two_groups.with_columns(
        name=pl.Series([f"person {n}" for n in range(423)]),
        ward=pl.Series(["east"] * 100 + [None] * 3 + ["west"] * 320),
        fee=rng.lognormal(size=423),
        grade=np.arange(423) % 2,
        secret=pl.Series(["x", "y", "z"] * 141),
    )


def test_carried_columns_are_tabulated_by_cluster(people):
    model = hk.TableMap(columns=list("abc"), exclude=["secret"], n_clusters=2).fit(people)
    found = model.carried_profile(people)
    assert found["column"].unique(maintain_order=True).to_list() == ["ward", "fee", "grade"]
    east = found.filter(column="ward", cluster=1, value="east")
    assert east.select("rows", "count", "share", "overall_share").row(0) == pytest.approx(
        (123, 100, 100 / 120, 100 / 420)
    )
    fee = found.filter(column="fee", cluster=1).select("count", "mean", "overall_mean")
    assert fee.rows() == [pytest.approx((123, people["fee"][:123].mean(), people["fee"].mean()))]
    assert found.filter(column="grade", cluster=0)["value"].to_list() == [None, "0", "1"]
    assert_frame_equal(model.carried_profile(Parts.of(people, 50)), found)
    assert "secret" in model.carried_profile(people, show="secret")["column"]


def test_the_command_writes_them_if_there_are_any(hebbkit, people):
    people.write_csv("t.csv")
    said = hebbkit("map t.csv --columns a,b,c --exclude secret --label grade --out m")
    assert "carried.csv" in said
    assert set(pl.read_csv("m/carried.csv")["column"]) == {"ward", "fee", "grade"}
    hebbkit("map t.csv --exclude secret,ward --out m --overwrite")
    assert not Path("m/carried.csv").exists()
