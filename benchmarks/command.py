"""From file to report: the commands beside Polars only reading the file and writing it as CSV.

The files need about 2 GB of free space under the temporary folder.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import hebbkit as hk
from benchmarks.harness import measure

POLARS = "import sys, polars as pl; pl.read_{}(sys.argv[1]).write_csv(sys.argv[2])"
MOST_TIMES = {"csv": 4, "parquet": 6}
MOST_MB = {"csv": 900, "parquet": 700}
MOST_TIMES_TO_APPLY = 2.5


def numbers(n_rows, width):
    """Twelve Gaussian groups, in which one column in eight is skewed."""
    rng = np.random.default_rng(0)
    X = rng.normal(0, 3, (12, width))[rng.integers(12, size=n_rows)]
    X += rng.standard_normal(X.shape)
    X[:, ::8] = np.exp(X[:, ::8] / 3)
    return X


def customers():
    """A million rows of 24 numbers, a name and a region."""
    regions = pl.Series(["north", "south", "east", "west", "São Paulo"])
    frame = pl.DataFrame(numbers(1_000_000, 24))
    row = pl.int_range(len(frame), eager=True)
    return frame.with_columns(name="c" + row.cast(str), region=regions.gather(row % 5))


def meters():
    """1.2 million readings with an id, a time, a quoted place, and 28 numbers of mixed kinds.

    They follow a daily cycle, and 2% of one column are missing.
    """
    rng = np.random.default_rng(1)
    row = np.arange(1_200_000)
    phases = row[:, None] * (2 * np.pi / 1440) + rng.uniform(0, 6, 28)
    X = (np.sin(phases) + rng.normal(0, 0.3, phases.shape) + 2) * 10 ** rng.uniform(-1, 3, 28)
    X[rng.random(len(X)) < 0.02, 5] = np.nan
    places = pl.Series([f"Hall {number}, east" for number in range(40)])
    return pl.DataFrame(
        {
            "meter id": 100_000 + row % 5000,
            "time": pl.Series(row * 60_000).cast(pl.Datetime("ms")),
            "place": places.gather(row % 40),
        }
        | {f"count {j}": (X[:, j] * 10).astype(int) for j in range(4)}
        | {f"level {j}": X[:, j].round(2 + j % 4) for j in range(4, 28)},
        nan_to_null=True,
    )


def orders():
    """900,000 rows of 21 heavy-tailed numbers and two texts, which form one cloud."""
    rng = np.random.default_rng(2)
    X = rng.standard_t(5, (900_000, 4)) @ rng.normal(size=(4, 21))
    X += rng.normal(0, 0.5, X.shape)
    names = pl.Series([f"Shop {number}" for number in range(150)])
    return pl.DataFrame(X * 10 ** rng.uniform(-2, 2, 21)).with_columns(
        shop=names.gather(rng.integers(150, size=len(X))),
        key=pl.Series(rng.integers(10**9, size=len(X))).cast(str).str.replace("^", "K-"),
    )


def survey():
    """1.1 million rows of 12 ratings, 15 scores and two texts. Nothing was tuned to them."""
    rng = np.random.default_rng(3)
    kinds = rng.choice(5, 1_100_000, p=[0.4, 0.3, 0.2, 0.08, 0.02])
    X = rng.normal(size=(5, 27))[kinds] + rng.laplace(0, 0.6, (len(kinds), 27))
    return pl.DataFrame(
        {"panel": pl.Series(["web", "phone", "post"]).gather(kinds % 3)}
        | {f"q{j}": (X[:, j] + 4).round().clip(1, 7).astype(int) for j in range(12)}
        | {f"score {j}": (50 + 10 * X[:, j]).round(3) for j in range(12, 27)}
    ).with_columns(respondent="R" + pl.int_range(pl.len()).cast(str))


FILES = {
    "short.csv": lambda path: customers().write_csv(path, float_precision=4),
    "full.csv": lambda path: customers().write_csv(path),
    "full.parquet": lambda path: customers().write_parquet(path),
    "meters.csv": lambda path: meters().write_csv(path),
    "orders.csv": lambda path: orders().write_csv(
        path, float_precision=6, quote_style="non_numeric", line_terminator="\r\n"
    ),
    "survey.csv": lambda path: survey().write_csv(path),
    "survey.parquet": lambda path: survey().write_parquet(path),
}


def apart(function, *arguments):
    """Call a function in another process, so that no command inherits its peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(function, *arguments).result()


def timed(*arguments, stop_after=None):
    """Seconds and peak MB of a Python process; or with `stop_after`, its seconds to stop."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    if stop_after:
        time.sleep(stop_after)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    assert os.waitstatus_to_exitcode(status) == (130 if stop_after else 0)
    return seconds, usage.ru_maxrss * 1024 / 1e6


def write(path):
    FILES[path.name](path)


def best(result, *arguments):
    """The quickest of three runs that each write a new `result`, and its peak MB."""
    runs = []
    for _ in range(3):
        runs.append(timed(*arguments))
        result.unlink()
    return min(runs)


def commands(card, path):
    kind = path.suffix[1:]
    folder = path.with_name("map")
    out = path.with_name("out.csv")
    polars, _ = best(out, "-c", POLARS.format(kind), path, out)
    ours, peak = best(folder / "rows.csv", "-m", "hebbkit", "map", path, "--out", folder, "--force")
    model = folder / "model.safetensors"
    applying, _ = best(out, "-m", "hebbkit", "apply", model, path, "--out", out)
    print(
        f"  {path.name}: map {ours:.2f} s and {peak:.0f} MB; apply {applying:.2f} s; "
        f"Polars {polars:.2f} s",
        flush=True,
    )
    card.at_most(f"{path.name}: map / Polars", ours / polars, MOST_TIMES[kind])
    card.at_most(f"{path.name}: peak MB of map", peak, MOST_MB[kind])
    card.at_most(f"{path.name}: apply / Polars", applying / polars, MOST_TIMES_TO_APPLY)


def wide_fit(n_rows, as_table):
    """A fit of 300 columns. The bare map is given the rows already scaled."""
    frame = pl.DataFrame(numbers(n_rows, 300))
    if as_table:
        return lambda: hk.TableMap(random_state=0).fit(frame).codebook_
    X = hk.TableMap((1, 2)).fit(frame).table_.matrix(frame)
    return lambda: hk.SOM(random_state=0).fit(X).codebook_


def run(card, options):
    wanted = options.only or [*FILES, "wide"]
    for name in (name for name in FILES if name in wanted):
        with tempfile.TemporaryDirectory() as folder:
            apart(write, Path(folder, name))
            commands(card, Path(folder, name))
    for n_rows in (5000, 20_000, 100_000) if "wide" in wanted else ():
        timings = (measure(wide_fit, n_rows, as_table) for as_table in (True, False))
        card.compare(f"TableMap / SOM on {n_rows:,} x 300", *timings, 1 / 2)
