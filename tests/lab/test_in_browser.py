"""Each room's main task, in Chromium against the real server."""

import re
import zipfile

import polars as pl
from playwright.sync_api import expect

import hebbkit as hk
from benchmarks.lab_server import running_lab
from hebbkit.io.tlearn.project import BUNDLED

TIMES = "\N{MULTIPLICATION SIGN}"
NASTY = "</script><img src=x onerror=alert(1)>$$x$$ {{7*7}}"


def test_the_associator(tab):
    tab.visit("")
    tab.press("Step", "Step")
    tab.sees(
        "#arithmetic tr:nth-child(2) td",
        [f"{a} + 1 {TIMES} {t} {TIMES} 1 = {a + t}" for a, t in ((1, 0), (1, 1), (0, 0), (0, 1))],
    )
    tab.sees(".net", ["3", "4", "0", "1"])
    tab.press("apricot", "Cue bit 4", "Cue bit 6")
    tab.sees(".net", ["1", "3", "0", "2"])
    tab.sees("#recalled", "Recalls apricot")
    tab.press("Cut input 2 to output 4, weight 1")
    tab.sees(".output", ["0", "1", "0", "0"])
    for _ in range(10):
        tab.page.get_by_role("slider").press("ArrowLeft")
    tab.sees(".output", ["1", "1", "0", "1"])
    expect(tab.page.locator(".python")).to_contain_text("synapses=[(3, 1)]")


def test_a_link_and_an_exercise_carry_edits_and_tabs_share_nothing(tab, browser):
    tab.visit("associator")
    tab.type("Pairs: name, cue, target", f"{NASTY} 110 10\nb 001 01")
    tab.type("Seed", "5")
    expect(tab.page).to_have_url(re.compile("seed=5&rule=hebb&pairs="))
    tab.press("Step")
    tab.sees(".net", ["2", "0"])
    other = type(tab)(browser.new_page(), tab.page.url)
    other.visit("")
    other.sees(".net", ["0", "0"])
    other.page.close()
    saved = tab.download("Save exercise").read_bytes()
    tab.visit("associator")
    tab.upload("Open exercise", {"mine.json": saved})
    tab.press(NASTY.replace(";", " "))
    expect(tab.page.get_by_label("Seed")).to_have_value("5")
    assert tab.page.locator("img").count() == 0


def test_settings_past_their_limits_are_refused(tab):
    tab.visit("maps?rows=100000")
    expect(tab.alert).to_have_text("Rows must be a whole number from 1 to 40; got 100000.")
    tab.type("Columns", "101")
    expect(tab.alert).to_contain_text("from 2 to 100; got 101")
    expect(tab.page.get_by_label("Columns")).to_have_value("14")
    tab.page.wait_for_timeout(300)
    assert "got 101" in tab.alert.inner_text()


def test_the_attractor_settles_and_takes_a_drawing_from_keys_and_mouse(tab):
    tab.visit("attractor")
    before = float(tab.page.locator("#energy").inner_text())
    tab.press("Play")
    expect(tab.status).to_contain_text("at rest")
    tab.sees(".overlap >> nth=0", "1.00")
    assert float(tab.page.locator("#energy").inner_text()) < before - 30
    tab.press("Clear")
    tab.sees("[data-drag].on", [])
    cells = tab.page.locator("[data-drag]")
    cells.first.focus()
    for key in ("ArrowDown", "ArrowRight", "Space"):
        tab.page.keyboard.press(key)
    expect(cells.nth(13)).to_have_attribute("aria-pressed", "true")
    cells.nth(60).hover()
    tab.page.mouse.down()
    for cell in (61, 62):
        cells.nth(cell).hover()
    tab.page.mouse.up()
    expect(tab.page.locator("[data-drag].on")).to_have_count(4)
    tab.press("Store this drawing")
    tab.sees(".overlap >> nth=3", "1.00")


def test_detectors_find_both_axes_only_with_competition(tab):
    def angles():
        tab.press("Play")
        expect(tab.status).to_have_text("3,000 patterns seen")
        return [
            int(text[:-1]) for text in tab.page.locator("#units td:nth-child(4)").all_inner_texts()
        ]

    tab.visit("detectors")
    assert max(angles()) <= 6
    tab.choose("Competition", "apex")
    expect(tab.status).to_have_text("0 patterns seen")
    first, second = angles()
    assert first <= 6 < 80 <= second


def test_maps_show_their_winners_and_can_be_stopped(tab):
    tab.visit("maps?seed=4&n_steps=100000")
    tab.press("Step")
    sheet = hk.KohonenSheet("square", (14, 14), random_state=4).step()
    tab.sees("#net-winner", f"unit {sheet.winner_}")
    tab.press("Play")
    expect(tab.status).to_contain_text(re.compile(r"^\d\d\d+ of"))
    tab.press("Stop")
    tab.page.wait_for_timeout(700)
    stopped = tab.status.inner_text()
    tab.page.wait_for_timeout(400)
    assert tab.status.inner_text() == stopped
    tab.press("Reset")
    expect(tab.status).to_contain_text(re.compile("^0 of 100,000"))


