"""The .cf file: nodes, connections and special properties."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hebbkit.core.errors import InputError, suggest
from hebbkit.io.tlearn.tokens import Tokens, compact
from hebbkit.supervised.architecture import KINDS, MAX_INPUTS, Architecture

MAX_MATRIX = 50_000_000
"""A .wts file lists the whole (nodes, 1 + inputs + nodes) matrix."""

_SPECIAL = (*KINDS[1:], "selected", "weight_limit", "delayed", "layer", "slab")


@dataclass
class Configuration:
    """What a .cf file says. Nodes count from 0 here, and from 1 in the file."""

    architecture: Architecture
    selected: list[int] = field(default_factory=list)
    weight_limit: float = 1.0


def parse_cf(text: str, source: str) -> Configuration:
    """Read a .cf file's text."""
    tokens = Tokens(text, source)
    wiring = _nodes(tokens)
    tokens.expect("connections")
    tokens.expect(":")
    n_groups = 0
    if tokens.skip("groups"):
        tokens.expect("=")
        n_groups = tokens.whole("the number of groups", 0, 10**6)
    while tokens.left and tokens.peek() != "special":
        (_group if tokens.skip("group") else _connection)(tokens, wiring, n_groups)
    result = Configuration(wiring)
    if tokens.skip("special"):
        tokens.expect(":")
    else:
        tokens.warn("the file ends without a SPECIAL: section. Check that it is whole.")
    while tokens.left:
        _special(tokens, result)
    return result


def parse_links(text: str, source: str, like: Architecture) -> Architecture:
    """Statements such as ``1-4 from i1``, as the only links of a network of the same size."""
    tokens, wiring = Tokens(text, source), Architecture(like.n_inputs, like.n_nodes, [])
    while tokens.left:
        _connection(tokens, wiring, 0)
    return wiring


def format_cf(configuration: Configuration) -> str:
    """The text of a .cf file."""
    wiring = configuration.architecture
    links, outputs = wiring.links, np.array(wiring.outputs) + 1
    lines = [
        "NODES:",
        f"nodes = {wiring.n_nodes}",
        f"inputs = {wiring.n_inputs}",
        f"outputs = {len(outputs)}",
        f"output {'nodes are' if len(outputs) > 1 else 'node is'} {compact(outputs)}",
        "CONNECTIONS:",
        f"groups = {links.group.max(initial=0)}",
    ]
    chosen = {
        "": np.ones(len(links.source), bool),
        " = fixed": links.fixed,
        " = recurrent": links.recurrent,
    }
    for group in np.unique(links.group[links.group != 0]):
        chosen[f" = group {group}"] = links.group == group
    bounds = np.column_stack([links.low, links.high]).clip(-1e38, 1e38)
    for low, high in np.unique(bounds, axis=0).tolist():
        if (low, high) != (-1e38, 1e38):
            chosen[f" = {low!r} & {high!r}"] = (bounds == (low, high)).all(axis=1)
    for attribute, mask in chosen.items():
        for line in _statements(links.receiver[mask], links.source[mask], wiring.n_inputs):
            lines.append(line + attribute)
    lines += ["SPECIAL:"]
    named = {kind: np.flatnonzero(np.array(wiring.kinds) == kind) for kind in KINDS[1:]}
    for key, nodes in (named | {"selected": np.array(configuration.selected)}).items():
        lines += [f"{key} = {compact(nodes + 1)}"] if len(nodes) else []
    return "\n".join([*lines, f"weight_limit = {configuration.weight_limit!r}", ""])


def _statements(receivers: Any, sources: Any, n_inputs: int) -> list[str]:
    """One statement for each set of receivers that have the same sources."""
    alike = defaultdict(list)
    nodes, starts = np.unique(receivers, return_index=True)
    for node, own in zip(nodes, np.split(sources, starts[1:]), strict=False):
        parts = own[own == 0], own[(own > 0) & (own <= n_inputs)], own[own > n_inputs] - n_inputs
        for part, prefix in zip(parts, ("", "i", ""), strict=True):
            if len(part):
                alike[compact(part, prefix)].append(node + 1)
    return [f"{compact(to)} from {origin}" for origin, to in alike.items()]


