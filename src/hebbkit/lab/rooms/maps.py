"""A sheet of colours and a net over a shape, ordering themselves side by side."""

from typing import Any, ClassVar

import numpy as np

import hebbkit as hk
from hebbkit.lab.drawing import image
from hebbkit.lab.room import Room, Values
from hebbkit.lab.settings import Choice, Number, Setting

_FRAMES = 300
_SETTINGS = ("neighbourhood", "sigma_start", "sigma_end", "learning_rate", "n_steps")


class Maps(Room):
    """Both sheets have the same settings, and differ only in their stimuli."""

    name, title = "maps", "Maps"
    models = ("KohonenSheet",)
    stands_for: ClassVar = {"shape": "stimuli"}

    def settings(self, leader: Any) -> dict[str, Setting]:
        return {
            "shape": Choice("Shape to cover", "square", hk.patterns.POINTS[1:]),
            "rows": Number("Rows", 14, 1, 40),
            "columns": Number("Columns", 14, 2, 100),
            "sigma_start": Number("First width", 6.0, 0.1, 50, 0.5),
            "sigma_end": Number("Last width", 0.8, 0.1, 50, 0.1),
            "neighbourhood": Choice("Neighbourhood", "gaussian"),
            "learning_rate": Number("First rate", 0.3, low=0.01, step=0.05),
            "n_steps": Number("Stimuli", 5000, 100, 100_000, 1000),
        }

    def start(self) -> None:
        self.options = {"shape": (self["rows"], self["columns"]), "random_state": self["seed"]}
        self.options |= {name: self[name] for name in _SETTINGS}
        self.colours = hk.KohonenSheet("colours", **self.options).start()
        self.net = hk.KohonenSheet(self["shape"], **self.options).start()
        self.cloud = hk.patterns.points(900, self["shape"], 0)

    def step(self, count: int = 1) -> None:
        for sheet in (self.colours, self.net):
            sheet.step(count)

    def play(self) -> bool:
        """The first stimuli do the most, so they go by most slowly."""
        done, total = self.net.n_steps_, self.net.n_steps
        self.step(min(1 + done // 12, 1 + total // _FRAMES, total - done % total))
        return self.net.n_steps_ % total > 0

    def scene(self) -> Values:
        colours, net, grid = self.colours, self.net, self.net.grid_
        near = np.flatnonzero(net.shares_ > 0.1)
        levels = np.ceil(4 * net.shares_[near])
        return {
            "status": f"{net.n_steps_:,} of {net.n_steps:,} stimuli; "
            f"width {net.sigma_:.2f}, rate {net.rate_:.3f}",
            "shape": grid.shape,
            "colours": colours,
            "picture": image(colours.weights_.reshape(*grid.shape, 3)),
            "net": net,
            "cloud": self.cloud,
            "mesh": net.weights_[grid.edges],
            "neighbours": [(level, net.weights_[near[levels == level]]) for level in range(1, 5)],
        }

    def python(self) -> str:
        options = "".join(f"    {name}={value!r},\n" for name, value in self.options.items())
        return f"""\
import hebbkit as hk

settings = dict(\n{options})
colours = hk.KohonenSheet('colours', **settings).step({self.net.n_steps_})
net = hk.KohonenSheet({self.net.stimuli!r}, **settings).step({self.net.n_steps_})
print(net.winner_, net.weights_)
"""
