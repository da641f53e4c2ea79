"""How much sooner a fit ends on all of the machine's cores than on one."""

from benchmarks import maps
from benchmarks.harness import measure
from benchmarks.workloads import WORKLOADS
from hebbkit.core.threads import thread_count

SHARE = 0.5  # of a perfect speed-up, which is 8 times on 16 cores


def run(card, options):
    cores = thread_count()
    for name in options.only or [name for name in WORKLOADS if name != "digits"]:
        for algorithm in ("auto", "batch"):
            many, one = (
                measure(maps.ours, name, algorithm=algorithm, n_jobs=n) for n in (cores, 1)
            )
            card.compare(f"{name} {algorithm} on {cores} cores / one", many, one, SHARE * cores)
