"""Feature detectors, beside scikit-learn and the NumPy loops that modellers write."""

import tracemalloc

import numpy as np

import hebbkit as hk
from benchmarks.harness import measure
from benchmarks.workloads import WORKLOADS


def pca(name):
    from sklearn.decomposition import PCA, IncrementalPCA

    X = WORKLOADS["fashion"].load()
    model = {
        "ours": hk.HebbianPCA(16, random_state=0),
        "exact": PCA(16),
        "incremental": IncrementalPCA(16),
    }[name]
    return lambda: model.fit(X).components_


def pca_torch():
    import torch

    X = torch.from_numpy(WORKLOADS["fashion"].load())
    return lambda: torch.pca_lowrank(X, 24)[2][:, :16].T.numpy()


def pca_numpy():
    """One shuffled pass of block power steps, on batches that grow."""
    X = WORKLOADS["fashion"].load()

    def run():
        rng = np.random.default_rng(0)
        W, order = rng.standard_normal((X.shape[1], 16), "f"), rng.permutation(len(X))
        mean = X[order[:4096]].mean(axis=0)
        for rows in np.split(order, np.geomspace(256, len(X), 20)[:-1].astype(int)):
            blocks = (X[block] - mean for block in np.array_split(rows, 1 + len(rows) // 256))
            W = np.linalg.qr(sum(x.T @ (x @ W) for x in blocks)).Q
        return W.T

    return run


def peak(X):
    tracemalloc.start()
    hk.HebbianPCA(16, random_state=0).fit(X)
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


class UsersOja(hk.LocalRule):
    def change(self, w, x, y):
        return y * (x - y * w)


def unit(W):
    W /= np.sqrt((W * W).sum(axis=1, keepdims=True))


def oja(W, L, x, r, y=None):
    y = W @ x if y is None else y
    W += r * y[:, None] * (x - y[:, None] * W)


def hebb(W, L, x, r):
    W += r * np.outer(W @ x, x)


def normalised(W, L, x, r):
    hebb(W, L, x, r), unit(W)


def conditional(W, L, x, r):
    W += r * (x - W)


def bcm(W, L, x, r):
    y = W @ x
    L[0] += (y * y - L[0]) / 100
    W += r * np.outer(y * (y - L[0]), x)


def sanger(W, L, x, r):
    y = W @ x
    W += r * (np.outer(y, x) - np.tril(np.outer(y, y)) @ W)


def subspace(W, L, x, r):
    y = W @ x
    W += r * np.outer(y, x - y @ W)


def symmetric(W, L, x, r):
    hebb(W, L, x, r)
    W[:] = 1.5 * W - 0.5 * W @ W.T @ W


def rubner_tavan(W, L, x, r):
    y = (h := W @ x) - L @ h
    W += r * np.outer(y, x)
    unit(W)
    L += 2 * r * np.tril(np.outer(y, y), -1)


def apex(W, L, x, r):
    oja(W, L, x, r, y := np.linalg.solve(np.eye(3) + L, W @ x))
    L += r * np.tril(y[:, None] * (y - y[:, None] * L), -1)


def foldiak(W, L, x, r):
    oja(W, L, x, r, y := np.linalg.solve(np.eye(3) + L, W @ x))
    L += r * (np.outer(y, y) - np.diag(y * y))


def similarity_matching(W, L, x, r):
    y = np.linalg.solve(M := np.eye(3) + L, W @ x)
    W += r * (np.outer(y, x) - W)
    L += r * (np.outer(y, y) - M)


def ccipca(W, L, x, r):
    for v in W:
        v[:] = (1 - r) * v + r * (v @ x) / np.sqrt(v @ v) * x
        x = x - (v @ x) / (v @ v) * v


def specialising(W, L, x, r):
    y = W @ x
    np.maximum(W + r * np.outer(y - y.mean(), x), 0, out=W)
    W /= W.sum(axis=0)
    W *= len(x) / 3 / W.sum(axis=1, keepdims=True)


def winner(W, L, x, r):
    best = (((x - W) ** 2).sum(axis=1) + L[0]).argmin()
    W[best] += r * (x - W[best])
    L[0] += 0.001 * ((np.arange(3) == best) - L[0])


LOOPS = [hebb, oja, normalised, conditional, bcm, sanger, subspace, symmetric]
LOOPS += [rubner_tavan, apex, foldiak, similarity_matching, ccipca, specialising, winner]


def _rows(width):
    return (
        np.random.default_rng(0).normal(size=(50_000 if width == 10 else 10_000, width))
        / width**0.5
    )


def numpy_loop(step, width):
    X = _rows(width)

    def run():
        W, L = np.random.default_rng(1).random((3, width)) / width**0.5, np.zeros((3, 3))
        for x in X:
            step(W, L, x, 1e-4)

    return run


def compiled(name, width):
    from hebbkit.features.layer import DETECTORS

    X, settings = _rows(width), {"n_components": 3, "learning_rate": 1e-4, "n_epochs": 1}
    if name == "winner":
        model = hk.WinnerTakeAll(**settings)
    elif name in DETECTORS.recipes or name == "user":
        model = hk.Detector(UsersOja() if name == "user" else name, **settings)
    else:
        model = hk.HebbianPCA(rule=name, **settings)
    return lambda: model.fit(X).components_


def competitive(ours, name):
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.datasets import load_sample_image

    photo = load_sample_image("china.jpg")
    X = WORKLOADS[name].load() if name in WORKLOADS else hk.patterns.patches(photo, 8, 200_000, 0)

    def run():  # Both sides end with every row's label.
        if ours:
            return (
                (model := hk.MiniBatchCompetitive(100, random_state=0).fit(X)).predict(X),
                model.components_,
                X,
            )
        return (
            (model := MiniBatchKMeans(100, random_state=0).fit(X)).labels_,
            model.cluster_centers_,
            X,
        )

    return run


def run(card, options):
    X, mine = WORKLOADS["fashion"].load(), measure(pca, "ours")
    card.compare("Hebbian PCA / IncrementalPCA", mine, measure(pca, "incremental"), 80)
    found, best = card.compare("Hebbian PCA / exact PCA", mine, measure(pca, "exact"), 2)
    card.compare("Hebbian PCA / torch.pca_lowrank", mine, measure(pca_torch), 1)
    card.compare("Hebbian PCA / batched NumPy", mine, measure(pca_numpy), 1)
    variances = [(X @ np.linalg.qr(W.T.astype(float)).Q).var(axis=0).sum() for W in (found, best)]
    card.at_least("Hebbian PCA variance / best", variances[0] / variances[1], 0.995)
    peak(X[:100])
    card.at_most("Hebbian PCA memory, 4x the rows / 1x", peak(np.tile(X, (4, 1))) / peak(X), 1.2)
    for width, target in ((10, 20), (784, 3)):
        for step in LOOPS:
            name = step.__name__.replace("_", "-")
            card.compare(
                f"{name} at {width} inputs / NumPy",
                measure(compiled, name, width),
                measure(numpy_loop, step, width),
                target,
            )
        card.compare(
            f"a user's Oja at {width} inputs / built-in",
            *(measure(compiled, n, width) for n in ("user", "oja")),
            1 / 1.5,
        )
    for name in ("patches", "fashion"):
        results = card.compare(
            f"competitive, {name} / MiniBatchKMeans",
            *(measure(competitive, o, name) for o in (True, False)),
            2,
        )
        ours, theirs = (np.mean((rows - centres[labels]) ** 2) for labels, centres, rows in results)
        card.at_most(f"competitive error, {name} / MiniBatchKMeans", ours / theirs, 1.01)
