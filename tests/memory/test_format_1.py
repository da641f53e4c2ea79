"""States of format 1 that no stored file has."""

import numpy as np

import hebbkit as hk
from hebbkit.io.format_1 import upgraded
from hebbkit.io.plain import Stored


def test_a_net_made_from_weights_gains_the_state_that_it_left_out():
    learned = {"weights_": np.eye(2), "patterns_": np.empty((0, 2)), "n_features_in_": 2}
    state = upgraded(Stored("hopfield", {"rule": "projection", **learned})).entries["state"]
    assert state.keys() == hk.Hopfield.declared_state.keys()
    assert (state["damage_"], state["binary_"]) == ((), False)
    assert state["rule_"] == Stored("piece/Pseudoinverse", {})


def test_a_rule_of_ones_own_keeps_its_running_state():
    rule, running = Stored("own/Mine", {}), np.arange(3.0)
    attributes = {"rule": rule, "fan_in": None, "_rule": rule, "_state": running, "_wiring": None}
    kept = upgraded(Stored("pattern-associator", attributes)).entries["state"]["rule_state_"]
    assert kept.kind == "value/running-state"
    assert kept.entries["state"].tolist() == [0, 1, 2]
