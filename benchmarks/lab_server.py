"""Starting a real lab, for its benchmark and its tests."""

import re
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def running_lab(*arguments, **options):
    """The address of `hebbkit lab`, on a free port."""
    command = [sys.executable, "-m", "hebbkit", "lab", *arguments, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
