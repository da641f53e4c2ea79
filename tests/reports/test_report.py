import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_digits

import hebbkit as hk

NASTY = "</script><img src=x onerror=alert(1)>$$x$$"


def show_report(page, tmp_path, model, X, **options):
    hk.report(model, X, tmp_path / "report.html", **options)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#selected")).to_have_text("Nothing selected")


@pytest.fixture
def opened(page, tmp_path, rng):
    kinds = rng.integers(2, size=200)
    table = {
        "a": rng.random(200) + 5 * kinds,
        NASTY: rng.normal(500, 20, 200),
        "<i>": np.take(["<b>x", NASTY], kinds),
        "age": 30 + kinds,
    }
    model = hk.TableMap((3, 3), exclude=["age"], lattice="rect", n_clusters=2, random_state=0).fit(
        table
    )
    show_report(page, tmp_path, model, table, title=NASTY, show=["age"])
    model.table = table
    yield model
    assert page.locator("img, i").count() == 0


def test_numbers_planes_and_hover(page, opened):
    expect(page.locator("h1")).to_have_text(NASTY)
    expect(page.locator("#quantisation-error")).to_have_text(
        f"{opened.map_.training.distances.mean():.4g}"
    )
    page.get_by_label("Filter planes by name").fill("IMG")
    page.locator("#planes button:visible").click()
    expect(page.get_by_label("Colour by")).to_have_value("1")
    page.locator("#planes button:visible canvas").hover()
    unit, value = page.locator("#planes button:visible span").last.inner_text().split(": ")
    assert (unit, float(value)) == ("unit 4", pytest.approx(opened.prototypes_[4, 1], abs=0.05))
    page.locator(".maps figure").nth(2).locator(".bk-events").hover(position={"x": 180, "y": 170})
    expect(page.locator(".bk-tooltip-content")).to_contain_text("4 (row 1, column 1)")
    expect(page.locator(".bk-tooltip-content")).to_contain_text(value)


def test_recolouring_by_carried_columns(page, opened):
    page.get_by_label("Colour by").select_option(label="<i>")
    expect(page.locator("#plane-legend span")).to_have_text([NASTY, "<b>x"])
    page.get_by_label("Colour by").select_option(label="age")
    ages = np.array(page.evaluate("[...Bokeh.documents[0].get_model_by_name('cells').data.plane]"))
    np.testing.assert_allclose(
        ages, opened.summarise(opened.table, opened.table["age"]).ravel(), rtol=1e-4
    )


def test_click_lasso_and_cluster_buttons_select_rows(page, opened):
    hits, sheet = opened.hits(), page.locator(".maps figure").first.locator(".bk-events")
    sheet.click(position={"x": 60, "y": 60})
    expect(page.locator("#selected")).to_have_text(f"1 unit, {hits[0, 0]} rows")
    numbers = page.locator("#rows td:first-child").all_inner_texts()
    assert numbers == [str(row + 1) for row in np.flatnonzero(opened.labels_ == 0)]

    box = sheet.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 12)
    page.mouse.down()
    for x, y in ((345, 12), (345, 110), (20, 110)):
        page.mouse.move(box["x"] + x, box["y"] + y, steps=6)
    page.mouse.up()
    expect(page.locator("#selected")).to_have_text(f"3 units, {hits[0].sum()} rows")

    page.locator("[data-cluster='1']").click()
    expect(page.locator("#selected")).to_contain_text(
        f"{hits.ravel()[opened.unit_clusters_ == 1].sum()} rows"
    )
    expect(page.locator("#profile tr").nth(1)).to_contain_text("a")
    expect(page.locator("#selection-mix span")).to_have_count(1)
    page.locator("#anomalies button").first.click()
    expect(page.locator("#selected")).to_contain_text("1 unit")
    page.locator("#clear").click()
    expect(page.locator("#rows")).to_be_hidden()


@pytest.mark.parametrize("width", [64, 30])
def test_prototypes_are_drawn_as_images_or_curves(page, tmp_path, width):
    X, y = load_digits(return_X_y=True)
    show_report(
        page, tmp_path, hk.SOM((4, 5), random_state=0).fit(X[:, :width]), X[:, :width], label=y
    )
    expect(page.locator("#mosaic canvas")).to_have_count(20)
    expect(page.locator("#mosaic canvas").first).to_have_attribute(
        "width", "8" if width == 64 else "96"
    )
    expect(page.locator("#mix-legend span")).to_have_count(10)


@pytest.mark.parametrize("size", [(1_000_000, 4), (4000, 800)])
def test_large_reports_stay_small_and_say_when_they_sample(page, tmp_path, size, rng):
    X = rng.standard_normal(size, np.float32)
    show_report(
        page, tmp_path, hk.SOM((50, 50), n_epochs=2).fit(X), X, label=rng.integers(12, size=len(X))
    )
    assert (tmp_path / "report.html").stat().st_size < 10e6
    page.locator("[data-cluster='0']").click()
    expect(page.locator("#rows-note")).to_contain_text("A sample")
