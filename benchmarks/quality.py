"""How right the default answers are, beside other methods, on generated and bundled data.

Every method gets the same rows. Tables are standardised for the peers, and given raw to `TableMap`.
"""

import functools
import gzip
import json
import subprocess
import time
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn import datasets
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

import hebbkit as hk
from benchmarks import workloads
from benchmarks.harness import measure
from hebbkit.maps import summary

SEEDS = (0, 1, 2)
GENIE = """
import json, sys, genieclust, numpy
rows, count = json.load(sys.stdin)
print(genieclust.Genie(count).fit_predict(numpy.array(rows)).tolist())
"""


def blobs(sizes, width, spread, seed):
    rng = np.random.default_rng(seed)
    centres = rng.permutation(np.indices((10, 10)).reshape(2, -1).T)[: len(sizes)] * 4.0
    centres = centres if width == 2 else rng.normal(0, 2, (len(sizes), width))
    return datasets.make_blobs(sizes, centers=centres, cluster_std=spread, random_state=seed)


def spirals(seed):
    rng = np.random.default_rng(seed)
    turns = np.sqrt(rng.uniform(0.05, 1, 1500)) * 3 * np.pi
    arms = rng.integers(0, 2, 1500)
    places = turns * np.exp(1j * (turns + np.pi * arms))
    return np.c_[places.real, places.imag] + rng.normal(0, 0.25, (1500, 2)), arms


def stretched(seed):
    X, y = blobs([500] * 5, 6, 0.8, seed)
    shears = np.random.default_rng(seed).normal(0, 0.5, (5, 6, 6))
    centres = np.array([X[y == group].mean(axis=0) for group in range(5)])[y]
    return centres + np.einsum("ij,ijk->ik", X - centres, shears[y]), y


def wild(seed):
    X, y = blobs([1000] * 6, 8, 0.8, seed)
    X[:6] *= 30
    return X, y


def skewed(seed):
    X, y = blobs([700] * 4, 6, 0.8, seed)
    return np.exp(X / 1.5), y


def bundled(name):
    return lambda seed: getattr(datasets, f"load_{name}")(return_X_y=True)


# A set has a maker, and says whether its columns share a unit.
SHAPES = {
    "moons": (lambda seed: datasets.make_moons(1000, noise=0.08, random_state=seed), True),
    "rings": (
        lambda seed: datasets.make_circles(1000, noise=0.05, factor=0.5, random_state=seed),
        True,
    ),
    "spirals": (spirals, True),
    "40 touching blobs": (lambda seed: blobs([150] * 40, 2, 0.8, seed), True),
    "30 blobs in 10-D": (lambda seed: blobs([200] * 30, 10, 0.8, seed), True),
    "uneven sizes": (lambda seed: blobs([4000, 1000, 300, 60, 30], 8, 0.7, seed), True),
    "stretched": (stretched, True),
    "wild rows": (wild, False),
    "skewed": (skewed, False),
    "one cloud": (lambda seed: blobs([3000], 6, 1, seed), True),
}
REAL = {
    name: (bundled(name), name == "digits") for name in ("iris", "wine", "breast_cancer", "digits")
}


def fitted(X, shares_unit, seed):
    return (hk.SOM if shares_unit else hk.TableMap)(random_state=seed).fit(X)


def genie(X, count):
    """Genie has no build for Python 3.15, so `make bench` gives it an environment of its own."""
    python = Path(__file__).parent.parent / "build/genie/bin/python"
    given = json.dumps([X.tolist(), count])
    return json.loads(subprocess.check_output([python, "-c", GENIE], input=given, text=True))


def cluster_scores(make, shares_unit, seed):

    X, y = make(seed)
    count, Z = len(set(y)), X if shares_unit else scale(X)
    model = fitted(X, shares_unit, seed)
    mixture = GaussianMixture(count, n_init=5, random_state=seed)
    found = {
        "hebbkit": model.predict_cluster(X),
        "HDBSCAN": HDBSCAN(15, copy=True).fit_predict(Z),
        "hebbkit, told": model.recut(count).predict_cluster(X),
        "k-means, told": KMeans(count, n_init=10, random_state=seed).fit_predict(Z),
        "mixture, told": mixture.fit_predict(Z),
        "Genie, told": genie(Z, count),
    }
    return {name: adjusted_rand_score(y, labels) for name, labels in found.items()}