def test_a_table_from_upload_to_download_with_a_bad_upload_between(tab, rng, tmp_path):
    table = pl.DataFrame(
        {
            "id": [f"{n:03}" for n in range(90)],
            NASTY: rng.random(90),
            "b": rng.random(90),
            "c": rng.random(90),
        }
    )
    tab.visit("table")
    tab.upload("Upload a table", {"<b>mine.csv": table.write_csv(separator=";").encode()})
    expect(tab.status).to_have_text("<b>mine.csv: 90 rows, 3 of 4 columns")
    expect(tab.page.get_by_label(NASTY)).to_be_checked()
    tab.page.get_by_label("c", exact=True).uncheck()
    expect(tab.status).to_contain_text("2 of 4")
    tab.upload("Upload a table", {"bad.csv": b"a,b\n1,2\n3,4\n5,6,7\n8,9\n"})
    expect(tab.alert).to_contain_text("bad.csv, line 4")
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(60_000_000)
    tab.page.get_by_label("Upload a table").set_input_files(huge.name)
    expect(tab.alert).to_contain_text("That is 60 MB, and the lab takes up to 50 MB")
    assert tab.page.locator("img, #status b").count() == 0

    play = tab.page.get_by_role("button", name="Play", exact=True)
    expect(play).to_have_css("background-color", "rgb(0, 114, 178)")
    tab.press("Play")
    wanted = hk.TableMap(columns=[NASTY, "b"], random_state=0).fit(table)
    report = tab.page.frame_locator("iframe")
    expect(report.locator("#quantisation-error")).to_have_text(
        f"{wanted.quantization_error(table):.4g}"
    )
    expect(report.locator("#selected")).to_have_text("Nothing selected")
    report.locator("#clusters button").first.click()
    expect(report.locator("#rows")).to_contain_text(NASTY)
    with tab.page.expect_download() as download:
        report.locator("#download-rows").click()
    assert pl.read_csv(download.value.path()).height == (wanted.predict_cluster(table) == 0).sum()
    rows = pl.read_csv(tab.download("Download rows.csv"), schema_overrides={"id": pl.String})
    assert rows["id"].equals(table["id"])
    assert rows["som_unit"].to_list() == wanted.labels_.tolist()
    assert (
        hk.load(tab.download("Download model.safetensors")).predict(table) == wanted.labels_
    ).all()


def test_the_pa_exercise(tab):
    def verifies(outputs):
        tab.sees("#verify td", [re.compile(f"^{value}") for value in outputs.split()])

    tab.visit("tlearn")
    tab.press("Play")
    verifies("0.917 0.984 0.016 0.083 0.058 0.917 0.083 0.942")
    tab.choose("Test on", "novel data")
    verifies("0.191 0.883 0.117 0.809")
    tab.choose("Test on", "training set")
    tab.type("Lesion links", "4 from i2")
    verifies("0.917 0.984 0.016 0.083 0.058 0.917 0.083 0.809")
    tab.press("Probe")
    tab.sees("#probe td >> nth=7", "0.809")
    for name, alt in (("Weights", "weights"), ("Cluster tree", "cluster tree")):
        tab.press(name)
        expect(tab.page.get_by_alt_text(alt)).to_be_visible()
    with zipfile.ZipFile(tab.download("Download project.zip")) as archive:
        assert archive.read("project-verify.txt").split()[-1] == b"0.809"
        assert "project.2.wts" in archive.namelist()
    tab.press("Play")
    expect(tab.status).to_contain_text("4 sweeps")


def test_a_mistake_in_a_project_is_marked_at_its_line(tab):
    tab.visit("tlearn")
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    good = (BUNDLED / "pa.cf").read_text()
    tab.type(".cf", bad := good.replace("i1-i6", "i1-i9"))
    tab.sees(".numbered mark", "8")
    tab.upload("Upload .cf", {"notes.pdf": b"%PDF"})
    expect(tab.alert).to_contain_text("notes.pdf")
    expect(tab.page.get_by_label(".cf", exact=True)).to_have_value(bad)
    tab.type(".cf", good)
    tab.press("Step")
    expect(tab.status).to_have_text("1 sweep, error 1.0000")
    expect(tab.alert).to_have_count(0)


def test_closing_an_eye_early_gives_the_cortex_to_the_other(tab):
    tab.visit("cortex")
    tab.press(*["Step"] * 5)
    tab.choose("Closed eye", "right")
    expect(tab.status).to_have_text("Step 5 of 200, right eye closed")
    tab.press("Play")
    expect(tab.status).to_contain_text("Step 200")
    wanted = hk.OcularDominance(deprived="right", onset=5, random_state=0).fit().dominance_
    tab.sees("#share", f"{(wanted > 0).mean():.0%}")
    assert (wanted > 0).mean() > 0.7
    assert (
        int(tab.page.locator("#pinwheels").inner_text())
        == tab.page.locator(".pinwheel").count()
        > 0
    )


def test_a_demo_follows_its_form_and_can_be_stopped(tab):
    tab.visit("demos?demo=pinwheels&side=500")
    tab.page.wait_for_timeout(500)
    tab.press("Stop")
    tab.choose("Demo", "chocolate")
    tab.sees("#findings td >> nth=1", "4")
    tab.type("Threshold", "4")
    tab.sees("#findings td >> nth=1", "0")


def test_starting_on_a_project(tab):
    with running_lab(str(BUNDLED / "xor.cf")) as tab.url:
        tab.visit("")
        tab.sees("#verify th", ["Pattern", "Node 4", "1", "2", "3", "4"])
        tab.page.goto("about:blank")
