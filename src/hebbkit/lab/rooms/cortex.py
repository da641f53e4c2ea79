"""Eye stripes and pinwheels, developing side by side."""

import itertools
from typing import Any

import numpy as np

import hebbkit as hk
from hebbkit.cortex import measures
from hebbkit.cortex.dominance import EYES
from hebbkit.lab.drawing import chart, image
from hebbkit.lab.room import Room, Values
from hebbkit.lab.settings import Choice, Number, Setting
from hebbkit.views.cortex import enlarged, preferred_degrees

N_STEPS = 200
_SIDE, _PIXELS, _MOST_PINWHEELS = 40, 160, 150


class Cortex(Room):
    """An eye can be closed or opened at any step."""

    name, title, pace = "cortex", "Cortex", 20
    models = ("OcularDominance", "ElasticNet")

    def settings(self, leader: Any) -> dict[str, Setting]:
        return {
            "closed": Choice("Closed eye", "neither", ("neither", *EYES), live=True),
            "interaction": Number("Interaction width", 0.933, 0.3, 3, 0.1, heading="Stripes"),
            "correlation": Number("Correlation width", 2.8, 0.5, 8, 0.2),
            "deprivation": Number("A closed eye's input", 0.7, 0.05, 1, 0.05, slider=True),
            "tension": Number("Tension", 0.6, 0.1, 0.85, 0.05, heading="Pinwheels"),
        }

    def start(self) -> None:
        common = {"n_steps": N_STEPS, "random_state": self["seed"]}
        self.options = (
            {name: self[name] for name in ("interaction", "correlation", "deprivation")} | common,
            {"side": _SIDE, "tension": self["tension"]} | common,
        )
        self.stripes = hk.OcularDominance(**self.options[0]).start()
        self.net = hk.ElasticNet(**self.options[1]).start()
        self.closed: list[str | None] = []
        self.shares = [self._left_share()]

    def step(self) -> None:
        self.closed.append(None if self["closed"] == "neither" else self["closed"])
        self.stripes.set_params(deprived=self.closed[-1]).step()
        self.net.step()
        self.shares.append(self._left_share())

    def play(self) -> bool:
        self.step()
        return len(self.closed) % N_STEPS > 0

    def scene(self) -> Values:
        field, steps = self.net.orientation_, len(self.closed)
        places, signs = measures.pinwheels(field, wrap=True)
        closed = "" if self["closed"] == "neither" else f", {self['closed']} eye closed"
        marked = list(zip((places + 0.5) / _SIDE, signs, strict=True))
        return {
            "status": f"Step {steps} of {N_STEPS}{closed}",
            "stripes": image(0.5 + enlarged(self.stripes.dominance_, True, _PIXELS) / 2, "gray"),
            "share": self.shares[-1],
            "chart": chart(np.arange(steps + 1), self.shares, [0, N_STEPS], [0, 100]),
            "orientation": image(preferred_degrees(field, True, _PIXELS) / 180, "twilight"),
            "legend": image(np.linspace(0, 1, 90)[None], "twilight"),
            "n_pinwheels": len(signs),
            "pinwheels": marked if len(marked) <= _MOST_PINWHEELS else [],
        }

    def python(self) -> str:
        stripes, net = (", ".join(f"{k}={v!r}" for k, v in own.items()) for own in self.options)
        spells = "".join(
            f"stripes.set_params(deprived={eye!r}).step({len(list(steps))})\n"
            for eye, steps in itertools.groupby(self.closed)
        )
        return f"""\
import hebbkit as hk

stripes = hk.OcularDominance({stripes}).start()
{spells}net = hk.ElasticNet({net}).step({len(self.closed)})
hk.plot.dominance(stripes)
hk.plot.orientation(net)
"""

    def _left_share(self) -> float:
        return 100 * float(np.mean(self.stripes.dominance_ > 0))
