"""The report in Chromium. What it finds, shows and saves is checked against rows.csv."""

import re
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect
from polars.testing import assert_frame_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import hebbkit as hk
from tests.reports.pages import NASTY, Explorer, customers


@pytest.fixture
def user(page, shop):
    yield Explorer(page, shop.report)
    assert page.locator("img").count() == 0


def shown(page, model, X, **options):
    hk.report(model, X, "report.html", **options)
    return Explorer(page, "report.html")


def figure(text):
    return float(text.split()[0].replace(",", "").removesuffix("%"))


def assert_selected(user, shop, mask):
    mask = shop.rows.select(mask).to_series().fill_null(False)
    assert mask.any()
    expect(user.selected).to_contain_text(re.compile(f"^{mask.sum()} rows? "))
    assert_frame_equal(user.rows(), shop.text.filter(mask), check_row_order=False)


def test_it_opens_on_the_answer(user, shop):
    assert (
        user.page.locator("#summary .lead:visible").inner_text().startswith("3 clusters, from 900")
    )
    sizes = [figure(row[1]) for row in user.table("#clusters")[1:]]
    assert sizes == shop.rows["som_cluster"].value_counts().sort("som_cluster")["count"].to_list()
    for text in ("(arcsinh): income", "Treated -9999 as missing: visits (1)"):
        expect(user.page.locator("#column-notes")).to_contain_text(text)
    for part in ("#map", "#clusters", "#column-notes"):
        expect(user.page.locator(part)).to_be_in_viewport()
    assert_frame_equal(user.rows(), shop.text)


def test_a_click_anywhere_in_a_cell_selects_that_unit_alone(user, shop, rng):
    grid = shop.model.grid_
    for unit in rng.choice(grid.n_units, 12, replace=False):
        user.click("map", grid.positions[unit] + 0.85 * rng.choice(grid.outline))
        expect(user.selected).to_have_text(re.compile(f": unit {unit}$"))
    first, second = shop.rows["som_unit"].unique(maintain_order=True)[:2]
    user.click("map", grid.positions[first])
    user.page.keyboard.down("Shift")
    user.click("map", grid.positions[second])
    assert_selected(user, shop, pl.col("som_unit").is_in([first, second]))
    user.click("map", grid.positions[first])
    assert_selected(user, shop, pl.col("som_unit") == second)


def test_loops_on_the_map_and_among_the_points(user, shop):
    user.lasso("map", [(-0.3, -0.4), (2.75, -0.4), (2.75, 2.2), (-0.3, 2.2)])
    assert_selected(user, shop, (pl.col("som_row") < 3) & (pl.col("som_column") < 3))
    user.tab("Points")
    user.page.select_option("#points-x", label="age")
    user.page.select_option("#points-y", label="region")
    user.page.wait_for_timeout(100)
    user.lasso("points-plot", [(27.5, 0.5), (44.5, 0.5), (44.5, 2.5), (27.5, 2.5)])
    regions = pl.col("region").is_in(["Abroad", "East"])
    assert_selected(user, shop, pl.col("age").is_between(28, 44) & regions)


