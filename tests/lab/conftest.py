import pytest
from playwright.sync_api import expect

from benchmarks.lab_server import running_lab

expect.set_options(timeout=60_000)  # A first run compiles.


@pytest.fixture(scope="package")
def url(tmp_path_factory):
    with (
        (log := tmp_path_factory.mktemp("lab") / "errors").open("w") as errors,
        running_lab(stderr=errors) as address,
    ):
        yield address
    assert "Traceback" not in log.read_text()


class Tab:
    """A user at a page."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.status, self.alert = page.locator("#status"), page.get_by_role("alert")

    def visit(self, path):
        self.page.goto(self.url + path)
        expect(self.status).to_be_visible()

    def press(self, *names):
        for name in names:
            self.page.get_by_role("button", name=name, exact=True).click()

    def type(self, label, text):
        field = self.page.get_by_label(label, exact=True)
        field.fill(text)
        field.press("Tab")

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).select_option(option)

    def upload(self, label, files):
        given = [{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in files.items()]
        self.page.get_by_label(label).set_input_files(given)

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return download.value.path()

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_have_text(text)


@pytest.fixture
def tab(page, url):
    return Tab(page, url)
