from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import hebbkit as hk


def test_an_offset_that_the_patterns_share_changes_no_match(rng):
    stored = rng.normal(size=(30, 20))
    stored[:, 0] += 1e10
    cues = stored + 0.2 * rng.normal(size=stored.shape)
    memory = hk.ModernHopfield(beta=4).fit(stored)
    assert_allclose(memory.predict(cues), stored, rtol=0, atol=1e-4)
    energies = -logsumexp(-2 * cdist(cues, stored, "sqeuclidean"), axis=1) / 4
    assert_allclose(memory.energy(cues), energies, rtol=1e-9)
