import sys
from pathlib import Path

import nbclient
import nbformat
import pytest


@pytest.mark.parametrize("name", ["associator", "detectors", "maps"])
def test_each_notebook_runs_and_prints_what_it_stores(name, monkeypatch):
    def printed(book):
        outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
        return [o.text for o in outputs if o.get("name") == "stdout"], [
            sorted(o.data) for o in outputs if "data" in o
        ]

    monkeypatch.setenv("JUPYTER_PATH", f"{sys.prefix}/share/jupyter")
    book = nbformat.read(Path(__file__).parent.parent / "notebooks" / f"{name}.ipynb", 4)
    stored = printed(book)
    assert printed(nbclient.execute(book)) == stored
