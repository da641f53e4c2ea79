"""Hopfield's net, with patterns to draw."""

import re
import zlib
from typing import Any

import numpy as np

import hebbkit as hk
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.lab.drawing import chart, image
from hebbkit.lab.room import Room, Values
from hebbkit.lab.settings import Choice, Number, Setting, Text

SIDE, MOST_PATTERNS = 12, 24
_MOST_SWEEPS = 10


def _bits(pattern: Array) -> str:
    return "".join("1" if value > 0 else "0" for value in pattern.ravel())


def _examples() -> list[Array]:
    """A ring, a cross and a T."""
    y, x = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    return [abs(np.hypot(x, y) - 4.4) < 1.3, abs(abs(x) - abs(y)) < 1.5, (y < -3) | (abs(x) < 2)]


class Attractor(Room):
    """The cue is the drawing. Settling is worked out whole, and shown a change at a time."""

    name, title, pace = "attractor", "Attractor", 20
    models = ("Hopfield",)
    _ink = True

    def settings(self, leader: Any) -> dict[str, Setting]:
        stored = _examples()
        return {
            "rule": Choice("Rule", "hebb", ("hebb", "storkey", "projection")),
            "update": Choice("Update", "asynchronous"),
            "temperature": Number("Temperature", 0.0, high=5, step=0.1),
            "noise": Number("Share to damage", 0.25, 0, 1, 0.05, slider=True, live=True),
            "patterns": Text("The patterns", " ".join(map(_bits, stored)), 0),
            "cue": Text("The cue", _bits(hk.patterns.noisy(stored[0].ravel() * 2 - 1, 0.25, 0)), 0),
        }

    def start(self) -> None:
        stored, self.cue = _patterns(self["patterns"]), _patterns(self["cue"])[0]
        if len(stored) > MOST_PATTERNS:
            raise InputError(f"The lab shows up to {MOST_PATTERNS} patterns.")
        self.net = hk.Hopfield(
            self["rule"],
            update=self["update"],
            temperature=self["temperature"],
            max_sweeps=_MOST_SWEEPS,
            random_state=self["seed"],
        ).fit(stored)
        self.settling = self.net.settle(self.cue, record=True)
        self.states = self.settling.changes()
        self.energies, self.n_steps = self.net.energy(self.states), 0
        self.thumbnails = [image(0.45 + 0.45 * row.reshape(SIDE, SIDE), "Blues") for row in stored]

    def step(self) -> None:
        self.n_steps = min(self.n_steps + 1, len(self.states) - 1)

    def play(self) -> bool:
        self.n_steps = (self.n_steps + 1) % len(self.states)
        return self.n_steps < len(self.states) - 1

    def press(self, key: str, argument: str) -> None:
        stored, cue = self["patterns"].split(), self.cue.copy()
        if key == "flip":
            self._ink = cue[int(argument)] < 0
        if key in ("flip", "paint"):
            cue[int(argument)] = 1 if self._ink else -1
        elif key == "clear":
            cue[:] = -1
        elif key == "half":
            cue[len(cue) // 2 :] = -1
        elif key == "damage":  # The drawing joins the seed, or a second press would undo the first.
            cue = hk.patterns.noisy(cue, self["noise"], self["seed"] + zlib.crc32(cue.tobytes()))
        elif key == "use":
            cue = self.net.patterns_[int(argument)]
        elif key == "store":
            if len(stored) == MOST_PATTERNS:
                raise InputError(f"The lab shows up to {MOST_PATTERNS} patterns. Forget one first.")
            stored.append(_bits(cue))
        elif key == "forget":
            if len(stored) == 1:
                raise InputError("Store another pattern before forgetting the last.")
            del stored[int(argument)]
        self.change({"patterns": " ".join(stored), "cue": _bits(cue)})

    def scene(self) -> Values:
        at, state = self.n_steps, self.states[self.n_steps]
        status = f"{at} change{'s' * (at != 1)}"
        if at == len(self.states) - 1:
            unsettled = "cycling" if self.settling.cycled[0] else "still moving"
            status += ", at rest" if self.settling.converged[0] else f", {unsettled}"
        x_span = [0, max(4, len(self.states))]
        return {
            "status": status,
            "side": SIDE,
            "cue": self.cue > 0,
            "state": state > 0,
            "changed": state != self.states[max(at - 1, 0)],
            "energy": self.energies[at],
            "chart": chart(range(at + 1), self.energies[: at + 1], x_span, [*self.energies, 0]),
            "stored": list(zip(self.thumbnails, self.net.overlap(state)[0], strict=True)),
        }

    def python(self) -> str:
        stored = "".join(f"    {_bits(row)!r},\n" for row in self.net.patterns_)
        net = self.net
        return f"""\
import hebbkit as hk

stored = [\n{stored}]
cue = {_bits(self.cue)!r}
*stored, cue = [[2 * int(bit) - 1 for bit in text] for text in [*stored, cue]]
net = hk.Hopfield({net.rule!r}, update={net.update!r}, temperature={net.temperature})
net.set_params(max_sweeps={net.max_sweeps}, random_state={net.random_state})
state = net.fit(stored).settle(cue, record=True).changes()[{self.n_steps}]
print(net.energy(state), net.overlap(state))
"""


def _patterns(text: str) -> Array:
    if not re.fullmatch(f"([01]{{{SIDE**2}}} )+", f"{text} "):
        raise InputError(f"Each pattern must be {SIDE**2} 0s and 1s.")
    return np.where(np.array([*map(list, text.split())]) == "1", 1.0, -1.0)
