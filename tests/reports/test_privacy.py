"""A report and a model hold only what the user lets them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import hebbkit as hk
from tests.reports.pages import Explorer, data_of, everything_in


@pytest.fixture
def people(rng):
    frame = pl.DataFrame(
        {
            "email": [f"secret{n % 4}@example.org" for n in range(900)],
            "salary": rng.choice([71829.5, 93417.5], 900),
            "name": [f"person-{n}" for n in range(900)],
            "ward": rng.choice(["ward-east", "ward-west"], 900),
            "kg": rng.normal(70, 9, 900),
            "mm": rng.normal(1700, 90, 900),
        }
    )
    frame.write_csv("t.csv")
    return frame


def holds(path, *texts):
    content = everything_in(path)
    return [text for text in texts if text in content]


@pytest.mark.parametrize("in_parts", [False, True])
def test_an_excluded_column_is_in_rows_csv_only(hebbkit, people, request, in_parts):
    if in_parts:
        request.getfixturevalue("small_parts")
    hebbkit("map t.csv --exclude EMAIL,salary --encode email --out m")
    assert pl.read_csv("m/rows.csv").select(people.columns).equals(people)
    for file in set(Path("m").iterdir()) - {Path("m/rows.csv")}:
        assert holds(file, "secret", "71829", "93417") == []
    assert holds("m/report.html", "person-", "ward-east") == ["person-", "ward-east"]

    hebbkit("map t.csv --exclude email,salary --show salary --label ward --out shown")
    assert holds("shown/report.html", "secret", "71829", "ward-east") == ["71829", "ward-east"]


def test_the_same_from_python(people):
    model = hk.TableMap(exclude=["email"]).fit(people)
    for table in (people, people.rename({"email": "Email"}), people.to_numpy()):
        hk.report(model, table, "r.html", label=people["ward"])
        assert holds("r.html", "secret", "person-") == ["person-"]
    hk.report(model, people, "r.html", show="email")
    assert holds("r.html", "secret") == ["secret"]


def test_a_report_for_sharing_has_no_rows(hebbkit, people, page):
    hebbkit("map t.csv --no-rows --exclude salary --out m")
    assert holds("m/report.html", "secret", "person-", "ward-east", f"{people['mm'][7]:.6g}") == []
    hebbkit("map t.csv --no-rows --label ward --out m --overwrite")
    assert holds("m/report.html", "secret", "person-", "ward-east") == ["ward-east"]
    user = Explorer(page, "m/report.html")
    page.locator("#clusters [data-cluster='0']").click()
    own = pl.read_csv("m/rows.csv").filter(som_cluster=0)
    assert ["ward-east", str((own["ward"] == "ward-east").sum())] in [
        row[:2] for row in user.table("#mix")
    ]
    assert ["kg", f"{own['kg'].mean():.4g}"] in [row[:2] for row in user.table("#comparison")]
    expect(page.locator("#rows, #search, #anomalies")).to_have_count(0)


def test_a_report_for_sharing_has_no_mean_of_fewer_than_five_values(people, rng):
    table = people.with_columns(rare=np.where(rng.random(900) < 0.03, rng.random(900), np.nan))
    model = hk.TableMap((20, 20), exclude="salary", n_clusters=4, random_state=0).fit(table)
    hk.report(model, table, "r.html", rows=False, show="salary")
    sheet = data_of("r.html")["sheet"]
    assert list(sheet["results"]) == ["unit"]
    assert [column["name"] for column in sheet["columns"]] == ["salary", "kg", "mm", "rare"]
    for column in sheet["columns"]:
        values = column["values"][~np.isnan(column["values"])]
        assert np.unique(values, return_counts=True)[1].min() >= 5
