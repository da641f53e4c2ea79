import os
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from hebbkit.cli import main

settings.register_profile(
    "quick",
    max_examples=60,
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


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        stop = pytest.fail if os.environ.get("HEBBKIT_NO_SKIPS") else pytest.skip
        stop("browser tests need chromium on the PATH")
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
