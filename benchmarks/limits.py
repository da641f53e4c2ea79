"""Peak memory of the commands on files that are awkward for their size, under a cap.

The files need about 2 GB of free space under the temporary folder.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter
from PIL import Image

from benchmarks.command import apart

CAP = 3 * 2**30  # of data, which counts what is reserved as well as what is used
MOST_MB = 1200
RNG = np.random.default_rng(0)


def digits(n_rows, width):
    return lambda path: pl.DataFrame(RNG.integers(10, size=(n_rows, width))).write_csv(path)


def long_cells(n_rows):
    def write(path):
        text = pl.lit("lorem ipsum, " * 1500) + pl.int_range(n_rows).cast(str)
        frame = pl.DataFrame(RNG.normal(size=(n_rows, 3))).with_columns(text=text)
        getattr(frame, f"write_{path.suffix[1:]}")(path)

    return write


def full_sheet(path):
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(RNG.normal(size=(399_000, 20)).round(3)):
            sheet.write_row(line, 0, row)


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1.5, 2.5])
        sheet.write("AE1048576", " ")


def som_pak(path):
    np.savetxt(path, RNG.normal(size=(200_000, 20)), "%.4f", header="20", comments="")


def large_picture(path):
    path.mkdir()
    Image.linear_gradient("L").resize((13_000, 13_000)).convert("RGBA").save(path / "a.png")


def patterns(path):
    np.save(path, RNG.integers(2, size=(15_000, 64)))


CASES = {  # The file, how it is written, the command, and its exit status.
    "one-digit cells": ("t.csv", digits(1_950_000, 50), "map", 0),
    "the most that is read whole": ("t.csv", digits(255_000, 50), "map", 0),
    "two columns": ("t.csv", digits(12_000_000, 2), "map", 0),
    "20,000 columns": ("t.csv", digits(1500, 20_000), "map", 0),
    "long cells": ("t.csv", long_cells(60_000), "map", 0),
    "long cells, read whole": ("t.csv", long_cells(6800), "map", 0),
    "long cells in Parquet": ("t.parquet", long_cells(60_000), "map", 0),
    "the largest sheet": ("t.xlsx", full_sheet, "map", 0),
    "a stray cell": ("t.xlsx", stray_cell, "map", 1),
    "the largest SOM_PAK file": ("t.dat", som_pak, "map", 0),
    "a large picture": ("pictures", large_picture, "complete", 0),
    "many patterns": ("t.npy", patterns, "complete", 0),
}


def write(case, path):
    CASES[case][1](path)


def run(card, options):
    for case in options.only or CASES:
        name, _, command, wanted = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            apart(write, case, Path(folder, name))
            start = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", "hebbkit", command, name],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
            )
            _, status, usage = os.wait4(process.pid, 0)
            assert os.waitstatus_to_exitcode(status) == wanted, case
            peak = usage.ru_maxrss * 1024 / 1e6
            print(f"  {case}: {time.perf_counter() - start:.0f} s, peak {peak:.0f} MB", flush=True)
            card.at_most(f"peak MB for {case}", peak, MOST_MB)
