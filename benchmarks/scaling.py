"""Files larger than memory, a Dask cluster beside threads, and how soon Ctrl-C takes effect.

The files need about 30 GB of free space under the temporary folder.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import hebbkit as hk
from benchmarks.command import apart, timed
from benchmarks.harness import measure

WIDTH = 32
GROUP = 1_000_000  # rows in a row group, about what PyArrow writes
CENTRES = np.random.default_rng(0).normal(0, 3, (24, WIDTH))


def rows(seed, count, dtype=float):
    rng = np.random.default_rng(seed)
    return (CENTRES[rng.integers(24, size=count)] + rng.standard_normal((count, WIDTH))).astype(
        dtype
    )


def write(path, count):
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        for number, start in enumerate(range(0, count, GROUP)):
            part = pl.DataFrame(rows(number, min(GROUP, count - start)))
            part.write_ipc(f"{folder}/{number:04}.arrow")
        every = pl.scan_ipc(f"{folder}/*.arrow")
        if path.suffix == ".csv":
            every.sink_csv(path, float_precision=4)
        else:
            every.sink_parquet(path, row_group_size=GROUP)


def mapped(path, stop_after=None):
    """Seconds and peak MB of the command; or with `stop_after`, the seconds it took to stop."""
    folder = path.parent / "map"
    found = timed("-m", "hebbkit", "map", path, "--out", folder, "--force", stop_after=stop_after)
    (folder / "rows.csv").unlink(missing_ok=True)
    return found


def files(card, suffix, count):
    with tempfile.TemporaryDirectory() as folder:
        path, times = Path(folder) / f"rows.{suffix}", []
        peaks = []
        for size in (count // 10, count):
            apart(write, path, size)
            seconds, peak = min(mapped(path) for _ in range(1 + (size < count)))
            times.append(seconds)
            peaks.append(peak)
            print(
                f"  {size:,} rows, {path.stat().st_size / 1e9:.2f} GB of {suffix}: "
                f"{seconds:.1f} s, peak {peak:.0f} MB",
                flush=True,
            )
            card.at_most(f"peak MB for {size:,} rows of {suffix}", peak, 1000)
        card.at_most(f"{suffix}: time for ten times the rows", times[1] / times[0], 10)
        card.at_most(f"{suffix}: memory for ten times the rows", peaks[1] / peaks[0], 1.3)
        slowest = max(mapped(path, share * seconds)[0] for share in (0.05, 0.2, 0.6))
        card.at_most(f"{suffix}: seconds to stop after Ctrl-C", slowest, 2)


def long_fit(on_cluster):
    som = hk.SOM((50, 50), algorithm="batch", n_epochs=12, random_state=0)
    X = np.concatenate([rows(seed, 500_000, "f") for seed in range(16)])
    som.fit(X[:9999])
    if not on_cluster:
        return lambda: som.fit(X).codebook_
    import dask.array as da

    from hebbkit.data.dask_parts import connected

    (cluster := connected("local")).__enter__()
    X = da.concatenate([da.from_delayed(_lazy(seed), (500_000, WIDTH), "f") for seed in range(16)])
    X = X.persist()
    hk.SOM((50, 50), n_epochs=1).fit(X)  # The workers import and load the kernels.

    def fit():
        try:
            return som.fit(X).codebook_
        finally:
            cluster.__exit__(None, None, None)

    return fit


def _lazy(seed):
    import dask

    return dask.delayed(rows)(seed, 500_000, "f")


def run(card, options):
    wanted = options.only or ("parquet", "csv", "cluster")
    for suffix, count in (("parquet", 25_000_000), ("csv", 10_000_000)):
        if suffix in wanted:
            files(card, suffix, count)
    if "cluster" in wanted:
        timings = (measure(long_fit, on_cluster) for on_cluster in (True, False))
        there, here = card.compare("cluster / threads", *timings, 1 / 1.5)
        card.at_most("largest difference between their codebooks", abs(there - here).max(), 1e-3)
