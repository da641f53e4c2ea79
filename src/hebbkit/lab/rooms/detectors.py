"""A layer's weight vectors, moving over a cloud of points."""

from typing import Any, ClassVar

import numpy as np

import hebbkit as hk
from hebbkit.core.axes import principal_axes
from hebbkit.core.words import counted
from hebbkit.lab.room import Room, Values
from hebbkit.lab.settings import Choice, Number, Setting

N_POINTS, _PER_FRAME, _DRAWN, _TRAIL = 3000, 15, 500, 400
_PIECES = ("match", "competition", "rule", "constraint")
_INSTANT = ("none", "threshold", "sign", "logistic", "winner")
_LATERAL = ("foldiak", "apex", "rubner-tavan")
_MODELS = {
    "Oja's detectors": ("ellipse", 2, "dot", "none", "oja", "none"),
    "Plain Hebb": ("ellipse", 1, "dot", "none", "hebb", "none"),
    "Lateral inhibition": ("ellipse", 2, "dot", "apex", "oja", "none"),
    "Sanger's hierarchy": ("ellipse", 2, "dot", "none", "sanger", "none"),
    "Winner takes all": ("clusters", 4, "distance", "winner", "competitive", "none"),
}


class Detectors(Room):
    """The classic models are presets of the four choices, any of which can then be changed."""

    name, title, leader = "detectors", "Detectors", "model"
    models = ("Layer",)
    stands_for: ClassVar = {"rate": "learning_rate", "units": "n_components"}

    def settings(self, leader: Any) -> dict[str, Setting]:
        return {
            "rate": Number("Learning rate", 0.1, 0.0001, 1, 0.01),
            "model": Choice("Start from", "Oja's detectors", tuple(_MODELS)),
            "data": Choice("Data", "ellipse", hk.patterns.POINTS[1:]),
            "units": Number("Units", 2, high=8),
            "match": Choice("Match", "dot", heading="The four choices"),
            "competition": Choice("Competition", "none", (*_INSTANT, *_LATERAL)),
            "rule": Choice("Rule", "oja", ("hebb", "oja", "sanger", "subspace", "competitive")),
            "constraint": Choice("Constraint", "none"),
        }

    def preset(self, leader: Any) -> Values:
        return dict(zip(("data", "units", *_PIECES), _MODELS[leader], strict=True))

    def start(self) -> None:
        self.made = dict(self.values)
        self.X = hk.patterns.points(N_POINTS, self["data"], self["seed"])
        pieces = {name: self[name] for name in _PIECES}
        self.options: Values = {**pieces, "learning_rate": self["rate"], "centre": False}
        init = 0.5 * hk.patterns.points(self["units"], "ring", self["seed"] + 1)
        self.layer = hk.Layer(self["units"], init=init, n_epochs=0, **self.options).fit(self.X)
        self.axis = principal_axes(self.X - self.X.mean(axis=0), 1, passes=3, spare=1)[0][0]
        self.n_steps, self.trail = 0, [self.layer.weights_]

    def step(self, count: int = 1) -> None:
        self.layer.partial_fit(self.X[(self.n_steps + np.arange(count)) % N_POINTS])
        self.n_steps += count
        self.trail = [*self.trail[-_TRAIL:], self.layer.weights_]

    def play(self) -> bool:
        self.step(_PER_FRAME - self.n_steps % _PER_FRAME)
        return self.n_steps % N_POINTS > 0

    def scene(self) -> Values:
        weights, x = self.layer.weights_, self.X[(self.n_steps - 1) % N_POINTS]
        angles = [hk.similarity.angle(w, self.axis) for w in weights]
        return {
            "status": f"{counted(self.n_steps, 'pattern')} seen",
            "cloud": self.X[:_DRAWN],
            "axis": np.outer([-3, 3], self.axis),
            "input": x if self.n_steps else None,
            "outputs": self.layer.transform([x])[0],
            "weights": weights,
            "lengths": np.linalg.norm(weights, axis=1),
            "angles": 90 - np.abs(90 - np.nan_to_num(angles)),
            "trails": np.transpose(self.trail, (1, 0, 2)),
            "arrows": self.options["match"] != "distance",
        }

    def python(self) -> str:
        units, seed = self.made["units"], self.made["seed"]
        options = "".join(f"    {name}={value!r},\n" for name, value in self.options.items())
        learn = f"layer.partial_fit(np.resize(X, ({self.n_steps}, 2)))\n" * (self.n_steps > 0)
        return f"""\
import numpy as np
import hebbkit as hk

X = hk.patterns.points({N_POINTS}, {self.made["data"]!r}, {seed})
layer = hk.Layer(
    {units},
{options}    init=0.5 * hk.patterns.points({units}, 'ring', {seed + 1}),
    n_epochs=0,
).fit(X)
{learn}print(layer.weights_)
"""
