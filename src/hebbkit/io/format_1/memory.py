"""Associators and attractor memories in format 1."""

from hebbkit.io.format_1.common import Attributes, Upgrade, model, value
from hebbkit.io.plain import Stored

_RENAMED = {
    "_damage": "damage_",
    "_binary": "binary_",
    "_rule": "rule_",
    "_state": "rule_state_",
    "_coding": "target_coding_",
    "_flat": "flat_targets_",
    "_winners": "n_winners_",
}
_RULES = {"storkey": "Storkey", "projection": "Pseudoinverse", "delta": "Delta"}


def _memory(
    name: str, fixed: tuple[str, ...] = (), dropped: tuple[str, ...] = (), **defaults: object
) -> Upgrade:
    """The upgrade of a memory. What is `dropped` follows from its weights or its patterns."""

    def change(settings: Attributes, state: Attributes) -> None:
        for key in dropped:
            del state[key]
        if "rule" in settings and "rule_" not in state:  # Attractor nets knew rules by name only.
            state["rule_"] = Stored(f"piece/{_RULES.get(str(settings['rule']), 'Hebb')}", {})
            state["rule_state_"] = None
        if hasattr(own := state.get("rule_state_"), "shape"):
            state["rule_state_"] = Stored("value/running-state", {"state": own, "n_passes": 0})

    return model(name, fixed, _RENAMED, defaults, change)


KINDS: dict[str, Upgrade] = {
    "pattern-associator": _memory("PatternAssociator", ("fan_in",), ("_wiring",)),
    "hopfield": _memory("Hopfield", damage_=(), binary_=False),  # from_weights set neither.
    "linear-autoassociator": _memory("LinearAutoassociator"),
    "sparse-autoassociator": _memory("SparseAutoassociator"),
    "dense-associative-memory": _memory("DenseAssociativeMemory"),
    "modern-hopfield": _memory("ModernHopfield", dropped=(_RENAMED["_coding"], "_variance")),
    "bidirectional-memory": _memory("BidirectionalMemory"),
    "hippocampus": _memory(
        "Hippocampus", ("n_dentate", "n_ca3", "n_ca1", "sparseness", "fan_in"), ("_wiring",)
    ),
    "damage": value("damage"),
    "wiring/full": dict,
    "wiring/diluted": dict,
    "bit-matrix": value("bit-matrix"),
    "coding": value("coding"),
    "moments": value("pair-moments"),
    "moments/side": value("unit-moments"),
}
