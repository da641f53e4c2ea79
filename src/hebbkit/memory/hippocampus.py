"""One-trial episodic memory in a model of the hippocampus."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data, frozen
from hebbkit.core.competition import TopK
from hebbkit.core.constraints import unit_rows
from hebbkit.core.errors import InputError
from hebbkit.core.estimator import Estimator, Lesionable, all_or_nothing
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.kernels.winners import top_k
from hebbkit.data.door import as_floats
from hebbkit.memory.attractor import in_step, settle
from hebbkit.memory.coding import Coding
from hebbkit.memory.wiring import Diluted
from hebbkit.similarity import correlation


class Pathway(NamedTuple):
    """A projection between layers, with its default number of inputs per unit."""

    source: str
    target: str
    fan_in: int
    associative: bool


PATHWAYS = {
    "dentate": Pathway("entorhinal", "dentate", 60, False),
    "mossy": Pathway("dentate", "ca3", 4, False),
    "perforant": Pathway("entorhinal", "ca3", 120, True),
    "recurrent": Pathway("ca3", "ca3", 200, True),
    "schaffer": Pathway("ca3", "ca1", 200, False),
    "output": Pathway("ca1", "output", 200, True),
}


class Hippocampus(Lesionable, Estimator):
    """Stores sparse 0/1 episodes in one trial each, and recalls them from fragments.

    In storage, the dentate gyrus makes similar episodes less alike, and its mossy fibres pick a
    CA3 pattern for each. In recall, the perforant path cues CA3, whose recurrent collaterals
    complete the pattern; CA1 then leads back to the episode. Every layer is k-winners.

    This is a reconstruction in the spirit of Rolls's model, not a replication of it.

    Parameters
    ----------
    n_dentate, n_ca3, n_ca1 : int
        The layers' sizes. The entorhinal input and output take theirs from the episodes; the
        defaults suit 600 units with 30 active.
    sparseness : float
        The share of active units in those three layers.
    fan_in : dict, optional
        Inputs per unit, by pathway, where they differ from `PATHWAYS`.
    learning_rate : float
        The rate of competitive learning in the dentate and CA1.
    max_sweeps : int
        Updates of CA3 during recall.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    weights_ : dict of sparse arrays
        By pathway: "dentate", "mossy", "perforant", "recurrent", "schaffer" and "output".
    stored_ : dict of bool arrays
        By layer, its activity while each episode was being stored.
    """

    def __init__(
        self,
        *,
        n_dentate: int = 1000,
        n_ca3: int = 1000,
        n_ca1: int = 1000,
        sparseness: float = 0.05,
        fan_in: Mapping[str, int] | None = None,
        learning_rate: float = 0.03,
        max_sweeps: int = 10,
        random_state: checks.Seed = None,
    ) -> None:
        self.n_dentate = n_dentate
        self.n_ca3 = n_ca3
        self.n_ca1 = n_ca1
        self.sparseness = sparseness
        self.fan_in = fan_in
        self.learning_rate = learning_rate
        self.max_sweeps = max_sweeps
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Data, y: object = None) -> Self:
        """Wire a new network and store each row of `X` once."""
        return self._store(X, first=True)

    @all_or_nothing
    def partial_fit(self, X: Data, y: object = None) -> Self:
        """Store more episodes. If this fails, the memory stays as it was."""
        return self._store(X, first=not hasattr(self, "weights_"))

    def activity(self, cues: Data) -> dict[str, Array]:
        """Each layer's activity in recall, which bypasses the dentate.

        "ca3_cued" is CA3 before its recurrent collaterals act.
        """
        cues = self._episodes(cues)
        drive = self._drive("perforant", cues)
        cued = self._compete("ca3", drive)
        ca3, recurrent = cued.copy(), unit_rows(self._values("recurrent"))

        def complete(rows: Array) -> Array:
            return self._compete(
                "ca3", drive[rows] + self._wiring["recurrent"].net_input(recurrent, ca3[rows])
            )

        settle(ca3, in_step(ca3, np.ones(ca3.shape, bool), complete), self.max_sweeps)
        ca1 = self._compete("ca1", self._drive("schaffer", ca3))
        output = self._compete("output", self._drive("output", ca1))
        return {"entorhinal": cues, "ca3_cued": cued, "ca3": ca3, "ca1": ca1, "output": output}

    def recall(self, cues: Data) -> Array:
        """The episode that each cue brings back."""
        return self.activity(cues)["output"]

    def predict(self, X: Data) -> Array:
        """`recall`, under scikit-learn's name."""
        return self.recall(X)

    def score(self, X: Data, y: Data = None) -> float:
        """The mean correlation between what cues recall and `y`, or else the cues themselves."""
        return float(np.mean(correlation(self.recall(X), X if y is None else y)))

    def _pathway(self, name: str | None) -> Any:
        return self.weights_[checks.one_of("pathway", name, PATHWAYS)]

    def _values(self, pathway: str) -> Array:
        return self._wiring[pathway].values(self.weights_[pathway])

    def _episodes(self, X: Data, reset: bool = False) -> Array:
        rows = as_floats(self, X, "the episodes", reset=reset)
        if not Coding.of(rows).binary:
            raise InputError("Hippocampus takes patterns of 0s and 1s.")
        return rows.astype(np.float32)

    def _drive(self, pathway: str, activity: Array) -> Array:
        values = self._values(pathway)
        values = unit_rows(values) if PATHWAYS[pathway].associative else values
        return self._wiring[pathway].net_input(values, activity)

    def _dead(self, layer: str) -> Array:
        return self._dead_units(*(name for name, path in PATHWAYS.items() if path.target == layer))

    def _compete(self, layer: str, net: Array) -> Array:
        """k-winners, except that dead units, and a layer with no input at all, stay silent."""
        driven, dead = net.any(axis=1, keepdims=True), self._dead(layer)
        net[:, dead] = -np.inf
        active = TopK(self._winners[layer])(net) * driven
        active[:, dead] = 0
        return np.asarray(active)

    def _wire(self, episodes: Array) -> None:
        share = checks.real("sparseness", self.sparseness, above=0, at_most=1)
        sizes = {
            n: checks.whole(f"n_{n}", getattr(self, f"n_{n}"), 2) for n in ("dentate", "ca3", "ca1")
        }
        self._winners = {layer: max(1, round(share * size)) for layer, size in sizes.items()}
        active = max(1, round(float(episodes.sum(axis=1).mean())))
        for layer in ("entorhinal", "output"):
            sizes[layer], self._winners[layer] = episodes.shape[1], active
        checks.instance("fan_in", self.fan_in, Mapping, "a number for each pathway")
        given = {checks.one_of("A pathway", k, PATHWAYS): v for k, v in (self.fan_in or {}).items()}
        rng = checks.generator(self.random_state)
        self._wiring: dict[str, Diluted] = {}
        self.weights_: dict[str, Any] = {}
        for name, (source, target, usual, associative) in PATHWAYS.items():
            most = sizes[source] - (source == target)
            fan_in = checks.whole(
                f"The fan_in of {name}", given.get(name, min(usual, most)), 1, most
            )
            checks.weight_count(sizes[target] * fan_in)
            wiring = Diluted.random(sizes[target], sizes[source], fan_in, rng, source != target)
            values = (
                np.zeros(wiring.shape, "f")
                if associative
                else unit_rows(rng.random(wiring.shape, np.float32))
            )
            self._wiring[name], self.weights_[name] = wiring, wiring.matrix(values)
        self.stored_ = {layer: np.empty((0, size), bool) for layer, size in sizes.items()}
        self._damage = ()

    def _store(self, X: Data, first: bool) -> Self:
        episodes = self._episodes(X, reset=first)
        if first:
            self._wire(episodes)
        self.weights_ = {name: weights.copy() for name, weights in self.weights_.items()}
        active = {"entorhinal": episodes, "output": episodes}
        active["dentate"] = self._learn_competitively("dentate", episodes)
        active["ca3"] = self._compete("ca3", self._drive("mossy", active["dentate"]))
        active["ca1"] = self._learn_competitively("schaffer", active["ca3"])
        for name, (source, target, _, associative) in PATHWAYS.items():
            if associative:  # Covariance within CA3; elsewhere, long-term depression.
                x = active[source] - self._winners[source] / active[source].shape[1]
                self._values(name)[:] += self._wiring[name].products(
                    x, x if source == target else active[target]
                )
        self.stored_ = {k: np.concatenate([old, active[k] > 0]) for k, old in self.stored_.items()}
        self._keep_damage()
        return self

    def _learn_competitively(self, pathway: str, inputs: Array) -> Array:
        wiring, layer = self._wiring[pathway], PATHWAYS[pathway].target
        rate = np.float32(checks.share("learning_rate", self.learning_rate))
        outputs, net = np.empty((len(inputs), wiring.n_units), "f"), np.empty(wiring.n_units, "f")
        by_input = wiring.matrix(np.arange(wiring.sources.size)).tocsc()
        parts = by_input.indptr, by_input.indices, by_input.data
        links = frozen(wiring.sources), *(frozen(part, np.intp) for part in parts)
        k, values = self._winners[layer], self._values(pathway)
        _compete_and_learn(links, frozen(inputs), k, rate, values, net, outputs)
        return outputs


@kernel
def _compete_and_learn(
    links: tuple[Array, ...],
    X: Array,
    k: int,
    rate: Any,
    values: Array,
    net: Array,
    Y: Array,
) -> None:
    """For each row in turn, k winners add ``rate * x`` to their weights and renormalise.

    `links` lists the connections by unit and also by input, so that only active ones are read.
    A weight of zero has been cut, and a unit with no input cannot win.
    """
    sources, starts, targets, synapses = links
    flat = values.flat
    for row in range(len(X)):
        for unit in range(len(net)):
            net[unit] = 0
        for source in range(X.shape[1]):
            if X[row, source]:
                for link in range(starts[source], starts[source + 1]):
                    net[targets[link]] += flat[synapses[link]]
        top_k(net, k, Y[row])
        for unit in range(len(net)):
            Y[row, unit] *= net[unit] > 0
            if Y[row, unit]:
                weights, squares = values[unit], np.float32(0)
                for at in range(len(weights)):
                    weights[at] += rate * X[row, sources[unit, at]] * (weights[at] > 0)
                    squares += weights[at] ** 2
                shrink = np.float32(1) / np.sqrt(squares)
                for at in range(len(weights)):
                    weights[at] *= shrink
