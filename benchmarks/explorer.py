"""The report's size, and how soon it is usable and answers, timed in Chromium."""

import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

import hebbkit as hk

ROWS = 200_000

# From an action until the frame after the one in which the selection has changed, in ms.
ANSWER = """([selector, text]) => new Promise((resolve) => {
  const start = performance.now();
  const watcher = new MutationObserver(() => {
    watcher.disconnect();
    const painted = () => resolve(performance.now() - start);
    requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(painted)));
  });
  watcher.observe(document.getElementById("selected"), { childList: true });
  const control = document.querySelector(selector);
  if (text === null) return control.click();
  control.value = text;
  control.dispatchEvent(new Event("input", { bubbles: true }));
})"""
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => done(performance.now())))"


def table(name):
    """20 columns: floats with all their digits, or a mix of short numbers and text."""
    rng = np.random.default_rng(0)
    X = rng.normal(0, 2, (7, 20))[rng.integers(7, size=ROWS)] + rng.normal(size=(ROWS, 20))
    if name == "floats":
        return pl.DataFrame(X)
    return pl.DataFrame(np.c_[X[:, :12], np.exp(X[:, 12:16] / 2)].round(3)).with_columns(
        name=pl.Series([f"Customer {number:x}" for number in rng.integers(2**40, size=ROWS)]),
        order_id=rng.permutation(ROWS) + 10**7,
        town=pl.Series([f"Town {number}" for number in rng.integers(80, size=ROWS)]),
        day=np.datetime64("2020-01-01") + rng.integers(2000, size=ROWS),
    )


def answers(page, actions):
    times = []
    for action in actions:
        page.wait_for_timeout(200)
        times.append(page.evaluate(ANSWER, action))
    print("   ", " ".join(f"{time:.0f}" for time in times))
    return max(times)


def run(card, options):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        path = Path(folder, "report.html")
        for name in options.only or ("floats", "mixed"):
            rows = table(name)
            hk.report(hk.TableMap(random_state=0).fit(rows), rows, path)
            card.at_most(f"{name}: MB", path.stat().st_size / 1e6, 20)
            loads = []
            for _ in range(3):
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.goto(path.as_uri())
                page.wait_for_selector("body:not([aria-busy])")
                loads.append(page.evaluate(NEXT_FRAME) / 1000)
                if len(loads) < 3:
                    page.close()
            card.at_most(f"{name}: s until usable", statistics.median(loads), 3)
            picks = [f"#clusters [data-cluster='{cluster}']" for cluster in range(4)]
            picks += ["#anomalies [data-unit]", "#select-unusual", "#clear"]
            card.at_most(f"{name}: ms to select", answers(page, [(p, None) for p in picks]), 200)
            words = ["1", "customer", "customer 3f", "town 7", str(rows[777, 3]), "no such 12", ""]
            searches = [("#search", text) for text in words]
            card.at_most(f"{name}: ms to search", answers(page, searches), 200)
            page.select_option("#add-filter", index=1)
            ranges = [("#filters input", text) for text in ("-9", "0", "2")]
            card.at_most(f"{name}: ms to filter", answers(page, ranges), 200)
            assert page.inner_text("#page-place").count("sample") == 0
            page.close()
