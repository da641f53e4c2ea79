"""Leabra and the cortical maps, beside the same equations in NumPy, the maps in float32."""

import numpy as np

import hebbkit as hk
from benchmarks import plain
from benchmarks.harness import measure


def leabra(ours):
    X, Y = (hk.patterns.sparse(25, 25, 6, seed) for seed in (0, 1))
    net = hk.Leabra([49], random_state=0).partial_fit(X, Y)
    twin = plain.PlainLeabra(net.weights_, [6, 12, 6])
    return (
        (lambda: net.partial_fit(X, Y).solved_)
        if ours
        else (lambda: list(map(twin.learn, X, Y, strict=True)))
    )


def dominance(ours):
    start = hk.OcularDominance(random_state=0).start().weights_
    return lambda: (
        hk.OcularDominance(random_state=0).fit().weights_
        if ours
        else plain.dominance(start, 200, 0.0037, dtype=np.float32)
    )


def elastic(ours, side=64, n_steps=400):
    net = hk.ElasticNet(side, n_steps=n_steps, random_state=0).start()
    start, widths = net.weights_, np.geomspace(2.2, 1.4, n_steps)
    return lambda: (
        net.fit().weights_
        if ours
        else plain.elastic_net(start, widths, net._features(), np.float32)
    )


def kohonen(side):
    return lambda: hk.KohonenOrientation(side, random_state=0).fit().n_steps_


def run(card, options):
    for name, call, target in (
        ("Leabra epoch", leabra, 15),
        ("ocular dominance", dominance, 3),
        ("elastic net", elastic, 3),
    ):
        card.compare(f"{name} / NumPy", measure(call, True), measure(call, False), target)
    for name, call, arguments in (
        ("elastic net", elastic, [True]),
        ("Kohonen's form", kohonen, []),
    ):
        small, large = (measure(call, *arguments, side).seconds for side in (64, 256))
        card.at_most(f"{name}, time at 256 / 64 a side", large / small, 25)
