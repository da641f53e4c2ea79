import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk
from hebbkit import InfoMax, KWinners
from hebbkit.features.kwinners import bits_back

BARS, LINES = hk.patterns.bars(), hk.patterns.bars(lines=1)
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
MODELS = [hk.WinnerTakeAll(3), hk.MiniBatchCompetitive(3), KWinners(4), InfoMax(max_steps=50)]


@parametrize_with_checks([*MODELS, hk.LateralRing(6, n_epochs=1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_saving(model, tmp_path):
    hk.save(model.fit(BARS), tmp_path / "m")
    np.testing.assert_array_equal(hk.load(tmp_path / "m").transform(BARS), model.transform(BARS))


@pytest.mark.parametrize("seed", range(10))
def test_a_conscience_revives_dead_units(seed):
    rng = np.random.default_rng(seed)
    X = CORNERS[rng.integers(4, size=10_000)] + rng.normal(0, 0.05, (10_000, 2))
    settings = {"learning_rate": 0.02, "n_epochs": 1, "init": rng.uniform(1.49, 1.51, (4, 2))}
    fair, plain = (
        hk.WinnerTakeAll(4, conscience=c, random_state=0, **settings).fit(X) for c in (10, 0)
    )
    assert cdist(CORNERS, fair.components_).min(axis=1).max() < 0.05
    np.testing.assert_allclose(fair.competition_state_, 0.25, atol=0.04)
    assert cdist(CORNERS, plain.components_).min(axis=1).max() > 0.3
    np.testing.assert_array_equal(fair.transform(X).argmax(axis=1), fair.predict(X))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("kind", [hk.WinnerTakeAll, hk.MiniBatchCompetitive])
def test_clusters_by_default_at_any_scale(kind, scale, rng):
    X = CORNERS.repeat(500, axis=0) + rng.normal(0, 0.05, (2000, 2))
    for seed in range(5):
        found = kind(4, random_state=seed).fit(scale * X).components_ / scale
        assert cdist(CORNERS, found).min(axis=1).max() < 0.05


def test_mini_batches_come_close_to_k_means(rng):
    X = rng.normal(size=(20_000, 12))
    best, stream = (
        KMeans(30, random_state=0).fit(X).inertia_ / len(X),
        hk.MiniBatchCompetitive(30, random_state=0),
    )
    for batch in np.split(X, 40):
        stream.partial_fit(batch)
    assert -hk.MiniBatchCompetitive(30, random_state=0).fit(X).score(X) < 1.015 * best
    assert -stream.score(X) < 1.04 * best


def finds_the_bars(seed, scale=1, **settings):
    fields = (
        KWinners(10, 2, random_state=seed, **settings).fit(scale * BARS).components_ > scale / 2
    )
    return all((fields == line).all(axis=1).any() for line in LINES)


def test_bars():
    assert sum(map(finds_the_bars, range(20))) >= 18
    assert sum(finds_the_bars(seed, 255) for seed in range(20)) >= 18
    assert 12 <= sum(finds_the_bars(seed, conscience=0) for seed in range(20)) < 20
    slow = {"learning_rate": 0.02, "n_epochs": 50}
    assert sum(finds_the_bars(seed, conscience=0, **slow) for seed in range(40)) <= 14
    assert sum(finds_the_bars(seed, **slow) for seed in range(40)) <= 28


def test_description_length():
    true, memorised = KWinners(10, 2, n_epochs=0).fit(BARS), KWinners(45, 1, n_epochs=0).fit(BARS)
    true.weights_[:], memorised.weights_[:] = LINES, BARS
    assert true.description_length(BARS) == pytest.approx(15.748, abs=1e-3)
    assert memorised.description_length(BARS) == pytest.approx(35.192, abs=1e-3)
    assert memorised.description_length(BARS) - 25 == pytest.approx(
        true.description_length(BARS) - 250 / 45
    )
    assert bits_back([7, 7]) == pytest.approx(6)


def test_the_shortest_code_has_ten_units_and_two_winners():
    best, table = hk.shortest_code(BARS, [6, 10, 14], [1, 2, 3, 4], random_state=0)
    one, two, three, four = table.filter(n_components=10)["bits"]
    assert (best.n_components, best.n_winners) == (10, 2)
    assert (one, two) == (pytest.approx(28.1, abs=1), pytest.approx(15.748, abs=1e-3))
    assert three > 31
    assert four > 37
    with pytest.raises(hk.InputError, match="n_winners"):
        KWinners(3, 4).fit(BARS)


def with_variances(variances):
    half = np.diag(np.sqrt(np.multiply(variances, len(variances))))
    return np.vstack([half, -half])


@pytest.mark.parametrize(("constraint", "bits"), [("orthonormal", 2.453), ("total", 2.494)])
def test_infomax_reaches_the_optimum(constraint, bits):
    model = InfoMax(3, noise=1, constraint=constraint, random_state=0)
    assert model.fit(with_variances([4, 2, 1, *[0.25] * 7])).information_ == pytest.approx(
        bits, abs=0.002
    )


@pytest.mark.parametrize(("noise", "cosine"), [(0.25, 0.167), (1, 0.667), (2, 1)])
def test_noise_makes_redundancy_optimal(noise, cosine):
    model = InfoMax(2, noise=noise, random_state=0).fit(with_variances([1.5, 0.5]))
    assert abs(hk.similarity.cosine(*model.components_)) == pytest.approx(cosine, abs=0.002)
