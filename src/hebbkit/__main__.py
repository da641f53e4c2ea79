"""The `hebbkit` command, as a process of its own."""

import gc
import os
import sys

from hebbkit.core.heap import share_heap
lazy from hebbkit.cli import main
lazy from hebbkit.cli.compiling import watching_compiler


def run() -> None:
    """Run the command that the process was given."""
    # Imports make many lasting objects. Collecting among them, as they come and again at exit,
    # would take a tenth of a small job's time.
    gc.set_threshold(50_000)
    # Arrow's allocator, and glibc's for each thread, keep hundreds of megabytes that are free.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    share_heap()
    try:
        with watching_compiler(makes_map=sys.argv[1:2] == ["map"]):
            main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