def test_a_clusters_figures_are_those_of_its_rows(user, shop):
    user.page.click("#clusters [data-cluster='1']")
    is_own = pl.col("som_cluster") == 1
    assert_selected(user, shop, is_own)
    own, rest = shop.rows.filter(is_own), shop.rows.filter(~is_own)
    compared = {row[0].split(" known")[0]: row for row in user.table("#comparison")[1:]}
    assert set(compared) == {"income", "age", "visits", NASTY}
    for name, row in compared.items():
        assert figure(row[1]) == pytest.approx(own[name].mean(), rel=5e-3)
        assert figure(row[2]) == pytest.approx(rest[name].mean(), rel=5e-3)
    profile = pl.read_csv(shop.folder / "clusters.csv").filter(cluster=1, feature="income")
    assert compared["income"][1].split() == [
        f"{profile['mean'][0]:,.0f}", "typically", f"{profile['typical'][0]:,.0f}"
    ]  # fmt: skip
    regions = {row[0]: figure(row[1]) for row in user.table("#mix")[1:] if figure(row[1])}
    assert regions == dict(own["region"].value_counts().rows())

    user.press("Keep to compare")
    user.page.fill("#search", "East")
    row = next(row for row in user.table("#comparison") if row[0] == "age")
    ages = shop.rows.filter(region="East")["age"].mean(), own["age"].mean()
    assert (figure(row[1]), figure(row[2])) == pytest.approx(ages, abs=0.006)

    user.tab("Profiles")
    heat = next(row for row in user.table("#heat-map") if row[0] == "income")
    means = shop.rows.group_by("som_cluster").agg(pl.mean("income")).sort("som_cluster")["income"]
    assert heat[1:4] == [f"{mean:,.0f}" for mean in means]
    abroad = next(row for row in user.table("#carried") if row[0] == "Abroad")
    assert figure(abroad[2]) == pytest.approx(100 * (own["region"] == "Abroad").mean(), abs=0.5)


def test_searches(user, shop):
    some = shop.rows.row(500, named=True)
    searches = {
        "zoe muller": pl.col("name") == "Zoë Müller",
        "hyperlink": pl.col("name").str.contains("HYPERLINK"),
        "<img": pl.col("region") == NASTY,
        "visit 12": pl.col("note").str.starts_with("Visit 12"),
        "abroad 2021-": (pl.col("region") == "Abroad") & pl.col("joined").str.starts_with("2021"),
        str(some["customer_id"]): pl.col("customer_id") == some["customer_id"],
        f"{some['income']:,.2f}": pl.col("income") == some["income"],
        "#501": pl.int_range(pl.len()) == 500,
    }
    for words, mask in searches.items():
        user.page.fill("#search", words)
        expect(user.selected).to_contain_text(words)
        assert_selected(user, shop, mask)
    user.page.fill("#search", "nobody")
    expect(user.selected).to_contain_text("0 rows")


def test_a_row_beside_the_usual_ones_and_those_most_like_it(user, shop):
    row = shop.rows["name"].index_of("Person 12")
    user.page.fill("#search", "person 12")
    user.page.press("#search", "Enter")
    expect(user.page.locator("#row-standing")).to_contain_text(
        f"unit {shop.rows['som_unit'][row]} "
    )
    values = {line[0]: line[1:] for line in user.table("#row-values")[1:]}
    for name in ("note", "customer_id", "income", "age"):
        assert values[name][0] == shop.text[name][row]
    assert figure(values["income"][2]) == pytest.approx(shop.rows["income"].median(), rel=0.1)
    scaled = shop.model.table_.matrix(hk.read_table(shop.folder / "shop.csv"))
    distances = cdist(scaled[[row]], scaled)[0]
    nearest = np.argsort(distances)[1:11]
    similar = user.table("#similar")[1:]
    assert [figure(line[0]) - 1 for line in similar] == nearest.tolist()
    assert [figure(line[1]) for line in similar] == pytest.approx(distances[nearest], rel=5e-3)

    user.tab("Summary")
    oddest = user.table("#anomalies")[1]
    assert oddest[2] == "Person 8"
    user.page.locator("#anomalies [data-row]").first.click()
    expect(user.page.locator("#row-reasons")).to_contain_text("age 140 is high")


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "correlation"])
def test_likeness_is_the_maps_own(page, metric, rng):
    X = rng.normal(size=(80, 5))
    user = shown(page, hk.SOM((3, 3), metric=metric, random_state=0).fit(X), X)
    page.fill("#search", "#1")
    page.press("#search", "Enter")
    distances = cdist(X[:1], X, metric.replace("manhattan", "cityblock"))[0]
    found = [figure(line[0]) - 1 for line in user.table("#similar")[1:]]
    assert found == np.argsort(distances)[1:11].tolist()


