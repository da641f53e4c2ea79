import numpy as np
import pytest

import hebbkit as hk
from benchmarks import plain
from hebbkit import OcularDominance
from hebbkit.cortex.dominance import Bell, MexicanHat
from hebbkit.cortex.measures import column_spacing


def developed(seed=0, **settings):
    return OcularDominance(random_state=seed, **settings).fit().dominance_


def monocular(dominance):
    return np.mean(np.abs(dominance) >= 0.8)


@pytest.mark.parametrize(("side", "opposite"), [(12, 0), (37, -0.2)])
def test_equals_the_fourier_form(side, opposite):
    model = OcularDominance(
        side, arbor=5, opposite=opposite, learning_rate=0.02, random_state=0
    ).start()
    expected = plain.dominance(model.weights_, 20, 0.02, opposite)
    assert (expected == 0).any()
    assert np.mean(np.abs(model.step(20).weights_ - expected) > 1e-3) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_stripes(seed):
    dominance = developed(seed)
    assert monocular(dominance) > 0.9
    assert 0.4 < np.mean(dominance > 0) < 0.6
    assert 4.4 < column_spacing(dominance) < 6.5


def test_correlations_decide_how_monocular_cells_become():
    assert monocular(developed(correlation=1.4)) == pytest.approx(0.73, abs=0.07)
    assert monocular(developed(opposite=1)) < 0.05
    assert OcularDominance().start()._operators().default_rate == pytest.approx(0.0037, rel=0.05)


def test_the_interaction_decides_the_period():
    assert (
        7 < np.median([column_spacing(developed(seed, interaction=1.4)) for seed in range(5)]) < 9.5
    )
    profile = MexicanHat()(np.hypot(*np.ogrid[-200:200, -200:200]))
    assert 400 / np.abs(np.fft.fft2(profile))[0, :200].argmax() == pytest.approx(5.59, abs=0.25)


@pytest.mark.parametrize(("onset", "share"), [(0, 0.855), (20, 0.70), (60, 0.56), (100, 0.52)])
def test_the_critical_period(onset, share):
    assert np.mean(developed(deprived="right", onset=onset) > 0) == pytest.approx(share, abs=0.04)


def test_stepping_saving_and_functions_of_ones_own(tmp_path):
    hk.save(OcularDominance(correlation=Bell(2.8), random_state=0).step(20), tmp_path / "m")
    resumed = hk.load(tmp_path / "m").set_params(deprived="left").step(180)
    np.testing.assert_array_equal(resumed.dominance_, developed(deprived="left", onset=20))
    assert monocular(developed(side=15, correlation=lambda d: np.exp(-d / 3))) > 0.8
