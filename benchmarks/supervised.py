"""Backpropagation pattern by pattern, beside plain NumPy loops."""

import numpy as np

import hebbkit as hk
from benchmarks.harness import measure

SWEEPS = 20_000


def _patterns(n_inputs, n_outputs):
    rng = np.random.default_rng(0)
    return (rng.random((500, n_inputs)) < 0.2) * 1.0, (rng.random((500, n_outputs)) < 0.2) * 1.0


def layered(sizes, context, momentum):
    X, Y = _patterns(sizes[0], sizes[2])
    wiring = hk.Architecture.layered(*sizes, context=context)
    return lambda: (
        hk.Network(wiring, momentum=momentum, n_sweeps=SWEEPS, random_state=0).fit(X, Y).n_sweeps_
    )


def numpy_loop(sizes, context, momentum):
    X, Y = _patterns(sizes[0], sizes[2])

    def run():
        rng, hidden = np.random.default_rng(0), np.zeros(sizes[1])
        V = rng.uniform(-0.5, 0.5, (sizes[1], 1 + sizes[0] + context * sizes[1]))
        W = rng.uniform(-0.5, 0.5, (sizes[2], 1 + sizes[1]))
        steps = [np.zeros_like(V), np.zeros_like(W)]
        for sweep in range(SWEEPS):
            x = np.concatenate([[1], X[sweep % len(X)], hidden[: context * len(hidden)]])
            hidden = 1 / (1 + np.exp(-(V @ x)))
            h = np.concatenate([[1], hidden])
            y = 1 / (1 + np.exp(-(W @ h)))
            delta = 0.1 * (Y[sweep % len(X)] - y) * y * (1 - y)
            changes = np.outer((delta @ W[:, 1:]) * hidden * (1 - hidden), x), np.outer(delta, h)
            if momentum:
                steps = [
                    change + momentum * step for change, step in zip(changes, steps, strict=True)
                ]
            V += steps[0] if momentum else changes[0]
            W += steps[1] if momentum else changes[1]

    return run


def scattered(per_node):
    """1,000 nodes, each linked at random to inputs and other nodes."""
    rng, wiring = np.random.default_rng(0), hk.Architecture(100, 1000, range(950, 1000))
    for node in range(1000):
        sources = rng.choice(1100, per_node, replace=False)
        wiring.connect([node], inputs=sources[sources < 100], nodes=sources[sources >= 100] - 100)
    X, Y = _patterns(100, 50)
    return lambda: (
        hk.Network(wiring, n_sweeps=2000, weight_limit=0.1, random_state=0).fit(X, Y).n_sweeps_
    )


def run(card, options):
    for name, sizes, context in (
        ("105-100-61", (105, 100, 61), False),
        ("26-70-26 recurrent", (26, 70, 26), True),
    ):
        for momentum in (0, 0.9):
            timings = (measure(call, sizes, context, momentum) for call in (layered, numpy_loop))
            card.compare(f"{name}, momentum {momentum} / NumPy", *timings, 5)
    few, many = (
        measure(scattered, per_node).seconds / (2000 * 1000 * per_node) for per_node in (50, 200)
    )
    print(
        f"  1,000 nodes: {few * 1e9:.2f} ns a link and sweep at 50,000 links, "
        f"{many * 1e9:.2f} at 200,000"
    )
    card.at_most("cost per link, 200,000 / 50,000 links", many / few, 1.3)
    card.at_most("cost per link, 50,000 / 200,000 links", few / many, 1.3)