def test_filters_combine_and_rows_sort_and_turn_pages(user, shop):
    page = user.page
    page.select_option("#add-filter", label="income")
    page.get_by_label("from").fill("40000")
    page.select_option("#add-filter", label="region")
    for region in ("Abroad", "North"):
        page.get_by_label(region).check()
    page.select_option("#add-filter", label="joined")
    page.get_by_label("to", exact=True).last.fill("2021-12-31")
    wanted = (pl.col("income") >= 40000) & pl.col("region").is_in(["Abroad", "North"])
    assert_selected(user, shop, wanted & (pl.col("joined") <= "2021-12-31"))
    user.press("Remove the filter on joined")
    for _ in range(2):
        page.locator("#rows").get_by_role("button", name="income").click()
    user.press("Next page")
    incomes = shop.rows.filter(wanted)["income"].sort(descending=True)
    header, *lines = user.table("#rows")
    assert [line[header.index("income")] for line in lines] == [f"{v:.2f}" for v in incomes[8:16]]
    assert user.rows()["income"].cast(float).equals(incomes)
    user.press("Clear")
    expect(user.selected).to_have_text("Nothing selected")


def test_a_cut_and_its_names_reach_the_model(user, shop, hebbkit):
    page = user.page
    page.locator("[data-name='2']:visible").fill(f"=big, {NASTY}")
    page.locator("[data-name='2']:visible").blur()
    page.select_option("#cut", label="5 clusters")
    names = page.locator("[data-name]:visible")
    given = [field.input_value() for field in names.all()]
    assert len(set(given)) == 2
    names.nth(given.index("")).fill("Zoë's")
    shutil.copy(user.saved("#save-clusters"), "clusters.json")
    shutil.copy(shop.folder / "model.safetensors", ".")
    hebbkit(page.locator("#apply-clusters pre").inner_text().removeprefix("hebbkit "))
    hebbkit(["apply", "model.safetensors", shop.folder / "shop.csv", "--out", "again.csv"])
    again = pl.read_csv("again.csv", infer_schema=False)
    assert again["som_cluster"].n_unique() == 5
    assert set(again["som_cluster_name"]) == {None, "Zoë's", f"'=big, {NASTY}"}
    assert_frame_equal(user.rows(), again)


def test_the_keyboard_is_enough(user, shop):
    keys, grid = user.page.keyboard, shop.model.grid_
    user.page.focus("#map")
    for key in ["ArrowUp"] * grid.shape[0] + ["ArrowLeft"] * grid.shape[1]:
        keys.press(key)
    for key in ("Enter", "ArrowRight", "Shift+Enter"):
        keys.press(key)
    assert_selected(user, shop, pl.col("som_unit") < 2)
    keys.press("Escape")
    expect(user.selected).to_have_text("Nothing selected")
    keys.press("/")
    keys.type("Zoë\n")
    expect(user.page.locator("#row-title")).to_contain_text("Zoë Müller")
    user.page.focus("#row-tab")
    keys.press("ArrowRight")
    expect(user.page.locator("#heat-map")).to_be_visible()


def test_planes_have_the_learned_scale_and_the_users_units(user, shop):
    user.tab("Planes")
    user.page.get_by_label("Filter planes by name").fill("INC")
    user.page.locator(".tile:visible").click()
    incomes = shop.model.prototypes_[:, 0]
    ticks = [figure(text) for text in user.page.locator("#map-key span").all_inner_texts()]
    assert ticks[0] == pytest.approx(incomes.min(), rel=1e-3)
    assert ticks[2] == pytest.approx(np.sqrt(incomes.min() * incomes.max()), rel=0.1)
    unit = shop.rows["som_unit"][0]
    user.page.mouse.move(*user.on_screen("map", shop.model.positions_[[unit]])[0])
    said = re.findall(r"(?:prototype|its rows) ([\d,]+)", user.page.inner_text("#tooltip"))
    mean = shop.rows.filter(som_unit=unit)["income"].mean()
    assert list(map(figure, said)) == pytest.approx([incomes[unit], mean], rel=1e-3)


