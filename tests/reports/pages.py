"""Reading a report as its scripts do, and using it as a person does."""

import base64
import json
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import expect

NASTY = "</script><img src=x onerror=alert(1)>$$x$$"

# Where on the screen some places of a plot are.
ON_SCREEN = """async ([id, places]) => {
  const view = Bokeh.index.roots.find((root) => root.el.closest(`#${id}`));
  await view.ready;
  const { left, top } = view.canvas_view.el.getBoundingClientRect();
  const { x_scale, y_scale } = view.frame;
  return places.map(([x, y]) => [left + x_scale.compute(x), top + y_scale.compute(y)]);
}"""


def unpacked(packed):
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["bytes"])), np.uint8)
    by_value = planes.reshape(packed["width"], -1).T
    if packed.get("floats"):
        return by_value.copy().view(f"<f{packed['width']}").ravel()
    steps = by_value @ 256 ** np.arange(packed["width"])
    return np.where(steps, (steps + packed["offset"]) / 10 ** packed["decimals"], np.nan)


def data_of(path):
    """All that a page holds, with its arrays and texts unpacked."""

    def opened(item):
        if "texts" in item:
            item["texts"] = json.loads(zlib.decompress(base64.b64decode(item["texts"])))
        return unpacked(item) if "bytes" in item else item

    text = Path(path).read_text(encoding="utf-8").split('id="data">')[1].split("</script>")[0]
    return json.loads(text, object_hook=opened)


def everything_in(path):
    """A file's bytes as text, followed for a report by all that is packed in it."""
    text = Path(path).read_bytes().decode(errors="replace")
    if Path(path).suffix == ".html":
        text += json.dumps(data_of(path), default=np.ndarray.tolist)
    return text


def customers(rng, size=900):
    """A table that is sorted by region, with skewed amounts, gaps and awkward text."""
    group = rng.integers(3, size=size)
    region = np.where(rng.random(size) < 0.1, 0, group + 1)
    income = np.exp(rng.normal(10 + group, 0.3))
    table = pl.DataFrame(
        {
            "customer_id": [f"{41231600 + n:010}" for n in rng.permutation(size)],
            "note": [f"Visit {n}, and then a remark{' that runs on' * 4}" for n in range(size)],
            "name": [f"Person {n}" for n in range(size)],
            "region": np.take(["Abroad", "East", "North", NASTY], region),
            "joined": np.datetime_as_string(
                np.datetime64("2020-01-01") + rng.integers(999, size=size)
            ),
            "income": [f"{value:.2f}" for value in income],
            "age": np.rint(rng.normal(30 + 15 * (group == 1), 3)).astype(int),
            NASTY: rng.normal(5 * (group == 2), 1),
            "visits": rng.normal(20 - 6 * group, 1.5).round(1),
        }
    )
    table[[3, 4, 5], "name"] = pl.Series(["Zoë Müller", '=HYPERLINK("x","y")', 'a "b",\nc'])
    table[[6, 7], "visits"] = pl.Series([None, -9999.0])
    table[8, "age"] = 140
    return table.sort("region", maintain_order=True)


class Explorer:
    """A person at a report."""

    def __init__(self, page, path):
        self.page = page
        self.selected = page.locator("#selected")
        page.goto(Path(path).absolute().as_uri())
        expect(page.locator("body")).not_to_have_attribute("aria-busy", "true", timeout=30_000)

    def tab(self, name):
        self.page.get_by_role("tab", name=name, exact=True).click()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def saved(self, selector):
        with self.page.expect_download() as download:
            self.page.click(selector)
        return download.value.path()

    def rows(self):
        """The selected rows as they are downloaded, with every cell as text."""
        self.tab("Rows")
        return pl.read_csv(self.saved("#download-rows"), infer_schema=False)

    def table(self, selector):
        script = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
        return self.page.locator(f"{selector} tr").evaluate_all(script)

    def on_screen(self, plot, places):
        return self.page.evaluate(ON_SCREEN, [plot, np.asarray(places).tolist()])

    def click(self, plot, place):
        self.page.mouse.click(*self.on_screen(plot, [place])[0])

    def lasso(self, plot, corners):
        first, *others = self.on_screen(plot, corners)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for corner in others:
            self.page.mouse.move(*corner, steps=8)
        self.page.mouse.up()
