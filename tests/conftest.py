import importlib.util
import os
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from hebbkit.cli import main

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("HEBBKIT_EXAMPLES", 60)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def hebbkit(capsys):
    """Run a command in an empty folder, check its exit status, and return what it printed."""

    def run(line, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main(line.split() if isinstance(line, str) else [str(word) for word in line])
        printed = capsys.readouterr()
        assert exit.value.code == status, printed.out + printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture
def small_parts(monkeypatch):
    """Make tables of a few thousand cells count as too large to hold."""
    monkeypatch.setattr("hebbkit.data.parts.PART_VALUES", 5000)
    monkeypatch.setattr("hebbkit.data.parts.MOST_HELD", 12_000)


@pytest.fixture
def screened(monkeypatch):
    """Search small arrays as large ones are, with a screen."""
    monkeypatch.setattr("hebbkit.core.nearest._FEW_VALUES", 0)


@pytest.fixture
def blobs(rng):
    """6,000 rows of 5 features, sorted by group, with one rare and distant group."""
    centres = rng.normal(0, 4, (7, 5))
    centres[3] += 40
    return np.repeat(centres, [1500, 900, 1200, 20, 580, 1000, 800], 0) + rng.normal(size=(6000, 5))


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("HEBBKIT_NO_SKIPS") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def torch():
    need(importlib.util.find_spec("torch"), "PyTorch")
    return importlib.import_module("torch")


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "chromium on the PATH, for the browser tests")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    """A page that fails its test on a console error or a request that leaves the machine."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    local = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on(
        "request", lambda request: request.url.startswith(local) or problems.append(request.url)
    )
    yield page
    page.close()
    assert problems == []
