"""A tlearn project: its files, training, and tlearn's displays."""

import io
import threading
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, ClassVar

import numpy as np

import hebbkit as hk
from hebbkit.core.errors import FileWarning, InputError
from hebbkit.core.words import counted
from hebbkit.data.readers.text import decode
from hebbkit.io.tlearn import numbers
from hebbkit.io.tlearn.configuration import parse_cf
from hebbkit.io.tlearn.lesions import lesioned
from hebbkit.io.tlearn.project import BUNDLED
from hebbkit.lab import displays
from hebbkit.lab.drawing import chart
from hebbkit.lab.room import Files, Room, Values
from hebbkit.lab.settings import Choice, Number, Setting, Switch, Text
from hebbkit.supervised.network import Stretch

SUFFIXES = (".cf", ".data", ".teach", ".reset", ".names", ".wts")
MOST_LINKS, LONGEST_FILE = 200_000, 5_000_000

_FILES = ("cf", "data", "teach", "reset", "names", "novel", "wts")
_TRAINING = ("rule", "learning_rate", "momentum", "order", "loss", "update_every")
_TESTS = ("training set", "novel data")
_SCHEDULE = ("sweeps", "every", "learning_rate", "momentum")
_EXAMPLES = {  # the values of those four
    "pa": (2, 1, 10.0, 0.0),
    "and": (4000, 20, 0.5, 0.0),
    "xor": (4000, 20, 0.5, 0.9),
    "encoder": (16_000, 80, 0.5, 0.5),
    "letters": (18_900, 126, 0.1, 0.3),
}
_FRAMES = 200
_CATCHING = threading.Lock()  # Catching warnings changes the whole process.


