import numpy as np
import pytest

from hebbkit import InputError, PatternAssociator

CUES = [[1, 0, 1, 0, 1, 0], [1, 1, 0, 0, 0, 1]]
TARGETS = [[1, 1, 0, 0], [0, 1, 0, 1]]
NOVEL = [1, 1, 0, 1, 0, 0]


@pytest.mark.parametrize("threshold", [2, None])
def test_worked_example(threshold):
    net = PatternAssociator(learning_rate=1.0, threshold=threshold).fit(CUES, TARGETS)
    rows = ["101010", "211011", "000000", "110001"]
    assert net.weights_.tolist() == [[int(digit) for digit in row] for row in rows]
    assert net.net_input([*CUES, NOVEL]).tolist() == [[3, 4, 0, 1], [1, 4, 0, 3], [1, 3, 0, 2]]
    assert net.predict([*CUES, NOVEL]).tolist() == [*TARGETS, TARGETS[1]]
    net.weights_[3, 1] = 0
    assert net.net_input(CUES[1:]).tolist() == [[1, 4, 0, 2]]
    assert net.predict(CUES).tolist() == TARGETS


def test_the_rate_is_applied_once():
    net = PatternAssociator(learning_rate=0.1).fit([[1]], [[2]])
    assert net.weights_.tolist() == [[0.2]]


def test_rounding_does_not_miss_the_threshold():
    net = PatternAssociator(learning_rate=0.1, threshold=0.8)
    for _ in range(8):
        net.partial_fit([[1]], [[1]])
    assert net.weights_[0, 0] < 0.8
    assert net.predict([[1]]).tolist() == [[1]]


def test_orthonormal_cues_recall_real_targets_exactly(rng):
    cues, targets = np.linalg.qr(rng.normal(size=(8, 8))).Q, rng.normal(size=(8, 5))
    np.testing.assert_allclose(PatternAssociator().fit(cues, targets).predict(cues), targets)


@pytest.mark.parametrize(
    ("cues", "targets", "message"),
    [
        (CUES, TARGETS[:1], "2 cues but 1 targets"),
        (CUES, [[1, 0], [0, 1]], "targets have 2 units"),
        ([[1, 0]], TARGETS[:1], "2 features"),
        ([[np.nan] * 6], TARGETS[:1], "cues is missing"),
        (CUES[:1], [[np.inf] * 4], "targets is infinite"),
        ([[1e300] * 6], [[1e300] * 4], "diverged"),
    ],
)
def test_a_failed_partial_fit_changes_nothing(cues, targets, message):
    net = PatternAssociator().fit(CUES, TARGETS)
    before = net.weights_.copy()
    with pytest.raises(ValueError, match=message):
        net.partial_fit(cues, targets)
    np.testing.assert_array_equal(net.weights_, before)
    assert net.predict(CUES).tolist() == TARGETS


def test_a_net_past_the_limit_is_refused_at_once():
    with pytest.raises(InputError, match="limit"):
        PatternAssociator().fit(np.ones((1, 10**5)), np.ones((1, 10**5)))
