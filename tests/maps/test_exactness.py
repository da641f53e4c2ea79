"""Every metric, for dense, sparse and PyTorch rows, against float64 differences to every unit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hebbkit as hk
from hebbkit.maps.rows import Rows
from hebbkit.maps.space import METRICS, Space
from tests.exact import CASES, assert_exact, awkward, slow_table

pytestmark = pytest.mark.usefixtures("screened")

LAYOUTS = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
DTYPES = pytest.mark.parametrize("dtype", ["f4", "f8"])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("case", CASES)
def test_winners_are_exact_with_no_screen(metric, case, rng, monkeypatch):
    monkeypatch.setattr("hebbkit.core.nearest._FEW_VALUES", np.inf)
    for weighted, gaps in np.ndindex(2, 2):
        X, codebook, weights = awkward(case, "f8", weighted, gaps, rng)
        assert_exact(Rows(X, None, Space(metric, weights), 1), X, codebook)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("case", CASES)
@LAYOUTS
@DTYPES
def test_winners_and_distances_are_exact(metric, case, layout, dtype, rng):
    for weighted, gaps in np.ndindex(2, 2):
        X, codebook, weights = awkward(case, dtype, weighted, gaps, rng)
        space = Space(metric, weights)
        wanted = assert_exact(Rows(layout(X), None, space, 2), X, codebook)
        table = space.table(layout(X), codebook, 2)
        assert table.dtype == dtype
        assert_allclose(table, wanted, rtol=1e-6 if dtype == "f4" else 1e-7, atol=1e-20)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n_rows", "copies"), [(2, 1), (2500, 1), (2500, 20)])
def test_every_route_of_the_search_is_exact(metric, n_rows, copies, rng, monkeypatch):
    """Two rows skip the screen, narrow ones are sifted, and wide ones are projected."""
    monkeypatch.setattr("hebbkit.core.screens._LARGE_SEARCH", 0)
    monkeypatch.setattr("hebbkit.core.nearest._PREPARED_VALUES", 9000)
    values = np.tile(rng.normal(2000, 1, (n_rows + 200, 6)).astype("f"), copies)
    X, codebook = values[200:], values[:200]
    space = Space(metric, rng.random(X.shape[1]))
    wanted = slow_table(X[-100:], codebook, metric, space.weights)
    found = space.winners(X, codebook, 2)
    assert_array_equal(found.units[-100:], wanted.argmin(axis=1))
    assert_allclose(found.distances[-100:], wanted.min(axis=1), rtol=1e-9)


@pytest.mark.parametrize("metric", METRICS)
@LAYOUTS
def test_a_batch_step_on_flags_beside_a_year_uses_the_exact_winners(metric, layout, rng):
    X, start, weights = awkward("year", "f4", False, False, rng)
    settings = {"algorithm": "batch", "n_epochs": 1, "sigma_end": 1, "init": start}
    som = hk.SOM((5, 8), metric=metric, **settings)
    wanted = som.fit(X.astype(float)).codebook_
    assert_allclose(som.fit(layout(X)).codebook_, wanted, rtol=1e-6, atol=1e-9)
    assert_array_equal(som.labels_, slow_table(X, som.codebook_, metric, weights).argmin(axis=1))


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize(("dtype", "most"), [("f4", 100), ("f8", 1000)])
@pytest.mark.parametrize("gaps", [False, True])
@LAYOUTS
def test_angles_ignore_the_scale_of_each_row_and_unit(metric, dtype, most, gaps, layout, rng):
    X, codebook, _ = awkward("plain", dtype, False, gaps, rng)
    rows, units = (np.ldexp(a, rng.integers(-most, most, (len(a), 1))) for a in (X, codebook))
    plain, scaled = (hk.SOM.from_codebook(c, (5, 8), metric=metric) for c in (codebook, units))
    assert_array_equal(scaled.predict(layout(rows)), plain.predict(X))
    assert_allclose(scaled.transform(layout(rows)), plain.transform(X), rtol=1e-6, atol=1e-30)
    som = hk.SOM((3, 4), metric=metric, random_state=0)
    assert_allclose(som.fit(layout(rows)).codebook_, som.fit(X).codebook_, atol=1e-6)


@pytest.mark.parametrize(("metric", "power"), [("euclidean", 700), ("manhattan", -700)])
@pytest.mark.parametrize("sign", [1, -1])
@LAYOUTS
def test_distances_follow_the_scale(metric, power, sign, layout, rng):
    X, codebook, weights = awkward("year", "f8", True, False, rng)
    space, scale = Space(metric, weights), 2.0 ** (sign * power)
    wanted = space.winners(X, codebook, 1)
    found = space.winners(layout(X * scale), codebook * scale, 1)
    assert_array_equal(found.units, wanted.units)
    assert_allclose(found.distances / scale, wanted.distances, rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("gaps", [False, True])
def test_one_huge_cell_does_not_spoil_other_distances(metric, gaps, rng):
    X, codebook, weights = awkward("plain", "f4", False, gaps, rng)
    X[5, :2] = 1e30, np.nan if gaps else 0
    wanted, space = slow_table(X, codebook, metric, weights), Space(metric, weights)
    assert_allclose(space.table(X, codebook, 1), wanted, rtol=1e-6)
    assert_allclose(space.winners(X, codebook, 1).distances, wanted.min(axis=1), rtol=1e-6)


@LAYOUTS
def test_units_at_right_angles_or_without_direction_tie(layout, rng):
    codebook = np.hstack([np.zeros((40, 3)), rng.random((40, 9))])
    X = np.hstack([rng.random((300, 3)), np.zeros((300, 9))])
    for blank in (slice(0), 7):
        codebook[blank] = 0
        found = Space("cosine", np.ones(12)).winners(layout(X), codebook, 1, True)
        assert (set(found.units), set(found.runners_up), set(found.distances.round(14))) == (
            {0},
            {1},
            {1},
        )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
@pytest.mark.parametrize("share", [0, 0.3])
@pytest.mark.parametrize("n_units", [1, 3])
def test_empty_rows_other_types_and_tiny_maps(metric, dtype, share, n_units, rng):
    X, codebook = (rng.random((50, 4)) < share).astype(dtype), rng.random((n_units, 4))
    wanted, space = slow_table(X, codebook, metric, np.ones(4)), Space(metric, np.ones(4))
    for rows in (X, sparse.csr_array(X)):
        assert_allclose(space.table(rows, codebook, 1), wanted)
        assert_allclose(space.winners(rows, codebook, 1, True).distances, wanted.min(axis=1))


@pytest.mark.parametrize("metric", METRICS[:2])
def test_unsorted_and_repeated_sparse_entries_add_up_and_are_left_alone(metric, rng):
    columns = rng.integers(9, size=600)
    X = sparse.csr_array((rng.random(600), columns.copy(), np.arange(0, 601, 6)))
    som = hk.SOM((3, 3), metric=metric, random_state=0).fit(X)
    assert_allclose(som.transform(X), slow_table(X.toarray(), som.codebook_, metric, np.ones(9)))
    assert_array_equal(X.indices, columns)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("weight", [0, 1])
@LAYOUTS
def test_an_infinite_cell_is_named(metric, weight, layout, rng):
    X, codebook, weights = awkward("plain", "f4", False, False, rng)
    X[70, 3], weights[3] = np.inf, weight
    som = hk.SOM.from_codebook(codebook, (5, 8), metric=metric, feature_weights=weights)
    for call in (som.predict, som.transform, som.fit):
        with pytest.raises(hk.InputError, match=r"Row 70 .*column 3"):
            call(layout(X))