def _nodes(tokens: Tokens) -> Architecture:
    tokens.expect("nodes")
    tokens.expect(":")
    counts: dict[str, int] = {}
    while wanted := [key for key in ("nodes", "inputs", "outputs") if key not in counts]:
        key = tokens.expect(*wanted)
        tokens.expect("=")
        counts[key] = tokens.whole(f"the number of {key}", int(key != "inputs"), MAX_INPUTS)
    if (size := counts["nodes"] * (1 + counts["inputs"] + counts["nodes"])) > MAX_MATRIX:
        tokens.reject(f"this network has {size:,} possible weights; the limit is {MAX_MATRIX:,}.")
    tokens.expect("output")
    tokens.expect("node", "nodes")
    tokens.expect("is", "are")
    outputs = _node_list(tokens, counts["nodes"])
    if len(outputs) != counts["outputs"]:
        tokens.reject(f"{len(outputs)} output nodes are listed, but outputs = {counts['outputs']}.")
    return Architecture(counts["inputs"], counts["nodes"], outputs)


def _node_list(tokens: Tokens, n_nodes: int) -> list[int]:
    return [node - 1 for node in tokens.listed("nodes", 1, n_nodes)]


def _sources(tokens: Tokens, wiring: Architecture) -> dict[str, Any]:
    """A list may hold inputs and nodes together, though no one range can."""
    found: dict[str, Any] = {"inputs": [], "nodes": []}
    at, word = tokens.at, tokens.peek()
    if not word:
        tokens.unexpected("a list of sources, such as i1-i2")
    for key, prefix, low, high in (
        ("inputs", "i", 1, wiring.n_inputs),
        ("nodes", "", 0, wiring.n_nodes),
    ):
        if items := [item for item in word.split(",") if item.startswith("i") == bool(prefix)]:
            tokens.at, tokens.words[at] = at, ",".join(items)
            found[key] = [number - 1 for number in tokens.listed(key, low, high, prefix)]
    return {**found, "bias": -1 in found["nodes"], "nodes": [n for n in found["nodes"] if n >= 0]}


def _connection(tokens: Tokens, wiring: Architecture, n_groups: int) -> None:
    start, receivers = tokens.at, _node_list(tokens, wiring.n_nodes)
    tokens.expect("from")
    options = _sources(tokens, wiring)
    if tokens.skip("="):
        if tokens.skip("group"):
            wanted = f"a group (the file says groups = {n_groups})"
            options["group"] = tokens.whole(wanted, 1, n_groups)
        elif tokens.skip("recurrent"):
            options["recurrent"] = True
        elif tokens.peek() != "fixed":
            options["bounds"] = _bounds(tokens)
        options["fixed"] = tokens.skip("fixed")
        if tokens.skip("one-to-one"):
            if not {"bounds", "group"} & options.keys():
                tokens.warn("one-to-one links without a range are given weight 1.", start)
                options["bounds"] = 1, 1
            options["one_to_one"] = options["fixed"] = True
    try:
        wiring.connect(receivers, **options)
    except InputError as error:
        tokens.fail(str(error), start)


def _group(tokens: Tokens, wiring: Architecture, n_groups: int) -> None:
    groups = tokens.listed(f"groups (the file says groups = {n_groups})", 1, n_groups)
    tokens.expect("=")
    bounds = None if tokens.peek() == "fixed" else _bounds(tokens)
    wiring.restrict(groups, tokens.skip("fixed"), bounds)


def _bounds(tokens: Tokens) -> tuple[float, float]:
    if not re.match(r"[-+.\d]", tokens.peek()):
        words = "fixed", "group", "recurrent"
        tokens.unexpected("fixed, group K, recurrent or MIN & MAX", suggest(tokens.peek(), words))
    low, _, high = tokens.numbers(1)[0], tokens.expect("&"), tokens.numbers(1)[0]
    if low > high:
        tokens.reject(f"the minimum {low:g} is above the maximum {high:g}.")
    return low, high


def _special(tokens: Tokens, result: Configuration) -> None:
    key, wiring = tokens.peek(), result.architecture
    tokens.at += 1
    tokens.expect("=")
    if key in KINDS:
        wiring.set_kind(_node_list(tokens, wiring.n_nodes), key)
    elif key == "selected":
        result.selected = sorted({*result.selected, *_node_list(tokens, wiring.n_nodes)})
    elif key == "weight_limit":
        result.weight_limit = abs(float(tokens.numbers(1)[0]))
    else:
        if key == "delayed":
            tokens.warn("delayed nodes matter only under RTRL, so these are ordinary nodes.")
        elif key not in _SPECIAL:
            tokens.warn(f"{key[:40]!r} means nothing here, and is ignored.{suggest(key, _SPECIAL)}")
        tokens.at += tokens.left > 0
