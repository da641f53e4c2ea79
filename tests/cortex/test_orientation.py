import numpy as np
import pytest

import hebbkit as hk
from benchmarks import plain
from hebbkit import ElasticNet, KohonenOrientation
from hebbkit.cortex import measures
from hebbkit.cortex.orientation import _kohonen


@pytest.mark.parametrize(("side", "eye"), [(10, 0), (36, 2.0)])
def test_the_elastic_net_equals_the_untruncated_form(side, eye, rng):
    net = ElasticNet(side, eye=eye, n_steps=5, random_state=0).start()
    net.weights_ = rng.normal(size=net.weights_.shape)
    expected = plain.elastic_net(net.weights_, np.geomspace(2.2, 1.4, 5), net._features())
    np.testing.assert_allclose(net.step(5).weights_, expected, atol=5e-4)


def test_kohonens_form_equals_the_plain_rule(rng):
    weights, pull = rng.normal(size=(16, 16, 4)), np.array([0.2, 0.7, 1, 0.7, 0.2])
    stimuli, expected = (
        np.column_stack([rng.uniform(0, 16, (50, 2)), rng.normal(size=(50, 2))]),
        weights.copy(),
    )
    kernel = np.pad(np.outer(pull, pull), (0, 11))
    for stimulus in stimuli:
        gaps = stimulus - expected
        gaps[..., :2] = (gaps[..., :2] - np.stack(np.indices((16, 16))[::-1], -1) + 8) % 16 - 8
        winner = np.unravel_index((gaps**2).sum(axis=2).argmin(), (16, 16))
        expected += 0.1 * np.roll(kernel, np.subtract(winner, 2), (0, 1))[..., None] * gaps
    _kohonen(weights, stimuli, pull, 0.1, np.abs(weights[..., :2]).max())
    np.testing.assert_allclose(weights, expected)


def fixed(width, n_steps):
    return ElasticNet(sigma_start=width, sigma_end=width, n_steps=n_steps, random_state=0).fit()


def test_columns_appear_below_the_critical_width():
    assert np.abs(fixed(2.1, 400).orientation_).mean() < 0.01
    assert np.abs(fixed(1.9, 400).orientation_).mean() > 0.5


def test_spacing_follows_theory_and_pinwheels_annihilate(tmp_path):
    hk.save(fixed(1.8, 100), tmp_path / "m")
    net = hk.load(tmp_path / "m")
    assert measures.column_spacing(net.orientation_) == pytest.approx(7.45, rel=0.1)
    densities = [
        measures.pinwheel_density(net.step(n).orientation_, wrap=True) for n in (0, 300, 1100)
    ]
    assert densities[0] > 2.5
    assert densities[0] > densities[1] > densities[2]
    assert densities[2] < 1.8
    assert measures.pinwheels(net.orientation_, wrap=True).signs.sum() == 0


@pytest.mark.parametrize(("spread", "selectivity"), [(2.5, 0.09), (3.3, 0.35), (4, 0.48)])
def test_kohonens_form_needs_enough_variance(spread, selectivity):
    model = KohonenOrientation(selectivity=spread * 2**0.5, random_state=1).fit()
    assert np.abs(model.orientation_).mean() / model.selectivity == pytest.approx(
        selectivity, abs=0.04
    )
    if spread == 4:
        assert measures.column_spacing(model.orientation_) == pytest.approx(15.2, abs=1)


def test_measures_on_known_maps(rng):
    y, x = np.indices((64, 64)) + 0.5
    lattice = np.sin(2 * np.pi * x / 16) + 1j * np.sin(2 * np.pi * y / 16)
    assert measures.pinwheel_density(lattice, wrap=True) == pytest.approx(4)
    assert measures.column_spacing(lattice[:, :48]) == pytest.approx(16)
    ring = np.abs(np.hypot(*np.meshgrid(*[np.fft.fftfreq(256, 1 / 256)] * 2)) - 16) <= 1
    noise = np.fft.ifft2(ring * (rng.normal(size=ring.shape) + 1j * rng.normal(size=ring.shape)))
    assert measures.pinwheel_density(noise, wrap=True) == pytest.approx(np.pi, abs=0.2)
    places, signs = measures.pinwheels(np.angle((x - 20) + 1j * (y - 9)) / 2)
    assert (places.tolist(), signs.tolist()) == ([[19.5, 8.5]], [1])
    np.testing.assert_allclose(measures.crossing_angles(np.exp(0.3j * x), np.sin(y / 3)), 90)
    with pytest.raises(hk.InputError, match="radians"):
        measures.pinwheels(x)
