"""The pattern associator, one pair at a time."""

import re
from itertools import compress
from typing import Any, ClassVar

import numpy as np

import hebbkit as hk
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.lab.room import Room, Values
from hebbkit.lab.settings import Choice, Number, Setting, Text

MOST_PAIRS, MOST_INPUTS, MOST_OUTPUTS = 24, 16, 12
_PAIRS = "chocolate 101010 1100\napricot   110001 0101"
_DELTA_PASSES = 10


class Associator(Room):
    """Cuts are made in a copy, so a synapse can be mended with its weight intact."""

    name, title, pace, leader = "associator", "Associator", 1.2, "rule"
    models = ("PatternAssociator",)
    stands_for: ClassVar = {"rate": "learning_rate"}

    def settings(self, leader: Any) -> dict[str, Setting]:
        return {
            "rule": Choice("Rule", "hebb", ("hebb", "delta", "willshaw")),
            "pairs": Text("Pairs: name, cue, target", _PAIRS, 5),
            "rate": Number("Learning rate", 1.0, 0.001, 10, 0.1),
            "threshold": Number("Threshold", 2.0, 0, 8, 0.1, slider=True, live=True),
            "cue": Text("Cue", "", 0, live=True),
            "cuts": Text("Cuts", "", 0, live=True),
        }

    def preset(self, leader: Any) -> Values:
        rate, threshold = (0.1, 0.5) if leader == "delta" else (1.0, 2.0)
        return {"rate": rate, "threshold": threshold}

    def start(self) -> None:
        self.names, self.cues, self.targets = parse_pairs(self["pairs"], self.form()["pairs"].label)
        self.net = hk.PatternAssociator(self["rule"], learning_rate=self["rate"], threshold=0)
        self.net.fit(0 * self.cues[:1], 0 * self.targets[:1])
        self.n_steps = 0
        self.latest: Values | None = None

    def step(self) -> None:
        pair = self.n_steps % len(self.cues)
        x, t = self.cues[[pair]], self.targets[[pair]]
        before, net_input = np.array(self.net.weights_, float), self.net.net_input(x)[0]
        self.net.partial_fit(x, t)
        self.n_steps += 1
        name = self.names[pair]
        self.latest = {"name": name, "x": x[0], "t": t[0], "h": net_input, "before": before}

    def play(self) -> bool:
        self.step()
        passes = _DELTA_PASSES if self.net.rule == "delta" else 1
        return self.n_steps % (passes * len(self.cues)) > 0

    def press(self, key: str, argument: str) -> None:
        if key == "bit":
            cue = self._cue()
            cue[int(argument)] ^= 1
            self.change({"cue": _bits(cue)})
        elif key == "pair":
            self.change({"cue": _bits(self.cues[int(argument)])})
        elif key == "cut":
            self.change({"cuts": " ".join(sorted(set(self["cuts"].split()) ^ {argument}))})
        elif key == "random":
            cues = hk.patterns.sparse(3, 8, 3, self["seed"] + 8)
            targets = hk.patterns.sparse(3, 6, 2, self["seed"] + 6)
            pairs = zip("ABC", cues, targets, strict=True)
            lines = (f"{name} {_bits(cue)} {_bits(target)}" for name, cue, target in pairs)
            self.change({"pairs": "\n".join(lines), "cue": "", "cuts": ""})

    def tested(self) -> hk.PatternAssociator:
        """A copy of the net, with its cuts and threshold."""
        net = hk.lesion(self.net, synapses=self._cuts())
        net.threshold = self["threshold"]
        return net

    def scene(self) -> Values:
        net, cue = self.tested(), self._cue()
        weights, output = np.array(self.net.weights_, float), net.predict([cue])[0]
        return {
            "status": f"{self.n_steps} pair{'s' * (self.n_steps != 1)} learned",
            "names": self.names,
            "chosen": (self.cues == cue).all(axis=1),
            "recalled": list(compress(self.names, (self.targets == output).all(axis=1))),
            "cue": cue,
            "weights": weights,
            "largest": np.abs(weights).max() or 1,
            "cuts": self._cuts(),
            "net": net.net_input([cue])[0],
            "output": output,
            "threshold": self["threshold"],
            "rule": self.net.rule,
            "rate": self.net.learning_rate,
            "latest": self.latest,
        }

    def python(self) -> str:
        rule, rate = self.net.rule, self.net.learning_rate
        return f"""\
import numpy as np
import hebbkit as hk

cues = np.array({self.cues.tolist()})
targets = np.array({self.targets.tolist()})
net = hk.PatternAssociator({rule!r}, learning_rate={rate}, threshold={self["threshold"]})
net.fit(0 * cues, 0 * targets)  # Blank synapses.
for pair in np.arange({self.n_steps}) % len(cues):
    net.partial_fit(cues[[pair]], targets[[pair]])
net = hk.lesion(net, synapses={self._cuts()})
print(net.net_input([{self._cue().tolist()}]), net.predict([{self._cue().tolist()}]))
"""

    def _cue(self) -> Array:
        fits = re.fullmatch(f"[01]{{{self.cues.shape[1]}}}", self["cue"])
        return np.array(list(self["cue"]), int) if fits else self.cues[0].copy()

    def _cuts(self) -> list[tuple[int, int]]:
        """A link spells each as OUTPUT:INPUT, counting from 1."""
        named = self["cuts"].split()
        every = np.ndindex(self.targets.shape[1], self.cues.shape[1])
        return [(unit, line) for unit, line in every if f"{unit + 1}:{line + 1}" in named]


def parse_pairs(text: str, source: str) -> tuple[list[str], Array, Array]:
    """Names, cues and targets from lines such as ``chocolate 101010 1100``. Names are optional."""
    pairs: list[tuple[str, str, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := re.sub(r"[,;]|->", " ", line).split()):
            continue
        name, bits, problem = " ".join(words[:-2]), words[-2:], ""
        sizes = [len(word) for word in bits]
        if len(bits) < 2 or set("".join(bits)) - {"0", "1"} or re.search(r"(^| )[01] [01]$", name):
            problem = "write a name, a cue and a target, such as: chocolate 101010 1100"
        elif pairs and sizes != (first := [len(word) for word in pairs[0][1:]]):
            problem = "this has {} inputs and {} outputs, but the first has {} and {}."
            problem = problem.format(*sizes, *first)
        elif sizes[0] > MOST_INPUTS or sizes[1] > MOST_OUTPUTS or len(pairs) == MOST_PAIRS:
            problem = (
                f"the lab draws up to {MOST_PAIRS} pairs of {MOST_INPUTS} inputs "
                f"and {MOST_OUTPUTS} outputs."
            )
        if problem:
            raise InputError(f"{source}, line {number}: {problem}")
        pairs.append((name or f"pair {len(pairs) + 1}", bits[0], bits[1]))
    if not pairs:
        raise InputError(f"{source}, line 1: write at least one pair.")
    names, cues, targets = zip(*pairs, strict=True)
    return list(names), np.array([*map(list, cues)], int), np.array([*map(list, targets)], int)


def _bits(pattern: Array) -> str:
    return "".join(str(int(bit)) for bit in pattern)