def anomaly_scores(make, shares_unit, seed):
    """One class is thinned to a twentieth of the rows, or less, and is to be found."""
    X, y = make(seed)
    is_odd = y == seed % len(set(y))
    kept = ~is_odd | (np.cumsum(is_odd) <= np.sum(~is_odd) // 19)
    X, is_odd = X[kept], is_odd[kept]
    found = {
        "hebbkit": fitted(X, shares_unit, seed).anomaly_score(X),
        "IsolationForest": -IsolationForest(random_state=seed).fit(X).score_samples(X),
    }
    return {name: roc_auc_score(is_odd, scores) for name, scores in found.items()}


def table(sets, score):
    """Print each set's mean scores over the seeds, and return their means."""
    rows = []
    for name, (make, shares_unit) in sets.items():
        runs = [score(make, shares_unit, seed) for seed in SEEDS]
        if not rows:
            print("| |", " | ".join(runs[0]), "|")
        rows.append(np.mean([list(run.values()) for run in runs], axis=0))
        print(f"| {name} |", " | ".join(f"{value:.2f}" for value in rows[-1]), "|", flush=True)
    print("| mean |", " | ".join(f"{value:.2f}" for value in np.mean(rows, axis=0)), "|")
    return dict(zip(runs[0], np.mean(rows, axis=0), strict=True))


def all_fashion():
    def read(kind, offset):
        files = (workloads.FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        data = b"".join(gzip.decompress(file.read_bytes())[offset:] for file in files)
        return np.frombuffer(data, np.uint8)

    return read("images-idx3", 16).reshape(-1, 784) / np.float32(255), read("labels-idx1", 8)


def fashion_by_map():
    X, y = all_fashion()

    def call():
        som = hk.SOM(random_state=0).fit(X)
        som.project(X)
        return adjusted_rand_score(y, som.predict_cluster(X))

    return call


def fashion_by_umap():
    from umap import UMAP

    X, y = all_fashion()

    def pipeline(rows):
        places = UMAP(n_neighbors=30, min_dist=0).fit_transform(rows)
        return HDBSCAN(500, min_samples=10, copy=False).fit_predict(places)

    pipeline(X[:5000])  # This compiles it.
    return lambda: adjusted_rand_score(y, pipeline(X))


def share_of_links(X):
    """The time that links and clusters take, over that of the rest of a default fit."""
    spent = []

    def timed(function, *args):
        start = time.perf_counter()
        result = function(*args)
        spent.append(time.perf_counter() - start)
        return result

    times = []
    with mock.patch.object(summary, "responses_to", functools.partial(timed, summary.responses_to)):
        for seed in range(5):
            spent.clear()
            som = timed(hk.SOM(random_state=seed).fit, X)
            timed(getattr, som, "unit_clusters_")
            responses, fit, clusters = spent
            times.append((responses + clusters, fit - responses))
    return np.divide(*np.min(times, axis=0))


def run(card, options):
    wanted = options.only or ["sets", "fashion", "overhead"]
    if "sets" in wanted:
        for title, sets in (("generated", SHAPES), ("bundled", REAL)):
            means = table(sets, cluster_scores)
            peers = [means[name] for name in means if "told" in name and "hebbkit" not in name]
            card.at_least(f"ARI on {title} data", means["hebbkit"], means["HDBSCAN"])
            card.at_least(f"ARI on {title} data, told", means["hebbkit, told"], max(peers))
        grouped = {name: SHAPES[name] for name in ("30 blobs in 10-D", "stretched", "skewed")}
        means = table(grouped | REAL, anomaly_scores)
        card.at_least("AUC of anomalies", means["hebbkit"], means["IsolationForest"])
    if "fashion" in wanted:
        ours, theirs = card.compare(
            "Fashion-MNIST", measure(fashion_by_map), measure(fashion_by_umap), 15
        )
        print(f"  ARI {ours:.3f} against {theirs:.3f}")
        card.at_least("ARI on Fashion-MNIST", ours, 0.4)
    if "overhead" in wanted:
        for name in ("clusters", "fashion"):
            share = share_of_links(workloads.WORKLOADS[name].load())
            card.at_most(f"links and clusters beside the fit, {name}", share, 0.25)
