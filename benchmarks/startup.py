"""How long a small job takes from the shell, beside importing the libraries that it needs."""

import compileall
import os
import subprocess
import sys
import tempfile
import time

import hebbkit


def shell(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def run(card, options):
    compileall.compile_dir(hebbkit.__path__[0], quiet=1)  # as pip has done for the libraries
    with tempfile.TemporaryDirectory() as folder:
        wine = "-m", "hebbkit", "map", "--example", "wine", "--out", folder, "--overwrite"
        imports = min(shell("-c", "import numba, sklearn.cluster") for _ in range(4))
        first, *later = (shell(*wine, NUMBA_CACHE_DIR=folder) for _ in range(4))
    print(f"  imports {imports:.2f} s; map wine {min(later):.2f} s, and {first:.2f} s compiling")
    print(f"  --help {min(shell('-m', 'hebbkit', '--help') for _ in range(3)):.2f} s")
    card.at_most("map wine / imports", min(later) / imports, 1.2)
    card.at_most("map wine, compiling / imports", first / imports, 4)
