"""Backpropagation, beside NumPy and BLAS pattern by pattern, and NumPy and PyTorch in batches."""

import numpy as np

import hebbkit as hk
from benchmarks.harness import measure

SWEEPS = 20_000
LAYERED = 105, 100, 61
WIDE = 784, 256, 10


def _patterns(n_inputs, n_outputs):
    """Binary patterns, except that the wide network's inputs are real, and none is zero."""
    rng = np.random.default_rng(0)
    X, Y = rng.random((500, n_inputs)), rng.random((500, n_outputs))
    return X / 4 if n_inputs == WIDE[0] else (X < 0.2) * 1.0, (Y < 0.2) * 1.0


def _weights(sizes, context=False):
    """Each layer's (1 + senders, receivers) weights, with the biases first."""
    rng = np.random.default_rng(0)
    shapes = (1 + sizes[0] + context * sizes[1], sizes[1]), (1 + sizes[1], sizes[2])
    return [rng.uniform(-0.5, 0.5, shape) for shape in shapes]


def layered(sizes, context, momentum, batch=1):
    X, Y = _patterns(sizes[0], sizes[2])
    wiring = hk.Architecture.layered(*sizes, context=context)
    settings = {"momentum": momentum, "update_every": batch, "learning_rate": 0.1 / batch}
    return lambda: (
        hk.Network(wiring, n_sweeps=SWEEPS, random_state=0, **settings).fit(X, Y).n_sweeps_
    )


def blas_loop(sizes, context, momentum):
    """Nothing large is allocated, and each outer product is added in place."""
    from scipy.linalg.blas import dgemm, dger
    from scipy.special import expit
    from threadpoolctl import threadpool_limits

    X, Y = _patterns(sizes[0], sizes[2])
    threadpool_limits(1)  # Threads only slow down products this small.

    def run():
        V, W = (np.asfortranarray(weights.T) for weights in _weights(sizes, context))
        steps = np.zeros_like(V), np.zeros_like(W)
        x, h = np.ones(V.shape[1]), np.ones(W.shape[1])
        hidden = h[1:]
        for sweep in range(SWEEPS):
            x[1 : 1 + sizes[0]] = X[sweep % len(X)]
            if context:
                x[1 + sizes[0] :] = hidden
            expit(V @ x, out=hidden)
            y = expit(W @ h)
            delta = (Y[sweep % len(X)] - y) * y * (1 - y)
            deltas = (delta @ W[:, 1:]) * hidden * (1 - hidden), delta
            for weights, step, d, source in zip((V, W), steps, deltas, (x, h), strict=True):
                if momentum:
                    weights += dgemm(0.1, d[:, None], source[None], momentum, step, overwrite_c=1)
                else:
                    dger(0.1, d, source, a=weights, overwrite_a=1)

    return run


def _forward(X, V, W):
    hidden = 1 / (1 + np.exp(-(X @ V[1:] + V[0])))
    return hidden, 1 / (1 + np.exp(-(hidden @ W[1:] + W[0])))


def numpy_batches(sizes, batch):
    X, Y = _patterns(sizes[0], sizes[2])

    def run():
        V, W = _weights(sizes)
        for start in range(0, SWEEPS, batch):
            rows = slice(start % len(X), start % len(X) + batch)
            hidden, y = _forward(X[rows], V, W)
            delta = 0.1 / batch * (Y[rows] - y) * y * (1 - y)
            passed = (delta @ W[1:].T) * hidden * (1 - hidden)
            for weights, d, source in ((V, passed, X[rows]), (W, delta, hidden)):
                weights[0] += d.sum(axis=0)
                weights[1:] += source.T @ d

    return run


def torch_batches(sizes, batch):
    """In float64, as hebbkit is."""
    import torch
    from torch import nn

    X, Y = map(torch.from_numpy, _patterns(sizes[0], sizes[2]))

    def run():
        layers = nn.Linear(*sizes[:2]), nn.Sigmoid(), nn.Linear(*sizes[1:]), nn.Sigmoid()
        net = nn.Sequential(*layers).double()
        descent = torch.optim.SGD(net.parameters(), 0.05 / batch)
        for start in range(0, SWEEPS, batch):
            rows = slice(start % len(X), start % len(X) + batch)
            descent.zero_grad()
            nn.functional.mse_loss(net(X[rows]), Y[rows], reduction="sum").backward()
            descent.step()

    return run


def answers(sizes, ours):
    X, Y = _patterns(sizes[0], sizes[2])
    net = hk.Network([sizes[1]], n_sweeps=0).fit(X, Y)
    X, weights = np.tile(X, (SWEEPS // len(X), 1)), _weights(sizes)
    return lambda: len(net.predict(X) if ours else _forward(X, *weights)[1])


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
        ("105-100-61", LAYERED, False),
        ("26-70-26 recurrent", (26, 70, 26), True),
    ):
        for momentum in (0, 0.9):
            timings = (measure(call, sizes, context, momentum) for call in (layered, blas_loop))
            card.compare(f"{name}, momentum {momentum} / BLAS", *timings, 2)
    for sizes, batch in ((LAYERED, 25), (LAYERED, 500), (WIDE, 100), (WIDE, 500)):
        ours = measure(layered, sizes, False, 0, batch)
        for name, peer in (("NumPy", numpy_batches), ("PyTorch", torch_batches)):
            label = f"{sizes} in batches of {batch} / {name}"
            card.compare(label, ours, measure(peer, sizes, batch), 1)
    for sizes in (LAYERED, WIDE):
        timings = (measure(answers, sizes, ours) for ours in (True, False))
        card.compare(f"{sizes} predict / NumPy", *timings, 1)
    few, many = (
        measure(scattered, per_node).seconds / (2000 * 1000 * per_node) for per_node in (50, 200)
    )
    print(
        f"  1,000 nodes: {few * 1e9:.2f} ns a link and sweep at 50,000 links, "
        f"{many * 1e9:.2f} at 200,000"
    )
    card.at_most("cost per link, 200,000 / 50,000 links", many / few, 1.3)
    card.at_most("cost per link, 50,000 / 200,000 links", few / many, 1.3)