def test_every_figure_saves_as_a_picture(user):
    user.page.click("#clusters [data-cluster='0']")
    user.page.check("#links")
    tabs = {
        "Rows": ["map", "comparison"],
        "Profiles": ["profiles", "carried"],
        "Points": ["points"],
        "Planes": ["planes"],
        "The map": ["measures"],
    }
    assert sum(map(len, tabs.values())) == user.page.locator("figure").count()
    for tab, names in tabs.items():
        user.tab(tab)
        for name in names:
            picture = Image.open(user.saved(f"[data-picture={name}] .save")).convert("HSV")
            assert (np.asarray(picture)[..., 1] > 50).mean() > 0.004, name


def test_past_its_limit_it_says_so_and_gives_the_command_for_all_the_rows(
    page, hebbkit, rng, monkeypatch
):
    monkeypatch.setattr("hebbkit.reports.held.MOST_ROWS", 1500)
    customers(rng, 6000).write_csv("t.csv")
    hebbkit("map t.csv --shape 6x8 --out .")
    rows = pl.read_csv("rows.csv", infer_schema=False)
    user = Explorer(page, "report.html")
    expect(page.locator("#page-notes")).to_contain_text("of the 6,000 rows: a fair sample")
    user.page.click("#clusters [data-cluster='1']")
    own = rows.filter(som_cluster="1")
    expect(user.selected).to_contain_text(f"{len(own):,} rows")
    abroad = next(row for row in user.table("#mix") if row[0] == "Abroad")
    assert figure(abroad[1]) == pytest.approx((own["region"] == "Abroad").sum(), rel=0.15)
    shutil.copy(user.saved("#download-units"), "selected-units.csv")
    hebbkit(page.locator("#extract pre").inner_text().removeprefix("hebbkit "))
    assert_frame_equal(pl.read_csv("selected-units-rows.csv", infer_schema=False), own)


def test_prototypes_are_drawn_as_images_or_curves_but_not_for_a_survey(page, rng):
    digits, labels = load_digits(return_X_y=True)
    spectra = np.exp(-(((np.arange(30) - rng.uniform(5, 25, (300, 1))) / 6) ** 2))
    answers = np.repeat(rng.normal(size=(300, 3)), 10, axis=1) + rng.normal(size=(300, 30))
    for X, widths in ((answers, []), (spectra, ["96"] * 20), (digits, ["8"] * 20)):
        model = hk.SOM((4, 5), random_state=0).fit(X)
        user = shown(page, model, X, label=labels[: len(X)], title=NASTY)
        user.tab("Planes")
        assert [c.get_attribute("width") for c in page.locator("#mosaic canvas").all()] == widths
    expect(page.locator("h1")).to_have_text(NASTY)
    page.select_option("#colour-by", label="label")
    expect(page.locator("#map-key .key")).to_have_text(list("0123456789"))


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        ({"a": [1.0]}, {"shape": (1, 1)}),
        ({"a": [1, 2, None, 9], "b": [True, False, None, True]}, {"shape": (1, 5)}),
        ({"kind": list("xxyyzz"), "e": [None] * 6}, {"encode": "kind", "lattice": "rect"}),
        ({"*": [1e300, 2e300, 5e300], "^a$": [1e-300, 0, 3e-300]}, {"shape": (4, 1), "wrap": True}),
    ],
)
@pytest.mark.parametrize("rows", [True, False])
def test_every_view_of_a_tiny_or_odd_table(page, table, settings, rows):
    user = shown(page, hk.TableMap(**settings, random_state=0).fit(table), table, rows=rows)
    page.locator("#clusters [data-cluster]").first.click()
    if rows:
        page.locator("#rows .link").first.click()
    for tab in page.get_by_role("tab").all():
        tab.click()
        text = page.inner_text("body")
        assert not re.search(r"NaN|undefined|Infinity|\b1 (rows|units|clusters)\b", text), text
    expect(user.selected).to_contain_text("cluster 0")
