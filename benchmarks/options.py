"""What a map's options cost beside the plain dense case, and beside peers that have them."""

import numpy as np

import hebbkit as hk
from benchmarks.harness import measure
from benchmarks.maps import fastersom
from benchmarks.workloads import WORKLOADS

SETTINGS = {"lattice": "rect", "sigma_end": 1, "random_state": 0}


def option(name, kind):
    X, rng = WORKLOADS[name].load(), np.random.default_rng(0)
    if kind == "10% missing":
        X[rng.random(X.shape, np.float32) < 0.1] = np.nan
    som = hk.SOM(
        WORKLOADS[name].shape,
        metric=kind if kind in ("cosine", "manhattan") else "euclidean",
        **SETTINGS,
    )
    som.set_params(
        feature_weights=rng.uniform(0.5, 2, X.shape[1]) if kind == "feature weights" else None
    )
    weights = rng.uniform(0.5, 2, len(X)) if kind == "sample weights" else None
    return lambda: som.fit(X, sample_weight=weights).codebook_


def documents():
    """50,000 rows of 200 words from 20,000, half of them from one of 40 topics."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    topical = 500 * rng.integers(40, size=(50_000, 1)) + rng.integers(500, size=(50_000, 100))
    words = np.hstack([topical, rng.integers(20_000, size=(50_000, 100))]).astype(np.int32)
    X = sparse.csr_matrix(
        (rng.random(words.size, np.float32), words.ravel(), 200 * np.arange(50_001))
    )
    X.sum_duplicates()
    return X


def sparse_map(ours):
    X = documents()
    if ours:
        return lambda: hk.SOM((15, 15), **SETTINGS).fit(X).codebook_
    import sparse_som

    def run():  # Its Gaussian has a standard deviation of `std` times the radius.
        som = sparse_som.BSom(15, 15, X.shape[1], sparse_som.topology.RECT)
        som.train(X, 10, r0=8, rN=2, std=0.5)
        som.bmus(X)
        return som.codebook.reshape(225, -1).copy()  # It owns the memory behind the view.

    return run


def run(card, options):
    limits = {"10% missing": 2.5, "sample weights": 1.3, "feature weights": 1.3, "cosine": 1.3}
    for name in options.only or ("clusters", "fashion"):
        plain = measure(option, name, "plain")
        for kind, limit in limits.items():
            card.compare(f"{name}, {kind} / plain", measure(option, name, kind), plain, 1 / limit)
        if name == "clusters" or not options.quick:
            books = card.compare(
                f"{name}, Manhattan / fastersom",
                measure(option, name, "manhattan"),
                measure(fastersom, name, metric="manhattan"),
                3,
            )
            _quality(
                card,
                f"{name}, Manhattan",
                books,
                WORKLOADS[name].load()[::10],
                WORKLOADS[name].shape,
                "manhattan",
            )
    books = card.compare(
        "sparse / sparse-som", measure(sparse_map, True), measure(sparse_map, False), 2
    )
    _quality(card, "sparse", books, documents()[::10], (15, 15), "euclidean")


def _quality(card, label, books, X, shape, metric):
    books = (np.reshape(book, (-1, X.shape[1])) for book in books)
    ours, theirs = (
        hk.SOM.from_codebook(book, shape, lattice="rect", metric=metric).assess(X) for book in books
    )
    card.at_most(f"{label} QE / peer", ours.quantization_error / theirs.quantization_error, 1.01)
    card.at_most(f"{label} TE - peer", ours.topographic_error - theirs.topographic_error, 0.02)
