"""How soon each room answers Step, and how many frames it paints, timed in Chromium."""

import shutil
import statistics

from playwright.sync_api import sync_playwright

from benchmarks.lab_server import running_lab

# Each room's link, and whether it plays at full speed. The associator waits so that it can be read.
ROOMS = {
    "associator": ("associator", False),
    "attractor": ("attractor?temperature=0.6", True),
    "detectors": ("detectors", True),
    "maps": ("maps", True),
    "table": ("table?table=digits", False),
    "tlearn": ("tlearn?project=xor", True),
    "tlearn letters": ("tlearn?project=letters", True),
    "cortex": ("cortex", True),
}

# From the click to the paint that follows each new frame, in ms, until `enough` of them or 3 s.
PAINTS = """([button, scene, enough]) => new Promise((resolve) => {
  const start = performance.now(), times = [];
  const watcher = new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => {
    times.push(performance.now() - start);
    if (times.length >= enough || times.at(-1) > 3000) { watcher.disconnect(); resolve(times); }
  })));
  watcher.observe(scene, { attributeFilter: ["data-frame"] });
  button.click();
})"""


def paints(page, name, enough):
    page.wait_for_timeout(100)
    button = page.get_by_role("button", name=name, exact=True).element_handle()
    return page.evaluate(PAINTS, [button, page.locator(".scene").first.element_handle(), enough])


def run(card, options):
    with running_lab() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in options.only or ROOMS:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(url + ROOMS[name][0])
            page.locator("#status").wait_for()
            steps = [paints(page, "Step", 1)[0] for _ in range(9)][2:]
            card.at_most(f"{name}: ms to redraw a step", statistics.median(steps), 100)
            if ROOMS[name][1]:
                times = paints(page, "Play", 60)
                rate = 1000 * (len(times) - 1) / (times[-1] - times[0])
                card.at_least(f"{name}: frames a second", rate, 15)
            page.close()
