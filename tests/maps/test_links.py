"""The links, trees and mixtures behind the clusters, each beside a slow and obvious version."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.maps.clustering.mixture import fitted_mixture
from hebbkit.maps.clustering.tree import Tree, polished
from hebbkit.maps.clustering.valleys import Valleys

graphs = given(st.integers(0, 10**6), st.integers(3, 25))
quick = settings(max_examples=20, deadline=None, derandomize=True)


def random_links(seed, size):
    rng = np.random.default_rng(seed)
    weights = rng.random((size, size)) * (rng.random((size, size)) < 0.2)
    weights += np.diag(rng.random(size)) + np.diag(rng.random(size - 1), 1)
    return weights + weights.T


def leaks(links, labels):
    sides = (labels == cluster for cluster in np.unique(labels))
    return sum(links[side][:, ~side].sum() / links[side].sum() for side in sides)


@quick
@graphs
@pytest.mark.parametrize("small_first", [False, True])
def test_a_tree_always_merges_the_most_tied_pair(small_first, seed, size):
    links = random_links(seed, size)
    tree = Tree.grown(sparse.csr_array(links), 0.0, small_first)
    labels = np.arange(size)

    def tie(pair):
        a, b = (labels == cluster for cluster in pair)
        one, other = links[a].sum(), links[b].sum()
        return links[a][:, b].sum() * (one**-2 + other**-2 if small_first else 1 / (one * other))

    for count in range(size - 1, 0, -1):
        kept, absorbed = max(itertools.combinations(np.unique(labels), 2), key=tie)
        labels[labels == absorbed] = kept
        assert adjusted_rand_score(labels, tree.cut(count)) == 1
        assert tree.leaks[count] == pytest.approx(leaks(links, labels), abs=1e-9)


@quick
@graphs
def test_polishing_lowers_the_leaks_and_empties_no_cluster(seed, size):
    links = random_links(seed, size)
    before = np.random.default_rng(seed).permutation(size) % 3
    after, leak = polished(sparse.csr_array(links), before, 0.0)
    assert leak == pytest.approx(leaks(links, after))
    assert leak <= leaks(links, before) + 1e-12
    assert set(after) == {0, 1, 2}


def test_the_border_of_a_gaussian_cloud_is_1_high_and_of_a_uniform_one_lower():
    places = np.linspace(-4, 4, 800)
    steps = norm.pdf(places[:, None] - places, scale=0.05)
    for density, height in [(norm.pdf(places), 1), (np.ones(800), np.sqrt(2 * np.pi / 12))]:
        links = sparse.csr_array(steps * np.sqrt(np.outer(density, density)))
        valleys = Valleys.of(links, places[:, None].copy(), (places > 0).astype(np.intp))
        assert_allclose(valleys.heights(0), height, atol=0.02)


def test_the_mixture_of_single_rows_is_scikit_learns(rng):
    X = np.vstack([rng.normal(0, 1, (3000, 2)), rng.normal(0, 1, (1500, 2)) * [0.4, 1.5] + [3, 0]])
    found = fitted_mixture(X, np.zeros(4500), np.ones(4500), (X[:, 0] > 1).astype(int))
    theirs = GaussianMixture(2, tol=1e-6, random_state=0).fit(X)
    assert adjusted_rand_score(found.labels, theirs.predict(X)) > 0.98
    assert found.likelihood - np.log(2 * np.pi) == pytest.approx(theirs.score(X), abs=0.002)


@pytest.mark.parametrize("shape", [(6, 7), (24, 24)])
def test_rows_make_the_units_with_the_nearest_centres_answer(shape, rng):
    X = rng.normal(size=(4000, 3))
    som = hk.SOM(shape, random_state=0).fit(X)
    responses = som.map_.training.responses
    busy = np.unique(som.labels_)
    centres = np.array([X[som.labels_ == unit].mean(axis=0) for unit in busy])
    assert_allclose(responses.centres[busy], centres)
    wanted = busy[cdist(X, centres).argsort(axis=1)[:, :6]]
    assert_array_equal(responses.units, wanted)


def test_links_are_symmetric_sum_the_rows_and_skip_gaps(rng):
    blobs = rng.normal(size=(3000, 4)) + 10 * np.eye(4)[rng.integers(0, 3, 3000)]
    som = hk.SOM(random_state=0).fit(blobs)
    links = som.links_
    assert sparse.issparse(links)
    assert links.shape == (som.grid_.n_units,) * 2
    assert (links != links.T).nnz == 0
    assert not links.diagonal().any()
    assert 0.3 * len(blobs) < links.sum() < len(blobs)
    assert not links.sum(axis=1)[som.hits().ravel() == 0].any()
    apart = som.unit_clusters_[:, None] != som.unit_clusters_
    assert links.toarray()[apart].sum() < 1e-3 * links.sum()


def test_parts_threads_and_files_give_the_same_links_and_clusters(blobs, tmp_path):
    whole = hk.SOM((4, 5), random_state=0, n_jobs=1).fit(blobs)
    hk.save(hk.SOM((4, 5), random_state=0).fit(Parts.of(blobs, 999)), tmp_path / "m")
    parts = hk.load(tmp_path / "m")
    assert_allclose(parts.links_.toarray(), whole.links_.toarray(), atol=1e-6)
    assert_array_equal(parts.unit_clusters_, whole.unit_clusters_)


def test_memory_does_not_grow_with_units_squared(rng):
    X = rng.normal(size=(40_000, 2)) + 9 * rng.integers(0, 2, (40_000, 1))
    assert hk.SOM((30, 30)).fit(X).clusters_.count == 2  # This compiles the kernels.
    tracemalloc.start()
    som = hk.SOM((150, 150), random_state=0).fit(X)
    count = som.clusters_.count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2
    assert peak < 0.1 * 4 * som.grid_.n_units**2
