"""Run benchmark suites: `python -m benchmarks [SUITE ...] [--only WORKLOAD] [--quick]`."""

import argparse
import importlib
import os
import platform

from benchmarks.harness import Scorecard

SUITES = (
    "maps",
    "quality",
    "options",
    "awkward",
    "startup",
    "command",
    "memory",
    "features",
    "supervised",
    "cortex",
    "lab",
    "explorer",
    "scaling",
    "limits",
    "cores",
    "gpu",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
parser.add_argument("--only", action="append", help="run this workload only")
parser.add_argument("--quick", action="store_true", help="skip peers that no target refers to")
options = parser.parse_args()

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
card = Scorecard()
for suite in options.suites or SUITES:
    print(f"\n== {suite}")
    importlib.import_module(f"benchmarks.{suite}").run(card, options)
raise SystemExit(card.summarise())
