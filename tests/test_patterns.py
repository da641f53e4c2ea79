import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hebbkit import InputError, patterns, similarity


@pytest.mark.parametrize("coding", patterns.CODINGS)
def test_orthogonal_patterns(coding):
    table = similarity.orthogonality_table(patterns.orthogonal(5, 16, coding, 0), "angle")
    np.testing.assert_allclose(table, 90 * (1 - np.eye(5)), atol=1e-6)
    with pytest.raises(InputError, match="At most 4"):
        patterns.orthogonal(5, 4, coding)


def test_noise_suits_the_coding():
    bipolar, binary = patterns.random(9, 50, random_state=0), patterns.sparse(9, 50, 10, 0)
    assert set((patterns.noisy(bipolar, 0.2, 1) != bipolar).sum(axis=1)) == {10}
    moved = patterns.noisy(binary, 0.3, 1)
    assert (set(moved.sum(axis=1)), set(similarity.dot(moved, binary))) == ({10}, {7})
    assert set(patterns.blanked(binary, 0.4, 1).sum(axis=1)) == {6}
    real = 5 * patterns.random(100, 100, "real", 0)
    assert (patterns.noisy(real, 0.5, 1) - real).std() == pytest.approx(2.5, rel=0.05)
    np.testing.assert_array_equal(patterns.noisy(binary[0], 0), binary[0])


def test_similarity_measures():
    words = ["100000011111", "010000101111", "001111001100", "011111100000"]
    first, *others = rows = np.array([[int(bit) for bit in word] for word in words])
    assert similarity.dot(first, rows).tolist() == [6, 4, 2, 0]
    assert similarity.normalised_dot(first, others[0]) == 4 / 12
    assert similarity.strength(first) == 0.5
    assert similarity.cosine(first, others[0]) == pytest.approx(4 / 6)
    assert similarity.angle(first, others[2]) == 90
    np.testing.assert_allclose(
        similarity.orthogonality_table(rows, "correlation"), np.corrcoef(rows)
    )
    assert similarity.correlation(first, np.full(12, 0.1)) == 0
    with pytest.raises(InputError, match="12 and 1 units"):
        similarity.dot(first, [1])


def test_points_have_their_shapes():
    ring, triangle, ellipse = (
        patterns.points(20_000, k, 0) for k in ("ring", "triangle", "ellipse")
    )
    assert np.percentile(np.hypot(*ring.T) ** 2, [0, 50, 100]) == pytest.approx(
        [0.4, 0.7, 1], abs=0.01
    )
    assert triangle.mean(axis=0) == pytest.approx([0, -1 / 3], abs=0.01)
    variances, axes = np.linalg.eigh(np.cov(ellipse.T))
    assert np.sqrt(variances) == pytest.approx([0.2, 0.5], abs=0.01)
    assert axes[1, 1] / axes[0, 1] == pytest.approx(3**-0.5, abs=0.02)


@pytest.mark.parametrize("measure", ["cosine", "correlation", "angle"])
@pytest.mark.parametrize(("dtype", "power"), [("f4", 100), ("f4", -100), ("f8", 900), ("f8", -900)])
def test_angular_measures_ignore_scale(measure, dtype, power, rng):
    rows = rng.normal(size=(6, 9)).astype(dtype)
    found, wanted = (
        similarity.orthogonality_table(a, measure) for a in (np.ldexp(rows, power), rows)
    )
    np.testing.assert_allclose(found, wanted, atol=1e-12)


def slow_patches(grey, side):
    """Every patch of one image."""
    corners = np.ndindex(grey.shape[0] - side + 1, grey.shape[1] - side + 1)
    rows = np.array([grey[y : y + side, x : x + side].ravel() for y, x in corners]) / grey.std()
    return (rows - rows.mean(axis=1)[:, None]) / np.sqrt(rows.var(axis=1) + 0.01)[:, None]


@pytest.mark.parametrize(
    ("shape", "as_stack"),
    [
        ((9, 8), (1, 9, 8, 1)),
        ((9, 8, 3), (1, 9, 8, 3)),
        ((9, 8, 4), (1, 9, 8, 4)),
        ((3, 9, 5), (3, 9, 5, 1)),
        ((20, 6, 7), (20, 6, 7, 1)),
        ((5, 9, 8, 3), (5, 9, 8, 3)),
        ((6, 4, 4, 1), (6, 4, 4, 1)),
    ],
)
def test_patches_come_evenly_from_each_image(shape, as_stack, rng):
    stack = rng.random(as_stack) * np.geomspace(1, 1000, as_stack[0])[:, None, None, None]
    found = patterns.patches(stack.reshape(shape), 3, 60, 0)
    gaps = np.array([cdist(found, slow_patches(im.mean(axis=2), 3)).min(axis=1) for im in stack])
    assert gaps.min(axis=0).max() < 1e-4
    assert np.bincount(gaps.argmin(axis=0)).tolist() == [60 // len(stack)] * len(stack)


@pytest.mark.parametrize(
    "image",
    [np.ones(9), np.ones((2, 3, 9, 9)), np.ones((0, 9, 9)), [np.ones((9, 9)), np.ones((8, 8))]],
)
def test_patches_name_the_shapes_that_they_take(image):
    with pytest.raises(InputError, match=r"\(height, width, channels\)"):
        patterns.patches(image, 2, 5)
