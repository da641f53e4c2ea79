"""A map of the user's own table."""

import dataclasses
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import hebbkit as hk
from hebbkit.core.errors import InputError
from hebbkit.core.progress import Progress
from hebbkit.data.table import Table
from hebbkit.io.examples import example_table
from hebbkit.io.writing import write_csv
from hebbkit.lab.drawing import image
from hebbkit.lab.room import Files, Room, Values
from hebbkit.lab.settings import Choice, Number, Setting, Text
from hebbkit.reports.cells import Cells, Sample
from hebbkit.tables.roles import LEARNED, assign_roles
from hebbkit.views import maps as views

MOST_COLUMNS, MOST_CELLS = 2000, 30_000_000
_EXAMPLES = ("wine", "iris", "digits")
_COUNTS = ("skip", "footer", "unit_rows")
_READING = ("separator", "decimal", "header", "encoding", "sheet", *_COUNTS)
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 8, 40


class TableRoom(Room):
    """Each step is one of the map's own. After the last, the stage holds the report."""

    name, title, pace, leader = "table", "Your table", 15, "table"
    uploads = "Upload a table"
    models = ("TableMap",)

    def __init__(self) -> None:
        self._tables: dict[str, tuple[Table, dict[str, str]]] = {}
        self._reading: dict[str, dict[str, Any]] = {}
        super().__init__()

    def settings(self, leader: Any) -> dict[str, Setting]:
        names, auto = tuple(self._table(leader or "wine")[0].names), "automatic"
        return {
            "table": Choice("Table", "wine", (*_EXAMPLES, *self._reading)),
            "learn": Choice("Columns", [], names, heading="Learn from"),
            "height": Number("Rows (0: choose)", 0, 0, 100, heading="The map"),
            "width": Number("Columns (0: choose)", 0, 0, 100),
            "scale": Choice("Scale", "auto"),
            "metric": Choice("Metric", "euclidean"),
            "separator": Choice(
                "Separator",
                auto,
                (auto, ",", ";", "tab", "space", "|"),
                live=True,
                heading="Reading the next upload",
            ),
            "decimal": Choice("Decimal mark", auto, (auto, ".", ","), live=True),
            "header": Choice("Header", auto, (auto, "yes", "no"), live=True),
            "encoding": Text("Encoding", "", live=True),
            "sheet": Text("Sheet", "", live=True),
            "skip": Text("Skip lines above", "", live=True),
            "footer": Text("Footer rows", "", live=True),
            "unit_rows": Text("Rows of units", "", live=True),
        }

    def preset(self, leader: Any) -> Values:
        return {"learn": [name for name, role in self._table(leader)[1].items() if role == LEARNED]}

    def upload(self, files: Files) -> None:
        if len(files) > 1:
            raise InputError("Upload one table at a time. `hebbkit map` can join several.")
        ((name, data),) = files.items()
        options = {key: self[key] for key in _READING if self[key] not in ("", "automatic")}
        if "header" in options:
            options["header"] = options["header"] == "yes"
        options |= {k: int(v) for k in _COUNTS if (v := self[k].strip()).isdecimal()}
        with _scratch(name) as path:
            path.write_bytes(data)
            table = dataclasses.replace(hk.read_table(path, **options), source=name)
        if len(table.names) > MOST_COLUMNS or len(table) * len(table.names) > MOST_CELLS:
            raise InputError(
                f"The lab takes up to {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. "
                f"`hebbkit map` takes more."
            )
        self._tables, self._reading = {name: (table, assign_roles(table))}, {name: options}
        self.values = self.values | {"table": name}
        self.change({"table": name})

    def start(self) -> None:
        if not self["learn"]:
            raise InputError("Tick at least one column to learn from.")
        if bool(self["height"]) != bool(self["width"]):
            raise InputError("Give the map both rows and columns, or leave both at 0.")
        self.source, (self.table, self.roles) = self["table"], self._table(self["table"])
        self.options = {
            "shape": (self["height"], self["width"]) if self["height"] else None,
            "columns": self["learn"],
            "scale": self["scale"],
            "metric": self["metric"],
            "random_state": self["seed"],
        }
        self.model = hk.TableMap(**self.options)
        self._steps = self.model.steps(self.table)
        self.progress: Progress | None = None
        self.report: str | None = None

    def step(self) -> None:
        if self.report is not None:
            return
        self._stale = True  # A fit that fails cannot go on.
        self.progress = next(self._steps)
        if self.progress.step == self.progress.n_steps:
            next(self._steps, None)
            with _scratch("report.html") as path:
                hk.report(self.model, self.table, path, title=self.source)
                self.report = path.read_text(encoding="utf-8")
        self._stale = False

    def play(self) -> bool:
        self.step()
        return self.report is None

    def downloads(self) -> dict[str, Callable[[], bytes]]:
        def written(write: Callable[[Path], object]) -> bytes:
            while self.ready().play():
                pass
            with _scratch("result") as path:
                write(path)
                return path.read_bytes()

        return {
            "rows.csv": lambda: written(
                lambda path: write_csv(self.model.row_table(self.table), path)
            ),
            "model.safetensors": lambda: written(lambda path: hk.save(self.model, path)),
            "report.html": lambda: written(
                lambda path: path.write_text(self.report or "", encoding="utf-8")
            ),
        }

    def close(self) -> None:
        vars(self).pop("_steps", None)  # Dropping the generator closes it.

    def scene(self) -> Values:
        table, progress = self.table, self.progress
        names, learned = table.names[:_PREVIEW_COLUMNS], self.options["columns"]
        size = (
            f"{self.source}: {len(table):,} rows, {len(learned):,} of {len(table.names):,} columns"
        )
        return {
            "status": size + (f"; step {progress.step} of {progress.n_steps}" if progress else ""),
            "notes": table.notes,
            "columns": [
                (n, LEARNED if n in learned else self.roles[n].replace(LEARNED, "not chosen"))
                for n in names
            ],
            "cells": _preview(table, names),
            "pictures": self._pictures(progress) if progress and not self.report else [],
            "report": self.report,
        }

    def python(self) -> str:
        if self.source in self._reading:
            given = "".join(f", {k}={v!r}" for k, v in self._reading[self.source].items())
            read = f"\ntable = hk.read_table({self.source!r}{given})"
        else:
            read = "from hebbkit.io.examples import example_table\n"
            read += f"\ntable = example_table({self.source!r})"
        options = "".join(f"    {name}={value!r},\n" for name, value in self.options.items())
        partway = self.progress and not self.report
        stop = (
            f", callback=lambda at: at.step == {self.progress.step}"
            if self.progress and partway
            else ""
        )
        return f"""\
import hebbkit as hk
{read}
model = hk.TableMap(\n{options}).fit(table{stop})
hk.report(model, table, 'report.html')
"""

    def _table(self, name: str) -> tuple[Table, dict[str, str]]:
        if name not in self._tables:
            self._tables[name] = (table := example_table(name)), assign_roles(table)
        return self._tables[name]

    def _pictures(self, progress: Progress) -> list[tuple[str, str]]:
        som = hk.SOM.from_codebook(
            progress.weights, self.model.grid_.shape, metric=self.model.metric
        )
        pixels, names = views.raster(som.grid_, 260), self.model.table_.features
        shown = [
            views.u_matrix_view(som),
            *(views.plane_view(som, n) for n in range(min(5, len(names)))),
        ]
        pictures = []
        for title, view in zip(["U-matrix", *names], shown, strict=False):
            levels = np.append(np.interp(view.values, view.limits, (0, 1)), np.nan)
            pictures.append((title, image(levels[pixels], view.palette)))
        return pictures


def _preview(table: Table, names: list[str]) -> list[tuple[str, ...]]:
    """The first rows, as text."""
    rows = np.arange(min(len(table), _PREVIEW_ROWS))
    columns = (Cells.of(Sample(table, rows), name, "text").written() for name in names)
    return list(zip(*(cells.fill_null("").str.head(40) for cells in columns), strict=True))


@contextmanager
def _scratch(name: str) -> Iterator[Path]:
    """A place for a file, which is called `name` in any error."""
    with tempfile.TemporaryDirectory() as folder:
        suffix = Path(name).suffix
        path = Path(folder) / f"file{suffix * (suffix[1:].isalnum() and len(suffix) < 20)}"
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).replace(os.fspath(path), name)) from None
