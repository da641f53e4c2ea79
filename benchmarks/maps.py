"""Self-organising maps, beside fastersom, XPySom, numbasom and MiniSom.

Every contender that can be told to ends at sigma = 1 on a rectangular grid, and one independent
routine scores all the codebooks. The true defaults, with hexagons, a narrower last width and the
rescue of rare groups, are timed beside those matched settings.
"""

import math
import statistics

import numpy as np

from benchmarks.harness import Timing, measure
from benchmarks.workloads import WORKLOADS


def ours(name, rows=None, **settings):
    import hebbkit as hk

    X = WORKLOADS[name].load()[:rows]
    settings = {"lattice": "rect", "sigma_end": 1, "random_state": 0, **settings}
    return lambda: hk.SOM(WORKLOADS[name].shape, **settings).fit(X).codebook_


def ours_predict(name, codebook):
    import hebbkit as hk

    X, som = WORKLOADS[name].load(), hk.SOM.from_codebook(codebook, WORKLOADS[name].shape)
    return lambda: som.predict(X)


def first_sigma(shape):
    return math.ceil(min(shape) / 2) / 2


def fastersom_of(shape, **settings):
    import fastersom

    start = first_sigma(shape)
    final = start * (1 / start) ** (10 / 9)  # Its last epoch stops one step short of sigma_final.
    return fastersom.SOM(*shape, init="sample", sigma_final=final, random_state=0, **settings)


def fastersom(name, **settings):
    X, som = WORKLOADS[name].load(), fastersom_of(WORKLOADS[name].shape, **settings)
    return lambda: np.asarray(som.fit(X).weights_)


def fastersom_predict(name, codebook):
    import fastersom

    X, som = WORKLOADS[name].load(), fastersom.SOM.from_weights(codebook, *WORKLOADS[name].shape)
    return lambda: som.predict(X)


def xpysom(name):
    from xpysom import XPySom

    X, shape = WORKLOADS[name].load(), WORKLOADS[name].shape

    def fit():
        start = first_sigma(shape)
        widths = {"sigma": start, "sigmaN": start * (1 / start) ** (10 / 9), "std_coeff": 1}
        som = XPySom(*shape, X.shape[1], random_seed=0, xp=np, **widths)
        som.random_weights_init(X)
        som.train(X, 10)
        return som.get_weights()

    return fit


def numbasom(name, rows, updates):
    import numbasom

    X = WORKLOADS[name].load()[:rows]
    return lambda: numbasom.SOM(WORKLOADS[name].shape).train(X, updates)


def minisom(name, rows, updates):
    from minisom import MiniSom

    X, shape = WORKLOADS[name].load()[:rows], WORKLOADS[name].shape

    def fit():
        widths = {"sigma": first_sigma(shape), "sigma_decay_function": "linear_decay_to_one"}
        som = MiniSom(*shape, X.shape[1], random_seed=0, **widths)
        som.random_weights_init(X)
        som.train(X, updates, random_order=True)
        return som.get_weights()

    return fit


def errors(X, codebook, shape):
    """Quantisation and topographic error on a rectangular grid, by scikit-learn in float64."""
    from sklearn.neighbors import NearestNeighbors

    units = NearestNeighbors(n_neighbors=2).fit(
        np.reshape(codebook, (-1, X.shape[1])).astype(float)
    )
    distances, best = units.kneighbors(X.astype(float))
    steps = np.abs(np.diff(np.divmod(best, shape[1]))).max(axis=0)
    return distances[:, 0].mean(), (steps > 1).mean()


def run(card, options):
    large = []
    for name, workload in WORKLOADS.items():
        if options.only and name not in options.only:
            continue
        X = workload.load()
        print(f"\n{name}: {X.shape[0]:,} x {X.shape[1]}, {X.nbytes / 1e6:.0f} MB, {workload.shape}")
        print(f"  {'':22}{'seconds':>9}{'first':>8}{'peak MB':>9}{'QE':>10}{'TE':>7}")
        ratio = _batch(card, name, X, options.quick)
        large += [ratio] * (name != "digits")
        if workload.updates:
            _online(card, name, X, options.quick)
    if len(large) == len(WORKLOADS) - 1:
        card.at_least("auto / fastersom, geometric mean", statistics.geometric_mean(large), 30)


def _show(label, timing: Timing, X=None, shape=None, note=""):
    scores = () if X is None else errors(X, timing.result, shape)
    quality = f"{scores[0]:10.5g}{scores[1]:7.3f}" if scores else ""
    print(
        f"  {label:22}{timing.seconds:9.4f}{timing.first:8.2f}{timing.peak_mb:9.0f}{quality}{note}",
        flush=True,
    )
    return scores


def _batch(card, name, X, quick):
    shape, is_large = WORKLOADS[name].shape, name != "digits"
    peer = measure(fastersom, name)
    peer_qe, peer_te = _show("fastersom", peer, X, shape)
    if not quick:
        _show("XPySom", measure(xpysom, name), X, shape)
    timings = {}
    for algorithm, target in (("auto", 15 if is_large else 3), ("batch", 4 if is_large else 1)):
        label = f"{name} {algorithm}"
        timing = timings[algorithm] = measure(ours, name, algorithm=algorithm)
        qe, te = _show(f"hebbkit {algorithm}", timing, X, shape)
        card.at_least(f"{label} speed / fastersom", peer.seconds / timing.seconds, target)
        card.at_most(f"{label} QE / fastersom", qe / peer_qe, 1.01)
        card.at_most(f"{label} TE - fastersom", te - peer_te, 0.02)
        card.at_most(f"{label} peak MB beyond the data", timing.peak_mb - X.nbytes / 1e6, 400)
    for label, settings in (("hex", {"lattice": "hex"}), ("torus", {"wrap": True})):
        timing = measure(ours, name, **settings)
        _show(f"hebbkit auto, {label}", timing)
        card.at_most(f"{name} {label} time / rect", timing.seconds / timings["auto"].seconds, 1.3)
    default = measure(ours, name, lattice="hex", sigma_end=None)
    _show("hebbkit defaults", default, note=f"  {peer.seconds / default.seconds:.3g}x fastersom")

    codebook = peer.result.reshape(-1, X.shape[1])
    theirs, mine = (measure(call, name, codebook) for call in (fastersom_predict, ours_predict))
    _show("fastersom predict", theirs)
    _show("hebbkit predict", mine, note=f"  {np.mean(theirs.result == mine.result):.3%} agree")
    card.at_least(
        f"{name} predict speed / fastersom", theirs.seconds / mine.seconds, 4 if is_large else 1
    )
    return peer.seconds / timings["auto"].seconds


def _online(card, name, X, quick):
    shape, updates = WORKLOADS[name].shape, WORKLOADS[name].updates
    rows = min(len(X), updates)

    def show(label, timing, count):
        return _show(label, timing, X, shape, f"  {count / timing.seconds:,.0f} updates/s")

    peer = measure(numbasom, name, rows, updates)
    peer_qe, peer_te = show("numbasom", peer, updates)
    if not quick:
        show("MiniSom", measure(minisom, name, rows, updates // 10), updates // 10)
    timing = measure(ours, name, rows, algorithm="online", n_epochs=updates // rows)
    qe, te = show("hebbkit online", timing, updates)
    card.at_least(f"{name} online speed / numbasom", peer.seconds / timing.seconds, 3)
    card.at_most(f"{name} online QE / numbasom", qe / peer_qe, 1.25)
    card.at_most(f"{name} online TE - numbasom", te - peer_te, 0.1)