class Tlearn(Room):
    """Training options may change during a run. Lesions are made in a copy, for testing."""

    name, title, leader = "tlearn", "tlearn", "project"
    uploads = "Upload .cf, .data, .teach..."
    models = ("Network",)
    stands_for: ClassVar = {"sweeps": "n_sweeps"}

    def settings(self, leader: Any) -> dict[str, Setting]:
        def file(label: str, lines: int = 11) -> Text:
            return Text(label, "", lines, LONGEST_FILE)

        return {
            "project": Choice("Project", "pa", (*_EXAMPLES, "your own")),
            "sweeps": Number("Sweeps", 1000, 1, 10**8, 1000, live=True, heading="Training"),
            "every": Number("Sweeps in a step", 10, 1, 10_000, live=True),
            "learning_rate": Number("Learning rate", 0.1, 0, 100, 0.1, live=True),
            "momentum": Number("Momentum", 0.0, 0, 1, 0.1, live=True),
            "order": Choice("Order", "sequential", ("sequential", "random"), live=True),
            "update_every": Number("Update every", 1, high=10**6, live=True),
            "rule": Choice("Rule", "backprop", live=True),
            "loss": Choice("Error", "squared", live=True),
            "use_resets": Switch("Use the .reset file", False),
            "test": Choice("Test on", _TESTS[0], _TESTS, live=True, heading="Testing"),
            "percent": Number("Lesion: percent", 100, 0, 100, 10, live=True),
            "nodes": Text("Lesion nodes", "", live=True),
            "links": Text("Lesion links", "", live=True),
            "display": Text("Display", "network", 0, live=True),
            **{key: file(f".{key}") for key in ("cf", "data", "teach")},
            "novel": Text("Novel .data", "", 8, LONGEST_FILE, live=True),
            "reset": file(".reset", 8),
            "names": Text(".names", "", 8, LONGEST_FILE, live=True),
            "wts": file(".wts", 8),
        }

    def preset(self, leader: Any) -> Values:
        if leader not in _EXAMPLES:
            return {}
        paths = {key: BUNDLED / (leader + _suffix(key)) for key in _FILES}
        texts = {key: path.read_text() if path.exists() else "" for key, path in paths.items()}
        training = dict(zip(_SCHEDULE, _EXAMPLES[leader], strict=True))
        testing = {"test": "training set", "nodes": "", "links": ""}
        return {**texts, **training, "use_resets": bool(texts["reset"]), **testing}

    def upload(self, files: Files) -> None:
        texts: dict[str, Any] = {}
        for name, data in files.items():
            if (suffix := PurePath(name).suffix.lower()) not in SUFFIXES or suffix[1:] in texts:
                raise InputError(f"{name}: upload at most one each of {', '.join(SUFFIXES)}.")
            texts[suffix[1:]] = decode(data, None, name)
        if "cf" in texts:  # A new project keeps nothing of the last.
            texts = {name: setting.default for name, setting in self.form().items()} | texts
            texts |= {"project": "your own", "use_resets": bool(texts["reset"])}
        usual = self._baseline()
        if all(self[key] == usual[key] for key in _FILES):
            self.change(texts)  # With no edits to lose, an error is shown at its line.
        else:
            with self._all_or_nothing():
                self.change(texts)

    def start(self) -> None:
        with _CATCHING, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FileWarning)
            self.configuration = parse_cf(self["cf"], ".cf")
            wiring = self.configuration.architecture
            if len(wiring.links.source) + wiring.n_sources > MOST_LINKS:
                raise InputError(
                    f"The lab takes up to {MOST_LINKS:,} links. `hebbkit tlearn` takes more."
                )
            self.X = numbers.parse_data(self["data"], ".data", wiring.n_inputs)
            n_outputs = len(list(wiring.outputs))
            self.y = numbers.parse_teach(self["teach"], ".teach", n_outputs, len(self.X))
            self.resets = []
            if self["use_resets"]:
                self.resets = numbers.parse_reset(self["reset"], ".reset", len(self.X))
            loaded = numbers.parse_wts(self["wts"], ".wts", wiring) if self["wts"] else ()
        self.notes = [str(w.message) for w in caught if w.category is FileWarning]
        limit = self.configuration.weight_limit
        self.net = hk.Network(wiring, weight_limit=limit, random_state=self["seed"]).start(*loaded)
        self.first_sweep, self.pattern, self.made = self.net.n_sweeps_, 0, dict(self.values)
        self.curve: list[tuple[int, float]] = []
        self.runs: list[tuple[dict[str, Any], int]] = []
        """The options of each stretch of training, and its sweeps."""
        self._sweeps: tuple[Any, Iterator[Stretch]] = None, iter(())

    def step(self) -> None:
        training = {name: self[name] for name in _TRAINING}
        done = self.net.n_sweeps_
        left = self["sweeps"] - (done - self.first_sweep) % self["sweeps"]
        count = min(self["every"], left)
        key = training, self["every"], self["sweeps"]
        if key != self._sweeps[0]:  # As in tlearn, a resumed run starts at the first pattern.
            self.net.set_params(**training)
            run = self.net.sweeps(self.X, self.y, self.resets, left, pauses=[self["every"]])
            self.runs.append((training, 0))
        else:
            run = self._sweeps[1]
        self._sweeps, squares = (None, run), 0.0
        while self.net.n_sweeps_ < done + count:
            squares += next(run).squared_errors.sum()
        self.runs[-1] = training, self.runs[-1][1] + count
        self.curve.append((self.net.n_sweeps_, float(np.sqrt(squares / count))))
        self._sweeps = key if self._unfinished() else None, run

    def play(self) -> bool:
        per_frame = 1 + self["sweeps"] // self["every"] // (_FRAMES + 1)
        for _ in range(min(per_frame, 1 + 2000 // self["every"])):
            self.step()
            if not self._unfinished():
                return False
        return True

    def press(self, key: str, argument: str) -> None:
        if key == "display":
            self.change({"display": argument})
        elif key == "pattern":
            self.pattern = int(argument)

    def trial(self) -> displays.Trial:
        """The network and patterns that the testing options call for."""
        net, (nodes, links) = self.net, self._lesion()
        if nodes or links:
            net = lesioned(net, nodes, links, self["percent"] / 100, self.made["seed"])
        selected = self.configuration.selected
        if self["test"] == "novel data":
            X = numbers.parse_data(self["novel"], "Novel .data", self.X.shape[1])
            return displays.Trial(net, X, None, [], [], selected)
        names = [line.strip() for line in self["names"].split("\n") if line.strip()]
        return displays.Trial(net, self.X, self.y, self.resets, names, selected)

    def scene(self) -> Values:
        sweeps, errors = np.reshape(self.curve, (-1, 2)).T
        last = f", error {errors[-1]:.4f}" if self.curve else ""
        span = [self.first_sweep, self.first_sweep + max(4, self["sweeps"])]
        return {
            "status": f"{counted(self.net.n_sweeps_, 'sweep')}{last}",
            "notes": self.notes,
            "chart": chart(sweeps, errors, span, [0, 0.1 if self.curve else 1]),
            **displays.scene(self.trial(), self["display"], self.pattern),
        }

    def downloads(self) -> dict[str, Callable[[], bytes]]:
        return {"project.zip": self._zipped}

    def python(self) -> str:
        start, (nodes, links) = "'project.wts', " * bool(self.made["wts"]), self._lesion()
        resets = "project.resets()" if self.made["use_resets"] else []
        share, seed = self["percent"] / 100, self.made["seed"]
        lines = [
            "project = hk.Project.open('project')  # Unpack project.zip first.",
            f"X, y, resets = project.inputs(), project.targets(), {resets}",
            f"net = project.network({start}random_state={seed})",
        ]
        for training, count in self.runs:
            lines.append(f"net.set_params({', '.join(f'{k}={v!r}' for k, v in training.items())})")
            lines.append(f"net.partial_fit(X, y, resets=resets, n_sweeps={count})")
        imports = ["import hebbkit as hk"]
        if nodes or links:
            imports.append("from hebbkit.io.tlearn.lesions import lesioned")
            lines.append(f"net = lesioned(net, {nodes!r}, {links!r}, {share}, {seed})")
        if self["test"] == "novel data":
            imports.insert(0, "from pathlib import Path")
            lines.append("X, resets = project.inputs(Path('project-novel.data')), []")
        return "\n".join([*imports, "", *lines, "print(net.predict(X, resets))\n"])

    def _lesion(self) -> tuple[str | None, str | None]:
        return self["nodes"].strip() or None, self["links"].strip() or None

    def _unfinished(self) -> bool:
        return bool((self.net.n_sweeps_ - self.first_sweep) % self["sweeps"])

    def _zipped(self) -> bytes:
        files = {_suffix(key): self[key] for key in _FILES}
        if not self._stale:  # Files with errors can still be saved.
            trial, sweeps = self.trial(), self.net.n_sweeps_
            files[f".{sweeps}.wts"] = numbers.format_wts(self.net.weights_, sweeps)
            if trial.net is not self.net:
                files["-lesioned.wts"] = numbers.format_wts(trial.net.weights_, sweeps)
            files[".err"] = numbers.format_err([error for _, error in self.curve])
            outputs = trial.net.predict(trial.X, trial.resets)
            files["-verify.txt"] = numbers.format_activations(outputs)
            if trial.selected:
                probed = trial.activations(len(trial.X))[:, trial.selected]
                files["-probe.txt"] = numbers.format_activations(probed)
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for suffix, text in files.items():
                if text:
                    archive.writestr(f"project{suffix}", text)
        return buffer.getvalue()


def _suffix(key: str) -> str:
    return "-novel.data" if key == "novel" else f".{key}"
