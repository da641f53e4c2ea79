"""The report's main path, in Firefox."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.support.wait import WebDriverWait

from tests.conftest import need
from tests.reports.pages import ON_SCREEN


@pytest.fixture
def firefox(tmp_path):
    driver = shutil.which("geckodriver")
    need(driver and shutil.which("firefox"), "firefox and geckodriver on the PATH")
    options = webdriver.FirefoxOptions()
    for argument in ("--headless", "--width=1366", "--height=800"):
        options.add_argument(argument)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_select_search_and_download(firefox, shop):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def wait(condition):
        return WebDriverWait(firefox, 30, 0.05).until(lambda _: condition())

    def saved(button, name):
        find(button).click()
        wait(lambda: Path(name).exists() and Path(name).stat().st_size)
        wait(lambda: not any(Path().glob("*.part")))
        return Path(name).replace(f"last-{name}")

    def assert_selected(label, wanted):
        wait(lambda: label in find("#selected").get_attribute("textContent"))
        found = pl.read_csv(saved("#download-rows", "selected-rows.csv"), infer_schema=False)
        assert_frame_equal(found, shop.text.filter(wanted))

    firefox.get(shop.report.as_uri())
    wait(lambda: not find("body").get_attribute("aria-busy"))
    find("#clusters [data-cluster='2']").click()
    assert_selected("cluster 2", pl.col("som_cluster") == "2")

    unit = shop.rows["som_unit"][0]
    place = shop.model.positions_[[unit]] + 0.3
    script = f"return ({ON_SCREEN})(arguments[0])"
    ((x, y),) = firefox.execute_script(script, ["map", place.tolist()])
    mouse = ActionBuilder(firefox)
    mouse.pointer_action.move_to_location(round(x), round(y)).click()
    mouse.perform()
    assert_selected(f"unit {unit}", pl.col("som_unit") == str(unit))

    find("#search").send_keys("muller")
    assert_selected("muller", pl.col("name") == "Zoë Müller")
    find("#rows .link").click()
    assert len(firefox.find_elements("css selector", "#similar tbody tr")) == 10

    find("#clear").click()
    for name in ("map", "profiles", "points", "planes"):
        if name != "map":
            find(f"#{name}-tab").click()
        picture = Image.open(saved(f"[data-picture={name}] .save", f"{name}.png")).convert("HSV")
        assert (np.asarray(picture)[..., 1] > 50).mean() > 0.01, name
