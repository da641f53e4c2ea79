"""The `hebbkit` command, as a process of its own."""

import gc
import logging

lazy from hebbkit.cli import main
lazy from hebbkit.cli.console import note


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def run() -> None:
    """Run the command that the process was given, showing what the library has to say meanwhile."""
    # Importing makes half a million lasting objects, and collecting among them takes a tenth of a
    # small job's time. It takes as long again at exit, unless they are frozen.
    gc.set_threshold(50_000)
    logger = logging.getLogger("hebbkit")
    logger.addHandler(_Notes())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
