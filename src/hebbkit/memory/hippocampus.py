"""One-trial episodic memory in a model of the hippocampus."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hebbkit.core import checks
from hebbkit.core.allowed import SEED, SHARE, Checked, Real, Whole
from hebbkit.core.arrays import Array, Data, frozen
from hebbkit.core.competition import TopK
from hebbkit.core.constraints import unit_rows
from hebbkit.core.damage import Lesionable
from hebbkit.core.declarations import setting, state
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.kernels.winners import top_k
from hebbkit.core.model import IncrementalModel
from hebbkit.core.progress import Step
from hebbkit.core.rules import Covariance, Depression
from hebbkit.data.door import as_floats
from hebbkit.memory.attractor import in_step, settle
from hebbkit.memory.coding import Coding, require_binary
from hebbkit.memory.scoring import recall_score
from hebbkit.memory.wiring import Diluted


class Pathway(NamedTuple):
    """A projection between layers, with its default number of inputs per unit."""

    source: str
    target: str
    fan_in: int
    rule: Callable[[float], Covariance | Depression] | None = None
    """Its associative rule, if it has one, given the share of active units in its source."""


PATHWAYS = {
    "dentate": Pathway("entorhinal", "dentate", 60),
    "mossy": Pathway("dentate", "ca3", 4),
    "perforant": Pathway("entorhinal", "ca3", 120, Depression),
    "recurrent": Pathway("ca3", "ca3", 200, lambda share: Covariance(share, share)),
    "schaffer": Pathway("ca3", "ca1", 200),
    "output": Pathway("ca1", "output", 200, Depression),
}


def _check_fan_in(name: str, fan_in: Mapping[str, int]) -> None:
    checks.instance(name, fan_in, Mapping, "a number for each pathway")
    for pathway, count in fan_in.items():
        checks.one_of("A pathway", pathway, PATHWAYS)
        checks.whole(f"The fan_in of {pathway}", count)


class Hippocampus(Lesionable[Array], IncrementalModel[Array]):
    """Stores sparse 0/1 episodes in one trial each, and recalls them from fragments.

    In storage, the dentate gyrus makes similar episodes less alike, and its mossy fibres pick a
    CA3 pattern for each. In recall, the perforant path cues CA3, whose recurrent collaterals
    complete the pattern; CA1 then leads back to the episode. Every layer is k-winners.

    This is a reconstruction in the spirit of Rolls's model, not a replication of it. The
    entorhinal input and output take their size from the episodes; the defaults suit 600 units with
    30 active. A call is one step, whose `Progress` holds CA3's recurrent weights.

    Parameters
    ----------
    n_dentate
        The units in the dentate gyrus.
    n_ca3
        The units in CA3.
    n_ca1
        The units in CA1.
    sparseness
        The share of active units in those three layers.
    fan_in
        Inputs per unit, by pathway, where they differ from `PATHWAYS`.
    learning_rate
        The rate of competitive learning in the dentate and CA1.
    max_sweeps
        Updates of CA3 during recall.
    random_state
        Seeds the connections and their first weights.

    Attributes
    ----------
    weights_ : dict of sparse arrays
        By pathway: "dentate", "mossy", "perforant", "recurrent", "schaffer" and "output".
    stored_ : dict of bool arrays
        By layer, its activity while each episode was being stored.
    n_winners_ : dict of int
        By layer, how many of its units are active.
    damage_ : tuple
        The lesions so far.

    References
    ----------
    Treves, A. and Rolls, E. T. (1994). Computational analysis of the role of the hippocampus in
    memory. Hippocampus 4, 374-391.
    """

    n_dentate: int = setting(Whole(2), default=1000, fixed=True)
    n_ca3: int = setting(Whole(2), default=1000, fixed=True)
    n_ca1: int = setting(Whole(2), default=1000, fixed=True)
    sparseness: float = setting(Real(above=0, at_most=1), default=0.05, fixed=True)
    fan_in: Mapping[str, int] | None = setting(
        Checked(_check_fan_in, "dict"), default=None, fixed=True
    )
    learning_rate: float = setting(SHARE, default=0.03)
    max_sweeps: int = setting(Whole(), default=10)
    random_state: checks.Seed = setting(SEED, default=None)

    weights_: dict[str, sparse.csr_array] = state()
    stored_: dict[str, Array] = state()
    n_winners_: dict[str, int] = state()

    def activity(self, cues: Data) -> dict[str, Array]:
        """Each layer's activity in recall, which bypasses the dentate.

        Parameters
        ----------
        cues : array-like of shape (cues, units)

        Returns
        -------
        dict of ndarray
            By layer. "ca3_cued" is CA3 before its recurrent collaterals act.
        """
        self._ready()
        cues = self._episodes(cues)
        drive = self._drive("perforant", cues)
        cued = self._compete("ca3", drive)
        ca3 = cued.copy()
        recurrent = unit_rows(self._values("recurrent"))
        wiring = self._wiring("recurrent")

        def complete(rows: Array) -> Array:
            return self._compete("ca3", drive[rows] + wiring.net_input(recurrent, ca3[rows]))

        settle(ca3, in_step(ca3, np.ones(ca3.shape, bool), complete), self.max_sweeps)
        ca1 = self._compete("ca1", self._drive("schaffer", ca3))
        output = self._compete("output", self._drive("output", ca1))
        return {"entorhinal": cues, "ca3_cued": cued, "ca3": ca3, "ca1": ca1, "output": output}

    def recall(self, cues: Data) -> Array:
        """The episode that each cue brings back.

        Parameters
        ----------
        cues : array-like of shape (cues, units)

        Returns
        -------
        ndarray of shape (cues, units)
        """
        return self.activity(cues)["output"]

    def predict(self, X: Data) -> Array:
        """`recall`, under scikit-learn's name.

        Parameters
        ----------
        X : array-like of shape (cues, units)

        Returns
        -------
        ndarray of shape (cues, units)
        """
        return self.recall(X)

    def score(self, X: Data, y: Data = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean correlation between what each cue recalls and its episode.

        Parameters
        ----------
        X : array-like of shape (cues, units)
        y : array-like of shape (cues, units), optional
            The episodes. By default, the cues themselves.
        sample_weight : array-like of shape (cues,), optional
            How much each cue counts.

        Returns
        -------
        float
        """
        return recall_score(self.recall(X), X if y is None else y, sample_weight)

    def pathway(self, name: str | None = None) -> sparse.csr_array:
        """The weight matrix of a pathway, itself and not a copy.

        Parameters
        ----------
        name : {"dentate", "mossy", "perforant", "recurrent", "schaffer", "output"}

        Returns
        -------
        sparse array of shape (units, inputs)
        """
        return self.weights_[checks.one_of("pathway", name, PATHWAYS)]

    def _wiring(self, pathway: str) -> Diluted:
        return Diluted.of(self.weights_[pathway])

    def _values(self, pathway: str) -> Array:
        return self._wiring(pathway).values(self.weights_[pathway])

    def _episodes(self, X: Data, reset: bool = False) -> Array:
        rows = as_floats(self, X, "the episodes", reset=reset)
        require_binary("Hippocampus", Coding.of(rows))
        return rows.astype(np.float32)

    def _drive(self, pathway: str, activity: Array) -> Array:
        values = self._values(pathway)
        values = unit_rows(values) if PATHWAYS[pathway].rule else values
        return self._wiring(pathway).net_input(values, activity)

    def _compete(self, layer: str, net: Array) -> Array:
        """k-winners, except that dead units, and a layer with no input at all, stay silent."""
        driven = net.any(axis=1, keepdims=True)
        dead = self._dead_units(*(name for name, path in PATHWAYS.items() if path.target == layer))
        net[:, dead] = -np.inf
        active = TopK(self.n_winners_[layer])(net) * driven
        active[:, dead] = 0
        return np.asarray(active)

    def _accept(self, X: Data, y: Data, first: bool) -> Array:
        return self._episodes(X, reset=first)

    def _start(self, given: Array) -> None:
        sizes = {"dentate": self.n_dentate, "ca3": self.n_ca3, "ca1": self.n_ca1}
        self.n_winners_ = {layer: max(1, round(self.sparseness * n)) for layer, n in sizes.items()}
        for layer in ("entorhinal", "output"):
            sizes[layer] = given.shape[1]
            self.n_winners_[layer] = max(1, round(float(given.sum(axis=1).mean())))
        rng = checks.generator(self.random_state)
        self.weights_ = {}
        for name, (source, target, usual, rule) in PATHWAYS.items():
            most = sizes[source] - (source == target)
            fan_in = (self.fan_in or {}).get(name, min(usual, most))
            checks.whole(f"The fan_in of {name}", fan_in, at_most=most)
            checks.weight_count(sizes[target] * fan_in)
            wiring = Diluted.random(sizes[target], sizes[source], fan_in, rng, source != target)
            shape = wiring.shape
            values = np.zeros(shape, "f") if rule else unit_rows(rng.random(shape, np.float32))
            self.weights_[name] = wiring.matrix(values)
        self.stored_ = {layer: np.empty((0, size), bool) for layer, size in sizes.items()}

    def _steps(self, given: Array, watched: bool) -> Iterator[Step]:
        self.weights_ = {
            name: self._wiring(name).matrix(self._values(name).copy()) for name in PATHWAYS
        }
        active = {"entorhinal": given, "output": given}
        active["dentate"] = self._learn_competitively("dentate", given)
        active["ca3"] = self._compete("ca3", self._drive("mossy", active["dentate"]))
        active["ca1"] = self._learn_competitively("schaffer", active["ca3"])
        for name, (source, target, _, make_rule) in PATHWAYS.items():
            if make_rule:
                rule = make_rule(self.n_winners_[source] / active[source].shape[1])
                change = rule.total_change(self._wiring(name), active[source], active[target])
                self._values(name)[:] += change
        self.stored_ = {k: np.concatenate([old, active[k] > 0]) for k, old in self.stored_.items()}
        self._keep_damage()
        yield Step(1, 1)

    def _current_weights(self) -> Any:
        return self.weights_["recurrent"].copy()

    def _learn_competitively(self, pathway: str, inputs: Array) -> Array:
        wiring = self._wiring(pathway)
        rate = np.float32(self.learning_rate)
        outputs = np.empty((len(inputs), wiring.n_units), "f")
        net = np.empty(wiring.n_units, "f")
        by_input = wiring.matrix(np.arange(wiring.sources.size)).tocsc()
        parts = by_input.indptr, by_input.indices, by_input.data
        links = frozen(wiring.sources), *(frozen(part, np.intp) for part in parts)
        k = self.n_winners_[PATHWAYS[pathway].target]
        _compete_and_learn(links, frozen(inputs), k, rate, self._values(pathway), net, outputs)
        return outputs


@kernel
def _compete_and_learn(
    links: tuple[Array, ...], X: Array, k: int, rate: Any, values: Array, net: Array, Y: Array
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
