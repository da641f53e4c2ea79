import numpy as np
import pytest

import hebbkit as hk
from hebbkit.cortex.magnification import measured_exponent
from hebbkit.demos.tonotopy import cochlea


def online(shape, X, start, sigma_start, sigma_end=1, **settings):
    settings |= {"lattice": "rect", "algorithm": "online", "n_epochs": 1, "random_state": 0}
    return hk.SOM(shape, init=start, sigma_start=sigma_start, sigma_end=sigma_end, **settings).fit(
        X
    )


def monotonic(values):
    return abs(np.sign(np.diff(values)).sum()) == len(values) - 1


def test_colours_with_and_without_a_neighbourhood(rng):
    X = rng.random((10_000, 3))
    ordered = online((20, 20), X, rng.uniform(0, 0.1, (400, 3)), 10).assess(X)
    alone = online((20, 20), X, rng.random((400, 3)), 0.01, 0.01).assess(X)
    assert ordered.quantization_error < 0.13
    assert ordered.topographic_error < 0.06
    assert (alone.quantization_error, alone.topographic_error) == pytest.approx(
        (0.07, 0.98), abs=0.015
    )


def test_chains_and_tonotopic_maps_come_out_in_order(rng):
    assert all(
        monotonic(online((1, 50), rng.random((5000, 1)), rng.random((50, 1)), 25).codebook_[:, 0])
        for _ in range(20)
    )
    maps = (
        online((1, 30), cochlea(rng.random(5000)), rng.uniform(0, 0.1, (30, 20)), 15)
        for _ in range(30)
    )
    probes = cochlea(np.linspace(0, 1, 500))
    assert np.mean([monotonic(som.transform(probes).argmin(axis=0)) for som in maps]) >= 0.8


def test_online_learning_nears_the_magnification_law(rng):
    X = np.log1p(rng.random((200_000, 1)) * np.expm1(3)) / 3
    chain = online(
        (1, 50), X, np.linspace(0, 1, 50)[:, None], 2, 2, learning_rate_end=0.005
    ).codebook_
    assert measured_exponent(chain, lambda x: np.exp(3 * x), 10) == pytest.approx(0.65, abs=0.05)


def test_lateral_connections_make_one_bubble_and_order_the_ring(rng, tmp_path):
    angles = rng.uniform(-np.pi, np.pi, 2000)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    rings = [hk.LateralRing(random_state=seed).fit(X) for seed in range(10)]
    preferred = np.array([ring.weights_ @ [1, 1j] for ring in rings])
    assert (
        np.mean(abs(np.sign(np.angle(np.roll(preferred, 1, 1) / preferred)).sum(axis=1)) == 40)
        >= 0.9
    )
    hk.save(rings[0], tmp_path / "m")
    activity, places = (
        hk.load(tmp_path / "m").transform(X[:200]),
        np.exp(2j * np.pi * np.arange(40) / 40),
    )
    offsets = (
        np.angle(activity @ places / places[rings[0].net_input(X[:200]).argmax(axis=1)])
        * 20
        / np.pi
    )
    assert np.mean(np.abs(offsets) <= 1.5) >= 0.9
    assert (activity > 0.5).sum(axis=1).mean() == pytest.approx(15, abs=1.5)


@pytest.mark.parametrize("lattice", ["rect", "hex"])
def test_a_step_of_the_sheet_is_an_online_update(lattice):
    sheet = hk.KohonenSheet("colours", (4, 5), lattice=lattice, random_state=0).step(7)
    som = hk.SOM((4, 5), lattice=lattice, algorithm="online", n_epochs=1, init=sheet.weights_)
    sheet.step()
    som.set_params(sigma_start=sheet.sigma_, sigma_end=sheet.sigma_)
    som.set_params(learning_rate=sheet.rate_, learning_rate_end=sheet.rate_)
    assert som.fit([sheet.stimulus_]).codebook_ == pytest.approx(sheet.weights_)
