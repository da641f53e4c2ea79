import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from hebbkit import SOM, Grid
from hebbkit.maps import schedule
from hebbkit.maps.neighbourhood import Neighbourhood
from hebbkit.maps.online import NEGLIGIBLE

ALGORITHMS = ["auto", "batch", "online"]
SETUPS = [
    {"shape": shape, "lattice": lattice, "wrap": wrap, "neighbourhood": kind}
    for shape, lattice, wrap, kind in itertools.product(
        [(4, 5), (1, 9), (6, 37)], ["hex", "rect"], [False, True], ["gaussian", "bubble"]
    )
]


def weights(setup, sigma):
    grid = Grid(setup["shape"], setup["lattice"], setup["wrap"])
    units = np.arange(grid.n_units)
    return Neighbourhood.of(setup["neighbourhood"])(
        grid.squared_distances(units[:, None], units), sigma
    )


@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_batch_equals_the_textbook_loop(setup, rng):
    X, start = rng.normal(size=(90, 3)), rng.normal(size=(np.prod(setup["shape"]), 3))
    som = SOM(algorithm="batch", n_epochs=3, init=start, sigma_start=2.5, sigma_end=1.1, **setup)
    books = [start]
    som.fit(X, callback=lambda progress: books.append(progress.weights))
    for step, sigma in enumerate(np.geomspace(2.5, 1.1, 3)):
        pull = weights(setup, sigma)[:, SOM.from_codebook(books[step], som.shape).predict(X)]
        expected, reached = books[step].copy(), pull.any(axis=1)
        expected[reached] = pull[reached] @ X / pull[reached].sum(axis=1, keepdims=True)
        np.testing.assert_allclose(books[step + 1], expected, atol=1e-9)


@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_online_equals_kohonens_rule(setup, rng):
    X, start = rng.normal(size=(16, 3)), rng.normal(size=(np.prod(setup["shape"]), 3))
    widths = {"sigma_start": 3, "sigma_end": 0.8}
    som = SOM(algorithm="online", n_epochs=1, init=start, random_state=1, **widths, **setup)
    learned = som.fit(X).codebook_
    order = np.random.default_rng(1).permutation(16)
    for x, sigma, rate in zip(
        X[order], np.geomspace(3, 0.8, 16), np.geomspace(0.5, 0.01, 16), strict=True
    ):
        pull = weights(setup, sigma)[cdist([x], start).argmin()]
        start += rate * np.where(pull < NEGLIGIBLE, 0, pull)[:, None] * (x - start)
    np.testing.assert_allclose(learned, start, atol=1e-12)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_bubble_of_radius_one_moves_seven_hex_units(algorithm):
    start = np.full((25, 1), 10.0)
    start[12] = 1
    som = SOM(
        (5, 5), neighbourhood="bubble", algorithm=algorithm, n_epochs=1, sigma_end=1, init=start
    )
    moved = ~np.isclose(som.fit([[0.0]]).codebook_, start)
    assert np.flatnonzero(moved).tolist() == [6, 7, 11, 12, 13, 16, 17]


@pytest.mark.parametrize("shape", [(3, 7), (7, 3)])
def test_pca_start(shape):
    X = 1000 + np.array(list(itertools.product([-1, 1], [-100, 100], [-10, 10])))
    som = SOM(shape, lattice="rect", n_epochs=0)
    start = som.fit(X).codebook_.reshape(*shape, 3)
    np.testing.assert_allclose(start[..., 0], 1000, rtol=1e-12)
    long = shape.index(7)
    assert (np.diff(start[..., 1], axis=long) > 0).all()
    np.testing.assert_allclose(np.diff(start[..., 1], axis=1 - long), 0, atol=1e-9)
    np.testing.assert_allclose(som.fit(7 * X).codebook_, 7 * start.reshape(-1, 3))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("init", ["pca", "sample", "random"])
