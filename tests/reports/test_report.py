import pytest
from playwright.sync_api import expect

import hebbkit as hk

NASTY = "</script><img src=x onerror=alert(1)>$$x$$"


def test_the_report_shows_the_models_numbers_and_keeps_names_as_text(page, tmp_path, rng):
    table = {"a": rng.random(200), NASTY: rng.normal(500, 20, 200), "<i>": ["x"] * 200}
    model = hk.TableMap((3, 3), lattice="rect", random_state=0).fit(table)
    hk.report(model, table, tmp_path / "report.html", title=NASTY)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#plane-name")).to_have_text("a")
    expect(page.locator("h1")).to_have_text(NASTY)
    expect(page.locator("#quantisation-error")).to_have_text(
        f"{model.quantization_error(table):.4g}"
    )

    page.get_by_label("Filter planes by name").fill("IMG")
    page.locator("#planes button:visible").click()
    expect(page.locator("#plane-name")).to_have_text(NASTY)
    page.locator("#planes button:visible canvas").hover()
    unit, value = page.locator("#planes button:visible span").last.inner_text().split(": ")
    assert (unit, float(value)) == ("unit 4", pytest.approx(model.prototypes_[4, 1], abs=0.05))

    page.locator(".maps figure").last.locator(".bk-events").hover(position={"x": 180, "y": 170})
    expect(page.locator(".bk-tooltip-content")).to_contain_text("4 (row 1, column 1)")
    expect(page.locator(".bk-tooltip-content")).to_contain_text(value)
    assert page.locator("img, i").count() == 0
