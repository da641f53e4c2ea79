"""Shapes, layouts and calls that the main workloads leave out, each beside a peer or a limit."""

import io
import subprocess
import sys
import tempfile
import time

import numpy as np

import hebbkit as hk
from benchmarks import maps
from benchmarks.harness import measure

SHAPES = {  # rows, features, map
    "tiny": (300, 5, (7, 9)),
    "oblong": (200_000, 17, (13, 23)),
    "long": (2_000_000, 7, (5, 10)),
    "wide": (3000, 20_000, (8, 9)),
    "few units": (50_000, 300, (4, 4)),
    "few rows a unit": (20_000, 10, (150, 150)),
}


def rows(count, width):
    """Nine clusters in up to twelve dimensions, mixed into `width`, with noise."""
    rng, rank = np.random.default_rng(5), min(width, 12)
    hidden = rng.normal(0, 2, (9, rank))[rng.integers(9, size=count)] + rng.normal(
        size=(count, rank)
    )
    mixed = hidden.astype("f") @ rng.standard_normal((rank, width), "f")
    return mixed + 0.3 * rng.standard_normal((count, width), "f")


def frame(X):
    import pandas as pd

    return pd.DataFrame(X.astype(float)).add_prefix("x")


LAYOUTS = {
    "float64": lambda X: X.astype(float),
    "Fortran order": np.asfortranarray,
    "int16": lambda X: (9 * X).astype(np.int16),
    "pandas": frame,
}


def fit(name, peer=False, layout=None):
    *size, shape = SHAPES[name]
    X = LAYOUTS.get(layout, np.asarray)(rows(*size))
    if peer:
        som = maps.fastersom_of(shape)
        return lambda: np.asarray(som.fit(X).weights_)
    return lambda: hk.SOM(shape, lattice="rect", sigma_end=1, random_state=0).fit(X).codebook_


def one_row(learn, peer):
    from minisom import MiniSom

    X = rows(1200, 64)
    som, mini = hk.SOM((15, 15)).fit(X[:1000]), MiniSom(15, 15, 64)
    if peer:
        call = (lambda x: mini.update(x, mini.winner(x), 1, 100)) if learn else mini.winner
        return lambda: len([call(x) for x in X[1000:]])
    call = som.partial_fit if learn else som.predict
    return lambda: len([call(x) for x in X[1000:, None]])


ANSWERS = {
    "SOM.predict": (lambda: hk.SOM((13, 23)), "predict"),
    "SOM.transform": (lambda: hk.SOM((13, 23)), "transform"),
    "HebbianPCA.transform": (lambda: hk.HebbianPCA(16), "transform"),
    "MiniBatchCompetitive.predict": (lambda: hk.MiniBatchCompetitive(50), "predict"),
}


def answer(name, bare):
    X, (make, method) = rows(100_000, 100), ANSWERS[name]
    model = make().fit(X)
    weights = model.codebook_ if hasattr(model, "codebook_") else model.components_
    return lambda: len(X @ weights.T if bare else getattr(model, method)(X))


def picture(name):
    from hebbkit.plot.canvas import panels

    draw = {
        "bare": lambda ax: ax.figure.colorbar(ax.imshow(np.eye(50))),
        "u_matrix": lambda ax: hk.plot.u_matrix(som, ax),
        "hinton": lambda ax: hk.plot.hinton(weights, ax),
        "cluster_tree": lambda ax: hk.plot.cluster_tree(weights, ax=ax),
    }[name]
    som, weights = hk.SOM((50, 50)).fit(rows(9999, 6)), rows(300, 100)

    def save():
        figure, ax = panels(1, 1, (6, 4.5))
        draw(ax)
        figure.savefig(io.BytesIO())

    return save


COMMANDS = (
    "project examples . --force",
    "associate p.csv p.csv",
    "complete p.csv",
    "features p.csv",
    "tlearn -f xor -s 9999",
    "demo chocolate",
)


def shell(folder, *words):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def run(card, options):
    for name, (*size, shape) in SHAPES.items():
        label, ours = f"{name} / fastersom", measure(fit, name)
        books = card.compare(label, ours, measure(fit, name, peer=True), 1)
        (qe, te), (peer_qe, peer_te) = (maps.errors(rows(*size), book, shape) for book in books)
        card.at_most(f"{name} QE / fastersom", qe / peer_qe, 1.01)
        card.at_most(f"{name} TE - fastersom", te - peer_te, 0.02)
        for layout in LAYOUTS if name == "oblong" else ():
            card.compare(f"{layout} / float32", measure(fit, name, layout=layout), ours, 0.5)
    for label, learn in (("predict", False), ("partial_fit", True)):
        card.compare(
            f"one row's {label} / MiniSom",
            measure(one_row, learn, False),
            measure(one_row, learn, True),
            2 if learn else 1,
        )
    for name in ANSWERS:
        card.compare(
            f"{name} / bare product", measure(answer, name, False), measure(answer, name, True), 0.5
        )
    bare = measure(picture, "bare")
    for name in ("u_matrix", "hinton", "cluster_tree"):
        card.compare(f"plot.{name} / imshow", measure(picture, name), bare, 0.5)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/p.csv", hk.patterns.random(12, 100, "binary", 0), "%d", ",")
        imports = shell(folder, "-c", "import numba, sklearn.cluster")
        for command in COMMANDS:
            seconds = shell(folder, "-m", "hebbkit", *command.split())
            card.at_most(f"hebbkit {command.split()[0]} / imports", seconds / imports, 3)
