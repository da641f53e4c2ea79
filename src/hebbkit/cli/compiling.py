"""What the command does while kernels compile: it says so, and puts a second core to work."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

lazy import numpy as np
lazy from scipy import sparse

from hebbkit.cli.console import note
lazy from hebbkit.core.nearest import distance_table
lazy from hebbkit.core.threads import thread_count
lazy from hebbkit.maps.clustering.tree import Tree, polished
lazy from hebbkit.maps.clustering.valleys import Valleys

_AHEAD = "from hebbkit.cli.compiling import compile_ahead; compile_ahead()"


@contextmanager
def watching_compiler(makes_map: bool) -> Iterator[None]:
    """Show the library's notice that it is compiling, which comes at most once.

    Numba compiles one function at a time, so another process then fills the cache with the kernels
    that a map needs last. Any that are not there in time are compiled here, as usual.
    """

    class Watcher(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(record.getMessage())
            if makes_map and thread_count() > 1:
                with suppress(OSError):
                    quiet = subprocess.DEVNULL
                    command = sys.executable, "-P", "-c", _AHEAD
                    child = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
                    stack.callback(child.wait)
                    stack.callback(child.kill)

    logger = logging.getLogger("hebbkit.core.kernels.jit")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    with ExitStack() as stack:
        logger.addHandler(watcher := Watcher())
        stack.callback(logger.removeHandler, watcher)
        yield


def compile_ahead() -> None:
    """Call the kernels that follow training, with the types that a map gives them."""
    points = np.eye(3)
    links = sparse.csr_array(1 + points)
    labels, _ = polished(links, Tree.grown(links, 0.0, False).cut(2), 0.0)
    Valleys.of(links, points, labels)
    distance_table(points, points)
