"""A report and a model hold only what the user lets them."""

from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

import hebbkit as hk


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
    content = Path(path).read_bytes()
    return [text for text in texts if text.encode() in content]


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
    page.goto(Path("m/report.html").absolute().as_uri())
    page.locator("[data-cluster='0']").click()
    expect(page.locator("#selection-mix")).to_contain_text("ward-east")
    expect(page.locator("#rows-section")).to_be_hidden()
    expect(page.locator("#anomalies")).to_have_count(0)