def test_every_start_unfolds_over_a_square(algorithm, init, rng):
    X = rng.random((4000, 2))
    som = SOM((10, 10), lattice="rect", algorithm=algorithm, init=init, random_state=0).fit(X)
    assert som.quantization_error(X) < 0.05
    assert som.topographic_error(X) < 0.05


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_ring_closes_round_a_circle(algorithm, rng):
    angles = rng.uniform(0, 2 * np.pi, 2000)
    som = SOM((1, 24), wrap=True, algorithm=algorithm, random_state=0)
    x, y = som.fit(np.column_stack([np.cos(angles), np.sin(angles)])).codebook_.T
    turns = np.angle(np.roll(x + 1j * y, 1) / (x + 1j * y))
    assert abs(np.sign(turns).sum()) == 24


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-600, 0), (2.0**600, 0), (1, 1e9)])
def test_the_map_does_not_depend_on_scale_or_offset(algorithm, scale, offset, rng):
    X, som = rng.normal(size=(1500, 4)) * [4, 3, 2, 1], SOM(algorithm=algorithm, random_state=0)
    labels = som.fit(X).labels_
    assert (som.fit(X * scale + offset).labels_ == labels).mean() > 0.99


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_seed_gives_one_map_on_any_threads(algorithm, rng):
    X, state = rng.normal(size=(80_000, 40)).astype("f"), np.random.get_state()  # noqa: NPY002
    one, two = (SOM((8, 9), algorithm=algorithm, random_state=3, n_jobs=n).fit(X) for n in (1, 2))
    np.testing.assert_array_equal(one.codebook_, two.codebook_)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


@pytest.mark.parametrize(("shape", "n_features"), [(None, 8), ((10, 10), 32), ((6, 6), 3)])
def test_a_rare_group_placed_last_gets_its_own_unit(shape, n_features, rng):
    X = rng.standard_normal((1_000_000, n_features), np.float32)
    X[:500_000, 0] += 8
    X[-1000:, 1] += 30
    som, group = SOM(shape, random_state=0).fit(X), X[-1000:]
    unit = np.bincount(som.labels_[-1000:]).argmax()
    assert unit not in som.labels_[:-1000]
    radius = np.median(np.linalg.norm(group - group.mean(axis=0), axis=1))
    assert np.linalg.norm(som.codebook_[unit] - group.mean(axis=0)) < radius


@pytest.mark.parametrize("kind", ["gaussian", "bubble"])
def test_the_default_keeps_digits_in_order(kind):
    X, som = load_digits().data, SOM((15, 15), lattice="rect", neighbourhood=kind, random_state=0)
    assert som.fit(X).topographic_error(X) <= 0.15


def test_a_sampled_last_step_fits_as_well_as_one_on_every_row(rng, monkeypatch):
    X = rng.normal(size=(60_000, 6)) + 4 * rng.integers(3, size=(60_000, 1))
    som = SOM((12, 15), sigma_end=1, random_state=0)
    assert schedule.auto_steps(Grid((12, 15)), X.shape, 3, 1, None)[-1].n_rows < len(X) / 3
    sampled = som.fit(X).quantization_error(X)
    assert som.hits().sum() == len(X)
    monkeypatch.setattr(schedule, "_LEAST_LAST", len(X))
    assert sampled == pytest.approx(som.fit(X).quantization_error(X), rel=0.003)


def test_auto_is_as_good_as_ten_full_epochs():
    X, settings = load_digits().data, {"shape": (12, 14), "sigma_end": 1, "random_state": 0}
    auto = SOM(**settings).fit(X).assess(X)
    full = SOM(algorithm="batch", init="sample", **settings).fit(X).assess(X)
    assert auto.quantization_error <= 1.01 * full.quantization_error
    assert auto.topographic_error <= full.topographic_error + 0.02


@pytest.mark.parametrize(("size", "shape"), [((1_000_000, 3), (50, 50)), ((60, 30_000), (3, 3))])
def test_no_large_matrix_is_built(size, shape, rng):
    X = rng.random(size, np.float32)
    tracemalloc.start()
    som = SOM(shape, random_state=0).fit(X)
    som.quantization_error(X), som.topographic_error(X), som.u_matrix()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_callback_watches_and_stops(algorithm, rng):
    X, seen = rng.random((500, 2)), []
    som = SOM((4, 4), algorithm=algorithm).fit(X, callback=lambda p: seen.append(p) or p.step == 3)
    assert [p.step for p in seen] == [1, 2, 3]
    assert 0 < seen[0].fraction < seen[2].fraction < 1
    np.testing.assert_array_equal(som.codebook_, seen[2].weights)
    assert not np.array_equal(seen[1].weights, seen[2].weights)
    np.testing.assert_array_equal(som.labels_, som.predict(X))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("X", [[[3.0, 4.0]], np.full((300, 2), 7.1), [[0.0], [1.0]]])
def test_degenerate_data(algorithm, X):
    som = SOM(algorithm=algorithm, random_state=0).fit(X)
    assert som.quantization_error(X) < 0.01
