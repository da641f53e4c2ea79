"""Any demo, with a form built from its parameters."""

import re
import tempfile
from concurrent.futures import BrokenExecutor, CancelledError
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from hebbkit import demos
from hebbkit.lab.room import Room, Values
from hebbkit.lab.settings import Choice, Number, Setting, Text
from hebbkit.plot.canvas import data_url

MOST_TIMES_THE_DEFAULT = 10
_IDLE_SECONDS = 120


class Demos(Room):
    """A demo cannot pause, so it runs in a process of its own, which Stop ends."""

    name, title, leader = "demos", "Demos", "demo"
    _worker: Any = None
    _running = False

    def settings(self, leader: Any) -> dict[str, Setting]:
        form: dict[str, Setting] = {"demo": Choice("Demo", "generalisation", tuple(demos.DEMOS))}
        for name, default in self.preset(leader or "generalisation").items():
            label = re.sub("^n_", "number of ", name).replace("_", " ").capitalize()
            if isinstance(default, str):
                form[name] = Text(label, default, longest=200)
            elif isinstance(default, int):
                form[name] = Number(label, default, 1, MOST_TIMES_THE_DEFAULT * default)
            else:
                form[name] = Number(label, default, -1000, 1000, abs(default) / 10 or 0.1)
        return form

    def preset(self, leader: Any) -> Values:
        return demos.defaults(leader)

    def start(self) -> None:
        self.options = {name: value for name, value in self.values.items() if name != "demo"}
        self.demo, self.autoplay = self["demo"], True
        self.outcome: Values | None = None

    def step(self) -> None:
        self.change({"seed": self["seed"] + 1})

    def play(self) -> bool:
        worker = self._worker = self._worker or ProcessPoolExecutor(1, timeout=_IDLE_SECONDS)
        self._running = True
        try:
            self.outcome = worker.submit(_run, self.demo, self.options).result()
        except BrokenExecutor, CancelledError, RuntimeError:
            stopped, self._worker = self._worker is None, None
            if not stopped:
                raise
        finally:
            self._running = False
        return False

    def interrupt(self) -> None:
        if self._running:
            self.close()

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.shutdown(wait=False, kill_workers=True)

    def scene(self) -> Values:
        return {"status": demos.DEMOS[self.demo], "outcome": self.outcome}

    def python(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"""\
from hebbkit import demos

outcome = demos.find({self.demo!r})({options})
outcome.figure.savefig({self.demo + ".png"!r})
print(outcome.numbers)
"""


def _run(name: str, options: Values) -> Values:
    outcome = demos.find(name)(**options)
    with tempfile.TemporaryDirectory() as folder:
        outcome.write(Path(folder), name)
        files = sorted(Path(folder).iterdir(), reverse=True)
        pictures = [data_url(path.read_bytes(), path.suffix[1:]) for path in files]
    return {
        "story": outcome.story,
        "findings": outcome.findings,
        "source": outcome.source,
        "pictures": pictures,
    }
